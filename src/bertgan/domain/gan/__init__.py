"""Adversarial training of a generator that writes from left to right, beside a fair control."""
