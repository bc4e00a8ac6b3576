"""A metric has a kernel, sums over documents, and a final step that turns sums into scores.

Sums can be added, so a corpus in memory, a stream and a cluster all use the same code.
"""

import abc
import dataclasses
from collections.abc import Iterable
from typing import Generic, Self, TypeVar

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError, no_documents
from tmr2._base.run import Run
from tmr2._corpus.left_out import LeftOut
from tmr2._fit.batch import Batch, Kind, Topics
from tmr2._tables.arrays import Csr, Floats, Matrix

Kernel = TypeVar("Kernel")
Result = TypeVar("Result")


@dataclasses.dataclass(frozen=True)
class Scope:
    """The documents, terms and topics that a sum covers."""

    kind: Kind
    n_topics: int
    n_terms: int
    n_documents: int
    left_out: LeftOut

    @classmethod
    def of(cls, batch: Batch) -> Self:
        n_topics, n_terms = batch.topics.phi.shape
        left_out = dataclasses.replace(batch.left_out, details=())
        return cls(batch.kind, n_topics, n_terms, batch.rows.n_documents, left_out)

    def __add__(self, other: Self) -> Self:
        if self.n_terms != other.n_terms:
            raise InputError(
                f"one batch has {self.n_terms:,} terms and another {other.n_terms:,}. All batches "
                "must share one vocabulary."
            )
        return dataclasses.replace(
            self,
            n_topics=max(self.n_topics, other.n_topics),
            n_documents=self.n_documents + other.n_documents,
            left_out=self.left_out + other.left_out,
        )


@dataclasses.dataclass(frozen=True)
class Sums:
    """The sums that every kernel computes. A metric's own fields must be additive too."""

    scope: Scope
    n_empty: int
    n_unpredicted: int  # documents with words, but a zero row of Θ
    fractional: bool
    terms: Floats  # Σ w

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*[a | b if isinstance(a, bool) else a + b for a, b in pairs])

    @property
    def n_tokens(self) -> float:
        """The number of tokens. It is an integer unless the counts are fractional."""
        n_tokens = float(self.terms.sum())
        return n_tokens if self.fractional else int(n_tokens)

    @property
    def term_totals(self) -> Floats:
        """Each term's total in the corpus as it was given."""
        return self.terms

    def count_documents(self, run: Run) -> int:
        """Return the number of scored documents, and raise an error if there are none."""
        self.scope.left_out.require_known(self.n_tokens)
        if n_documents := self.scope.n_documents - run.drop_empty * self.n_empty:
            return int(n_documents)
        raise no_documents()

    def note_oddities(self, run: Run) -> None:
        if self.n_empty and not run.drop_empty:
            run.notes.add("empty-documents", n_documents=self.n_empty)
        if self.n_unpredicted:
            run.notes.add("zero-theta", n_documents=self.n_unpredicted)
        self.scope.left_out.remark(self.n_tokens, run.notes)
        if self.fractional and not run.notes.has("fractions-as-given"):
            run.notes.add("fractional-counts")


Total = TypeVar("Total", bound=Sums)


class Metric(abc.ABC, Generic[Kernel, Total, Result]):
    # This says whether the result depends on the documents' positions in the corpus.
    needs_row_ids = False

    def __init__(self) -> None:
        self._prepared: tuple[Topics, Kernel] | None = None

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_prepared": None}  # each worker prepares a kernel of its own

    @abc.abstractmethod
    def prepare(self, topics: Topics, run: Run) -> Kernel:
        """Convert Φ to the form that the core computes with."""

    @abc.abstractmethod
    def sums(self, batch: Batch, run: Run) -> Total: ...

    @abc.abstractmethod
    def finish(self, sums: Total, run: Run) -> Result: ...

    def kernel(self, topics: Topics, run: Run) -> Kernel:
        """Return the prepared Φ of these topics. It is cached until the topics change."""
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
    """Check that there is memory for the core's copy of Φ and each thread's Gram matrices."""
    n_topics, n_terms = phi.shape
    n_copied = 6 * phi.nnz + 8 * n_terms if isinstance(phi, Csr) else (n_topics + 8) * n_terms
    n_square = with_gram * (n_topics + 8) * n_topics * (2 + 2 * min(run.threads, 32))
    what = f"phi, with {n_topics:,} topics and {n_terms:,} terms,"
    require_memory(8.0 * (n_copied + n_square), what)


def add_up(parts: Iterable[Total | None]) -> Total | None:
    """Add up the parts. ``None`` stands for no documents."""
    total = None
    for part in parts:
        if part is not None:
            total = part if total is None else total + part
    return total


def require_some(total: Total | None) -> Total:
    if total is None:
        raise no_documents()
    return total
