"""Documents with their Θ and Φ, as a source hands them to a metric."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.errors import UnsupportedModelError, no_documents
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.terms import Terms
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix, as_weights
from tmr2._tables.labels import Axis
from tmr2._tables.rows import Rows, in_corpus_order
from tmr2._tables.shares import row_sums

Kind: TypeAlias = Literal["stored", "inferred", "heldout", "predictive"]

# The inference that is the same for every toolkit: its α where a model has none, and its most
# iterations, tolerance and ε.
DEFAULT_ALPHA = 0.1
STOPPING = 100, 1e-3, 1e-100


class GroupPlace(NamedTuple):
    """Where the topics of one group of documents stand among those of all groups."""

    whole: "Topics"
    span: slice


@dataclasses.dataclass(frozen=True, eq=False)
class Topics:
    """Φ, and what goes with it. Batches with one Φ share one of these, so it is prepared once."""

    terms: Terms
    phi: Matrix
    alpha: Floats | None = None
    labels: tuple[Hashable, ...] | None = None  # where they are not 0, 1, 2, ...
    group: GroupPlace | None = None
    n_groups: int = 1  # if these are the topics of several, one group after another

    @property
    def whole(self) -> "Topics":
        return self.group.whole if self.group else self

    @property
    def prior(self) -> Floats:
        """α for inference. A topic with no words gets no share."""
        alpha = DEFAULT_ALPHA if self.alpha is None else self.alpha
        return np.where(row_sums(self.phi) > 0, alpha, 0.0)


@dataclasses.dataclass(frozen=True)
class Batch:
    """Documents with their Θ and Φ. ``rows.ids`` tells where they stand in the corpus."""

    rows: Rows
    theta: Matrix | None  # None for unseen documents, whose Θ is the metric's to infer
    topics: Topics
    kind: Kind
    left_out: LeftOut = NOTHING
    labels: Axis | None = None

    @classmethod
    def of(cls, chunk: Chunk, theta: Matrix, topics: Topics, kind: Kind) -> Self:
        return cls(chunk.rows, theta, topics, kind, chunk.left_out, chunk.labels)

    @classmethod
    def unseen(cls, chunk: Chunk, topics: Topics) -> Self:
        return cls(chunk.rows, None, topics, "predictive", chunk.left_out, chunk.labels)

    def in_whole(self) -> Self:
        """With the topics of all groups, and no share in those of the others. ΘΦ is the same."""
        if (group := self.topics.group) is None:
            return self
        theta = np.zeros((self.rows.n_documents, group.whole.phi.shape[0]))
        theta[:, group.span] = as_matrix(self.theta, "theta")
        return dataclasses.replace(self, theta=theta, topics=group.whole)


def slices_of(
    chunk: Chunk, numbers: NDArray[np.integer]
) -> Iterator[tuple[int, NDArray[np.intp], Chunk]]:
    """Each slice that occurs in ``chunk``, with its positions there and its documents."""
    order = np.argsort(numbers, kind="stable")
    slices, starts = np.unique(numbers[order], return_index=True)
    left_out = chunk.left_out
    for number, rows in zip(slices, np.split(order, starts[1:]), strict=True):
        ids = [chunk.ids[row] for row in rows.tolist()]
        labels = chunk.labels and chunk.labels[rows]
        yield int(number), rows, Chunk(chunk.counts[rows], ids, left_out, labels=labels)
        left_out = NOTHING


def several_phis(terms: Terms) -> UnsupportedModelError:
    return UnsupportedModelError(
        f"this {terms.model_name} has a different phi for each time slice, but this function "
        "needs a single one. Use score, predictive_score or likelihood, or build a Fit from one "
        "slice."
    )


@dataclasses.dataclass(frozen=True)
class Gathered:
    batches: list[Batch]
    counts: Csr  # tidy, in the order of the corpus

    @classmethod
    def of(cls, batches: Iterable[Batch], run: Run) -> Self:
        """Copies, since a source may reuse its arrays for the next batch."""
        kept, parts = [], []
        for batch in batches:
            parts.append(batch.rows.tidy(run))
            rows = Rows.of(parts[-1], batch.rows.name, batch.rows.ids)
            theta = None if batch.theta is None else as_weights(batch.theta, "theta").copy()
            kept.append(dataclasses.replace(batch, rows=rows, theta=theta))
        if not kept:
            raise no_documents()
        order = in_corpus_order(batch.rows.ids for batch in kept)
        return cls(kept, sparse.vstack(parts, format="csr")[order])
