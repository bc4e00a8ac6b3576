"""From totals to R², its baseline and its ceiling. docs/method.md has the formulas."""

import math

from tmr2._base.run import Run
from tmr2._metrics.score import Score
from tmr2._metrics.totals import Totals, require_documents, token_count

NEGATIVE_R2 = (
    "R² is negative: the model does worse than the average document. The usual causes are another "
    "dictionary than the model's, reordered documents, a transposed matrix, or collapsed topics "
    "(with gensim, try dtype=numpy.float64)."
)


def score_of(totals: Totals | None, run: Run) -> Score:
    totals, n_documents = require_documents(totals, run)
    terms = totals["terms"]
    ss_resid = max(totals["residual"], 0.0)
    ss_total = max(totals["squared_counts"] - float((terms * terms).sum()) / n_documents, 0.0)

    if ss_total <= 1e-9 * totals["squared_counts"]:
        run.notes.warn(
            "R² is undefined, because there is no variation to explain: there is only one "
            "document, or all are alike."
        )
        r2 = baseline = ceiling = normalized = math.nan
    else:
        r2 = 1 - ss_resid / ss_total
        baseline, ceiling, normalized = _bounds(totals, r2, ss_total, run)
        # The margin keeps rounding from raising an alarm over a model that equals the mean.
        if r2 < -1e-12:
            run.notes.warn(NEGATIVE_R2)

    return Score._of(
        r2,
        baseline=baseline,
        ceiling=ceiling,
        normalized_r2=normalized,
        standard_error=None,
        ss_resid=ss_resid,
        ss_total=ss_total,
        n_documents=n_documents,
        n_tokens=token_count(totals),
        n_terms=len(terms),
        n_topics=totals.n_topics,
        kind=totals.kind,
        notes=tuple(run.notes),
    )


def _bounds(totals: Totals, r2: float, ss_total: float, run: Run) -> tuple[float, float, float]:
    """The baseline, the ceiling and the normalised R²."""
    # No BLAS here: its threads would linger, and its sums depend on how many there are.
    frequencies = totals["terms"] / totals["terms"].sum()
    concentration = float((frequencies * frequencies).sum())
    cross = float((frequencies * totals["weighted_terms"]).sum())
    ss_baseline = totals["squared_counts"] - 2 * cross + concentration * totals["squared_lengths"]
    baseline = 1 - max(ss_baseline, 0.0) / ss_total

    if totals["fractional"] or not totals["repeated"]:
        form = "fractional" if totals["fractional"] else "binary"
        run.notes.add(f"The counts are {form}, so there is no ceiling and no normalized_r2.")
        return baseline, math.nan, math.nan
    ceiling = 1 - (totals["noise"] + totals["lone_tokens"] * (1 - concentration)) / ss_total

    chance = 5 * math.sqrt(2 * concentration * totals["squared_lengths"])
    if (ceiling - baseline) * ss_total <= chance:
        run.notes.add(
            "The ceiling is within chance of the baseline: the corpus shows no structure for "
            "topics to explain, so there is no normalized_r2."
        )
        return baseline, ceiling, math.nan
    return baseline, ceiling, (r2 - baseline) / (ceiling - baseline)
