"""Malformed values, seeded ways to spoil a good one, and what a still valid one means."""

import numpy as np
import pandas as pd
from scipy import sparse

import formulas

VALUES = [np.nan, np.inf, -np.inf, -1, 0, 0.5, 1e-320, 1e15, 1e300, 2**31, 2**63 - 1]
JUNK = [
    *VALUES,
    *(None, True, 10**400, 1j, "", "text", b"bytes", object(), len, {}, {"a": 1}, {1, 2}),
    *([], [[]], [[], []], [None], [[None]], ["a"], [["a"], "b"], [[1], [2, 3]], [[[1, 2], [3]]]),
    *([[(0, "a")]], [[(None, 1)]], [[(10**30, 1)]], [[(0, 10**400)]], [b"ab"], range(3)),
    *(np.empty((0, 0)), np.empty((0, 9)), np.empty((12, 0)), np.ones((2, 2, 2)), np.array(1)),
    *(np.array([["2020-01-01"]], "M8[D]"), np.zeros((2, 2), "i4,i4"), pd.DataFrame()),
    *(pd.Series([1, 2]), pd.DataFrame({"a": ["x", None]}), sparse.coo_array((2**40, 9))),
]


def corrupt_sparse(array, rng):
    matrix = sparse.csr_array(array).asformat(rng.choice(["csr", "csc", "coo", "bsr", "dia"]))
    parts = [
        name for name in ("data", "indices", "indptr", "offsets", "coords") if name in vars(matrix)
    ]
    name = rng.choice(parts)
    part = np.array(getattr(matrix, name))
    if rng.random() < 0.3:
        part = [part[..., :-1], part[..., ::-1], part + 0.5, part[None]][rng.integers(4)]
    else:
        part.flat[rng.integers(part.size)] = rng.choice([-1, 0, 9, 12, 2**31 - 1, -(2**31)])
    setattr(matrix, name, tuple(part) if name == "coords" else part)
    return matrix


def spoil(value, rng):
    if not isinstance(value, np.ndarray) or value.ndim != 2 or rng.random() < 0.3:
        return JUNK[rng.integers(len(JUNK))]
    array = value.astype(float)
    choice = rng.integers(6)
    if choice == 0:
        return corrupt_sparse(array, rng)
    if choice == 1:
        return [array.T, array[1:], array[:, 1:], array[:1], array * 0][rng.integers(5)]
    if choice == 2:
        return pd.DataFrame(
            array, *(rng.choice([*"abcdefghi", 0, 1, None], n) for n in array.shape)
        )
    where = [rng.integers(len(array)), (0, 0), ...][choice - 3]
    array[where] = VALUES[rng.integers(len(VALUES))]
    return array


def rebuilt(matrix):
    """Rebuild a sparse matrix so that SciPy checks it. `toarray` crashes on a corrupt one."""
    names = {"coo": ["coords"], "dia": ["offsets"]}.get(matrix.format, ["indices", "indptr"])
    indices = [getattr(matrix, name) for name in names]
    assert all(np.asarray(part).dtype.kind in "iu" for part in indices)
    assert np.prod(matrix.shape) < 1e6
    checked = type(matrix)((matrix.data, *indices), matrix.shape)
    if "indptr" in names:
        assert (np.diff(checked.indptr) >= 0).all()
        checked.check_format(full_check=True)
    return checked


def plain_matrix(value):
    """A matrix as its user would read it. It raises for anything else."""
    assert not isinstance(value, str | bytes)
    array = np.asarray(rebuilt(value).toarray() if sparse.issparse(value) else value)
    assert array.ndim == 2
    assert array.dtype.kind in "biuf"
    return array.astype(float)


def plain_counts(corpus, n_terms, vocabulary=None):
    """The dense counts of a valid corpus, whose texts have spaces between words. Junk raises."""
    if isinstance(corpus, pd.DataFrame) and list(corpus) == ["a"]:  # a column of texts
        corpus = corpus["a"].fillna("")
    if isinstance(corpus, pd.DataFrame) and vocabulary:
        assert corpus.columns.is_unique
        corpus = corpus.reindex(columns=vocabulary, fill_value=0)
    if isinstance(corpus, np.ndarray) and corpus.ndim == 3:  # bags of (id, count) pairs
        corpus = np.array(
            [np.bincount(bag[:, 0].astype(int), bag[:, 1], n_terms) for bag in corpus]
        )
    if isinstance(corpus, list | pd.Series):
        texts = (d.decode() if isinstance(d, bytes) else d for d in corpus)
        documents = [text.split() if isinstance(text, str) else text for text in texts]
        if all(isinstance(word, str) for document in documents for word in document):
            terms = vocabulary or range(n_terms)
            corpus = formulas.count(documents, terms)
    counts = plain_matrix(corpus)
    assert len(counts) > 0
    assert counts.shape[1] == n_terms
    assert ((counts >= 0) & (counts <= 2**53)).all()
    return counts
