"""Classifiers and embedders, as functions of texts."""
