"""A sweep's secondary metrics: in-sample scores, and held-out scores on document halves."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tmr2._api.heldout import completed
from tmr2._base.errors import TopicNumberError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._fit.batch import Topics
from tmr2._fit.top_terms import top_terms_of
from tmr2._metrics.baseline import are_scored
from tmr2._metrics.coherence import coherence_of
from tmr2._metrics.likelihood import Likelihood, LogLikelihood, joint_likelihood
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import Residuals, residuals_of
from tmr2._metrics.topics import CentredTopics
from tmr2._models.portable import Portable
from tmr2._report.text import is_outlier_bin
from tmr2._selection.fitting import FoldResult, Refit, with_top_topics
from tmr2._selection.pooling import pooled
from tmr2._tables.shares import proportions


class FitFigures(NamedTuple):
    """The metrics that a sweep takes from one fit while the model is still available."""

    model: Portable | None  # if the models are kept
    n_topics: int
    notes: Notes  # on the training documents
    log_likelihood: float
    # A model with a Φ for each time slice lacks the following fields.
    coherence: float = math.nan
    halves: tuple[Residuals, Likelihood] | None = None  # the held-out halves


def with_fit_figures(
    refit: Refit, result: FoldResult, run: Run, seed: int, keeps_model: bool, n_asked: int | None
) -> FoldResult:
    """Inspect one fit of a sweep. ``seed`` splits the test documents into halves."""
    assert result.unseen is not None
    topics, aside = result.unseen.batches[0].topics, run.part(Notes(run.notes))
    if n_asked is not None:
        _require_number(topics, n_asked)
    training = refit.training_with_theta(aside)
    sums = RSquared().total(training.batches, aside)
    figures = FitFigures(
        Portable(refit.model) if keeps_model else None,
        topics.phi.shape[0] if topics.alpha is None else int(np.count_nonzero(topics.alpha)),
        aside.notes,
        LogLikelihood().measure(training.batches, run.part()).log_likelihood,
    )
    centred = None
    if training.has_one_phi:
        whole = training.joined(aside)
        whole = whole.without_empty() if run.drop_empty else whole
        outliers = [at for at, name in enumerate(whole.topics.labels or ()) if is_outlier_bin(name)]
        centred = CentredTopics.of(whole.topics, proportions(sums.terms), outliers)
        coherence = coherence_of(whole.counts, top_terms_of(whole.topics), run).probabilistic
        # The predictive score of the same documents already issues their warnings.
        halves = completed(result.unseen.batches, seed, run.part())
        likelihood = LogLikelihood().measure(halves.cut(), run.part())
        rows = refit.split.test[are_scored(result.unseen.counts, run)]
        figures = figures._replace(
            coherence=math.nan if np.isnan(coherence).all() else float(np.nanmean(coherence)),
            halves=(residuals_of(halves, run.part())._replace(rows=rows), likelihood),
        )
    result = with_top_topics(refit, result, run, training)
    training_r2 = RSquared().finish(sums, aside).r2
    return dataclasses.replace(result, training_r2=training_r2, topics=centred, extra=figures)


def _require_number(topics: Topics, n_asked: int) -> None:
    """Reject a fit with the wrong number of topics. Toolkits differ on whether outliers count."""
    n_found = topics.phi.shape[0] // topics.n_slices
    if n_asked not in (n_found, n_found - any(map(is_outlier_bin, topics.labels or ()))):
        raise TopicNumberError(
            f"a fit has {n_found:,} topics, but {n_asked:,} were requested. If the values are for "
            "a setting that does not fix the number of topics, pass them as "
            f'{{"setting_name": [...]}}.'
        )


def pooled_figures(fits: Sequence[FoldResult]) -> dict[str, object]:
    """Return one value's columns.

    Training metrics are averaged, and held-out metrics are pooled.
    """
    figures: list[FitFigures] = [fit.extra for fit in fits]
    row: dict[str, object] = {
        "n_topics": round(np.mean([each.n_topics for each in figures])),
        "training_r2": np.mean([fit.training_r2 for fit in fits]),
        "log_likelihood": np.mean([each.log_likelihood for each in figures]),
        "coherence": np.mean([each.coherence for each in figures]),
        "seed": fits[0].seed,
    }
    if not (halves := [each.halves for each in figures if each.halves]):
        return row
    residuals, likelihoods = zip(*halves, strict=True)
    heldout = pooled(dict(enumerate(residuals)))
    return row | {
        "heldout_r2": heldout.r2,
        "heldout_standard_error": heldout.standard_error,
        "heldout_perplexity": joint_likelihood(likelihoods).perplexity,
    }
