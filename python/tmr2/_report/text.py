"""Format users' terms and labels for a summary, a report or a plot."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError, printable
from tmr2._base.notes import Note, Notes
from tmr2._fit.batch import Topics
from tmr2._fit.description import Description
from tmr2._fit.top_terms import as_words, naming_terms
from tmr2._tables.foreign import is_dataframe, is_missing, is_series
from tmr2._tables.labels import Axis

if TYPE_CHECKING:
    from pandas import DataFrame, Index


OUTLIERS = "Outliers"
# This is the setting of a sweep that was given a plain list of numbers.
N_TOPICS = "n_topics"
_MOST_SETS = 5
_LABEL_LENGTH = 60


def summary_of(lines: Iterable[str], notes: Iterable[Note]) -> str:
    """Join the lines of a result's summary, and add the warnings among its notes."""
    warnings = (f"Warning: {note}" for note in Notes(notes).warnings())
    return printable("\n".join([*lines, *warnings]))


def is_outlier_bin(topic: Hashable) -> bool:
    """Return whether a topic holds the outliers, which BERTopic and HDBSCAN number -1."""
    return str(topic) == "-1"


def are_real(topics: Topics) -> NDArray[np.bool_]:
    """Mark the topics that are neither the outliers nor a slot for a dead topic."""
    return np.asarray((topics.prior > 0) & ~np.fromiter(map(is_outlier_bin, topics.ids), bool))


def topic_names(topics: DataFrame) -> dict[Hashable, str]:
    """Name each topic by its id and its label. A label such as "3_crash_bug" has the id already."""

    def name(topic: Hashable, label: str) -> str:
        if label == str(topic) or is_outlier_bin(topic):
            return label
        if label.startswith(f"{topic}_"):
            label = ", ".join(filter(None, label.removeprefix(f"{topic}_").split("_")))
        return f"{topic}: {label or '(no words)'}"

    return {topic: name(topic, str(label)) for topic, label in topics["label"].items()}


def renamed(topics: DataFrame, names: Any) -> DataFrame:
    """Put the user's names into the column ``label``. Topic ids may be strings, as in JSON."""
    if names is None:
        return topics
    if not (isinstance(names, Mapping) or is_series(names)):
        raise InputError(
            f'names must be a mapping such as {{3: "Crashes"}}, not {reprlib.repr(names)}.'
        )
    given = {str(topic): name for topic, name in names.items()}
    ids = list(map(str, topics.index))
    for topic, name in given.items():
        if topic not in ids:
            raise InputError(
                f"names has the topic {reprlib.repr(topic)}, but the model's topics are "
                f"{reprlib.repr(topics.index.tolist())}."
            )
        if not (isinstance(name, str) and name.strip()):
            raise InputError(
                f"names must give topic {topic} a non-empty string, not {reprlib.repr(name)}."
            )
    labels = Axis(tuple(map(given.get, ids, topics["label"])))
    return topics.assign(label=labels.to_index())


def topic_labels(topics: Topics, model: Description) -> list[str]:
    """Label each topic with the toolkit's label, or else the user's label, or else its terms."""

    def label(topic: Hashable, terms: Sequence[object]) -> str:
        own = model["topic_labels"].get(topic)
        if is_outlier_bin(topic):
            return f"{OUTLIERS} ({own})" if own else OUTLIERS
        is_named = isinstance(topic, str) and not is_numbered
        return own or (str(topic) if is_named else default_label(topic, terms))

    is_numbered = len(topics.ids) > 1 and Axis(tuple(topics.ids)).ranks is not None
    return list(map(label, topics.ids, as_words(naming_terms(topics), topics.terms.texts)))


def default_label(topic: Hashable, top_terms: Sequence[object]) -> str:
    return OUTLIERS if is_outlier_bin(topic) else ", ".join(map(str, top_terms[:3]))


def listing(items: Sequence[object], most: int) -> str:
    """Join items as in "a, b and c" or "a, b and 7 more"."""
    *first, last = map(str, items[:most])
    if items[most:]:
        first, last = [*first, last], f"{len(items) - most:,} more"
    return f"{', '.join(first)} and {last}" if first else last


def label_of(value: object) -> str:
    """Format the label of a document or a group."""
    import pandas as pd

    if isinstance(value, tuple):
        return " · ".join(map(label_of, value))
    if is_missing(value):
        return "(missing)"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, pd.Timestamp) else str(value)


def are_times(groups: Index) -> bool:
    """Test whether groups are dates, periods, or years and months as numbers or text, in order."""
    labels = map(label_of, groups.dropna())
    is_year_first = all(label[:4].isdecimal() and 1000 <= int(label[:4]) < 3000 for label in labels)
    return is_year_first and groups.dropna().is_monotonic_increasing


def short_label(label: object) -> str:
    """Cut a label to a limited length, because a user may have made labels of whole texts."""
    return shortened(label_of(label), _LABEL_LENGTH)


def shortened(text: str, length: int) -> str:
    """Shorten a text to this length, at a word boundary if possible."""
    if len(text) <= length:
        return text
    # Some writing systems have no spaces.
    cut = max(text.rfind(gap, max(length - 20, length // 3), length) for gap in " _")
    return text[: cut if cut > 0 else length - 1].rstrip(".,:") + "…"


def listing_of_sets(sets: Sequence[str]) -> str:
    """Join the first few of these formatted sets of topics."""
    more = f"; and {len(sets) - _MOST_SETS} more sets" if sets[_MOST_SETS:] else ""
    return "; ".join(sets[:_MOST_SETS]) + more


def setting_in_words(setting: str | tuple[str, ...]) -> str:
    if isinstance(setting, tuple):
        return f"combination of {listing(setting, len(setting))}"
    return "number of topics" if setting == N_TOPICS else f"value of {setting}"


def value_in_words(setting: str | tuple[str, ...], value: Any) -> str:
    """Name a row of a sweep, such as "5 topics", "alpha=0.1" or "k=5, alpha=0.1"."""
    if isinstance(setting, tuple):
        return ", ".join(map(value_in_words, setting, value))
    if setting == N_TOPICS:
        return f"{value} topics"
    return f"{setting}={None if is_missing(value) else value}"  # A MultiIndex holds None as NaN.


def shown(value: Any, form: str = ".3f") -> str:
    if is_missing(value) or not math.isfinite(value):
        return "–"
    return format(value, f"z{form}" if "." in form else form)  # z: no -0.00


def gap_to(table: DataFrame) -> str:
    """Name the row from which differences are measured. A model with a failed fold may beat it."""
    anchor = anchor_row(table)
    is_behind = anchor is not None and (table["difference"] > 0).any()
    return label_of(anchor) if is_behind else "the best"


def anchor_row(table: DataFrame) -> Hashable | None:
    """Return the row from which the differences are measured."""
    gaps = table.filter(["difference", "difference_low", "difference_high"])
    exact = table[(gaps == 0).all(axis="columns")]
    if "n_documents" in exact:  # an identical model may have failed in a fold
        exact = exact.nlargest(1, "n_documents")
    return next(iter(exact.index), None)


def require_comparison(table: object, subject: str) -> None:
    if not (is_dataframe(table) and len(table) and {"r2", "baseline"} <= set(table.columns)):
        raise InputError(f"{subject} needs the table of tmr2.compare or tmr2.cross_validate.")
