"""Write files so that a failure leaves nothing half-written."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def staging(near: Path) -> Iterator[Path]:
    """Yield a temporary folder on the file system of ``near``, so that renaming is atomic."""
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
    """Write a file atomically. An existing file keeps its permissions, as it may be private."""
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
    # Only root can change a file's owner, and only a member of a group can assign it that group.
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with contextlib.suppress(AttributeError, OSError):  # Windows has no chown
            os.chown(new, owner, group)
    shutil.copystat(old, new)  # this also copies any access control list
    os.utime(new)
    if new.stat().st_gid != status.st_gid:
        new.chmod(status.st_mode & ~stat.S_IRWXG)
