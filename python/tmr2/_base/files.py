"""Writes files so that a failure leaves nothing half-written."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def staging(near: Path) -> Iterator[Path]:
    """A scratch folder on the same file system as ``near``, from which renaming is atomic."""
    _require_folder(near)
    with tempfile.TemporaryDirectory(prefix=".tmr2-", dir=near.parent) as folder:
        yield Path(folder)


def require_writable(path: str | os.PathLike[str]) -> None:
    _require_folder(target := Path(path).resolve())
    if target.exists() and not target.is_file():
        raise OSError(f"cannot write {path}: it is not a regular file")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"cannot write {path}: it is read-only")


def replace_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """A file that is written over keeps its permissions, since a report may be private."""
    require_writable(path)
    with staging(target := Path(path).resolve()) as folder:
        draft = folder / "draft"
        if isinstance(content, bytes):
            draft.write_bytes(content)
        else:
            draft.write_text(content, encoding="utf-8", errors="xmlcharrefreplace")
        if target.exists():
            _copy_permissions(target, draft)
        draft.replace(target)


def _require_folder(path: Path) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"cannot write {path}: the folder {path.parent} does not exist")


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    # Only root can give a file away, and only a member can give it to a group.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with contextlib.suppress(AttributeError, OSError):  # Windows has no chown
            os.chown(new, owner, group)
    shutil.copystat(old, new)  # with any access control list
    os.utime(new)
    if new.stat().st_gid != status.st_gid:
        new.chmod(status.st_mode & ~stat.S_IRWXG)
