"""Progress bars, for a terminal or a notebook."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator
from typing import Any


def is_interactive() -> bool:
    return _is_in_notebook() or bool(getattr(sys.stderr, "isatty", bool)())


@contextlib.contextmanager
def bar(total: int | None, unit: str, is_asked_for: bool) -> Iterator[Callable[[int], None]]:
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
        # A single item, such as a fit or a slow batch, can take minutes.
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
    """An output that each write replaces. A stream or a widget would stay in the saved notebook."""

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
        """Every write is sent at once."""


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return bool(ipython and hasattr(ipython.get_ipython(), "kernel"))
