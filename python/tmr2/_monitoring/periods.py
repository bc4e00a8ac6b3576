"""Convert the user's dates or labels to periods, in chronological order."""

import re
import reprlib
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._report.text import short_label
from tmr2._tables.labels import natural_key
from tmr2._tables.per_document import label_codes
from tmr2._tables.rows import Positions

if TYPE_CHECKING:
    from pandas import Index, Series

Every: TypeAlias = Literal["day", "week", "month", "quarter", "year"]
FREQUENCIES = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}

# These date formats are unambiguous. The regex group captures the day, without time or time zone.
_YEAR_MONTH_DAY = r"\d{4}[./-]\d\d?[./-]\d\d?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = rf"(?i)^({_YEAR_MONTH_DAY}|(?:\d\d?\W+)?{_MONTH}\W+(?:\d\d?\W+)?\d{{4}})(?:[ T].*)?$"
# Such a date may have its day or its month first.
_OTHER_DATE = re.compile(r"\d{1,2}[./-]\d{1,2}[./-]\d{2,4}|\d{1,2}[./-]\d{4}")
_YEAR_FIRST = re.compile(r"\D*[12]\d{3}")


def periods_of(
    values: "Series[Any]", every: Every | None, notes: Notes
) -> tuple[Positions, "Index"]:
    """Return each document's period number, from the earliest period, and the list of periods."""
    import pandas as pd

    name, is_ordered = values.name or "period", getattr(values.dtype, "ordered", False)
    if not is_ordered and values.dtype.kind == "O":  # which includes unordered categories
        values = values.astype(object).infer_objects()
    # missing values turn years into floats.
    if values.dtype.kind == "f" and (values % 1 == 0).all():
        values = values.astype(np.int64)
    is_dated = not isinstance(values.dtype, pd.PeriodDtype) and values.dtype.kind in "MO"
    if is_dated and not is_ordered and (days := _days_in(values)) is not None:
        values = _in_calendar(days, every)
    elif every:
        raise InputError(
            f"every={every!r} groups dates such as 2025-01-31, but periods has no dates."
        )

    numbers, periods = label_codes(values, "periods", notes)
    if len(periods) < 2:
        raise InputError(
            f"periods must have a last period and an earlier one, but has only "
            f"{reprlib.repr(list(map(short_label, periods)))}. Add earlier documents, such as the "
            "training corpus."
        )
    if is_ordered:
        return numbers, pd.Index(periods.tolist(), name=name)
    order = np.arange(len(periods))
    if any(isinstance(period, str) for period in periods):
        order = _order_of_texts(list(map(str, periods)), numbers, notes)
    return np.argsort(order)[numbers], periods[order].rename(name)


def _days_in(values: "Series[Any]") -> "Series[Any] | None":
    """Read the local day of each date. Return None if the values are not dates."""
    import pandas as pd

    codes, distinct = pd.factorize(values.dt.date if values.dtype.kind == "M" else values.map(str))
    texts = pd.Series(list(map(str, distinct)), dtype=object).str.strip()
    if (written := texts.str.extract(_DAY, expand=False)).isna().all():
        return None
    days = pd.to_datetime(written, format="mixed", errors="coerce")
    # pandas would swap a month above 12 with the day.
    is_wrong = days.isna() | texts.str.match(r"\d{4}[./-](1[3-9]|[2-9]\d)")
    if is_wrong.any():
        raise InputError(
            f"periods has {reprlib.repr(texts[is_wrong].iloc[0])}, which is not a valid date."
        )
    return pd.Series(days.to_numpy()[codes])


def _in_calendar(days: "Series[Any]", every: Every | None) -> "Series[Any]":
    """Group days into periods. The default is the longest period that gives two or more."""
    for unit in [every] if every else ["month", "week", "day"]:
        periods: Series[Any] = days.dt.to_period(FREQUENCIES[unit])
        if periods.nunique() > 1:
            break
    return periods


def _order_of_texts(labels: list[str], numbers: Positions, notes: Notes) -> Positions:
    """Order labels by their numbers, as in "week 9" or "2025-Q1", or else by first appearance."""
    if any(map(_OTHER_DATE.match, labels)):
        raise InputError(
            f"periods has dates such as {reprlib.repr(labels[0])}, whose order is ambiguous. Write "
            "them as 2025-01-31, or convert them with pandas.to_datetime."
        )
    keys = list(map(natural_key, labels))
    are_alike = len({tuple(key[::2]) for key in keys}) == 1
    if are_alike and (len(keys[0]) == 3 or all(map(_YEAR_FIRST.match, labels))):
        return np.array(sorted(range(len(labels)), key=keys.__getitem__))
    runs = numbers[np.flatnonzero(np.diff(numbers, prepend=-1))]
    if len(runs) > len(labels):
        raise InputError(
            f"periods has the labels {reprlib.repr(labels)}, and neither the labels nor the order "
            "of the documents show which period is the last. Pass dates, numbers or an ordered "
            "pandas.Categorical, or sort the documents from the earliest period to the latest."
        )
    notes.add("periods-as-given")
    return runs
