"""The source of a model with a Φ for each slice of the documents: a time or a covariate level."""

import dataclasses
import reprlib
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, SlicePlace, Topics, slices_of
from tmr2._models.built_in import BuiltInSource
from tmr2._models.inference import SlicedInference, TimeSlicedInference
from tmr2._models.leakage import RareTermsCheck
from tmr2._models.records import RecordCheck, TrainingClues, matched_record
from tmr2._tables.arrays import Floats, Matrix
from tmr2._tables.labels import Labels, as_labels, positions
from tmr2._tables.per_document import PerDocument
from tmr2._tables.rows import Positions


def sliced_topics(
    terms: Terms,
    phis: Sequence[Floats],
    slices: Labels,
    topics: Sequence[object],
    alpha: Floats | None = None,
) -> list[Topics]:
    """Return the topics of each slice, with their position among the topics of all slices."""
    n_topics = len(topics)
    labels = tuple(f"{topic} ({name})" for name in slices for topic in topics)
    phi = np.vstack(phis)
    prior = None if alpha is None else np.tile(alpha, len(phis))
    whole = Topics(terms, phi, prior, labels, n_slices=len(phis))
    spans = (slice(start, start + n_topics) for start in range(0, len(phi), n_topics))
    return [Topics(terms, phi[span], alpha, place=SlicePlace(whole, span)) for span in spans]


def slice_option(name: str, given: object, slices: Labels) -> PerDocument | None:
    """Convert the name of each document's slice to its number."""
    if given is None:
        return None
    listed = PerDocument.listed(name, given)
    names = as_labels(listed.values)
    numbers = positions(names, slices)
    if (numbers < 0).any():
        row = int(numbers.argmin())
        raise InputError(
            f"{name}, row {row}: the model has no {reprlib.repr(names[row])}, only "
            f"{reprlib.repr(slices)}."
        )
    return dataclasses.replace(listed, values=numbers)


def from_slices(
    topics: Sequence[Topics],
    stored: Matrix,
    clues: TrainingClues,
    option: PerDocument | None,
    without_option: str,
    recorded: NDArray[np.intp] | None = None,
) -> BuiltInSource:
    """Make the source of a model whose slices come from the user or from the model's record."""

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

    record = matched_record(stored, clues, batching)
    kind = SlicedInference if topics[0].place else TimeSlicedInference
    inference = kind.by_option(topics.__getitem__, without_option)
    rare_terms = (
        None if clues.term_totals is None else partial(RareTermsCheck.near, clues.term_totals)
    )
    terms, leak_check = topics[0].terms, RecordCheck(record)
    return BuiltInSource(terms, inference, record, option, leak_check, rare_terms=rare_terms)
