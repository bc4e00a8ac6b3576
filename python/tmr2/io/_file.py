"""A file's content, and errors that name it."""

import contextlib
import io
import os
import re
import reprlib
import zipfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from tmr2._base.arguments import one_of, require_memory
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.notes import Notes, emit_warning
from tmr2.io._packed import read_bytes, require_within_limit

PathLike: TypeAlias = str | os.PathLike[str]

_NAME_THE_ENCODING = "name its encoding with encoding= or --encoding"


class File:
    def __init__(
        self, path: PathLike, encoding: str | None = None, header: bool | None = None
    ) -> None:
        """``header`` tells whether a first row of distinct whole numbers is one."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the path of a file, not a {type(path).__name__}.")
        _require_known(encoding)
        self.path, self.encoding, self.notes = Path(path), encoding, Notes()
        self.header = one_of("header", header, (None, True, False))
        self.is_folder = self.path.is_dir()  # of Parquet parts
        self.content = b"" if self.is_folder else read_bytes(self.path)
        if not self.is_folder and (not self.content or self.content.isspace()):
            raise self.error("is empty.")

    @property
    def suffix(self) -> str:
        return Path(re.sub(r"\.(gz|bz2|xz|zip)$", "", self.path.name.lower())).suffix

    @cached_property
    def text(self) -> str:
        """With line ends as ``\\n``. Only those end a line: a term may hold U+2028."""
        if self.is_folder:
            raise self.error("is a folder. Name a file in it.")
        self.require_room(2 * len(self.content), "its text")
        text, encoding = self._decode()
        if text is None or "\0" in text:
            raise self.error(
                "has NUL or undecodable bytes, so it is not text; nor is it a .npy, .npz, .xlsx, R "
                "or Parquet file. Pickles and .xls files are not read: save the matrix with "
                "numpy.save, or as CSV. If it is text, such as UTF-16 without a byte-order mark, "
                f"{_NAME_THE_ENCODING}."
            )
        if not (self.encoding or encoding.startswith("utf")):
            self.warn(
                f"is not Unicode, and was read as {encoding}. If that garbles its labels, "
                f"{_NAME_THE_ENCODING}."
            )
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        return text if "\n" in text else text.replace("\r", "\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Those that are not blank, with their numbers."""
        self.require_text_room()
        for number, line in enumerate(re.finditer(r"(.*)\n?", self.text), 1):
            if line[1] and not line[1].isspace():
                yield number, line[1]

    def warn(self, finding: str) -> None:
        self.notes.warn(text := f"{self.path} {finding}")
        emit_warning(text)

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def require_room(self, n_bytes: float, what: str) -> None:
        require_memory(n_bytes, f"{self.path}: {what}")

    def require_text_room(self) -> None:
        """For readers that make objects of each line, and of each word of the longest."""
        n_lines = self.content.count(b"\n") + 1
        self.require_room(100.0 * n_lines + (4 + 30 / n_lines) * len(self.content), "its lines")

    def require_within_limit(self, n_unpacked_bytes: float) -> None:
        require_within_limit(n_unpacked_bytes, self.path)

    def require_sound_zip(self) -> None:
        """A reader that stops before the end of a member never comes to its checksum."""
        archive = zipfile.ZipFile(io.BytesIO(self.content))
        self.require_within_limit(sum(m.file_size for m in archive.infolist() if m.compress_type))
        if damaged := archive.testzip():
            raise self.error(f"is truncated or damaged: {damaged!r} fails its checksum.")

    def require_shape(self, n_rows: int, n_columns: int) -> None:
        """Refuses a sparse matrix whose mere size would exhaust the memory."""
        if not (0 <= n_rows < 2**31 and 0 <= n_columns < 2**31):
            raise self.error(f"has an absurd size, {n_rows:,} × {n_columns:,}. Check its numbers.")
        self.require_room(32.0 * (n_rows + n_columns), f"a {n_rows:,} × {n_columns:,} matrix")

    @contextlib.contextmanager
    def parsing(self, form: str) -> Iterator[None]:
        """Reports whatever another library raises on a damaged file as that."""
        try:
            yield
        except (InputError, UnsupportedModelError, ImportError):
            raise
        except MemoryError as error:
            raise self.error("is truncated, or declares more than fits in memory.") from error
        except Exception as error:
            cause = f" ({error})" if str(error) else ""
            raise self.error(f"is truncated, or not {form}{cause}.") from error

    def _decode(self) -> tuple[str | None, str]:
        """The text, unless some of it would be lost, and its encoding."""
        if self.encoding:
            with self.parsing(f"in the encoding {self.encoding}"):
                return self.content.decode(self.encoding).removeprefix("\ufeff"), self.encoding
        from bs4 import UnicodeDammit  # slow to load, and only text needs it

        found = UnicodeDammit(self.content, user_encodings=["utf-8", "windows-1252"])
        text = None if found.contains_replacement_characters else found.unicode_markup
        return text, found.original_encoding or ""


def _require_known(encoding: str | None) -> None:
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f'encoding must name one, such as "cp1251", not be {reprlib.repr(encoding)}.'
        ) from error
