"""Counts as gensim takes them."""

import itertools

from tmr2._tables.arrays import Csr


def bags_of(counts: Csr) -> list[list[tuple[int, float]]]:
    entries = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    return [entries[start:end] for start, end in itertools.pairwise(counts.indptr.tolist())]
