"""Cuts delimited text into cells, as people and spreadsheets really save it.

Only the two ends of a long table are cut here. They tell its layout, and so how to read the rest.
"""

import csv
import dataclasses
import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tmr2.io._file import File

# Commas may be decimal and spaces padding, so these two count only where the others are absent.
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
        """The number of cells up to the last one that is not blank."""
        return next(at for at in range(len(self.cells), 0, -1) if self.cells[at - 1])


class _Lines(NamedTuple):
    line: int
    text: str


@dataclasses.dataclass
class Grid:
    """A table's rows, without blank ones, comments, titles and empty columns at its left."""

    file: File
    delimiter: str
    head: list[Row]
    tail: list[Row]  # empty, unless there is text between the two
    margin: int
    text: str
    _middle: tuple[int, int]
    _known_line: tuple[int, int] = (0, 1)  # where it starts, and its number

    def middle(self) -> Iterator[slice]:
        start, end = self._middle
        while start < end:
            stop = min(_end_of_row(self.text, start, start + _BLOCK_CHARACTERS), end)
            yield slice(start, stop)
            start = stop

    def rows(self, span: slice) -> list[Row]:
        """The rows of a span of the text. Spans must come in their order.

        Lines are counted only here, since most tables need no line numbers.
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
    """The grid of a spreadsheet, which has no text to cut."""
    head = [row for row in rows if any(row.cells)]
    return Grid(file, "\t", head, [], _trim(file, head, []), "", (0, 0))


def _trim(file: File, head: list[Row], tail: list[Row]) -> int:
    """Takes off what stands above, below and left of the table. Returns the width of the last."""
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
    """The text with Excel's "sep=" line made blank, and the delimiter that this names."""
    hint = re.match(r'"?sep=([\t;|,])"?.*\n', text)
    return ("\n" + text[hint.end() :], hint[1]) if hint else (text, None)


def split(file: File, part: _Lines, delimiter: str) -> list[Row]:
    """The rows that are not blank."""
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
    """The end of the row at ``at``, or of a later one. A quoted label may hold a line end."""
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
    dialects = (clevercsv.Detector().detect(sample, list(group)) for group in _DELIMITERS)
    # Rows of one number show no delimiter; spaces may still part that number from a label.
    default = " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else ","
    return next(
        (dialect.delimiter for dialect in dialects if dialect and dialect.delimiter), default
    )


def _last_numbers(line: str) -> str:
    """The end of a row, since titles and labels may hold any delimiter."""
    unquoted = re.sub(r'"[^"]*"', "0", line)[-5 * _SAMPLE_WIDTH :]
    numbers = unquoted[len(unquoted.rstrip(_NUMERIC)) :]
    if not re.search("[\t;|,]", numbers):  # unless a label stands last
        runs = re.findall(r"[\t;|,]?(?:[\d.eE+-]+[\t;|,]){2,}", unquoted)
        numbers = runs[-1] if runs and len(runs[-1]) > len(numbers) else numbers
    numbers = re.sub(r"^[\t;|,]+(?=[\t;|,])", "", numbers)  # a label may end in a delimiter
    numbers = numbers[-_SAMPLE_WIDTH:].strip(" ")
    # Between spaces, several numbers with a comma each are decimals.
    without_commas, n_decimals = _DECIMAL_COMMA.subn("0", numbers)
    return without_commas if n_decimals > 1 else numbers


def _indent(row: Row) -> int:
    return next(at for at, cell in enumerate(row.cells) if cell)


def _is_remark(row: Row, right: int) -> bool:
    return row.extent < right or (right > 1 and has_text(row.cells[-1:]))


def _is_title(row: Row, below: Row, width: int, right: int) -> bool:
    """Whether a row is a title above the table.

    A header may be one cell short, as R writes it, and a short row of numbers is damage.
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
    # Several cells right above the numbers may be a header that does not fit them.
    return len(words) == 1 or below.extent - _indent(below) == 1 or has_text(below.cells[1:])


def _commented_header(row: Row, width: int) -> list[str] | None:
    """The header that ``numpy.savetxt`` puts after "# ", by whichever delimiter it has."""
    first, *rest = row.cells
    if first != "#" and not first.startswith("# "):
        return None
    cells = [first[2:], *rest] if first[2:] else rest
    readings = re.split(r"\s*[\t;|,]\s*", " ".join(cells)), cells, " ".join(cells).split()
    return next((labels for labels in readings if len(labels) == width), None)
