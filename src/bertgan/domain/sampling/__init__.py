"""Sampling: rows with fixed and free sites go in, a method runs, and rows come out."""
