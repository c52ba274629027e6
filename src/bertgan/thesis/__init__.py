"""The code that only the experiment of Longwill (2020) needs. The preset ``thesis`` uses it.

It builds on the domain, which does not import it. Each module has one entry point:

=============  ================================================  =============================
``automatic``  What ``auto`` means for its estimators            ``config.automatic``
``batching``   Truncated sentences, in batches of one length     ``services.trial.text_rows``
``text``       Its samples' line numbers, and corpus clean-ups   ``adapters.files``
``training``   Its estimators, fakes, Adam's ε and clipping      ``services.trial.objectives``
``fairseq``    Its perplexity model                              ``services.metrics``
``published``  Its seeds and figures, for a report to show       ``adapters.report``
=============  ================================================  =============================
"""
