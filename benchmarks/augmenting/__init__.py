"""What augmenting does to a classifier, and to the meaning of opinions."""
