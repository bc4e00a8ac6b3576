"""R², its baseline and its ceiling. docs/method.md has the formulas."""

import dataclasses
import math

import numpy as np

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats, for_core
from tmr2._data.batch import Batch, Kind, Topics
from tmr2._metrics.metric import Metric, require_room_for
from tmr2._metrics.score import Score
from tmr2._metrics.sums import Scope, Sums

_NEGATIVE = "R² is negative: the model does worse than the average document."
_BELOW_BASELINE = "R² is below the baseline: the model does worse than one with no topics."
_UNSEEN_CAUSES = (
    "It may overfit, the documents may be few or unlike the training ones, or they may be counted "
    "with another dictionary than the model's."
)
_CAUSES: dict[Kind, str] = {
    "stored": "The usual causes are reordered documents, topics or terms, or too little training.",
    "inferred": "The usual causes are another dictionary than the model's, a transposed corpus, "
    "documents unlike the training ones, or too little training.",
    "heldout": _UNSEEN_CAUSES,
    "predictive": _UNSEEN_CAUSES,
}
# A model of one topic differs this little from the baseline.
_MARGIN = 1e-3
_FEW_DOCUMENTS = 50


@dataclasses.dataclass(frozen=True)
class SquareSums(Sums):
    repeated: bool  # whether some count is above one
    residual: float  # Σ ‖w − nθΦ‖²
    squared_counts: float  # Σ ‖w‖²
    squared_lengths: float  # Σ n²
    noise: float  # Σ (n² − ‖w‖²) / (n − 1), over documents with n ≥ 2
    lone_tokens: float  # Σ n, over the others
    weighted_terms: Floats  # Σ n·w


class RSquared(Metric[core.Topics, SquareSums, Score]):
    def prepare(self, topics: Topics, run: Run) -> core.Topics:
        return core.Topics(for_core(topics.phi, "phi"), run)

    def sums(self, batch: Batch, run: Run) -> SquareSums:
        kernel, theta = self.kernel(batch.topics, run), batch.theta
        is_one_hot = isinstance(theta, Csr) and (np.diff(theta.indptr) <= 1).all()
        if isinstance(batch.topics.phi, Csr) and not is_one_hot:
            require_room_for(batch.topics.phi, run)
        found = kernel.sums(batch.rows, for_core(theta, "theta"), run)
        return SquareSums(Scope.of(batch), **found)

    def finish(self, sums: SquareSums, run: Run) -> Score:
        return score_of(sums, run)


def spread_factor(kind: Kind, n_documents: int) -> float:
    """Allows for how close a few documents lie to their own mean, which no model could know."""
    return n_documents / max(n_documents - 1, 1) if kind == "predictive" else 1.0


def poor_fit(r2: float, baseline: float, kind: Kind) -> str | None:
    """The warning, if the model does worse than having none."""
    # Rounding should raise no alarm over a model that equals the mean.
    if r2 < -1e-12:
        return f"{_NEGATIVE} {_CAUSES[kind]}"
    return f"{_BELOW_BASELINE} {_CAUSES[kind]}" if r2 < baseline - _MARGIN else None


def is_poor_fit(warning: str) -> bool:
    return warning.startswith((_NEGATIVE, _BELOW_BASELINE))


def score_of(sums: SquareSums, run: Run) -> Score:
    n_documents = sums.count_documents(run)
    sums.note_oddities(run)
    ss_resid = max(sums.residual, 0.0)
    ss_mean = float((sums.terms * sums.terms).sum()) / n_documents
    kind = sums.scope.kind
    factor = spread_factor(kind, n_documents)
    ss_total = factor * max(sums.squared_counts - ss_mean, 0.0)

    if ss_total <= 1e-9 * sums.squared_counts:
        run.notes.warn(
            "R² is undefined, because there is no variation to explain: there is only one "
            "document, or all are alike."
        )
        r2 = baseline = ceiling = normalized = math.nan
    else:
        r2 = 1 - ss_resid / ss_total
        baseline, ceiling, normalized = _bounds(sums, r2, ss_total, factor, run)
        if warning := poor_fit(r2, baseline, kind):
            run.notes.warn(warning)
        if baseline < -_MARGIN:
            run.notes.add(
                "The baseline is negative, because the longest documents are unlike the others. "
                "normalized_r2 is measured from it, and so flatters the model."
            )
        if kind in ("inferred", "heldout") and n_documents < _FEW_DOCUMENTS:
            run.notes.add(
                f"There are only {n_documents} documents. If they are new to the model, R² is low "
                "for that reason alone; predictive_score allows for it."
            )

    return Score._of(
        r2,
        baseline=baseline,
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


def _bounds(
    sums: SquareSums, r2: float, ss_total: float, factor: float, run: Run
) -> tuple[float, float, float]:
    """The baseline, the ceiling and the normalised R²."""
    # No BLAS here: its threads would linger, and its sums depend on how many there are.
    frequencies = sums.terms / sums.terms.sum()
    concentration = float((frequencies * frequencies).sum())
    cross = float((frequencies * sums.weighted_terms).sum())
    ss_baseline = sums.squared_counts - 2 * cross + concentration * sums.squared_lengths
    baseline = 1 - factor * max(ss_baseline, 0.0) / ss_total

    if sums.fractional or not sums.repeated:
        form = "fractional" if sums.fractional else "binary"
        run.notes.add(f"The counts are {form}, so there is no ceiling and no normalized_r2.")
        return baseline, math.nan, math.nan
    ceiling = 1 - (sums.noise + sums.lone_tokens * (1 - concentration)) / ss_total

    chance = 5 * math.sqrt(2 * concentration * sums.squared_lengths)
    if (ceiling - baseline) * ss_total <= chance:
        run.notes.add(
            "The ceiling is within chance of the baseline: the corpus shows no structure for "
            "topics to explain, so there is no normalized_r2."
        )
        return baseline, ceiling, math.nan
    return baseline, ceiling, (r2 - baseline) / (ceiling - baseline)
