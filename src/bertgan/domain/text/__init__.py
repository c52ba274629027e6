"""Handling text: finding its words and gaps, encoding it, and batching it."""
