"""Plots of scores and diagnostics. Each takes ``ax=`` and returns the axes that it drew on."""

from __future__ import annotations

import typing as _typing

from tmr2._base.arguments import whole_number as _whole_number
from tmr2._base.errors import InputError as _InputError
from tmr2._base.errors import extra as _extra
from tmr2._diagnostics.result import Diagnostics as _Diagnostics
from tmr2._metrics.score import Score as _Score
from tmr2._report.text import require_comparison as _require_comparison
from tmr2._selection.sweep import Sweep as _Sweep
from tmr2._tables.foreign import is_dataframe as _is_table

with _extra("plot"):
    from tmr2._report import charts as _charts
    from tmr2._report import fit_charts as _fit_charts

if _typing.TYPE_CHECKING:
    from collections.abc import Sequence

    from matplotlib.axes import Axes
    from pandas import DataFrame

    from tmr2._diagnostics.result import Diagnostics
    from tmr2._metrics.score import Score
    from tmr2._selection.sweep import Sweep

__all__ = ["comparison", "documents", "groups", "sweep", "topics", "training_curve"]


def training_curve(history: Sequence[tuple[int, Score]], *, ax: Axes | None = None) -> Axes:
    """R² against the training step, from a ``train`` function or a callback's ``history``."""
    history = getattr(history, "history", history)
    steps_and_scores = isinstance(history, list | tuple) and all(
        isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[1], _Score)
        for entry in history
    )
    _expect(steps_and_scores and len(history) > 0, "a list of (step, Score), not empty")
    return _charts.training_curve(history, ax)


def sweep(result: Sweep, *, ax: Axes | None = None) -> Axes:
    """Predictive R² with its band, against the number of topics.

    A stored sweep that chose by held-out R² shows that, beside in-sample R².
    """
    _expect(isinstance(result, _Sweep), "the result of tmr2.sweep")
    return _charts.sweep(result.table, result.recommended, result._by, ax)


def comparison(table: DataFrame, *, ax: Axes | None = None) -> Axes:
    """A table of ``compare`` or ``cross_validate``, with its warnings.

    Each R² stands beside its baseline, and predictive R² has its intervals.
    """
    _require_comparison(table, "this plot")
    return _charts.comparison(table, ax)


def topics(diagnostics: Diagnostics, *, n: int = 20, ax: Axes | None = None) -> Axes:
    """The ``n`` topics with the highest gain, each with its label."""
    _expect(isinstance(diagnostics, _Diagnostics), "the result of tmr2.diagnose")
    return _fit_charts.topics(diagnostics.topics, _whole_number("n", n), ax)


def documents(diagnostics: Diagnostics, *, ax: Axes | None = None) -> Axes:
    """Each document's gain against its length."""
    _expect(isinstance(diagnostics, _Diagnostics), "the result of tmr2.diagnose")
    return _fit_charts.documents(diagnostics.documents, ax)


def groups(table: DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each group's gain with its interval, from ``Diagnostics.by``. Dates run along a line."""
    has_columns = _is_table(table) and {"gain", "gain_low", "gain_high"} <= set(table.columns)
    _expect(has_columns and len(table) > 0, "the table of Diagnostics.by")
    return _fit_charts.groups(table, ax)


def _expect(is_met: bool, what: str) -> None:
    if not is_met:
        raise _InputError(f"this plot needs {what}.")
