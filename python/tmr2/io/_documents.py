"""Read a corpus of texts: one document per line, a column of a table, or JSON."""

import ast
import contextlib
import json
import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from tmr2._corpus.chunk import Text
from tmr2._tables.ids import split_ids
from tmr2._tables.labels import Axis, Labels
from tmr2.io._file import File
from tmr2.io._records import read_records
from tmr2.io._table import NUMBER
from tmr2.io._token_rows import delimiter_of_tokens, lines_of_tokens

_SAMPLE_CHARACTERS = 1 << 14
_FORMS: tuple[Literal["NFC", "NFD"], ...] = "NFC", "NFD"

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""

_TOKEN = rf"u?(?:{_QUOTED})|np\.str_\((?:{_QUOTED})\)"

# This matches a list as Python, JSON, R or NumPy (without commas) prints it.
_LIST = re.compile(rf"(?:\[|c?\()\s*+(?:(?:{_TOKEN})[,\s]*+)*+[\])]|character\(0\)", re.DOTALL)

_WITHOUT_QUOTES = re.compile(r"\[[^\[\]]*\]")  # as Spark prints it


class FileTexts(NamedTuple):
    texts: list[Text]  # strings, or lists of tokens
    ids: Axis | None

    def as_corpus(self, document_of: Callable[[str], Text]) -> object:
        import pandas as pd

        documents = [document_of(text) if isinstance(text, str) else text for text in self.texts]
        return pd.Series(documents, self.ids.to_index(), object) if self.ids else documents


def holds_documents(file: File, format: str, vocabulary: Labels | None) -> bool:
    """Return whether a file holds words, as opposed to a matrix of numbers."""
    if format != "table":
        return format == "json"
    if delimiter_of_tokens(file, vocabulary or ()):
        return True
    if file.suffix in (".csv", ".tsv") or file.text.startswith("sep="):
        return False
    lines = file.text[-_SAMPLE_CHARACTERS:].strip().split("\n")
    cells = re.findall(r'[^\s,;|"]+', "\n".join(lines[len(lines) // 2 :]))
    is_numeric = 2 * sum(NUMBER.fullmatch(cell) is not None for cell in cells) > len(cells)
    if is_numeric and vocabulary and 2 * sum(map(str.isdecimal, vocabulary)) > len(vocabulary):
        return True  # tokens that are ids
    return not is_numeric


def _lines(file: File, vocabulary: Labels, n_documents: int | None) -> list[Any]:
    """Read a file's documents, one per line.

    A blank line is an empty document if ``n_documents`` requires that, or else if more text
    follows.
    """
    file.require_text_room()
    lines: list[Any]
    if delimiter := delimiter_of_tokens(file, vocabulary):
        lines = lines_of_tokens(file, delimiter, vocabulary)
    else:
        lines = file.text.removesuffix("\n").split("\n")
    filled = [
        at
        for at, line in enumerate(lines)
        if line and not (isinstance(line, str) and line.isspace())
    ]
    if n_documents == len(filled):
        return [lines[at] for at in filled]
    lines = lines[: max(filled[-1] + 1 if filled else 0, n_documents or 0)]
    if n_documents is None and (n_blank := len(lines) - len(filled)):
        file.warn("blank-lines", n_lines=n_blank)
    return lines


def read_documents(
    file: File,
    format: str,
    column: str | int | None,
    vocabulary: Labels | None,
    known_ids: Axis | None = None,
    n_documents: int | None = None,
) -> FileTexts:
    """Read the documents from a file's lines or its ``column``. A missing document is empty."""
    ids, cells = None, list[Any]()
    if column is None and format != "json":
        cells = _lines(file, vocabulary or (), n_documents)
    else:
        frame, at = read_records(file, format, None if column is None else str(column))
        ids = split_ids(frame, known_ids, keep=at)[0]
        cells = frame.iloc[:, at].astype(object).where(frame.iloc[:, at].notna(), "").tolist()
    if all(isinstance(cell, str) for cell in cells):
        cells = token_lists(file, cells) or cells
    compose = _composer(vocabulary)
    documents: list[Text] = []
    for cell in cells:
        tokens = [] if isinstance(cell, str) else list(cell) if np.iterable(cell) else [cell]
        if not all(isinstance(token, str) for token in tokens):
            where = "" if column is None else f"its column {column!r} "
            raise file.error(f"{where}holds neither texts nor lists of tokens.")
        documents.append(compose(cell) if isinstance(cell, str) else list(map(compose, tokens)))
    return FileTexts(documents, ids)


def _composer(vocabulary: Labels | None) -> Callable[[str], str]:
    """Return a function that normalises accents to the Unicode form of the model's terms."""
    terms = " ".join(vocabulary or ())
    forms = [form for form in _FORMS if unicodedata.is_normalized(form, terms)]
    return partial(unicodedata.normalize, forms[0]) if len(forms) == 1 else str


def token_lists(file: File, texts: Sequence[str]) -> list[list[str]] | None:
    """Parse texts that are printed lists. Return ``None`` if only a few look like lists."""
    filled = [text for text in map(str.strip, texts) if text not in ("", "[]")]
    sample = filled[:: len(filled) // 100 + 1]
    if 2 * sum(_LIST.fullmatch(text) is not None for text in sample) > len(sample):
        return [_tokens(file, text.strip(), row) for row, text in enumerate(texts, 1)]
    if filled and all(map(_WITHOUT_QUOTES.fullmatch, filled)):
        return [re.findall(r"[^,\s][^,]*", text.strip()[1:-1]) for text in texts]
    return None


def _tokens(file: File, text: str, row: int) -> list[str]:
    if _LIST.fullmatch(text):
        with contextlib.suppress(SyntaxError, ValueError):
            return list(map(_unquoted, re.findall(_QUOTED, text, re.DOTALL)))
    elif re.fullmatch(r"[^\s\[(]*", text):  # R writes a list of one token as that token
        return text.split()
    raise file.error(
        f"holds lists of tokens, but that of document {row:,} is cut short or damaged. Excel cuts "
        "a cell at 32,767 characters, and NumPy leaves out the middle of a long array."
    )


def _unquoted(token: str) -> str:
    if "\\" not in token:
        return token[1:-1]
    with contextlib.suppress(ValueError):
        return str(json.loads(token))
    return str(ast.literal_eval(token))
