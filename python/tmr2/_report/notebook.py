"""The HTML display of results in a notebook."""

import html
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tmr2._base.errors import printable
from tmr2._report import verdict
from tmr2._report.contents import (
    DiagnosticsLike,
    has_figures,
)

if TYPE_CHECKING:
    from pandas import DataFrame


_MOST_TOPICS = 20
_N_WORST = 5
_OF_TOPICS = (
    "label",
    "gain",
    "own_gain",
    "predictive_z",
    "stability",
    "readability",
    "n_documents",
    "share",
    "exclusivity",
    "c_npmi",
    "c_v",
    "nearest_topic",
    "similarity",
    "commonest_label",
    "purity",
    "mean_label",
)


def diagnostics(result: DiagnosticsLike) -> str:
    score, topics = result.score, result.topics
    headline, *context = (html.escape(text, quote=False) for text in verdict.on_model(result))
    parts = [f"<p><strong>{headline}</strong> {' '.join(context)}</p>"]
    parts += [
        f"<p>{html.escape(text)}</p>"
        for text in verdict.on_labels(result) + verdict.on_topics(result)
    ]
    ranked = topics.filter(_OF_TOPICS).sort_values("gain", ascending=False)
    if not result.refitted:  # With kept labels, even a random cluster looks stable.
        ranked = ranked.drop(columns="stability", errors="ignore")
    parts.append(_table("Topics, by gain", ranked))
    if has_figures(result.documents, "gain"):
        worst = result.documents.filter(["length", "top_topic", "gain", "excess_terms"])
        parts.append(_table("Documents with the lowest gain", worst.nsmallest(_N_WORST, "gain")))
    return _whole(parts, [*score.notes, *result._provenance["caveats"]])


def with_table(
    table: "DataFrame", headline: str, reasons: Iterable[str], notes: Iterable[str]
) -> str:
    heading = f"<p><strong>{html.escape(headline)}</strong></p>"
    return _whole([heading, f"<p>{html.escape(' '.join(reasons))}</p>", _html(table, None)], notes)


def _table(title: str, table: "DataFrame") -> str:
    return f"<p>{title}</p>{_html(table, _MOST_TOPICS)}"


def _html(table: "DataFrame", max_rows: int | None) -> str:
    return table.to_html(
        max_rows=max_rows,
        formatters={"length": "{:,.0f}".format},
        float_format="{:.3f}".format,
        na_rep="–",
        border=0,
    )


def _whole(parts: list[str], notes: Iterable[str]) -> str:
    remarks = [f"<p>Note: {html.escape(note)}</p>" for note in notes]
    # The classes keep dollar signs in users' terms from starting a formula.
    return printable(f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts + remarks)}</div>')
