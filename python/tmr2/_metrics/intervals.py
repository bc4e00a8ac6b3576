"""The uncertainty of a ratio of two sums over documents, such as 1 − R² or a difference in R²."""

import dataclasses
import math
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._tables.arrays import Floats

NORMAL_95 = 1.959963984540054
# If one document exceeds this share of the denominator, the normal interval has too little
# coverage.
_HEAVY_SHARE = 0.04
_N_RESAMPLES = 2000
_N_IN_TAIL = _N_RESAMPLES // 40  # the 2.5% beyond each end
# This many of the largest documents are resampled individually, and the rest in as many pools.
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
        return float(_standard_errors(self.numerators, self.denominators))

    @property
    def largest_share(self) -> float:
        return float(self.denominators.max() / self.denominators.sum())

    @property
    def is_heavy_tailed(self) -> bool:
        return bool(_are_heavy_tailed(self.denominators))

    def interval(self, by_fold: Collection[float] = ()) -> tuple[float, float]:
        """Find the 95% interval over the documents or, if it is wider, over the folds' own ratios.

        The documents measure the uncertainty for these fits. Only the folds measure how much other
        fits would differ.
        """
        [(low, high)] = intervals(self.numerators[None], self.denominators[None], Run(1)).tolist()
        margin = math.prod(between_folds(by_fold))
        return (
            (self.value - margin, self.value + margin) if 2 * margin > high - low else (low, high)
        )


def between_folds(values: Collection[float]) -> tuple[float, float]:
    """Return the standard error of the folds' mean and its t quantile, or zeros for one fold."""
    known = [value for value in values if not math.isnan(value)]
    if len(known) < 2:
        return 0.0, 0.0
    error = float(np.std(known, ddof=1)) / math.sqrt(len(known))
    return error, float(special.stdtrit(len(known) - 1, 0.975))


def intervals(numerators: Floats, denominators: Floats, run: Run) -> Floats:
    """Compute the 95% interval of each row's ratio.

    The interval is normal or, for heavy tails, comes from the studentised bootstrap.
    """
    ratios = numerators.sum(axis=1) / denominators.sum(axis=1)
    errors = _standard_errors(numerators, denominators)
    bounds: Floats = ratios[:, None] + np.outer(errors, [-NORMAL_95, NORMAL_95])
    is_heavy = _are_heavy_tailed(denominators) & (errors != 0)
    if is_heavy.any():
        bounds[is_heavy] = _bootstrap(numerators[is_heavy], denominators[is_heavy], run)
    return bounds


def _are_heavy_tailed(denominators: Floats) -> NDArray[np.bool_]:
    return np.asarray(denominators.max(axis=-1) / denominators.sum(axis=-1) > _HEAVY_SHARE)


def _standard_errors(numerators: Floats, denominators: Floats) -> Floats:
    """Compute standard errors by the delta method, along the last axis."""
    size, totals = numerators.shape[-1], denominators.sum(axis=-1)
    ratios = (numerators.sum(axis=-1) / totals)[..., None]
    deviations = np.square(numerators - ratios * denominators).sum(axis=-1)
    return np.asarray(np.sqrt(size / (size - 1) * deviations) / totals)


def _bootstrap(numerators: Floats, denominators: Floats, run: Run) -> Floats:
    totals = denominators.sum(axis=1, keepdims=True)
    ratios = numerators.sum(axis=1, keepdims=True) / totals
    # Use the jackknife. A large document pulls the ratio towards its own value, so the delta method
    # would understate its deviation.
    shifts = (numerators - ratios * denominators) / (totals - denominators)
    errors = shifts.std(axis=1, keepdims=True) * math.sqrt(numerators.shape[1] - 1)

    units = _pooled(numerators, denominators)
    size = units.shape[1]
    draws = np.random.default_rng(0).integers(size, size=(_N_RESAMPLES, size))
    pivots = core.pivot_bounds(units, np.hstack([ratios, errors]), draws, _N_IN_TAIL, run)
    return np.asarray(ratios - pivots[:, ::-1] * errors)


def _pooled(numerators: Floats, denominators: Floats) -> Floats:
    """Return the resampling units, with the shape rows × units × (numerator, denominator)."""
    # Sorting makes the result independent of the order of the corpus.
    order = np.lexsort((numerators, -denominators))
    parts = np.stack([np.take_along_axis(p, order, 1) for p in (numerators, denominators)], axis=2)
    units = parts[:, : 2 * _N_SINGLE].copy()
    for start in range(2 * _N_SINGLE, parts.shape[1], _N_SINGLE):
        smaller = parts[:, start : start + _N_SINGLE]
        units[:, _N_SINGLE : _N_SINGLE + smaller.shape[1]] += smaller
    return units
