"""The keywords that every function shares, and the notes that one call collects."""

import dataclasses
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeAlias, TypeVar

from ._arguments import one_of, whole_number
from ._notes import Notes

Documents: TypeAlias = Literal["auto", "training", "new"]
Item = TypeVar("Item")


@dataclasses.dataclass
class Run:
    threads: int
    progress: bool | None = False
    drop_empty: bool = False
    documents: Documents = "auto"
    notes: Notes = dataclasses.field(default_factory=Notes)
    # None is the best that the processor has; tests and benchmarks name the others.
    instruction_set: str | None = None

    @classmethod
    def of(
        cls,
        threads: int | None = None,
        progress: bool | None = False,
        drop_empty: bool = False,
        documents: Documents = "auto",
    ) -> "Run":
        """Checks the keywords as a user gave them."""
        return cls(
            _usable_cores() if threads is None else whole_number("threads", threads),
            one_of("progress", progress, (None, True, False)),
            one_of("drop_empty", drop_empty, (True, False)),
            one_of("documents", documents, ("auto", "training", "new")),
        )

    def part(self) -> "Run":
        """A run for one step of this one, with notes of its own and no progress bar."""
        return dataclasses.replace(self, progress=False, notes=Notes())

    def track(
        self, items: Iterable[Item], total: int | None, unit: str, size: Callable[[Item], int]
    ) -> Iterator[Item]:
        """Yields ``items``, with a bar if asked for, or if someone watches and the work is long."""
        if not (_is_interactive() if self.progress is None else self.progress):
            yield from items
            return
        from tqdm.auto import tqdm

        delay, leave = (0, True) if self.progress else (1, False)
        with tqdm(desc="tmr2", total=total, unit=f" {unit}", delay=delay, leave=leave) as bar:
            for item in items:
                yield item
                bar.update(size(item))


def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or bool(getattr(sys.stderr, "isatty", bool)())
