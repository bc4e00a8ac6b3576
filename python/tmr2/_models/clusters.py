"""The source of a model that gives only Θ, as clusters or shares. Φ is estimated from counts."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tmr2._base.notes import Notes, note_of
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, same_counts
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Kind, Topics
from tmr2._fit.memberships import likeliest_phi, one_hot, pool, theta_of_members
from tmr2._fit.top_terms import shown_from_words
from tmr2._models.built_in import BuiltInSource
from tmr2._models.embeddings import embeddings_option
from tmr2._models.inference import NoInference, Transform
from tmr2._models.leakage import KeptCountsCheck
from tmr2._models.records import Record
from tmr2._tables.arrays import Csr, Matrix, as_counts
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows

# This goes into the description of such a model, and so into the methods paragraph.
BY_THETA = {"phi": "maximum likelihood, given its topic shares"}


@dataclasses.dataclass(frozen=True)
class Clustering:
    """The memberships of the training documents. Topics are ordered by their sorted names."""

    terms: Terms
    members: Csr
    names: NDArray[np.int64]
    shown: Matrix | None = None  # as in `Topics`

    @classmethod
    def of_labels(cls, terms: Terms, labels: ArrayLike, names: ArrayLike | None = None) -> Self:
        """Make a clustering from labels. ``names`` lists all clusters, if some are empty here."""
        clusters = np.unique(labels if names is None else names)
        return cls(terms, one_hot(labels, clusters), clusters)

    @classmethod
    def of_shares(cls, terms: Terms, shares: object) -> Self:
        members = Rows.of(as_counts(shares, "theta"), "theta").tidy(Run.of(threads=1))
        return cls(terms, normalize_rows(members), np.arange(members.shape[1]))

    def showing(self, word_lists: Mapping[int, Iterable[str]], columns: Mapping[str, int]) -> Self:
        """Add the words that the toolkit shows, from a list for each cluster's name."""
        lists = (word_lists.get(name, ()) for name in self.names.tolist())
        return dataclasses.replace(self, shown=shown_from_words(lists, columns))

    def showing_rows(self, weights: Matrix) -> Self:
        """Add the toolkit's term weights, with row k for cluster k and no row for cluster -1."""
        rows = one_hot(self.names, np.arange(weights.shape[0]))
        return dataclasses.replace(self, shown=Csr(rows @ weights))

    def one_hot(self, labels: ArrayLike) -> Csr:
        return one_hot(labels, self.names)

    def phi_of(self, training_counts: Csr, run: Run) -> Csr:
        return likeliest_phi(self.members, training_counts, run)

    def topics(self, phi: Csr) -> Topics:
        return Topics(self.terms, phi, labels=tuple(self.names.tolist()), shown=self.shown)

    def record(
        self,
        recognise: Callable[[Chunk, Run], Chunk | None],
        shares: Transform | None = None,
        kind: Kind = "stored",
    ) -> Record:
        """Make the record of the training documents.

        Φ is estimated from the corpus that is scored.
        """

        def batches(corpus: Chunk, run: Run) -> Iterable[Batch]:
            topics = self.topics(self.phi_of(corpus.counts, run))
            return [_batch(corpus, shares(corpus, run) if shares else self.members, topics, kind)]

        return Record(self.members.shape[0], recognise, batches)

    def training_batches(self, training: Chunk, rows: object, members: Matrix) -> Iterable[Batch]:
        """Make the batches of training documents, with Φ pooled from their memberships."""
        phi = pool(Csr(members), training.counts)
        return [_batch(training, members, self.topics(phi), "stored")]


@dataclasses.dataclass(eq=False)
class ClusterInference:
    """Assigns new documents to clusters. Φ comes from the training documents, to avoid leakage."""

    clustering: Clustering
    assign: Transform
    recover_phi: Callable[[Run], Csr]
    # These notes are added wherever that Φ is used.
    caveats: Notes = dataclasses.field(default_factory=Notes)
    _recovered: Topics | None = dataclasses.field(default=None, init=False)

    def batches(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        topics = self._topics(run)  # fail early if Φ cannot be recovered
        return [_batch(chunk, self.assign(chunk, run), topics, "inferred")]

    def unseen(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.unseen(chunk, self._topics(run))]

    def some_phi(self) -> Matrix:
        return self._topics(Run.of()).phi

    def _topics(self, run: Run) -> Topics:
        run.notes.include(self.caveats)
        self._recovered = self._recovered or self.clustering.topics(self.recover_phi(run))
        return self._recovered


def with_kept_counts(
    clustering: Clustering, counts: Csr, assign: Transform, embeddings: object
) -> BuiltInSource:
    """Make the source of a model that keeps its documents' tidy counts, from which Φ follows."""
    record = clustering.record(
        lambda corpus, _: corpus if same_counts(corpus.counts, counts) else None
    )
    own = Chunk(counts, range(counts.shape[0]))
    return BuiltInSource(
        clustering.terms,
        ClusterInference(clustering, assign, lambda run: clustering.phi_of(counts, run)),
        dataclasses.replace(record, own=lambda run: record.batches(own, run)),
        embeddings_option(embeddings),
        KeptCountsCheck(lambda run: counts),
        _judges_theta(),
    )


def without_counts(
    clustering: Clustering,
    is_training: Callable[[Chunk], bool],
    embeddings: object,
    lacking: str = "the counts of its documents",
) -> BuiltInSource:
    """Make the source of a model whose Φ can be estimated only from its training corpus."""
    terms = clustering.terms
    record = clustering.record(lambda corpus, _: corpus if is_training(corpus) else None)
    inference = NoInference(terms, np.ones((1, terms.n_terms)), lacking)
    option = embeddings_option(embeddings)
    return BuiltInSource(terms, inference, record, option, notes=_judges_theta())


def _judges_theta() -> Notes:
    return Notes([note_of("judged-by-theta")])


def _batch(chunk: Chunk, theta: Matrix, topics: Topics, kind: Kind) -> Batch:
    return Batch.of(chunk, theta_of_members(theta, topics.phi, chunk.counts), topics, kind)
