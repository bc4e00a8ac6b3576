"""The ``lda`` package's collapsed Gibbs sampler."""

import logging
from collections.abc import Iterable
from typing import Any

import numpy as np

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._base.extras import require
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch
from tmr2._data.chunk import Chunk
from tmr2._data.shares import row_sums
from tmr2._models.adapter import Adapter, Match

__all__: list[str] = []

_LDA = require("lda", "lda").LDA
# `transform` takes time in proportion to the square of the documents that it is given.
_DOCUMENTS_A_CALL = 32


def _adapter_for(model: Any) -> type[Adapter] | None:
    return _Lda if isinstance(model, _LDA) else None


class _Lda(Adapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        if not hasattr(model, "topic_word_"):
            raise self.refuse("is not fitted. Call fit first.")
        self.n_stored = len(model.doc_topic_)

    def topics(self) -> Any:
        return self.model.topic_word_

    @property
    def alpha(self) -> Floats:
        return np.full(len(self.phi), self.model.alpha)

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        if len(chunk) != self.n_stored:
            return Match.OTHER
        same_lengths = np.array_equal(row_sums(chunk.counts), self.model.ndz_.sum(axis=1))
        same_terms = np.array_equal(chunk.counts.sum(axis=0), self.model.nzw_.sum(axis=0))
        return Match.SAME if same_lengths and same_terms else Match.SAME_SIZE

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [self.batch(chunk, self.model.doc_topic_, "stored")]

    def infer(self, chunk: Chunk, run: Run) -> Floats:
        if (chunk.counts.data % 1).any():
            raise InputError(
                "the lda package infers topics from whole counts only. Pass raw counts."
            )
        longest = row_sums(chunk.counts).max(initial=0)
        require_memory(32 * longest * (len(self.phi) + 8), "inference on every token of a document")
        theta = np.zeros((len(chunk), len(self.phi)))
        rows = np.flatnonzero(chunk.has_words)  # it would leave the others uninitialised

        def is_news(record: logging.LogRecord) -> bool:
            return "all zero column" not in record.getMessage()

        logging.getLogger("lda").addFilter(is_news)
        try:
            for start in range(0, len(rows), _DOCUMENTS_A_CALL):
                some = rows[start : start + _DOCUMENTS_A_CALL]
                theta[some] = self.model.transform(chunk.counts[some].toarray().astype(np.int64))
        finally:
            logging.getLogger("lda").removeFilter(is_news)
        return theta
