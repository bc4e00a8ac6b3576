"""Measure how well topics agree with the user's labels for all or some of the documents."""

import math
import reprlib
from collections.abc import Hashable, Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError, extra
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._fit.batch import Batch
from tmr2._fit.memberships import one_hot
from tmr2._metrics.topics import top_topics_of
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.per_document import DiagnosedDocuments, are_given, label_codes
from tmr2._tables.rows import Positions
from tmr2._tables.shares import mixture_of, normalize_rows, row_sums

# This marks the top topic of an excluded document. An empty document that is included has -1.
_DROPPED = -2
_N_PARTS = 10


class Agreement(NamedTuple):
    """The adjusted mutual information of top topics and labels, and the number of documents."""

    value: float = math.nan
    n_documents: int = 0

    @classmethod
    def over_folds(cls, folds: Iterable[Self]) -> Self:
        """Average the folds, weighted by documents.

        Refits have different topics, so cannot be pooled.
        """
        known = [fold for fold in folds if fold.n_documents]
        n_documents = sum(fold.n_documents for fold in known)
        total = sum(fold.value * fold.n_documents for fold in known)
        return cls(total / n_documents, n_documents) if known else cls()


def top_topics_in(batches: Iterable[Batch], rows: Positions, size: int, run: Run) -> Positions:
    """List the top topic of each document of a corpus, from tidy batches of some of its rows."""
    top_topics = np.full(size, _DROPPED, np.intp)
    for batch in batches:
        assert batch.theta is not None
        top = top_topics_of(batch.theta, run)
        # A topic is the same in every slice. Otherwise the slices alone would agree with the
        # labels.
        n_in_slice = batch.theta.shape[1] // batch.topics.n_slices
        has_words = np.diff(batch.rows.indptr) > 0
        top_topics[rows[batch.rows.ids]] = np.where(
            has_words, np.where(top < 0, top, top % n_in_slice), _DROPPED if run.drop_empty else -1
        )
    return top_topics


class KnownLabels(NamedTuple):
    codes: Positions  # each document's place in `names`, or -1 if it has no label
    names: tuple[Hashable, ...]
    are_numbers: bool = False  # true for numeric labels, unless they are categorical

    @classmethod
    def of(cls, given: object, documents: DiagnosedDocuments, notes: Notes) -> Self:
        with extra("sklearn"):  # fail before any fitting if it is missing
            import sklearn.metrics  # noqa: F401

        rows, values = documents.pair(given, "labels", notes, may_have_gaps=True)
        has_label = are_given(values)
        numbers, names = label_codes(values[has_label], "labels", notes)
        if not _can_agree(numbers):
            raise InputError(
                "labels must have at least two different values, and one value that two documents "
                f"share. It has {reprlib.repr(names.tolist())} for {len(numbers):,} documents."
            )
        codes = np.full(len(documents.is_scored), -1, np.intp)
        codes[rows[has_label]] = numbers
        if len(numbers) < len(codes):
            notes.add("partly-labelled", n_labelled=len(numbers), n_documents=len(codes))
        return cls(codes, tuple(map(_as_written, names.tolist())), names.dtype.kind in "iuf")

    def at(self, rows: Positions | NDArray[np.bool_]) -> Self:
        return self._replace(codes=self.codes[rows])

    def agreement(self, top_topics: NDArray[np.integer], notes: Notes) -> Agreement:
        """Compute the agreement. Documents without a top topic (-1) count as one more cluster.

        A model therefore cannot improve its agreement by leaving documents unassigned.
        """
        from sklearn.metrics import adjusted_mutual_info_score

        counted = (self.codes >= 0) & (top_topics != _DROPPED)
        codes, topics = self.codes[counted], top_topics[counted]
        if not _can_agree(codes):
            notes.add("few-labels")
            return Agreement()
        return Agreement(float(adjusted_mutual_info_score(codes, topics)), len(codes))

    def agreement_with(self, documents: Batch, run: Run) -> Agreement:
        """Compare the labels with the Θ of one batch that has all of their documents."""
        size = len(self.codes)
        return self.agreement(top_topics_in([documents], np.arange(size), size, run), run.notes)

    def jackknifed(self, top_topics: NDArray[np.integer]) -> Floats:
        """Find the agreement with each tenth of the documents left out in turn."""
        part_of = np.arange(len(self.codes)) % _N_PARTS
        kept = (part_of != part for part in range(_N_PARTS))
        return np.array([self.at(rows).agreement(top_topics[rows], Notes()).value for rows in kept])

    def by_topic(self, theta: Matrix) -> tuple[Floats, list[Hashable]]:
        """Return each topic's purity and most common label, or NaN and None if it has no labels."""
        has_label = one_hot(self.codes, np.arange(len(self.names)))
        shares = Csr(Csr(has_label.T @ normalize_rows(theta)).T).sorted_indices()
        totals, commonest = row_sums(shares), np.ravel(shares.argmax(axis=1))
        most = shares.max(axis=1).toarray().ravel()
        purity = np.divide(most, totals, out=np.full(len(totals), np.nan), where=totals > 0)
        pairs = zip(commonest.tolist(), totals, strict=True)
        return purity, [self.names[at] if total else None for at, total in pairs]

    def means(self, shares: Matrix) -> tuple[Floats, float]:
        """Average numeric labels: for each topic by its shares, and over all labelled documents."""
        has_label = self.codes >= 0
        values = np.where(has_label, np.array(self.names, np.float64)[self.codes], 0.0)
        with np.errstate(invalid="ignore"):
            by_topic = mixture_of(shares, values) / mixture_of(shares, has_label * 1.0)
            return by_topic, float(values[has_label].mean())


def _can_agree(codes: Positions) -> bool:
    """Return whether agreement is meaningful: the labels are neither all equal nor all distinct."""
    return 1 < len(np.unique(codes)) < len(codes)


def _as_written(label: Hashable) -> Hashable:
    """Restore an integer label that became a float because its column had missing values."""
    return int(label) if isinstance(label, float) and label.is_integer() else label
