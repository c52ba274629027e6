"""Measurements of speed and quality. The docs give the command for each."""
