"""Making users' text safe to show, so that a terminal or a spreadsheet does not act on it."""

import json
import re
from contextlib import suppress

# This matches control characters other than tabs and line ends, and undecodable bytes.
_CONTROL = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# This matches a text that would not stay on one line, or that looks like the JSON of such a text.
_NEEDS_JSON = re.compile(r'[\x00-\x08\n-\x1f\x7f-\x9f\u2028\u2029]|\A"(?=.*\\).*"\Z')
_CALL = re.compile(
    r"""[^\W\d]\d*\(                           # a function: SUM(A1)
      | [^\W\d]\d*\s+\([^(]*("|[a-z]\$?\d)     # after a space, only with a string or a cell
      | \|[^|]*!\s*\S                          # a program: cmd|'x'!A0
      | '[!\#]\$?\w                            # another file: 'file:///a.csv'#$a.A1
    """,
    re.VERBOSE | re.IGNORECASE,
)


def escape_controls(text: str) -> str:
    r"""Replace each control character by its JSON escape.

    >>> print(escape_controls("\x1b[31mred"))
    \u001b[31mred
    """
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_line(text: str) -> str:
    r"""Return the text on one line: unchanged, or as a JSON string if it has a line break.

    A control character also makes it JSON. A line is JSON if, and only if, it has a double quote
    at each end and a backslash between them.

    >>> print(as_line("1. Open\n2. Shut"), as_line(r"C:\new"), as_line('"Yes"'))
    "1. Open\n2. Shut" C:\new "Yes"
    """
    if not _NEEDS_JSON.search(text):
        return text
    line = escape_controls(json.dumps(text, ensure_ascii=False))
    return line.replace("\u2028", r"\u2028").replace("\u2029", r"\u2029")


def from_line(line: str) -> str:
    r"""Invert :func:`as_line`. A line that it would not have written is returned unchanged.

    >>> from_line(r'"1. Open\n2. Shut"').splitlines(), from_line('"Yes"')
    (['1. Open', '2. Shut'], '"Yes"')
    """
    if line.startswith('"') and "\\" in line:
        with suppress(ValueError):
            # Encoding rejects a lone surrogate, which is not valid text.
            if as_line(text := json.loads(line).encode().decode()) == line:
                return str(text)
    return line


def escape_formula(text: str) -> str:
    """Prefix the text with an apostrophe if a spreadsheet could run it as a formula.

    >>> print(*map(escape_formula, ["=1+1", "@SUM(A1)", "@shop", "-ve"]))
    '=1+1 '@SUM(A1) @shop -ve
    """
    sign = text.lstrip()[:1]
    is_formula = (
        re.search(r"\w", text) if sign == "=" else sign in ("+", "-", "@") and _CALL.search(text)
    )
    return f"'{text}" if is_formula else text


def decimals(score: str) -> int:
    """Return how many decimals to show of a score: 3 for MAUVE and Fréchet, and otherwise 2."""
    return 3 if re.match("(mauve|frechet)(_real)?/", score) else 2
