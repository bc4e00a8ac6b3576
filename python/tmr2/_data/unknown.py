"""Which tokens a model did not know, and in which documents."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tmr2._data.arrays import Floats

# A word or phrase that fewer documents have is a quotation, which no result may keep.
_LEAST_DOCUMENTS = 2


class Tally(NamedTuple):
    """Of each unknown word."""

    n_tokens: Mapping[str, float]
    n_documents: Mapping[str, int]

    @classmethod
    def of(cls, tokens: Sequence[str], by_document: Floats) -> Self:
        """From the unknown tokens of one document after another, and how many each has."""
        bounds = itertools.pairwise([0, *np.cumsum(by_document, dtype=np.intp).tolist()])
        distinct = (set(tokens[start:end]) for start, end in bounds)
        return cls(Counter(tokens), Counter(itertools.chain.from_iterable(distinct)))

    @classmethod
    def of_kept(cls, n_tokens: Mapping[str, float]) -> Self:
        """From what `shared_words` gave. Formats before 6 kept the words of single uses too."""
        shared = {word: _LEAST_DOCUMENTS for word, n in n_tokens.items() if n != 1}
        return cls(n_tokens, shared)


@dataclasses.dataclass(frozen=True)
class UnknownTokens:
    """Of consecutive documents."""

    first_row: int
    by_document: Floats
    count_words: Callable[[], Tally]  # only a few calls ask, so they are counted late

    @cached_property
    def words(self) -> Tally:
        return self.count_words()


def tokens_by_document(parts: Iterable[UnknownTokens], n_documents: int) -> Floats:
    totals = np.zeros(n_documents)
    for part in parts:
        totals[part.first_row : part.first_row + len(part.by_document)] += part.by_document
    return totals


def shared_words(parts: Iterable[UnknownTokens]) -> dict[str, float]:
    """The count of each word that several documents have. Their order is not that of the text."""
    n_tokens, n_documents = Counter[str](), Counter[str]()
    for part in parts:
        n_tokens.update(part.words.n_tokens)
        n_documents.update(part.words.n_documents)
    shared = (word for word, n in n_documents.items() if n >= _LEAST_DOCUMENTS)
    return {word: n_tokens[word] for word in sorted(shared, key=str)}
