"""The ``lda`` package's collapsed Gibbs sampler."""

import logging
from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError, extra, refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Batch
from tmr2._fit.description import Description, attributes, description_of
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource, as_topics, from_arrays
from tmr2._models.leakage import RareTermsCheck, TermTotalsCheck
from tmr2._models.records import Record
from tmr2._tables.arrays import Floats
from tmr2._tables.shares import row_sums

with extra("lda"):
    from lda import LDA

__all__: list[str] = []

# `transform` takes time in proportion to the square of the documents that it is given.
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
        raise InputError("the lda package infers topics from whole counts only. Pass raw counts.")
    longest, n_topics = row_sums(chunk.counts).max(initial=0), len(model.topic_word_)
    require_memory(32 * longest * (n_topics + 8), "inference on every token of a document")
    theta = np.zeros((len(chunk), n_topics))
    rows = np.flatnonzero(chunk.has_words)  # it would leave the others uninitialised
    log = logging.getLogger("lda")
    log.addFilter(hush := lambda record: "all zero column" not in record.getMessage())
    try:
        for start in range(0, len(rows), _DOCUMENTS_A_CALL):
            some = rows[start : start + _DOCUMENTS_A_CALL]
            theta[some] = model.transform(chunk.counts[some].toarray().astype(np.int64))
    finally:
        log.removeFilter(hush)
    return theta


_ADAPTER = Adapter(_maker_for, _describe)
