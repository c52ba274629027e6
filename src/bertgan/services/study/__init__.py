"""Running one trial for each seed, in child processes."""
