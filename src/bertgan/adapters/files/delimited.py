"""Reading and rewriting the rows of CSV and TSV files."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from bertgan.adapters.files import headers
from bertgan.adapters.files.headers import NO_SEPARATOR, Header, count_filled
from bertgan.adapters.files.rows import NO_HEADER, Contents, Dropped, Reading, Row, folded, line_end
from bertgan.domain.display import escape_formula
from bertgan.errors import BertganError

# A dialect holds the options of csv.reader.
_Dialect = dict[str, Any]


def parse(lines: Sequence[str], name: str, reading: Reading, format: str) -> Contents:
    """Parse the lines of a CSV or TSV file."""
    kind = format.removesuffix(NO_HEADER)
    header = (headers.find_header if kind == format else headers.number_columns)(
        lines, name, reading, kind
    )
    separator = header.separator
    end = line_end(lines)
    escaped: list[str] = []
    tabs = separator == "\t" or (separator == NO_SEPARATOR and kind != "csv")
    quoted = not tabs or (kind != "tsv-unquoted" and _uses_quoting(lines, header, name, reading))
    header_line = lines[max(header.line - 1, 0)]
    padded = header_line.count(separator) == header_line.count(f"{separator} ") > 0
    quote = '"' if quoted else None
    dialect: _Dialect = {"delimiter": separator, "quotechar": quote, "skipinitialspace": padded}

    def cells_of(source: str) -> list[str]:
        return next(csv.reader([source], **dialect))

    def format_row(cells: list[str]) -> str:
        escaped.extend(filter(_is_formula, cells))
        cells = [f"'{cell}" if _is_formula(cell) else cell for cell in cells]
        if not quoted or (tabs and not any(re.search(r'^"|[\t\r\n]', cell) for cell in cells)):
            return "\t".join(re.sub(r"[\t\r\n]+", " ", cell) for cell in cells) + end
        delimiter = "\t" if tabs else separator.replace(NO_SEPARATOR, ",")
        csv.writer(row := io.StringIO(), delimiter=delimiter).writerow(cells)
        return row.getvalue().removesuffix("\r\n") + end

    def rewrite(source: str, text: str) -> str:
        cells = cells_of(source)
        cells += [""] * (header.place + 1 - len(cells))
        cells[header.place] = text
        return format_row(cells)

    def others(source: str) -> list[tuple[str, str]]:
        cells = list(zip(header.names, cells_of(source), strict=False))
        return cells[: header.place] + cells[header.place + 1 :]

    above = lines[: max(header.line - 1, 0)]
    titles = [format_row(cells_of(t)) if any(map(_is_formula, cells_of(t))) else t for t in above]
    _, _, names = next(_split(lines, header, dialect, name))
    opening = "".join(titles) + (format_row(names) if header.line else "")
    rows = [
        Row(line, Dropped.ABOVE if count_filled(cells_of(title)) else Dropped.EMPTY)
        for line, title in enumerate(above, 1)
    ]
    rows += _rows(lines, header, dialect, name)
    format = "tsv" if tabs else "csv"
    column = header.names[header.place] if header.line else ""
    return Contents(
        format, rows, rewrite, others, opening, escaped=escaped, column=column, place=header.place
    )


def _is_formula(cell: str) -> bool:
    # A spreadsheet strips a leading quote, even if the file means it as an ordinary character.
    return escape_formula(seen := cell.removeprefix('"')) != seen


def _split(
    lines: Sequence[str], header: Header, dialect: _Dialect, name: str
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield (first line number, last line number, cells) for each row, from the header on."""
    start = line = max(header.line, 1)
    reader = csv.reader(lines[start - 1 :], strict=True, **dialect)
    try:
        for cells in reader:
            yield line, start + reader.line_num - 1, cells
            line = start + reader.line_num
    except csv.Error as error:
        raise BertganError(
            f"{name}, line {line}, has a stray quote ({error}). Put quotes around that cell and "
            "double the quotes inside it."
        ) from None


def _rows(lines: Sequence[str], header: Header, dialect: _Dialect, name: str) -> Iterator[Row]:
    width = len(header.names)
    # Repeated headers are dropped. In a table of one column the match is case-sensitive, because a
    # row "Text" under the header "text" is more likely to be data.
    key = folded if width > 1 else str.strip
    names = None
    final = (0, "")  # the line number and first cell of the last data row
    # Some programs end every row but the header with a separator.
    widths = Counter(len(row[2]) for row in _split(lines, header, dialect, name))
    [(usual_width, _)] = widths.most_common(1)
    for line, last, cells in _split(lines, header, dialect, name):
        if line == header.line:
            names = list(map(key, cells))
        elif not count_filled(cells):
            yield Row(line, "", blank=len(cells) > 1 or width == 1)
        elif list(map(key, cells)) == names:
            yield Row(line, Dropped.REPEATED)
        elif len(cells) > max(width, usual_width) or count_filled(cells[width:]):
            raise BertganError(
                f"{name}, line {line}, has {len(cells)} cells in a table of {width} columns. Put "
                f"quotes around any text that holds {header.separator!r}."
            )
        else:
            text = cells[header.place] if header.place < len(cells) else Dropped.MISSING
            yield Row(line, text, "".join(lines[line - 1 : last]))
            final = line, cells[0]
    if header.place == 0 and folded(final[1]) == "total":
        body = _split(lines, header, dialect, name)
        if _ends_in_totals(
            [cells for line, _, cells in body if line > header.line and count_filled(cells)]
        ):
            raise BertganError(f"{name}, line {final[0]}, is a row of totals. Delete it.")


def _ends_in_totals(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether some column ends in the sum of its other numbers.

    A sum that is 0, or that equals one of those numbers, does not count.
    """
    for column in zip(*rows, strict=False):
        with suppress(ValueError):
            *numbers, last = (float(cell or 0) for cell in column)
            if math.isclose(sum(numbers), last) and last not in (0, *numbers):
                return True
    return False


def _uses_quoting(lines: Sequence[str], header: Header, name: str, reading: Reading) -> bool:
    """Return whether the quotes in a TSV file enclose cells, or are ordinary characters.

    Spreadsheets quote cells, but most other programs do not. An ambiguous file is refused.
    """
    try:
        ambiguous = [
            (line, last)
            for line, last, cells in _split(lines, header, {"delimiter": header.separator}, name)
            if last > line and (len(header.names) == 1 or "\t" in "".join(cells))
        ]
    except BertganError:
        return False
    quoted_header = header.line and lines[header.line - 1].startswith('"')
    if ambiguous and not (reading.format.startswith("csv") or quoted_header):
        line, last = ambiguous[0]
        rest = "" if header.line else NO_HEADER
        raise BertganError(
            f"{name}, line {line}, opens a quote that closes on line {last}. If those lines are "
            f"one row, set {reading.option('format')} to csv{rest}. If each is a row, set it to "
            f"tsv-unquoted{rest}."
        )
    return True
