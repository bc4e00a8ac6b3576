"""Which row of a sweep to recommend, by the rules in docs/choosing.md."""

import math
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from tmr2._base.run import Run
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._report.text import N_TOPICS, setting_in_words, value_in_words
from tmr2._selection.pooling import Difference

if TYPE_CHECKING:
    from pandas import DataFrame

# Where prediction has no peak: the fewest training documents a topic, and the gain that is enough.
_DOCUMENTS_A_TOPIC = 3
_SHARE_OF_BEST_GAIN = 0.9


class Recommendation(NamedTuple):
    value: Hashable
    has_peak: bool


class _Row(NamedTuple):
    value: Hashable
    n_topics: int
    gain: float
    gap: Difference  # on the same folds as the best, even where a fit failed


def recommend(
    table: "DataFrame", gaps: Mapping[Hashable, Difference], n_training: int, run: Run
) -> Recommendation:
    setting, gains = str(table.index.name), table["gain"].fillna(0.0).clip(lower=0.0)
    sizes = table.index if setting == N_TOPICS else table[N_TOPICS]
    every_row = map(_Row, gaps, sizes.tolist(), gains.tolist(), gaps.values())
    # The fewest topics come first, and of equally many, the best prediction.
    rows = [row for row in every_row if not math.isnan(row.gap.value)]
    rows.sort(key=lambda row: (row.n_topics, -row.gap.value))
    best = max(rows, key=lambda row: row.gap.value)
    if best.gain < NEGLIGIBLE_GAIN:
        what = setting_in_words(setting)
        run.notes.add("no-value-predicts", setting=what)
    if setting != N_TOPICS and rows[0].n_topics == rows[-1].n_topics:
        return Recommendation(best.value, has_peak=True)

    said = value_in_words(setting, best.value)
    if any(row.n_topics > best.n_topics and row.gap.high < 0 for row in rows):
        if best is rows[0]:
            run.notes.add("grid-edge", best=said)
        near = (row for row in rows if row is best or row.gap.value >= -row.gap.standard_error)
        return Recommendation(next(near).value, has_peak=True)

    supported = [row for row in rows if row.n_topics * _DOCUMENTS_A_TOPIC <= n_training] or rows
    enough = _SHARE_OF_BEST_GAIN * max(row.gain for row in supported)
    chosen = next(row for row in supported if row.gain >= enough)
    is_at_edge = best.n_topics == rows[-1].n_topics
    why = "edge" if is_at_edge else "flat"
    among = "all" if len(supported) == len(rows) else "supported"
    run.notes.add("no-peak", best=said, why=why, among=among, n_topics=chosen.n_topics)
    return Recommendation(chosen.value, has_peak=False)
