"""Finding the parts of a text that must not be replaced at random. Each function gives spans.

The word lists are English, except for the commonest negations of some other languages.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from bertgan.domain.text.words import UNSPACED_LETTERS, Span, straighten_quotes, word_spans

#: At the start of a sentence these words are not names, despite their capital.
FUNCTION_WORDS = frozenset(
    """a about above after again against all also although always am an and another any are as at
    be because been before being below between both but by can could despite did do does doing
    down during each either even ever every few for from had has have having he her here hers him
    his how however i if in into is it its just least less many me might more most much must my
    of off on once only onto or other our ours out over same she should since so some still such
    than that the their theirs them then there these they this those though through to too under
    unless until up upon us very was we were what when where whether which while who whom whose
    why with within would yet you your yours""".split()  # noqa: SIM905
)

_SOLID = rf"[^\s{UNSPACED_LETTERS}]"
_ENCLOSED = re.compile(
    r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"  # {name}, {{name}} and nested plurals
    r"|<[\w/!?%][^<>]*>|\[[^\[\]]*\]|`[^`]*`|%\([^()]*\)\w"
)
_ADDRESS = re.compile(
    r"://\S+|\b\d{1,6}[a-z]?,? (?:\w+ ){1,3}"
    r"(?:street|st|road|rd|avenue|ave|lane|boulevard|square)\b",
    re.IGNORECASE,
)
# This matches in a link, e-mail address, path, variable, hashtag, HTML entity or emoticon.
_TECHNICAL = re.compile(
    r"://|\w\.[a-z]{2}|[@#$%][^\W\d]|\w@|&\w+;|[_\\]|(?<!\w)/\w|/\w+/|\w=\w|^--?[a-z]|:\w+:"
    r"|^(?:[:;=]-?[a-z]|xd)\W*$",
    re.IGNORECASE,
)
_NUMBER_WORDS = (
    "zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|"
    "seven|eigh|nine)teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:hundred|thousand|million|"
    "billion|dozen)s?|half|twice|first|second|third|(?:four|fif|six|seven|eigh|nin|ten)th"
)
# A match reaches into the next word, which is often the unit.
_NUMBER = re.compile(
    rf"(?:\d|\b(?:{_NUMBER_WORDS})\b)(?:[ -][a-z])?|\ban? (?:minute|hour|day|week|month|year)\b",
    re.IGNORECASE,
)
_NEGATION = re.compile(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|cannot|without|hardly|barely|"
    r"scarcely|rarely|seldom|(?:\w+ ?n ?' ?|(?:do|does|did|is|are|was|were|has|have|had|ca|"
    r"wo|ai|could|would|should)n)t|nicht|nichts|nie|kein\w*|ne|pas|jamais|rien|non|mai|nunca|nada|"
    r"ni|n(?:ã|a\u0303)o|niet|geen|не|нет|ни|никогда)\b|"
    r"नहीं|ไม่|[不没沒無无未非]|な[いく]|なかった|ません",
    re.IGNORECASE,
)
# These match question words, the word after "how" (as in "how far"), and a question's first word.
_QUESTION = (
    re.compile(r"\b(?:how \w|(?:who|whom|whose|what|which|when|where|why|how)\b)", re.IGNORECASE),
    re.compile(rf"(?:^|[.!?¿\n])[^\w.!?¿\n]*[^\W{UNSPACED_LETTERS}](?=[^.!?¿\n]*\?)"),
)
_SENTENCE_END = re.compile(r"[.!?:\n…]")
# This matches the small words inside a name, as in Bank of England.
_PARTICLE = re.compile(r" (?:(?:of|the|de|del|da|di|du|la|le|van|von|der|den|bin|al|upon) )+")


def markup(text: str) -> Iterator[Span]:
    """Find links, addresses, paths, placeholders, tags and code."""
    yield from (found.span() for found in _ADDRESS.finditer(text))
    yield from (found.span() for found in _ENCLOSED.finditer(text))
    rest = _ENCLOSED.sub(lambda found: " " * len(found[0]), text)
    yield from (run.span() for run in re.finditer(f"{_SOLID}+", rest) if _TECHNICAL.search(run[0]))


def figures(text: str) -> Iterator[Span]:
    """Find anything that has a digit in it, such as a price, a time or a model number."""
    rest = _ENCLOSED.sub(lambda found: " " * len(found[0]), text)
    return (run.span() for run in re.finditer(f"{_SOLID}+", rest) if re.search(r"\d", run[0]))


def numbers(text: str) -> Iterator[Span]:
    """Find figures and numbers in words, each with the word after it."""
    yield from figures(text)
    yield from (found.span() for found in _NUMBER.finditer(text))


def negations(text: str) -> Iterator[Span]:
    return (found.span() for found in _NEGATION.finditer(straighten_quotes(text)))


def questions(text: str) -> Iterator[Span]:
    """Find the words that say what a question asks for."""
    return (found.span() for pattern in _QUESTION for found in pattern.finditer(text))


def names(text: str) -> Iterator[Span]:
    """Find words with a capital, except for a function word that starts a sentence.

    A text that is all in capitals is taken to have no names.

    >>> text = "The Bank of England rang Zoë."
    >>> [text[start:stop] for start, stop in names(text)]
    ['Bank', ' of England', 'Zoë']
    """
    end, named = 0, -1
    for start, stop in () if text.isupper() else word_spans(text):
        word = text[start:stop]
        opening = not end or _SENTENCE_END.search(text, end, start)
        common = word == "I" or (opening and word.istitle() and word.lower() in FUNCTION_WORDS)
        if word != word.lower() and not common:
            yield named if named > 0 and _PARTICLE.fullmatch(text, named, start) else start, stop
            named = stop
        end = stop


#: The kinds of protected word that a user may allow to change.
KINDS: dict[str, Callable[[str], Iterator[Span]]] = {
    "names": names,
    "numbers": numbers,
    "negations": negations,
    "questions": questions,
}


def outside(spans: Iterable[Span], protected: Iterable[Span]) -> list[Span]:
    """Return the spans that share no character with a protected one."""
    taken = {place for start, stop in protected for place in range(start, stop)}
    return [span for span in spans if taken.isdisjoint(range(*span))]
