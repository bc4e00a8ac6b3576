"""Sums over a Dask collection, computed where its partitions are."""

import dataclasses
import itertools
import math
import warnings
from collections.abc import Iterator
from typing import Any, Generic, TypeAlias

import dask
import dask.bag

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.corpus import is_matrix
from tmr2._metrics.metric import Kernel, Metric, Result, Total, add_up, require_some
from tmr2._models.batches import batches
from tmr2._models.registry import Registered, Source

# Sums hold vectors over all terms, so workers add them in groups until this few are left.
_FAN_IN = 16

_Part: TypeAlias = tuple[Total | None, Notes]


@dataclasses.dataclass(repr=False, eq=False)
class _Job(Generic[Kernel, Total, Result]):
    """All that a worker needs besides its partition. It prepares Φ once for all of them."""

    metric: Metric[Kernel, Total, Result]
    source: Source
    run: Run


def total(metric: Metric[Kernel, Total, Result], source: Source, corpus: Any, run: Run) -> Total:
    if run.documents == "training":
        raise InputError(
            'documents="training" needs the whole corpus in one place. On a cluster theta is '
            "inferred; call .compute() on the corpus to use the stored one."
        )
    adapter = None if isinstance(source, Registered) else source
    if adapter and adapter.n_stored and adapter.prefers_stored and run.documents == "auto":
        run.notes.add("On a cluster, theta is inferred even for the training documents.")

    partitions, lengths = _partitions(corpus)
    if lengths is None and adapter and adapter.per_document:
        lengths = list(dask.compute(*map(dask.delayed(_length), partitions)))
    if lengths is not None and adapter:
        adapter.check_options(sum(lengths))
    starts = itertools.accumulate(lengths, initial=0) if lengths else itertools.repeat(None)

    # As one node of the graph, the job goes to each worker once, and survives the loss of any.
    task_run = dataclasses.replace(run.part(), threads=run.task_threads)
    job = dask.delayed(_Job(metric, source, task_run), traverse=False)
    parts = [
        dask.delayed(_partition_sums)(job, partition, index, start)
        for index, (partition, start) in enumerate(zip(partitions, starts, strict=False))
    ]
    while len(parts) > _FAN_IN:
        groups = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(_merge)(*group) for group in groups]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # that is Φ, and meant
        done: tuple[_Part[Total], ...] = dask.compute(*parts)
    sums, notes = _merge(*done)
    run.notes.include(notes)
    return require_some(sums)


def _partitions(corpus: Any) -> tuple[list[Any], list[int] | None]:
    """The delayed partitions and, if Dask knows them, their lengths."""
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


def _length(partition: Any) -> int:
    return int(partition.shape[0]) if is_matrix(partition) else sum(1 for _ in partition)


def _partition_sums(
    job: _Job[Kernel, Total, Result], partition: Any, index: int, first_row: int | None
) -> _Part[Total]:
    run, source = job.run.part(), job.source
    try:
        if isinstance(source, Registered):
            documents = list(partition) if isinstance(partition, Iterator) else partition
            found = batches(source, documents, run) if _length(documents) else ()
            return add_up(job.metric.sums(batch, run) for batch in found), run.notes
        chunks = source.read(partition, run, first_row or 0)
        sums = add_up(
            job.metric.sums(batch, run) for chunk in chunks for batch in source.inferred(chunk, run)
        )
    except InputError as error:
        if first_row is not None:
            raise
        raise InputError(f"partition {index}, counting rows from its start: {error}") from error
    run.notes.include(source.notes)
    return sums, run.notes


def _merge(*parts: _Part[Total]) -> _Part[Total]:
    notes = Notes()
    for _, found in parts:
        notes.include(found)
    return add_up(sums for sums, _ in parts), notes
