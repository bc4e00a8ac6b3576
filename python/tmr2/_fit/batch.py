"""Documents with their Θ and Φ, in the form that a source passes to a metric."""

import dataclasses
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.errors import UnsupportedModelError, no_documents
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.phrases import without_columns
from tmr2._corpus.terms import Terms
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix, as_weights, stacked
from tmr2._tables.labels import Axis, Order
from tmr2._tables.pairing import BY_POSITION
from tmr2._tables.rows import Rows, csr_of
from tmr2._tables.shares import row_sums, scale_rows

Kind: TypeAlias = Literal["stored", "inferred", "heldout", "predictive"]

# The prior adds this many pseudo-counts to a document, regardless of the number of topics. A fixed
# α per topic would outweigh the words of a short text.
PRIOR_WORDS = 0.2
# The maximum number of iterations, the tolerance and the ε of the inference that all toolkits
# share.
STOPPING = 100, 1e-3, 1e-100
# A batch has this many multiply-adds. They take a fraction of a second, so a progress bar keeps
# moving.
_BATCH_WORK = 1 << 33
_MOST_SHARES = 1 << 21


class SlicePlace(NamedTuple):
    """The position of one slice's topics among the topics of all slices."""

    whole: "Topics"
    span: slice


@dataclasses.dataclass(frozen=True, eq=False)
class Topics:
    """Φ with its terms and prior. Batches with the same Φ share it, so it is prepared only once."""

    terms: Terms
    phi: Matrix
    alpha: Floats | None = None
    labels: tuple[Hashable, ...] | None = None  # None means 0, 1, 2, ...
    place: SlicePlace | None = None
    n_slices: int = 1  # above 1 if these are the stacked topics of several slices
    # The toolkit ranks each topic's terms for display by these weights, if it does not use Φ.
    shown: Matrix | None = None

    @property
    def whole(self) -> "Topics":
        return self.place.whole if self.place else self

    @property
    def ids(self) -> Sequence[Hashable]:
        return self.labels or range(self.phi.shape[0])

    @property
    def prior(self) -> Floats:
        """The model's own α, or the weak prior if it has none. A topic with no words has 0."""
        has_words = row_sums(self.phi) > 0
        return weak_prior(has_words) if self.alpha is None else np.where(has_words, self.alpha, 0.0)

    @property
    def n_live(self) -> int:
        """The number of topics that a document can use. Dead topics do not count."""
        return int(np.count_nonzero(self.prior))

    @cached_property
    def without_phrases(self) -> Self:
        """These topics, renormalised over single words. The vocabulary is unchanged."""
        self.terms.require_single_words()
        phi = without_columns(self.phi, self.terms.phrases)
        return dataclasses.replace(self, phi=scale_rows(phi, row_sums(self.phi)))


def weak_prior(is_live: NDArray[np.bool_]) -> Floats:
    """Return α = 0.2 / K for each of the K live topics, and 0 for the other topics."""
    return np.where(is_live, PRIOR_WORDS / (is_live.sum() or 1), 0.0)


@dataclasses.dataclass(frozen=True)
class Batch:
    """Documents with their Θ and Φ. ``rows.ids`` has their positions in the corpus."""

    rows: Rows
    theta: Matrix | None  # None for unseen documents; the metric infers their Θ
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

    def without_phrases(self, run: Run) -> Self:
        if not (is_phrase := self.topics.terms.phrases).any():
            return self
        counts = self.rows.tidy(run)
        left_out = self.left_out + LeftOut(
            phrases=float(counts.data[is_phrase[counts.indices]].sum())
        )
        rows = Rows.of(without_columns(counts, is_phrase), self.rows.name, self.rows.ids)
        topics = self.topics.without_phrases
        return dataclasses.replace(self, rows=rows, topics=topics, left_out=left_out)

    def theta_in_whole(self) -> Matrix:
        """Return Θ over the topics of all slices, with zeros for the topics of other slices."""
        assert self.theta is not None
        if (place := self.topics.place) is None:
            return self.theta
        theta = np.zeros((self.rows.n_documents, place.whole.phi.shape[0]))
        theta[:, place.span] = as_matrix(self.theta, "theta")
        return theta


def slices_of(
    chunk: Chunk, numbers: NDArray[np.integer]
) -> Iterator[tuple[int, NDArray[np.intp], Chunk]]:
    """Yield each slice that occurs in ``chunk``, with its row positions and its documents."""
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
        "needs a single phi. Use score, predictive_score or likelihood, or build a Fit from one "
        "slice."
    )


@dataclasses.dataclass(frozen=True)
class WholeBatch(Batch):
    """All documents of a corpus in one batch, in their order and with one Φ."""

    theta: Matrix
    is_numbered: bool = False  # whether they also have pandas's default index

    @cached_property
    def counts(self) -> Csr:
        return csr_of(self.rows[:3], self.rows.n_terms)

    def cut(self) -> Iterator[Batch]:
        """Yield batches of moderate size, without copying."""
        n_shares = self.topics.phi.shape[0]
        if isinstance(self.theta, Csr) and isinstance(self.topics.phi, Csr):
            n_shares = min(n_shares, 8 * (self.theta.nnz // max(self.theta.shape[0], 1) + 1))
        max_documents, max_entries = _BATCH_WORK // n_shares**2 + 1, _BATCH_WORK // n_shares
        left_out = self.left_out
        for span, rows in self.rows.cut(max_documents, max_entries):
            labels = self.labels and self.labels[span]
            yield Batch(rows, self.theta[span], self.topics, self.kind, left_out, labels)
            left_out = NOTHING

    def tidied(self, run: Run) -> Self:
        """Return this batch with tidy counts.

        The counts are copied only if they are not tidy yet.
        """
        if self.rows.data.dtype == np.float64 and core.is_tidy(self.rows, run):
            return self
        return dataclasses.replace(self, rows=Rows.of(self.rows.tidy(run)))

    def without_empty(self) -> "WholeBatch":
        return self.only(np.flatnonzero(np.diff(self.rows.indptr)))

    def only(self, kept: NDArray[np.intp]) -> "WholeBatch":
        """Select these rows. If the documents have no labels, their old positions become labels."""
        if len(kept) == 0:
            raise no_documents()
        labels = self.labels[kept] if self.labels else Axis(tuple(kept.tolist()))
        left_out = self.left_out.with_details_of(kept, self.rows.n_documents)
        rows = Rows.of(self.counts[kept])
        return WholeBatch(rows, self.theta[kept], self.topics, self.kind, left_out, labels)


@dataclasses.dataclass(frozen=True)
class Gathered:
    """A whole corpus in memory, as batches with tidy counts. Each batch may have its own Φ."""

    batches: list[Batch]

    @classmethod
    def of(cls, batches: Iterable[Batch], run: Run) -> Self:
        """Copy each batch, because a source may reuse its arrays for the next batch."""
        copies = []
        for batch in batches:
            rows = Rows.of(batch.rows.tidy(run), batch.rows.name, batch.rows.ids)
            theta = None if batch.theta is None else as_weights(batch.theta, "theta").copy()
            copies.append(dataclasses.replace(batch, rows=rows, theta=theta))
        if not copies:
            raise no_documents()
        return cls(copies)

    @property
    def terms(self) -> Terms:
        return self.batches[0].topics.terms

    @cached_property
    def counts(self) -> Csr:
        """The counts of all batches, in the order of the corpus."""
        parts = [csr_of(batch.rows[:3], batch.rows.n_terms) for batch in self.batches]
        return Csr(self._stacked(parts))

    @cached_property
    def order(self) -> Order:
        """The permutation that puts the stacked rows of the batches into corpus order."""
        parts = (batch.rows.ids for batch in self.batches)
        ids = np.concatenate(
            [np.arange(ids.start, ids.stop) if isinstance(ids, range) else ids for ids in parts]
        )
        return np.argsort(ids, kind="stable") if (np.diff(ids) < 0).any() else BY_POSITION

    def cut(self) -> Iterator[Batch]:
        """Cut documents that have no Θ into batches whose inferred Θ will take little memory."""
        for batch in self.batches:
            left_out, n_documents = batch.left_out, _MOST_SHARES // batch.topics.phi.shape[0] + 1
            for span, rows in batch.rows.cut(n_documents, len(batch.rows.data)):
                labels = batch.labels and batch.labels[span]
                yield dataclasses.replace(batch, rows=rows, left_out=left_out, labels=labels)
                left_out = NOTHING

    def without_phrases(self, run: Run) -> "Gathered":
        if not self.terms.phrases.any():
            return self
        return Gathered([batch.without_phrases(run) for batch in self.batches])

    @property
    def has_one_phi(self) -> bool:
        return len({batch.topics.whole for batch in self.batches}) == 1

    def shared_topics(self) -> Topics:
        """Return the Φ that contains the topics of every batch. Time slices have no such Φ."""
        first = self.batches[0].topics
        if not self.has_one_phi:
            raise several_phis(first.terms)
        return first.whole

    def joined(self, run: Run) -> WholeBatch:
        """Join the batches into one batch. Each of them must have its Θ."""
        topics = self.shared_topics()
        if self.batches[0].topics.place:
            run.notes.add("topics-by-group")
        left_out = sum((batch.left_out for batch in self.batches), NOTHING)
        left_out.require_known(self.counts.nnz)
        labels = None
        if any(batch.labels for batch in self.batches):
            parts = (batch.labels or Axis(tuple(batch.rows.ids)) for batch in self.batches)
            labels = Axis.joined(parts)[self.order]
        theta = self._stacked([batch.theta_in_whole() for batch in self.batches])
        return WholeBatch(
            Rows.of(self.counts),
            as_weights(theta, "theta"),
            dataclasses.replace(topics, phi=as_weights(topics.phi, "phi")),
            self.batches[0].kind,
            left_out,
            labels,
        )

    def _stacked(self, parts: Sequence[Matrix]) -> Matrix:
        return stacked(parts) if isinstance(self.order, slice) else stacked(parts)[self.order]


def gather(batches: Iterable[Batch], run: Run) -> WholeBatch:
    """Join batches that share a Φ, and drop the empty documents if the run asks for that."""
    whole = Gathered.of(batches, run).joined(run)
    return whole.without_empty() if run.drop_empty else whole
