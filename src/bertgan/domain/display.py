"""Making users' text safe to show, so that a terminal or a spreadsheet does not act on it."""

import re

# Control characters but for tabs and line ends, and bytes that could not be decoded.
_CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def visible(text: str) -> str:
    r"""The text with each control character spelled out, as JSON would spell it.

    >>> print(visible("\x1b[31mred"))
    \u001b[31mred
    """
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def inert(text: str) -> str:
    """The text, with an apostrophe before it if a spreadsheet would run it as a formula.

    >>> print(inert("=1+1"))
    '=1+1
    """
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def decimals(score: str) -> int:
    """How many decimals to show of a score. Those that lie between 0 and 1 get one more."""
    return 3 if re.match("(mauve|frechet)(_real)?/", score) else 2
