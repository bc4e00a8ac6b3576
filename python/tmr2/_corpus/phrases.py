"""Find phrases: terms that reveal other terms, as "new york" reveals "york"."""

import numpy as np
from numpy.typing import NDArray

from tmr2._tables.arrays import Csr, Weights
from tmr2._tables.labels import Labels
from tmr2._tables.shares import with_data


def are_phrases(terms: Labels) -> NDArray[np.bool_]:
    """Mark each term that splits, at spaces or underscores, into words that include a term.

    One known word is enough, since a filter such as ``max_df`` may have dropped the others.
    """
    is_phrase, characters = np.zeros(len(terms), bool), "".join(terms)
    if " " not in characters and "_" not in characters:
        return is_phrase
    words_of = [term.replace("_", " ").split() for term in terms]
    if _overlap_each_other(words_of):
        return ~is_phrase
    known = set(terms)
    for at, (term, words) in enumerate(zip(terms, words_of, strict=True)):
        # In "new_york city", the part "new_york" may be a term too.
        parts = words + term.split() if " " in term else words
        is_phrase[at] = len(words) > 1 and not known.isdisjoint(parts)
    return is_phrase


def _overlap_each_other(words_of: list[list[str]]) -> bool:
    """Detect a vocabulary of only n-grams. Names such as "item_1" and "item_2" do not count."""
    if any(len(words) < 2 for words in words_of):
        return False
    beginnings = {words[0] for words in words_of}
    return 2 * sum(words[-1] in beginnings for words in words_of) >= len(words_of)


def without_columns(matrix: Weights, is_dropped: NDArray[np.bool_]) -> Weights:
    """Set some columns to zero. The other columns keep their positions."""
    if not is_dropped.any():
        return matrix
    if not isinstance(matrix, Csr):
        return np.where(is_dropped, 0, matrix)
    kept = with_data(matrix, np.where(is_dropped[matrix.indices], 0, matrix.data)).copy()
    kept.eliminate_zeros()
    return kept
