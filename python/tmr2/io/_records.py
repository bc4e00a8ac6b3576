"""Read a table with one record per document, whose columns hold texts, ids, labels or dates."""

import csv
import io
import itertools
import re
import reprlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from tmr2._tables.labels import as_labels, spelt_like
from tmr2.io import _json
from tmr2.io._cells import Row, without_hint
from tmr2.io._excel import read_sheet_as_stored, require_calculated
from tmr2.io._file import File
from tmr2.io._formats import TABLE_FORMATS
from tmr2.io._parquet import read_parquet
from tmr2.io._r.matrices import read_frame
from tmr2.io._table import NUMBER

if TYPE_CHECKING:
    from pandas import DataFrame

# Up to this many title lines may precede the header.
_MOST_LINES_ABOVE = 30
# Without a header, a delimiter must split this share of the rows into the same number of cells.
_LEAST_REGULAR = 0.8


def read_records(file: File, format: str, name: str | None) -> tuple["DataFrame", int]:
    """Read the table, and find a column by its name or number. Cells of text files stay text.

    JSON needs no name if it has a single field.
    """
    if format not in (*TABLE_FORMATS, "json"):
        raise file.error(f"has no column {name!r}, since its format is {format}.")
    if format == "json":
        frame = _json.read_frame(file, name)
        if name is None and frame.shape[1] != 1:
            raise file.error(
                f"is JSON with the fields {reprlib.repr(list(frame.columns))}. Name the one that "
                "holds the documents with --text-column or text_column=."
            )
    elif format == "parquet":
        frame = read_parquet(file)
    else:
        frame = {"table": _of_text, "xlsx": _of_sheet, "r": read_frame}[format](file, name or "")
    if (at := 0 if name is None else _place(frame.columns, name)) is None:
        raise _no_column(file, name or "", frame.columns)
    require_calculated(file, frame.iloc[:, at] if format == "xlsx" else ())
    return frame, at


def _header_for_number(file: File, name: str, top: list[list[str]]) -> list[str] | None:
    """Number the columns from 1, unless the name is not a number or occurs in the first row."""
    if not (name.isdecimal() and top):
        return None
    first, width = top[0], max(Row(0, cells).extent for cells in top)
    is_numbered = [cell for cell in first if cell] in (
        list(map(str, range(size))) for size in (width, width - 1) if size > 1 or width == 1
    )
    has_header = file.header
    if has_header is None:
        has_header = is_numbered or any(map(_is_heading, itertools.zip_longest(*top, fillvalue="")))
    if int(name) > width or (has_header and name in first):
        return None
    if has_header:
        raise file.error(
            "seems to have a header or a title, so give the column's name instead of its number "
            f"{name}. If the first row is a document, pass --header no or header=False."
        )
    if int(name) == 0:
        raise file.error("has no header, and its columns are numbered from 1.")
    return list(map(str, range(1, width + 1)))


def _is_heading(column: Sequence[str]) -> bool:
    """Return whether a column's first cell is at most one word, above only numbers or texts."""
    first, *others = column
    others = [cell for cell in others if cell]
    if len(others) < 2 or NUMBER.fullmatch(first):
        return False
    are_numbers = all(map(NUMBER.fullmatch, others))
    return are_numbers or (first.isidentifier() and all(" " in cell for cell in others))


def _place(header: Iterable[object], name: str) -> int | None:
    names = spelt_like(as_labels(header), [name])
    return names.index(name) if names.count(name) == 1 else None


def _of_sheet(file: File, name: str) -> "DataFrame":
    def is_wanted(cell: object) -> bool:
        return cell is not None if name.isdecimal() else _place([str(cell).strip()], name) == 0

    rows = read_sheet_as_stored(file, is_wanted)
    top = [row.cells for row in rows[:_MOST_LINES_ABOVE] if any(row.cells)]
    if numbers := _header_for_number(file, name, top):
        rows.insert(0, Row(0, numbers))
    tops = enumerate(rows[:_MOST_LINES_ABOVE])
    if (
        start := next((at for at, row in tops if _place(row.cells, name) is not None), None)
    ) is None:
        raise _no_column(file, name, next((row.cells for row in rows if any(row.cells)), []))
    header, body = rows[start].cells, rows[start + 1 :]
    while body and not any(body[-1].cells):
        body.pop()
    # If there is no other column, a blank row is an empty text.
    is_alone = not any(cell for row in rows[start:] for cell in row.cells[1:])
    return _frame(header, [row.cells for row in body if is_alone or any(row.cells)])


def _of_text(file: File, name: str) -> "DataFrame":
    file.require_text_room()
    # In a file with line feeds, a carriage return does not end a row, and Python's writer does not
    # quote it.
    text, hint = without_hint(file.text.replace("\r", " "))
    limit = csv.field_size_limit(2**31 - 1)  # a document may be a book
    try:
        delimiter, top = _first_rows(text, hint) if name.isdecimal() else ("", [])
        header, end = Row(0, _header_for_number(file, name, top) or []), 0
        if not header.cells:
            header, end, delimiter = _find_header(file, text, name, hint)
        return _frame(header.cells, list(_rows_below(file, header, text[end:], delimiter)))
    finally:
        csv.field_size_limit(limit)


def _first_rows(text: str, hint: str | None) -> tuple[str, list[list[str]]]:
    """Find the delimiter that most often gives rows of equal width, and return the first rows."""

    def rows_by(delimiter: str) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        rows = ([cell.strip() for cell in cells] for cells in reader)
        return list(itertools.islice(filter(any, rows), _MOST_LINES_ABOVE))

    def regularity(delimiter: str) -> int:
        widths = Counter(len(row) for row in readings[delimiter] if len(row) > 1)
        most = max(widths.values(), default=0)
        return most if most >= _LEAST_REGULAR * len(readings[delimiter]) else 0

    readings = {delimiter: rows_by(delimiter) for delimiter in hint or "\t,;|"}
    return (delimiter := max(readings, key=regularity)), readings[delimiter]


def _find_header(file: File, text: str, name: str, hint: str | None) -> tuple[Row, int, str]:
    """Find the header that has this column. Also return where it ends, and its delimiter."""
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
