"""LdaSeqModel, which has a Φ for each time slice."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.arguments import require_memory, whole_number
from tmr2._base.errors import InputError, refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Topics, slices_of
from tmr2._models.built_in import BuiltInSource
from tmr2._models.inference import TimeSlicedInference
from tmr2._models.records import Record, RecordCheck
from tmr2._tables.per_document import PerDocument
from tmr2._tables.shares import normalize_rows, row_sums
from tmr2.adapters.gensim._plain import UNTRAINED
from tmr2.adapters.gensim._terms import GensimTerms

_WITHOUT_SLICES = (
    "an LdaSeqModel has topics for each time slice. For new documents, order them by time and "
    "pass time_slice=[documents in each slice]."
)


def lda_seq_source(model: Any, *, time_slice: Any = None) -> BuiltInSource:
    if getattr(model, "gammas", None) is None:
        raise refusal(model, UNTRAINED)
    option = None
    if time_slice is not None:
        is_list = isinstance(time_slice, list | tuple) or np.ndim(time_slice) == 1
        if not is_list or len(time_slice) != model.num_time_slices:
            raise InputError(
                f"time_slice must list the number of documents in each of the model's "
                f"{model.num_time_slices} slices."
            )
        sizes = [whole_number("time_slice", size, least=0) for size in time_slice]
        require_memory(4.0 * sum(sizes), f"a time_slice of {sum(sizes):,} documents")
        option = PerDocument("time_slice", _times(sizes))

    terms = GensimTerms(model, int(model.vocab_len))
    topics_at = partial(_topics_at, model, terms)
    is_as_trained = time_slice is None or np.array_equal(time_slice, model.time_slice)
    training = _record(model, topics_at)
    inference = TimeSlicedInference.by_option(topics_at, _WITHOUT_SLICES)
    record = training if is_as_trained else None
    return BuiltInSource(terms, inference, record, option, RecordCheck(training))


def _topics_at(model: Any, terms: Terms, time: int) -> Topics:
    logs = np.array([chain.e_log_prob[:, time] for chain in model.topic_chains])
    return Topics(terms, normalize_rows(np.exp(logs)), model.alphas)


def _record(model: Any, topics_at: Callable[[int], Topics]) -> Record:
    def recognise(corpus: Chunk, run: Run) -> Chunk | None:
        lengths = row_sums(model.gammas) - model.alphas.sum()
        return corpus if np.allclose(lengths, row_sums(corpus.counts)) else None

    def batches(corpus: Chunk, run: Run) -> Iterator[Batch]:
        if sum(model.time_slice) != len(corpus):
            raise refusal(
                model, "has a time_slice that does not add up to its documents. Refit it."
            )
        for time, rows, part in slices_of(corpus, _times(model.time_slice)):
            yield Batch.of(part, normalize_rows(model.gammas[rows]), topics_at(time), "stored")

    return Record(len(model.gammas), recognise, batches)


def _times(sizes: Sequence[int]) -> NDArray[np.int32]:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
