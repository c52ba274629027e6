"""Users' files, with an account of each one's rows, for a program that shows it."""

from bertgan.adapters.files.corpora import load_corpora
from bertgan.adapters.files.pairs import read_pairs
from bertgan.adapters.files.rows import Reading, encodes
from bertgan.adapters.files.texts import Texts, read, read_verbatim

__all__ = ["Reading", "Texts", "encodes", "load_corpora", "read", "read_pairs", "read_verbatim"]
