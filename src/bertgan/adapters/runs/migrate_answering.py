"""Reads the answering models of format 2, so that they give the answers that they gave then.

Such a model has the file ``answering.json`` and no added tokens. It never saw capitals or spacing,
so those are restored from the prompt and from tables in that file.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import ClassVar, NamedTuple

import numpy as np

from bertgan.adapters.files.files import read_json
from bertgan.adapters.huggingface.record import BertRecord
from bertgan.domain.decoding.copying import INITIAL_BONUSES
from bertgan.domain.text.words import has_letter, straighten_quotes, token_pattern, written
from bertgan.ports.rows import CopyHead
from bertgan.ports.text import Floats, Writer

_FILE = "answering.json"


def read_format_2(folder: Path, vocabulary_size: int) -> BertRecord | None:
    """Return how the model in a folder answers, if it is of format 2."""
    if not (path := folder / _FILE).is_file():
        return None
    return _Record.parse(read_json(path) | {"pretrained_tokens": vocabulary_size}, path)


@dataclass(frozen=True)
class _Orthography:
    """How the training answers were written. The keys are words as the model reads them."""

    #: Each word's usual form within a sentence.
    forms: dict[str, str]
    #: The words that, alone, keep that form however the prompt writes them.
    unprompted: list[str]
    #: Whether a space is between two words, where that differs from the usual rules.
    spaces: dict[str, bool]
    #: Whether sentences begin with a capital.
    capitals: bool


@dataclass(frozen=True, kw_only=True)
class _Record(BertRecord):
    orthography: _Orthography
    # Its only bonus for copying was fixed, and went to every site that continues a match.
    biases: ClassVar[Floats] = 6.0 * (np.arange(len(INITIAL_BONUSES)) == 0)
    as_transformers: ClassVar[bool] = True

    @property
    def head(self) -> CopyHead:
        return replace(super().head, coverage=False)

    def tokenizer(self, pretrained: Writer) -> "_Tokenizer":
        return _Tokenizer(pretrained, self.orthography)


class _Word(NamedTuple):
    text: str
    #: Whether a space comes before it.
    spaced: bool
    ids: Sequence[int] = ()
    #: The word as the model reads it: perhaps in lower case, and without accents.
    plain: str = ""


@dataclass(frozen=True)
class _Tokenizer:
    pretrained: Writer
    orthography: _Orthography

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        return [[token for word in self._words(text) for token in word.ids] for text in texts]

    def decode(self, ids: Sequence[int], prompt: str = "") -> str:
        tokenizer, rules, asked = self.pretrained, self.orthography, self._words(prompt)
        starts = [
            at for at, token in enumerate(ids) if not at or tokenizer.spelling.after_space[token]
        ]
        plain = [
            word for a, b in pairwise([*starts, len(ids)]) if (word := tokenizer.decode(ids[a:b]))
        ]
        sources, openings, words = _sources(asked, plain), _sentence_starts(asked), list[_Word]()
        for site, usual in enumerate(_usual_spaces(plain)):
            key, (source, run) = plain[site], sources[site]
            text = rules.forms.get(key, key)
            # A word that starts a sentence of the prompt may have a capital for that reason alone.
            by_chance = source in openings and key in rules.forms and asked[source].text.istitle()
            if run > 1 or (run and key not in rules.unprompted and not by_chance):
                text = asked[source].text
            spaced = bool(site) and rules.spaces.get(f"{plain[site - 1]} {key}", usual)
            if site and source > 0 and asked[source - 1].plain == plain[site - 1]:
                spaced = asked[source].spaced
            words.append(_Word(text, spaced))
        capital = _sentence_starts(words) if rules.capitals else ()
        return "".join(
            " " * spaced + (text.capitalize() if site in capital and text.islower() else text)
            for site, (text, spaced, *_) in enumerate(words)
        )

    def _words(self, text: str) -> list[_Word]:
        """Split a text into words, and encode each as if it came after a space."""
        found = list(token_pattern("punctuation").finditer(text))
        encoded = self.pretrained.encode([f" {straighten_quotes(each[0])}" for each in found])
        return [
            _Word(each[0], text[: each.start()][-1:].isspace(), ids, self.pretrained.decode(ids))
            for each, ids in zip(found, encoded, strict=True)
            if ids
        ]


def _sources(prompt: Sequence[_Word], answer: Sequence[str]) -> list[tuple[int, int]]:
    """Return each word's site in the prompt, and how many words are copied in a row with it.

    A word that the prompt lacks has (−1, 0). One that it has twice goes with the longer run.
    """
    sites, found = defaultdict(list), [(-1, 0)] * len(answer)
    for site, word in enumerate(prompt):
        sites[word.plain].append(site)
    for first, plain in enumerate(answer):
        for source in sites[plain]:
            size = 1
            while first + size < len(answer) and source + size in sites[answer[first + size]]:
                size += 1
            run = 1 if size == 1 else max(1, sum(map(has_letter, answer[first : first + size])))
            for step in range(size):
                if run > found[first + step][1] or (size > 1 and run == found[first + step][1]):
                    found[first + step] = source + step, run
    return found


def _sentence_starts(words: Sequence[_Word]) -> set[int]:
    found, due = set(), True
    for site, word in enumerate(words):
        due |= bool(site) and word.spaced and words[site - 1].text in ".!?"
        if due and has_letter(word.text):
            found.add(site)
            due = False
    return found


def _usual_spaces(words: Sequence[str]) -> list[bool]:
    """Return whether each word comes after a space, by the usual rules."""
    words = ["".join(word.split()) for word in words]
    text, place, found = written(" ".join(words)), 0, []
    for word in words:
        found.append(text[place : place + 1] == " ")
        place += found[-1] + len(word)
    return found
