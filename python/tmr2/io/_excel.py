"""The cells of an Excel workbook."""

import io
import itertools
import warnings
import zipfile
from collections.abc import Callable, Iterator
from typing import Any

from tmr2._base.errors import extra
from tmr2._tables.labels import plainest
from tmr2.io._cells import Row
from tmr2.io._file import File


def is_workbook(file: File) -> bool:
    with file.parsing("a zip file"):
        return "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(file.content)).namelist()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def read_sheet(file: File, is_wanted: Callable[[object], bool] = _is_number) -> list[Row]:
    """All rows, of one width, of the visible sheet with most of the wanted cells at its top."""
    with extra("excel"):
        import openpyxl

    with file.parsing("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        file.require_sound_zip()
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        tops = [[*itertools.chain(*itertools.islice(sheet.values, 30))] for sheet in sheets]
        scores = [sum(map(is_wanted, top)) for top in tops]
        chosen = scores.index(max(scores))
        # TRUE is the word "true", which Excel makes a Boolean. But a matrix of them is of ones.
        n_booleans = sum(isinstance(value, bool) for value in tops[chosen])
        has_ones = is_wanted is _is_number and n_booleans > max(scores[chosen] / 2, 2)
        rows = list(_rows(file, sheets[chosen], has_ones))
    if sum(map(bool, scores)) > 1:
        title = sheets[chosen].title
        file.warn("several-sheets", sheet=title)
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:  # each ends at its last value
        row.cells.extend([""] * (width - len(row.cells)))
    return rows


def _rows(file: File, sheet: Any, has_ones: bool) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    def shown(value: object) -> str:
        if isinstance(value, str):
            return str(unescape(value)).strip()  # Excel writes a carriage return as _x000D_
        if isinstance(value, bool):
            return str(int(value)) if has_ones else str(value).lower()
        return "" if value is None else str(plainest(value))

    width = 0
    for line, values in enumerate(sheet.values, 1):
        width = max(width, len(values))
        if line % 64 == 0:
            file.require_within_limit(8.0 * width * line)
        yield Row(line, list(map(shown, values)))
