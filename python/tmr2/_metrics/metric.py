"""A metric is a kernel, sums that add up, and a finish that turns them into figures."""

import abc
from collections.abc import Iterable
from typing import Generic, TypeVar

from tmr2._base.arguments import require_memory
from tmr2._base.errors import no_documents
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Matrix
from tmr2._data.batch import Batch, Topics
from tmr2._metrics.sums import Sums

Kernel = TypeVar("Kernel")
Total = TypeVar("Total", bound=Sums)
Result = TypeVar("Result")


class Metric(abc.ABC, Generic[Kernel, Total, Result]):
    # Whether the result depends on where documents stand in the corpus.
    needs_row_ids = False

    def __init__(self) -> None:
        self._prepared: tuple[Topics, Kernel] | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_prepared": None}  # each worker prepares a kernel of its own

    @abc.abstractmethod
    def prepare(self, topics: Topics, run: Run) -> Kernel:
        """Φ in the form in which the core works on it."""

    @abc.abstractmethod
    def sums(self, batch: Batch, run: Run) -> Total: ...

    @abc.abstractmethod
    def finish(self, sums: Total, run: Run) -> Result: ...

    def kernel(self, topics: Topics, run: Run) -> Kernel:
        """Prepared anew only when Φ changes."""
        prepared = self._prepared
        if prepared is None or prepared[0] is not topics:
            require_room_for(topics.phi, run, with_gram=not isinstance(topics.phi, Csr))
            self._prepared = prepared = topics, self.prepare(topics, run)
        return prepared[1]

    def total(self, batches: Iterable[Batch], run: Run) -> Total:
        return require_some(add_up(self.sums(batch, run) for batch in batches))

    def measure(self, batches: Iterable[Batch], run: Run) -> Result:
        return self.finish(self.total(batches, run), run)


def require_room_for(phi: Matrix, run: Run, with_gram: bool = True) -> None:
    """For the core's copy of Φ, and a few topics × topics matrices for each thread."""
    n_topics, n_terms = phi.shape
    n_copied = 6 * phi.nnz + 8 * n_terms if isinstance(phi, Csr) else (n_topics + 8) * n_terms
    n_square = with_gram * (n_topics + 8) * n_topics * (2 + 2 * min(run.threads, 32))
    what = f"phi, with {n_topics:,} topics and {n_terms:,} terms,"
    require_memory(8.0 * (n_copied + n_square), what)


def add_up(parts: Iterable[Total | None]) -> Total | None:
    """The sum of the parts. ``None`` stands for no documents."""
    total = None
    for part in parts:
        if part is not None:
            total = part if total is None else total + part
    return total


def require_some(total: Total | None) -> Total:
    if total is None:
        raise no_documents()
    return total
