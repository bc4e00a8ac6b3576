"""Cache the result of each fit in a folder, under a fingerprint of its inputs.

No fingerprint can cover everything that a user's code reads. So the entries of such code belong to
a *generation*, which represents one behaviour of that code. A generation is used only after one of
its fits has been reproduced. Entries from different behaviours can therefore share a folder without
being mixed.
"""

import contextlib
import hashlib
import math
import os
import pickle
import struct
import sys
import tempfile
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from tmr2._base.errors import InputError
from tmr2._base.files import staging
from tmr2._base.run import Run
from tmr2._corpus.chunk import same_counts
from tmr2._models.registry import registrations
from tmr2._selection.fingerprints import Fingerprint, fingerprint_of
from tmr2._selection.fitting import FoldResult, Task, run_task
from tmr2._tables.arrays import Csr

# An entry starts with its checksum, its generation, and the seconds that repeating it would take.
_HEADER = struct.Struct("<32s16sd")
_WITHOUT_USER_CODE = bytes(16)
# A worker has fewer threads than this process, which may change a toolkit's rounding.
_TOLERANCE = 1e-6
# A fit's result depends on these fields.
_OF_CANDIDATE = (
    "fit",
    "settings",
    "corpus",
    "inputs",
    "values",
    "takes",
    "options",
    "used_options",
    "texts",
)


class Entry(NamedTuple):
    path: Path
    generations: Sequence[bytes]  # readable generations; new entries use the first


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
        # The verified generations of each family of tasks. New entries join the first.
        self._generations: dict[Hashable, list[bytes]] = {}

    def entries_for(self, tasks: Sequence[Task]) -> list[Entry]:
        """Find each task's entry, and repeat fits to verify that a user's code is unchanged."""
        # The tasks of a call share their corpus, which is read once.
        known: dict[int, tuple[object, Fingerprint]] = {}
        keys = [self._key_of(task, known) for task in tasks]
        to_prove: dict[Hashable, list[tuple[Task, Path]]] = {}
        for task, (path, has_user_code) in zip(tasks, keys, strict=True):
            if has_user_code and task.family not in self._generations:
                to_prove.setdefault(task.family, []).append((task, path))
        for family, members in to_prove.items():
            self._generations[family] = self._proven(members)
        return [
            Entry(path, self._generations[task.family] if has_user_code else [_WITHOUT_USER_CODE])
            for task, (path, has_user_code) in zip(tasks, keys, strict=True)
        ]

    def load(self, entry: Entry) -> FoldResult | None:
        """Read an entry, unless it is missing, damaged or of another generation."""
        try:
            stored = memoryview(entry.path.read_bytes())
            checksum, generation, _ = _HEADER.unpack_from(stored)
            content = stored[_HEADER.size :]
            is_sound = checksum == _checksum(entry.path, generation, content)
            return pickle.loads(content) if is_sound and generation in entry.generations else None
        except Exception:  # unpickling can raise anything
            return None

    def save(self, entry: Entry, result: FoldResult) -> None:
        import cloudpickle

        # A fit with one topic is the same under most settings, so it cannot verify a generation.
        is_telling = result.unseen and result.unseen.batches[0].topics.phi.shape[0] > 1
        generation, seconds = entry.generations[0], result.seconds if is_telling else math.inf
        try:
            content = cloudpickle.dumps(result)
            header = _HEADER.pack(_checksum(entry.path, generation, content), generation, seconds)
            with staging(entry.path) as scratch:
                (draft := scratch / "draft").touch(mode=0o600)  # it has the counts of documents
                draft.write_bytes(header + content)
                draft.replace(entry.path)
        except Exception as error:  # a full disk must not lose a fit
            reason = getattr(error, "strerror", None) or type(error).__name__
            self._run.notes.add("cache-not-written", reason=reason)

    def _key_of(
        self, task: Task, known: dict[int, tuple[object, Fingerprint]]
    ) -> tuple[Path, bool]:
        """Return the file of a task, and whether the task runs any code of the user's."""
        candidate, run = task.candidate, self._run
        parts = [sys.version_info[:2], np, scipy, run_task, run.drop_empty, run.documents]
        parts += [*task.split, task.seed, task.inspect, task.measures_traits]
        parts += [getattr(candidate, name) for name in _OF_CANDIDATE]
        parts += () if candidate.is_template else registrations().values()
        try:
            for part in parts:
                if id(part) not in known:
                    known[id(part)] = part, fingerprint_of(part)
        except Exception as error:  # pickling may raise anything
            raise InputError(
                "the cache cannot detect changes to this function or corpus, because a part of it "
                f"cannot be pickled ({error}). Create that part inside the function, or leave out "
                "cache=."
            ) from error
        digests, flags = zip(*(known[id(part)][1] for part in parts), strict=True)
        has_user_code = any(flags) or not candidate.is_template
        # Two methods in one call may have equal fingerprints and still differ.
        name = ascii(candidate.name).encode() * has_user_code
        key = hashlib.sha256(b"".join([*digests, name])).hexdigest()
        return self._folder / f"{key}.fit", has_user_code

    def _proven(self, members: Sequence[tuple[Task, Path]]) -> list[bytes]:
        """Repeat the fastest fit of each generation, and list the generations that reproduce."""
        quickest: dict[bytes, tuple[float, Task, Path, FoldResult]] = {}
        for task, path in members:
            with contextlib.suppress(OSError, struct.error), path.open("rb") as stream:
                _, generation, seconds = _HEADER.unpack(stream.read(_HEADER.size))
                is_quicker = seconds < quickest.get(generation, (math.inf,))[0]
                if is_quicker and (cached := self.load(Entry(path, [generation]))):
                    quickest[generation] = seconds, task, path, cached
        proven, repeats = [], []
        for generation, (_, task, path, cached) in quickest.items():
            if _are_alike(cached, repeat := run_task(task, {}, self._run)):
                proven.append(generation)
            else:
                self._run.notes.add("cache-not-used")
                repeats += [(path, repeat)] * (repeat.error is None)
        proven = proven or [os.urandom(len(_WITHOUT_USER_CODE))]
        for path, repeat in repeats:
            self.save(Entry(path, proven), repeat)
        return proven


def _are_alike(cached: FoldResult, repeat: FoldResult) -> bool:
    """Return whether two results have the same counts and topics, and so the same scores."""
    if not (cached.unseen and repeat.unseen and cached.corpus is not None):
        return False
    assert repeat.corpus is not None
    first, second = (result.unseen.batches for result in (cached, repeat) if result.unseen)
    phis = [(Csr(a.topics.phi), Csr(b.topics.phi)) for a, b in zip(first, second, strict=False)]
    return (
        cached.unseen.terms.texts == repeat.unseen.terms.texts
        and same_counts(cached.corpus, repeat.corpus)
        and all(a.shape == b.shape and abs(a - b).sum() <= _TOLERANCE * a.sum() for a, b in phis)
        and bool(np.isclose(cached.training_r2, repeat.training_r2, 0, _TOLERANCE, equal_nan=True))
    )


def _checksum(path: Path, generation: bytes, content: bytes | memoryview) -> bytes:
    checksum = hashlib.sha256(path.name.encode() + generation)
    checksum.update(content)
    return checksum.digest()
