"""One table with a row for each document, from which every interval is made."""

import dataclasses
from collections.abc import Iterable
from typing import Self

import numpy as np

from tmr2._data.arrays import Csr, Floats
from tmr2._data.shares import proportions
from tmr2._metrics.calibration import SquaredErrors
from tmr2._metrics.margins import Margins
from tmr2._metrics.ratio import Ratio


@dataclasses.dataclass(frozen=True)
class DocumentTable:
    """Each document's part in the sums of docs/method.md."""

    length: Floats  # n_d
    residual: Floats  # r_d: the squared distance from its prediction
    spread: Floats  # t_d: from the mean document
    baseline: Floats  # b_d: from the prediction of a model with no topics
    noise: Floats  # e_d: what chance alone adds to r_d
    # What a predictive residual is calibrated from. For any other, both are the residual itself.
    uncalibrated: Floats
    cross: Floats  # x_d

    @classmethod
    def of(cls, counts: Csr, margins: Margins, residual: Floats, spread_factor: float) -> Self:
        """For the tidy counts of a whole corpus."""
        length, squares, totals = margins.lengths, margins.document_squares, margins.totals
        overlap, squared_totals = counts @ totals, float((totals * totals).sum())

        def distance(scale: Floats | float) -> Floats:
            """From a multiple of the term totals."""
            expanded: Floats = squares - 2 * scale * overlap + scale * scale * squared_totals
            return spread_factor * np.maximum(expanded, 0.0)

        n_tokens = float(length.sum()) or 1.0
        lone_noise = length * (1 - squared_totals / n_tokens / n_tokens)
        noise = np.divide(length * length - squares, length - 1, out=lone_noise, where=length >= 2)
        spread, baseline = distance(1 / len(length)), distance(proportions(length))
        return cls(length, residual, spread, baseline, noise, residual, residual)

    @classmethod
    def join(cls, tables: Iterable[Self]) -> Self:
        columns = zip(*(vars(table).values() for table in tables), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def errors(self) -> SquaredErrors[Floats]:
        return SquaredErrors(self.uncalibrated, self.cross, self.baseline)

    @property
    def total_errors(self) -> SquaredErrors[float]:
        return SquaredErrors(*(float(column.sum()) for column in vars(self.errors).values()))

    def calibrated(self, weight: float) -> Self:
        return dataclasses.replace(self, residual=np.maximum(self.errors.calibrated(weight), 0.0))

    def is_paired_with(self, other: Self) -> bool:
        """Whether both are of the same counts, up to the order of terms."""
        return len(self.spread) == len(other.spread) and np.allclose(self.spread, other.spread)

    @property
    def unexplained(self) -> Ratio:
        """1 − R²."""
        return Ratio(self.residual, self.spread)
