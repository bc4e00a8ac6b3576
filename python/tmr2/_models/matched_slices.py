"""The source of a model that keeps its Θ, and has a Φ for each group or time."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Batch, Topics, slices_of
from tmr2._models.composed import BuiltInSource
from tmr2._models.matched import Matched, Positions, TrainingClues
from tmr2._models.rare_terms import RareTermsCheck
from tmr2._models.slices import SlicedInference, TimeSlicedInference
from tmr2._models.traces import RecordCheck
from tmr2._tables.arrays import Matrix
from tmr2._tables.per_document import PerDocument


def from_slices(
    topics: Sequence[Topics],
    stored: Matrix,
    known: TrainingClues,
    option: PerDocument | None,
    without_option: str,
    recorded: NDArray[np.intp] | None = None,
) -> BuiltInSource:
    """Each document's slice is as the user gives it, or else as the model recorded it."""

    def batching(corpus: Chunk, rows: Positions, theta: Matrix) -> Iterator[Batch]:
        if corpus.option:
            corpus.option.require_length(len(corpus))
            numbers = corpus.option.at(corpus.ids)
        elif recorded is not None:
            numbers = recorded[rows]
        else:
            raise InputError(without_option)
        for number, within, part in slices_of(corpus, numbers):
            yield Batch.of(part, theta[within], topics[number], "stored")

    record = Matched(stored, known, batching)
    kind = (
        SlicedInference if topics[0].group else TimeSlicedInference
    )  # only groups have a place in one Φ
    inference = kind.by_option(topics.__getitem__, without_option)
    rare_terms = (
        None if known.term_totals is None else partial(RareTermsCheck.near, known.term_totals)
    )
    terms, leak_check = topics[0].terms, RecordCheck(record)
    return BuiltInSource(terms, inference, record, option, leak_check, rare_terms=rare_terms)
