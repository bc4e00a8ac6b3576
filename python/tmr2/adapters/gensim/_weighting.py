"""Convert counts to gensim's bags of words, and apply its weightings, such as ``tfidf[corpus]``."""

import copy
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gensim import interfaces, models
from scipy import sparse

from tmr2._tables.arrays import Csr

_STEPS = models.TfidfModel, models.LogEntropyModel, models.NormModel


def unwrapped(corpus: Any) -> tuple[object, list[Any]]:
    """Return the counts inside ``tfidf[corpus]``, and the weighting steps in order."""
    steps: list[Any] = []
    while isinstance(corpus, interfaces.TransformedCorpus) and isinstance(corpus.obj, _STEPS):
        steps, corpus = [corpus.obj, *steps], corpus.corpus
    return corpus, steps


def weigher_for(step: Any, n_terms: int) -> Callable[[Csr], Csr] | None:
    """Return a function that weights counts like this fitted step, for the option ``tfidf``."""
    weights = getattr(step, "idfs", getattr(step, "entr", True))  # a NormModel needs no fitting
    return partial(weigh, [step]) if isinstance(step, _STEPS) and weights else None


def weigh(steps: list[Any], counts: Csr) -> Csr:
    twins = list(map(copy.copy, steps))  # using a TfidfModel modifies it
    indices, data, indptr = list[int](), list[float](), [0]
    for bag in bags_of(counts):
        for step in twins:
            bag = step[bag] if bag else bag
        indices += [term for term, _ in bag]
        data += [weight for _, weight in bag]
        indptr.append(len(data))
    return sparse.csr_array((np.array(data), np.array(indices, int), indptr), shape=counts.shape)


def bags_of(counts: Csr) -> list[list[tuple[int, float]]]:
    entries = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    return [entries[start:end] for start, end in itertools.pairwise(counts.indptr.tolist())]
