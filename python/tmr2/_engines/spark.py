"""Compute sums over a Spark DataFrame, on the executors that hold its partitions."""

import dataclasses
import itertools
import pickle
import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError, UnsupportedModelError, WeightingError, extra
from tmr2._base.run import Run
from tmr2._engines.partitions import Job, Part, for_workers, in_partition, merge, total_of
from tmr2._fit.batch import Batch
from tmr2._metrics.metric import Kernel, Metric, Result, Total, add_up
from tmr2._models.source import Source
from tmr2._tables.arrays import Csr

with extra("spark"):
    import pyarrow as pa
    from pyspark import TaskContext

# Sums contain vectors over all terms, so executors first add up the sums of this many partitions.
_FAN_IN = 64
_N_SAMPLED = 2000
_SCHEMA = "partition long, part binary"
# These errors are returned as values. Otherwise Spark would retry the task and wrap them in a Java
# trace.
_OUR_ERRORS = InputError, UnsupportedModelError

# Spark ML marks a dense vector with this type.
_DENSE = 1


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
        warnings.filterwarnings("ignore", "PySpark does not .* pandas")  # pandas is not used here
        parts = documents.mapInArrow(partial(_sum, job), _SCHEMA)
        bundles = parts.repartition((parts["partition"] / _FAN_IN).cast("long"))
        merged = bundles.sortWithinPartitions("partition").mapInArrow(_merge, _SCHEMA)
    done: list[Part[Total]] = [_unpacked(part) for _, part in sorted(merged.collect())]
    return total_of(done, run)


def _with_weighting_settled(source: Source, documents: Any, run: Run) -> Source:
    """Determine the source's weighting from a sample, because a partition may be too small."""
    try:
        return source.trained_on(_sample(documents), run)
    except WeightingError:
        raise
    except InputError:
        return source  # an executor will report the partition of the invalid row


def _sample(documents: Any) -> Iterator[object]:
    """Yield a sample of the documents, which is collected only if it is read."""
    yield from documents.limit(_N_SAMPLED).collect()


def _documents(frame: Any, run: Run) -> Any:
    """Select the column of documents. Tokens or counts take priority over strings."""
    kinds = dict(frame.dtypes)
    lists = [name for name, kind in kinds.items() if kind.startswith(("array", "vector"))]
    names = lists or [name for name, kind in kinds.items() if kind == "string"]
    if len(names) != 1:
        raise InputError(
            f"corpus has the columns {frame.columns}. Select the one that holds the documents, as "
            "arrays of tokens, vectors of counts or strings."
        )
    if len(kinds) > 1:
        run.notes.add("text-column", column=names[0])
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
    """Derive row ids from the counts, so that they stay the same when Spark moves a row."""
    counts = batch.rows.tidy(run)
    if (counts.data % 1).any():  # the metric rejects these, and names the true row
        return batch
    keys = np.random.default_rng(0).integers(2**40, size=counts.shape[1])
    ids = (counts.astype(np.int64) @ keys) % 2**40
    return dataclasses.replace(batch, rows=batch.rows._replace(ids=ids.tolist()))


def _merge(tables: Iterable[Any]) -> Iterator[Any]:
    rows = (row for table in tables for row in table.to_pylist())
    if first := next(rows, None):
        try:
            merged: object = merge(_unpacked(row["part"]) for row in itertools.chain([first], rows))
        except _OUR_ERRORS as error:
            merged = error
        yield _packed(first["partition"], merged)


def _packed(index: int, part: object) -> Any:
    return pa.record_batch({"partition": [index], "part": [pickle.dumps(part)]})


def _unpacked(content: bytes) -> Part[Any]:
    part: Part[Any] | Exception = pickle.loads(content)
    if isinstance(part, Exception):
        raise part
    return part


def documents_in(column: Any, first_row: int) -> object:
    if pa.types.is_struct(column.type):
        return _counts(column, first_row)
    is_text = (pa.types.is_string, pa.types.is_large_string)
    if hasattr(column, "flatten") and any(test(column.type.value_type) for test in is_text):
        return _token_lists(column)
    return column.to_pylist()


def _token_lists(column: Any) -> list[list[str | None]]:
    """Convert an Arrow column to lists. Creating each word once is faster than ``to_pylist``."""
    encoded = column.flatten().dictionary_encode(null_encoding="encode")
    tokens = np.array(encoded.dictionary.to_pylist(), object)[encoded.indices.to_numpy()].tolist()
    ends = np.cumsum(_lengths(column)).tolist()
    return [tokens[start:end] for start, end in itertools.pairwise([0, *ends])]


def _counts(vectors: Any, first_row: int) -> Csr:
    """Convert an Arrow column of Spark vectors, sparse or dense, to a matrix."""
    if vectors.null_count:
        row = first_row + vectors.is_null().index(True).as_py()
        raise InputError(f"corpus, row {row}: is null. Give an empty document a vector of zeros.")
    indices, values = vectors.field("indices"), vectors.field("values")
    lengths, is_dense = _lengths(values), vectors.field("type").to_numpy() == _DENSE
    sizes = np.where(is_dense, lengths, vectors.field("size").fill_null(0).to_numpy())
    distinct_sizes, n_rows = np.unique(sizes, return_counts=True)
    n_terms = int(distinct_sizes[n_rows.argmax()])
    if len(distinct_sizes) > 1:
        row = int((sizes != n_terms).argmax())
        raise InputError(
            f"corpus, row {first_row + row}: has {sizes[row]:,} terms, and other rows have "
            f"{n_terms:,}. Count every document with the model's vocabulary."
        )
    terms = indices.flatten().to_numpy()
    if is_dense.any():
        in_dense, listed = np.repeat(is_dense, lengths), terms
        terms = np.empty(len(in_dense), np.int32)
        terms[in_dense], terms[~in_dense] = np.tile(np.arange(n_terms), is_dense.sum()), listed
    entries = values.flatten().to_numpy(), terms, np.append(0, np.cumsum(lengths))
    return Csr(entries, shape=(len(vectors), n_terms))


def _lengths(lists: Any) -> NDArray[np.integer]:
    return np.asarray(lists.value_lengths().fill_null(0))
