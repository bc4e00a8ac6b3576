"""The tests that flag doubtful topics."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from tmr2._base.notes import quantity
from tmr2._metrics.coherence import LEAST_READABILITY
from tmr2._metrics.intervals import NORMAL_95
from tmr2._metrics.topics import LEAST_STABILITY
from tmr2._report.contents import DiagnosticsLike, has_figures, real_topics

if TYPE_CHECKING:
    from pandas import Index

# A topic is flagged below this share of the topics' mean gain. The own gain is already corrected
# for chance, so it has a lower threshold. docs/study.md tests both thresholds.
_LEAST_SHARE_OF_MEAN = {"own_gain": 0.02, "gain": 0.1}
# A topic is tested only on this many documents, because a new corpus may have too few on its
# subject. An evaluation has all of a topic's documents.
_LEAST_DOCUMENTS = 20


class Doubt(NamedTuple):
    """One test, with the topics that fail it."""

    kind: Literal["unstable", "idle", "unreadable"]
    topics: Index
    fault_of_one: str
    fault: str
    meaning: str  # explains the flag to a reader who does not know the method
    merit: str = ""  # what passing the test shows, if anything

    def statement(self) -> str:
        n_topics = len(self.topics)
        return f"{quantity(n_topics, 'topic')} {self.fault_of_one if n_topics == 1 else self.fault}"


def doubts_of(result: DiagnosticsLike) -> Iterator[Doubt]:
    table = real_topics(result.topics)
    column = "own_gain" if "own_gain" in table else "gain"
    if not has_figures(table, column):
        return
    n_documents = table["prevalence"] * result.score.n_documents
    is_of_training = column == "own_gain" or result.score.kind == "stored"
    can_be_tested = (n_documents >= _LEAST_DOCUMENTS) | is_of_training

    if result.refitted:
        yield Doubt(
            "unstable",
            table["stability"][table["stability"] < LEAST_STABILITY].sort_values().index,
            "is unstable across refits",
            "are unstable across refits",
            "Unstable: it did not reappear when the model was fitted again.",
            "is stable across refits",
        )

    least = _LEAST_SHARE_OF_MEAN[column] * max((table[column] * table["prevalence"]).sum(), 0)
    is_idle = (table[column] <= least) | (table["prevalence"] == 0)
    if "predictive_z" in table:
        is_idle |= can_be_tested & (table["predictive_z"] < NORMAL_95)
    verb = "predict" if result.score.kind == "predictive" else "explain"
    yield Doubt(
        "idle",
        table.index[is_idle],
        f"{verb}s almost nothing",
        f"{verb} almost nothing",
        f"Weak: it hardly helps to {verb} the words of its documents.",
        f"helps to {verb} its documents",
    )

    if "readability" in table:
        readability = table["readability"][can_be_tested]
        yield Doubt(
            "unreadable",
            readability[readability < LEAST_READABILITY].sort_values().index,
            "is hard to read",
            "are hard to read",
            "Hard to read: its top words rarely occur in the same documents.",
        )
