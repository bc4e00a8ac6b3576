"""The fits of a sweep: what is measured of each, which are kept, and the figures of those."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np

from tmr2._api.heldout import completed
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import CommonCounts
from tmr2._fit.fit import Fit
from tmr2._metrics.coherence import coherence_of, top_terms_of
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import Residuals, residuals_of
from tmr2._metrics.score import Score
from tmr2._metrics.topics import CentredTopics, stability_of
from tmr2._models.source import Source, batches, whole_batch
from tmr2._selection.fitting import (
    Failure,
    Fitted,
    Outcome,
    Task,
    Training,
    require_accepted,
    run_tasks,
    without_model,
)
from tmr2._selection.ranking import ByFold, calibrated_together, score_over_folds
from tmr2._tables.shares import proportions


class FitFigures(NamedTuple):
    """What a sweep needs of one fit."""

    model: object  # None, unless the models are kept
    topics: CentredTopics
    # On the training documents.
    score: Score
    log_likelihood: float
    coherence: float
    # On the hidden halves of the held-out documents.
    heldout: Residuals
    heldout_likelihood: Likelihood
    # The held-out documents. They are predicted later, on the same words for every fit.
    unseen: Gathered


class Trial(NamedTuple):
    """What all the fits with one number of topics gave."""

    row: dict[str, object]  # of the sweep's table
    predictive: ByFold
    models: list[object]  # the kept one of each fold, or None
    failures: list[Failure]


class _Kept(NamedTuple):
    """The restart with the best training R² in one fold."""

    seed: int
    fit: FitFigures
    predictive: Residuals


def measure_fit(
    source: Source, fitted: Fitted, run: Run, seed: int, keeps_model: bool
) -> FitFigures:
    """The scoring of a sweep's tasks. ``seed`` splits the held-out documents into halves."""
    # A Fit holds the Θ of the documents that it was trained on.
    training = whole_batch(source, None if isinstance(fitted.model, Fit) else fitted.training, run)
    sums = RSquared().total(training.cut(), run)
    score = RSquared().finish(sums, run)
    coherence = coherence_of(training.counts, top_terms_of(training.topics.phi), run).probabilistic

    on_unseen = run.part()
    on_unseen.documents = "new" if run.documents == "new" else "auto"
    unseen = Gathered.of(batches(source.unseen(), fitted.corpus, on_unseen), on_unseen)
    halves = completed(unseen.batches, seed, on_unseen)
    heldout = residuals_of(halves, on_unseen)
    # That a number of topics predicts poorly is the finding, and no cause for a warning.
    for text in on_unseen.notes.warnings(except_for="poor fit"):
        run.notes.warn(text)
    return FitFigures(
        fitted.model if keeps_model else None,
        CentredTopics.of(training.topics, proportions(sums.terms)),
        score,
        LogLikelihood().measure(training.cut(), run.part()).log_likelihood,
        math.nan if np.isnan(coherence).all() else float(np.nanmean(coherence)),
        heldout,
        LogLikelihood().measure(halves.cut(), run.part()),
        without_model(unseen),
    )


def run_trials(
    tasks: Mapping[int, list[list[Task[FitFigures]]]], metric: Predictive, run: Run
) -> dict[int, Trial]:
    """Runs a sweep. ``tasks`` has a task for each number of topics, fold and restart."""
    outcomes = run_tasks(list(itertools.chain.from_iterable(tasks.values())), "fits", run)
    first_counts: dict[int, CommonCounts] = {}  # each fold as its first fit counted it
    trials = {}
    for k, folds in tasks.items():
        kept, topics, failures = dict[int, _Kept](), list[CentredTopics](), list[Failure]()
        for fold, restarts in enumerate(folds):
            fits = _successful(k, restarts, next(outcomes), failures, run)
            if not fits:
                continue
            topics += [fit.topics for _, fit, _ in fits]
            counts = first_counts.setdefault(fold, CommonCounts.of(fits[0][1].unseen))
            training, best, notes = max(fits, key=lambda entry: entry[1].score)
            try:
                predictive = _predict(best, notes, counts, metric, run)
                kept[fold] = _Kept(training.seed, best, predictive)
            except InputError as error:
                failures.append(_failure(k, training, error, run))
        trials[k] = _trial(kept, topics, failures, len(folds))
    return trials


def _successful(
    k: int,
    restarts: list[Task[FitFigures]],
    outcomes: list[Outcome[FitFigures]],
    failures: list[Failure],
    run: Run,
) -> list[tuple[Training, FitFigures, Notes]]:
    """The restarts that have a result. The others are added to ``failures``."""
    fits = []
    for task, outcome in zip(restarts, outcomes, strict=True):
        require_accepted(task.options, [outcome.accepted_options])
        training = cast(Training, task.subject)
        if outcome.error:
            failures.append(_failure(k, training, outcome.error, run))
        elif outcome.result:
            fits.append((training, outcome.result, outcome.notes))
    return fits


def _failure(k: int, training: Training, error: Exception, run: Run) -> Failure:
    fit = f"The fit with {k} topics and seed {training.seed}"
    return Failure.report(fit, error, training.corpus, run)


def _predict(
    fit: FitFigures, notes: Notes, counts: CommonCounts, metric: Predictive, run: Run
) -> Residuals:
    """Predicts a kept fit's held-out documents, and passes on all of that fit's warnings."""
    part = run.part()
    if set(CommonCounts.of(fit.unseen).vocabulary) == set(counts.vocabulary):
        residuals = metric.residuals(fit.unseen, part)
    else:
        run.notes.add(
            "The fits differ in their vocabularies, so predictive R² is on the words that the "
            "first one knows."
        )
        residuals = metric.residuals_within(fit.unseen, counts, part)
    subject = f"With {fit.score.n_topics} topics"
    run.notes.warn_of(notes, subject)
    run.notes.warn_of(part.notes, subject, except_for="poor fit")
    return residuals


def _trial(
    kept: dict[int, _Kept], topics: list[CentredTopics], failures: list[Failure], n_folds: int
) -> Trial:
    """One number's figures: means over the folds for training documents, and pooled for others."""
    row: dict[str, object] = {"error": failures[-1].reason} if failures else {}
    fits = {fold: entry.fit for fold, entry in kept.items()}
    models = [fits[fold].model if fold in fits else None for fold in range(n_folds)]
    folds = calibrated_together({fold: entry.predictive for fold, entry in kept.items()})
    if not kept:
        return Trial(row, folds, models, failures)

    heldout = score_over_folds({fold: fit.heldout for fold, fit in fits.items()})
    predictive = score_over_folds(folds)
    halves = [fit.heldout_likelihood for fit in fits.values()]
    n_tokens = sum(half.n_tokens for half in halves) or math.nan
    row |= {
        "r2": np.mean([fit.score.r2 for fit in fits.values()]),
        "heldout_r2": heldout.r2,
        "standard_error": heldout.standard_error,
        "log_likelihood": np.mean([fit.log_likelihood for fit in fits.values()]),
        "coherence": np.mean([fit.coherence for fit in fits.values()]),
        "seed": next(iter(kept.values())).seed,
        "predictive_r2": predictive.r2,
        "gain": predictive.gain,
        "calibration": predictive.calibration,
        "heldout_perplexity": math.prod(
            half.perplexity ** (half.n_tokens / n_tokens) for half in halves
        ),
        "stability": stability_of(topics),
    }
    return Trial(row, folds, models, failures)
