"""A corpus as text: a document a line, or a column of a table."""

import csv
import io
import re
import reprlib
import unicodedata
from typing import Literal

from tmr2._data.labels import Labels
from tmr2.io._binary_tables import read_parquet, read_sheet
from tmr2.io._cells import without_hint
from tmr2.io._file import File
from tmr2.io._layout import NUMBER

_SAMPLE_CHARACTERS = 1 << 14
_FORMS: tuple[Literal["NFC", "NFD"], ...] = "NFC", "NFD"


def holds_documents(file: File, vocabulary: Labels | None) -> bool:
    """Whether a text file is words, and not a table of numbers."""
    if file.suffix in (".csv", ".tsv") or file.text.startswith("sep="):
        return False
    lines = file.text[-_SAMPLE_CHARACTERS:].strip().split("\n")
    cells = re.findall(r'[^\s,;|"]+', "\n".join(lines[len(lines) // 2 :]))
    is_numeric = 2 * sum(NUMBER.fullmatch(cell) is not None for cell in cells) > len(cells)
    if is_numeric and vocabulary and 2 * sum(map(str.isdecimal, vocabulary)) > len(vocabulary):
        return True  # tokens that are ids
    return not is_numeric


def read_lines(file: File, n_documents: int | None = None) -> list[str]:
    """A blank line is an empty document if ``n_documents`` says so, or else if a text follows."""
    file.require_text_room()
    lines = file.text.removesuffix("\n").split("\n")
    filled = [at for at, line in enumerate(lines) if line.strip()]
    if n_documents == len(filled):
        return [lines[at] for at in filled]
    lines = lines[: max(filled[-1] + 1 if filled else 0, n_documents or 0)]
    if n_documents is None and (n_blank := len(lines) - len(filled)):
        file.warn(
            f"has blank lines, {n_blank:,} in all, which were read as empty documents. If they are "
            "none, pass --drop-empty."
        )
    return lines


def composed_like(texts: list[str], vocabulary: Labels | None) -> list[str]:
    """An accent may be part of its letter, or follow it as on macOS. The model's way is taken."""
    terms = " ".join(vocabulary or ())
    forms = [form for form in _FORMS if unicodedata.is_normalized(form, terms)]
    return [unicodedata.normalize(forms[0], text) for text in texts] if len(forms) == 1 else texts


def read_column(file: File, format: str, name: str) -> list[str]:
    """A missing text is an empty document."""
    if format == "parquet":
        frame = read_parquet(file)
        if list(frame.columns).count(name) != 1:
            raise _no_column(file, name, list(frame.columns))
        texts = frame[name].astype(object).where(frame[name].notna(), "").tolist()
        if not all(isinstance(text, str) for text in texts):
            raise file.error(f"its column {name!r} does not hold texts.")
        return texts
    if format not in ("table", "xlsx"):
        raise file.error(f"has no column of texts, since its format is {format}.")
    file.require_text_room()
    text, hint = without_hint(file.text) if format == "table" else ("", "\t")
    if format == "xlsx":
        text = read_sheet(file, lambda cell: _matching([str(cell).strip()], name) != [])
    line, start, delimiter, header = _find_header(file, text, name, hint)
    return _cells_of(file, text[start:], line, delimiter, header, _matching(header, name)[0])


def _find_header(
    file: File, text: str, name: str, hint: str | None
) -> tuple[int, int, str, list[str]]:
    """Its line, where it ends, the delimiter and its cells. Titles may stand above it."""
    first = None
    for number, line in zip(range(1, 30), re.finditer(r".*\n?", text), strict=False):
        readings = {d: _split(line[0], d) for d in hint or ",;\t|"}
        delimiter = max(
            readings, key=lambda d: (len(_matching(readings[d], name)), len(readings[d]))
        )
        if len(_matching(header := readings[delimiter], name)) == 1:
            return number, line.end(), delimiter, header
        first = first or (header if any(header) else None)
    raise _no_column(file, name, first or [])


def _matching(header: list[str], name: str) -> list[int]:
    """The columns of that name or, if there is none, of that name in another case."""
    spell = str if name in header else str.casefold
    return [at for at, cell in enumerate(header) if spell(cell) == spell(name)]


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(
        csv.reader([line[:100_000].replace("\r", "")], delimiter=delimiter, skipinitialspace=True),
        [],
    )
    return [cell.strip() for cell in cells]


def _cells_of(
    file: File, text: str, line: int, delimiter: str, header: list[str], at: int
) -> list[str]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    width = max(place for place, cell in enumerate(header, 1) if cell)
    texts, limit = [], csv.field_size_limit(2**31 - 1)  # a document may be a book
    try:
        for cells in reader:
            # In a table of one column, "" is how pandas writes an empty text.
            if not "".join(cells).strip() and (cells != [""] or width > 1):
                continue
            if len(cells) < width or "".join(cells[width:]).strip():
                raise csv.Error(f"{len(cells):,} cells under a header of {width:,}")
            texts.append(cells[at])
    except csv.Error as error:
        problem = f"is truncated, or has a stray quote or an unquoted {delimiter!r} ({error})."
        raise file.error(problem, line + reader.line_num) from None
    finally:
        csv.field_size_limit(limit)
    return texts


def _no_column(file: File, name: str, columns: list[str]) -> Exception:
    return file.error(f"must have one column named {name!r}, but has {reprlib.repr(columns)}.")
