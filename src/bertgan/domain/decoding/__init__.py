"""Writing from left to right: beam search, random draws, and copying from the prompt."""
