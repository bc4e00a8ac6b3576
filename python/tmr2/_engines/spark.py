"""Sums over a Spark DataFrame, computed where its partitions are."""

import dataclasses
import itertools
import pickle
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from tmr2._base.errors import InputError, UnsupportedModelError, WeightingError
from tmr2._base.extras import extra
from tmr2._base.run import Run
from tmr2._data.arrow import documents_in
from tmr2._data.batch import Batch
from tmr2._engines.partitions import Job, Part, for_workers, in_partition, merge, total_of
from tmr2._metrics.metric import Kernel, Metric, Result, Total, add_up
from tmr2._models.source import Source

with extra("spark"):
    import pyarrow as pa
    from pyspark import TaskContext

# Sums hold vectors over all terms, so executors add those of this many partitions.
_FAN_IN = 64
_N_SAMPLED = 2000
_SCHEMA = "partition long, part binary"
# They travel as values, since Spark would retry the task and then wrap them in a Java trace.
_OUR_ERRORS = InputError, UnsupportedModelError


def total(metric: Metric[Kernel, Total, Result], source: Source, corpus: Any, run: Run) -> Total:
    if source.option:
        raise InputError(
            f"{source.option.name} has a value for each document, but the rows of a Spark "
            "DataFrame have no order. Collect the documents, or a sample of them."
        )
    task_run = for_workers(run, ".collect()")
    documents = _documents(source.select(corpus), run)
    job = Job(metric, _with_weighting_settled(source, documents, run), task_run)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "PySpark does not .* pandas")  # which plays no part here
        parts = documents.mapInArrow(partial(_sum, job), _SCHEMA)
        groups = parts.repartition((parts["partition"] / _FAN_IN).cast("long"))
        merged = groups.sortWithinPartitions("partition").mapInArrow(_merge, _SCHEMA)
    done: list[Part[Total]] = [_unpacked(part) for _, part in sorted(merged.collect())]
    return total_of(done, run)


def _with_weighting_settled(source: Source, documents: Any, run: Run) -> Source:
    """From a sample, since a partition may have too few documents to show any weights."""
    try:
        return source.trained_on(_sample(documents), run)
    except WeightingError:
        raise
    except InputError:
        return source  # an executor will say in which partition the bad row is


def _sample(documents: Any) -> Iterator[object]:
    """It is collected only if it is read."""
    yield from documents.limit(_N_SAMPLED).collect()


def _documents(frame: Any, run: Run) -> Any:
    """Its one column of them. Beside tokens or counts, strings are taken to be something else."""
    kinds = dict(frame.dtypes)
    lists = [name for name, kind in kinds.items() if kind.startswith(("array", "vector"))]
    names = lists or [name for name, kind in kinds.items() if kind == "string"]
    if len(names) != 1:
        raise InputError(
            f"corpus has the columns {frame.columns}. Select the one that holds the documents, as "
            "arrays of tokens, vectors of counts or strings."
        )
    if len(kinds) > 1:
        run.notes.add(f"The documents were taken from the column {names[0]!r}.")
    return frame.drop(*(name for name in kinds if name != names[0])).toDF("document")


def _sum(job: Job[Kernel, Total, Result], tables: Iterable[Any]) -> Iterator[Any]:
    run, index = job.run.part(), TaskContext.get().partitionId()
    try:
        batches = _batches(job.source, tables, run)
        if job.metric.needs_row_ids:
            batches = (_numbered_by_content(batch, run) for batch in batches)
        yield _packed(index, (add_up(job.metric.sums(b, run) for b in batches), run.notes))
    except _OUR_ERRORS as error:
        yield _packed(index, in_partition(index, error) if isinstance(error, InputError) else error)


def _batches(source: Source, tables: Iterable[Any], run: Run) -> Iterator[Batch]:
    first_row = 0
    for table in filter(len, tables):
        yield from source.part(documents_in(table.column(0), first_row), first_row, run)
        first_row += len(table)


def _numbered_by_content(batch: Batch, run: Run) -> Batch:
    """What a row's number would seed must not change when Spark moves the row."""
    counts = batch.rows.tidy(run)
    if (counts.data % 1).any():  # which the metric refuses, by the true row
        return batch
    keys = np.random.default_rng(0).integers(2**40, size=counts.shape[1])
    ids = (counts.astype(np.int64) @ keys) % 2**40
    return dataclasses.replace(batch, rows=batch.rows._replace(ids=ids.tolist()))


def _merge(tables: Iterable[Any]) -> Iterator[Any]:
    rows = (row for table in tables for row in table.to_pylist())
    if first := next(rows, None):
        try:
            found: object = merge(_unpacked(row["part"]) for row in itertools.chain([first], rows))
        except _OUR_ERRORS as error:
            found = error
        yield _packed(first["partition"], found)


def _packed(index: int, part: object) -> Any:
    return pa.record_batch({"partition": [index], "part": [pickle.dumps(part)]})


def _unpacked(content: bytes) -> Part[Any]:
    part: Part[Any] | Exception = pickle.loads(content)
    if isinstance(part, Exception):
        raise part
    return part
