"""The tables of the page, with each cell as text."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from pandas import DataFrame, Index

from tmr2._report.contents import (
    DiagnosticsLike,
    SweepLike,
    first_with_figures,
    has_figures,
)
from tmr2._report.text import (
    N_TOPICS,
    OUTLIERS,
    gap_to,
    is_outlier_bin,
    label_of,
    short_label,
    shortened,
    shown,
    topic_names,
    value_in_words,
)
from tmr2._tables.foreign import is_missing

if TYPE_CHECKING:
    from pandas import Series


MOST_ROWS = 300
N_WORST = 10
# The gain of a rare term is mostly chance.
N_COMMON_TERMS = 200
_EXCERPT_LENGTH = 200


class Excerpts(NamedTuple):
    texts: "Series[Any]"  # of the scored documents, with their labels
    typical: Mapping[Hashable, int]  # the position there of each topic's most typical one


class Cell(NamedTuple):
    text: str
    details: Sequence[str] = ()  # lines in smaller type, below its row
    quote: str = ""
    bar: float | None = None  # in percent of the longest


class Column(NamedTuple):
    header: str
    cells: list[Cell]
    is_text: bool = False


def topics(diagnostics: DiagnosticsLike, excerpts: Excerpts | None) -> list[Column]:
    table, names = _ranked_topics(diagnostics), topic_names(diagnostics.topics)
    cells = []
    for topic, row in zip(table.index, table.to_dict("records"), strict=True):
        details = [_joined(row.get("distinctive_terms") or row["top_terms"])]
        if not is_missing(label := row.get("commonest_label")):
            details.append(f"Commonest label: {short_label(label)} (purity {row['purity']:.0%})")
        if typical := row["typical_documents"]:
            details.append(f"Typical documents: {_joined(map(short_label, typical))}")
        place = excerpts.typical.get(topic) if excerpts else None
        quote = _excerpt(excerpts, place)
        cells.append(Cell(names[topic], details, quote))
    columns = [
        Column("Topic", cells, is_text=True),
        *_bars(table, "Own gain", "own_gain"),
        *(
            _figures(table, "Gain", "gain", ".2f")
            if "own_gain" in table
            else _bars(table, "Gain", "gain")
        ),
        *(_figures(table, "Stability", "stability", ".2f") if diagnostics.refitted else []),
        *_figures(table, "Documents", "n_documents", ","),
        *_figures(table, "Share", "prevalence", ".1%"),
        *([] if "own_gain" in table else _exclusivity(table)),  # for lack of room
        *_figures(table, "NPMI", "npmi", ".2f"),
        *_figures(table, "c_v", "c_v", ".2f"),
    ]
    if table["nearest_topic"].notna().any():
        pairs = zip(table["nearest_topic"], table["similarity"], strict=True)
        nearest = ["–" if is_missing(other) else f"{_id(other)} ({x:.2f})" for other, x in pairs]
        columns.append(Column("Nearest", list(map(Cell, nearest))))
    return columns


def more_of_topics(diagnostics: DiagnosticsLike) -> list[Column]:
    table, names = _ranked_topics(diagnostics), topic_names(diagnostics.topics)
    return [
        _names("Topic", (names[topic] for topic in table.index)),
        *_figures(table, "Partial R²", "partial_r2"),
        *_figures(table, "Predictive z", "predictive_z", ".1f"),
        *(_exclusivity(table) if "own_gain" in table else []),
        *_figures(table, "Coherence", "coherence", ".2f"),
        *_figures(table, "u_mass", "u_mass", ".2f"),
        *_figures(table, "c_npmi", "c_npmi", ".2f"),
    ]


def documents(diagnostics: DiagnosticsLike, excerpts: Excerpts | None) -> list[Column]:
    whole, names = diagnostics.documents.reset_index(drop=True), topic_names(diagnostics.topics)
    table = _worst(whole)
    labels = diagnostics.documents.index
    cells = []
    for at, row in zip(table.index, table.to_dict("records"), strict=True):
        details = [f"Top topic: {names[row['top_topic']]}"] if row["top_topic"] in names else []
        if row["excess_terms"]:
            details.insert(0, f"Beyond its prediction: {_joined(row['excess_terms'])}")
        cells.append(
            Cell(
                _document(labels, labels[at]),
                details,
                _excerpt(excerpts, _place(excerpts, labels, at)),
            )
        )
    return [Column("Document", cells, is_text=True), *_misses(table, "Words", "length")]


def terms(diagnostics: DiagnosticsLike) -> list[Column]:
    table = _worst(diagnostics.terms.nlargest(N_COMMON_TERMS, "count"))
    return [_names("Term", table.index), *_misses(table, "Uses", "count")]


def unknown_terms(table: DataFrame) -> list[Column]:
    top = table.nlargest(N_WORST, "count")
    return [_names("Unknown word", top.index), *_figures(top, "Uses", "count", ",.0f")]


def groups(whole: DataFrame, by_topic: DataFrame) -> list[Column]:
    table, names = whole, topic_names(by_topic)
    if len(whole) > MOST_ROWS:
        table = whole.nlargest(MOST_ROWS, "n_documents")
    cells = [
        Cell(label_of(group), ["; ".join(names.get(topic, str(topic)) for topic in leading)])
        for group, leading in table["leading_topics"].items()
    ]
    return [
        Column("Group, and its leading topics", cells, is_text=True),
        *_figures(table, "Documents", "n_documents", ","),
        *_figures(table, "R²", "r2"),
        *_figures(table, "Gain", "gain"),
        *_intervals(table, "gain"),
        *_figures(table, "Unknown words", "unknown_share", ".1%"),
    ]


def comparison(table: DataFrame) -> list[Column]:
    is_predictive = "difference" in table
    return [
        _names("Model", table.index),
        *_figures(table, "Topics", "n_topics", ",.0f"),
        *_figures(table, "Predictive R²" if is_predictive else "In-sample R²", "r2"),
        *(_gaps(table) if is_predictive else _figures(table, "Baseline", "baseline")),
        *_figures(table, "Gain", "gain"),
        *_figures(table, "Relative gain", "relative_gain", ".0%"),
        *_figures(table, "Label agreement", "label_agreement", ".2f"),
        *_figures(table, "Words in common", "coverage", ".0%"),
    ]


def sweep(result: SweepLike) -> list[Column]:
    table, setting = result.table, result.setting
    by = first_with_figures(table, "predictive_r2", "heldout_r2")
    mark = {value_in_words(setting, result._recommendation["row"]): " (recommended)"}
    names = [value_in_words(setting, value) for value in table.index]
    return [
        _names(
            "Number of topics" if setting == N_TOPICS else "Setting",
            (name + mark.get(name, "") for name in names),
        ),
        *_figures(table, "Topics", N_TOPICS, ","),
        *_figures(table, "Predictive R²" if by == "predictive_r2" else "Held-out R²", by),
        *_gaps(table),
        *_figures(table, "Gain", "gain"),
        *_figures(table, "Relative gain", "relative_gain", ".0%"),
        # There is room for only one of these.
        *(
            _figures(table, "Label agreement", "label_agreement", ".2f")
            or _figures(table, "In-sample R²", "r2")
        ),
        *_figures(table, "Stability", "stability", ".2f"),
    ]


def _ranked_topics(diagnostics: DiagnosticsLike) -> DataFrame:
    """The topics by gain. If there are too many, the middle ones are left out."""
    key = first_with_figures(diagnostics.topics, "own_gain", "gain", "prevalence")
    table = diagnostics.topics.sort_values(key, ascending=False, kind="stable")
    if len(table) <= MOST_ROWS:
        return table
    used = table.dropna(subset=key)
    ranks = np.arange(len(used))
    return used[(ranks < MOST_ROWS // 2) | (ranks >= len(used) - MOST_ROWS // 2)]


def _exclusivity(table: DataFrame) -> list[Column]:
    return _figures(table, "Exclusivity", "exclusivity", ".2f")


def _worst(table: DataFrame) -> DataFrame:
    """The rows with the lowest gain or, if no row has a gain, with the largest errors."""
    if has_figures(table, "gain"):
        return table.dropna(subset="gain").nsmallest(N_WORST, "gain")
    return table.nlargest(N_WORST, "residual")


def _misses(table: DataFrame, header: str, size: str) -> list[Column]:
    return [
        *_figures(table, header, size, ",.0f"),
        *_figures(table, "Gain", "gain", ".2f"),
        *_figures(table, "Share of error", "residual_share", ".1%"),
    ]


def _gaps(table: DataFrame) -> list[Column]:
    if "difference" not in table:
        return []
    gaps = _figures(table, f"Gap to {gap_to(table)}", "difference")
    return [*gaps, *_intervals(table, "difference")]


def _names(header: str, labels: Iterable[object]) -> Column:
    return Column(header, [Cell(label_of(label)) for label in labels], is_text=True)


def _figures(table: DataFrame, header: str, name: str, form: str = ".3f") -> list[Column]:
    """One column, or none where the table has no such figures."""
    if not has_figures(table, name):
        return []
    return [Column(header, [Cell(shown(value, form)) for value in table[name]])]


def _bars(table: DataFrame, header: str, name: str) -> list[Column]:
    if not (columns := _figures(table, header, name, ".2f")):
        return []
    widths = table[name].clip(lower=0).fillna(0) * 100 / max(table[name].max(), 0.01)
    pairs = zip(columns[0].cells, widths, strict=True)
    return [Column(header, [cell._replace(bar=round(width, 1)) for cell, width in pairs])]


def _intervals(table: DataFrame, name: str) -> list[Column]:
    def text(low: float, high: float) -> str:
        if math.isnan(low) or low == high == 0:
            return "–"
        return f"below {high:.3f}" if low == -math.inf else f"{low:.3f} to {high:.3f}"

    if not {f"{name}_low", f"{name}_high"} <= set(table):
        return []
    texts = map(text, table[f"{name}_low"], table[f"{name}_high"])
    return [Column("95% interval", list(map(Cell, texts)))]


def _id(topic: Hashable) -> str:
    return OUTLIERS if is_outlier_bin(topic) else str(topic)


def _document(labels: Index, label: Hashable) -> str:
    is_number = isinstance(label, int | np.integer)
    return f"{labels.name} {label}" if is_number else short_label(label)


def _place(excerpts: Excerpts | None, labels: Index, row: int) -> int:
    """A document's place among the texts, found by label, since the user may sort the table."""
    if not (excerpts and excerpts.texts.index.is_unique):
        return row
    return int(excerpts.texts.index.get_indexer(labels[[row]])[0])


def _excerpt(excerpts: Excerpts | None, place: int | None) -> str:
    if excerpts is None or place is None or place < 0:
        return ""
    text = excerpts.texts.iloc[place]
    if is_missing(text):
        return ""
    words = " ".join(text.split() if isinstance(text, str) else map(str, text))
    return shortened(words, _EXCERPT_LENGTH)


def _joined(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
