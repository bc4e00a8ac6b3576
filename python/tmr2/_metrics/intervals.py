"""The uncertainty of a ratio of two sums over documents, such as 1 − R² or a difference in R²."""

import dataclasses
import math

import numpy as np

from tmr2._tables.arrays import Floats

NORMAL_95 = 1.959963984540054
# Above this share of the denominator in one document, the normal interval covers too rarely.
_HEAVY_SHARE = 0.04
_N_RESAMPLES = 2000
# So many of the largest documents are resampled singly, and the others in as many pools.
_N_SINGLE = 1000


@dataclasses.dataclass(frozen=True)
class Ratio:
    """A ratio of two sums over two or more documents, with a positive denominator."""

    numerators: Floats
    denominators: Floats

    @property
    def value(self) -> float:
        return float(self.numerators.sum() / self.denominators.sum())

    @property
    def standard_error(self) -> float:
        """The ratio's standard error, by the delta method."""
        size = len(self.numerators)
        deviations = np.square(self.numerators - self.value * self.denominators).sum()
        return math.sqrt(size / (size - 1) * deviations) / float(self.denominators.sum())

    @property
    def largest_share(self) -> float:
        return float(self.denominators.max() / self.denominators.sum())

    @property
    def is_heavy_tailed(self) -> bool:
        return self.largest_share > _HEAVY_SHARE

    def interval(self) -> tuple[float, float]:
        """The 95% interval: the normal one or, for heavy tails, the studentised bootstrap's."""
        value, error = self.value, self.standard_error
        if not (self.is_heavy_tailed and error):
            return value - NORMAL_95 * error, value + NORMAL_95 * error
        error = float(_jackknife(self.numerators, self.denominators)[1])
        with np.errstate(divide="ignore", invalid="ignore"):
            values, errors = _jackknife(*self._resamples())
            # A resample of one document has no error but rounding's, and so bounds nothing.
            pivots = (values - value) / np.where(errors < 1e-9 * error, 0.0, errors)
        pivots[np.isnan(pivots)] = 0
        low, high = np.quantile(pivots, [0.025, 0.975], method="nearest").tolist()
        return value - high * error, value - low * error

    def _resamples(self) -> tuple[Floats, Floats]:
        # Sorted, so that the order of the corpus does not matter.
        order = np.lexsort((self.numerators, -self.denominators))
        ranks = np.arange(len(order))
        pools = np.minimum(ranks, _N_SINGLE + ranks % _N_SINGLE)
        size = int(pools.max()) + 1
        draws = np.random.default_rng(0).integers(size, size=(_N_RESAMPLES, size))

        def drawn(part: Floats) -> Floats:
            return np.bincount(pools, part[order]).astype(np.float64)[draws]

        return drawn(self.numerators), drawn(self.denominators)


def _jackknife(numerators: Floats, denominators: Floats) -> tuple[Floats, Floats]:
    """The ratio and its standard error, along the last axis.

    A large document pulls the ratio towards its own. So the delta method, unlike this, understates
    how far off it lies.
    """
    totals = denominators.sum(axis=-1, keepdims=True)
    values = numerators.sum(axis=-1, keepdims=True) / totals
    shifts = (numerators - values * denominators) / (totals - denominators)
    return values[..., 0], shifts.std(axis=-1) * math.sqrt(numerators.shape[-1] - 1)
