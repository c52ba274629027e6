"""Hugging Face tokenisers behind the Tokenizer port.

They are read with ``tokenizers``, because those of ``transformers`` import torch.
"""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import BertWordPieceTokenizer, Tokenizer

from bertgan.errors import BertganError
from bertgan.ports import Vocabulary

_FILES = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "vocab.txt",
)


class _Pretrained:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            self._tokenizer = _read(folder)
        except Exception as error:  # tokenizers raises nothing more particular
            reason = str(error).splitlines()[0]
            raise BertganError(
                f"The tokeniser in {folder} does not load ({reason}). Save the model's tokeniser "
                "there with save_pretrained."
            ) from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return [encoding.ids for encoding in encoded]


class WordPieces(_Pretrained):
    """BERT's tokeniser, for a model with ``size`` rows of word embeddings."""

    mask = "[MASK]"

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__(folder)
        self._tokens = [self._tokenizer.id_to_token(index) or "[UNK]" for index in range(size)]
        self._ids = {token: index for index, token in reversed(list(enumerate(self._tokens)))}
        special = ("[CLS]", "[SEP]", self.mask, "[PAD]", "[UNK]")
        if missing := [token for token in special if token not in self._ids]:
            raise BertganError(
                f"The tokeniser in {folder} has no {missing[0]}. Use a model with BERT's tokeniser."
            )
        ordinary = [t not in special and not t.startswith("[unused") for t in self._tokens]
        start, end, mask, pad, unknown = (self._ids[token] for token in special)
        self.vocabulary = Vocabulary(start, end, mask, pad, unknown, np.array(ordinary))

    def encode_whole_words(self, texts: Sequence[str]) -> list[list[int]]:
        """One id for each white-space word: the unknown token, if it would take several pieces.

        This is what transformers did in 2020 when given lists of words, as the thesis gave it.
        """
        uncased = self.encode(["A"]) == self.encode(["a"])
        sentences = ((text.lower() if uncased else text).split() for text in texts)
        return [[self._ids.get(word, self.vocabulary.unknown) for word in s] for s in sentences]

    def decode(self, ids: Sequence[int]) -> str:
        """Tokens joined by spaces, with each ``##`` piece glued to the word before it."""
        spaced = "".join(f" {self._tokens[token]}" for token in ids)
        return spaced.replace(" ##", "").strip()

    def save(self, folder: Path) -> None:
        for name in _FILES:
            if (self._folder / name).is_file():
                shutil.copyfile(self._folder / name, folder / name)


class CausalTokens(_Pretrained):
    """The tokeniser of a causal model with this ``config.json``."""

    def __init__(self, folder: Path, config: Mapping[str, Any]) -> None:
        super().__init__(folder)
        self.last: int = self._tokenizer.get_vocab_size() - 1
        start = config.get("bos_token_id")
        self.start: int | None = start if start is not None and start <= self.last else None
        self._ends = set(np.atleast_1d(config.get("eos_token_id", [])).tolist())
        self._first_gpt = config["model_type"] == "openai-gpt"

    def decode(self, ids: Sequence[int]) -> str:
        """The text on one line. As in the thesis, the first GPT's word pieces are not glued."""
        if self._first_gpt:
            text = " ".join(map(self._tokenizer.id_to_token, ids)).replace("</w>", "")
        else:
            [space] = self.encode([" "])
            spaced = [
                piece for token in ids for piece in (space if token in self._ends else [token])
            ]
            text = self._tokenizer.decode(spaced)
        return " ".join(text.split())


def _read(folder: Path) -> Any:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    if (folder / "vocab.txt").is_file():
        path = folder / "tokenizer_config.json"
        options = json.loads(path.read_text("utf-8")) if path.is_file() else {}
        return BertWordPieceTokenizer(
            str(folder / "vocab.txt"),
            lowercase=options.get("do_lower_case", True),
            strip_accents=options.get("strip_accents"),
            handle_chinese_chars=options.get("tokenize_chinese_chars", True),
        )
    if not (folder / "vocab.json").is_file() and not any(folder.glob("*.model")):
        raise FileNotFoundError("it has no vocabulary file")
    from transformers import AutoTokenizer  # only it can convert the older formats

    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False).backend_tokenizer
