"""Models as Hugging Face stores them: their files, families, weights and tokenisers."""
