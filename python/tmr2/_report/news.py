"""Plain-language summaries of the results of `tmr2.monitor`."""

from typing import TYPE_CHECKING, Any

from tmr2._base.notes import quantity
from tmr2._report.contents import ChangesLike
from tmr2._report.text import listing, short_label, shown, topic_names

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_SUBJECTS, _MOST_TOPICS, _MOST_DOCUMENTS = 5, 8, 3


def on_changes(result: ChangesLike) -> list[str]:
    lines = [headline_of(result)]
    for row in result.new_topics.head(_MOST_SUBJECTS).to_dict("records"):
        lines.append(f"New: “{', '.join(row['terms'][:6])}” ({span_of(row)}).")
        if documents := list(map(short_label, row["typical_documents"][:_MOST_DOCUMENTS])):
            lines[-1] += f" Typical documents: {listing(documents, _MOST_DOCUMENTS)}."
    names = topic_names(result.topics)
    for change in ("rose", "fell"):
        rows = changed_topics(result, change).to_dict("index").items()
        if topics := [f"“{names[topic]}” ({span_of(row)})" for topic, row in rows]:
            lines.append(f"{change.capitalize()}: {listing(topics, _MOST_TOPICS)}.")
    return [*lines, basis_of(result)]


def headline_of(result: ChangesLike) -> str:
    n_new = len(result.new_topics)
    new = f"{quantity(n_new, 'subject')} {'is' if n_new == 1 else 'are'} new"
    n_rose, n_fell = (len(changed_topics(result, change)) for change in ("rose", "fell"))
    shifts = f"{quantity(n_rose, 'topic')} of the model rose and {n_fell:,} fell"
    return (
        f"In {short_label(result.periods.index[-1])}, "
        f"{new if n_new else 'no new subject was found'}, and "
        f"{shifts if n_rose or n_fell else 'no topic rose or fell significantly'}."
    )


def basis_of(result: ChangesLike) -> str:
    *earlier, n_last = result.periods["n_documents"].tolist()
    ends = dict.fromkeys(map(short_label, result.periods.index[[0, -2]]))
    return (
        f"The {n_last:,} documents of that period were compared with {sum(earlier):,} earlier "
        f"documents ({' to '.join(ends)})."
    )


def changed_topics(result: ChangesLike, change: str) -> "DataFrame":
    """Select the topics with this change, with the largest change first."""
    table = result.topics[result.topics["change"] == change]
    return table.iloc[(-abs(table["share_now"] - table["share_before"])).argsort(kind="stable")]


def span_of(row: Any) -> str:
    return f"from {shown(row['share_before'], '.1%')} to {shown(row['share_now'], '.1%')}"
