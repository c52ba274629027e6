"""Answering prompts: the pairs, training on them, the search for answers, and their spelling."""
