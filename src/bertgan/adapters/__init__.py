"""All that touches files, Hugging Face formats, the terminal and scoring libraries."""
