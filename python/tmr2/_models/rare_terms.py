"""Tells any part of the training documents, in any order, by the terms that training saw seldom.

New documents use some of those more often than all the training documents did, and hold words
that training lacked. A sample of the training documents does neither.
"""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import Self

import numpy as np
from scipy import special

from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._models.traces import not_unseen
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.shares import row_sums, with_data

# So many surprises must be expected of new documents, and as good as none found.
_ENOUGH = 24
_EXCUSED_SHARE = 0.02
# A term recurs in new text as if it had been seen this much less often (absolute discounting).
_DISCOUNT = 0.75
# Of a total that was estimated.
_MARGIN = 0.1
# The rarest term of a topic may have been seen up to so many times.
_MOST_MULTIPLE = 100


@dataclasses.dataclass(frozen=True)
class RareTermsCheck:
    """A `LeakCheck`."""

    totals: Floats  # whole numbers: how often training saw each term
    counts_documents: bool = False  # in place of tokens

    @classmethod
    def near(cls, totals: Floats) -> Self | None:
        """From totals that a model gives up to a small error, if they are whole numbers."""
        seen = totals[totals > 0.5]
        if not len(seen) or not np.isfinite(seen.sum()):
            return None
        rare = seen[seen <= np.median(seen)]
        is_whole = np.quantile(abs(rare - rare.round()), 0.9) < 0.2
        return cls(totals.round()) if is_whole and totals.min() > -0.5 else None

    @classmethod
    def of_smoothed(cls, lengths: Floats | None, theta: Floats, phi: Floats) -> Self | None:
        """For a sampler's topics, which are its counts plus a prior."""
        if lengths is None:
            return None
        with np.errstate(all="ignore"):  # bad values are for the computation to name
            tokens = np.einsum("d,dk->k", lengths, theta)
            unsmoothed = phi - phi.min(axis=1)[:, None]
            masses = row_sums(unsmoothed)
            return cls.near(np.einsum("k,kv->v", tokens / np.where(masses, masses, 1), unsmoothed))

    @classmethod
    def of_pooled(cls, phi: Matrix) -> Self | None:
        """For topics that are their documents' counts, each times a factor."""
        phi = Csr(phi)
        rows = [as_whole(row) for row in np.split(phi.data, phi.indptr[1:-1]) if len(row)]
        counts = [row for row in rows if row is not None]
        if not rows or len(counts) < len(rows):
            return None
        return cls(np.asarray(with_data(phi, np.concatenate(counts)).sum(axis=0)))

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        found, has_every_word = np.zeros(len(self.totals)), True
        for chunk in chunks:
            weights = None if self.counts_documents else chunk.counts.data
            found += np.bincount(chunk.counts.indices, weights, len(found))
            # Counts may have lost their unknown words before they came here.
            has_every_word &= chunk.texts is not None and not chunk.left_out.unknown
            yield chunk
        self.require_unseen(found, has_every_word)

    def require_unseen(self, found: Floats, has_every_word: bool = False) -> None:
        """``found`` has the totals of a corpus."""
        if not (found.sum() > 0 and self.totals.sum() > 0):
            return
        scale = float(found.sum() / self.totals.sum())
        totals, n_terms = np.unique(self.totals[self.totals > 0], return_counts=True)

        more = special.pdtrc(totals * (1 + _MARGIN), scale * (totals - _DISCOUNT))
        n_expected = float((n_terms * more).sum())
        n_found = np.count_nonzero(found > self.totals * (1 + _MARGIN))
        evidence = n_expected + self._evidence_of_singletons(found, scale, has_every_word)
        if evidence >= _ENOUGH and n_found <= _EXCUSED_SHARE * n_expected:
            raise not_unseen("by their rare words, these are among the model's training documents")

        fewer = special.pdtr(np.ceil(totals * (1 - _MARGIN)) - 1, scale * totals)
        n_expected = float((n_terms * fewer).sum())
        n_found = np.count_nonzero(found < self.totals * (1 - _MARGIN))
        if n_expected >= _ENOUGH and n_found <= _EXCUSED_SHARE * n_expected:
            raise not_unseen("by their rare words, these include the model's training documents")

    def _evidence_of_singletons(self, found: Floats, scale: float, has_every_word: bool) -> float:
        """The log-likelihood ratio for a sample, by Good and Turing's estimates for new text."""
        in_sample = scale * np.count_nonzero(self.totals == 1)
        in_new_text = scale * 2 * np.count_nonzero(self.totals == 2)
        if not (in_sample and in_new_text):
            return 0.0
        n_found = float(found[self.totals == 1].sum())
        ratio = n_found * math.log(in_sample / in_new_text) + in_new_text - in_sample
        # Long documents come in bursts, and where Zipf's law fails, so may the estimates.
        if ratio < 2 or not 0.5 < n_found / in_sample < 2:
            return 0.0
        # New text has as many unknown tokens as a sample has of these.
        return ratio + in_sample * has_every_word


def as_whole(values: Floats) -> Floats | None:
    """The smallest whole numbers in the proportions of these positive values, if there are any."""
    for least in range(1, _MOST_MULTIPLE + 1):
        scaled: Floats = values * (least / values.min())
        if np.allclose(scaled, scaled.round(), rtol=2e-7, atol=0):
            return scaled.round()
    return None
