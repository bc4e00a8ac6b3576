"""The words on which all candidates of a search are scored, though each is scored by itself."""

import copy
import dataclasses
from collections.abc import Sequence

from sklearn.feature_extraction.text import CountVectorizer

from tmr2._base.run import Run
from tmr2._corpus.chunk import Text
from tmr2._fit.common_terms import CommonCounts
from tmr2._models.vectorizers import vocabulary_of
from tmr2._tables.arrays import Csr
from tmr2._tables.rows import Rows
from tmr2.adapters.sklearn._pipeline import is_wrapper, take_apart
from tmr2.adapters.sklearn._terms import terms_of


def all_words(estimator: object, texts: Sequence[Text], run: Run) -> CommonCounts | None:
    """As its vectorizer splits them, but with stop words, and without longer n-grams."""
    if not is_wrapper(estimator) or (parts := take_apart(estimator)).vectorizer is None:
        return None
    vectorizer, own = copy.copy(parts.vectorizer), list(parts.vectorizer.vocabulary_)
    if vectorizer.analyzer == "word":
        shortest, longest = vectorizer.ngram_range
        vectorizer.stop_words, vectorizer.ngram_range = None, (shortest, shortest)
        own = [term for term in own if shortest == longest or term.count(" ") < shortest]
        if shortest > 1:
            run.notes.warn(
                f"This candidate knows no single words, so it is scored on runs of {shortest}. Its "
                "score cannot be compared with that of one that knows them."
            )
    tokenize = terms_of(dataclasses.replace(parts, vectorizer=vectorizer)).tokenize
    # The model's own terms come too, since to drop those that do not occur would give it a hint.
    counter = CountVectorizer(analyzer=lambda tokens: tokens)
    counts = counter.fit_transform([own, *(tokenize(text) if text else () for text in texts)])
    return CommonCounts(vocabulary_of(counter), Rows.of(Csr(counts)[1:]).tidy(run))
