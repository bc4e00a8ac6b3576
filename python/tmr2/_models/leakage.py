"""Leakage checks, which detect training documents that are passed as unseen documents.

Each check yields the corpus unchanged, chunk by chunk, and raises an error at its end.
"""

import collections
import dataclasses
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Self, TypeAlias

import numpy as np
from scipy import special

from tmr2._base.arguments import require_room_for_blas
from tmr2._base.errors import TrainingDocumentsError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.shares import row_sums, with_data

# A check yields a corpus unchanged, and then raises an error if it was the training corpus.
LeakCheck: TypeAlias = Callable[[Iterable[Chunk], Run], Iterator[Chunk]]

# Duplicates put some training documents into any sample. This much more than that indicates
# leakage.
_SUSPECT_SHARE = 0.2
_BEYOND_DOUBT = 1e-4  # the p-value for that many duplicates
# Totals are compared on this many of the most frequent terms.
_N_COMPARED = 1000
# Other documents differ from the totals by about their sampling variance, which is 1 on this scale.
_TOTALS_TOLERANCE = 0.1
_EXACT_TOLERANCE = 2e-3
_LEAST_FREEDOM = 20
_UNDERFLOWED = 1 / 8
_N_HASHES = 6
# A corpus with under this share of the model's tokens can be the training corpus only if it was
# trained on repeatedly.
_FAR_FEWER = 0.25
# Documents are form letters if they typically differ from a neighbour by less than the first share.
# The second share allows for rounding in exact duplicates.
_FORM_LETTERS, _LEAST_FREE_SHARE = 0.3, 1e-3

# To reject a corpus, new documents must be expected to show this many surprises, and it must show
# almost none.
_ENOUGH = 24

_EXCUSED_SHARE = 0.02

# A term occurs in new text as if its count were lower by this much (absolute discounting).
_DISCOUNT = 0.75

# An estimated total may have this relative error.
_MARGIN = 0.1

# The rarest term of a topic may have a count of up to this number.
_MOST_MULTIPLE = 100


def not_unseen(finding: str = "these are the model's training documents") -> TrainingDocumentsError:
    return TrainingDocumentsError(
        f"{finding}, so a predictive or held-out score would be biased upward. Pass documents "
        "that the model has not seen, or use tmr2.cross_validate. To skip this check, pass "
        'documents="new".'
    )


def is_training(leak_check: LeakCheck, chunks: Iterable[Chunk], run: Run) -> bool:
    """Return whether these are exactly the training values, and not just the same documents."""
    if isinstance(leak_check, TermTotalsCheck):
        leak_check = dataclasses.replace(leak_check, tolerance=_EXACT_TOLERANCE)
    try:
        collections.deque(leak_check(chunks, run), maxlen=0)
    except TrainingDocumentsError:
        return True
    return False


@dataclasses.dataclass(frozen=True)
class KeptCountsCheck:
    """The check for a model that keeps its documents. It detects any subset, in any order."""

    counts: Callable[[Run], Csr]
    # This converts other counts to the form in which the model would have kept them.
    as_kept: Callable[[Csr], Csr] | None = None

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        kept, repeats = np.unique(_fingerprints(self.counts(run)), return_counts=True)
        n_documents, n_met = 0, np.zeros_like(repeats)  # matches per kept document
        for chunk in chunks:
            fingerprints = _fingerprints(
                self.as_kept(chunk.counts) if self.as_kept else chunk.counts
            )
            known = fingerprints[np.isin(fingerprints, kept)]
            np.add.at(n_met, np.searchsorted(kept, known), 1)
            n_documents += len(fingerprints)
            yield chunk
        if not (n_known := int(n_met.sum())):
            return
        # A new document is a duplicate about as often as a training document is.
        by_chance = repeats[repeats > 1].sum() / repeats.sum()
        margin = _SUSPECT_SHARE + 2 * np.sqrt(by_chance * (1 - by_chance) / n_documents)
        is_beyond_chance = n_known / n_documents > by_chance + margin
        tail = special.bdtrc(n_known - 1, n_documents, min(by_chance + 1 / repeats.sum(), 1))
        finding = (
            f"{n_known:,} of these {n_documents:,} documents are among the model's training "
            "documents"
        )
        if n_known == n_documents and np.array_equal(n_met, repeats):
            raise not_unseen()
        if is_beyond_chance and tail < _BEYOND_DOUBT:
            raise not_unseen() if n_known == n_documents else not_unseen(finding)
        if is_beyond_chance:
            run.notes.add("seen-documents", n_seen=n_known, n_documents=n_documents)


def row_fingerprints(counts: Csr) -> Floats:
    """Hash each row of tidy counts to a number, so that equal rows get equal numbers."""
    return np.asarray(counts @ np.random.default_rng(0).random(counts.shape[1]))


def _fingerprints(counts: Csr) -> Floats:
    """Return the fingerprints of the documents that have words."""
    return row_fingerprints(counts)[np.diff(counts.indptr) > 0]


@dataclasses.dataclass(frozen=True)
class TermTotalsCheck:
    """The check for a model whose topics add up to each term's total count in training.

    Online training gives each minibatch its own weight. So the test is whether some weighting of
    the corpus's minibatches reproduces the totals.
    """

    totals: Floats
    minibatch_size: int | None = None
    tolerance: float = _TOTALS_TOLERANCE

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        terms = np.argsort(-self.totals)[:_N_COMPARED]
        size, minibatches = self.minibatch_size or 2**62, dict[int, Floats]()
        mass = squares = free_squares = 0.0
        for chunk in chunks:
            counts = chunk.weighted.counts[:, terms]
            own = np.square(counts.data).sum()
            mass, squares = mass + counts.data.sum(), squares + own
            free_squares += own * _free_share(counts)
            first = chunk.ids[0]
            for start in range(-(first % size), len(chunk), size):
                # Later minibatches are pooled, because with enough free weights any totals would
                # fit.
                minibatch = min((first + start) // size, len(terms) // 4)
                span = slice(*counts.indptr[[max(start, 0), min(start + size, len(chunk))]])
                own_totals = np.bincount(counts.indices[span], counts.data[span], len(terms))
                minibatches[minibatch] = minibatches.get(minibatch, 0.0) + own_totals
            yield chunk
        # Fractional values, such as TF-IDF, vary less than counts do, and form letters hardly vary
        # at all.
        variance = min(free_squares / mass, 1) if mass else 0
        # Toolkits lose the tokens of terms whose weights underflow, so some terms may mismatch.
        # Form letters get no such allowance, because they differ in only a few terms.
        excused, tolerance = _UNDERFLOWED, self.tolerance * variance
        if free_squares < _FORM_LETTERS * squares:
            excused = 0
        elif mass < _FAR_FEWER * self.totals[terms].sum():  # too few to detect form letters
            excused, tolerance = 0, tolerance / 10
        if variance and _misfit(self.totals[terms], minibatches, excused) < tolerance:
            raise not_unseen()


def _free_share(counts: Csr) -> float:
    """Return the share of the squared counts in which form letters differ, or 1 for other texts."""
    counts = counts[:: counts.shape[0] // _N_COMPARED + 1]
    if len(rows := np.flatnonzero(np.diff(counts.indptr))) < 2:
        return 1.0
    # MinHash sorts letters of the same form next to each other.
    hashes = np.random.default_rng(0).random((_N_HASHES, counts.shape[1]))
    keys = [np.minimum.reduceat(each[counts.indices], counts.indptr[rows]) for each in hashes]
    ordered = counts[rows[np.lexsort(keys)]]
    sizes, gaps = row_sums(ordered.power(2)), row_sums((ordered[1:] - ordered[:-1]).power(2))
    shares = np.pad(gaps / (sizes[1:] + sizes[:-1]), 1, constant_values=1)
    share = float(np.median(np.minimum(shares[1:], shares[:-1])))
    return max(share, _LEAST_FREE_SHARE) if share < _FORM_LETTERS else 1.0


def _misfit(totals: Floats, minibatches: dict[int, Floats], excused: float) -> float:
    """Return χ² per remaining degree of freedom, under the best weighting of the minibatches."""
    columns = np.column_stack(list(minibatches.values()))
    observed = columns.sum(axis=1)
    n_excused = int(np.count_nonzero(observed) * excused)
    freedom = np.count_nonzero(observed) - n_excused - len(minibatches)
    if freedom < _LEAST_FREEDOM or not 0 < totals.sum() < np.inf:
        return np.inf
    expected = np.maximum(totals, 0) * (observed.sum() / totals.sum())
    deviations = np.sqrt(np.maximum(expected, observed) + 1e-9)
    columns, expected = columns / deviations[:, None], expected / deviations
    kept = np.arange(len(observed))
    require_room_for_blas()
    for _ in range(3):
        weights = np.linalg.lstsq(columns[kept], expected[kept], rcond=None)[0]
        squares = np.square(columns @ weights - expected)
        kept = np.argsort(squares)[: len(observed) - n_excused]
    return float(squares[kept].sum() / freedom)


@dataclasses.dataclass(frozen=True)
class RareTermsCheck:
    """Detects any subset of the training documents, in any order, by the rare training terms.

    New documents use some rare terms more often than the whole training corpus did, and contain
    words that training lacked. A sample of the training documents does neither.
    """

    totals: Floats  # each term's integer count in training
    counts_documents: bool = False  # whether the totals count documents instead of tokens
    # This says whether the totals may include test documents, as a dictionary's totals often do. If
    # so, only a corpus that includes all of their documents is rejected.
    may_cover_more: bool = False

    @classmethod
    def near(cls, totals: Floats) -> Self | None:
        """Make the check from approximate totals, or return None if they are not near integers."""
        seen = totals[totals > 0.5]
        if not len(seen) or not np.isfinite(seen.sum()):
            return None
        rare = seen[seen <= np.median(seen)]
        is_whole = np.quantile(abs(rare - rare.round()), 0.9) < 0.2
        return cls(totals.round()) if is_whole and totals.min() > -0.5 else None

    @classmethod
    def of_smoothed(cls, lengths: Floats | None, theta: Floats, phi: Floats) -> Self | None:
        """Make the check for a Gibbs sampler's topics, which are its counts plus a prior."""
        if lengths is None:
            return None
        with np.errstate(all="ignore"):  # the kernels report invalid values later
            tokens = np.einsum("d,dk->k", lengths, theta)
            unsmoothed = phi - phi.min(axis=1)[:, None]
            masses = row_sums(unsmoothed)
            return cls.near(np.einsum("k,kv->v", tokens / np.where(masses, masses, 1), unsmoothed))

    @classmethod
    def of_pooled(cls, phi: Matrix) -> Self | None:
        """Make the check for topics that are proportional to their documents' pooled counts."""
        phi = Csr(phi)
        rows = [as_whole(row) for row in np.split(phi.data, phi.indptr[1:-1]) if len(row)]
        counts = [row for row in rows if row is not None]
        if not rows or len(counts) < len(rows):
            return None
        return cls(np.asarray(with_data(phi, np.concatenate(counts)).sum(axis=0)))

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        observed, has_every_word = np.zeros(len(self.totals)), True
        for chunk in chunks:
            weights = None if self.counts_documents else chunk.counts.data
            observed += np.bincount(chunk.counts.indices, weights, len(observed))
            # Ready-made counts may already have lost their unknown words.
            has_every_word &= chunk.texts is not None and not chunk.left_out.unknown
            yield chunk
        self.require_unseen(observed, has_every_word)

    def require_unseen(self, observed: Floats, has_every_word: bool = False) -> None:
        """Raise an error if these ``observed`` totals come from training documents."""
        if not (observed.sum() > 0 and self.totals.sum() > 0):
            return
        scale = float(observed.sum() / self.totals.sum())
        totals, n_terms = np.unique(self.totals[self.totals > 0], return_counts=True)

        more = special.pdtrc(totals * (1 + _MARGIN), scale * (totals - _DISCOUNT))
        n_expected = float((n_terms * more).sum())
        n_found = np.count_nonzero(observed > self.totals * (1 + _MARGIN))
        evidence = n_expected + self._evidence_of_singletons(observed, scale, has_every_word)
        is_sample = evidence >= _ENOUGH and n_found <= _EXCUSED_SHARE * n_expected
        if is_sample and not self.may_cover_more:
            raise not_unseen(
                "their rare words show that these are among the model's training documents"
            )

        fewer = special.pdtr(np.ceil(totals * (1 - _MARGIN)) - 1, scale * totals)
        n_expected = float((n_terms * fewer).sum())
        n_found = np.count_nonzero(observed < self.totals * (1 - _MARGIN))
        if n_expected >= _ENOUGH and n_found <= _EXCUSED_SHARE * n_expected:
            raise not_unseen(
                "their rare words show that these include the model's training documents"
            )

    def _evidence_of_singletons(
        self, observed: Floats, scale: float, has_every_word: bool
    ) -> float:
        """Return the Good-Turing log-likelihood ratio of a training sample to new text."""
        in_sample = scale * np.count_nonzero(self.totals == 1)
        in_new_text = scale * 2 * np.count_nonzero(self.totals == 2)
        if not (in_sample and in_new_text):
            return 0.0
        n_found = float(observed[self.totals == 1].sum())
        ratio = n_found * math.log(in_sample / in_new_text) + in_new_text - in_sample
        # The estimates can fail for long, bursty documents, and where Zipf's law does not hold.
        if ratio < 2 or not 0.5 < n_found / in_sample < 2:
            return 0.0
        # New text has about as many unknown tokens as a training sample has singletons.
        return ratio + in_sample * has_every_word


def as_whole(values: Floats) -> Floats | None:
    """Return the smallest integers proportional to these positive values, or None."""
    for least in range(1, _MOST_MULTIPLE + 1):
        scaled: Floats = values * (least / values.min())
        if np.allclose(scaled, scaled.round(), rtol=2e-7, atol=0):
            return scaled.round()
    return None
