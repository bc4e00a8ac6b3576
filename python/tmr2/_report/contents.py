"""The parts of a result that the report reads.

The result classes import the report, so it declares protocols here instead of importing them.
Stored results are migrated to these forms when they load. A metric that a result lacks is an empty
column, and the report omits empty columns.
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
    splitter: str | None  # the name of the user's splitter, or None
    is_sampled: bool  # whether the reference model used a sample of some split
    is_agreement_held_out: bool  # whether label agreement uses the refits' test documents
    n_topics: tuple[int, int]  # the minimum and maximum over the refits
    improvement: Literal["repair", "merge"] | None  # what `improve` would do with the model
    options: dict[str, str]  # the refits' options besides the model's settings, as text


class Provenance(TypedDict):
    """How a result was produced."""

    model: Description
    version: str
    # The revision of predictive R². Revision 1 used each model's own prior, included phrases, had
    # no cap, and took its baseline from the test documents.
    revision: Literal[1, 2]
    n_term_folds: int | None
    n_groups: int  # slices of the documents, each with its own Φ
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
    _dominant_documents: Sequence[Hashable]  # documents that the cap reduces strongly
    _provenance: Provenance
    _typical_rows: Mapping[Hashable, Sequence[int]]
    _similarities: Similarities | None

    @property
    def refitted(self) -> bool: ...


# The rule by which a sweep chose; see docs/choosing.md. It is "nothing" if no value has a gain, and
# "heldout" in sweeps of format 1.
Rule: TypeAlias = Literal["peak", "plateau", "best", "labels", "nothing", "heldout"]


class Recommendation(TypedDict):
    """A sweep's choice.

    Rows are identified by their labels in its table, and None means unknown.
    """

    rule: Rule
    row: Hashable
    best: Hashable  # the row with the best prediction
    n_topics: int
    alternatives: list[Hashable] | None  # other rows that are not significantly worse
    n_scored: int  # how many rows have a score
    n_splits: int | None
    differ_in_preprocessing: bool
    stable_topics: tuple[int, int] | None  # the numbers of stable topics and of all topics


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
    """Count the topics as a user would: without the outliers, and once for all slices."""
    has_outliers = any(map(is_outlier_bin, result.topics.index))
    return result.score.n_topics // result._provenance["n_groups"] - has_outliers


def real_topics(table: "DataFrame") -> "DataFrame":
    """Drop the outliers, and the slots that a nonparametric model keeps for dead topics."""
    is_used = table.filter(["prevalence", "n_documents"]).sum(axis="columns") > 0
    is_live = is_used | table["nearest_topic"].notna()
    return table[is_live & ~table.index.map(is_outlier_bin).to_numpy(bool)]


def sizes_of(table: "DataFrame") -> "Series[float]":
    """Return each topic's share of the documents or, in an older result, of the words."""
    return table[first_with_figures(table, "share", "prevalence")]


def largest(table: "DataFrame", n_topics: int) -> "DataFrame":
    return table.nlargest(n_topics, first_with_figures(table, "share", "prevalence"))


def outliers_in(table: "DataFrame") -> "DataFrame":
    return table[table.index.map(is_outlier_bin).to_numpy(bool)]


def outlier_share(table: "DataFrame") -> float:
    """Return the share of outliers, or NaN if the model has no outlier topic."""
    return float(sizes_of(outliers_in(table)).sum(min_count=1))


def has_figures(table: "DataFrame", column: str) -> bool:
    return column in table and bool(table[column].notna().any())


def first_with_figures(table: "DataFrame", *columns: str) -> str:
    """Choose the first of these columns that is not empty, or else the last one."""
    return next((column for column in columns if has_figures(table, column)), columns[-1])
