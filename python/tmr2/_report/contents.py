"""What the report reads of a result.

The results call the report, so it states its needs here and does not import their classes. Stored
results are migrated to these forms when they load. A figure that a result lacks is an empty column,
and the report leaves out any column that is empty.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeAlias, TypedDict

from tmr2._base.notes import Note
from tmr2._fit.description import Description
from tmr2._metrics.likelihood import Likelihood
from tmr2._metrics.score import Score
from tmr2._report.text import is_outlier_bin
from tmr2._tables.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame, Series

MOST_ON_MAP = 48


class Procedure(TypedDict):
    """How an evaluation split the documents."""

    n_folds: int
    is_refitted: bool
    has_groups: bool
    seed: int
    splitter: str | None  # the name of the user's, or None if tmr2 made the splits
    is_sampled: bool  # whether the reference was found on a sample of some split
    is_agreement_held_out: bool  # whether label agreement is of the refits' test documents
    n_topics: tuple[int, int]  # the fewest and the most that a refit had
    improvement: Literal["repair", "merge"] | None  # what `improve` would do with the model
    options: dict[str, str]  # that the refits got beside the model's settings, as text


class Provenance(TypedDict):
    """How a result came about."""

    model: Description
    version: str
    # Of predictive R². Revision 1 had each model's own prior, phrases, no cap, and a baseline from
    # the test documents.
    revision: Literal[1, 2]
    n_term_folds: int | None
    n_groups: int  # of documents, each with its own Φ
    warnings: Sequence[Note]
    procedure: Procedure | None
    caveats: Sequence[str]  # where a stored result's columns differ from today's definitions


class Similarities(TypedDict):
    """How alike the largest topics are, for the map."""

    topics: list[Hashable]  # with the largest first
    cosines: Floats


class DiagnosticsLike(Protocol):
    """The result of `tmr2.diagnose` or `tmr2.evaluate`."""

    score: Score
    likelihood: Likelihood
    topics: "DataFrame"
    documents: "DataFrame"
    terms: "DataFrame"
    diversity: float
    label_agreement: float
    _n_labelled: int
    _gain_interval: tuple[float, float] | None
    _near_duplicates: Sequence[Sequence[Hashable]] | None  # None if they are not known
    _dominant_documents: Sequence[Hashable]  # those that the cap cuts by much
    _provenance: Provenance
    _typical_rows: Mapping[Hashable, Sequence[int]]
    _similarities: Similarities | None

    @property
    def refitted(self) -> bool: ...


# How a sweep chose: as docs/choosing.md describes, or "nothing" if no value has a gain. Sweeps of
# format 1 chose by "heldout" R².
Rule: TypeAlias = Literal["peak", "plateau", "best", "labels", "nothing", "heldout"]


class Recommendation(TypedDict):
    """A sweep's choice. Rows go by their labels in its table, and None stands for unknown."""

    rule: Rule
    row: Hashable
    best: Hashable  # the row with the best prediction
    n_topics: int
    alternatives: list[Hashable] | None  # the other rows that the documents cannot rule out
    n_scored: int  # how many rows have a score
    n_splits: int | None
    differ_in_preprocessing: bool
    stable_topics: tuple[int, int] | None  # how many come back, and of how many


class SweepLike(Protocol):
    """The result of `tmr2.sweep`."""

    table: "DataFrame"
    setting: str | tuple[str, ...]
    recommended: Any
    notes: tuple[Note, ...]
    _recommendation: Recommendation


class ChangesLike(Protocol):
    """The result of `tmr2.monitor`."""

    new_topics: "DataFrame"
    topics: "DataFrame"
    intervals: "DataFrame"
    periods: "DataFrame"
    notes: tuple[Note, ...]
    _typical_rows: Sequence[Sequence[int]]
    _model: Description
    _version: str


def is_agreement_held_out(result: DiagnosticsLike) -> bool:
    procedure = result._provenance["procedure"]
    return bool(procedure and procedure["is_agreement_held_out"])


def n_topics_of(result: DiagnosticsLike) -> int:
    """Count the topics as a user would: without a bin of outliers, and once for all groups."""
    has_outliers = any(map(is_outlier_bin, result.topics.index))
    return result.score.n_topics // result._provenance["n_groups"] - has_outliers


def real_topics(table: "DataFrame") -> "DataFrame":
    """Drop the bin of outliers, and the slots that a nonparametric model keeps for dead topics."""
    is_used = table.filter(["prevalence", "n_documents"]).sum(axis="columns") > 0
    is_live = is_used | table["nearest_topic"].notna()
    return table[is_live & ~table.index.map(is_outlier_bin).to_numpy(bool)]


def sizes_of(table: "DataFrame") -> "Series[float]":
    """Give each topic's share of the documents or, in an older result, of the words."""
    return table[first_with_figures(table, "share", "prevalence")]


def largest(table: "DataFrame", n_topics: int) -> "DataFrame":
    return table.nlargest(n_topics, first_with_figures(table, "share", "prevalence"))


def outliers_in(table: "DataFrame") -> "DataFrame":
    return table[table.index.map(is_outlier_bin).to_numpy(bool)]


def outlier_share(table: "DataFrame") -> float:
    """Give the size of the bin of outliers, or NaN if the model has none."""
    return float(sizes_of(outliers_in(table)).sum(min_count=1))


def has_figures(table: "DataFrame", column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def first_with_figures(table: "DataFrame", *columns: str) -> str:
    """Choose the first of these columns that is not empty, or else the last one."""
    return next((column for column in columns if has_figures(table, column)), columns[-1])
