"""Finds the labels and the numbers in a grid of cells. Where it cannot be sure, it says so."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tmr2._data.arrays import Floats
from tmr2._data.labels import Labels
from tmr2.io._cells import Row, read_grid
from tmr2.io._file import File

_NUMBER = re.compile(r"[+-]?(?:\d[\d.,' \xa0\u202f]*|[.,]\d+)(?:[eE][+-]?\d+)?")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf"}
# Names that people give a column of row labels.
_ID_COLUMN = re.compile(
    r"(?:(?:doc|document|topic|row|text|file)?[ ._]?(?:id|name|names|no|index)|doc|document|topic"
    r"|row|x|#|unnamed: 0|\.\.\.1)",
    re.IGNORECASE,
)


class Table(NamedTuple):
    values: Floats
    rows: Labels | None
    columns: Labels | None


def read_table(file: File, holds_shares: bool) -> Table:
    """``holds_shares`` says that rows should sum to one, which tells numeric labels from data."""
    rows, delimiter = read_grid(file)
    width = len(rows[min(1, len(rows) - 1)].cells)
    header = rows[0].cells if len(rows) > 1 and _is_header(file, rows, holds_shares) else None
    body = rows[1:] if header else rows
    width = max(width, len(header or ()))
    for row in body:
        if len(row.cells) != width:
            raise file.error(
                f"has {len(row.cells):,} values where other rows have {width:,}. Is the file "
                "truncated, a value missing, or a delimiter unquoted?",
                row.line,
            )
    if header and len(header) < width - 1:
        raise file.error(
            f"has {len(header):,} labels for {width:,} columns. Are commas both the delimiter and "
            "the decimal mark?",
            rows[0].line,
        )

    has_index = _has_index(file, header, body, holds_shares)
    if width == has_index:
        raise file.error("has no columns of numbers. Separate them by commas, tabs or semicolons.")
    return Table(
        _numbers(file, [Row(row.line, row.cells[has_index:]) for row in body], delimiter),
        tuple(row.cells[0] for row in body) if has_index else None,
        tuple(header[has_index - width :]) if header else None,
    )


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_header(file: File, rows: Sequence[Row], holds_shares: bool) -> bool:
    first, second = rows[0].cells, rows[1].cells
    if not first[0] or (len(first) == len(second) - 1 and not _is_number(second[0])):
        return True
    # The first cell may be a row's label, unless the rows below have none.
    has_labels = not all(_is_number(row.cells[0]) for row in rows[1:])
    candidates = first[1:] if has_labels and len(first) == len(second) else first
    words = [cell for cell in candidates if not _is_number(cell)]
    if words and (len(words) == len(candidates) or not {w.lower() for w in words} <= _MISSING):
        return True
    if words and _ID_COLUMN.fullmatch(first[0]) is None:
        raise file.error(
            f"{words[0]!r} may be a term in a header or a missing value. Fill it in, or begin the "
            "header with an empty cell above a column of row labels.",
            rows[0].line,
        )
    if has_labels and _ID_COLUMN.fullmatch(first[0]):
        return True
    # Default column names, 0, 1, 2, ... or 1, 2, 3, ..., which a few counts could also be.
    numbered = (list(map(str, range(start, start + len(candidates)))) for start in (0, 1))
    return len(candidates) >= (3 if holds_shares else 6) and candidates in numbered


def _has_index(
    file: File, header: list[str] | None, body: Sequence[Row], holds_shares: bool
) -> bool:
    if header and (len(header) < len(body[0].cells) or not header[0]):
        return True
    column = [row.cells[0] for row in body]
    is_named = header is not None and _ID_COLUMN.fullmatch(header[0]) is not None
    words = [row for row in body if not _is_number(row.cells[0])]
    if words:
        if not is_named and 2 * len(words) <= len(body):
            raise file.error(
                f"found {words[0].cells[0]!r} in a first column of numbers. Mend the value or, if "
                "the column holds labels, leave its header cell empty.",
                words[0].line,
            )
        return True
    are_ids = all(map(str.isdigit, column)) and len(set(column)) == len(column)
    beside_shares = holds_shares and not all(map(str.isdigit, body[0].cells))
    return are_ids and (is_named or (beside_shares and max(map(float, column)) > 1))


def _numbers(file: File, rows: Sequence[Row], delimiter: str) -> Floats:
    mark = _decimal_mark(file, rows, delimiter)
    values = np.empty((len(rows), len(rows[0].cells)))
    for target, (line, cells) in zip(values, rows, strict=True):
        plain = [cell.replace(",", ".") for cell in cells] if mark == "," else cells
        try:
            target[:] = plain
        except ValueError:
            target[:] = [_number_or_nan(cell) for cell in plain]
        if not np.isfinite(target).all():
            raise file.error(
                f"found {cells[np.isfinite(target).argmin()]!r} where a number belongs. Write "
                "every value, zeros too, as a plain number, and row labels in the first column.",
                line,
            )
    return values


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan


def _decimal_mark(file: File, rows: Sequence[Row], delimiter: str) -> str:
    def having(mark: str) -> list[tuple[int, str]]:
        marked = (row for row in rows if mark in "".join(row.cells))
        return [(row.line, cell) for row in marked for cell in row.cells if mark in cell]

    commas = having(",")
    # Where semicolons separate cells, a point may well separate thousands.
    points = having(".") if commas or delimiter == ";" else []
    if commas and points:
        raise file.error(
            f"has {commas[0][1]!r}, but line {points[0][0]} has {points[0][1]!r}. Use one decimal "
            "mark, and no thousands separators.",
            commas[0][0],
        )
    mark, cells = (",", commas) if commas else (".", points)
    if cells and all(_GROUPED[mark].fullmatch(cell) for _, cell in cells):
        raise file.error(
            f"in {cells[0][1]!r}, the {mark!r} may mark decimals or thousands. Save the numbers "
            "without thousands separators.",
            cells[0][0],
        )
    return mark
