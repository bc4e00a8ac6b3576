"""The keywords that every function shares, and the notes that one call collects."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeAlias, TypeVar

from tmr2._base import core
from tmr2._base.arguments import one_of, whole_number
from tmr2._base.notes import Notes
from tmr2._base.progress import bar, is_interactive

WhichDocuments: TypeAlias = Literal["auto", "training", "new"]
Item = TypeVar("Item")


@dataclasses.dataclass
class Run:
    threads: int
    progress: bool | None = False
    drop_empty: bool = False
    documents: WhichDocuments = "auto"
    notes: Notes = dataclasses.field(default_factory=Notes)
    # A cluster already runs a task on each core, so each gets one thread unless the user chose.
    task_threads: int = 1
    # None is the best that the processor has; tests and benchmarks name the others.
    instruction_set: str | None = None

    @classmethod
    def of(
        cls,
        threads: int | None = None,
        progress: bool | None = False,
        drop_empty: bool = False,
        documents: WhichDocuments = "auto",
    ) -> "Run":
        """Checks the keywords as a user gave them."""
        chosen = None if threads is None else whole_number("threads", threads)
        return cls(
            chosen or core.available_cores(),
            one_of("progress", progress, (None, True, False)),
            one_of("drop_empty", drop_empty, (True, False)),
            one_of("documents", documents, ("auto", "training", "new")),
            task_threads=chosen or 1,
        )

    def part(self) -> "Run":
        """A run for one step of this one, with notes of its own and no progress bar."""
        return dataclasses.replace(self, progress=False, notes=Notes())

    def track(
        self,
        items: Iterable[Item],
        total: int | None,
        unit: str,
        size: Callable[[Item], int] = lambda _: 1,
    ) -> Iterator[Item]:
        """Yields ``items``, with a bar if asked for, or if someone watches and the work is long."""
        if not (is_interactive() if self.progress is None else self.progress):
            yield from items
            return
        with bar(total, unit, is_asked_for=bool(self.progress)) as advance:
            for item in items:
                yield item
                advance(size(item))
