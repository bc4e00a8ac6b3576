"""The tables of the report, with each cell formatted as text."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from pandas import DataFrame

from tmr2._report.contents import (
    ChangesLike,
    DiagnosticsLike,
    SweepLike,
    first_with_figures,
    has_figures,
    largest,
)
from tmr2._report.excerpts import Excerpts
from tmr2._report.text import (
    N_TOPICS,
    gap_to,
    label_of,
    short_label,
    shown,
    topic_names,
    value_in_words,
)

MOST_ROWS = 300
N_WORST = 10
# The gain of a rare term is mostly chance.
N_COMMON_TERMS = 200


class Cell(NamedTuple):
    text: str
    details: Sequence[str] = ()  # lines in smaller type, below its row
    quote: str = ""


class Column(NamedTuple):
    header: str
    cells: list[Cell]
    is_text: bool = False


def topics(diagnostics: DiagnosticsLike) -> list[Column]:
    """List the metrics of the largest topics, in the order of the report."""
    table, names = largest(diagnostics.topics, MOST_ROWS), topic_names(diagnostics.topics)
    return [
        _names("Topic", (names[topic] for topic in table.index)),
        *_figures(table, "Gain", "gain", ".2f"),
        *_figures(table, "Own gain", "own_gain", ".2f"),
        *_figures(table, "Predictive z", "predictive_z", ".1f"),
        *(_figures(table, "Stability", "stability", ".2f") if diagnostics.refitted else []),
        *(_figures(table, "Readability", "readability", ".2f") or _figures(table, "NPMI", "npmi")),
        *_figures(table, "c_v", "c_v", ".2f"),
        *_figures(table, "Exclusivity", "exclusivity", ".2f"),
        # Only the table of `diagnose` has room for this column.
        *([] if "own_gain" in table else _figures(table, "Partial R²", "partial_r2")),
    ]


def changes(result: ChangesLike) -> list[Column]:
    names = topic_names(result.topics)
    table = result.topics.nlargest(MOST_ROWS, "share_now")
    return [
        _names("Topic", (names[topic] for topic in table.index)),
        *_figures(table, "Before", "share_before", ".1%"),
        *_figures(table, "Now", "share_now", ".1%"),
        Column("Change", list(map(Cell, table["change"]))),
    ]


def periods(table: DataFrame) -> list[Column]:
    latest = table.tail(MOST_ROWS)
    return [
        _names("Period", latest.index),
        *_figures(latest, "Documents", "n_documents", ","),
        *_figures(latest, "Unknown words", "unknown_share", ".1%"),
    ]


def documents(diagnostics: DiagnosticsLike, excerpts: Excerpts) -> list[Column]:
    whole, names = diagnostics.documents.reset_index(drop=True), topic_names(diagnostics.topics)
    table = _worst(whole)
    labels = diagnostics.documents.index
    cells = []
    for at, row in zip(table.index, table.to_dict("records"), strict=True):
        details = [f"Top topic: {names[row['top_topic']]}"] if row["top_topic"] in names else []
        if row["excess_terms"]:
            details.insert(
                0, f"Used more than predicted: {', '.join(map(str, row['excess_terms']))}"
            )
        name = document_name(labels[at], labels.name)
        cells.append(Cell(name, details, excerpts.of_row(labels, at)))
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
        *_figures(table, "Label agreement", "label_agreement", ".2f"),
        *_figures(table, "c_v", "c_v", ".2f"),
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
        *_figures(table, "c_v", "c_v", ".2f"),
        # There is room for only one of these.
        *(
            _figures(table, "Label agreement", "label_agreement", ".2f")
            or _figures(table, "In-sample R²", "r2")
        ),
        *_figures(table, "Stability", "stability", ".2f"),
    ]


def _worst(table: DataFrame) -> DataFrame:
    """Select the rows with the lowest gain or, if no row has a gain, with the largest errors."""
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
    gaps = _figures(table, f"Difference from {gap_to(table)}", "difference")
    return [*gaps, *_intervals(table, "difference")]


def _names(header: str, labels: Iterable[object]) -> Column:
    return Column(header, [Cell(label_of(label)) for label in labels], is_text=True)


def _figures(table: DataFrame, header: str, name: str, form: str = ".3f") -> list[Column]:
    """Return a list with one column, or an empty list if the table has no such values."""
    if not has_figures(table, name):
        return []
    return [Column(header, [Cell(shown(value, form)) for value in table[name]])]


def _intervals(table: DataFrame, name: str) -> list[Column]:
    def text(low: float, high: float) -> str:
        if math.isnan(low) or low == high == 0:
            return "–"
        return f"below {high:.3f}" if low == -math.inf else f"{low:.3f} to {high:.3f}"

    if not {f"{name}_low", f"{name}_high"} <= set(table):
        return []
    texts = map(text, table[f"{name}_low"], table[f"{name}_high"])
    return [Column("95% interval", list(map(Cell, texts)))]


def document_name(label: Hashable, level: Hashable = "document") -> str:
    return f"{level} {label}" if isinstance(label, int | np.integer) else short_label(label)
