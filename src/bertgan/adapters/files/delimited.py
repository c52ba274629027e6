"""Reading and rewriting the rows of CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

from bertgan.adapters.files import headers
from bertgan.adapters.files.headers import NO_SEPARATOR, NUMBER, SEPARATORS, Header, filled
from bertgan.adapters.files.rows import (
    NO_HEADER,
    Dropped,
    Layout,
    Parsed,
    Reading,
    Row,
    folded,
    line_end,
)
from bertgan.domain.display import inert
from bertgan.errors import BertganError


class _StrayQuote(BertganError):
    pass


@dataclass(frozen=True)
class _Dialect:
    separator: str
    #: Whether it is TSV, perhaps of one column.
    tabs: bool
    #: Whether quotes enclose cells, as spreadsheets write them, or are ordinary characters.
    quoted: bool = True
    #: Whether a space follows each separator.
    padded: bool = False

    def split(self, lines: Sequence[str], name: str = "") -> Iterator[tuple[int, int, list[str]]]:
        """Each row's first line, last line and cells."""
        reader = csv.reader(
            lines,
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=True,
        )
        line = 1
        try:
            for cells in reader:
                yield line, reader.line_num, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise _StrayQuote(
                f"{name}, line {line}, has a stray quote ({error}). Put quotes around that cell "
                "and double the quotes inside it."
            ) from None

    def join(self, cells: Sequence[str]) -> str:
        return (self.separator + " " * self.padded).join(map(self._written, cells))

    def _written(self, cell: str) -> str:
        # A spreadsheet takes off the quotes that an unquoted file means as characters.
        seen = cell if self.quoted else cell.removeprefix('"')
        if inert(seen) != seen and not NUMBER.fullmatch(cell) and cell.strip("+-"):
            cell = f"'{cell}"
        if not self.quoted:
            return re.sub(r"[\t\r\n]+", " ", cell)
        separators = SEPARATORS if self.separator == NO_SEPARATOR else self.separator
        special = "\t\r\n" if self.tabs else separators + '"\r\n'
        if cell.startswith(('"', " ") if self.padded else '"') or set(cell) & set(special):
            return '"' + cell.replace('"', '""') + '"'
        return cell


def parse(lines: Sequence[str], name: str, reading: Reading, format: str) -> Parsed:
    """The rows of a table in one of the CSV or TSV formats."""
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, lines))))
    kind = format.removesuffix(NO_HEADER)
    header = (headers.named if kind == format else headers.numbered)(lines, name, reading, kind)
    dialect, end = _dialect(lines, header, name, reading, kind), line_end(lines)

    def rewrite(source: str, text: str) -> str:
        [(_, _, cells)] = dialect.split([source])
        if text or header.place < len(cells):
            cells += [""] * (header.place + 1 - len(cells))
            cells[header.place] = text
        return dialect.join(cells) + end

    top = takewhile(lambda row: row[0] <= header.line, dialect.split(lines, name))
    opening = "".join(dialect.join(cells) + end for _, _, cells in top)
    layout = Layout("tsv" if dialect.tabs else "csv", rewrite, opening)
    return _rows(lines, header, dialect, name), layout


def _rows(lines: Sequence[str], header: Header, dialect: _Dialect, name: str) -> Iterator[Row]:
    widths = Counter(len(cells) for _, _, cells in dialect.split(lines, name))
    widest = max(header.width, widths.most_common(1)[0][0])
    # Alone in its row, "Text" under the header "text" is more likely a text than a header.
    key = folded if header.width > 1 else str.strip
    names = final = None
    for line, last, cells in dialect.split(lines, name):
        if line < header.line:
            yield Row(line, Dropped.ABOVE if filled(cells) else Dropped.EMPTY)
        elif line == header.line:
            names = list(map(key, cells))
        elif list(map(key, cells)) == names:
            yield Row(line, Dropped.REPEATED)
        elif not filled(cells):
            yield Row(line, "")
        elif len(cells) > widest or filled(cells[header.width :]):
            raise BertganError(
                f"{name}, line {line}, has {len(cells)} cells in a table of {header.width} "
                f"columns. Put quotes around any text that holds {header.separator!r}."
            )
        else:
            text = cells[header.place] if header.place < len(cells) else Dropped.MISSING
            yield Row(line, text, "".join(lines[line - 1 : last]))
            final = line, cells
    if final and header.place == 0:
        _refuse_footer(name, *final)


def _refuse_footer(name: str, line: int, cells: Sequence[str]) -> None:
    """A footer begins in the first column, where it would be taken for a text."""
    total = folded(cells[0]) in ("total", "totals") and headers.has_numbers([cells])
    if total or cells[0].strip() == "```":
        raise BertganError(
            f"{name}, line {line}, looks like a {'row of totals' if total else 'code fence'}. "
            "Delete it or, if it is a text, move it up."
        )


def _dialect(
    lines: Sequence[str], header: Header, name: str, reading: Reading, kind: str
) -> _Dialect:
    separator = header.separator
    if separator == "\t" or (separator == NO_SEPARATOR and kind != "csv"):
        quoted = kind != "tsv-unquoted" and _quotes_cells(lines, header, name, reading)
        return _Dialect(separator, tabs=True, quoted=quoted)
    first = lines[header.line - 1] if header.line else next(filter(str.strip, lines))
    after = next(csv.reader([first], delimiter=separator))[1:]
    padded = filled(after) > 0 and all(cell.startswith(" ") for cell in after if cell)
    return _Dialect(separator, tabs=False, padded=padded)


def _quotes_cells(lines: Sequence[str], header: Header, name: str, reading: Reading) -> bool:
    """Spreadsheets quote the cells of a TSV file, but to most programs a quote is a character."""
    try:
        doubtful = [
            (line, last)
            for line, last, cells in _Dialect(header.separator, tabs=True).split(lines)
            if last > line and (header.width == 1 or any("\t" in c and "\n" in c for c in cells))
        ]
    except _StrayQuote:
        return False
    if not doubtful or reading.format.startswith("csv"):
        return True
    line, last = doubtful[0]
    rows = [each.split("\t") for each in lines[line - 1 : last] if each.strip()]
    if all(len(row) == header.width for row in rows) and headers.has_numbers(rows):
        return False  # each line is a whole row, with its own id or label
    rest = "" if header.line else NO_HEADER
    raise BertganError(
        f"{name}, line {line}, opens a quote that closes on line {last}. If those lines are one "
        f"row, set {reading.option('format')} to csv{rest}. If each is a row, set it to "
        f"tsv-unquoted{rest}."
    )
