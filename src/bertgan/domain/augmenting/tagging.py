"""Words that stand for a label, to put before the variants of its rows.

A few rows seldom show all that a label means, and its name or its keywords add to that.
"""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import log

import numpy as np

from bertgan.domain.asking import Question, Reader
from bertgan.domain.augmenting.slots import Rules
from bertgan.domain.layout import FIRST, framed
from bertgan.domain.noise import Stream
from bertgan.domain.text.protected import FUNCTION_WORDS, KINDS
from bertgan.domain.text.words import is_word

#: Lists of words. A tag has one from each.
Tags = Sequence[Sequence[str]]

# One variant in so many has no tag, so that a classifier cannot rely on it.
_UNTAGGED = 4
# How many of a label's rows are read, and how many of the likeliest tokens at each site.
_ROWS, _READ = 20, 40
# A label's keywords: so many words akin to those of its rows, and so many verdicts on them.
_KIN, _VERDICTS = 10, 5
_BEFORE_A_VERDICT = " It was"
_NO_NAMES = {"true", "false", "yes", "no"}


def names(labels: Collection[str]) -> dict[str, str]:
    """Those labels that are names, as words. A number or a code is none.

    >>> names(["card_arrival", "TopUp", "7"]), names(["LABEL_0", "LABEL_1"])
    ({'card_arrival': 'card arrival', 'TopUp': 'top up'}, {})
    """
    spaced = {label: re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", label) for label in labels}
    words = {label: text.lower().split() for label, text in spaced.items()}
    shared = set.intersection(*map(set, words.values())) | _NO_NAMES
    return {
        label: " ".join(each)
        for label, each in words.items()
        if any(re.search(r"[^\W\d]{3}|[^\0-\x7f]", word) for word in set(each) - shared)
    }


def tagged(source: str, variants: Sequence[str], count: int, tags: Tags, key: Stream) -> list[str]:
    """Most of the variants with a tag before them. If there are too few, the source gets one."""
    if not (tags and source):
        return list(variants)
    rng, texts = key.rng(), [*variants, source][:count]

    def with_tag(text: str) -> str:
        tag, rest = ", ".join(each[int(rng.integers(len(each)))] for each in tags), text.lstrip()
        tag = tag.upper() if text.isupper() else tag.capitalize() if rest[0].isupper() else tag
        return f"{text.removesuffix(rest)}{tag}: {rest}"

    return [
        text if n % _UNTAGGED == 0 and n <= len(variants) else with_tag(text)
        for n, text in enumerate(texts, 1)
    ]


@dataclass(frozen=True)
class Tagger:
    reader: Reader
    rules: Rules
    #: The most tokens that are read of a row.
    room: int
    #: Whether a word can be used, such as in the output's encoding.
    usable: Callable[[str], bool]

    def __call__(self, texts: Sequence[str], labels: Sequence[str]) -> dict[str, Tags]:
        """Each label's name or, if it has none, its keywords. An empty label has neither."""
        rows: dict[str, list[str]] = {}
        for text, label in zip(texts, labels, strict=True):
            if text and label and len(rows.setdefault(label, [])) < _ROWS:
                rows[label].append(text)
        named = {label: name for label, name in names(rows).items() if self._allowed(name)}
        keywords = self._keywords(rows) if len(named) < len(rows) else {}
        return keywords | {label: [[name]] for label, name in named.items()}

    def _allowed(self, words: str) -> bool:
        return self.usable(words) and not self.rules.excluded.spans(words)

    def _keywords(self, rows: Mapping[str, Sequence[str]]) -> dict[str, Tags]:
        """The words that the model links with a label's rows, and less with the others'."""
        content = cache(self._content)
        kin, verdicts = ({label: Counter[str]() for label in rows} for _ in range(2))
        asked = [(label, *self._question(t, content)) for label in rows for t in rows[label]]
        asked = [each for each in asked if each[1].sites]
        answers = self.reader([question for _, question, _ in asked], _READ)
        for (label, question, judged), answer in zip(asked, answers, strict=True):
            for site, tokens, log_probs in zip(question.sites, *answer, strict=True):
                # The square root lets words count that are not the very likeliest.
                pairs = zip(tokens.tolist(), np.exp(log_probs / 2).tolist(), strict=True)
                found = {content(t): p for t, p in pairs if content(t) and t != question.ids[site]}
                sums = verdicts if judged and site == question.sites[-1] else kin
                sums[label].update({w: p / sum(found.values()) for w, p in found.items()})
        used = {label: set(re.findall(r"\w+", " ".join(rows[label]).lower())) for label in rows}
        lists = _telling(kin, used, _KIN), _telling(verdicts, used, _VERDICTS)
        return {label: [each[label] for each in lists if each[label]] for label in rows}

    def _question(self, text: str, content: Callable[[int], str]) -> tuple[Question, bool]:
        """Reads the text's own words unmasked. English is followed by "It was [MASK]." """
        tokenizer = self.rules.tokenizer
        ids, before, stop = tokenizer.encode([text, _BEFORE_A_VERDICT, "."])
        ending = [*before, tokenizer.vocabulary.mask, *stop]
        judged = self.rules.lexicon.covers(text)
        ids = ids[: max(0, self.room - len(ending))]
        sites = [FIRST + site for site, token in enumerate(ids) if content(token)]
        sites += [FIRST + len(ids) + len(before)] * judged
        row = framed(tokenizer.vocabulary, ids + ending * judged)
        return Question(row, sites, [row[site] for site in sites]), judged

    def _content(self, token: int) -> str:
        """The token as a word, or nothing if it is a piece, a mark or a word of grammar."""
        tokenizer = self.rules.tokenizer
        if not (tokenizer.vocabulary.ordinary[token] and tokenizer.spelling.after_space[token]):
            return ""
        word = tokenizer.write([token])
        plain = is_word(word) and not any(any(find(word)) for find in KINDS.values())
        short = len(word) < 3 and word.isascii()
        return (
            word
            if plain and not short and word not in FUNCTION_WORDS and self._allowed(word)
            else ""
        )


def _telling(
    sums: Mapping[str, Counter[str]], used: Mapping[str, set[str]], count: int
) -> dict[str, list[str]]:
    """For each label, the words that most set it apart, but none that only the others use."""
    totals, everywhere = sum(sums.values(), Counter[str]()), set[str]().union(*used.values())
    best = {}
    for label, own in sums.items():
        gains = {word: s * log(s * len(sums) / totals[word]) for word, s in own.items() if s}
        words = [w for w in gains if gains[w] > 0 and (w in used[label] or w not in everywhere)]
        best[label] = sorted(words, key=gains.__getitem__, reverse=True)[:count]
    return best
