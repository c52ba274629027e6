"""Text: its words and gaps, and its way into batches."""
