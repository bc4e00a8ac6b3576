"""A label for each document: a list of them, a table with ids, or a column beside the texts."""

import csv
import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._data.axis import Axis
from tmr2._data.labels import positions
from tmr2._data.per_document import Documents
from tmr2.io._binary_tables import read_parquet, read_sheet
from tmr2.io._cells import without_hint
from tmr2.io._documents import read_column
from tmr2.io._file import File
from tmr2.io._formats import detect_format

if TYPE_CHECKING:
    from pandas import Series

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_group_column(file: File, name: str) -> Callable[[Documents], object]:
    """Its rows are the documents, whatever labels these have."""
    format = detect_format(file, "counts")
    if format == "parquet" and name in (frame := read_parquet(file)):
        cells = frame[name].astype(str).where(frame[name].notna(), "").tolist()
    else:
        cells = read_column(file, format, name)
    return lambda documents: _labels(file, cells, name, documents)


def read_groups(file: File, documents: Documents) -> "Series[Any]":
    rows = _rows(file)
    sizes = len(documents.index), int(documents.is_scored.sum())
    filled = [row for row in rows if any(row)]
    # A blank line is a missing label only if one is needed.
    if len(filled) in sizes or (len(filled) - 1 in sizes and _may_be_a_header(filled)):
        rows = filled
    has_header = len(rows) not in sizes and len(rows) - 1 in sizes and _may_be_a_header(rows)
    name = rows.pop(0)[-1] if has_header else None
    cells = [row[-1] for row in rows]
    lone = [cell for cell, n in Counter(cells).items() if n == 1]
    if not has_header and len(rows) in sizes and lone == cells[:1]:
        file.warn(
            f"begins with {cells[0]!r}, which was read as the first document's label, though no "
            "other has it. If it is a header, a label is missing."
        )
    if len(rows) in sizes and len(rows[0]) == 2:
        cells = _in_order(file, Axis(tuple(row[0] for row in rows)), cells, documents)
    return _labels(file, cells, name or None, documents)


def _may_be_a_header(rows: list[list[str]]) -> bool:
    return all(row[-1] != rows[0][-1] for row in rows[1:])


def _rows(file: File) -> list[list[str]]:
    """All have one cell, or all an id before it."""
    format = detect_format(file, "counts") if file.content[:1] == b"P" else "table"
    hint: str | None
    if format == "parquet":
        frame = read_parquet(file)
        text, hint = frame.to_csv(index=Axis.of(frame.index) is not None, lineterminator="\n"), ","
    elif format == "xlsx":
        text, hint = read_sheet(file, lambda cell: cell is not None), "\t"
    else:
        file.require_text_room()
        text, hint = without_hint(file.text)
    with file.parsing("a list of labels"):
        readings = [_split(text, delimiter) for delimiter in hint or "\t;|,"]
    tables = (_as_table(file, rows) for rows in readings)
    return next(filter(None, tables), None) or _split(text, "\0")


def _as_table(file: File, rows: list[list[str]]) -> list[list[str]] | None:
    """``None`` unless a column holds ids, since a label may hold the delimiter."""
    filled = [row for row in rows if any(row)]
    width = len(filled[-1]) if filled else 0
    # What is narrower than the rest is a title above the table, or R's header.
    table = list(itertools.dropwhile(lambda row: len(row) != width, filled))
    if width < 2 or 2 * len(table) <= len(filled) or any(len(row) != width for row in table):
        return None
    used = [at for at in range(width) if any(row[at] for row in table)]
    if len(used) == 1:
        return [row[used[0] : used[0] + 1] or [""] for row in rows]
    ids = [at for at in used if len({row[at] for row in table[1:]}) == len(table) - 1]
    if ids and len(used) > 2:
        raise file.error(
            f"has {len(used)} columns, so the groups are in doubt. Keep only their labels, and the "
            "documents' ids if you wish."
        )
    return [[row[ids[0]], row[sum(used) - ids[0]]] for row in table] if ids else None


def _split(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] or [""] for row in reader]


def _in_order(file: File, ids: Axis, cells: list[str], documents: Documents) -> list[str]:
    is_all = len(cells) == len(documents.index)
    wanted = Axis(tuple(documents.index if is_all else documents.index[documents.is_scored]))
    if ids.texts == wanted.texts:
        return cells
    if (order := positions(wanted.texts, ids.texts)).min() >= 0:
        return [cells[at] for at in order]
    if documents.has_own_index and not wanted.is_default:
        raise file.error(
            f"has no row for the document {wanted.texts[order.argmin()]!r}. Give its rows the "
            "documents' ids, or leave the ids out to pair by position."
        )
    if ids.ranks is not None:
        return [cells[at] for at in np.argsort(ids.ranks)]
    file.warn("has ids, but the documents have none, so the two were paired by position.")
    return cells


def _labels(
    file: File, cells: Sequence[str], name: str | None, documents: Documents
) -> "Series[Any]":
    import pandas as pd

    labels: list[object] = [unicodedata.normalize("NFC", cell.strip()) or None for cell in cells]
    if all(_WHOLE_NUMBER.fullmatch(str(label)) for label in labels if label):  # 2 before 10
        labels = [label and int(str(label)) for label in labels]
    for index in (documents.index, documents.index[documents.is_scored]):
        if len(labels) == len(index):
            return pd.Series(labels, index, object, name)
    raise file.error(
        f"has {len(labels):,} labels, but needs one for each of the {len(documents.index):,} "
        "documents, with no more than a header above them."
    )
