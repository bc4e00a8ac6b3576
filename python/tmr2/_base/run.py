"""The keywords that every function shares, and the notes that one call collects."""

import contextlib
import dataclasses
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, TypeAlias, TypeVar

from tmr2._base import core
from tmr2._base.arguments import one_of, whole_number
from tmr2._base.notes import Notes

Documents: TypeAlias = Literal["auto", "training", "new"]
Item = TypeVar("Item")


@dataclasses.dataclass
class Run:
    threads: int
    progress: bool | None = False
    drop_empty: bool = False
    documents: Documents = "auto"
    notes: Notes = dataclasses.field(default_factory=Notes)
    # Dask already runs a task on each core, so each gets one thread unless the user chose.
    task_threads: int = 1
    # None is the best that the processor has; tests and benchmarks name the others.
    instruction_set: str | None = None
    places_threads: bool = True  # a benchmark measures what that gains

    @classmethod
    def of(
        cls,
        threads: int | None = None,
        progress: bool | None = False,
        drop_empty: bool = False,
        documents: Documents = "auto",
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
        if not (_is_interactive() if self.progress is None else self.progress):
            yield from items
            return
        with _bar(total, unit, is_asked_for=bool(self.progress)) as advance:
            for item in items:
                yield item
                advance(size(item))


@contextlib.contextmanager
def _bar(total: int | None, unit: str, is_asked_for: bool) -> Iterator[Callable[[int], None]]:
    from tqdm.auto import tqdm

    done, lock = threading.Event(), threading.Lock()
    delay = 0 if is_asked_for else 1
    bar = tqdm(
        None, "tmr2", total, is_asked_for, unit=f" {unit}", delay=delay, miniters=0, smoothing=0
    )

    def advance(n: int) -> None:
        with lock:
            bar.update(n)

    def tick() -> None:
        # A single item, such as a fit or a slow batch, can take minutes.
        while not done.wait(0.5):
            advance(0)

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield advance
    finally:
        with lock:
            done.set()
            bar.close()


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or bool(getattr(sys.stderr, "isatty", bool)())
