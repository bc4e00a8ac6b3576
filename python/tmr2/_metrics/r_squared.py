"""R², its baseline and its ceiling. docs/method.md has the formulas."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from tmr2._base import core
from tmr2._base.notes import Note, note_of
from tmr2._base.run import Run
from tmr2._fit.batch import Batch, Kind, Topics
from tmr2._metrics.metric import Metric, Scope, Sums, require_room_for
from tmr2._metrics.score import NEGLIGIBLE_GAIN, Score, gain_of
from tmr2._tables.arrays import Csr, Floats, for_core
from tmr2._tables.shares import proportions

# A model with one topic differs from the baseline by less than this.
_MARGIN = 1e-3
_FEW_DOCUMENTS = 50
# Authors of shorter texts avoid repeating words, so the ceiling would be far too low.
_LEAST_LENGTH_FOR_CEILING = 60


class Totals(NamedTuple):
    """The sums of squares from which a score is made."""

    residual: float  # Σ r
    spread: float  # Σ t
    baseline: float  # Σ b
    noise: float  # Σ e


@dataclasses.dataclass(frozen=True)
class SquareSums(Sums):
    """The sums of R². A document has the counts w, the length n and the topic shares θ."""

    repeated: bool  # whether some count is above one
    residual: float  # Σ ‖w − nθΦ‖²
    squared_counts: float  # Σ ‖w‖²
    squared_lengths: float  # Σ n²
    noise: float  # Σ (n² − ‖w‖²) / (n − 1), over documents with n ≥ 2
    lone_tokens: float  # Σ n, over the others
    weighted_terms: Floats  # Σ n·w

    # Avoid BLAS here. Its threads stay busy afterwards, and its rounding depends on their number.

    @property
    def concentration(self) -> float:
        """‖p‖², where p has each term's share of all tokens."""
        return float(np.square(proportions(self.terms)).sum())

    def with_frequencies(self, by_term: Floats) -> float:
        """Return ⟨p, by_term⟩, the mean of these values over all tokens."""
        return float((proportions(self.terms) * by_term).sum())

    @property
    def no_topic_residual(self) -> float:
        """Σ ‖w − np‖², the squared error of the model with no topics."""
        cross = self.with_frequencies(self.weighted_terms)
        return max(self.squared_counts - 2 * cross + self.concentration * self.squared_lengths, 0.0)

    def totals(self, n_documents: int) -> Totals:
        """Return the totals, using the mean and term frequencies of these same documents."""
        factor = spread_factor(self.scope.kind, n_documents)
        ss_mean = float((self.terms * self.terms).sum()) / n_documents
        spread = factor * max(self.squared_counts - ss_mean, 0.0)
        noise = self.noise + self.lone_tokens * (1 - self.concentration)
        return Totals(self.residual, spread, factor * self.no_topic_residual, noise)


class RSquared(Metric[core.Topics, SquareSums, Score]):
    def prepare(self, topics: Topics, run: Run) -> core.Topics:
        return core.Topics(for_core(topics.phi, "phi"), run)

    def sums(self, batch: Batch, run: Run) -> SquareSums:
        kernel, theta = self.kernel(batch.topics, run), batch.theta
        is_one_hot = isinstance(theta, Csr) and (np.diff(theta.indptr) <= 1).all()
        if isinstance(batch.topics.phi, Csr) and not is_one_hot:
            require_room_for(batch.topics.phi, run)
        sums = kernel.sums(batch.rows, for_core(theta, "theta"), run)
        return SquareSums(Scope.of(batch), **sums)

    def finish(self, sums: SquareSums, run: Run) -> Score:
        return score_of(sums, run)


def spread_factor(kind: Kind, n_documents: int) -> float:
    """Return the correction for small samples, which lie close to their own mean by chance."""
    return n_documents / max(n_documents - 1, 1) if kind == "predictive" else 1.0


def poor_fit(r2: float, baseline: float, kind: Kind) -> list[Note]:
    """Return a list with the poor-fit warning if the topics do not help, or else an empty list."""
    if kind == "predictive":
        is_poor, finding = gain_of(r2, baseline) < NEGLIGIBLE_GAIN, "no gain"
    elif r2 < -1e-12:  # a model that equals the mean may be negative by rounding
        is_poor, finding = True, "negative"
    else:
        is_poor, finding = r2 < baseline - _MARGIN, "below baseline"
    return [note_of("poor-fit", finding=finding, kind=kind)] if is_poor else []


def warn_of_poor_fit(sums: SquareSums, run: Run) -> None:
    """Add R²'s poor-fit warning to another metric, since misaligned input affects it too."""
    score = score_of(sums, run.part())
    run.notes.include(poor_fit(score.r2, score.baseline, score.kind))


def is_credible(ceiling: float, r2: float, mean_length: float, kind: Kind) -> bool:
    """Return whether a ceiling is plausible. A true ceiling is never below a predictive R²."""
    return mean_length >= _LEAST_LENGTH_FOR_CEILING and not (kind == "predictive" and r2 > ceiling)


def score_of(
    sums: SquareSums, run: Run, calibration: float = math.nan, totals: Totals | None = None
) -> Score:
    n_documents = sums.count_documents(run)
    sums.note_oddities(run)
    totals = totals or sums.totals(n_documents)
    ss_resid, ss_total, kind = max(totals.residual, 0.0), totals.spread, sums.scope.kind

    if ss_total <= 1e-9 * sums.squared_counts:
        run.notes.add("undefined-r2", rows="documents")
        r2 = baseline = ceiling = normalized = calibration = math.nan
    else:
        r2, baseline = 1 - ss_resid / ss_total, 1 - totals.baseline / ss_total
        ceiling, normalized = _ceiling(sums, r2, baseline, totals, n_documents)
        run.notes.include(poor_fit(r2, baseline, kind))
        if baseline < -_MARGIN:
            run.notes.add("negative-baseline")
        if kind in ("inferred", "heldout") and n_documents < _FEW_DOCUMENTS:
            run.notes.add("few-documents", n_documents=n_documents)

    return Score._of(
        r2,
        baseline=baseline,
        calibration=calibration,
        ceiling=ceiling,
        normalized_r2=normalized,
        standard_error=None,
        ss_resid=ss_resid,
        ss_total=ss_total,
        n_documents=n_documents,
        n_tokens=sums.n_tokens,
        n_terms=sums.scope.n_terms,
        n_topics=sums.scope.n_topics,
        unknown_share=sums.scope.left_out.unknown_share(sums.n_tokens),
        kind=kind,
        notes=tuple(run.notes),
    )


def _ceiling(
    sums: SquareSums, r2: float, baseline: float, totals: Totals, n_documents: int
) -> tuple[float, float]:
    """Compute the ceiling and the normalised R². Both assume that words are independent draws."""
    ceiling = 1 - totals.noise / totals.spread
    are_draws = sums.repeated and not sums.fractional
    if not (are_draws and is_credible(ceiling, r2, sums.n_tokens / n_documents, sums.scope.kind)):
        return math.nan, math.nan
    chance = 5 * math.sqrt(2 * sums.concentration * sums.squared_lengths)
    has_room = (ceiling - baseline) * totals.spread > chance
    return ceiling, (r2 - baseline) / (ceiling - baseline) if has_room else math.nan
