"""Which tokens a model did not know, and in which documents."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np

from tmr2._data.arrays import Floats


class Unknown(NamedTuple):
    """Of consecutive documents."""

    first_row: int
    by_document: Floats
    words: Mapping[str, float]

    @classmethod
    def joined(cls, parts: Iterable[Self], n_documents: int) -> Self:
        by_document, words = np.zeros(n_documents), Counter[str]()
        for part in parts:
            by_document[part.first_row : part.first_row + len(part.by_document)] += part.by_document
            words.update(part.words)
        return cls(0, by_document, dict(words))
