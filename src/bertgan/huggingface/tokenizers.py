"""Hugging Face tokenisers behind the Tokenizer port.

They are read with ``tokenizers``, because those of ``transformers`` import torch.
"""

import json
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import BertWordPieceTokenizer, Tokenizer
from tokenizers.models import WordPiece

from bertgan.domain.text import words
from bertgan.errors import BertganError
from bertgan.ports import Spelling, Vocabulary

_OPTIONS = ("tokenizer_config.json", "special_tokens_map.json")
_FILES = (*_OPTIONS, "tokenizer.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model")
# Placeholders, control characters, and bytes that are not a whole character.
_UNFIT = re.compile(r"[\[<]unused|madeupword\d|<[ST]>|\[UNK\]|\|\|\|[A-Z]|[\x00-\x1f\x7f\ufffd]")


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


class MaskedTokens(_Pretrained):
    """The tokeniser of a masked language model with ``size`` rows of word embeddings."""

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__(folder)
        tokenizer = self._tokenizer
        self._tokens: list[str | None] = [tokenizer.id_to_token(index) for index in range(size)]
        self._ids = {token: index for index, token in enumerate(self._tokens) if token}
        # WordPiece marks the pieces that go on a word, and the others those that begin one.
        self._wordpiece = isinstance(tokenizer.model, WordPiece)
        mask, pad, unknown = map(self._special, ("mask", "pad", "unk"))
        frame = tokenizer.encode("").ids
        if mask is None or len(frame) != 2:
            lack = "no mask token" if mask is None else "no pair of start and end tokens"
            raise BertganError(
                f"The tokeniser in {folder} has {lack}. Use a masked language model, such as "
                "google-bert/bert-base-uncased."
            )
        #: How the mask token reads in a sample.
        self.mask = str(self._tokens[mask])
        added = tokenizer.get_added_tokens_decoder()
        special = {*frame, mask, pad, unknown, *(n for n, token in added.items() if token.special)}
        ordinary = [
            bool(text) and index not in special and not _UNFIT.search(text)
            for index, text in enumerate(self._surfaces)
        ]
        self.vocabulary = Vocabulary(
            frame[0],
            frame[1],
            mask,
            pad or 0,
            -1 if unknown is None else unknown,
            np.array(ordinary),
        )

    @cached_property
    def spelling(self) -> Spelling:
        """What filling gaps needs to know of each token."""
        return Spelling(
            visible=np.array([bool(text.strip()) for text in self._surfaces]),
            lettered=np.array([words.has_letter(text) for text in self._surfaces]),
            after_space=np.array([text.startswith(" ") for text in self._surfaces]),
            always_spaced=self._wordpiece,
        )

    def located(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """The text's ids, and where each token starts and stops, without its leading space."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        spans = [(stop - len(text[start:stop].lstrip()), stop) for start, stop in encoding.offsets]
        return encoding.ids, spans

    def encode_whole_words(self, texts: Sequence[str]) -> list[list[int]]:
        """One id for each white-space word: the unknown token, if it would take several pieces.

        This is what transformers did in 2020 when given lists of words, as the thesis gave it.
        """
        unknown = self.vocabulary.unknown
        if not self._wordpiece:
            pairs = zip(self.encode(texts), (len(text.split()) for text in texts), strict=True)
            return [ids if len(ids) == count else [unknown] * count for ids, count in pairs]
        uncased = self.encode(["A"]) == self.encode(["a"])
        sentences = ((text.lower() if uncased else text).split() for text in texts)
        return [[self._ids.get(word, unknown) for word in sentence] for sentence in sentences]

    def decode(self, ids: Sequence[int]) -> str:
        """The thesis's form: whole words and marks, with a space between each two."""
        if self._wordpiece:
            return "".join(self._surfaces[token] for token in ids).strip()
        return words.spaced(self.write(ids))

    def write(self, ids: Sequence[int]) -> str:
        """The text as a person writes it, on one line."""
        if self._wordpiece:
            return words.written(self.decode(ids))
        return " ".join(self._tokenizer.decode(list(ids), skip_special_tokens=False).split())

    @cached_property
    def _surfaces(self) -> list[str]:
        """What each token adds to a text that it follows."""
        if self._wordpiece:
            return [f" {token or '[UNK]'}".replace(" ##", "") for token in self._tokens]
        # A decoder drops the space at the start of a text, so each token comes after another.
        first = self._tokenizer.encode("").ids[:1]
        rows = [first, *([*first, index] for index in range(len(self._tokens)))]
        lead, *texts = self._tokenizer.decode_batch(rows, skip_special_tokens=False)
        return [text.removeprefix(lead) for text in texts]

    def _special(self, role: str) -> int | None:
        """The id of the token that the tokeniser's files name, or else of a customary one."""
        names = [_options(self._folder, file).get(f"{role}_token") for file in _OPTIONS]
        names = [name["content"] if isinstance(name, dict) else name for name in names]
        found = (self._ids.get(name or "") for name in (*names, f"[{role.upper()}]", f"<{role}>"))
        return next((index for index in found if index is not None), None)

    def save(self, folder: Path) -> None:
        for path in (path for pattern in _FILES for path in self._folder.glob(pattern)):
            shutil.copyfile(path, folder / path.name)


class ClassifierTokens(_Pretrained):
    """The tokeniser of a classifier that reads at most ``positions`` ids."""

    def __init__(self, folder: Path, positions: int) -> None:
        super().__init__(folder)
        self._tokenizer.enable_truncation(positions)

    def framed(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids, with the special tokens that the classifier expects around them."""
        return [encoding.ids for encoding in self._tokenizer.encode_batch(list(texts))]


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


def _options(folder: Path, name: str) -> dict[str, Any]:
    path = folder / name
    return dict(json.loads(path.read_text("utf-8"))) if path.is_file() else {}


def _read(folder: Path) -> Any:
    if (folder / "tokenizer.json").is_file():
        return Tokenizer.from_file(str(folder / "tokenizer.json"))
    if (folder / "vocab.txt").is_file():
        options = _options(folder, "tokenizer_config.json")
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
