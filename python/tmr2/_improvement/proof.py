"""Test new topics against the model's own topics, on the test documents of every split."""

import dataclasses
import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.phrases import without_columns
from tmr2._fit.batch import Gathered, Topics, WholeBatch
from tmr2._improvement.merging import MergePath, mergeable, sizes_below
from tmr2._metrics.baseline import frequencies_of
from tmr2._metrics.cap import capped
from tmr2._metrics.intervals import Ratio
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._metrics.topics import neighbours
from tmr2._selection.fitting import FoldResult, Task
from tmr2._selection.pooling import joined, pooled
from tmr2._selection.repair import repaired, topics_with
from tmr2._selection.results import Results
from tmr2._selection.trial import Trial
from tmr2._tables.arrays import Csr, Floats

# This is the model's name among the candidates. The others are named by their number of topics.
BEFORE = None
# A merge that loses nothing counts as better only if it leaves at most this share of the topics, or
# removes the near-duplicates. A few merges lose nothing by chance, even among random clusters.
_FEW_ENOUGH = 0.75


class Comparison(NamedTuple):
    """The gains of the model and of one other candidate."""

    n_topics: int
    before: float
    after: float
    interval: tuple[float, float]  # of their difference
    is_better: bool


class Proof:
    """Repairs or merges each refit on its training documents, and scores it against the refit."""

    def __init__(
        self,
        trial: Trial,
        n_topics: int | None,
        embeddings: Floats | None,
        centres: Floats | None,
        run: Run,
    ) -> None:
        self._trial, self._embeddings, self._centres, self._run = trial, embeddings, centres, run
        own, self.is_merged = trial.own.whole, trial.own.gives_only_theta
        self.n_before = own.topics.n_live
        if self.is_merged:
            self.n_before = len(mergeable(Csr(own.theta), own.topics.labels))
        if self.is_merged and (n_topics or 0) > self.n_before:
            raise InputError(
                f"this model is a clustering, whose {self.n_before:,} topics can only be merged. "
                "For more topics, fit it again. tmr2.sweep can choose the number."
            )
        # This is the number of topics that the user requested, even if it predicts worse.
        self.wanted = None if n_topics == self.n_before else n_topics
        self._sizes = [n_topics or self.n_before]
        if self.is_merged:
            self._sizes = [size for size in self._sizes if size < self.n_before]
            self._sizes += [] if n_topics else sizes_below(self.n_before)
        self.results = Results([BEFORE, *self._sizes], *trial.setting, has_reference=False)

    def accept(self, task: Task, result: FoldResult) -> None:
        others = [result] * len(self._sizes)  # A failed refit fails for every size.
        if result.unseen:
            others = [_with_topics(result, topics) for topics in self._changed(task, result)]
        for name, each in zip(self.results.names, [result, *others], strict=True):
            self.results.add(name, task.fold, each)

    def choice(self) -> Comparison | None:
        """Return the comparison for the candidate to return, or else for the best candidate."""
        comparisons = {size: self._compared(size) for size in self._sizes}
        if len(comparisons) < 2:
            return next(iter(comparisons.values()), None)
        gaps = self.results.differences()
        close = [
            comparison
            for size, comparison in comparisons.items()
            if gaps[size].value >= -gaps[size].standard_error and comparison.is_better
        ]
        return close[-1] if close else max(comparisons.values(), key=lambda each: each.after)

    def path_of(self, whole: WholeBatch) -> MergePath:
        """Cluster the topics of the model itself, in the same way as the topics of its refits."""
        words = without_columns(whole.counts, whole.topics.terms.phrases)
        labels = whole.topics.labels
        return MergePath.of(Csr(whole.theta), words, labels, self._embeddings, self._centres)

    def _changed(self, task: Task, result: FoldResult) -> Iterator[Topics]:
        assert result.unseen is not None
        assert result.corpus is not None
        topics, train = result.unseen.shared_topics(), task.split.train
        counts, run = result.corpus[train], self._run.part()
        if not self.is_merged:
            n_topics = self.wanted or topics.n_live
            tokens = repaired(counts, topics.terms, n_topics, task.seed, run, topics)
            yield topics_with(tokens, topics.terms)
            return
        members, labels, centres = result.extra, topics.labels, None
        if own := self._trial.candidate.clustering:
            members, labels, centres = Csr(own.theta)[train], own.topics.labels, self._centres
        if members is None or members.shape[0] != len(train):
            raise InputError(
                "the fit to all documents is a clustering, but a refit is not, or it lacks some "
                "of its documents. Make the function return the same kind of model every time."
            )
        embeddings = None if self._embeddings is None else self._embeddings[train]
        path = MergePath.of(members, counts, labels, embeddings, centres)
        for size in self._sizes:
            # A refit may have a different number of clusters, so it merges the same fraction of
            # them.
            n_left = max(size * len(path.topics) // self.n_before, 1)
            yield path.merged(path.sources(n_left), counts, topics, run)[1]

    @cached_property
    def _few_enough(self) -> float:
        own = self._trial.own.whole
        is_mergeable = np.zeros(own.topics.phi.shape[0], bool)
        is_mergeable[mergeable(Csr(own.theta), own.topics.labels)] = True
        frequencies = frequencies_of(capped(own.counts))
        sets = neighbours(own.topics.phi, frequencies, is_mergeable, self._run).near_duplicates
        n_distinct = self.n_before - sum(len(alike) - 1 for alike in sets)
        return max(_FEW_ENOUGH * self.n_before, n_distinct if sets else 0)

    def _compared(self, size: int) -> Comparison:
        sides = [self.results.residuals(name) for name in (BEFORE, size)]
        folds = sorted(sides[0].keys() & sides[1].keys())
        before, after = ([side[fold] for fold in folds] for side in sides)
        gains = [pooled(dict(enumerate(side))).gain for side in (before, after)]
        if math.isnan(sum(gains)):  # The documents do not differ.
            return Comparison(size, gains[0], gains[1], (math.nan, math.nan), is_better=False)
        first, second = joined(before), joined(after)
        by_fold = [new.score.gain - old.score.gain for old, new in zip(before, after, strict=True)]
        interval = Ratio(first.residual - second.residual, first.baseline).interval(by_fold)
        is_better = interval[0] > 0
        if self.is_merged and size <= self._few_enough and gains[1] >= gains[0]:
            # Without a significant gain, any merge would lose nothing.
            is_better |= second.removed.interval([fold.score.gain for fold in after])[0] > 0
        return Comparison(
            size, gains[0], gains[1], interval, is_better and gains[1] >= NEGLIGIBLE_GAIN
        )


def _with_topics(result: FoldResult, topics: Topics) -> FoldResult:
    assert result.unseen is not None
    batches = [dataclasses.replace(batch, topics=topics) for batch in result.unseen.batches]
    return FoldResult(result.seed, unseen=Gathered(batches), corpus=result.corpus)
