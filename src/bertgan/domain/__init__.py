"""The algorithms, which use only NumPy and the standard library."""
