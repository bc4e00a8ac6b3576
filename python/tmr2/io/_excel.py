"""Read the cells of an Excel workbook."""

import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from tmr2._base.errors import extra
from tmr2._tables.labels import plainest
from tmr2.io._cells import Row
from tmr2.io._file import File

# A string that begins like this is not a formula, although pandas and openpyxl store it as one.
_NO_FORMULA = re.compile(r"=\s*(?:[=><*/&^%,;:)\]]|$)")


class Uncalculated(str):
    """A placeholder for a formula whose value is not stored in the workbook."""


def require_calculated(file: File, cells: Iterable[object]) -> None:
    if place := next((cell for cell in cells if isinstance(cell, Uncalculated)), None):
        raise file.error(
            f"has a formula without a stored value in the cell {place}. Open it in a spreadsheet "
            'program and save it again or, if that is a text that begins with "=", save it as CSV.'
        )


def is_workbook(file: File) -> bool:
    with file.parsing("a zip file"):
        return "xl/workbook.xml" in zipfile.ZipFile(io.BytesIO(file.content)).namelist()


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def read_sheet(file: File, is_wanted: Callable[[object], bool] = _is_number) -> list[Row]:
    """Read a sheet in which every cell must have a stored value."""
    rows = read_sheet_as_stored(file, is_wanted)
    require_calculated(file, itertools.chain.from_iterable(row.cells for row in rows))
    return rows


def read_sheet_as_stored(file: File, is_wanted: Callable[[object], bool]) -> list[Row]:
    """Read the visible sheet that has the most wanted cells at its top, as rows of equal width."""
    with extra("excel"):
        import openpyxl

    with file.parsing("an Excel workbook"), warnings.catch_warnings(action="ignore"):
        file.require_sound_zip()
        book = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True, data_only=True)
        sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write wrong dimensions
        tops = [[*itertools.chain(*itertools.islice(sheet.values, 30))] for sheet in sheets]
        scores = [sum(map(is_wanted, top)) for top in tops]
        chosen = scores.index(max(scores))
        # TRUE is usually the word "true", which Excel converts to a Boolean. But in a matrix of
        # Booleans, it is 1.
        n_booleans = sum(isinstance(value, bool) for value in tops[chosen])
        has_ones = is_wanted is _is_number and n_booleans > max(scores[chosen] / 2, 2)
        rows = list(_rows(file, _values_of(file, sheets[chosen]), has_ones))
    if sum(map(bool, scores)) > 1:
        title = sheets[chosen].title
        file.warn("several-sheets", sheet=title)
    width = max((len(row.cells) for row in rows), default=0)
    for row in rows:  # each row ends at its last value
        row.cells.extend([""] * (width - len(row.cells)))
    return rows


def _values_of(file: File, sheet: Any) -> Iterator[Sequence[object]]:
    """Yield each row's values. openpyxl would give None for a formula that was never calculated."""
    import openpyxl

    archive = zipfile.ZipFile(io.BytesIO(file.content))
    parts = (archive.read(name) for name in archive.namelist() if "/worksheets/" in name)
    if not any(re.search(rb"<(?:\w+:)?f[ />]", part) for part in parts):
        yield from sheet.values
        return
    # XlsxWriter stores 0 for every formula, and asks the next reader to calculate them.
    is_pending = re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read("xl/workbook.xml"))

    def value_of(stored: Any, written: Any) -> object:
        is_absent = stored.value is None and stored.data_type != "str"
        if written.data_type != "f" or not (is_absent or (is_pending and stored.value == 0)):
            return stored.value
        is_text = _NO_FORMULA.match(str(written.value))
        return written.value if is_text else Uncalculated(written.coordinate)

    formulas = openpyxl.load_workbook(io.BytesIO(file.content), read_only=True)[sheet.title]
    formulas.reset_dimensions()
    for cells in zip(sheet.rows, formulas.rows, strict=True):
        yield list(map(value_of, *cells))


def _rows(file: File, sheet: Iterable[Sequence[object]], has_ones: bool) -> Iterator[Row]:
    from openpyxl.utils.escape import unescape

    def shown(value: object) -> str:
        if isinstance(value, Uncalculated):
            return value
        if isinstance(value, str):
            return str(unescape(value)).strip()  # Excel writes a carriage return as _x000D_
        if isinstance(value, bool):
            return str(int(value)) if has_ones else str(value).lower()
        return "" if value is None else str(plainest(value))

    width = 0
    for line, values in enumerate(sheet, 1):
        width = max(width, len(values))
        if line % 64 == 0:
            file.require_within_limit(8.0 * width * line)
        yield Row(line, list(map(shown, values)))
