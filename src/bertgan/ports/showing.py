"""Showing figures as a table: in plain text for ``repr``, and in HTML for a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import NamedTuple


class Grid(NamedTuple):
    title: str
    #: Maps each column's heading to its cells, which are keyed by row name. A missing cell is
    #: blank.
    columns: Mapping[str, Mapping[str, str]]
    #: Lines of text below the table.
    notes: Sequence[str] = ()

    def rows(self) -> list[list[str]]:
        """Return the headings, and then each row's name and cells."""
        names = dict.fromkeys(name for column in self.columns.values() for name in column)
        body = [[name, *(each.get(name, "") for each in self.columns.values())] for name in names]
        return [list(map(_printable, row)) for row in [["", *self.columns], *body]]


class Shown:
    """A base class for results that print as a table."""

    def _grid(self) -> Grid:
        raise NotImplementedError

    def __repr__(self) -> str:
        rows = (grid := self._grid()).rows()
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = (
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in rows
        )
        return "\n".join(map(_printable, filter(None, [grid.title, *lines, *grid.notes])))

    def _repr_html_(self) -> str:
        head, *body = (grid := self._grid()).rows()
        rows = "".join(f"<tr>{_tags('th', row[:1])}{_tags('td', row[1:])}</tr>" for row in body)
        heading = f"<thead><tr>{_tags('th', head)}</tr></thead>" if any(head) else ""
        # These classes stop Jupyter from typesetting what lies between two dollar signs.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_tags("b", [grid.title])}<table>'
            f"{heading}<tbody>{rows}</tbody></table>{_tags('div', grid.notes)}</div>"
        )


def figure(value: float | None, error: float | None = None) -> str:
    """Format a score, with its standard error if it has one.

    >>> figure(1186.271, 20.4), figure(0.0512), figure(None)
    ('1,186.27 ± 20.40', '0.051', 'undefined')
    """
    if value is None:
        return "undefined"
    places = 3 if 0 < abs(value) < 1 else 2
    return " ± ".join(f"{each:,.{places}f}" for each in (value, error) if each is not None)


def _tags(tag: str, texts: Iterable[str]) -> str:
    return "".join(f"<{tag}>{escape(_printable(text))}</{tag}>" for text in texts)


def _printable(text: str) -> str:
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in str(text))
