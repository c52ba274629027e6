"""Variants of texts, with a few words replaced where the model finds that they fit."""
