"""Run and study folders, as they are stored."""
