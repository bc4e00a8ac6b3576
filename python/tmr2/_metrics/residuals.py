"""Squared errors by document, topic and term, and the gains and intervals derived from them."""

import dataclasses
import math
from collections.abc import Collection
from typing import Generic, NamedTuple, Self, TypeVar, cast

import numpy as np

from tmr2._base import core
from tmr2._base.arguments import require_room_for_blas
from tmr2._base.run import Run
from tmr2._fit.batch import WholeBatch
from tmr2._metrics.intervals import Ratio
from tmr2._metrics.metric import require_room_for
from tmr2._metrics.r_squared import RSquared, Totals
from tmr2._metrics.score import Score
from tmr2._tables.arrays import Csr, Floats, Matrix, for_core
from tmr2._tables.rows import Positions, Rows
from tmr2._tables.shares import proportions, row_sums

Amount = TypeVar("Amount", float, Floats)

# This many values of Φ are multiplied at a time.
_BLOCK = 1 << 20

# An error below this fraction of the squared counts is rounding error.
_ROUNDING = 1e-12


class Margins(NamedTuple):
    """The sums of a matrix of counts w, by document and by term."""

    lengths: Floats  # n
    document_squares: Floats  # ‖w‖²
    totals: Floats  # Σ w, for each term
    term_squares: Floats  # Σ w²
    weighted_totals: Floats  # Σ n·w

    @classmethod
    def of(cls, counts: Csr, run: Run) -> Self:
        by_document, by_term = core.margins(Rows.of(counts), run)
        return cls(*by_document.T.copy(), *by_term.T.copy())


@dataclasses.dataclass(frozen=True)
class SquaredErrors(Generic[Amount]):
    """Sums of squares and products: of a whole corpus, or for each document, term or topic."""

    model: Amount  # r: the model's squared error
    cross: Amount  # x: the inner product of the model's and the baseline's errors
    baseline: Amount  # b: the squared error of the model with no topics

    def calibrated(self, weight: float) -> Amount:
        """Return the squared error of the blend that gives the model this weight, λ."""
        rest = 1 - weight
        blend: Amount = weight**2 * self.model + 2 * weight * rest * self.cross
        return blend + rest**2 * self.baseline

    def plus(self, errors: Amount | float) -> Self:
        """Add the errors of terms for which the model uses the baseline's prediction."""
        return type(self)(self.model + errors, self.cross + errors, self.baseline + errors)


def best_weight(totals: SquaredErrors[float]) -> float:
    """Return the λ between 0 and 1 that minimises the error."""
    curvature = totals.model + totals.baseline - 2 * totals.cross
    # The small-sample correction can make the error concave. Its minimum is then at 0 or 1.
    if curvature <= 0:
        return float(totals.model < totals.baseline)
    return min(max((totals.baseline - totals.cross) / curvature, 0.0), 1.0)


@dataclasses.dataclass(frozen=True)
class DocumentTable:
    """Each document's contribution to the sums of docs/method.md."""

    length: Floats  # n_d
    residual: Floats  # r_d: the squared distance from its prediction
    spread: Floats  # t_d: the squared distance from the mean document
    baseline: Floats  # b_d: the squared distance from the baseline's prediction
    noise: Floats  # e_d: what chance alone adds to r_d
    # A predictive residual is calibrated from these two fields. For other scores, both equal the
    # residual.
    uncalibrated: Floats
    cross: Floats  # x_d
    weight: Floats  # from the cap; every column except the length includes it
    squares: Floats  # q_d

    @classmethod
    def of(cls, counts: Csr, margins: Margins, residual: Floats) -> Self:
        """Build the table of a whole corpus from its tidy counts and each document's residual."""
        length, squares, totals = margins.lengths, margins.document_squares, margins.totals
        overlap, squared_totals = counts @ totals, float((totals * totals).sum())

        def distance(scale: Floats | float) -> Floats:
            """Compute each document's squared distance from a multiple of the term totals."""
            expanded: Floats = squares - 2 * scale * overlap + scale * scale * squared_totals
            return np.maximum(expanded, 0.0)

        n_tokens = float(length.sum()) or 1.0
        noise = noise_of(length, squares, squared_totals / n_tokens / n_tokens)
        spread, baseline = distance(1 / len(length)), distance(proportions(length))
        weight = np.ones_like(length)
        return cls(length, residual, spread, baseline, noise, residual, residual, weight, squares)

    @property
    def totals(self) -> Totals:
        columns = self.residual, self.spread, self.baseline, self.noise
        return Totals(*(float(column.sum()) for column in columns))

    @property
    def errors(self) -> SquaredErrors[Floats]:
        return SquaredErrors(self.uncalibrated, self.cross, self.baseline)

    @property
    def total_errors(self) -> SquaredErrors[float]:
        return SquaredErrors(*(float(column.sum()) for column in vars(self.errors).values()))

    def calibrated(self, weight: float) -> Self:
        return dataclasses.replace(self, residual=np.maximum(self.errors.calibrated(weight), 0.0))

    def is_paired_with(self, other: Self) -> bool:
        """Return whether both tables describe the same counts, ignoring the order of terms."""
        return len(self.spread) == len(other.spread) and np.allclose(self.spread, other.spread)

    @property
    def removed(self) -> Ratio:
        """The gain as a ratio of sums, including each document's effect on the cap.

        A large document raises the cap, which raises the weight of every capped document.
        """
        removed, is_capped = self.baseline - self.residual, self.weight < 1
        deviations = removed - Ratio(removed, self.baseline).value * self.baseline
        slope = deviations[is_capped].sum() / (self.squares[~is_capped].sum() or math.inf)
        return Ratio(removed + slope * (self.squares - self.squares.mean()), self.baseline)

    @property
    def unexplained(self) -> Ratio:
        """1 − R², as a ratio of sums over the documents."""
        return Ratio(self.residual, self.spread)


def noise_of(lengths: Floats, squares: Floats, concentration: float) -> Floats:
    """Estimate what chance alone adds to each document's residual. ``concentration`` is ‖p‖²."""
    noise = lengths * (1 - concentration)  # for documents too short for their own estimate
    np.divide(lengths * lengths - squares, lengths - 1, out=noise, where=lengths >= 2)
    return noise


class Reference(NamedTuple):
    """The errors of tmr2's own fit on the same documents, or on a sample of them."""

    rows: Positions  # positions among the scored documents
    errors: SquaredErrors[Floats]
    is_sampled: bool  # whether its training or test documents were sampled


class Residuals(NamedTuple):
    """A score, with the contribution of each document and each topic."""

    score: Score  # with its standard error
    documents: DocumentTable
    partial_r2: Floats
    reference: Reference | None = None
    rows: Positions | None = None  # the documents' positions in a corpus that was split

    @classmethod
    def of(cls, score: Score, table: DocumentTable, without_topic: Floats, run: Run) -> Self:
        """Complete a score. ``without_topic`` has the total residual with each topic removed."""
        # If the fit is perfect without a topic, that topic's partial R² is zero.
        ratio = np.ones_like(without_topic)
        np.divide(table.residual.sum(), without_topic, out=ratio, where=without_topic > 0)
        return cls(with_interval(score, table, run), table, 1 - ratio)


def residuals_of(batch: WholeBatch, run: Run, margins: Margins | None = None) -> Residuals:
    """Compute the residuals of a batch with tidy counts.

    Dropped documents must be removed first.
    """
    metric = RSquared()
    score = metric.measure(batch.cut(), run)
    require_room_for(batch.topics.phi, run)
    by_document, without_topic = metric.kernel(batch.topics, run).residuals(
        batch.rows, for_core(batch.theta, "theta"), run
    )
    margins = margins or Margins.of(batch.counts, run)
    table = DocumentTable.of(batch.counts, margins, np.maximum(by_document, 0.0))
    return Residuals.of(score, table, without_topic, run)


def squared_predictions(tokens: Matrix, phi: Matrix, run: Run) -> Floats:
    """Compute Σ (xΦ)² for each term, with x = nθ.

    This is the last summand of the term's residual.
    """
    if not (isinstance(tokens, Csr) or isinstance(phi, Csr)):
        return core.term_squares(tokens, phi, run)
    n_topics, n_terms = phi.shape
    require_room_for_blas(24.0 * _BLOCK + 8.0 * n_topics**2)
    products, by_term = tokens.T @ tokens, Csr(phi.T) if isinstance(phi, Csr) else phi.T
    size = _BLOCK // n_topics + 1
    blocks = (by_term[start : start + size] for start in range(0, n_terms, size))
    return np.concatenate([row_sums(cast(Matrix, block * (block @ products))) for block in blocks])


def with_interval(score: Score, table: DocumentTable, run: Run) -> Score:
    ratio, fields = table.unexplained, dict(vars(score))
    fields["standard_error"] = math.nan if math.isnan(score) else ratio.standard_error
    if not math.isnan(score) and ratio.is_heavy_tailed:
        low, high = ratio.interval()
        fields["_interval"] = 1 - high, min(1 - low, 1.0)
        run.notes.add("narrow-interval", share=ratio.largest_share)
    return Score._of(score.r2, **{**fields, "notes": tuple(run.notes)})


def with_gain_interval(
    score: Score, table: DocumentTable, by_fold: Collection[float] = ()
) -> Score:
    """Add the interval of a predictive gain. It is paired, since both errors share a document."""
    if math.isnan(score.gain):
        return score
    low, high = table.removed.interval(by_fold)
    return score._with(score.r2, gain_interval=(max(low, 0.0), min(max(high, 0.0), 1.0)))


def gain(residual: Floats, baseline: Floats) -> Floats:
    """Return the share of each baseline error that is removed, or NaN where that error is zero."""
    left: Floats = np.divide(
        residual, baseline, out=np.full(len(baseline), np.nan), where=baseline > 0
    )
    return 1 - left


def document_gains(table: DocumentTable) -> Floats:
    return gain(table.residual, document_baselines(table))


def beyond_chance(gains: Floats, tokens: Floats, squared_tokens: Floats) -> Floats:
    """Correct topics' in-sample gains for what each would gain by memorising its documents.

    A topic with ten documents gains 10% in that way. A topic with one document gets NaN.
    """
    with np.errstate(all="ignore"):
        chance = squared_tokens / np.square(tokens)
        return np.where(1 - chance > _ROUNDING, (gains - chance) / (1 - chance), np.nan)


def no_topic_errors_by_term(margins: Margins, shares: Floats) -> Floats:
    lengths, squares = margins.lengths, margins.term_squares
    errors = squares + shares * (shares * np.square(lengths).sum() - 2 * margins.weighted_totals)
    return np.where(errors > _ROUNDING * squares, errors, 0.0)


def document_baselines(table: DocumentTable) -> Floats:
    least = _ROUNDING * table.weight * np.square(table.length)
    return np.where(table.baseline > least, table.baseline, 0.0)
