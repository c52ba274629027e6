"""The metrics, which give the same scores on every backend."""
