"""Excel's and Parquet's tables, through their libraries."""

import csv
import io
import warnings
import zipfile
from typing import TYPE_CHECKING, Any

from tmr2._base.extras import extra
from tmr2.io._file import File

if TYPE_CHECKING:
    from pandas import DataFrame


def is_workbook(file: File) -> bool:
    with file.parsing("a zip file"):
        return "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(file.content)).namelist()


def read_sheet(file: File) -> str:
    """The first sheet with values, as delimited text. So it is read by the rules of any table."""
    with extra("excel"):
        import openpyxl

    with file.parsing("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        members = zipfile.ZipFile(io.BytesIO(file.content)).infolist()
        file.require_within_limit(sum(member.file_size for member in members))
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        sheets = [s for s in book.worksheets if any(any(map(_text, row)) for row in s.values)]
        if not sheets:
            raise file.error("has no values.")
        text = _as_text(file, sheets[0])
    if sheets[1:]:
        file.warn(f"has {len(sheets)} sheets with values, and only {sheets[0].title!r} was read.")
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
    return "sep=\t\n" + "".join(lines)


def _text(value: object) -> str:
    is_whole = isinstance(value, bool) or (isinstance(value, float) and value.is_integer())
    return "" if value is None else f"{value:.0f}" if is_whole else str(value)
