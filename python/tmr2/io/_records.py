"""A table with a record for each document, whose columns hold texts, ids, labels or dates."""

import csv
import io
import re
import reprlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from tmr2._tables.labels import as_labels, spelt_like
from tmr2.io._cells import Row, without_hint
from tmr2.io._excel import read_sheet
from tmr2.io._file import File
from tmr2.io._formats import TABLE_FORMATS
from tmr2.io._parquet import read_parquet
from tmr2.io._r.matrices import read_frame

if TYPE_CHECKING:
    from pandas import DataFrame

# Titles may stand above the header.
_MOST_LINES_ABOVE = 30


def read_records(file: File, format: str, name: str) -> tuple["DataFrame", int]:
    """The table, and the place of the column of that name. Cells of text files stay text."""
    if format not in TABLE_FORMATS:
        raise file.error(f"has no column {name!r}, since its format is {format}.")
    if format == "table":
        frame = _of_text(file, name)
    elif format == "xlsx":
        frame = _of_sheet(file, name)
    else:
        frame = read_parquet(file) if format == "parquet" else read_frame(file, name)
    if (at := _place(frame.columns, name)) is None:
        raise _no_column(file, name, frame.columns)
    return frame, at


def _place(header: Iterable[object], name: str) -> int | None:
    names = spelt_like(as_labels(header), [name])
    return names.index(name) if names.count(name) == 1 else None


def _of_sheet(file: File, name: str) -> "DataFrame":
    rows = read_sheet(file, lambda cell: _place([str(cell).strip()], name) == 0)
    tops = enumerate(rows[:_MOST_LINES_ABOVE])
    if (
        start := next((at for at, row in tops if _place(row.cells, name) is not None), None)
    ) is None:
        raise _no_column(file, name, next((row.cells for row in rows if any(row.cells)), []))
    header, body = rows[start].cells, rows[start + 1 :]
    while body and not any(body[-1].cells):
        body.pop()
    # With no other column to show it, a blank row is an empty text.
    is_alone = not any(cell for row in rows[start:] for cell in row.cells[1:])
    return _frame(header, [row.cells for row in body if is_alone or any(row.cells)])


def _of_text(file: File, name: str) -> "DataFrame":
    file.require_text_room()
    # Beside line feeds, a carriage return ends no row, and Python's own writer does not quote it.
    text, hint = without_hint(file.text.replace("\r", " "))
    header, end, delimiter = _find_header(file, text, name, hint)
    limit = csv.field_size_limit(2**31 - 1)  # a document may be a book
    try:
        return _frame(header.cells, list(_rows_below(file, header, text[end:], delimiter)))
    finally:
        csv.field_size_limit(limit)


def _find_header(file: File, text: str, name: str, hint: str | None) -> tuple[Row, int, str]:
    """The header that has this column, where it ends, and its delimiter."""
    first = None
    for number, line in zip(range(1, _MOST_LINES_ABOVE), re.finditer(r".*\n?", text), strict=False):
        readings = {delimiter: _split(line[0], delimiter) for delimiter in hint or ",;\t|"}
        delimiter = max(
            readings, key=lambda d: (_place(readings[d], name) is not None, len(readings[d]))
        )
        if _place(header := readings[delimiter], name) is not None:
            return Row(number, header), line.end(), delimiter
        first = first or (header if any(header) else None)
    raise _no_column(file, name, first or [])


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _rows_below(file: File, header: Row, text: str, delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    width = header.extent
    try:
        for cells in reader:
            # In a table of one column, "" is how pandas writes an empty text.
            if not "".join(cells).strip() and (cells != [""] or width > 1):
                continue
            if len(cells) < width or "".join(cells[width:]).strip():
                raise csv.Error(f"{len(cells):,} cells under a header of {width:,}")
            yield [cell.strip() for cell in cells]
    except csv.Error as error:
        problem = f"is truncated, or has a stray quote or an unquoted {delimiter!r} ({error})."
        raise file.error(problem, header.line + reader.line_num) from None


def _frame(header: list[str], rows: list[list[str]]) -> "DataFrame":
    import pandas as pd

    width = Row(0, header).extent
    return pd.DataFrame([row[:width] for row in rows], columns=header[:width], dtype=object)


def _no_column(file: File, name: str, columns: Iterable[object]) -> Exception:
    listed = reprlib.repr(list(columns))
    return file.error(f"must have one column named {name!r}, but has {listed}.")
