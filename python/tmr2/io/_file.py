"""A file's content, and errors that name it."""

import codecs
import contextlib
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]

# Parsed text takes several times its size.
_EXPANSION = 4


class File:
    def __init__(self, path: PathLike) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected the path of a file, not a {type(path).__name__}.")
        self.path = Path(path)
        self.require_room(self.path.stat().st_size, "reading it")
        self.content = self.path.read_bytes()
        if self.content.startswith(b"\x1f\x8b"):
            self.content = self._unzipped()
        if not self.content or self.content.isspace():
            raise self.error("is empty.")

    @property
    def suffix(self) -> str:
        return Path(self.path.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def text(self) -> str:
        """With line ends as ``\\n``. Only those end a line: a term may hold U+2028."""
        is_wide = self.content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        for encoding in ["utf-16"] if is_wide else ["utf-8-sig", "cp1252"]:
            with contextlib.suppress(UnicodeDecodeError):
                text = self.content.decode(encoding).replace("\r\n", "\n")
                if "\0" not in text:
                    return text if "\n" in text else text.replace("\r", "\n")
        raise self.error(
            "is not text, nor a .npy or .npz file. Pickles and spreadsheets are not read: save the "
            "matrix with numpy.save, or as CSV."
        )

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

    def _unzipped(self) -> bytes:
        pieces, size = [], 0
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(self.content)) as stream:
                while piece := stream.read(1 << 24):
                    pieces.append(piece)
                    size += len(piece)
                    self.require_room(_EXPANSION * size, "unpacking it")
        except (EOFError, OSError, zlib.error) as error:
            raise self.error(f"is a truncated or damaged gzip file ({error}).") from error
        return b"".join(pieces)
