"""Users' files: reading their texts, and writing without losing any."""
