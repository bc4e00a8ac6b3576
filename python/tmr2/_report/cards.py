"""The text of the report's card for each topic or new subject."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from tmr2._base.notes import quantity
from tmr2._fit.top_terms import N_TOP_TERMS
from tmr2._report import news
from tmr2._report.contents import (
    ChangesLike,
    DiagnosticsLike,
    largest,
    outliers_in,
    real_topics,
    sizes_of,
)
from tmr2._report.doubts import doubts_of
from tmr2._report.excerpts import Excerpts
from tmr2._report.tables import MOST_ROWS, document_name
from tmr2._report.text import listing, short_label, shown, topic_names
from tmr2._tables.foreign import is_missing

if TYPE_CHECKING:
    from pandas import DataFrame

_N_BARS = 12
# A card links to another topic that is at least this similar.
_ALIKE = 0.3


class Bar(NamedTuple):
    name: str
    figure: str
    length: float  # in percent of the longest
    interval: str = ""
    is_doubtful: bool = False


class Card(NamedTuple):
    name: str
    share: str
    words: str
    documents: Sequence[tuple[str, str]]  # the name and any excerpt of each typical document
    opener: str  # the text that expands the documents
    label: str = ""  # as the toolkit writes it
    doubts: Sequence[str] = ()
    facts: Sequence[str] = ()
    groups: Sequence[Bar] = ()
    nearest: str = ""  # the name of a similar topic


def by_size(result: DiagnosticsLike) -> list[Bar]:
    """Make the bars of the largest topics. Outliers get no bar, because it would dwarf the rest."""
    names, sizes = (
        topic_names(result.topics),
        sizes_of(largest(real_topics(result.topics), _N_BARS)),
    )
    longest, doubts = float(sizes.max()) or 1.0, _doubts(result, names)
    return [
        Bar(
            names[topic],
            _percent(size),
            round(100 * size / longest, 1),
            is_doubtful=topic in doubts,
        )
        for topic, size in sizes.items()
    ]


def of_topics(
    result: DiagnosticsLike, shares: "DataFrame | None", excerpts: Excerpts
) -> list[Card]:
    """Make a card for each topic, in descending order of size, and a last card for any outliers."""
    names, whole = topic_names(result.topics), result.topics
    table = pd.concat([largest(real_topics(whole), MOST_ROWS), outliers_in(whole)])
    doubts, cards = _doubts(result, names), []
    for (topic, share), row in zip(sizes_of(table).items(), table.to_dict("records"), strict=True):
        # An older result stored the position of only its first typical document.
        quotes = [*map(excerpts.at, result._typical_rows.get(topic, ())), "", "", ""]
        documents = list(zip(map(document_name, row["typical_documents"]), quotes, strict=False))
        opener = "Typical documents"
        if "n_documents" in row:
            opener = f"Top topic of {quantity(row['n_documents'], 'document')}"
        card = Card(names[topic], _percent(share), _joined(row["top_terms"]), documents, opener)
        is_alike = row["similarity"] >= _ALIKE and row["nearest_topic"] in names
        cards.append(
            card._replace(
                label=str(row["label"]),
                doubts=doubts[topic],
                facts=[*_distinctive_words(row), *_on_labels(row)],
                groups=() if shares is None else group_bars(shares, topic),
                nearest=names[row["nearest_topic"]] if is_alike else "",
            )
        )
    return cards


def of_new_subjects(result: ChangesLike, excerpts: Excerpts) -> list[Card]:
    cards = []
    for subject, row in result.new_topics.iterrows():
        assert isinstance(subject, int)
        quotes = map(excerpts.at, result._typical_rows[subject])
        documents = list(zip(map(document_name, row["typical_documents"]), quotes, strict=True))
        opener = quantity(len(documents), "typical document")
        cards.append(
            Card(row["label"], news.span_of(row), _joined(row["terms"]), documents, opener)
        )
    return cards


def of_changed_topics(result: ChangesLike, change: str, n_periods: int) -> list[Card]:
    names = topic_names(result.topics)
    return [
        Card(
            names[topic],
            news.span_of(row),
            _joined(row["top_terms"]),
            documents=(),
            opener="",
            groups=group_bars(result.intervals, topic)[-n_periods:],
        )
        for topic, row in news.changed_topics(result, change).to_dict("index").items()
    ]


def group_bars(shares: "DataFrame", topic: Hashable) -> list[Bar]:
    rows = shares[shares.index.get_level_values(1) == topic].droplevel(1).dropna(subset="share")
    longest = float(rows["share"].max()) or 1.0
    columns = rows.index, rows["share"], rows["share_low"], rows["share_high"]
    return [
        Bar(
            short_label(group),
            _percent(share),
            round(100 * share / longest, 1),
            f"95% interval {_percent(low)} to {_percent(high)}",
        )
        for group, share, low, high in zip(*columns, strict=True)
    ]


def _doubts(result: DiagnosticsLike, names: Mapping[Hashable, str]) -> dict[Hashable, list[str]]:
    by_topic: dict[Hashable, list[str]] = defaultdict(list)
    for doubt in () if math.isnan(result.score) else doubts_of(result):
        for topic in doubt.topics:
            by_topic[topic].append(doubt.meaning)
    for alike in result._near_duplicates or ():
        for topic in alike:
            others = [f"“{names.get(other, other)}”" for other in alike if other != topic]
            by_topic[topic].append(f"Near-duplicate of {listing(others, 2)}.")
    return by_topic


def _on_labels(row: Mapping[Any, Any]) -> Iterator[str]:
    if not is_missing(mean := row.get("mean_label")):
        yield f"Mean label: {shown(mean, ',.2f')}"
    if not is_missing(label := row.get("commonest_label")):
        yield f"Most common label: {short_label(label)} ({row['purity']:.0%})"


def _distinctive_words(row: Mapping[Any, Any]) -> Iterator[str]:
    """Yield the distinctive terms if most are missing from the top terms, as with stop words."""
    others = [term for term in row.get("distinctive_terms", ()) if term not in row["top_terms"]]
    if len(others) > N_TOP_TERMS // 2:
        yield f"Distinctive words: {_joined(others)}"


def _percent(share: float) -> str:
    return shown(share, ".1%")


def _joined(terms: Iterable[object]) -> str:
    return ", ".join(map(str, terms))
