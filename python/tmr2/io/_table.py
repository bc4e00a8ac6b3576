"""Read a table's layout, numbers and labels. An ambiguous table raises an error."""

import re
import reprlib
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.ids import ID_NAME
from tmr2._tables.labels import Axis
from tmr2._tables.table import MOST_COLUMNS, LongColumns, Table, long_columns, pivoted, row_labels
from tmr2.io._cells import Grid, Row
from tmr2.io._file import File

# The meaning of the numbers. For "counts of known terms", the terms decide whether the first column
# holds ids.
Content: TypeAlias = Literal["counts", "counts of known terms", "theta", "phi"]

NUMBER = re.compile(r"[+-]?(?:\d[\d.,' \xa0\u202f]*|[.,]\d+)(?:[eE][+-]?\d+)?")
_WHOLE_NUMBER = re.compile(r"\d{1,18}(\.0*)?")
_MISSING = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf"}

_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}


class Layout(NamedTuple):
    width: int
    header: list[str] | None  # with a cell for each column
    labels: list[int]  # the columns that label the rows
    long: LongColumns | None = None  # in a long table, all other columns are labels


def find_layout(file: File, rows: list[Row], content: Content) -> Layout:
    second = rows[min(1, len(rows) - 1)]
    width = max(row.extent for row in rows if len(row.cells) == len(second.cells))
    texts = _text_columns(rows[1:] or rows, width)
    header = None
    if len(rows) > 1 and _is_header(file, rows, width, texts, content in ("theta", "phi")):
        header, width = rows[0].cells[: rows[0].extent], max(width, rows[0].extent)
    body = rows[1:] if header else rows
    require_width(file, body, width)
    if header and len(header) < width - bool(header[0]):  # R leaves out the cell above the labels
        raise file.error(
            f"has {len(header):,} labels for {width:,} columns. Give each column of row labels a "
            "cell in the header, and check that commas are not both the delimiter and the decimal "
            "mark.",
            rows[0].line,
        )
    header = header and [""] * (width - len(header)) + header
    if header and width <= MOST_COLUMNS:
        is_text = [any(_is_word(row.cells[at]) for row in body) for at in range(width)]
        if long := long_columns(header, is_text):
            return Layout(width, header, [at for at in range(width) if at != long.values], long)

    # Without a header, or with only one row, a word among the numbers may just as well be damage.
    # But a name may follow a row number, as in MALLET's output.
    is_numbered = [row.cells[0] for row in body[:3]] in (["0", "1", "2"], ["1", "2", "3"])
    texts = texts if header and body[1:] else [1] * (is_numbered and 1 in texts)
    # Numbers before a label are labels too, as in a MultiIndex of years and titles.
    n_leading = max([at + 1 for at in texts if at < min(4, width - 1)], default=0)
    n_unnamed = next(at for at, cell in enumerate(header) if cell) if header else 0
    n_leading = max(n_leading, n_unnamed, _has_ids(file, header, body, content))
    n_trailing = next(n for n in range(width + 1) if width - 1 - n not in texts)
    labels = sorted({*range(n_leading), *range(width - n_trailing, width)})
    if len(labels) == width:
        raise file.error(
            "has no columns of numbers. Separate them by commas, tabs or semicolons. If it holds "
            "documents, name their column with text_column= or --text-column."
        )
    return Layout(width, header, labels)


def require_width(file: File, rows: Sequence[Row], width: int) -> None:
    for row in rows:
        if len(row.cells) < width or any(row.cells[width:]):
            raise file.error(
                f"has {row.extent:,} values where other rows have {width:,}. Is the file "
                "truncated, a value missing, or a delimiter unquoted?",
                row.line,
            )


def _is_number(cell: str) -> bool:
    return NUMBER.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    """Return whether a cell is a word or a date, and not an unusually written number."""
    is_wordy = re.search(r"[^\W\d]|\d[-/:]\d", cell) is not None
    return is_wordy and cell.lower() not in _MISSING and not _is_number(cell)


def _text_columns(rows: Sequence[Row], width: int) -> list[int]:
    """List the columns in which most cells are words."""
    # A wide table has such columns only at its edges.
    sides = sorted({*range(min(width, 32)), *range(max(width - 32, 0), width)})
    some = [row.cells for row in rows[:: len(rows) // 100 + 1] if len(row.cells) >= width]
    return [at for at in sides if 2 * sum(_is_word(cells[at]) for cells in some) > len(some)]


def _is_header(
    file: File, rows: Sequence[Row], width: int, texts: list[int], holds_shares: bool
) -> bool:
    first, second = rows[0].cells[: rows[0].extent], rows[1].cells
    has_labels = any(row.cells[0] and not _is_number(row.cells[0]) for row in rows[1:])
    if not first[0] and (has_labels or "" not in first[1:] or second[0]):
        return True
    if len(rows[0].cells) == len(second) - 1 and not _is_number(second[0]):
        return True
    # The first cells may be a row's labels, unless the rows below have none.
    skipped = {*texts, *range(has_labels)} if len(rows[0].cells) >= width else set()
    candidates = [cell for at, cell in enumerate(first) if cell and at not in skipped]
    words = [cell for cell in candidates if not _is_number(cell)]
    if words and (len(words) == len(candidates) or not {w.lower() for w in words} <= _MISSING):
        return True
    if words and ID_NAME.fullmatch(first[0]) is None:
        if file.header:
            return True
        raise file.error(
            f"{words[0]!r} may be a term in a header or a missing value. Fill it in or, if this is "
            "a header, pass header=True or --header yes.",
            rows[0].line,
        )
    if (has_labels and ID_NAME.fullmatch(first[0])) or not candidates:
        return True
    if not all(map(_WHOLE_NUMBER.fullmatch, candidates)) or len(set(candidates)) < len(candidates):
        return False
    places = [at for at, cell in enumerate(first) if cell and at not in skipped]
    whole_rows = (row.cells for row in rows[1:100] if len(row.cells) >= len(first))
    below = [[cells[at] for at in places] for cells in whole_rows]
    ids = [int(float(cell)) for cell in candidates]
    is_header = _are_ids(ids, below, holds_shares) if file.header is None else file.header
    if is_header is None:
        raise file.error(
            f"{reprlib.repr(ids)} may be a header of ids, or the first row of values. Choose with "
            "header=True or header=False, or with --header yes or --header no.",
            rows[0].line,
        )
    return is_header


def _are_ids(numbers: list[int], below: list[list[str]], holds_shares: bool) -> bool | None:
    """Return whether a first row of distinct integers is a header, or ``None`` if unclear."""
    n, is_rising = len(numbers), numbers == sorted(numbers)
    # Default column names are 0, 1, 2, ... or 1, 2, 3, ..., but a few counts could look the same.
    is_numbering = min(numbers) <= 1 and max(numbers) - min(numbers) == n - 1
    if is_numbering and n >= (3 if holds_shares else 6 if is_rising else 12):
        return True
    is_whole = [all(map(_WHOLE_NUMBER.fullmatch, filter(None, cells))) for cells in below]
    if holds_shares and sum(numbers) > 1 and not any(is_whole):
        return True
    is_unlike_the_rest = all(len(set(cells)) < n for cells in below)
    if is_rising and n >= 12:
        return is_unlike_the_rest or None
    values = (float(cell) for cells in below for cell in cells if _WHOLE_NUMBER.fullmatch(cell))
    stands_out = n > 1 and len(below) >= 5 and min(numbers) > max(values, default=0)
    return None if stands_out or (is_unlike_the_rest and n >= (6 if is_rising else 12)) else False


def _has_ids(file: File, header: list[str] | None, body: Sequence[Row], content: Content) -> bool:
    """Return whether the first column holds labels."""
    if header and (not header[0] or _is_repeated_id(header)):
        return True
    column = [row.cells[0] for row in body]
    is_named = header is not None and ID_NAME.fullmatch(header[0]) is not None
    if words := [row for row in body if row.cells[0] and not _is_number(row.cells[0])]:
        if not is_named and 2 * len(words) <= len(body):
            raise file.error(
                f"found {words[0].cells[0]!r} in a first column of numbers. Fix the value or, if "
                "the column holds labels, leave its header cell empty.",
                words[0].line,
            )
        return True
    if not all(map(str.isdecimal, column)) or len(set(column)) < len(column):
        return False
    ids = list(map(float, column))
    if content in ("theta", "phi") and not "".join(body[0].cells).isdecimal():
        return is_named or max(ids) > 1
    # A table of topics' counts may begin with a term such as "name".
    is_numbering = min(ids) <= 1 and max(ids) - min(ids) == len(ids) - 1
    return is_named and (is_numbering if content == "phi" else content != "counts of known terms")


def _is_repeated_id(header: list[str]) -> bool:
    """Return whether the first column's name is repeated, as with ids and the term "id"."""
    return ID_NAME.fullmatch(header[0]) is not None and header[0] in header[1:]


def read_table(grid: Grid, content: Content) -> Table[Matrix]:
    """Read the numbers and labels of a grid. Counts stay sparse."""
    layout = find_layout(grid.file, grid.head + grid.tail, content)
    body = _Body(grid, layout, is_sparse=content.startswith("counts") and not layout.long)
    body.add_rows(grid.head[1:] if layout.header else grid.head)
    for span in grid.middle():
        if not body.add_plain(grid.text[span]):
            body.add_rows(grid.rows(span))
    body.add_rows(grid.tail)
    return body.table()


class _Body:
    """Collects the numbers and labels below a table's header, block by block."""

    def __init__(self, grid: Grid, layout: Layout, is_sparse: bool) -> None:
        self._grid, self._file, self._layout, self._is_sparse = grid, grid.file, layout, is_sparse
        self._numeric = np.delete(np.arange(layout.width), layout.labels).tolist()
        self._parts: list[Any] = []
        self._labels: dict[int, list[str]] = {at: [] for at in layout.labels}
        self._is_label = [at in self._labels for at in range(layout.width)]
        self._marks = _Marks(grid.file, grid.delimiter)
        self._first_blank: int | None = None
        self._n_blanks, self._has_zeros = 0, False

    def add_rows(self, rows: Sequence[Row]) -> None:
        require_width(self._file, rows, self._layout.width)
        values = np.empty((len(rows), len(self._numeric)))
        for target, (line, cells) in zip(values, rows, strict=True):
            numbers = [cells[at] for at in self._numeric]
            plain = self._marks.with_points(numbers, line)
            try:
                target[:] = plain
            except ValueError:
                target[:] = [_number_or_nan(cell or "0") for cell in plain]
                self._n_blanks += plain.count("")
                self._first_blank = self._first_blank or (line if "" in plain else None)
            if not np.isfinite(target).all():
                raise self._not_a_number(numbers[np.isfinite(target).argmin()], line)
            self._has_zeros |= bool(np.count_nonzero(target) + plain.count("") < len(plain))
        for at, labels in self._labels.items():
            labels += [row.cells[at] for row in rows]
        self._keep(values)

    def add_plain(self, text: str) -> bool:
        """Try the core's parser, which is much faster but accepts only a clean block."""
        grid, labels = self._grid, self._labels
        if grid.margin:
            return False
        parsed = core.read_cells(text, grid.delimiter, self._marks.settled, self._is_label, Run(1))
        if parsed is None:
            return False
        values, texts = parsed
        for place, at in enumerate(labels):
            labels[at] += texts[place :: len(labels)]
        self._has_zeros = self._has_zeros or not values.all()
        self._keep(values.reshape(-1, len(self._numeric)))
        return True

    def table(self) -> Table[Matrix]:
        self._marks.require_clear()
        n_values = sum(part.nnz if self._is_sparse else part.size for part in self._parts)
        self._file.require_room(16.0 * n_values, f"{n_values:,} values")
        values = sparse.vstack(self._parts, "csr") if self._is_sparse else np.vstack(self._parts)
        if self._first_blank:
            self._judge_blanks(values, self._first_blank)
        header = self._layout.header
        levels = [
            Axis(tuple(labels), ((header and header[at]) or None,))
            for at, labels in self._labels.items()
        ]
        if long := self._layout.long:
            by_place = dict(zip(self._labels, levels, strict=True))
            cells = by_place[long.rows], by_place[long.columns], np.ravel(np.asarray(values))
            return Table(*pivoted(*cells, str(self._file.path)))
        columns = Axis(tuple(header[at] for at in self._numeric)) if header else None
        return Table(values, row_labels([*levels]), columns)

    def _judge_blanks(self, values: Matrix, line: int) -> None:
        """Accept blanks as a pivot table's zeros.

        If there are real zeros, a blank is a missing value.
        """
        if self._grid.text.endswith(self._grid.delimiter):
            raise self._file.error("ends in a blank cell. Is it truncated?")
        if self._has_zeros or self._n_blanks == 1 or not values.sum(axis=0).all():
            raise self._not_a_number("", line)
        self._file.warn("blank-cells")

    def _keep(self, values: Floats) -> None:
        self._parts.append(_sparse(values) if self._is_sparse else values.copy())

    def _not_a_number(self, cell: str, line: int) -> Exception:
        return self._file.error(
            f"found {cell!r}{'' if cell else ', a blank cell,'} where a number belongs. Write "
            "every value, including zeros, as a plain number. Several columns of labels need a "
            "header.",
            line,
        )


class _Marks:
    """The table's points and commas, which may mark decimals or thousands."""

    def __init__(self, file: File, delimiter: str) -> None:
        self._file, self._delimiter = file, delimiter
        self._first: dict[str, tuple[int, str]] = {}
        self._is_decimal = dict.fromkeys(".,", False)  # whether some cell proves it a decimal mark

    def with_points(self, cells: list[str], line: int) -> list[str]:
        joined = "".join(cells)
        for mark in ".,":
            if mark in joined and not self._is_decimal[mark]:
                marked = [cell for cell in cells if mark in cell]
                self._first.setdefault(mark, (line, marked[0]))
                self._is_decimal[mark] = not all(map(_GROUPED[mark].fullmatch, marked))
        return [cell.replace(",", ".") for cell in cells] if "," in joined else cells

    @property
    def settled(self) -> str | None:
        """The decimal mark, once later cells can no longer make it ambiguous."""
        return next((mark for mark in self._first if not self._is_doubtful(mark)), None)

    def require_clear(self) -> None:
        if len(self._first) == 2:
            (line, comma), (other_line, point) = self._first[","], self._first["."]
            raise self._file.error(
                f"has {comma!r}, but line {other_line} has {point!r}. Use one decimal mark, and no "
                "thousands separators.",
                line,
            )
        for mark, (line, cell) in self._first.items():
            if self._is_doubtful(mark):
                raise self._file.error(
                    f"in {cell!r}, the {mark!r} may mark decimals or thousands. Save the numbers "
                    "without thousands separators.",
                    line,
                )

    def _is_doubtful(self, mark: str) -> bool:
        # If semicolons separate the cells, a point may be a thousands separator.
        return not self._is_decimal[mark] and (mark == "," or self._delimiter == ";")


def _sparse(values: Floats) -> Csr:
    is_stored = values != 0
    indptr = np.r_[0, np.cumsum(np.count_nonzero(is_stored, axis=1))].astype(np.int32)
    indices = (np.flatnonzero(is_stored) % values.shape[1]).astype(np.int32)
    return sparse.csr_array((values[is_stored], indices, indptr), shape=values.shape)


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return np.nan
