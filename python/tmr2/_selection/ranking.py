"""Ranks models by their scores over folds of documents, with paired differences between them."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeVar

import numpy as np
from scipy import special

from tmr2._base.notes import Notes, merged
from tmr2._metrics.intervals import Ratio
from tmr2._metrics.r_squared import is_credible
from tmr2._metrics.reference import beside_reference
from tmr2._metrics.residuals import DocumentTable, Reference, Residuals, best_weight
from tmr2._metrics.score import Score
from tmr2._tables.arrays import Floats

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
# What one model or method did on each fold of documents, by the fold's number. Some may be missing.
ByFold: TypeAlias = Mapping[int, Residuals]
_COLUMNS = (
    "r2",
    "baseline",
    "gain",
    "ceiling",
    "normalized_r2",
    "n_topics",
    "n_documents",
    "n_terms",
    "n_tokens",
    "kind",
    "notes",
)


class Difference(NamedTuple):
    """R² minus that of the best, with its paired standard error and its 95% interval."""

    value: float = math.nan
    standard_error: float = math.nan
    low: float = math.nan
    high: float = math.nan


def for_pooling(residuals: Residuals, reference: Reference | None, notes: Notes) -> Residuals:
    """A fold's result with its reference, and with the notes that bear on all folds together."""
    score = residuals.score._with(residuals.score.r2, notes=tuple(notes.for_pooling()))
    return residuals._replace(score=score, reference=reference)


def calibrated_together(folds: ByFold) -> ByFold:
    """Predictive results with one calibration for all. Each fold's own would flatter the model."""
    return folds if len(folds) < 2 else _recalibrated(folds)


def _recalibrated(folds: ByFold) -> ByFold:
    weight = best_weight(DocumentTable.join(f.documents for f in folds.values()).total_errors)

    def calibrated(fold: Residuals) -> Residuals:
        table = fold.documents.calibrated(weight)
        r2 = math.nan if math.isnan(fold.score) else 1 - table.unexplained.value
        score = fold.score._with(r2, calibration=weight, ss_resid=float(table.residual.sum()))
        return fold._replace(score=score, documents=table)

    return {at: calibrated(fold) for at, fold in folds.items()}


def score_over_folds(folds: ByFold) -> Score:
    """The score of the folds' sums together. Its terms and topics are those of the mean fold.

    Predictive folds must have been calibrated together.
    """
    score = _pooled(folds)
    splits = [(fold.documents, fold.reference) for fold in folds.values() if fold.reference]
    return beside_reference(score, splits) if splits else score


def _pooled(folds: ByFold) -> Score:
    scores = [fold.score for fold in folds.values()]
    if len(scores) == 1 or all(map(math.isnan, scores)):
        return scores[0]
    table = DocumentTable.join(fold.documents for fold in folds.values())
    ss_total = float(table.spread.sum())

    def explained(name: str, parts: Floats) -> float:
        is_defined = not all(math.isnan(getattr(score, name)) for score in scores)
        return 1 - float(parts.sum()) / ss_total if is_defined else math.nan

    r2, baseline = explained("r2", table.residual), explained("baseline", table.baseline)
    ceiling = explained("ceiling", table.noise)
    if not is_credible(ceiling, r2, float(table.length.mean()), scores[0].kind):
        ceiling = math.nan
    has_room = ceiling > baseline and not all(math.isnan(score.normalized_r2) for score in scores)
    return Score._of(
        r2,
        baseline=baseline,
        calibration=scores[0].calibration,
        ceiling=ceiling,
        normalized_r2=(r2 - baseline) / (ceiling - baseline) if has_room else math.nan,
        standard_error=max(table.unexplained.standard_error, _between_folds(scores)[0]),
        ss_resid=float(table.residual.sum()),
        ss_total=ss_total,
        n_documents=len(table.length),
        n_tokens=sum(score.n_tokens for score in scores),
        n_terms=round(np.mean([score.n_terms for score in scores])),
        n_topics=round(np.mean([score.n_topics for score in scores])),
        unknown_share=_unknown_share(scores),
        kind=scores[0].kind,
        notes=tuple(merged([score.notes for score in scores])),
    )


def differences(results: Mapping[Name, ByFold]) -> dict[Name, Difference]:
    """Each one's difference from the best of those with the most folds, over shared folds."""
    scores = {name: _pooled(folds) for name, folds in results.items() if folds}
    scored = [name for name in scores if not math.isnan(scores[name])]
    if not scored:
        return dict.fromkeys(results, Difference())
    best = max(scored, key=lambda name: (len(results[name]), scores[name]))
    return differences_from(results[best], results)


def differences_from(best: ByFold, results: Mapping[Name, ByFold]) -> dict[Name, Difference]:
    return {name: _difference(folds, best) for name, folds in results.items()}


def _unknown_share(scores: Collection[Score]) -> float:
    n_tokens = sum(score.n_tokens / (1 - score.unknown_share) for score in scores)
    return 1 - sum(score.n_tokens for score in scores) / n_tokens


def _difference(own: ByFold, best: ByFold) -> Difference:
    shared = [at for at in own if at in best and not math.isnan(own[at].score - best[at].score)]
    if not shared:
        return Difference()
    if own.keys() != best.keys():  # or the folds that one lacks would count through the calibration
        own, best = (_recalibrated({at: side[at] for at in shared}) for side in (own, best))
    mine, theirs = (DocumentTable.join(side[at].documents for at in shared) for side in (own, best))
    if not mine.is_paired_with(theirs):
        return Difference(theirs.unexplained.value - mine.unexplained.value)

    ratio = Ratio(theirs.residual - mine.residual, mine.spread)
    low, high = ratio.interval()
    # Documents show how far these fits differ, and only folds how far other fits would.
    error, factor = _between_folds([own[at].score - best[at].score for at in shared])
    if 2 * factor * error > high - low:
        low, high = ratio.value - factor * error, ratio.value + factor * error
    return Difference(ratio.value, ratio.standard_error, low, high)


def _between_folds(values: Collection[float]) -> tuple[float, float]:
    """The standard error of the folds' mean, and Student's factor for 95%. One fold gives zeros."""
    known = [value for value in values if not math.isnan(value)]
    if len(known) < 2:
        return 0.0, 0.0
    error = float(np.std(known, ddof=1)) / math.sqrt(len(known))
    return error, float(special.stdtrit(len(known) - 1, 0.975))


def score_table(scores: Mapping[Name, Score]) -> "DataFrame":
    import pandas as pd

    rows = [[getattr(score, column) for column in _COLUMNS] for score in scores.values()]
    return pd.DataFrame(rows, pd.Index(scores, name="model", tupleize_cols=False), _COLUMNS)


def ranked_table(results: Mapping[Name, ByFold], coverage: Mapping[Name, float]) -> "DataFrame":
    """The table of a predictive comparison, best first. One with no result has no rank."""
    import pandas as pd

    results = {name: calibrated_together(folds) for name, folds in results.items()}
    scores = {name: score_over_folds(folds) for name, folds in results.items() if folds}
    table = score_table(scores)
    for column in ("standard_error", "calibration", "relative_gain"):
        table[column] = [getattr(score, column) for score in scores.values()]
    table = table.reindex(pd.Index(results, name="model", tupleize_cols=False))
    gaps = difference_columns(differences(results).values())
    table = table.assign(**gaps)
    table["coverage"] = [coverage.get(name, math.nan) for name in results]
    ranks = table["difference"].rank(method="min", ascending=False).astype("Int64")
    columns = ["rank", "r2", "standard_error", *gaps, "coverage", *_COLUMNS[1:]]
    columns += ["calibration", "relative_gain"]
    return table.assign(rank=ranks)[columns].sort_values("rank", kind="stable")


def difference_columns(gaps: Iterable[Difference]) -> dict[str, tuple[float, ...]]:
    values, _, lows, highs = zip(*gaps, strict=True)
    return {"difference": values, "difference_low": lows, "difference_high": highs}
