"""Calibration: a prediction is blended with that of a model with no topics.

A model can know the subjects and still be too sure of single words. See docs/method.md.
"""

import dataclasses
from typing import Generic, TypeVar

from tmr2._data.arrays import Floats

Amount = TypeVar("Amount", float, Floats)


@dataclasses.dataclass(frozen=True)
class SquaredErrors(Generic[Amount]):
    """Sums of squares and products: of a whole corpus, or for each document, term or topic."""

    model: Amount  # r: the model's squared error
    cross: Amount  # x: its error times that of the model with no topics
    baseline: Amount  # b: the squared error of the model with no topics

    def calibrated(self, weight: float) -> Amount:
        """The squared error of the blend in which the model has this weight, λ."""
        rest = 1 - weight
        blend: Amount = weight**2 * self.model + 2 * weight * rest * self.cross
        return blend + rest**2 * self.baseline


def best_weight(totals: SquaredErrors[float]) -> float:
    """The λ from 0 to 1 with the least error."""
    curvature = totals.model + totals.baseline - 2 * totals.cross
    # The allowance for few documents can bend the error the other way. Its least is then at an end.
    if curvature <= 0:
        return float(totals.model < totals.baseline)
    return min(max((totals.baseline - totals.cross) / curvature, 0.0), 1.0)
