"""Split delimited text into cells, as people and spreadsheets really save it.

Only the start and end of a large table are split here. They reveal its layout, and so how to read
the rest.
"""

import csv
import dataclasses
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tmr2.io._file import File

# Commas may be decimal marks and spaces may be padding, so they count only if the other delimiters
# are absent.
_DELIMITERS = ("\t;|", ", ")
_SAMPLE_ROWS = 30
_SAMPLE_WIDTH = 200
_END_CHARACTERS = 1 << 15
_BLOCK_CHARACTERS = 1 << 20
_DECIMAL_COMMA = re.compile(r"(?<![^ ])[+-]?\d+,\d+(?:[eE][+-]?\d+)?(?![^ ])")
_NUMERIC = "0123456789.eE+-" + "".join(_DELIMITERS)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def extent(self) -> int:
        """The number of cells up to the last non-blank cell."""
        return next(at for at in range(len(self.cells), 0, -1) if self.cells[at - 1])


class _Lines(NamedTuple):
    line: int
    text: str


@dataclasses.dataclass
class Grid:
    """A table's rows, without blank rows, comments, titles and empty columns on the left."""

    file: File
    delimiter: str
    head: list[Row]
    tail: list[Row]  # empty, unless text lies between head and tail
    margin: int
    text: str
    _middle: tuple[int, int]
    _known_line: tuple[int, int] = (0, 1)  # its offset and its line number

    def middle(self) -> Iterator[slice]:
        start, end = self._middle
        while start < end:
            stop = min(_end_of_row(self.text, start, start + _BLOCK_CHARACTERS), end)
            yield slice(start, stop)
            start = stop

    def rows(self, span: slice) -> list[Row]:
        """Split a span of the text into rows. Spans must be requested in order.

        Lines are counted only here, because most tables need no line numbers.
        """
        known_start, line = self._known_line
        self._known_line = (
            span.start,
            (line := line + self.text.count("\n", known_start, span.start)),
        )
        rows = split(self.file, _Lines(line, self.text[span]), self.delimiter)
        if stray := next((row for row in rows if any(row.cells[: self.margin])), None):
            raise self.file.error("has a value to the left of the table.", stray.line)
        return [Row(line, cells[self.margin :]) for line, cells in rows]


def read_grid(file: File, text: str) -> Grid:
    n_lines = text.count("\n")
    file.require_room(100.0 * n_lines, f"{n_lines:,} lines")
    text, delimiter = without_hint(text)
    start = _end_of_row(text, 0, _END_CHARACTERS, n_more=2)
    end = _start_of_tail(text)
    if end <= start:
        start = end = len(text)
    delimiter = delimiter or _find_delimiter(text[end:] or text)
    head = split(file, _Lines(1, text[:start]), delimiter)
    tail = split(file, _Lines(1 + n_lines - text.count("\n", end), text[end:]), delimiter)
    if end < len(text) and not (head[2:] and tail):  # mostly blank lines
        head, tail, start = split(file, _Lines(1, text), delimiter), [], end
    margin = _trim(file, head, tail)
    return Grid(file, delimiter, head, tail, margin, text, (start, end))


def grid_of_cells(file: File, rows: list[Row]) -> Grid:
    """Make the grid of a spreadsheet, whose cells are already split."""
    head = [row for row in rows if any(row.cells)]
    return Grid(file, "\t", head, [], _trim(file, head, []), "", (0, 0))


def _trim(file: File, head: list[Row], tail: list[Row]) -> int:
    """Remove what is above, below and to the left of the table. Return the left margin's width."""
    if not head:
        raise file.error("has no values.")
    last = (tail or head)[-_SAMPLE_ROWS:][::-1]
    last = [row for row in last if not row.cells[0].startswith("#")] or last
    left = Counter(_indent(row) for row in last).most_common(1)[0][0]
    right = Counter(row.extent for row in last).most_common(1)[0][0]
    while len(head) > 1 and _is_title(head[0], head[1], right - left, right):
        title = head.pop(0)
        if title.cells[0].startswith("#") and not has_text(head[0].cells):
            file.notes.add("comment-line", path=str(file.path), line=title.line)
    rows = tail or head
    while len(rows) > 1 and rows[-1].cells[0].startswith("#") and _is_remark(rows[-1], right):
        del rows[-1]
    margin = min(map(_indent, head + tail))
    for row in head + tail:
        del row.cells[:margin]
    return margin


def without_hint(text: str) -> tuple[str, str | None]:
    """Blank out Excel's "sep=" line, and return the text and the delimiter that the line names."""
    hint = re.match(r'"?sep=([\t;|,])"?.*\n', text)
    return ("\n" + text[hint.end() :], hint[1]) if hint else (text, None)


def split(file: File, part: _Lines, delimiter: str) -> list[Row]:
    """Split text into its non-blank rows."""
    n_cells = part.text.count(delimiter) + 3 * part.text.count("\n")
    file.require_room(80.0 * n_cells + 5 * len(part.text), f"{n_cells:,} cells")
    lines = io.StringIO(part.text, newline="\n")
    trimmed = (line.strip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    before = part.line - 1
    try:
        rows = [Row(before + reader.line_num, list(map(str.strip, cells))) for cells in reader]
    except csv.Error as error:
        problem = f"is truncated, or has a stray quote ({error})."
        raise file.error(problem, before + reader.line_num) from None
    return [row for row in rows if any(row.cells)]


def has_text(cells: list[str]) -> bool:
    return re.search(r"[^\d.,eE+\-\s]", "".join(cells)) is not None


def _end_of_row(text: str, start: int, at: int, n_more: int = 0) -> int:
    """Find the end of the row at ``at``, or of a later row. A quoted label may span lines."""
    for _ in range(n_more + 1):
        at = text.find("\n", at) + 1 or len(text)
    is_open = text.find('"', start, at) >= 0 and text.count('"', start, at) % 2
    while is_open and (quote := text.find('"', at)) >= 0:
        at = text.find("\n", quote) + 1 or len(text)
        is_open = text.count('"', quote, at) % 2 == 0
    return at


def _start_of_tail(text: str) -> int:
    at = max(text.rfind("\n", 0, max(len(text) - _END_CHARACTERS, 0)), 0)
    at = text.rfind("\n", 0, at) + 1
    is_open = text.count('"', at) % 2
    while is_open and (quote := text.rfind('"', 0, at)) >= 0:
        start = text.rfind("\n", 0, quote) + 1
        at, is_open = start, text.count('"', start, at) % 2 == 0
    return at


def _find_delimiter(text: str) -> str:
    import clevercsv  # slow to load, and only tables need it

    lines = [line for line in text.rsplit("\n", _SAMPLE_ROWS)[-_SAMPLE_ROWS:] if line.strip()]
    lines = [line for line in lines if not line.startswith("# ")] or lines
    sample = "\n".join(filter(None, map(_last_numbers, lines)))
    dialects = (clevercsv.Detector().detect(sample, list(choices)) for choices in _DELIMITERS)
    # Rows with one number show no delimiter, but spaces may still separate that number from a
    # label.
    default = " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else ","
    return next(
        (dialect.delimiter for dialect in dialects if dialect and dialect.delimiter), default
    )


def _last_numbers(line: str) -> str:
    """Return the numeric end of a row, because titles and labels may contain any delimiter."""
    unquoted = re.sub(r'"[^"]*"', "0", line)[-5 * _SAMPLE_WIDTH :]
    numbers = unquoted[len(unquoted.rstrip(_NUMERIC)) :]
    if not re.search("[\t;|,]", numbers):  # unless the row ends in a label
        runs = re.findall(r"[\t;|,]?(?:[\d.eE+-]+[\t;|,]){2,}", unquoted)
        numbers = runs[-1] if runs and len(runs[-1]) > len(numbers) else numbers
    numbers = re.sub(r"^[\t;|,]+(?=[\t;|,])", "", numbers)  # a label may end in a delimiter
    numbers = numbers[-_SAMPLE_WIDTH:].strip(" ")
    # If several space-separated numbers each have a comma, the commas are decimal marks.
    without_commas, n_decimals = _DECIMAL_COMMA.subn("0", numbers)
    return without_commas if n_decimals > 1 else numbers


def _indent(row: Row) -> int:
    return next(at for at, cell in enumerate(row.cells) if cell)


def _is_remark(row: Row, right: int) -> bool:
    return row.extent < right or (right > 1 and has_text(row.cells[-1:]))


def _is_title(row: Row, below: Row, width: int, right: int) -> bool:
    """Return whether a row is a title above the table.

    A header may be one cell short, as R writes it. A short row of numbers indicates a damaged file.
    """
    words = [cell for cell in row.cells if cell]
    if words[0].startswith("#"):
        if has_text(below.cells[1:2]) or below.cells[0].startswith("#"):
            return words[0] == "#" or words[0].startswith("# ") or len(words) < width
        if header := _commented_header(row, width):
            row.cells[:] = header
            return False
        if len(words) != width:
            return True
    # Above several columns of labels, a header may begin with as many blanks.
    is_flush_right = row.extent == right == _indent(row) + len(words) and len(words) > 1
    if len(words) >= width - 1 or is_flush_right or not has_text(words):
        return False
    # Several cells directly above the numbers may be a header of the wrong width.
    return len(words) == 1 or below.extent - _indent(below) == 1 or has_text(below.cells[1:])


def _commented_header(row: Row, width: int) -> list[str] | None:
    """Parse the header that ``numpy.savetxt`` writes after "# ", with any delimiter."""
    first, *rest = row.cells
    if first != "#" and not first.startswith("# "):
        return None
    cells = [first[2:], *rest] if first[2:] else rest
    readings = re.split(r"\s*[\t;|,]\s*", " ".join(cells)), cells, " ".join(cells).split()
    return next((labels for labels in readings if len(labels) == width), None)
