"""The file readers that the commands use. They also count the rows read, kept and dropped."""

from bertgan.adapters.files.corpora import load_corpora
from bertgan.adapters.files.pairs import read_pairs
from bertgan.adapters.files.rows import Reading, can_encode
from bertgan.adapters.files.texts import Texts, read, read_verbatim

__all__ = ["Reading", "Texts", "can_encode", "load_corpora", "read", "read_pairs", "read_verbatim"]
