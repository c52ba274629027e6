"""English synonyms, and a guess at whether a text is English.

A masked model finds an antonym as likely as a synonym, so it only judges the listed words.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from bertgan.domain.text.protected import FUNCTION_WORDS

_ENDINGS = {"[nouns]": ("s",), "[verbs]": ("s", "ed", "ing"), "[others]": ()}
# Few other languages have these function words.
_ENGLISH = {"and", "how", "it", "not", "the", "who", "why", "you"} | {
    word for word in FUNCTION_WORDS if len(word) > 3
} - {"also", "even", "have", "more", "most", "once", "over", "under", "will"}
# These are common function words of other languages in the Latin alphabet. English lacks them.
_FOREIGN = frozenset(
    """aber au auf av avec che com como con da dans das de del della dem den der des det di die du
    een ein eine el en er es est et het ich ik il ist je jeg jest la las le les los mit muy na
    nicht nie niet och og om para pas per por que qui se sehr si sie su um un una und une ve vous
    yang ze zu""".split()  # noqa: SIM905
)
# A word is one of a file's own terms if more than this share of its texts have it.
_TERM = 0.005


@dataclass(frozen=True)
class Lexicon:
    """Each listed word's synonyms. A misspelt form is harmless, since it is never one token.

    >>> Lexicon.read(["[verbs]", "stop cease", "stop halt"]).synonyms("Halting")
    ['stoping', 'stopping']
    """

    groups: Mapping[str, set[str]]
    #: These words are never offered as synonyms.
    terms: Collection[str] = ()
    #: If most texts are clearly English, a doubtful text is taken to be English too.
    mostly_english: bool = False

    @classmethod
    def read(cls, lines: Iterable[str]) -> "Lexicon":
        """Parse lines of synonyms. The heading above a line says which endings its words take."""
        groups: dict[str, set[str]] = {}
        endings: Sequence[str] = ()
        for line in filter(None, lines):
            endings = _ENDINGS.get(line, endings)
            for ending in () if line in _ENDINGS else ("", *endings):
                forms = [_forms(word, ending) for word in line.split()]
                for own, other in permutations(forms, 2):
                    for form in own:
                        groups.setdefault(form, set()).update(other)
        return cls(groups)

    def suited_to(self, texts: Sequence[str]) -> "Lexicon":
        """Leave out the texts' own terms, since there "cash" may not mean what "money" does."""
        counts, english = Counter[str](), 0
        for words in map(_words, texts):
            counts.update(self.groups.keys() & words)
            english += not _ENGLISH.isdisjoint(words)
        terms = {word for word, count in counts.items() if count > _TERM * len(texts)}
        return Lexicon(self.groups, terms, 2 * english > len(texts))

    def synonyms(self, word: str) -> list[str]:
        return sorted(w for w in self.groups.get(word.lower(), ()) if w not in self.terms)

    def covers(self, text: str) -> bool:
        """Return whether the text seems English. Doubt counts as yes, which keeps the meaning.

        >>> [Lexicon({}).covers(text) for text in ("What is it?", "Was ist in Berlin los?")]
        [True, False]
        >>> Lexicon({}).covers("I lost my card")
        True
        >>> [Lexicon({}, (), True).covers(text) for text in ("La Paz hotels", "Das ist gut")]
        [True, False]
        """
        words = _words(text)
        known = sum(word in FUNCTION_WORDS or word in self.groups for word in words)
        if not _ENGLISH.isdisjoint(words) or 2 * known > len(words):
            return True
        foreign = sum(word in _FOREIGN for word in words)
        allowed = 1 if self.mostly_english else 0  # one foreign word is then likely a name
        if not "".join(words).isascii() or foreign > allowed:
            return False
        return self.mostly_english or 5 * known >= len(words) > 0


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]{2,}", text.lower())


def _forms(word: str, ending: str) -> list[str]:
    """Return the ways in which a regular word might be spelt with the ending."""
    if ending in ("s", "ed") and re.search("[^aeiou]y$", word):
        return [word[:-1] + ("ies" if ending == "s" else "ied")]
    if ending in ("", "s"):
        return [word + "e" * bool(ending and re.search("(s|x|z|ch|sh)$", word)) + ending]
    if word.endswith("e"):
        return [word[:-1] + ending]
    doubles = re.search("[^aeiou][aeiou][^aeiouwxy]$", word)
    return [word + ending, *([word + word[-1] + ending] if doubles else [])]
