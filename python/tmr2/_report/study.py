"""All that one page reports."""

import dataclasses
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from tmr2._metrics.likelihood import Likelihood
from tmr2._metrics.score import NEGLIGIBLE_GAIN, Score
from tmr2._report.methods import Provenance

if TYPE_CHECKING:
    from pandas import DataFrame, Series


class SweepTable(NamedTuple):
    table: "DataFrame"
    recommended: int
    by: str
    has_peak: bool
    notes: tuple[str, ...]

    @property
    def gains_nothing(self) -> bool:
        return "gain" in self.table and not self.table["gain"].max() >= NEGLIGIBLE_GAIN


class Excerpts(NamedTuple):
    texts: "Series[Any]"  # of the scored documents, with their labels
    typical: Mapping[Hashable, int]  # the position there of each topic's most typical one


@dataclasses.dataclass(frozen=True)
class Study:
    """Tables stored in formats 1 to 3 lack gain, and all that came with it."""

    score: Score
    likelihood: Likelihood
    topics: "DataFrame"
    documents: "DataFrame"
    terms: "DataFrame"
    unknown_terms: "DataFrame | None"
    diversity: float
    provenance: Provenance | None
    groups: "DataFrame | None"
    comparison: "DataFrame | None"
    sweep: SweepTable | None
    excerpts: Excerpts | None
