"""A file's bytes: from a path or a pipe, and unpacked within a limit."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError

STANDARD_INPUT = Path("-")
_LIMIT_VARIABLE, _DEFAULT_LIMIT_GB = "TMR2_MAX_UNPACKED_GB", 2
# The bytes, their text, and its copy with other line ends. Each parser then asks for its own room.
_COPIES = 4
_PACKERS: dict[str, tuple[bytes, Callable[[Any], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh\d(1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\0", lzma.open),
}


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
    """Its content tells whether, and how, a file is packed."""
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
            f"{path}: unpacks to more than the limit of {given} GB. If it is meant to, raise that "
            f"with the environment variable {_LIMIT_VARIABLE}."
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
    """A zipped file, as pandas and desktops make one. Workbooks and .npz files are none."""
    archive = zipfile.ZipFile(source)
    names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
    if len(names) != 1 or names[0].endswith(".npy"):
        return None
    try:
        return archive.open(names[0])
    except RuntimeError as error:  # encrypted, or packed by a rare method
        raise zipfile.BadZipFile(error) from error
