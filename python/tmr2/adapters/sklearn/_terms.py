"""A scikit-learn model's terms, and its preprocessing and tokenization of texts."""

import copy
import dataclasses
import numbers
from collections.abc import Iterator, Sequence
from typing import Any, Self

from sklearn.feature_extraction.text import CountVectorizer

from tmr2._base.errors import UnsupportedModelError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Text
from tmr2._corpus.forms import (
    Corpus,
    DenseRows,
    Texts,
    is_matrix,
    iterate,
    peek,
    rereadable,
    shape_of,
)
from tmr2._corpus.terms import KeptCounter, Terms
from tmr2._corpus.vectorizers import VectorizerTerms, snapshot_of, vocabulary_of
from tmr2._fit.common_terms import TermCounts
from tmr2._fit.fit import Fit
from tmr2._tables.arrays import Csr
from tmr2._tables.ids import index_of
from tmr2._tables.labels import as_labels
from tmr2._tables.rows import Rows
from tmr2.adapters.sklearn._pipeline import PipelineParts, TextColumn, is_wrapper, take_apart


def terms_of(parts: PipelineParts) -> Terms:
    """Return the terms that are the columns of a topic model's components."""
    if parts.vectorizer is None:
        return _BareTerms(parts)
    terms = PipelineTerms(parts)
    if (n_known := parts.model.components_.shape[1]) != terms.n_terms:
        raise UnsupportedModelError(
            f"this pipeline's vectorizer has {terms.n_terms:,} terms, and its model {n_known:,}. "
            "Fit the vectorizer to the training texts again, and share it with no other model."
        )
    return terms


class _BareTerms(Terms):
    remedy = "Pass its fitted vectorizer as tfidf=, or the counts of that vectorizer."

    def __init__(self, parts: PipelineParts) -> None:
        first = [*parts.weighting, parts.model][0]
        vocabulary = as_labels(getattr(first, "feature_names_in_", ())) or None
        super().__init__(parts.model, parts.model.components_.shape[1], vocabulary)


class PipelineTerms(VectorizerTerms):
    def __init__(self, parts: PipelineParts) -> None:
        super().__init__(parts.model, parts.vectorizer)
        self._text_steps = parts.text_steps

    @classmethod
    def of_counter(cls, fit: Fit, kept: Any) -> Self:
        vectorizer, steps = kept
        steps = [TextColumn(step) if isinstance(step, str | int) else step for step in steps]
        return cls(PipelineParts(steps, vectorizer, [], fit))

    def counter(self) -> KeptCounter:
        steps = (s.column if isinstance(s, TextColumn) else s for s in self._text_steps)
        return "sklearn", (snapshot_of(self.vectorizer), list(map(copy.copy, steps)))

    def parse(self, given: Any) -> Corpus:
        if is_matrix(given) and (not self._text_steps or shape_of(given)[1:] == (self.n_terms,)):
            return super().parse(given)
        texts = rereadable(given) if self._text_steps and isinstance(given, Iterator) else given
        for step in self._text_steps:
            texts = step.transform(texts)
        if self._takes_lists_of_numbers and not is_matrix(texts):
            form = peek(iterate(texts))
            form = Texts(form.documents) if isinstance(form, DenseRows) else form
            return Corpus(form, index_of(given))
        corpus = super().parse(texts)
        if not self._text_steps:
            return corpus
        return dataclasses.replace(corpus, index=index_of(given) or corpus.index)

    @property
    def _takes_lists_of_numbers(self) -> bool:
        """Whether the vectorizer treats lists of numbers as tokens, and not as rows of counts."""
        return issubclass(self.token_types[1], numbers.Integral) and self._analyzes_lists


def all_words(estimator: object, texts: Sequence[Text], run: Run) -> TermCounts | None:
    """Count texts with a pipeline's tokenizer, but with stop words and without n-grams."""
    if not is_wrapper(estimator) or (parts := take_apart(estimator)).vectorizer is None:
        return None
    vectorizer, own = copy.copy(parts.vectorizer), list(parts.vectorizer.vocabulary_)
    if vectorizer.analyzer == "word":
        if vectorizer.ngram_range[1] > 1:
            own = [term for term in own if " " not in term]
        vectorizer.stop_words, vectorizer.ngram_range = None, (1, 1)
    tokenize = PipelineTerms(dataclasses.replace(parts, vectorizer=vectorizer)).tokenize
    # Include the model's own terms, because dropping those that do not occur would leak
    # information.
    counter = CountVectorizer(analyzer=lambda tokens: tokens)
    counts = counter.fit_transform([own, *(tokenize(text) if text else () for text in texts)])
    return TermCounts(vocabulary_of(counter), Rows.of(Csr(counts)[1:]).tidy(run))
