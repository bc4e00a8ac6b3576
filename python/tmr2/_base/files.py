"""Writes files so that a failure leaves nothing half-written."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def staging(near: Path) -> Iterator[Path]:
    """A scratch folder on the same file system as ``near``, from which renaming is atomic."""
    if not near.parent.is_dir():
        raise FileNotFoundError(f"cannot write {near}: the folder {near.parent} does not exist")
    with tempfile.TemporaryDirectory(prefix=".tmr2-", dir=near.parent) as folder:
        yield Path(folder)


def replace_file(path: str | os.PathLike[str], text: str) -> None:
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    with staging(target) as folder:
        draft = folder / "draft"
        draft.write_text(text, encoding="utf-8", errors="xmlcharrefreplace")
        draft.replace(target)
