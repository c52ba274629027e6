"""A trial for each seed, in child processes."""
