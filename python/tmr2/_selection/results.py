"""The results of candidates on splits. Every function that refits pools and ranks them here."""

import dataclasses
import itertools
import math
import weakref
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._base.errors import InputError, naming
from tmr2._base.notes import Notes, merged
from tmr2._base.run import Run
from tmr2._corpus.chunk import same_counts
from tmr2._fit.common_terms import no_common_terms, strays
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.baseline import AcrossSplits
from tmr2._metrics.cap import weights_of_copies
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.score import Score
from tmr2._metrics.topics import Stability, stability_of
from tmr2._selection.fitting import FoldResult, Task, unless_out_of_memory
from tmr2._selection.ignoring import Sketch
from tmr2._selection.pooling import (
    ByFold,
    Difference,
    calibrated_together,
    difference,
    jackknife_difference,
    pooled,
)
from tmr2._selection.scoring import Vocabulary, scored_together
from tmr2._selection.splits import Split
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Positions

if TYPE_CHECKING:
    from pandas import DataFrame

# Restarts whose topics are this similar count as the same fit.
_SAME_TOPICS = 0.9999
SCORE_COLUMNS = (
    "r2",
    "baseline",
    "gain",
    "ceiling",
    "normalized_r2",
    "n_topics",
    "n_documents",
    "n_terms",
    "n_tokens",
    "kind",
    "notes",
)


@dataclasses.dataclass
class Results:
    """Collects fits in any order, and scores each split as soon as all its fits have arrived."""

    names: Sequence[Hashable]  # of the candidates
    splits: Sequence[Split]
    copy_of: Positions  # each document's set of duplicates
    metric: Predictive
    run: Run
    labels: KnownLabels | None = None
    vocabulary: Vocabulary = "union"
    n_restarts: int = 1
    keeps_predictions: bool = False
    has_reference: bool = True
    # If true, a fit that shares no term with the others fails alone instead of ending the call.
    drops_strays: bool = False

    def __post_init__(self) -> None:
        places = itertools.product(self.names, range(len(self.splits)))
        # Maps each candidate and fold to the result of each seed.
        self._fits: dict[tuple[Hashable, int], dict[int, FoldResult]] = {at: {} for at in places}
        self._scored_folds: set[int] = set()
        tested = np.unique(np.concatenate([split.test for split in self.splits]))
        self._across = AcrossSplits(tested, weights_of_copies(self.copy_of))
        self._corpora = weakref.WeakValueDictionary[Hashable, Csr]()
        self._sketches: dict[Hashable, Sketch] = {}  # of each candidate's first fit
        self.stability: dict[Hashable, Stability] = {}
        # This is true if some fits with the same number of topics have different vocabularies.
        self.differ_in_preprocessing = False

    def accept(self, task: Task, result: FoldResult) -> None:
        self.add(task.candidate.name, task.fold, result)

    def add(self, name: Hashable, fold: int, result: FoldResult) -> None:
        """Add a result. Adding it again, as after Ctrl-C, only resumes the work."""
        if result.unseen and not self._scored_folds:
            self.metric.term_folds.of(result.unseen.terms)  # validates the user's term folds
        if (corpus := result.corpus) is not None:
            # A sweep holds every fit until its last value, so share the counts that are identical.
            known = self._corpora.setdefault((fold, corpus.shape, corpus.nnz), corpus)
            if known is not corpus and same_counts(known, corpus):
                result = dataclasses.replace(result, corpus=known)
        if result.sketch:
            with naming(name):
                result.sketch.require_own_documents(self._sketches.setdefault(name, result.sketch))
        restarts = self._fits[name, fold]
        restarts.setdefault(result.seed, result)
        best = self._best(name, fold)
        for seed, fit in restarts.items():
            if fit is not best:  # only its topics are still needed
                restarts[seed] = dataclasses.replace(fit, unseen=None, corpus=None, extra=None)

        of_candidate = [(name, at) for at in range(len(self.splits))]
        if name not in self.stability and self._are_complete(of_candidate):
            self._attempt(lambda: self._match_topics(name), of_candidate, not self.stability)
            self.stability.setdefault(name, Stability())
        of_fold = [(each, fold) for each in self.names]
        if fold not in self._scored_folds and self._are_complete(of_fold):
            self._attempt(lambda: self._score(fold), of_fold, not self._scored_folds)
            self._scored_folds.add(fold)

    def fits(self, name: Hashable) -> list[tuple[int, FoldResult]]:
        """List a candidate's results so far with their folds, including failed fits."""
        folds = range(len(self.splits))
        return [(fold, fit) for fold in folds for fit in self._fits[name, fold].values()]

    def folds(self, name: Hashable) -> dict[int, FoldResult]:
        """Return the scored fit of each fold that has one."""
        return {fold: fit for fold, fit in self.fits(name) if fit.residuals}

    def failures(self, name: Hashable, by_seed: bool = False) -> dict[str, list[int]]:
        """Map each failure reason to the folds, or the seeds, in which it occurred."""
        numbers: dict[str, list[int]] = {}
        for fold, fit in self.fits(name):
            if fit.error:
                numbers.setdefault(fit.reason, []).append(fit.seed if by_seed else fold)
        return numbers

    def require_scores(self) -> None:
        if any(map(self.folds, self.names)):
            return
        failed = [fit for name in self.names for _, fit in self.fits(name) if fit.error]
        self.refuse(*failed[:1])

    def refuse(self, failed: FoldResult | None = None) -> None:
        why = failed.reason if failed else next(iter(self.run.notes), "")
        message = f"no fit gave a score on the held-out documents. {why}"
        raise InputError(message) from (failed.error if failed else None)

    def notes(self, name: Hashable) -> Notes:
        return merged([fit.notes.for_pooling() for fit in self.folds(name).values()])

    def residuals(self, name: Hashable) -> ByFold:
        """Return the residuals of each scored fold, under one calibration for all."""
        fits = self.fits(name)
        return calibrated_together({fold: fit.residuals for fold, fit in fits if fit.residuals})

    def score(self, name: Hashable) -> Score:
        score = pooled(self.residuals(name))
        return score._with(score.r2, notes=tuple(self.notes(name)))

    def agreement(self, name: Hashable) -> Agreement:
        folds = self.folds(name)
        value, n_documents = Agreement.over_folds(fit.agreement for fit in folds.values())
        if self.labels and folds:  # A document counts once, even if several folds test it.
            rows = np.unique(np.concatenate([self.splits[fold].test for fold in folds]))
            n_documents = min(n_documents, int(np.count_nonzero(self.labels.codes[rows] >= 0)))
        return Agreement(value, n_documents)

    def differences(self, may_lack_folds: bool = False) -> dict[Hashable, Difference]:
        """Compare each candidate with the best candidate, on the folds that both have.

        The best is chosen among the candidates with the most folds, unless ``may_lack_folds`` is
        set.
        """
        residuals = {name: self.residuals(name) for name in self.names}
        scores = {name: pooled(folds) for name, folds in residuals.items() if folds}
        scored = [name for name in scores if not math.isnan(scores[name])]
        if not scored:
            return dict.fromkeys(self.names, Difference())

        def from_best(best: Hashable) -> dict[Hashable, Difference]:
            return {name: difference(folds, residuals[best]) for name, folds in residuals.items()}

        gaps = from_best(max(scored, key=lambda name: (len(residuals[name]), scores[name])))
        ahead = [name for name in gaps if may_lack_folds and gaps[name].value > 0]
        return from_best(max(ahead, key=lambda name: gaps[name].value)) if ahead else gaps

    def agreement_differences(self, best: Hashable) -> dict[Hashable, Difference]:
        """Compare each candidate's label agreement with that of the best candidate."""
        labels = self.labels
        assert labels is not None

        def jackknifed(name: Hashable) -> dict[int, Floats]:
            found = {fold: fit.top_topics for fold, fit in self.folds(name).items()}
            return {fold: labels.jackknifed(top) for fold, top in found.items() if top is not None}

        of_best = jackknifed(best)
        return {name: jackknife_difference(jackknifed(name), of_best) for name in self.names}

    def table(self, may_lack_folds: bool = False) -> "DataFrame":
        """Tabulate the pooled scores, with one row per candidate in the given order."""
        import pandas as pd

        gaps, rows = self.differences(may_lack_folds), []
        of_score = "standard_error", *SCORE_COLUMNS, "calibration", "relative_gain"
        for name in self.names:
            row: dict[str, Any] = {
                "difference": gaps[name].value,
                "difference_standard_error": gaps[name].standard_error,
                "difference_low": gaps[name].low,
                "difference_high": gaps[name].high,
            }
            if folds := self.folds(name):
                score = self.score(name)
                row |= {column: getattr(score, column) for column in of_score}
                row |= {
                    "predictive_r2": score.r2,
                    "predictive_standard_error": score.standard_error,
                }
                row["coverage"] = float(np.mean([fit.coverage for fit in folds.values()]))
                row["label_agreement"] = self.agreement(name).value
                if means := [fit.coherence for fit in folds.values() if fit.coherence]:
                    row |= {key: float(np.mean([m[key] for m in means])) for key in means[0]}
            rows.append(row)
        columns = ["r2", "standard_error", "difference", "difference_low", "difference_high"]
        columns += ["coverage", *SCORE_COLUMNS[1:], "calibration", "relative_gain"]
        columns += ["label_agreement"] * (self.labels is not None)
        columns += ["c_v", "c_npmi"] * any("c_v" in row for row in rows)
        columns += ["predictive_r2", "predictive_standard_error", "difference_standard_error"]
        index = pd.Index(list(self.names), name="model", tupleize_cols=False)
        table = pd.DataFrame(rows, index, columns)
        ranks = table["difference"].rank(method="min", ascending=False)
        table.insert(0, "rank", ranks.astype("Int64"))
        return table

    def _are_complete(self, places: Iterable[tuple[Hashable, int]]) -> bool:
        return all(len(self._fits[place]) == self.n_restarts for place in places)

    def _best(self, name: Hashable, fold: int) -> FoldResult | None:
        """Choose the restart with the best training R²."""
        fits = [fit for fit in self._fits[name, fold].values() if fit.unseen or fit.residuals]
        return max(fits, key=lambda fit: fit.training_r2, default=None)

    def _attempt(
        self, step: Callable[[], None], places: Iterable[tuple[Hashable, int]], is_first: bool
    ) -> None:
        """Run a step. Its first error ends the call, and later errors fail only these fits."""
        try:
            step()
        except Exception as error:
            if is_first:
                raise
            for restarts in map(self._fits.__getitem__, places):
                restarts |= {seed: fit.failing(error) for seed, fit in restarts.items()}

    def _score(self, fold: int) -> None:
        fits = {name: best for name in self.names if (best := self._best(name, fold))}
        if self.drops_strays:
            for name in strays({name: fit.unseen for name, fit in fits.items() if fit.unseen}):
                stray = fits.pop(name)
                self._fits[name, fold][stray.seed] = stray.failing(no_common_terms())
        if fits and not any(fit.residuals for fit in fits.values()):
            kinds = {
                (unseen.batches[0].topics.phi.shape[0], frozenset(unseen.terms.texts))
                for fit in fits.values()
                if (unseen := fit.unseen)
            }
            self.differ_in_preprocessing |= len(kinds) > len({n_topics for n_topics, _ in kinds})
            how = (
                self.metric,
                self.vocabulary,
                self.labels,
                self.keeps_predictions,
                self.has_reference,
            )
            scored = scored_together(fits, self.splits[fold], self._across, *how, self.run)
            for name, fit in scored.items():
                self._fits[name, fold][fit.seed] = fit

    def _match_topics(self, name: Hashable) -> None:
        """Measure how alike the topics of a candidate's fits are, and then drop those topics."""
        topics = [fit.topics for _, fit in self.fits(name) if fit.topics]
        folds = [fold for fold, fit in self.fits(name) if fit.topics]
        with unless_out_of_memory("stability", self.run):
            stability = stability_of(topics, folds)
            if len(set(folds[:2])) == 1 and stability_of(topics[:2]).similarity > _SAME_TOPICS:
                self.run.notes.add("idle-restarts")
                if len(set(folds)) == 1:  # identical fits do not test stability
                    stability = stability._replace(counts=None)
            self.stability[name] = stability
        for fold, fit in self.fits(name):
            self._fits[name, fold][fit.seed] = dataclasses.replace(fit, topics=None)
