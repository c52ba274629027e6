"""The science, on NumPy and the standard library alone."""
