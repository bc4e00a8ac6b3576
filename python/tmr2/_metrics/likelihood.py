"""The multinomial likelihood, and the metrics derived from it."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.notes import Note, as_notes, merged
from tmr2._base.run import Run
from tmr2._base.stored import Versioned
from tmr2._fit.batch import Batch, Kind, Topics
from tmr2._metrics.metric import Metric, Scope, Sums
from tmr2._metrics.r_squared import RSquared, SquareSums, warn_of_poor_fit
from tmr2._tables.arrays import Floats, for_core

N_EXCESS_TERMS = 5
# An excess below this fraction of a document's length is rounding error.
_ROUNDING = 1e-12


class Likelihood(Versioned):
    """The result of `likelihood`: how probable the counts are under the model.

    Attributes
    ----------
    log_likelihood : float
        The log-likelihood, with the multinomial coefficients and without priors.
    null_log_likelihood : float
        The log-likelihood of a single multinomial with the corpus's term frequencies.
    mcfadden_r2 : float
        ``1 - log_likelihood / null_log_likelihood``.
    perplexity : float
        The per-token perplexity, without the multinomial coefficients.
    n_documents : int
        The number of documents that were scored.
    n_tokens : int or float
        The total count of the scored words.
    kind : {"stored", "inferred", "heldout", "predictive"}
        How the topic shares were obtained; see `Score`.
    notes : tuple of Note
        Remarks and warnings about the result.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> result = tmr2.likelihood(fit)
    >>> result.log_likelihood > result.null_log_likelihood
    True
    """

    log_likelihood: float
    null_log_likelihood: float
    mcfadden_r2: float
    perplexity: float
    n_documents: int
    n_tokens: float
    kind: Kind
    notes: tuple[Note, ...]

    def to_dict(self) -> dict[str, object]:
        """Return the attributes as a dictionary.

        Returns
        -------
        dict
            Each attribute's name, mapped to a plain Python value.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, seed=0)
        >>> tmr2.likelihood(fit).to_dict()["kind"]
        'stored'
        """
        return vars(self) | {"notes": tuple(map(str, self.notes))}

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        fields["notes"] = as_notes(fields["notes"])

    def __repr__(self) -> str:
        return (
            f"Likelihood(log_likelihood={self.log_likelihood:.2f}, "
            f"mcfadden_r2={self.mcfadden_r2:.4f}, perplexity={self.perplexity:.2f})"
        )


def joint_likelihood(parts: Sequence[Likelihood], n_repeats: float = 1) -> Likelihood:
    """Combine the likelihoods of folds that test each document ``n_repeats`` times on average."""
    full = sum(part.log_likelihood for part in parts)
    null = sum(part.null_log_likelihood for part in parts)
    n_tokens, result = sum(part.n_tokens for part in parts), Likelihood()
    factors = [part.perplexity ** (part.n_tokens / n_tokens) for part in parts if part.n_tokens]
    result._set(
        log_likelihood=full / n_repeats,
        null_log_likelihood=null / n_repeats,
        mcfadden_r2=1 - full / null if null else math.nan,
        perplexity=math.prod(factors) if factors else math.nan,
        n_documents=round(sum(part.n_documents for part in parts) / n_repeats),
        n_tokens=round(n_tokens / n_repeats) if isinstance(n_tokens, int) else n_tokens / n_repeats,
        kind=parts[0].kind,
        notes=tuple(merged([part.notes for part in parts])),
    )
    return result


class Excess(NamedTuple):
    """The terms whose counts most exceed each document's prediction, in descending order.

    There is one row per document, padded with the term id -1.
    """

    terms: NDArray[np.int32]
    amounts: Floats

    @classmethod
    def of(cls, terms: NDArray[np.int32], amounts: Floats, lengths: Floats) -> Self:
        terms[amounts <= _ROUNDING * lengths[:, None]] = -1
        return cls(terms, amounts)


@dataclasses.dataclass(frozen=True)
class LogSums(Sums):
    log_coefficients: float  # Σ ln n! − Σ ln w!
    log_probabilities: float  # Σ w ln θΦ, over the words with a positive probability
    impossible_tokens: float  # Σ w, over the others
    cross: Floats  # Σ w · nθΦ: the cross term of each term's squared residual


class LogLikelihood(Metric[core.TermProbabilities, LogSums, Likelihood]):
    def prepare(self, topics: Topics, run: Run) -> core.TermProbabilities:
        return core.TermProbabilities(for_core(topics.phi, "phi"), run)

    def sums(self, batch: Batch, run: Run) -> LogSums:
        sums = self.kernel(batch.topics, run).sums(batch.rows, for_core(batch.theta, "theta"), run)
        return LogSums(Scope.of(batch), **sums)

    def sums_and_excess(self, batch: Batch, lengths: Floats, run: Run) -> tuple[LogSums, Excess]:
        """Compute the sums, and each document's excess terms, given the documents' lengths."""
        sums, terms, amounts = self.kernel(batch.topics, run).sums_and_excesses(
            batch.rows, for_core(batch.theta, "theta"), lengths, N_EXCESS_TERMS, run
        )
        return LogSums(Scope.of(batch), **sums), Excess.of(terms, amounts, lengths)

    def finish(self, sums: LogSums, run: Run) -> Likelihood:
        n_documents, n_tokens = sums.count_documents(run), sums.n_tokens
        sums.note_oddities(run)
        log_probability = sums.log_probabilities
        if impossible := sums.impossible_tokens:
            run.notes.add("zero-probability", n_tokens=impossible)
            log_probability = -math.inf

        seen = sums.terms[sums.terms > 0]
        full = sums.log_coefficients + log_probability
        null = sums.log_coefficients + float(
            (seen * (np.log(seen) - math.log(n_tokens or 1))).sum()
        )
        has_null = len(seen) >= 2 and null != 0
        if not has_null:
            run.notes.add("undefined-mcfadden")
        with np.errstate(over="ignore"):
            perplexity = float(np.exp(-log_probability / n_tokens)) if n_tokens else math.nan

        result = Likelihood()
        result._set(
            log_likelihood=full,
            null_log_likelihood=null,
            mcfadden_r2=1 - full / null if has_null else math.nan,
            perplexity=perplexity,
            n_documents=n_documents,
            n_tokens=n_tokens,
            kind=sums.scope.kind,
            notes=tuple(run.notes),
        )
        return result


@dataclasses.dataclass(frozen=True)
class _BothSums(LogSums):
    squares: SquareSums


class CheckedLikelihood(LogLikelihood):
    """The likelihood with R²'s warnings, for callers that do not compute R² themselves."""

    def __init__(self) -> None:
        super().__init__()
        self._squares = RSquared()

    def sums(self, batch: Batch, run: Run) -> LogSums:
        return _BothSums(**vars(super().sums(batch, run)), squares=self._squares.sums(batch, run))

    def finish(self, sums: LogSums, run: Run) -> Likelihood:
        assert isinstance(sums, _BothSums)
        warn_of_poor_fit(sums.squares, run)
        return super().finish(sums, run)
