"""Cuts delimited text into cells, as people and spreadsheets really save it."""

import csv
import io
import re
from collections import Counter
from typing import NamedTuple

from tmr2.io._file import File

# Commas may be decimal and spaces padding, so these two count only where the others are absent.
_DELIMITERS = ("\t;|", ", ")
_SAMPLE_ROWS = 30
_SAMPLE_WIDTH = 200
_DECIMAL_COMMA = re.compile(r"(?<![^ ])[+-]?\d+,\d+(?:[eE][+-]?\d+)?(?![^ ])")


class Row(NamedTuple):
    line: int
    cells: list[str]


class Grid(NamedTuple):
    rows: list[Row]
    delimiter: str


def read_grid(file: File) -> Grid:
    """The table's rows, without blank ones, comments, titles above and empty columns beside it."""
    text = file.text
    if hint := re.match(r'"?sep=([\t;|,])"?.*\n', text):  # Excel's way to name the delimiter
        text, delimiter = "\n" + text[hint.end() :], hint[1]
    else:
        delimiter = _find_delimiter(file)

    lines = io.StringIO(text, newline="\n")
    trimmed = (line.strip() + "\n" for line in lines) if delimiter == " " else lines
    reader = csv.reader(trimmed, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        rows = [Row(reader.line_num, list(map(str.strip, cells))) for cells in reader]
    except csv.Error as error:
        raise file.error(
            f"is truncated, or has a stray quote ({error}).", reader.line_num
        ) from None
    rows = [row for row in rows if any(row.cells)]
    if not rows:
        raise file.error("has no values.")

    width = Counter(_filled(row) for row in rows[-_SAMPLE_ROWS:][::-1]).most_common(1)[0][0]
    while len(rows) > 1 and _is_title(rows[0], rows[1], width):
        del rows[0]
    while len(rows) > 1 and rows[-1].cells[0].startswith("#") and _filled(rows[-1]) < width:
        del rows[-1]
    return Grid(_without_margins(rows), delimiter)


def _find_delimiter(file: File) -> str:
    import clevercsv  # slow to load, and only tables need it

    lines = [line for line in file.text.rsplit("\n", _SAMPLE_ROWS)[-_SAMPLE_ROWS:] if line.strip()]
    sample = "\n".join(filter(None, map(_last_numbers, lines)))
    dialects = (clevercsv.Detector().detect(sample, list(group)) for group in _DELIMITERS)
    # Rows of one number show no delimiter; spaces may still part that number from a label.
    default = " " if 2 * sum(" " in line.strip() for line in lines) > len(lines) else ","
    return next((found.delimiter for found in dialects if found and found.delimiter), default)


def _last_numbers(line: str) -> str:
    """The end of a row, since titles and labels may hold any delimiter."""
    unquoted = re.sub(r'"[^"]*"', "0", line)
    start = len(unquoted.rstrip("0123456789.eE+-" + "".join(_DELIMITERS)))
    numbers = unquoted[start:][-_SAMPLE_WIDTH:].strip(" ")
    # Between spaces, several numbers with a comma each are decimals.
    without_commas, n_decimals = _DECIMAL_COMMA.subn("0", numbers)
    return without_commas if n_decimals > 1 else numbers


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _is_title(row: Row, below: Row, width: int) -> bool:
    """A header may be one cell short, as R writes it. A short row of numbers is damage."""
    words = [cell for cell in row.cells if cell]
    if words[0].startswith("#") and len(words) < width:
        return True
    if len(words) >= width - 1 or not _has_text(words):
        return False
    # Several cells right above the numbers may be a header that does not fit them.
    return len(words) == 1 or _filled(below) == 1 or _has_text(below.cells[1:])


def _has_text(cells: list[str]) -> bool:
    return any(re.search(r"[^\d.,eE+\-\s]", cell) for cell in cells)


def _without_margins(rows: list[Row]) -> list[Row]:
    left = min(next(at for at, cell in enumerate(row.cells) if cell) for row in rows)
    for row in rows:
        while not row.cells[-1]:
            row.cells.pop()
        del row.cells[:left]
    return rows
