"""A `Fit` as a source."""

import dataclasses
from collections.abc import Iterable

from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, same_counts
from tmr2._fit.batch import Batch
from tmr2._fit.fit import Fit
from tmr2._fit.gather import batches_of, rows_of, topics_of
from tmr2._models.arrays import KeptTheta, PlainInference
from tmr2._models.composed import BuiltInSource
from tmr2._models.traces import KeptCountsCheck
from tmr2._models.weighing import WeightingPolicy
from tmr2._tables.arrays import Csr


def from_fit(fit: Fit) -> BuiltInSource:
    def counts(run: Run) -> Csr:
        return rows_of(fit).tidy(run)

    def is_training(corpus: Chunk, run: Run) -> bool:
        return same_counts(corpus.counts, counts(run))

    topics = topics_of(fit)
    record = _KeptFit(topics, fit._theta, is_training, fit)
    inference, policy = PlainInference(topics), WeightingPolicy(takes_fractions=True)
    return _FitSource(
        topics.terms, inference, record, leak_check=KeptCountsCheck(counts), policy=policy
    )


class _FitSource(BuiltInSource):
    def looks_for_training(self, run: Run) -> bool:
        """Alone, a `Fit` scores its own documents. So a corpus is taken to be new ones."""
        return run.documents == "training"


@dataclasses.dataclass(frozen=True)
class _KeptFit(KeptTheta):
    fit: Fit

    def own(self, run: Run) -> Iterable[Batch]:
        return batches_of(self.fit, run, self.topics)
