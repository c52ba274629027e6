"""From text to ids word by word, and back to text with the prompt's and the corpus's spelling.

An uncased model sees neither capitals nor accents, and no model sees the spaces around marks.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from bertgan.domain.answering.pairs import Ids
from bertgan.domain.text.words import has_letter, straight, token_pattern, written
from bertgan.ports import Writer

# Spacing is learnt from about this many answers, since the usual rules are slow to apply.
_FOR_SPACING = 5000


class Word(NamedTuple):
    """A word or a mark."""

    text: str
    #: Whether a space comes before it.
    spaced: bool
    ids: tuple[int, ...]
    #: What the model makes of it: perhaps in lower case, and without accents.
    plain: str


def split(tokenizer: Writer, texts: Sequence[str]) -> list[list[Word]]:
    """Each word is encoded as if after a space, so that it has the same ids wherever it stands."""
    pattern = token_pattern("punctuation")
    found = [
        [
            (each[0], text[each.start() - 1 : each.start()].isspace())
            for each in pattern.finditer(text)
        ]
        for text in texts
    ]
    distinct = list({each for words in found for each in words})
    encoded = tokenizer.encode([f" {straight(text)}" for text, _ in distinct])
    known = {
        each: Word(*each, tuple(ids), tokenizer.decode(ids))
        for each, ids in zip(distinct, encoded, strict=True)
    }
    return [[known[each] for each in words if known[each].ids] for words in found]


def ids_of(words: Iterable[Word]) -> list[int]:
    return [token for word in words for token in word.ids]


@dataclass(frozen=True)
class Orthography:
    """How a corpus's answers are written. The keys are plain words."""

    #: Each word as it is usually written within a sentence.
    forms: Mapping[str, str] = field(default_factory=dict)
    #: The words that, alone, are usually written otherwise than in the prompt, as "the" is.
    unprompted: Sequence[str] = ()
    #: For two words, whether a space is between them, where that is not by the usual rules.
    spaces: Mapping[str, bool] = field(default_factory=dict)
    #: Whether sentences begin with a capital.
    capitals: bool = True

    @classmethod
    def of(cls, pairs: Sequence[tuple[Sequence[Word], Sequence[Word]]]) -> "Orthography":
        forms = defaultdict[str, Counter[str]](Counter)
        changed, capitals = Counter[str](), 0
        for prompt, answer in pairs:
            sources, openings = _sources(prompt, [w.plain for w in answer]), _openings(answer)
            for site, (word, (source, run)) in enumerate(zip(answer, sources, strict=True)):
                if site in openings:
                    capitals += word.text[0].isupper() - word.text[0].islower()
                    forms[word.plain][word.text.lower() if word.text.istitle() else word.text] += 0
                elif run < 2:
                    forms[word.plain][word.text] += 1
                    if run:
                        changed[word.plain] += 1 if word.text != prompt[source].text else -1
                else:
                    forms[word.plain][word.text] += 0
        return cls(
            {plain: each.most_common(1)[0][0] for plain, each in forms.items()},
            [plain for plain, votes in changed.items() if votes > 0],
            _unusual_spaces(answer for _, answer in pairs[:: 1 + len(pairs) // _FOR_SPACING]),
            capitals > 0,
        )

    def write(self, tokenizer: Writer, prompt: Sequence[Word], ids: Ids) -> str:
        after_space = tokenizer.spelling.after_space
        starts = [site for site, token in enumerate(ids) if not site or after_space[token]]
        plain = [tokenizer.decode(ids[a:b]) for a, b in pairwise([*starts, len(ids)])]
        plain = list(filter(None, plain))
        sources, opens, words = _sources(prompt, plain), _openings(prompt), list[Word]()
        for site, usual in enumerate(_usual_spaces(plain)):
            key, (source, run) = plain[site], sources[site]
            text = self.forms.get(key, key)
            # The capital of a prompt's first word may be only the sentence's.
            by_chance = source in opens and key in self.forms and prompt[source].text.istitle()
            if run > 1 or (run and key not in self.unprompted and not by_chance):
                text = prompt[source].text
            spaced = bool(site) and self.spaces.get(f"{plain[site - 1]} {key}", usual)
            if site and source > 0 and prompt[source - 1].plain == plain[site - 1]:
                spaced = prompt[source].spaced
            words.append(Word(text, spaced, (), key))
        capital = _openings(words) if self.capitals else ()
        return "".join(
            " " * spaced + (text.capitalize() if site in capital and text.islower() else text)
            for site, (text, spaced, *_) in enumerate(words)
        )


def _sources(prompt: Sequence[Word], answer: Sequence[str]) -> list[tuple[int, int]]:
    """For each word, its site in the prompt, and how many words are copied in a row with it.

    A word that the prompt lacks has (−1, 0). One that it has twice goes with the longer run.
    """
    sites, found = defaultdict(list), [(-1, 0)] * len(answer)
    for site, word in enumerate(prompt):
        sites[word.plain].append(site)
    for first, plain in enumerate(answer):
        for source in sites.get(plain, ()):
            size = 1
            while first + size < len(answer) and source + size in sites.get(
                answer[first + size], ()
            ):
                size += 1
            run = 1 if size == 1 else max(1, sum(map(has_letter, answer[first : first + size])))
            for step in range(size):
                if run > found[first + step][1] or (size > 1 and run == found[first + step][1]):
                    found[first + step] = source + step, run
    return found


def _openings(words: Sequence[Word]) -> set[int]:
    """The sites of the words that begin a sentence."""
    found, due = set(), True
    for site, word in enumerate(words):
        if site and word.spaced and words[site - 1].text in ".!?":
            due = True
        if due and has_letter(word.text):
            found.add(site)
            due = False
    return found


def _usual_spaces(words: Sequence[str]) -> list[bool]:
    """Whether each word comes after a space, by the usual rules."""
    words = ["".join(word.split()) for word in words]
    text, place, found = written(" ".join(words)), 0, []
    for word in words:
        found.append(text[place : place + 1] == " ")
        place += found[-1] + len(word)
    return found


def _unusual_spaces(answers: Iterable[Sequence[Word]]) -> dict[str, bool]:
    votes = Counter[tuple[str, bool]]()
    for answer in answers:
        usual = _usual_spaces([word.plain for word in answer])[1:]
        for (before, word), spaced in zip(pairwise(answer), usual, strict=True):
            votes[f"{before.plain} {word.plain}", not spaced] += 1 if word.spaced != spaced else -1
    return {pair: spaced for (pair, spaced), count in votes.items() if count > 0}
