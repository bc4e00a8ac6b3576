"""A file's content, and errors that name it."""

import contextlib
import gzip
import io
import os
import reprlib
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes

PathLike: TypeAlias = str | os.PathLike[str]

# Parsed text takes several times its size.
_EXPANSION = 4
_NAME_THE_ENCODING = "name its encoding with encoding= or --encoding"


class File:
    def __init__(self, path: PathLike, encoding: str | None = None) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the path of a file, not a {type(path).__name__}.")
        _require_known(encoding)
        self.path, self.encoding, self.notes = Path(path), encoding, Notes()
        self.require_room(self.path.stat().st_size, "reading it")
        with unpacked(self.path) as stream:
            self.content = self._read(stream)
        if not self.content or self.content.isspace():
            raise self.error("is empty.")

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def text(self) -> str:
        """With line ends as ``\\n``. Only those end a line: a term may hold U+2028."""
        text, encoding = self._decode()
        if text is None or "\0" in text:
            raise self.error(
                "is not text, nor a .npy or .npz file. Pickles and spreadsheets are not read: save "
                "the matrix with numpy.save, or as CSV. If it is text, such as UTF-16 without a "
                f"byte-order mark, {_NAME_THE_ENCODING}."
            )
        if not (self.encoding or encoding.startswith("utf")):
            self.notes.warn(
                f"{self.path} is not Unicode, and was read as {encoding}. If that garbles its "
                f"labels, {_NAME_THE_ENCODING}."
            )
            self.notes.emit()
        text = text.replace("\r\n", "\n")
        return text if "\n" in text else text.replace("\r", "\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Those that are not blank, with their numbers."""
        for number, line in enumerate(io.StringIO(self.text, newline="\n"), 1):
            if not line.isspace():
                yield number, line.removesuffix("\n")

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def require_room(self, n_bytes: float, what: str) -> None:
        require_memory(n_bytes, f"{self.path}: {what}")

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
        except InputError:
            raise
        except Exception as error:
            raise self.error(f"is truncated, or not {form} ({error}).") from error

    def _read(self, stream: io.BufferedIOBase) -> bytes:
        if not isinstance(stream, gzip.GzipFile):
            return stream.read()
        pieces, size = [], 0
        while piece := stream.read(1 << 24):
            pieces.append(piece)
            size += len(piece)
            self.require_room(_EXPANSION * size, "unpacking it")
        return b"".join(pieces)

    def _decode(self) -> tuple[str | None, str]:
        """The text, unless some of it would be lost, and its encoding."""
        if self.encoding:
            with self.parsing(f"in the encoding {self.encoding}"):
                return self.content.decode(self.encoding).removeprefix("\ufeff"), self.encoding
        from bs4 import UnicodeDammit  # slow to load, and only text needs it

        found = UnicodeDammit(self.content, user_encodings=["utf-8", "windows-1252"])
        text = None if found.contains_replacement_characters else found.unicode_markup
        return text, found.original_encoding or ""


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedIOBase]:
    """The file, unzipped if its content says that it is gzipped."""
    with path.open("rb") as stream:
        try:
            yield (
                gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
            )
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError(f"{path}: is a truncated or damaged gzip file ({error}).") from error


def _require_known(encoding: str | None) -> None:
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            f'encoding must name one, such as "cp1251", not be {reprlib.repr(encoding)}.'
        ) from error
