"""Steering samples: towards what a scorer prefers, and to have or lack given words.

With ``p`` the distribution of unsteered samples, a scorer steers towards ``p(x) · exp(score(x))``.
"""
