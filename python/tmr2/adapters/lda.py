"""The adapter for the ``lda`` package's collapsed Gibbs sampler."""

import contextlib
import logging
import numbers
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError, extra, refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Batch
from tmr2._fit.description import Description, attributes, description_of
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource, as_topics, from_arrays
from tmr2._models.candidate import (
    Candidate,
    cannot_refit,
    construction_of,
    own_constructor,
    require_corpus,
    training_function,
)
from tmr2._models.leakage import RareTermsCheck, TermTotalsCheck
from tmr2._models.records import Record
from tmr2._models.registry import source_for_columns
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.shares import row_sums

with extra("lda"):
    from lda import LDA

__all__: list[str] = []

# The time of `transform` grows with the square of the number of documents in a call.
_DOCUMENTS_A_CALL = 32


def _maker_for(model: object) -> SourceMaker | None:
    return _source if isinstance(model, LDA) else None


def _describe(model: object) -> Description:
    return description_of(model, attributes(model, "alpha", "eta", "n_iter", "random_state"))


def _source(model: Any) -> BuiltInSource:
    if not hasattr(model, "topic_word_"):
        raise refusal(model, "is not fitted. Call fit first.")
    topics = as_topics(model, model.topic_word_, model.alpha)

    def with_theta(corpus: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.of(corpus, model.doc_topic_, topics, "stored")]

    record = Record(len(model.doc_topic_), partial(_recognise, model), with_theta)
    totals = model.nzw_.sum(axis=0).astype(np.float64)
    leak_check, rare_terms = TermTotalsCheck(totals), partial(RareTermsCheck, totals)
    return from_arrays(
        topics, partial(_transform, model), record, leak_check=leak_check, rare_terms=rare_terms
    )


def _recognise(model: Any, corpus: Chunk, run: Run) -> Chunk | None:
    has_lengths = np.array_equal(row_sums(corpus.counts), model.ndz_.sum(axis=1))
    has_totals = np.array_equal(corpus.counts.sum(axis=0), model.nzw_.sum(axis=0))
    return corpus if has_lengths and has_totals else None


def _transform(model: Any, chunk: Chunk, run: Run) -> Floats:
    if (chunk.counts.data % 1).any():
        raise InputError("the lda package infers topics only from integer counts. Pass raw counts.")
    longest, n_topics = row_sums(chunk.counts).max(initial=0), len(model.topic_word_)
    require_memory(32 * longest * (n_topics + 8), "inference on every token of a document")
    theta = np.zeros((len(chunk), n_topics))
    rows = np.flatnonzero(chunk.has_words)  # it leaves empty documents uninitialised
    with _without_log(lambda record: "all zero column" in record.getMessage()):
        for start in range(0, len(rows), _DOCUMENTS_A_CALL):
            some = rows[start : start + _DOCUMENTS_A_CALL]
            theta[some] = model.transform(chunk.counts[some].toarray().astype(np.int64))
    return theta


def _candidate_for(model: Any, corpus: Any, options: Mapping[str, object], run: Run) -> Candidate:
    require_corpus(model, corpus)
    settings = attributes(model, "n_topics", "n_iter", "alpha", "eta", "refresh")
    construction = construction_of(model, settings, "random_state=seed")
    remedy = training_function(construction, "refit.fit(documents)")
    if reason := own_constructor(model, "lda"):
        raise cannot_refit(model, reason, remedy)
    is_fitted = hasattr(model, "topic_word_")
    source = _source(model) if is_fitted else source_for_columns(model, corpus, None)
    counts = source.counted(corpus, run).counts.astype(np.int64)
    fit, seed = partial(_fit, type(model)), model.random_state
    seed = int(seed) if isinstance(seed, numbers.Integral) else None
    return Candidate(fit, settings, corpus, counts, "n_topics", is_fitted, seed=seed, remedy=remedy)


def _fit(cls: type, settings: Mapping[str, object], counts: Csr, seed: int) -> object:
    # Silence the log, because a worker lacks the user's logging level and each fold has unused
    # terms.
    with _without_log(lambda record: True):
        return cls(random_state=seed, **settings).fit(sparse.csr_matrix(counts))


@contextlib.contextmanager
def _without_log(is_dropped: Callable[[logging.LogRecord], bool]) -> Iterator[None]:
    log = logging.getLogger("lda")
    log.addFilter(keep := lambda record: not is_dropped(record))
    try:
        yield
    finally:
        log.removeFilter(keep)


_ADAPTER = Adapter(_maker_for, _describe, candidate_for=_candidate_for)
