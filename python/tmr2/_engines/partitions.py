"""Shared code of the cluster engines: the job that workers get, and the parts that they return."""

import dataclasses
from collections.abc import Iterable
from typing import Generic, TypeAlias

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._metrics.metric import Kernel, Metric, Result, Total, add_up, require_some
from tmr2._models.source import Source

Part: TypeAlias = tuple[Total | None, Notes]


@dataclasses.dataclass(repr=False, eq=False)
class Job(Generic[Kernel, Total, Result]):
    """Everything that a worker needs besides its partitions. It prepares Φ only once."""

    metric: Metric[Kernel, Total, Result]
    source: Source
    run: Run


def for_workers(run: Run, to_collect: str) -> Run:
    """Make the run for a cluster's tasks.

    ``to_collect`` names the method that collects the corpus.
    """
    if run.documents == "training":
        raise InputError(
            'documents="training" needs the whole corpus on one machine. On a cluster, theta is '
            f"inferred. To use the stored theta, call {to_collect} on the corpus."
        )
    return dataclasses.replace(run.part(), threads=run.task_threads)


def in_partition(index: int, error: InputError) -> InputError:
    return type(error)(f"partition {index}, counting rows from its start: {error}")


def merge(parts: Iterable[Part[Total]]) -> Part[Total]:
    total, notes = None, Notes()
    for sums, part_notes in parts:
        total = add_up((total, sums))
        notes.include(part_notes)
    return total, notes


def total_of(parts: Iterable[Part[Total]], run: Run) -> Total:
    sums, notes = merge(parts)
    run.notes.include(notes)
    return require_some(sums)
