"""Read a file or pipe, decompress it within a size limit, and make errors that name it."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import reprlib
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TypeAlias

from tmr2._base.arguments import one_of, require_memory
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.notes import Notes, Value, emit, note_of
from tmr2._base.wording import HOW_TO_NAME_ENCODING

PathLike: TypeAlias = str | os.PathLike[str]


STANDARD_INPUT = Path("-")
_LIMIT_VARIABLE, _DEFAULT_LIMIT_GB = "TMR2_MAX_UNPACKED_GB", 2
# The copies are the bytes, the text, and the text with normalised line ends. Each parser checks its
# own memory.
_COPIES = 4
_PACKERS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}


class File:
    """The decompressed content of a file, with the user's options for reading it."""

    def __init__(
        self, path: PathLike, encoding: str | None = None, header: bool | None = None
    ) -> None:
        """Read the file. ``header`` says whether a first row of distinct integers is a header."""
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
        """The content as text. Only a line feed ends a line, because a term may contain U+2028."""
        if self.is_folder:
            raise self.error("is a folder. Name a file in it.")
        self.require_room(2 * len(self.content), "its text")
        text, encoding = self._decode()
        if text is None or "\0" in text:
            raise self.error(
                "has NUL or undecodable bytes, so it is not text, and it is not a .npy, .npz, "
                ".xlsx, R or Parquet file either. tmr2 does not read pickles or .xls files, so "
                "save the matrix with numpy.save or as CSV. If the file is text, such as UTF-16 "
                f"without a byte-order mark, {HOW_TO_NAME_ENCODING}."
            )
        if not (self.encoding or encoding.startswith("utf")):
            self.warn("guessed-encoding", encoding=encoding)
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        return text if "\n" in text else text.replace("\r", "\n")

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield the non-blank lines with their numbers."""
        self.require_text_room()
        for number, line in enumerate(re.finditer(r"(.*)\n?", self.text), 1):
            if line[1] and not line[1].isspace():
                yield number, line[1]

    def warn(self, code: str, **values: Value) -> None:
        self.notes.include([note := note_of(code, path=str(self.path), **values)])
        emit(note)

    def error(self, problem: str, line: int | None = None) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}")

    def require_room(self, n_bytes: float, what: str) -> None:
        require_memory(n_bytes, f"{self.path}: {what}")

    def require_text_room(self) -> None:
        """Check that there is memory for an object per line, and per word of the longest line."""
        n_lines = self.content.count(b"\n") + 1
        self.require_room(100.0 * n_lines + (4 + 30 / n_lines) * len(self.content), "its lines")

    def require_within_limit(self, n_unpacked_bytes: float) -> None:
        require_within_limit(n_unpacked_bytes, self.path)

    def require_sound_zip(self) -> None:
        """Check a zip file's size and checksums, which a reader that stops early skips."""
        archive = zipfile.ZipFile(io.BytesIO(self.content))
        self.require_within_limit(sum(m.file_size for m in archive.infolist() if m.compress_type))
        if damaged := archive.testzip():
            raise self.error(f"is truncated or damaged: {damaged!r} fails its checksum.")

    def require_shape(self, n_rows: int, n_columns: int) -> None:
        """Reject a sparse matrix whose shape alone would exhaust the memory."""
        if not (0 <= n_rows < 2**31 and 0 <= n_columns < 2**31):
            raise self.error(
                f"declares an impossible size, {n_rows:,} × {n_columns:,}. Check its numbers."
            )
        self.require_room(32.0 * (n_rows + n_columns), f"a {n_rows:,} × {n_columns:,} matrix")

    @contextlib.contextmanager
    def parsing(self, form: str) -> Iterator[None]:
        """Report any exception from another library's parser as a damaged file."""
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
        """Return the decoded text, or None if some of it would be lost, and its encoding."""
        if self.encoding:
            with self.parsing(f"in the encoding {self.encoding}"):
                return self.content.decode(self.encoding).removeprefix("\ufeff"), self.encoding
        from bs4 import UnicodeDammit  # slow to load, and only text needs it

        decoded = UnicodeDammit(self.content, user_encodings=["utf-8", "windows-1252"])
        text = None if decoded.contains_replacement_characters else decoded.unicode_markup
        return text, decoded.original_encoding or ""


def _require_known(encoding: str | None) -> None:
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(
            'encoding must be the name of an encoding, such as "cp1251", not '
            f"{reprlib.repr(encoding)}."
        ) from error


def read_bytes(path: Path) -> bytes:
    with opened(path) as source:
        content = _read(source, path, is_packed=False)
    with unpacked(io.BytesIO(content), path) as stream:
        return content if isinstance(stream, io.BytesIO) else _read(stream, path, is_packed=True)


@contextlib.contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    if path != STANDARD_INPUT or path.exists():
        with path.open("rb") as stream:
            yield stream
    elif sys.stdin is None:
        raise InputError("-: standard input is closed.")
    else:
        yield sys.stdin.buffer


@contextlib.contextmanager
def unpacked(source: IO[bytes], path: Path) -> Iterator[IO[bytes]]:
    """Yield the stream, decompressed if its content shows that it is compressed."""
    head = source.read(10)
    source.seek(0)
    name = next((name for name, (magic, _) in _PACKERS.items() if re.match(magic, head)), "zip")
    try:
        if name in _PACKERS:
            yield _PACKERS[name][1](source)
        elif head.startswith(b"PK\x03\x04") and (member := _only_member(source)):
            yield member
        else:
            yield source
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: is a truncated or damaged {name} file ({error}).") from error


def require_within_limit(n_bytes: float, path: Path) -> None:
    given = os.environ.get(_LIMIT_VARIABLE, str(_DEFAULT_LIMIT_GB))
    if not re.fullmatch(r"\d*\.?\d+", given):
        raise InputError(f"{_LIMIT_VARIABLE} must be a number of gigabytes, not {given!r}.")
    if n_bytes > float(given) * 1e9:
        raise InputError(
            f"{path}: unpacks to more than the limit of {given} GB. If that is expected, raise "
            f"the limit with the environment variable {_LIMIT_VARIABLE}."
        )
    require_memory(_COPIES * n_bytes, f"{path}: unpacking it, to {n_bytes / 1e6:,.0f} MB or more,")


def _read(stream: IO[bytes], path: Path, is_packed: bool) -> bytes:
    if not is_packed and path.is_file():
        require_memory(path.stat().st_size, f"{path}: reading it")
        return stream.read()
    content = io.BytesIO()
    while piece := stream.read(1 << 24):
        size = content.tell() + len(piece)
        if is_packed:
            require_within_limit(size, path)
        else:
            require_memory(_COPIES * size, f"{path}: reading it")
        content.write(piece)
    return content.getvalue()


def _only_member(source: IO[bytes]) -> IO[bytes] | None:
    """Open the only file in a zip archive. Return None for workbooks and .npz files."""
    archive = zipfile.ZipFile(source)
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    if len(names) != 1 or names[0].endswith(".npy"):
        return None
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # encrypted, or compressed by a rare method
        raise zipfile.BadZipFile(error) from error
