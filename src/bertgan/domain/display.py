"""Making users' text safe to show, so that a terminal or a spreadsheet does not act on it."""

import re

# Control characters but for tabs and line ends, and bytes that could not be decoded.
_CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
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
