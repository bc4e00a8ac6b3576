"""Count texts as a scikit-learn vectorizer does. Several toolkits use those vectorizers."""

import copy
import itertools
import numbers
import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._corpus.chunk import Text
from tmr2._corpus.forms import raw_texts
from tmr2._corpus.subclasses import own_method
from tmr2._corpus.terms import WORD_PATTERN, KeptCounter, PlainAnalyzer, Terms
from tmr2._tables.arrays import Csr
from tmr2._tables.labels import Labels, as_labels

# A vocabulary of a few hundred terms may miss this share of ordinary text.
PRUNED_SHARE = 0.85


class VectorizerTerms(Terms):
    """The terms of a fitted vectorizer.

    They give raw counts even if the vectorizer weights them.
    """

    def __init__(self, model: object, vectorizer: Any) -> None:
        super().__init__(model, len(vectorizer.vocabulary_))
        self.vectorizer = vectorizer
        # An analyzer may return any object as a token, such as an id from another vocabulary.
        kind = type(next(iter(vectorizer.vocabulary_)))
        self.token_types = str, numbers.Integral if issubclass(kind, numbers.Integral) else kind

    @cached_property
    def vocabulary(self) -> Labels:
        return vocabulary_of(self.vectorizer)

    @cached_property
    def pruned_share(self) -> float:
        return pruned_share_of(self.vectorizer)

    def counter(self) -> KeptCounter:
        return "sklearn", (snapshot_of(self.vectorizer), [])

    def phrases_among(self, terms: Labels) -> NDArray[np.bool_]:
        if self.vectorizer.analyzer in ("char", "char_wb"):
            return np.array([len(term) > 1 for term in terms], bool)
        return super().phrases_among(terms)

    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]:
        return map(self.vectorizer.vocabulary_.get, tokens, itertools.repeat(-1))

    def document_of(self, line: str) -> Text:
        return line

    def tokenize(self, text: Text) -> Sequence[str]:
        if not isinstance(text, list) or self._analyzes_lists:
            return list(self._analyzer(text))
        if self.vectorizer.ngram_range[1] > 1 or self.vectorizer.analyzer in ("char", "char_wb"):
            raise InputError("corpus holds tokens, but the vectorizer makes n-grams. Pass texts.")
        return text

    def plain_analyzer(self) -> PlainAnalyzer | None:
        are_words = issubclass(self.token_types[1], str) and not renames_terms(self.vectorizer)
        return as_plain(self._analyzer) if are_words else None

    @cached_property
    def _analyzer(self) -> Callable[[Text], Sequence[str]]:
        analyzer: Callable[[Text], Sequence[str]] = self.vectorizer.build_analyzer()
        return analyzer

    @cached_property
    def _analyzes_lists(self) -> bool:
        """Whether the vectorizer was configured for text that is already tokenized."""
        try:
            sample = next(iter(self.vectorizer.vocabulary_))
            return all(isinstance(token, self.token_types) for token in self._analyzer([sample]))
        except (AttributeError, TypeError):
            return False


def is_vectorizer(value: Any) -> bool:
    """Return whether this is a CountVectorizer, or a subclass that keeps its `transform`."""
    is_one = any(cls.__name__ == "CountVectorizer" for cls in type(value).__mro__)
    return is_one and own_method(value, "sklearn", "transform") is None


def texts_for(vectorizer: Any, corpus: object, subject: str) -> list[Any]:
    """List the documents in the form that this vectorizer's `fit` takes."""
    may_take_tokens = (
        callable(vectorizer.analyzer) or vectorizer.preprocessor or vectorizer.tokenizer
    )
    return raw_texts(corpus, subject, bool(may_take_tokens))


def fitted_to(vectorizer: Any, corpus: object) -> Any:
    """Return a fitted copy of a user's vectorizer. A fitted vectorizer keeps its terms."""
    if not is_vectorizer(vectorizer):
        raise InputError(
            "vectorizer must be scikit-learn's CountVectorizer or TfidfVectorizer, not "
            f"{reprlib.repr(vectorizer)}. For any other vectorizer, pass its counts and "
            "vocabulary=."
        )
    if hasattr(vectorizer, "vocabulary_"):
        return snapshot_of(vectorizer)
    texts = texts_for(vectorizer, corpus, "an unfitted vectorizer")
    try:
        return snapshot_of(copy.copy(vectorizer).fit(texts))
    except ValueError as error:
        raise InputError(f"vectorizer could not be fitted to these texts: {error}") from error


def counts_of_words(vectorizer: Any, texts: object) -> Csr | None:
    """Count texts as a new fit of this vectorizer would, but without word n-grams.

    On failure, return None. The model fits that follow will report the cause.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    twin = copy.copy(vectorizer)
    twin.binary, twin.dtype = False, np.float64
    if twin.analyzer == "word":
        twin.ngram_range = 1, 1
    try:
        return Csr(CountVectorizer.fit_transform(twin, texts))
    except Exception:  # the user's tokenizer may raise anything
        return None


def snapshot_of(vectorizer: object) -> Any:
    """Make a copy that a later fit of the original does not change."""
    twin = copy.copy(vectorizer)
    vars(twin).pop("stop_words_", None)  # scikit-learn 1.4 keeps every rare phrase there
    return twin


def vocabulary_of(vectorizer: Any) -> Labels:
    """Return the same terms as ``get_feature_names_out``, without its slow sort."""
    if renames_terms(vectorizer):
        return as_labels(vectorizer.get_feature_names_out())
    columns = vectorizer.vocabulary_
    terms = np.fromiter(as_labels(columns), object, len(columns))
    return tuple(terms[np.fromiter(columns.values(), np.intp, len(columns)).argsort()])


def renames_terms(vectorizer: object) -> bool:
    return own_method(vectorizer, "sklearn", "get_feature_names_out") is not None


def pruned_share_of(vectorizer: Any) -> float:
    """Estimate the share of ordinary text that a vectorizer's pruned vocabulary may miss.

    A vectorizer does not record the words that it pruned, so the estimate uses its settings.
    """
    is_cut = (
        vectorizer.vocabulary is not None or len(vectorizer.vocabulary_) == vectorizer.max_features
    )
    # Most n-grams of any text are rare.
    return PRUNED_SHARE if is_cut or vectorizer.ngram_range[1] > 1 else 0.0


def as_plain(analyzer: object) -> PlainAnalyzer | None:
    """Describe the result of `build_analyzer` for the core, if it is the standard analyzer.

    The analyzer's parts are inspected, because a subclass can replace any part regardless of its
    settings. Two parts have private names. If a release removes those names, the analyzer runs in
    Python.
    """
    from sklearn.feature_extraction import text

    if not (isinstance(analyzer, partial) and analyzer.func is getattr(text, "_analyze", None)):
        return None
    parts = analyzer.keywords
    if set(parts) != {"decoder", "preprocessor", "tokenizer", "stop_words", "ngrams"}:
        return None
    pattern, ngrams = getattr(parts["tokenizer"], "__self__", None), parts["ngrams"]
    if pattern != re.compile(WORD_PATTERN) or parts["tokenizer"] != pattern.findall:
        return None
    if getattr(ngrams, "__func__", None) is not getattr(text.CountVectorizer, "_word_ngrams", ()):
        return None
    fewest, most = ngrams.__self__.ngram_range
    if not 1 <= fewest <= most:
        return None
    decode, preprocess = parts["decoder"], parts["preprocessor"]
    stop_words = [word for word in parts["stop_words"] or () if isinstance(word, str)]
    return PlainAnalyzer(lambda given: preprocess(decode(given)), stop_words, (fewest, most))
