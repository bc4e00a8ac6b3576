"""Excel's and Parquet's tables, through their libraries."""

import csv
import io
import itertools
import warnings
import zipfile
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tmr2._base.extras import extra
from tmr2.io._file import File

if TYPE_CHECKING:
    from pandas import DataFrame


def is_workbook(file: File) -> bool:
    with file.parsing("a zip file"):
        return "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(file.content)).namelist()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def read_sheet(file: File, is_wanted: Callable[[object], bool] = _is_number) -> str:
    """The sheet with most of the wanted cells at its top, as text with tabs between them."""
    with extra("excel"):
        import openpyxl

    with file.parsing("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        members = zipfile.ZipFile(io.BytesIO(file.content)).infolist()
        file.require_within_limit(sum(member.file_size for member in members))
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        tops = (itertools.islice(sheet.values, 30) for sheet in book.worksheets)
        scores = [sum(map(is_wanted, itertools.chain.from_iterable(top))) for top in tops]
        sheet = book.worksheets[scores.index(max(scores))]
        text = _as_text(file, sheet)
    if sum(map(bool, scores)) > 1:
        file.warn(f"has several sheets that may be meant, and only {sheet.title!r} was read.")
    return text


def read_parquet(file: File) -> "DataFrame":
    with extra("parquet"):
        import pyarrow.parquet

    with file.parsing("a Parquet file"):
        source = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.content))
        sizes = source.metadata
        stored = sum(sizes.row_group(at).total_byte_size for at in range(sizes.num_row_groups))
        file.require_within_limit(max(stored, 8 * sizes.num_rows * sizes.num_columns))
        table = source.read(use_threads=False, use_pandas_metadata=True)
        frame: DataFrame = table.to_pandas(use_threads=False)
    return frame


def _as_text(file: File, sheet: Any) -> str:
    rows, n_characters, width = [], 0, 0
    for values in sheet.values:
        line = io.StringIO()
        csv.writer(line, delimiter="\t", lineterminator="\n").writerow(map(_text, values))
        rows.append((line.getvalue()[:-1], max(len(values), 1)))
        n_characters, width = n_characters + line.tell(), max(width, len(values))
        if len(rows) % 64 == 0:
            file.require_within_limit(n_characters + width * len(rows))
    # A row ends at its last value, where a table's row goes on with blanks.
    lines = (line + "\t" * (width - n_cells) + "\n" for line, n_cells in rows)
    return "".join(lines)


def _text(value: object) -> str:
    is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    return "" if value is None else f"{value:.0f}" if is_whole else str(value)
