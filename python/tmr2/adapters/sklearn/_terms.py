"""A scikit-learn model's terms, and its own way to prepare and tokenise texts."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

from tmr2._base.errors import InputError
from tmr2._data.chunk import Text
from tmr2._data.corpus import Corpus, index_of, is_matrix
from tmr2._data.labels import Labels, as_labels
from tmr2._data.terms import Terms
from tmr2.adapters.sklearn._pipeline import Parts


def terms_of(parts: Parts) -> Terms:
    n_terms = parts.model.components_.shape[1]
    if parts.vectorizer is not None:
        return _VectorizerTerms(parts, n_terms)
    first = [*parts.weighting, parts.model][0]
    return Terms(parts.model, n_terms, as_labels(getattr(first, "feature_names_in_", ())) or None)


class _VectorizerTerms(Terms):
    def __init__(self, parts: Parts, n_terms: int) -> None:
        super().__init__(parts.model, n_terms)
        self._text_steps, self._vectorizer = parts.text_steps, parts.vectorizer

    @cached_property
    def vocabulary(self) -> Labels:
        return as_labels(self._vectorizer.get_feature_names_out())

    def parse(self, given: Any) -> Corpus:
        if not self._text_steps or (is_matrix(given) and given.shape[1:] == (self.n_terms,)):
            return super().parse(given)
        texts = list(given) if isinstance(given, Iterator) else given
        for step in self._text_steps:
            texts = step.transform(texts)
        return dataclasses.replace(super().parse(texts), index=index_of(given))

    def document_of(self, line: str) -> Text:
        return line

    def tokenize(self, text: Text) -> Sequence[str]:
        # The analyzer gives true counts, and the unknown words, even for a TF-IDF vectorizer.
        if not isinstance(text, list) or self._analyzes_lists:
            return list(self._analyzer(text))
        if self._vectorizer.ngram_range[1] > 1 or self._vectorizer.analyzer in ("char", "char_wb"):
            raise InputError("corpus holds tokens, but the vectorizer makes n-grams. Pass texts.")
        return text

    @cached_property
    def _analyzer(self) -> Callable[[Text], Sequence[str]]:
        analyzer: Callable[[Text], Sequence[str]] = self._vectorizer.build_analyzer()
        return analyzer

    @cached_property
    def _analyzes_lists(self) -> bool:
        """Whether the vectorizer was set up for text that is already tokenised."""
        try:
            return all(isinstance(token, str) for token in self._analyzer(["word"]))
        except (AttributeError, TypeError):
            return False
