"""What the toolkits that count with scikit-learn's vectorizers share."""

import re
from functools import partial
from typing import Any

import numpy as np

from tmr2._corpus.terms import WORD_PATTERN, PlainAnalyzer
from tmr2._fit.description import attributes, changed_settings
from tmr2._models.subclasses import own_method
from tmr2._tables.labels import Labels, as_labels

# What a list of a few hundred terms may miss of ordinary text.
PRUNED_SHARE = 0.85


def settings_of(vectorizer: object) -> dict[str, object]:
    return attributes(vectorizer, "min_df", "max_df", "ngram_range") | changed_settings(vectorizer)


def vocabulary_of(vectorizer: Any) -> Labels:
    """What ``get_feature_names_out`` gives, without its slow sort of pairs."""
    if renames_terms(vectorizer):
        return as_labels(vectorizer.get_feature_names_out())
    columns = vectorizer.vocabulary_
    terms = np.fromiter(as_labels(columns), object, len(columns))
    return tuple(terms[np.fromiter(columns.values(), np.intp, len(columns)).argsort()])


def renames_terms(vectorizer: object) -> bool:
    return own_method(vectorizer, "sklearn", "get_feature_names_out") is not None


def pruned_share_of(vectorizer: Any) -> float:
    """The share of ordinary text that a vectorizer's cut vocabulary may miss.

    It keeps no record of the words that it cut, so only its settings can tell.
    """
    is_cut = (
        vectorizer.vocabulary is not None or len(vectorizer.vocabulary_) == vectorizer.max_features
    )
    # Most n-grams of any text are rare.
    return PRUNED_SHARE if is_cut or vectorizer.ngram_range[1] > 1 else 0.0


def as_plain(analyzer: object) -> PlainAnalyzer | None:
    """The result of `build_analyzer` as the core can run it, if it is the standard one.

    It is judged by its parts, since a subclass can change any of them whatever its settings say.
    Two have private names. Without those, the analyzer is simply run in Python.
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
