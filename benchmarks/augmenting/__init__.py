"""Benchmarks of ``augment``: its effect on a classifier and on meaning, and its speed."""
