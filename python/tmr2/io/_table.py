"""Reads a table's numbers and labels, a block at a time. Where it cannot be sure, it says so."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.labels import Axis
from tmr2._tables.table import Table, row_labels, widened
from tmr2.io._cells import Grid, Row
from tmr2.io._file import File
from tmr2.io._layout import Content, Layout, find_layout, require_width

_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}


def read_table(grid: Grid, content: Content) -> Table[Matrix]:
    """Counts stay sparse."""
    layout = find_layout(grid.file, grid.head + grid.tail, content)
    body = _Body(grid, layout, is_sparse=content.startswith("counts") and not layout.long)
    body.add_rows(grid.head[1:] if layout.header else grid.head)
    for span in grid.middle():
        if not body.add_plain(grid.text[span]):
            body.add_rows(grid.rows(span))
    body.add_rows(grid.tail)
    return body.table()


class _Body:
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
        """Tries the core's parser, which is far faster but takes only a clean block."""
        grid, labels = self._grid, self._labels
        if grid.margin:
            return False
        self._file.require_room(24.0 * len(text), "its values")
        found = core.read_cells(text, grid.delimiter, self._marks.settled, self._is_label, Run(1))
        if found is None:
            return False
        values, texts = found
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
            return Table(*widened(*cells, str(self._file.path)))
        columns = Axis(tuple(header[at] for at in self._numeric)) if header else None
        return Table(values, row_labels([*levels]), columns)

    def _judge_blanks(self, values: Matrix, line: int) -> None:
        """A pivot table has blanks for all its zeros. A blank beside zeros is a missing value."""
        if self._grid.text.endswith(self._grid.delimiter):
            raise self._file.error("ends in a blank cell. Is it truncated?")
        if self._has_zeros or self._n_blanks == 1 or not values.sum(axis=0).all():
            raise self._not_a_number("", line)
        self._file.warn("has blank cells and no zeros, so the blanks were read as zeros.")

    def _keep(self, values: Floats) -> None:
        self._parts.append(_sparse(values) if self._is_sparse else values.copy())

    def _not_a_number(self, cell: str, line: int) -> Exception:
        return self._file.error(
            f"found {cell!r}{'' if cell else ', a blank cell,'} where a number belongs. Write "
            "every value, zeros too, as a plain number. Several columns of labels need a header.",
            line,
        )


class _Marks:
    """The table's points and commas, which may mark decimals or thousands."""

    def __init__(self, file: File, delimiter: str) -> None:
        self._file, self._delimiter = file, delimiter
        self._first: dict[str, tuple[int, str]] = {}
        self._is_decimal = dict.fromkeys(".,", False)  # whether some cell can be nothing else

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
        """The decimal mark, once later cells cannot cast doubt on it."""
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
        # Where semicolons separate cells, a point may well separate thousands.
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
