"""Sampling text from a masked language model.

A *row* is one text's token ids, and a *site* is a position in a row. A sampling method fills in the
*free* sites, and leaves the *fixed* ones, such as a prefix, unchanged.
"""
