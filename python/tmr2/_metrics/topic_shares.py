"""The share of each topic in groups of documents, with its interval and a test of change.

A share is the mean of Θ, so every document has the same weight. Shares are modelled as
quasi-binomial: a topic with mean m has the variance δ m (1 − m) between documents. The dispersion δ
is 1 for clusters, whose shares are plain proportions, and lower if documents mix topics.
"""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import special

from tmr2._base.arguments import require_memory
from tmr2._metrics.intervals import NORMAL_95
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix
from tmr2._tables.labels import Axis
from tmr2._tables.rows import Positions
from tmr2._tables.shares import row_sums, scale_rows

if TYPE_CHECKING:
    from pandas import DataFrame, Index


def shares_of(theta: Matrix, counts: Csr, are_memberships: bool = False) -> Matrix:
    """Return each document's topic shares, or zeros if they are unknown.

    The Θ of an empty document is only the prior, so it is unknown, unless Θ did not come from
    words.
    """
    is_known = np.isfinite(row_sums(theta)) if are_memberships else np.diff(counts.indptr) > 0
    return scale_rows(theta, is_known.astype(np.float64))


def membership_of(group_of: Positions, rows: Positions, shape: tuple[int, int]) -> Csr:
    """Make the matrix of groups × documents, given the group of each of these rows."""
    return Csr((np.ones(len(rows)), (group_of, rows)), shape=shape)


class GroupShares(NamedTuple):
    """Sums over each group's documents with known shares, as arrays of groups × topics."""

    n_documents: Floats  # in one column
    totals: Floats
    squares: Floats

    @classmethod
    def of(cls, shares: Matrix, members: Csr) -> Self:
        size = members.shape[0] * shares.shape[1]
        require_memory(200.0 * size, "the share of each topic in each group")
        squared = shares.power(2) if isinstance(shares, Csr) else np.square(shares)
        totals, squares = (as_matrix(members @ each, "theta") for each in (shares, squared))
        return cls((members @ (row_sums(shares) > 0))[:, None], totals, squares)

    @property
    def means(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.minimum(self.totals / self.n_documents, 1.0)

    def merged(self, groups: slice) -> Self:
        """Combine several groups into one."""
        return type(self)(*(sums[groups].sum(axis=0, keepdims=True) for sums in self))

    def intervals(self) -> tuple[Floats, Floats]:
        """Compute Wilson's 95% interval, with the effective sample size n / δ.

        A small group may have no document on a topic by chance, and then shows almost no variance.
        So its dispersion is at least the pooled dispersion of all groups.
        """
        observed, binomial = self._variations()
        pooled = _dispersion(observed.sum(axis=0), binomial.sum(axis=0))
        dispersion = np.maximum(np.where(binomial > 0, _dispersion(observed, binomial), 0), pooled)
        with np.errstate(divide="ignore", invalid="ignore"):
            means, pull = self.means, NORMAL_95**2 * dispersion / self.n_documents
            margin = np.sqrt(pull * means * (1 - means) + np.square(pull) / 4)
            low, high = ((means + pull / 2 + sign * margin) / (1 + pull) for sign in (-1, 1))
        return np.clip(low, 0, means), np.clip(high, means, 1)

    def z_of_last(self) -> Floats:
        """Return a z statistic for each topic's share in the last group against all other groups.

        This is the signed root of the likelihood ratio statistic. Under the null hypothesis it is
        close to standard normal even for a rare topic in a small group, where a Wald z has long
        tails.
        """
        whole, now, before = (self.merged(slice(*ends)) for ends in ((None,), (-1, None), (-1,)))
        deviance = 2 * sum(
            part.n_documents
            * (
                special.rel_entr(part.means, whole.means)
                + special.rel_entr(1 - part.means, 1 - whole.means)
            )
            for part in (now, before)
        )
        dispersion = np.maximum(_dispersion(*whole._variations()), 1e-9)
        [z] = np.sign(now.means - before.means) * np.sqrt(np.maximum(deviance, 0) / dispersion)
        return np.asarray(z)

    def table(
        self, groups: "Index", topics: Sequence[Hashable], labels: Sequence[str]
    ) -> "DataFrame":
        """Tabulate the shares, with a row for each group and topic."""
        import pandas as pd

        low, high = self.intervals()
        columns = {
            "label": Axis(tuple(labels) * len(groups)).to_index().array,
            "share": self.means.ravel(),
            "share_low": low.ravel(),
            "share_high": high.ravel(),
            "n_documents": self.n_documents.repeat(len(topics)).astype(np.int64),
        }
        ids = Axis(tuple(topics)).to_index("topic")
        levels = [groups.repeat(len(ids)), ids[np.tile(np.arange(len(ids)), len(groups))]]
        return pd.DataFrame(columns, pd.MultiIndex.from_arrays(levels))

    def _variations(self) -> tuple[Floats, Floats]:
        """Return each group's sum of squared deviations, and what that would be with δ = 1."""
        means = np.nan_to_num(self.means)
        observed = np.maximum(self.squares - self.totals * means, 0)
        return observed, np.maximum(self.n_documents - 1, 0) * means * (1 - means)


def _dispersion(observed: Floats, binomial: Floats) -> Floats:
    ratio = np.divide(observed, binomial, out=np.ones(observed.shape), where=binomial > 0)
    return np.minimum(ratio, 1.0)
