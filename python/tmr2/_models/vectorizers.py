"""What the toolkits that count with scikit-learn's vectorizers share."""

from typing import Any

from tmr2._data.description import attributes

# What a list of a few hundred terms may miss of ordinary text.
PRUNED_SHARE = 0.85


def settings_of(vectorizer: object) -> dict[str, object]:
    return attributes(vectorizer, "min_df", "max_df", "max_features", "ngram_range", "stop_words")


def pruned_share_of(vectorizer: Any) -> float:
    """A vectorizer keeps no record of the words that it cut, so only its settings can tell."""
    is_cut = (
        vectorizer.vocabulary is not None or len(vectorizer.vocabulary_) == vectorizer.max_features
    )
    # Most n-grams of any text are rare.
    return PRUNED_SHARE if is_cut or vectorizer.ngram_range[1] > 1 else 0.0
