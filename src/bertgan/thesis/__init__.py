"""The code that only the experiment of Longwill (2020) needs. The preset ``thesis`` uses it.

It builds on the domain, which knows nothing of it. Each module has one way in:

=============  ================================================  =============================
``automatic``  What ``auto`` means beside its estimators         ``config.automatic``
``batching``   Cut sentences, in batches of one length           ``services.trial.text_rows``
``text``       Its sample files' numbers, and its clean-ups      ``adapters.files``
``training``   Its estimators, fakes, early ε and two clippings  ``services.trial.objectives``
``fairseq``    Its judge                                         ``services.metrics``
``published``  Its seeds and figures, for a report to show       ``adapters.report``
=============  ================================================  =============================
"""
