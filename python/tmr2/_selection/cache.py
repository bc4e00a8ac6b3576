"""Keeps the result of each fit in a folder, under a fingerprint of all that went into it."""

import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy

from tmr2._base.errors import InputError
from tmr2._base.files import staging
from tmr2._base.run import Run
from tmr2._models.registry import registrations
from tmr2._selection.fingerprints import Fingerprints
from tmr2._selection.fitting import FoldResult, Task, run_task

_CHECKSUM_SIZE = hashlib.sha256().digest_size
# The fields on which a fit's result depends.
_OF_CANDIDATE = "fit", "settings", "corpus", "inputs", "values", "takes", "options", "used_options"


class Cache:
    def __init__(self, folder: object, run: Run) -> None:
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise InputError(f"cache must be the path of a folder, not {folder!r}.")
        self._folder, self._run = Path(folder).expanduser().absolute(), run
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self._folder).close()
        except OSError as error:
            raise InputError(f"cache must be a folder that can be written to: {error}") from error

    def keys_of(self, tasks: Sequence[Task]) -> list[str]:
        """Call this before any fit, which might change what a function refers to."""
        fingerprints, run = Fingerprints(), self._run
        shared = sys.version_info[:2], np, scipy, run_task, run.drop_empty, run.documents
        keys, registered = [], list(registrations().items())
        for task in tasks:
            reading = () if task.candidate.is_template else registered
            parts = [shared, reading, *task.split, task.seed, task.inspect]
            parts += [getattr(task.candidate, name) for name in _OF_CANDIDATE]
            try:
                keys.append(hashlib.sha256(b"".join(map(fingerprints.of, parts))).hexdigest())
            except Exception as error:  # whatever an object raises when it is pickled
                raise InputError(
                    "the cache could not tell if this function or corpus had changed, since it has "
                    f"a part that cannot be pickled ({error}). Make that part inside the function, "
                    "or leave out cache=."
                ) from error
        return keys

    def load(self, key: str) -> FoldResult | None:
        """An entry, unless it is missing or damaged."""
        try:
            entry = memoryview(self._path(key).read_bytes())
            checksum, content = entry[:_CHECKSUM_SIZE], entry[_CHECKSUM_SIZE:]
            return pickle.loads(content) if checksum == _checksum(key, content) else None
        except Exception:  # unpickling can raise anything
            return None

    def save(self, key: str, result: FoldResult) -> None:
        import cloudpickle

        try:
            content = cloudpickle.dumps(result)
            with staging(self._path(key)) as scratch:
                (draft := scratch / "draft").touch(mode=0o600)  # it has the counts of documents
                draft.write_bytes(_checksum(key, content) + content)
                draft.replace(self._path(key))
        except Exception as error:  # such as a full disk, for which no fit should be lost
            reason = getattr(error, "strerror", None) or type(error).__name__
            self._run.notes.add("cache-not-written", reason=reason)

    def _path(self, key: str) -> Path:
        return self._folder / f"{key}.fit"


def _checksum(key: str, content: bytes | memoryview) -> bytes:
    checksum = hashlib.sha256(key.encode())
    checksum.update(content)
    return checksum.digest()
