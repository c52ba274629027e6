"""Scores, the same for every backend."""
