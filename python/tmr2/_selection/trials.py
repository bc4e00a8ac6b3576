"""The fits of a sweep: what is measured of each, which are kept, and the figures of those."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tmr2._api.heldout import completed
from tmr2._base.errors import InputError, TopicNumberError
from tmr2._base.notes import Notes, about, merged
from tmr2._base.run import Run
from tmr2._fit.batch import Topics
from tmr2._fit.common_terms import CommonCounts
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.coherence import coherence_of, top_terms_of
from tmr2._metrics.likelihood import Likelihood, LogLikelihood, joint_likelihood
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import Reference, Residuals, residuals_of
from tmr2._metrics.score import Score
from tmr2._metrics.topics import CentredTopics, stability_of
from tmr2._models.portable import Portable
from tmr2._report.text import is_outlier_bin
from tmr2._selection.failures import Failure, by_reason, numbered
from tmr2._selection.fitting import Heldout, Outcome, Refit, unless_out_of_memory
from tmr2._selection.ranking import ByFold, calibrated_together, for_pooling, score_over_folds
from tmr2._selection.runner import StopFitting
from tmr2._tables.shares import proportions

# Restarts whose topics are this similar are one fit.
_SAME_TOPICS = 0.9999


class _OfOnePhi(NamedTuple):
    """The figures that a model with a Φ for each time slice lacks."""

    topics: CentredTopics
    coherence: float
    # On the hidden halves of the held-out documents.
    halves: Residuals
    halves_likelihood: Likelihood


class FitFigures(NamedTuple):
    """What a sweep needs of one fit."""

    model: Portable | None  # if the models are kept
    n_topics: int
    # On the training documents.
    score: Score
    log_likelihood: float
    of_one_phi: _OfOnePhi | None
    # These documents are predicted later, on the same words for every fit.
    heldout: Heldout


class Trial(NamedTuple):
    """What all the fits with one value gave."""

    row: dict[str, object]  # of the sweep's table
    predictive: ByFold
    models: list[object]  # the kept one of each fold, or None
    failures: list[Failure]


class _Kept(NamedTuple):
    """The restart with the best training R² in one fold."""

    seed: int
    fit: FitFigures
    predictive: Residuals
    agreement: Agreement
    notes: Notes


def measure_fit(
    refit: Refit, run: Run, seed: int, keeps_model: bool, n_asked: int | None
) -> FitFigures:
    """The measure of a sweep's tasks. ``seed`` splits the held-out documents into halves."""
    heldout = refit.heldout(run, seed)
    topics = heldout.documents.batches[0].topics
    if n_asked is not None:
        _require_number(topics, n_asked)
    training = refit.training_with_theta(run)
    sums = RSquared().total(training.batches, run)
    of_one_phi = None
    if len({batch.topics.whole for batch in training.batches}) == 1:
        whole = training.joined(run)
        whole = whole.without_empty() if run.drop_empty else whole
        coherence = coherence_of(whole.counts, top_terms_of(whole.topics.phi), run).probabilistic
        # The predictive score of the same documents gives the warnings on them.
        halves = completed(heldout.documents.batches, seed, run.part())
        of_one_phi = _OfOnePhi(
            CentredTopics.of(whole.topics, proportions(sums.terms)),
            math.nan if np.isnan(coherence).all() else float(np.nanmean(coherence)),
            residuals_of(halves, run.part()),
            LogLikelihood().measure(halves.cut(), run.part()),
        )
    return FitFigures(
        Portable(refit.model) if keeps_model else None,
        topics.phi.shape[0] if topics.alpha is None else int(np.count_nonzero(topics.alpha)),
        RSquared().finish(sums, run),
        LogLikelihood().measure(training.batches, run.part()).log_likelihood,
        of_one_phi,
        heldout,
    )


def _require_number(topics: Topics, n_asked: int) -> None:
    """Refuses another number of topics. Toolkits differ on whether a bin of outliers counts."""
    n_found = topics.phi.shape[0] // topics.n_groups
    if n_asked not in (n_found, n_found - any(map(is_outlier_bin, topics.labels or ()))):
        raise TopicNumberError(
            f"a fit has {n_found:,} topics where {n_asked:,} were asked for. For a setting that "
            'does not fix their number, pass {"its_name": [...]}, to see what each value gives.'
        )


@dataclasses.dataclass
class Trials:
    """Turns the outcomes of one value after another into its `Trial`."""

    seeds: Sequence[int]  # of each value's fits: the restarts of one fold after another
    subjects: Sequence[str]  # each value in words, such as "5 topics"
    n_restarts: int
    documents: object
    labels: Sequence[KnownLabels | None]  # of each fold's held-out documents
    metric: Predictive
    run: Run
    # Each fold as its first fit counted it, and the reference on those counts.
    _firsts: dict[int, tuple[CommonCounts, Reference | None]] = dataclasses.field(
        default_factory=dict
    )
    # Set once every fit of a number of topics has had another number.
    wrong_number: TopicNumberError | None = None

    def combine(self, at: int, outcomes: list[Outcome[FitFigures]]) -> Trial:
        errors = [each.error for each in outcomes if isinstance(each.error, TopicNumberError)]
        if len(errors) == len(outcomes) and not self.wrong_number:
            self.wrong_number = errors[0]
            raise StopFitting
        pairs = list(zip(self.seeds, outcomes, strict=True))
        failures = [
            Failure.of(seed, each.error, self.documents) for seed, each in pairs if each.error
        ]
        kept, starts = dict[int, _Kept](), range(0, len(pairs), self.n_restarts)
        for fold, start in enumerate(starts):
            restarts = pairs[start : start + self.n_restarts]
            if fits := [(seed, each.result, each.notes) for seed, each in restarts if each.result]:
                seed, best, notes = max(fits, key=lambda entry: entry[1].score)
                try:
                    kept[fold] = self._predicted(fold, fits[0][1], seed, best, notes)
                except (InputError, MemoryError) as error:
                    failures.append(Failure.of(seed, error, self.documents))

        predictive = calibrated_together({fold: each.predictive for fold, each in kept.items()})
        row: dict[str, object] = (
            _row(list(kept.values()), predictive) if kept else {"error": "Not fitted"}
        )
        if failures:
            row["error"] = failures[-1].reason
        all_fits = [outcome.result for outcome in outcomes if outcome.result]
        with unless_out_of_memory("stability", self.run):
            row["stability"] = stability_of([f.of_one_phi.topics for f in all_fits if f.of_one_phi])
            self._note_idle_restarts(all_fits[: self.n_restarts])
        models = [self._model(kept.get(fold)) for fold in range(len(starts))]
        self._warn(self.subjects[at], failures, kept)
        return Trial(row, predictive, models, failures)

    def _predicted(
        self, fold: int, first: FitFigures, seed: int, fit: FitFigures, of_fit: Notes
    ) -> _Kept:
        if fold not in self._firsts:
            reference = first.heldout.reference(self.metric, self.run)
            self._firsts[fold] = CommonCounts.of(first.heldout.documents), reference
        counts, reference = self._firsts[fold]
        unseen, part = fit.heldout.documents, self.run.part()
        if set(CommonCounts.of(unseen).vocabulary) == set(counts.vocabulary):
            residuals = self.metric.residuals(unseen, part)
        else:
            self.run.notes.add("different-vocabularies")
            residuals = self.metric.residuals_within(unseen, counts, part)
        # That a value predicts poorly is the finding, and no cause for a warning.
        notes = part.notes.for_pooling()
        notes.include(of_fit)
        agreement = fit.heldout.agreement(self.labels[fold], self.run)
        return _Kept(seed, fit, for_pooling(residuals, reference, part.notes), agreement, notes)

    def _note_idle_restarts(self, restarts: list[FitFigures]) -> None:
        topics = [fit.of_one_phi.topics for fit in restarts[:2] if fit.of_one_phi]
        if stability_of(topics) > _SAME_TOPICS:
            self.run.notes.add("idle-restarts")

    def _model(self, kept: _Kept | None) -> object:
        portable = kept.fit.model if kept else None
        if portable and portable.model is None:
            self.run.notes.add("model-not-kept")
        return portable and portable.model

    def _warn(self, subject: str, failures: list[Failure], kept: dict[int, _Kept]) -> None:
        for reason, seeds in by_reason(failures).items():
            fits, which = "fits" if seeds[1:] else "fit", numbered("seed", seeds)
            self.run.notes.add(
                "fit-failed", call="sweep", fits=f"{fits} with {subject} and {which}", reason=reason
            )
        warnings = merged([each.notes.warnings() for each in kept.values()])
        self.run.notes.include(about(subject, note, "With ") for note in warnings)


def _row(kept: list[_Kept], folds: ByFold) -> dict[str, object]:
    """One value's figures: means over the folds for training documents, and pooled for others."""
    fits, predictive = [each.fit for each in kept], score_over_folds(folds)
    row: dict[str, object] = {
        "n_topics": round(np.mean([fit.n_topics for fit in fits])),
        "r2": np.mean([fit.score.r2 for fit in fits]),
        "log_likelihood": np.mean([fit.log_likelihood for fit in fits]),
        "seed": kept[0].seed,
        "predictive_r2": predictive.r2,
        "gain": predictive.gain,
        "calibration": predictive.calibration,
        "relative_gain": predictive.relative_gain,
        "label_agreement": Agreement.over_folds(each.agreement for each in kept).value,
    }
    if not (others := [fit.of_one_phi for fit in fits if fit.of_one_phi]):
        return row
    heldout = score_over_folds(dict(enumerate(each.halves for each in others)))
    return row | {
        "heldout_r2": heldout.r2,
        "standard_error": heldout.standard_error,
        "coherence": np.mean([each.coherence for each in others]),
        "heldout_perplexity": joint_likelihood(
            [each.halves_likelihood for each in others]
        ).perplexity,
    }
