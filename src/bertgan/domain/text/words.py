"""Splitting text into words for scoring, and detokenising space-separated tokens."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache

#: The start and stop offsets of a part of a text.
Span = tuple[int, int]
#: The ways to split a text into the tokens that n-gram scores count.
TOKENS = ("space", "punctuation", "characters")

#: The range of Chinese characters, each of which is a separate token for BERT.
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f"
#: Chinese characters, kana and the punctuation beside which no space is written.
UNSPACED = HAN + "\u3000-\u30ff\uff00-\uff65"
_KANA = "\u3040-\u30ff\uff66-\uff9f"
#: The letters of scripts with no spaces between words: Chinese, kana, Thai, Lao, Burmese, Khmer.
UNSPACED_LETTERS = HAN + _KANA + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_SPECIAL = r"\[[A-Za-z]{3,6}\d*\]|</?[a-z]{1,4}>"
# This matches eight letters in a row of Thai, Lao, Tibetan, Burmese, Khmer or kana, or a text that
# is one word of at least 20 characters.
_NO_SPACES = re.compile(
    f"[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff{_KANA}]{{8}}|^[^\\W{HAN}]{{20,}}$"
)

_JOINS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?<=\w) (['\u2019]) (?=(?:s|t|d|m|re|ve|ll|em|clock)\b)",
        r"(?<=\w) (n't|'s|'d|'m|'re|'ve|'ll)\b",
        r"(?<=\d) (,) (?=\d{3}\b)",
        r"(?<=\d) (:) (?=\d\d\b)",
        r"(?<=\d)(?<!\d{4}) (\.) (?=\d{1,3}\b)",
        r"(?<=\w) ([-/]) (?=\w)",
        r"(?<=\d) (\u2013) (?=\d)",
        r"(?<=\b[a-z]) (\.) (?=[a-z] \.)",
        r" ([.,;:!?%)}\]\u201d\u2019\u2026\u00bb])",
        r"([({\[$#\u00a3\u20ac\u201c\u2018\u00ab\u00bf\u00a1]) ",
        rf"(?<=[{UNSPACED}]) ()(?=[{UNSPACED}])",
    )
]
# These match the characters that are typed for an apostrophe, and for a double quote.
_APOSTROPHE = re.compile(r"[\u00b4\u02b9\u02bb\u02bc\u2018\u2019\u201b\u2032\uff07]|(?<=\w)`(?=\w)")
_DOUBLE_QUOTE = re.compile("[\u201c\u201d\u201e]")
_QUOTE = re.compile(r"""(?:^| )("|'(?!\w))( ?)""")


@cache
def token_pattern(tokens: str) -> re.Pattern[str]:
    """Return a pattern that matches each token. ``punctuation`` splits as BERT's pre-tokeniser.

    ``treebank`` rewrites some marks, so its lengths are counted as those of ``punctuation``.

    >>> [token_pattern(each).findall("Don't go") for each in TOKENS]
    [["Don't", 'go'], ['Don', "'", 't', 'go'], ['D', 'o', 'n', "'", 't', 'g', 'o']]
    """
    if tokens in ("space", "characters"):
        return re.compile(r"\S+" if tokens == "space" else r"\S")
    return re.compile(rf"[^\s{_punctuation()}{HAN}]+|\S")


@cache
def unit_pattern() -> re.Pattern[str]:
    """Return a pattern that matches a word, a mark, or one letter of a script without spaces."""
    attached = combining_marks()
    letter = rf"[^\W_{UNSPACED_LETTERS}]"
    return re.compile(rf"{letter}(?:{letter}|[{attached}])*|\S[{attached}]*")


@cache
def combining_marks() -> str:
    """Return every accent, vowel sign and joiner that belongs to the letter before it."""
    return "".join(filter(_is_combining, map(chr, range(0x10000))))


def straighten_quotes(text: str) -> str:
    r"""Replace curly apostrophes and quotes by straight ones. Character offsets are unchanged.

    >>> straighten_quotes("doesn\u00b4t, can`t, `code`")
    "doesn't, can't, `code`"
    """
    return _DOUBLE_QUOTE.sub('"', _APOSTROPHE.sub("'", text))


def mostly_unspaced(texts: Sequence[str]) -> bool:
    """Return whether most texts lack word boundaries, as in Thai, Japanese or a protein.

    >>> mostly_unspaced(["MKTAYIAKQRQISFVKSHFSRQ"]), mostly_unspaced(["Hello", "今天很冷"])
    (True, False)
    """
    # Japanese mixes kana with Chinese characters, which count as kana here if any is near.
    joined = (re.sub(f"[{HAN}]", "あ", t) if re.search(f"[{_KANA}]", t) else t for t in texts)
    return 2 * sum(bool(_NO_SPACES.search(text)) for text in joined) > len(texts)


def spaced(text: str) -> str:
    """Return the text with a space around every mark.

    >>> spaced("Don't, <mask>.")
    "Don ' t , <mask> ."
    """
    return " ".join(re.findall(f"{_SPECIAL}|{token_pattern('punctuation').pattern}", text))


def written(text: str) -> str:
    """Detokenise space-separated tokens into ordinary text. This only ever removes spaces.

    >>> written("she said , \\" don ' t pay $ 1 , 200 ( or 3 . 5 % ) . \\"")
    'she said, "don\\'t pay $1,200 (or 3.5%)."'
    """
    for join in _JOINS:
        text = join.sub(r"\1", text)
    opened: set[str] = set()

    def attach(quote: re.Match[str]) -> str:
        mark = quote[1]
        rest = text[quote.end() :]
        plural = (
            mark == "'" and text[: quote.start()].endswith("s") and not _has_closing_quote(rest)
        )
        if mark in opened or plural or not rest or rest[0] in ".,;:!?)":
            opened.discard(mark)
            return mark + quote[2]
        opened.add(mark)
        return quote[0].rstrip()

    return _QUOTE.sub(attach, text)


def _has_closing_quote(rest: str) -> bool:
    """Return whether an odd number of single quotes follows, so that one closes a quote here."""
    return rest.split().count("'") % 2 == 1


def word_spans(text: str) -> Iterator[Span]:
    """Yield each word's offsets. In a run of over four Chinese characters, each is a word.

    >>> list(word_spans("Don't go, Zoë👋"))
    [(0, 5), (6, 8), (10, 13)]
    """
    letters = rf"[^\s{_punctuation()}{_symbols()}{HAN}]+"
    pattern = rf"(?<![{HAN}])[{HAN}]{{1,4}}(?![{HAN}])|[{HAN}]|{letters}(?:'{letters})*"
    return (
        word.span() for word in re.finditer(pattern, straighten_quotes(text)) if has_letter(word[0])
    )


def has_letter(text: str) -> bool:
    return any(character.isalnum() for character in text)


def inside_word(before: str) -> bool:
    """Return whether letters that follow this text would belong to its last word.

    >>> inside_word("walk"), inside_word("लड़कि"), inside_word("walk "), inside_word("今")
    (True, True, False, False)
    """
    last = next((c for c in reversed(before) if not _is_combining(c)), "")
    return last.isalnum() and not re.match(f"[{UNSPACED}]", last)


def ends_in_kana(before: str) -> bool:
    """Return whether the text ends in kana, after which a token may begin or continue a word."""
    return bool(re.match(f"[{_KANA}]", before[-1:]))


def without_emoji(text: str) -> str:
    """Replace each emoji or non-ASCII symbol by a space. Character offsets are unchanged."""
    return re.sub(f"(?![!-~])[{_symbols()}]", " ", text)


def is_word(text: str) -> bool:
    """Return whether the text is only letters or digits, with their accents and vowel signs."""
    return bool(text) and all(c.isalnum() or _is_combining(c) for c in straighten_quotes(text))


def _is_combining(character: str) -> bool:
    """Return whether the character is a combining mark or a joiner."""
    return unicodedata.category(character).startswith("M") or character in "\u200c\u200d"


@cache
def _symbols() -> str:
    """Return a character class of emoji and other symbols, including the emoji modifiers."""
    signs = (c for c in map(chr, range(0x10000)) if unicodedata.category(c).startswith("S"))
    return re.escape("".join(signs)) + "\u2139\u20e3\ufe0f\U0001f000-\U0001faff"


@cache
def _punctuation() -> str:
    marks = (c for c in map(chr, range(0x10000)) if unicodedata.category(c).startswith("P"))
    return re.escape(string.punctuation + "".join(marks))
