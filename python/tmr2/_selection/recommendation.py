"""Choose the row of a sweep to recommend, and its alternatives. docs/choosing.md has the rules."""

import math
import numbers
from collections.abc import Hashable
from typing import TYPE_CHECKING, NamedTuple

from tmr2._base.notes import Notes
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._report.contents import Recommendation, Rule
from tmr2._report.text import N_TOPICS, setting_in_words, value_in_words
from tmr2._selection.grid import Grid
from tmr2._selection.results import Results

if TYPE_CHECKING:
    from pandas import DataFrame

# Without a peak, a row needs this many training documents per topic, and this share of the best
# gain.
_DOCUMENTS_A_TOPIC = 3
_SHARE_OF_BEST_GAIN = 0.9


class _Row(NamedTuple):
    """A row that has a score. Its difference is from the best row, on the folds that both have."""

    name: Hashable
    n_topics: int
    gain: float
    baseline: float
    difference: float
    difference_standard_error: float
    difference_high: float
    label_agreement: float

    @property
    def highest_gain(self) -> float:
        """The gain at the upper end of the interval of its difference."""
        return self.gain + (self.difference_high - self.difference) / (1 - self.baseline)


def recommend(table: "DataFrame", grid: Grid, results: Results) -> Recommendation:
    """Choose a row of the table, which must have a column for the number of topics."""
    figures = table.reindex(columns=list(_Row._fields[1:])).fillna({"gain": 0.0})
    every_row = map(_Row, grid.rows, *(figures[column].tolist() for column in figures))
    rows = [row for row in every_row if not math.isnan(row.difference)]
    # Sort by the number of topics, and then by prediction. Ties never depend on the grid's order.
    rows.sort(key=lambda row: (row.n_topics, -row.difference, _sort_key(grid, row.name)))
    best, notes = max(rows, key=lambda row: row.difference), results.run.notes
    chosen, plausible = best, [row for row in rows if not row.difference_high < 0]

    rule: Rule = "best"
    labelled = [row for row in rows if not math.isnan(row.label_agreement)]
    if results.differ_in_preprocessing and labelled:
        rule, chosen = "labels", max(labelled, key=lambda row: row.label_agreement)
        gaps = results.agreement_differences(chosen.name)
        plausible = [row for row in labelled if not gaps[row.name].high < 0]
    elif any(row.n_topics > best.n_topics and row.difference_high < 0 for row in rows):
        near = (r for r in rows if r is best or r.difference >= -r.difference_standard_error)
        rule, chosen = "peak", next(near)
    elif grid.setting == N_TOPICS or rows[0].n_topics < rows[-1].n_topics:
        n_training = min(len(split.train) for split in results.splits)
        rule, (chosen, enough) = "plateau", _without_peak(rows, best, n_training, grid, notes)
        plausible = [row for row in rows if row in plausible or row.highest_gain >= enough]

    if best.gain < NEGLIGIBLE_GAIN:
        rule = "nothing"
        notes.add("no-value-predicts", setting=setting_in_words(grid.setting))
    else:
        _note_edges(rows, chosen if rule == "labels" else best, rule, grid, notes)
    names = {row.name for row in plausible} - {chosen.name}
    stability = results.stability[chosen.name]
    return Recommendation(
        rule=rule,
        row=chosen.name,
        best=best.name,
        n_topics=chosen.n_topics,
        alternatives=[name for name in grid.rows if name in names],
        n_scored=len(rows),
        n_splits=len(results.folds(chosen.name)),
        differ_in_preprocessing=results.differ_in_preprocessing,
        stable_topics=stability.counts,
    )


def _sort_key(grid: Grid, name: Hashable) -> list[tuple[float, str]]:
    values = (value for _, value in sorted(grid.settings_of(name).items()))
    return [(value if _is_number(value) else math.inf, repr(value)) for value in values]


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def _without_peak(
    rows: list[_Row], best: _Row, n_training: int, grid: Grid, notes: Notes
) -> tuple[_Row, float]:
    """Return the row with the fewest topics that has enough gain, and the gain that is enough."""
    supported = [row for row in rows if row.n_topics * _DOCUMENTS_A_TOPIC <= n_training] or rows
    enough = _SHARE_OF_BEST_GAIN * max(row.gain for row in supported)
    chosen = next((row for row in supported if row.gain >= enough), supported[0])
    if len(rows) > 1:
        notes.add(
            "no-peak",
            best=value_in_words(grid.setting, best.name),
            why="most topics" if best.n_topics == rows[-1].n_topics else "not worse",
            among="all" if len(supported) == len(rows) else "supported",
            n_topics=chosen.n_topics,
        )
    return chosen, enough


def _note_edges(rows: list[_Row], best: _Row, rule: Rule, grid: Grid, notes: Notes) -> None:
    """Note each numeric setting whose best value is the smallest or the largest with a score."""
    figure = "label_agreement" if rule == "labels" else "difference"
    for setting, value in grid.settings_of(best.name).items():
        others = [row for row in rows if grid.settings_of(row.name)[setting] != value]
        is_tied = any(getattr(row, figure) == getattr(best, figure) for row in others)
        if is_tied or not others or not all(map(_is_number, grid.values[setting])):
            continue
        scored = [grid.settings_of(row.name)[setting] for row in rows]
        for side, extreme in (("lower", min), ("upper", max)):
            if value == extreme(scored):
                notes.add(
                    "grid-edge",
                    figure="label_agreement" if rule == "labels" else "predictive_r2",
                    best=value_in_words(setting, value),
                    side=side,
                    of="grid" if value == extreme(grid.values[setting]) else "scored",
                )
