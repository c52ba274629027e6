"""Hugging Face tokenisers behind the Tokenizer port."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from transformers import AutoTokenizer

from bertgan.errors import BertganError
from bertgan.ports import Vocabulary


class _Pretrained:
    def __init__(self, folder: Path) -> None:
        try:
            self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise BertganError(f"The tokeniser in {folder} does not load: {error}") from error
        # With no files, transformers builds a tokeniser that knows only the special tokens.
        if len(self._tokenizer) <= len(self._tokenizer.all_special_ids):
            raise BertganError(f"{folder} has no tokeniser. Save the model's tokeniser there too.")

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        encoded = self._tokenizer(list(texts), add_special_tokens=False, verbose=False)
        return list(encoded["input_ids"])

    def save(self, folder: Path) -> None:
        self._tokenizer.save_pretrained(folder)


class WordPieces(_Pretrained):
    """BERT's tokeniser, for a model with ``size`` rows of word embeddings."""

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__(folder)
        tokenizer = self._tokenizer
        self._tokens: list[str] = [
            token or tokenizer.unk_token for token in tokenizer.convert_ids_to_tokens(range(size))
        ]
        special = set(tokenizer.all_special_tokens)
        self.mask: str = tokenizer.mask_token
        self.vocabulary = Vocabulary(
            start=tokenizer.cls_token_id,
            end=tokenizer.sep_token_id,
            mask=tokenizer.mask_token_id,
            pad=tokenizer.pad_token_id,
            unknown=tokenizer.unk_token_id,
            ordinary=np.array(
                [token not in special and not token.startswith("[unused") for token in self._tokens]
            ),
        )

    def encode_whole_words(self, texts: Sequence[str]) -> list[list[int]]:
        """One id for each white-space word: the unknown token, if it would take several pieces.

        This is what transformers did in 2020 when given lists of words, as the thesis gave it.
        """
        ids = {token: index for index, token in enumerate(self._tokens)}
        lower, unknown = self._tokenizer.do_lower_case, self.vocabulary.unknown
        sentences = ((text.lower() if lower else text).split() for text in texts)
        return [[ids.get(word, unknown) for word in sentence] for sentence in sentences]

    def decode(self, ids: Sequence[int]) -> str:
        """Tokens joined by spaces, with each ``##`` piece glued to the word before it."""
        spaced = "".join(f" {self._tokens[token]}" for token in ids)
        return spaced.replace(" ##", "").strip()


class CausalTokens(_Pretrained):
    """A causal model's tokeniser."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.start: int | None = self._tokenizer.bos_token_id
        self.last: int = len(self._tokenizer) - 1
        self._marks_word_ends = self._tokenizer.convert_ids_to_tokens(self.last).endswith("</w>")

    def decode(self, ids: Sequence[int]) -> str:
        """The text on one line. As in the thesis, the first GPT's word pieces are not glued."""
        if self._marks_word_ends:
            text = " ".join(self._tokenizer.convert_ids_to_tokens(ids)).replace("</w>", "")
        else:
            ends = {self._tokenizer.eos_token_id}
            [space] = self.encode([" "])
            spaced = [piece for token in ids for piece in (space if token in ends else [token])]
            text = self._tokenizer.decode(spaced, skip_special_tokens=True)
        return " ".join(text.split())
