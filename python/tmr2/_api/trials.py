"""The fits of one number of topics in a sweep, and the figures of those that are kept."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from tmr2._api.heldout import completed
from tmr2._base.run import Run
from tmr2._data.common import CommonCounts
from tmr2._data.fit import Fit
from tmr2._data.folds import TermFolds
from tmr2._data.gather import batches_of, topics_of
from tmr2._data.held import Gathered
from tmr2._data.shares import proportions
from tmr2._metrics.coherence import coherence_of, top_terms_of
from tmr2._metrics.differences import ByFold, calibrated_together, score_over_folds
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import Residuals, residuals_of
from tmr2._metrics.similarity import CentredTopics, stability_of
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import batches, fit_of


class UnknownOptionError(Exception):
    """A mistake in the call, which no later fit can mend."""


class _Kept(NamedTuple):
    model: object
    seed: int
    r2: float
    log_likelihood: float
    coherence: float
    heldout: Residuals
    heldout_likelihood: Likelihood
    predictive: Residuals


class Trial:
    def __init__(
        self, seed: int, options: Mapping[str, object], words: dict[int, CommonCounts], run: Run
    ) -> None:
        """All trials of a sweep share ``words``: each fold as its first fit counted it."""
        self._seed, self._options, self._words, self._run = seed, options, words, run
        self.kept: dict[int, _Kept] = {}  # by fold: the restart with the best training R²
        self._topics: list[CentredTopics] = []

    def add(self, model: object, seed: int, fold: int, training: object, heldout: object) -> None:
        """Measures at once, since the next fit may change this very object."""
        if unknown := set(self._options) - set(accepted_options(model, self._options)):
            raise UnknownOptionError(f"unexpected keyword {min(unknown)!r} for this model")
        own = self._run.part()
        source = resolve(model, self._options).trained_on(training, own)
        # A Fit holds the Θ of the documents that it was trained on.
        fit = fit_of(source, None if isinstance(model, Fit) else training, own)
        sums = RSquared().total(batches_of(fit, own), own)
        score = RSquared().finish(sums, own)
        self._topics.append(CentredTopics.of(topics_of(fit), proportions(sums.terms)))
        if fold in self.kept and not score > self.kept[fold].r2:
            return

        unseen, aside = self._run.part(), self._run.part()
        unseen.documents = "new" if self._run.documents == "new" else "auto"
        gathered = Gathered.of(batches(source.unseen(), heldout, unseen), unseen)
        halves = completed(gathered.batches, self._seed, unseen)
        coherence = coherence_of(fit.counts, top_terms_of(fit._phi), own).probabilistic
        self.kept[fold] = _Kept(
            model,
            seed,
            score.r2,
            LogLikelihood().measure(batches_of(fit, aside), aside).log_likelihood,
            math.nan if np.isnan(coherence).all() else float(np.nanmean(coherence)),
            residuals_of(halves, unseen),
            LogLikelihood().measure(batches_of(halves, aside), aside),
            self._predicted(gathered, fold, unseen),
        )
        # That a number of topics predicts poorly is the finding, and no cause for a warning.
        for text in [*own.notes.warnings(), *unseen.notes.warnings(except_for="poor fit")]:
            self._run.notes.warn(f"With {score.n_topics} topics: {text}")

    def _predicted(self, gathered: Gathered, fold: int, run: Run) -> Residuals:
        metric, own = Predictive(TermFolds(seed=self._seed)), gathered.batches[0].topics.terms.texts
        words = self._words.setdefault(fold, CommonCounts(own, gathered.counts))
        if set(own) == set(words.vocabulary):
            return metric.residuals(gathered, run)
        self._run.notes.add(
            "The fits differ in their vocabularies, so predictive R² is on the words that the "
            "first one knows."
        )
        return metric.residuals_within(gathered, words, run)

    @property
    def predictive(self) -> ByFold:
        return calibrated_together({fold: kept.predictive for fold, kept in self.kept.items()})

    def figures(self) -> dict[str, object]:
        """Those of the training documents are means over the folds, and the others are pooled."""
        if not (kept := list(self.kept.values())):
            return {}
        heldout = score_over_folds({fold: entry.heldout for fold, entry in self.kept.items()})
        predictive = score_over_folds(self.predictive)
        halves = [entry.heldout_likelihood for entry in kept]
        n_tokens = sum(half.n_tokens for half in halves) or math.nan
        return {
            "r2": np.mean([entry.r2 for entry in kept]),
            "heldout_r2": heldout.r2,
            "standard_error": heldout.standard_error,
            "log_likelihood": np.mean([entry.log_likelihood for entry in kept]),
            "coherence": np.mean([entry.coherence for entry in kept]),
            "seed": kept[0].seed,
            "predictive_r2": predictive.r2,
            "gain": predictive.gain,
            "calibration": predictive.calibration,
            "heldout_perplexity": math.prod(
                h.perplexity ** (h.n_tokens / n_tokens) for h in halves
            ),
            "stability": stability_of(self._topics),
        }
