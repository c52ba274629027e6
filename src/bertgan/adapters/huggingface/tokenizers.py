"""Hugging Face tokenisers behind the Tokenizer port."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers.models import WordPiece

from bertgan.adapters.huggingface import tokenizer_files
from bertgan.adapters.huggingface.weights import unreadable
from bertgan.domain.text import words
from bertgan.errors import BertganError
from bertgan.ports.text import Spelling, Vocabulary

# This matches placeholders, control characters, and bytes that are not a whole character.
_UNUSABLE = re.compile(r"[\[<]unused|madeupword\d|<[ST]>|\[UNK\]|\|\|\|[A-Z]|[\x00-\x1f\x7f\ufffd]")
# A protein model also has tokens for rare or uncertain residues, and for gaps in alignments.
_AMINO_ACIDS = frozenset("ACDEFGHIKLMNPQRSTVWY")


class Pretrained:
    """The tokeniser in a folder, for a model with ``size`` embeddings."""

    def __init__(self, folder: Path, size: int | None) -> None:
        self._folder = folder
        try:
            #: ``protein`` is whether each token is a residue, written with no spaces between.
            self._tokenizer, self._names, self.protein = tokenizer_files.read(folder)
        except Exception as error:  # tokenizers raises only bare exceptions
            raise unreadable(folder, error, "tokeniser") from error
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._size: int = size or self._tokenizer.get_vocab_size()

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        try:
            "".join(texts).encode()
        except UnicodeEncodeError as error:
            near = error.object[max(0, error.start - 20) : error.end]
            raise BertganError(f"A text has a broken character: {near!r}. Remove it.") from None
        encoded = self._tokenizer.encode_batch(list(texts), add_special_tokens=False)
        return self._check_ids([encoding.ids for encoding in encoded])

    @cached_property
    def unknown(self) -> int:
        """The id of the unknown token, or −1 if there is none."""
        return -1 if (found := self._special("unk")) is None else found

    def _special(self, role: str) -> int | None:
        """Return the id of a special token such as ``mask``, by its configured or usual name."""
        names = self._names.get(f"{role}_token"), f"[{role.upper()}]", f"<{role}>"
        found = (self._tokenizer.token_to_id(name) for name in names if name)
        return next((index for index in found if index is not None), None)

    def _check_ids(self, rows: list[list[int]]) -> list[list[int]]:
        self._require_embedding(max((max(ids) for ids in rows if ids), default=0))
        return rows

    def _require_embedding(self, token: int) -> None:
        if token >= self._size:
            raise BertganError(
                f"The tokeniser in {self._folder} does not match its model: it gives "
                f"{self._tokenizer.id_to_token(token)!r} the id {token}, and the model has only "
                f"{self._size} embeddings. Call resize_token_embeddings(len(tokenizer)) on the "
                "model and save it again, or use the tokeniser that it was trained with."
            )


class MaskedLMTokenizer(Pretrained):
    """The tokeniser of a masked language model with ``size`` rows of word embeddings."""

    def __init__(self, folder: Path, size: int) -> None:
        super().__init__(folder, size)
        tokenizer = self._tokenizer
        self._tokens: list[str | None] = [tokenizer.id_to_token(index) for index in range(size)]
        # WordPiece marks the tokens that continue a word (##). Other models mark those that begin
        # one.
        self._wordpiece = isinstance(tokenizer.model, WordPiece)
        mask, pad = map(self._special, ("mask", "pad"))
        frame = tokenizer.encode("").ids
        if mask is None or len(frame) != 2:
            lack = "no mask token" if mask is None else "no pair of start and end tokens"
            raise BertganError(
                f"The tokeniser in {folder} has {lack}. Use a masked language model, such as "
                "google-bert/bert-base-uncased."
            )
        self._require_embedding(max(*frame, mask))
        #: The mask token's text, such as ``[MASK]``.
        self.mask = str(self._tokens[mask])
        added = tokenizer.get_added_tokens_decoder()
        self._specials = {*frame, mask, pad, self.unknown, *(n for n in added if added[n].special)}
        ordinary = [
            bool(text) and index not in self._specials and not _UNUSABLE.search(text)
            for index, text in enumerate(self.surfaces)
        ]
        if self.protein and _AMINO_ACIDS.issubset(self._tokens):
            ordinary = [text in _AMINO_ACIDS for text in self.surfaces]
        self.vocabulary = Vocabulary(
            frame[0],
            frame[1],
            mask,
            pad if pad and pad < size else 0,
            self.unknown,
            np.array(ordinary),
        )

    @cached_property
    def spelling(self) -> Spelling:
        """Each token's spacing and character class. A protein's residue counts as a word."""
        return Spelling(
            visible=np.array([bool(text.strip()) for text in self.surfaces]),
            lettered=np.array([words.has_letter(text) for text in self.surfaces]),
            after_space=np.array([self.protein or text.startswith(" ") for text in self.surfaces]),
            always_spaced=self._wordpiece or self.protein,
        )

    def located(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        """Return the text's ids, and each token's character offsets without its leading space."""
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        spans = [(stop - len(text[start:stop].lstrip()), stop) for start, stop in encoding.offsets]
        return self._check_ids([encoding.ids])[0], spans

    def encode_whole_words(self, texts: Sequence[str]) -> list[list[int]]:
        """Encode each space-separated word as one id, or as unknown if it needs several tokens.

        This is what transformers did in 2020 when given lists of words, as the thesis gave it.
        """
        if self.protein:
            return self.encode(texts)
        unknown = self.vocabulary.unknown
        if not self._wordpiece:
            pairs = zip(self.encode(texts), (len(text.split()) for text in texts), strict=True)
            return [ids if len(ids) == count else [unknown] * count for ids, count in pairs]
        uncased = self.encode(["A"]) == self.encode(["a"])
        sentences = ((text.lower() if uncased else text).split() for text in texts)
        find = self._tokenizer.token_to_id
        rows = [
            [unknown if (n := find(word)) is None else n for word in each] for each in sentences
        ]
        return self._check_ids(rows)

    def decode(self, ids: Sequence[int]) -> str:
        """Decode with a space between all words, punctuation marks or residues: ``don ' t``."""
        if self.protein:
            return " ".join(self.surfaces[token] for token in ids)
        if self._wordpiece:
            return "".join(self.surfaces[token] for token in ids).strip()
        return words.spaced(self.write(ids))

    def write(self, ids: Sequence[int]) -> str:
        """Decode on one line, with natural spacing around punctuation: ``don't``."""
        if self._wordpiece:
            return words.written(self.decode(ids))
        return " ".join(self._tokenizer.decode(list(ids), skip_special_tokens=False).split())

    def verbatim(self, ids: Sequence[int]) -> str:
        """Decode with the tokens' own spacing. Return ``""`` if any of them is a special token."""
        if self._wordpiece:
            return self.decode(ids) if self.vocabulary.ordinary[list(ids)].all() else ""
        return str(self._tokenizer.decode(list(ids))) if self._specials.isdisjoint(ids) else ""

    @cached_property
    def surfaces(self) -> list[str]:
        """Each token's text when it follows other text, such as ``" play"`` or ``"ing"``."""
        if self._wordpiece:
            return [f" {token or '[UNK]'}".replace(" ##", "") for token in self._tokens]
        # A decoder drops the space at the start of a text, so each token comes after another.
        first = self._tokenizer.encode("").ids[:1]
        rows = [first, *([*first, index] for index in range(len(self._tokens)))]
        lead, *texts = self._tokenizer.decode_batch(rows, skip_special_tokens=False)
        return [text.removeprefix(lead) for text in texts]

    def save(self, folder: Path) -> None:
        tokenizer_files.copy(self._folder, folder)


class WindowTokenizer(Pretrained):
    """The tokeniser of a classifier or an embedder, which splits long texts into windows.

    ``size`` is the model's vocabulary size, and ``positions`` its maximum input length.
    """

    def __init__(self, folder: Path, size: int | None, positions: int) -> None:
        super().__init__(folder, size)
        self._max_tokens: int = positions - self._tokenizer.num_special_tokens_to_add(False)

    def windows(self, texts: Sequence[str]) -> list[list[list[int]]]:
        """Split each text into windows of about equal length, each with its special tokens."""
        found = []
        for text in self._tokenizer.encode_batch(list(texts), add_special_tokens=False):
            if (count := -(-len(text) // self._max_tokens)) > 1:
                text.truncate(-(-len(text) // count))
            first = self._tokenizer.post_process(text)
            found.append(self._check_ids([each.ids for each in (first, *first.overflowing)]))
        return found


class CausalTokenizer(Pretrained):
    """The tokeniser of a causal model with this ``config.json``."""

    def __init__(self, folder: Path, config: Mapping[str, Any], spaced: bool = False) -> None:
        super().__init__(folder, config.get("vocab_size"))
        known = self._tokenizer.get_vocab_size()
        start = config.get("bos_token_id")
        #: The highest token id that both the tokeniser and the model have.
        self.last: int = min(known, self._size) - 1
        self.start: int | None = start if start is not None and start < known else None
        self._require_embedding(self.start or 0)
        self._ends = set(np.atleast_1d(config.get("eos_token_id", [])).tolist())
        self._first_gpt = config["model_type"] == "openai-gpt"
        self._spaced = spaced

    def decode(self, ids: Sequence[int]) -> str:
        """Decode on one line. If ``spaced``, GPT-1's subword tokens keep spaces between them."""
        if self._first_gpt:
            pieces = map(self._tokenizer.id_to_token, ids)
            text = " ".join((" " * self._spaced).join(pieces).replace("</w>", " ").split())
            text = text if self._spaced else words.written(text)
        else:
            [space] = self.encode([" "])
            spaced = [
                piece for token in ids for piece in (space if token in self._ends else [token])
            ]
            text = self._tokenizer.decode(spaced)
        return " ".join(text.split())
