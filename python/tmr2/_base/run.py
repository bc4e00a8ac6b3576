"""The state of one call of the library: its common keywords, its notes and its progress bar."""

import contextlib
import dataclasses
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, TypeAlias, TypeVar

from tmr2._base import core
from tmr2._base.arguments import one_of, whole_number
from tmr2._base.notes import Notes

WhichDocuments: TypeAlias = Literal["auto", "training", "new"]
Item = TypeVar("Item")


@dataclasses.dataclass
class Run:
    threads: int
    progress: bool | None = False
    drop_empty: bool = False
    documents: WhichDocuments = "auto"
    notes: Notes = dataclasses.field(default_factory=Notes)
    # A cluster already runs one task per core, so a task gets one thread unless the user set
    # `threads`.
    task_threads: int = 1
    # None selects the best set that the processor has. Tests and benchmarks select the others.
    instruction_set: str | None = None

    @classmethod
    def of(
        cls,
        threads: int | None = None,
        progress: bool | None = False,
        drop_empty: bool = False,
        documents: WhichDocuments = "auto",
    ) -> "Run":
        """Check the user's keywords, and make a run from them."""
        chosen = None if threads is None else whole_number("threads", threads)
        return cls(
            chosen or core.available_cores(),
            one_of("progress", progress, (None, True, False)),
            one_of("drop_empty", drop_empty, (True, False)),
            one_of("documents", documents, ("auto", "training", "new")),
            task_threads=chosen or 1,
        )

    def part(self, notes: Notes | None = None) -> "Run":
        """Make a run for one step of this run, with separate notes and no progress bar."""
        return dataclasses.replace(self, progress=False, notes=notes or Notes())

    def track(
        self,
        items: Iterable[Item],
        total: int | None,
        unit: str,
        size: Callable[[Item], int] = lambda _: 1,
    ) -> Iterator[Item]:
        """Yield ``items``, with a progress bar on request or for long interactive work."""
        if not (is_interactive() if self.progress is None else self.progress):
            yield from items
            return
        with bar(total, unit, is_asked_for=bool(self.progress)) as advance:
            for item in items:
                yield item
                advance(size(item))


def is_interactive() -> bool:
    return _is_in_notebook() or bool(getattr(sys.stderr, "isatty", bool)())


@contextlib.contextmanager
def bar(total: int | None, unit: str, is_asked_for: bool) -> Iterator[Callable[[int], None]]:
    """Show a progress bar, and yield the function that advances it."""
    from tqdm import tqdm

    done, lock = threading.Event(), threading.Lock()
    screen: Any = _NotebookLine() if _is_in_notebook() else sys.stderr
    shown = tqdm(
        desc="tmr2",
        total=total,
        leave=is_asked_for and screen is sys.stderr,
        file=screen,
        unit=f" {unit}",
        delay=0 if is_asked_for else 1,
        miniters=0,
        smoothing=0,
        position=None if screen is sys.stderr else 0,
    )

    def advance(n: int) -> None:
        with lock:
            shown.update(n)

    def tick() -> None:
        # Keep the elapsed time moving, because one item, such as a fit, can take minutes.
        while not done.wait(0.5):
            advance(0)

    threading.Thread(target=tick, daemon=True).start()
    try:
        yield advance
    finally:
        with lock:
            done.set()
            shown.close()


class _NotebookLine:
    """A notebook output that each write replaces.

    A stream or a widget would remain in the saved notebook.
    """

    encoding = "utf-8"

    def __init__(self) -> None:
        self._handle: Any = None

    def write(self, text: str) -> None:
        content = {"text/plain": text.strip()}
        if self._handle:
            self._handle.update(content, raw=True)
        elif text.strip():
            self._handle = sys.modules["IPython.display"].display(
                content, raw=True, display_id=True
            )

    def flush(self) -> None:
        """Do nothing, because every write is sent immediately."""


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))
