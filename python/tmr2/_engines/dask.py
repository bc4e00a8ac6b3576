"""Compute sums over a Dask collection, on the workers that hold its partitions."""

import dataclasses
import itertools
import math
import warnings
from typing import Any

import cloudpickle
import dask
import dask.bag

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import count_documents
from tmr2._engines.partitions import Job, Part, for_workers, in_partition, merge, total_of
from tmr2._metrics.metric import Kernel, Metric, Result, Total, add_up
from tmr2._models.source import Source

# Sums contain vectors over all terms, so workers add them up this many at a time.
_FAN_IN = 16


@dataclasses.dataclass(repr=False, eq=False)
class _Job(Job[Kernel, Total, Result]):
    as_sent: bytes | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """Reuse the bytes that this worker received, because its tasks fill caches later."""
        return _received, (self.as_sent or cloudpickle.dumps((self.metric, self.source, self.run)),)


def _received(content: bytes) -> object:
    metric, source, run = cloudpickle.loads(content)
    return _Job(metric, source, run, content)


def total(metric: Metric[Kernel, Total, Result], source: Source, corpus: object, run: Run) -> Total:
    task_run = for_workers(run, ".compute()")
    partitions, lengths = _partitions(corpus)
    if source.option or metric.needs_row_ids:
        lengths = lengths or list(dask.compute(*map(dask.delayed(count_documents), partitions)))
        if source.option:
            source.option.require_length(sum(lengths))
    starts = itertools.accumulate(lengths, initial=0) if lengths else itertools.repeat(None)

    # As a single graph node, the job is sent to each worker once, and survives the loss of a
    # worker.
    job = dask.delayed(_Job(metric, source, task_run), traverse=False)
    parts = [
        dask.delayed(_partition_sums)(job, partition, index, start)
        for index, (partition, start) in enumerate(zip(partitions, starts, strict=False))
    ]
    while len(parts) > _FAN_IN:
        bundles = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(merge)(bundle) for bundle in bundles]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # the large object is Φ
        done: tuple[Part[Total], ...] = dask.compute(*parts)
    return total_of(done, run)


def _partitions(corpus: Any) -> tuple[list[object], list[int] | None]:
    """Return the delayed partitions and, if Dask knows them, their lengths."""
    if isinstance(corpus, dask.bag.Bag):
        return list(corpus.to_delayed()), None
    if not hasattr(corpus, "rechunk") or corpus.ndim != 2:
        raise InputError(
            f"a Dask corpus must be a bag of documents or a matrix of counts, not {corpus!r}."
        )
    if corpus.numblocks[1] > 1:
        corpus = corpus.rechunk({1: -1})
    lengths = list(corpus.chunks[0])
    return list(corpus.to_delayed()[:, 0]), None if any(map(math.isnan, lengths)) else lengths


def _partition_sums(
    job: _Job[Kernel, Total, Result], partition: object, index: int, first_row: int | None
) -> Part[Total]:
    run = job.run.part()
    try:
        batches = job.source.part(partition, first_row or 0, run)
        return add_up(job.metric.sums(batch, run) for batch in batches), run.notes
    except InputError as error:
        if first_row is not None:
            raise
        raise in_partition(index, error) from error
