"""Sums over documents. They add up, so memory, streams and clusters share one path."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from tmr2 import _core
from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._base.notes import counted
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch, Kind

Kernel = TypeVar("Kernel", _core.Topics, _core.TermProbabilities)


@dataclasses.dataclass(frozen=True)
class Totals:
    """A kernel's sums by name, with ``n_documents`` and ``unknown_tokens``."""

    sums: dict[str, Any]
    n_topics: int
    kind: Kind

    def __getitem__(self, name: str) -> Any:
        return self.sums[name]

    def __add__(self, other: "Totals") -> "Totals":
        if len(self["terms"]) != len(other["terms"]):
            raise InputError(
                f"one batch has {len(self['terms']):,} terms and another {len(other['terms']):,}. "
                "All batches must share one vocabulary."
            )
        sums = {name: value + other[name] for name, value in self.sums.items()}
        return Totals(sums, max(self.n_topics, other.n_topics), self.kind)


def add_up(parts: Iterable[Totals | None]) -> Totals | None:
    """The sum of the parts. ``None`` stands for no documents."""
    total = None
    for part in parts:
        if part is not None:
            total = part if total is None else total + part
    return total


class Tally(Generic[Kernel]):
    """Sums batches with one kernel, and prepares Φ only when it changes."""

    def __init__(self, kernel: type[Kernel]) -> None:
        self._kernel: type[Kernel] = kernel
        self._prepared: tuple[Floats, Kernel] | None = None

    def __call__(self, batches: Iterable[Batch], run: Run) -> Totals | None:
        return add_up(self._sum(batch, run) for batch in batches)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tally, (self._kernel,)

    def prepare(self, phi: Floats, run: Run) -> Kernel:
        prepared = self._prepared
        if prepared is None or prepared[0] is not phi:
            n_topics, n_terms = phi.shape
            # A padded copy of Φ, and a few topics × topics matrices for each thread.
            values = (n_topics + 8) * (n_terms + n_topics * (2 + 2 * min(run.threads, 32)))
            require_memory(8.0 * values, f"phi, with {n_topics:,} topics and {n_terms:,} terms,")
            self._prepared = prepared = phi, self._kernel(phi, run)
        return prepared[1]

    def _sum(self, batch: Batch, run: Run) -> Totals:
        sums = self.prepare(batch.phi, run).sums(batch.rows, batch.theta, run)
        sums.update(n_documents=batch.rows.n_documents, unknown_tokens=batch.unknown_tokens)
        return Totals(sums, len(batch.phi), batch.kind)


def require_documents(totals: Totals | None, run: Run) -> tuple[Totals, int]:
    """The totals and the documents that count, after noting what is unusual about them."""
    n_documents = totals["n_documents"] - run.drop_empty * totals["n_empty"] if totals else 0
    if totals is None or n_documents == 0:
        raise no_documents()
    if totals["n_empty"] and not run.drop_empty:
        run.notes.add(
            f"The corpus has {counted(totals['n_empty'], 'empty document')}, kept in the "
            "result; drop_empty=True leaves such documents out."
        )
    if totals["n_unpredicted"]:
        run.notes.add(
            f"Theta is all zero for {counted(totals['n_unpredicted'], 'document')}, so the model "
            "predicts no words there."
        )
    if unknown := totals["unknown_tokens"]:
        share = unknown / (unknown + totals["terms"].sum())
        run.notes.add(
            f"Left out as unknown to the model: {counted(unknown, 'token')}, {share:.1%} of all."
        )
    if totals["fractional"]:
        run.notes.warn(
            "The counts are not whole numbers (TF-IDF?) and were scored as given. Topic models "
            "predict counts, so pass raw counts."
        )
    return totals, int(n_documents)


def no_documents() -> InputError:
    return InputError(
        "there are no documents to score. If the corpus is a generator, it may be used up; if "
        "drop_empty is set, every document may be empty."
    )


def token_count(totals: Totals) -> float:
    """An integer, unless the counts are fractional."""
    n_tokens = float(totals["terms"].sum())
    return n_tokens if totals["fractional"] else int(n_tokens)
