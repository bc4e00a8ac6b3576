"""Read a label for each document: from a list, a table with ids, or a column next to the texts."""

import contextlib
import csv
import io
import itertools
import re
import reprlib
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._tables.labels import Axis, Order
from tmr2._tables.pairing import BY_POSITION
from tmr2._tables.per_document import DiagnosedDocuments
from tmr2.io._cells import without_hint
from tmr2.io._excel import read_sheet
from tmr2.io._file import File
from tmr2.io._formats import detect_format
from tmr2.io._parquet import read_parquet
from tmr2.io._records import read_records

if TYPE_CHECKING:
    from pandas import Index, Series

# The option that the labels are for. Every document needs a group, but known labels may be missing.
ListOption: TypeAlias = Literal["groups", "labels", "periods"]

# R, Excel and NumPy write missing values like this.
_GAPS = "NA", "#N/A", "nan", "NaN"
_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d.*)?")


def read_group_column(
    file: File, option: ListOption, name: str
) -> Callable[[DiagnosedDocuments], object]:
    """Read labels from a column of the corpus's own table, whose rows are the documents."""
    frame, at = read_records(file, detect_format(file, "counts"), name)
    labels = _labels(file, option, _as_cells(frame.iloc[:, at]), name)
    return lambda documents: labels


def read_groups(
    file: File, option: ListOption, pair_by: str | None, documents: DiagnosedDocuments
) -> "Index":
    """Read labels from a separate file. If it has ids, ``pair_by`` is "id" or "position"."""
    rows = _rows(file)
    if len(rows[0]) == 2 and documents.keys and pair_by != "position":
        return _by_id(file, option, rows, documents)
    sizes = len(documents.is_scored), int(documents.is_scored.sum())
    filled = [row for row in rows if any(row)]
    # A blank line is a missing label only if one is needed.
    if len(filled) in sizes or (len(filled) - 1 in sizes and _may_be_a_header(filled)):
        rows = filled
    has_header = len(rows) not in sizes and len(rows) - 1 in sizes and _may_be_a_header(rows)
    name = rows.pop(0)[-1] if has_header else None
    if len(rows) not in sizes:
        on_gaps = " Leave the label blank for a document without one." if option == "labels" else ""
        raise file.error(
            f"has {len(rows):,} labels, but needs one for each of the {sizes[0]:,} documents, "
            f"with no more than a header above them.{on_gaps}"
        )
    cells = [row[-1] for row in rows]
    if not has_header and [cell for cell, n in Counter(cells).items() if n == 1] == cells[:1]:
        file.warn("maybe-header", label=cells[0])
    labels = _labels(file, option, cells, name or None)
    if len(rows[0]) == 1 or pair_by == "position":
        return labels
    return labels[_order_without_index(file, Axis(tuple(row[0] for row in rows)), pair_by)]


def _by_id(
    file: File, option: ListOption, rows: list[list[str]], documents: DiagnosedDocuments
) -> "Index":
    """Pair labels with documents by id. Rows above the first document are a header or titles."""
    import pandas as pd

    known = {text for key in documents.keys for text in key.texts}
    start = next((at for at, (key, _) in enumerate(rows) if key in known), 0)
    ids, cells = zip(*rows[start:], strict=True)
    name = rows[0][1] if start == 1 else None
    labels = pd.Series(_labels(file, option, cells, name or None), ids)
    try:
        paired = documents.pair(labels, option, Notes(), may_have_gaps=option == "labels")
    except InputError as error:
        raise file.error(
            f"its ids, {reprlib.repr(ids)}, do not name each document once. The documents' ids "
            f"are {reprlib.repr(documents.keys[0].texts)}. To ignore the ids, pass --pair-by "
            "position."
        ) from error
    index: Index = pd.Index(paired.values)
    return index


def _order_without_index(file: File, ids: Axis, pair_by: str | None) -> Order:
    if ids.ranks is None:
        if pair_by == "id":
            raise file.error("its ids are not consecutive numbers, and the documents have no ids.")
        file.warn("unmatched-ids")
        return BY_POSITION
    if pair_by is None and ids.is_shuffled:
        raise file.error(
            "numbers the documents out of order, and the documents have no ids, so the order is "
            "ambiguous. Choose it with --pair-by id or --pair-by position."
        )
    return np.argsort(ids.ranks)


def _may_be_a_header(rows: list[list[str]]) -> bool:
    return all(row[-1] != rows[0][-1] for row in rows[1:])


def _rows(file: File) -> list[list[str]]:
    """Read the file's rows. Either all have one cell, or all have an id and a label."""
    is_binary = file.is_folder or file.content[:1] == b"P"
    format = detect_format(file, "counts") if is_binary else "table"
    if format == "parquet":
        frame = read_parquet(file)
        frame = frame.reset_index(drop=Axis.of(frame.index) is None)
        columns = ([str(name), *_as_cells(column)] for name, column in frame.items())
        cells = list(map(list, zip(*columns, strict=True)))
    elif format == "xlsx":
        cells = [row.cells or [""] for row in read_sheet(file, lambda cell: cell is not None)]
    else:
        file.require_text_room()
        text, hint = without_hint(file.text.replace("\r", " "))
        with file.parsing("a list of labels"):
            tables = (_as_table(file, _split(text, delimiter)) for delimiter in hint or "\t;|,")
            return next(filter(None, tables), None) or _split(text, "\0")
    return _as_table(file, cells) or [[" ".join(filter(None, row))] for row in cells]


def _as_cells(column: "Series[Any]") -> list[str]:
    texts = Axis(tuple(column.tolist())).texts
    return [
        "" if is_missing else text for text, is_missing in zip(texts, column.isna(), strict=True)
    ]


def _as_table(file: File, rows: list[list[str]]) -> list[list[str]] | None:
    """Return rows of id and label, or ``None`` without ids, as a label may contain a delimiter."""
    filled = [row for row in rows if any(row)]
    width = len(filled[-1]) if filled else 0
    # A row that is narrower than the rest is a title above the table, or R's header.
    table = list(itertools.dropwhile(lambda row: len(row) != width, filled))
    if width < 2 or 2 * len(table) <= len(filled) or any(len(row) != width for row in table):
        return None
    used = [at for at in range(width) if any(row[at] for row in table)]
    if len(used) == 1:
        return [row[used[0] : used[0] + 1] or [""] for row in rows]
    ids = [at for at in used if len({row[at] for row in table[1:]}) == len(table) - 1]
    if ids and len(used) > 2:
        raise file.error(
            f"has {len(used)} columns, so it is unclear which holds the labels. Keep only the "
            "labels and, optionally, the documents' ids."
        )
    return [[row[ids[0]], row[sum(used) - ids[0]]] for row in table] if ids else None


def _split(text: str, delimiter: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] or [""] for row in reader]


def _with_gaps(file: File, option: ListOption, cells: Sequence[str]) -> Sequence[str]:
    """Blank out words such as NA among known labels. Among groups, NA is the name of a group."""
    if option == "groups" or not (gaps := [gap for gap in _GAPS if gap in cells]):
        return cells
    file.warn("missing-label", label=gaps[0])
    return ["" if cell in gaps else cell for cell in cells]


def _labels(file: File, option: ListOption, cells: Sequence[str], name: str | None) -> "Index":
    """Convert cells to labels. Numbers and dates sort by value, and a blank label is missing."""
    import pandas as pd

    cells = _with_gaps(file, option, cells)
    labels: list[Any] = [unicodedata.normalize("NFC", cell.strip()) or None for cell in cells]
    given = set(filter(None, labels))
    if all(map(_WHOLE_NUMBER.fullmatch, given)):
        labels = [label and int(label) for label in labels]
    elif option == "labels" and all(map(_DECIMAL.fullmatch, given)):
        if len(set(map(float, given))) == len(given):  # keeps sections 1.1 and 1.10 apart
            labels = [label and float(label) for label in labels]
    elif all(map(_DATE.fullmatch, given)):
        with contextlib.suppress(ValueError):
            dates = {label: pd.Timestamp(label) for label in given}
            labels = list(map(dates.get, labels))
    index: Index = pd.Index(labels, dtype="object", name=name)
    return index
