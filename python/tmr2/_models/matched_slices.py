"""The source of a model that keeps its Θ, and has a Φ for each group or time."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._data.arrays import Matrix
from tmr2._data.batch import Batch, Topics, slices_of
from tmr2._data.chunk import Chunk
from tmr2._data.per_document import PerDocument
from tmr2._models.composed import Composed
from tmr2._models.matched import Known, Matched, Positions
from tmr2._models.rare_terms import RareTerms
from tmr2._models.slices import Sliced, TimeSliced
from tmr2._models.traces import Recognised


def from_slices(
    topics: Sequence[Topics],
    stored: Matrix,
    known: Known,
    option: PerDocument | None,
    without_option: str,
    recorded: NDArray[np.intp] | None = None,
) -> Composed:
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
    kind = Sliced if topics[0].group else TimeSliced  # only groups have a place in one Φ
    inference = kind.by_option(topics.__getitem__, without_option)
    rare_terms = None if known.term_totals is None else partial(RareTerms.near, known.term_totals)
    terms, trace = topics[0].terms, Recognised(record)
    return Composed(terms, inference, record, option, trace, rare_terms=rare_terms)
