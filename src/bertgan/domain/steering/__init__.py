"""Steering samples towards a scorer's preference, and including or excluding given words.

If ``p`` is the distribution of unsteered samples, a scorer steers towards ``p(x) · exp(score(x))``.
"""
