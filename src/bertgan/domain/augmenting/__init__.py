"""Variants of texts, with a few words replaced or added where the model finds that they fit."""
