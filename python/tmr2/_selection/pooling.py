"""Pool folds into one score, and compute the paired difference between two models."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import special

from tmr2._metrics.intervals import Ratio, between_folds
from tmr2._metrics.r_squared import is_credible
from tmr2._metrics.reference import beside_reference
from tmr2._metrics.residuals import DocumentTable, Residuals, SquaredErrors, best_weight
from tmr2._metrics.score import Score
from tmr2._tables.arrays import Floats
from tmr2._tables.rows import Positions

# The residuals of one model on each fold of documents, by fold number. Folds may be missing.
ByFold: TypeAlias = Mapping[int, Residuals]


class Difference(NamedTuple):
    """R² minus the best model's R², with the paired standard error and the 95% interval."""

    value: float = math.nan
    standard_error: float = math.nan
    low: float = math.nan
    high: float = math.nan


def calibrated_together(folds: ByFold) -> ByFold:
    """Apply one calibration to all folds. Separate calibrations would bias the score upward."""
    return folds if len(folds) < 2 else _recalibrated(folds)


def joined(folds: Collection[Residuals]) -> DocumentTable:
    """Join the tables of some folds, with one row for each document in the order of the corpus."""
    parts = [list(vars(fold.documents).values()) for fold in folds]
    return DocumentTable(*by_document([rows_in(fold) for fold in folds], parts))


def rows_in(fold: Residuals) -> Positions:
    assert fold.rows is not None
    return fold.rows


def by_document(rows: Sequence[Positions], parts: Sequence[Sequence[Floats]]) -> list[Floats]:
    """Join each fold's columns. A document that several folds test gets the mean of its values.

    Each document then counts once, so that repeated splits cannot narrow an interval.
    """
    _, places, n_tests = np.unique(np.concatenate(rows), return_inverse=True, return_counts=True)
    columns = map(np.concatenate, zip(*parts, strict=True))
    return [np.bincount(places, column) / n_tests for column in columns]


def _recalibrated(folds: ByFold) -> ByFold:
    weight = best_weight(joined(folds.values()).total_errors)

    def calibrated(fold: Residuals) -> Residuals:
        table = fold.documents.calibrated(weight)
        r2 = math.nan if math.isnan(fold.score) else 1 - table.unexplained.value
        score = fold.score._with(r2, calibration=weight, ss_resid=float(table.residual.sum()))
        return fold._replace(score=score, documents=table)

    return {at: calibrated(fold) for at, fold in folds.items()}


def pooled(folds: ByFold) -> Score:
    """Score the pooled sums of the folds. The numbers of terms and topics are means over the folds.

    Predictive folds must have been calibrated together.
    """
    score = _without_reference(folds)
    rows, parts = [], []
    for fold in folds.values():
        if reference := fold.reference:
            rows.append(rows_in(fold)[reference.rows])
            parts.append(
                [fold.documents.residual[reference.rows], *vars(reference.errors).values()]
            )
    if not parts:
        return score
    residual, *errors = by_document(rows, parts)
    return beside_reference(score, residual, SquaredErrors(*errors))


def _without_reference(folds: ByFold) -> Score:
    scores = [fold.score for fold in folds.values()]
    if len(scores) == 1 or all(map(math.isnan, scores)):
        return scores[0]
    table = joined(folds.values())
    ss_total = float(table.spread.sum())

    def explained(name: str, parts: Floats) -> float:
        is_defined = not all(math.isnan(getattr(score, name)) for score in scores)
        return 1 - float(parts.sum()) / ss_total if is_defined else math.nan

    r2, baseline = explained("r2", table.residual), explained("baseline", table.baseline)
    ceiling = explained("ceiling", table.noise)
    if not is_credible(ceiling, r2, float(table.length.mean()), scores[0].kind):
        ceiling = math.nan
    has_room = ceiling > baseline and not all(math.isnan(score.normalized_r2) for score in scores)
    n_tokens = float(table.length.sum())
    are_whole = all(isinstance(score.n_tokens, int) for score in scores)
    return Score._of(
        r2,
        baseline=baseline,
        calibration=scores[0].calibration,
        ceiling=ceiling,
        normalized_r2=(r2 - baseline) / (ceiling - baseline) if has_room else math.nan,
        standard_error=max(table.unexplained.standard_error, between_folds(scores)[0]),
        ss_resid=float(table.residual.sum()),
        ss_total=ss_total,
        n_documents=len(table.length),
        n_tokens=round(n_tokens) if are_whole else n_tokens,
        n_terms=round(np.mean([score.n_terms for score in scores])),
        n_topics=round(np.mean([score.n_topics for score in scores])),
        unknown_share=_unknown_share(scores),
        kind=scores[0].kind,
    )


def _unknown_share(scores: Collection[Score]) -> float:
    n_tokens = sum(score.n_tokens / (1 - score.unknown_share) for score in scores)
    return 1 - sum(score.n_tokens for score in scores) / n_tokens


def difference(own: ByFold, best: ByFold) -> Difference:
    shared = [at for at in own if at in best and not math.isnan(own[at].score - best[at].score)]
    if not shared:
        return Difference()
    if own.keys() != best.keys():  # missing folds must not affect the calibration
        own, best = (_recalibrated({at: side[at] for at in shared}) for side in (own, best))
    mine, theirs = (joined([side[at] for at in shared]) for side in (own, best))
    if not mine.is_paired_with(theirs):
        return Difference(theirs.unexplained.value - mine.unexplained.value)

    ratio = Ratio(theirs.residual - mine.residual, mine.spread)
    low, high = ratio.interval([own[at].score - best[at].score for at in shared])
    return Difference(ratio.value, ratio.standard_error, low, high)


def jackknife_difference(own: Mapping[int, Floats], best: Mapping[int, Floats]) -> Difference:
    """Compute a paired difference by the jackknife, for a metric that is not a sum."""
    gaps = np.array([own[at] - best[at] for at in own if at in best], ndmin=2)
    if not (gaps := gaps[~np.isnan(gaps).any(axis=1)]).size:
        return Difference()
    value, n_parts = float(gaps.mean()), gaps.shape[1]
    error = float(gaps.mean(axis=0).std()) * math.sqrt(n_parts - 1)
    margin = max(
        error * float(special.stdtrit(n_parts - 1, 0.975)),
        math.prod(between_folds(gaps.mean(axis=1).tolist())),
    )
    return Difference(value, error, value - margin, value + margin)
