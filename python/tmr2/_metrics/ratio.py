"""The uncertainty of a ratio of two sums over documents, such as 1 − R² or a difference in R²."""

import dataclasses

import numpy as np

from tmr2._data.arrays import Floats

NORMAL_95 = 1.959963984540054
# Above this share of the denominator in one document, the normal interval covers too rarely.
_HEAVY_SHARE = 0.04
_N_RESAMPLES = 2000
# So many of the largest documents are resampled singly, and the others in as many pools.
_N_SINGLE = 1000


@dataclasses.dataclass(frozen=True)
class Ratio:
    """For two or more documents, with a positive denominator."""

    numerators: Floats
    denominators: Floats

    @property
    def value(self) -> float:
        return float(self.numerators.sum() / self.denominators.sum())

    @property
    def standard_error(self) -> float:
        """By the delta method."""
        return float(_estimate(self.numerators, self.denominators)[1])

    @property
    def largest_share(self) -> float:
        return float(self.denominators.max() / self.denominators.sum())

    @property
    def is_heavy_tailed(self) -> bool:
        return self.largest_share > _HEAVY_SHARE

    def interval(self) -> tuple[float, float]:
        """At 95%: the normal one or, for heavy tails, that of the studentised bootstrap."""
        value, error = self.value, self.standard_error
        low, high = self._pivots() if self.is_heavy_tailed and error else (-NORMAL_95, NORMAL_95)
        return value - high * error, value - low * error

    def _pivots(self) -> tuple[float, float]:
        # Sorted, so that the order of the corpus does not matter.
        order = np.lexsort((self.numerators, -self.denominators))
        ranks = np.arange(len(order))
        pools = np.minimum(ranks, _N_SINGLE + ranks % _N_SINGLE)
        parts = [
            np.bincount(pools, part[order]).astype(np.float64)
            for part in (self.numerators, self.denominators)
        ]
        size = len(parts[0])
        draws = np.random.default_rng(0).integers(size, size=(_N_RESAMPLES, size))
        with np.errstate(divide="ignore", invalid="ignore"):
            values, errors = _estimate(*(part[draws] for part in parts))
            # A resample of one document has no error but rounding's, and so bounds nothing.
            errors[errors < 1e-9 * self.standard_error] = 0
            pivots = (values - self.value) / errors
        pivots[np.isnan(pivots)] = 0
        low, high = np.quantile(pivots, [0.025, 0.975], method="nearest")
        return float(low), float(high)


def _estimate(numerators: Floats, denominators: Floats) -> tuple[Floats, Floats]:
    """The ratio and its standard error, along the last axis."""
    size, totals = numerators.shape[-1], denominators.sum(axis=-1)
    values = numerators.sum(axis=-1) / totals
    deviations = np.square(numerators - values[..., None] * denominators).sum(axis=-1)
    return values, np.sqrt(size / (size - 1) * deviations) / totals
