"""Making users' text safe to show, so that a terminal or a spreadsheet does not act on it."""

import json
import re
from contextlib import suppress

# Control characters but for tabs and line ends, and bytes that could not be decoded.
_CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# A text that would not stay on one line, or that could be taken for the JSON of such a text.
_UNFIT = re.compile(r'[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029]|\A"(?=.*\\).*"\Z')
_CALL = re.compile(
    r"""[^\W\d]\d*\(                           # a function: SUM(A1)
      | [^\W\d]\d*\s+\([^(]*("|[a-z]\$?\d)     # after a space, only with a string or a cell
      | \|[^|]*!\s*\S                          # a program: cmd|'x'!A0
      | '[!\#]\$?\w                            # another file: 'file:///a.csv'#$a.A1
    """,
    re.VERBOSE | re.IGNORECASE,
)


def visible(text: str) -> str:
    r"""The text with each control character spelled out, as JSON would spell it.

    >>> print(visible("\x1b[31mred"))
    \u001b[31mred
    """
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_line(text: str) -> str:
    r"""The text on one line: as it is, or as a JSON string if it has a line break.

    A control character also makes it JSON. A line is JSON if, and only if, it has a double quote
    at each end and a backslash between them.

    >>> print(as_line("1. Open\n2. Shut"), as_line(r"C:\new"), as_line('"Yes"'))
    "1. Open\n2. Shut" C:\new "Yes"
    """
    if not _UNFIT.search(text):
        return text
    line = visible(json.dumps(text, ensure_ascii=False))
    return line.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def from_line(line: str) -> str:
    r"""The text that :func:`as_line` writes as this line. Any other line is its own text.

    >>> from_line(r'"1. Open\n2. Shut"').splitlines(), from_line('"Yes"')
    (['1. Open', '2. Shut'], '"Yes"')
    """
    if line.startswith('"') and "\\" in line:
        with suppress(ValueError):
            # Encoding turns down half of a surrogate pair, which is not text.
            if as_line(text := json.loads(line).encode().decode()) == line:
                return str(text)
    return line


def inert(text: str) -> str:
    """The text, with an apostrophe before it if a spreadsheet could call anything from it.

    >>> print(inert("=1+1"), inert("@SUM(A1)"), inert("@shop"), inert("-ve"))
    '=1+1 '@SUM(A1) @shop -ve
    """
    sign = text.lstrip()[:1]
    runs = re.search(r"\w", text) if sign == "=" else sign in ("+", "-", "@") and _CALL.search(text)
    return f"'{text}" if runs else text


def decimals(score: str) -> int:
    """How many decimals to show of a score. Those that lie between 0 and 1 get one more."""
    return 3 if re.match("(mauve|frechet)(_real)?/", score) else 2
