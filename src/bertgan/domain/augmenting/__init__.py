"""Making variants of texts, by replacing a few words with others that the model finds likely."""
