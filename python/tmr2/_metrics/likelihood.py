"""The multinomial likelihood, and the figures made from it."""

import math
from typing import Any

import numpy as np

from tmr2._base.notes import counted
from tmr2._base.run import Run
from tmr2._base.stored import Versioned
from tmr2._data.batch import Kind
from tmr2._metrics.totals import Totals, require_documents, token_count


class Likelihood(Versioned):
    """How probable the counts are under the model.

    Attributes:
        log_likelihood: With the multinomial coefficients, and without priors.
        null_log_likelihood: The same for one multinomial over the corpus's term frequencies.
        mcfadden_r2: One minus their ratio.
        perplexity: Per token, without the coefficients.
        n_documents, n_tokens, kind, notes: As in ``Score``.
    """

    log_likelihood: float
    null_log_likelihood: float
    mcfadden_r2: float
    perplexity: float
    n_documents: int
    n_tokens: float
    kind: Kind
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """Every attribute, as plain Python values."""
        return dict(vars(self))

    def __repr__(self) -> str:
        return (
            f"Likelihood(log_likelihood={self.log_likelihood:.2f}, "
            f"mcfadden_r2={self.mcfadden_r2:.4f}, perplexity={self.perplexity:.2f})"
        )


def likelihood_of(totals: Totals | None, run: Run) -> Likelihood:
    totals, n_documents = require_documents(totals, run)
    n_tokens = token_count(totals)
    log_probability = totals["log_probabilities"]
    if impossible := totals["impossible_tokens"]:
        run.notes.warn(
            f"The model gives probability zero to {counted(impossible, 'observed word')}, so the "
            "log-likelihood is -inf. Smooth phi, or rely on R², which is not affected."
        )
        log_probability = -math.inf

    seen = totals["terms"][totals["terms"] > 0]
    full = totals["log_coefficients"] + log_probability
    null = totals["log_coefficients"] + float((seen * np.log(seen / seen.sum())).sum())
    if len(seen) < 2 or null == 0:
        run.notes.warn("McFadden's R² is undefined: the corpus has fewer than two distinct terms.")
    with np.errstate(over="ignore"):
        perplexity = float(np.exp(-log_probability / n_tokens)) if n_tokens else math.nan

    result = Likelihood()
    result._set(
        log_likelihood=full,
        null_log_likelihood=null,
        mcfadden_r2=math.nan if len(seen) < 2 or null == 0 else 1 - full / null,
        perplexity=perplexity,
        n_documents=n_documents,
        n_tokens=n_tokens,
        kind=totals.kind,
        notes=tuple(run.notes),
    )
    return result
