"""Variants of texts, in which a masked language model has replaced some words."""
