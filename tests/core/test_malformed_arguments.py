"""Seeded junk for every public function: each gives a result or one of the library's errors."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import reference
import tmr2

COUNTS, THETA, PHI = reference.random_arrays(n_documents=12, n_terms=9, n_topics=3)
TERMS = list("abcdefghi")
FIT = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS)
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
        return pd.DataFrame(array, *(rng.choice([*TERMS, 0, 1, None], n) for n in array.shape))
    where = [rng.integers(len(array)), (0, 0), ...][choice - 3]
    array[where] = VALUES[rng.integers(len(VALUES))]
    return array


def train(k, documents, seed):
    return FIT


def on_fit(function):
    return lambda **arguments: function(tmr2.Fit(**arguments))


ARRAYS = {"counts": COUNTS, "theta": THETA, "phi": PHI}
OPTIONAL = {"vocabulary": TERMS, "alpha": 0.1, "normalize": "factors"}
MODEL = {"model": FIT, "corpus": COUNTS, "threads": 2, "drop_empty": True, "documents": "auto"}
SIZES = {"n_documents": 5, "n_terms": 9, "n_topics": 3, "length": 5, "alpha": 1, "beta": 1}
MEASURES = [tmr2.score, tmr2.likelihood, tmr2.extract, tmr2.diagnose]
CALLS = {
    **{f"Fit, {function.__name__}": (on_fit(function), ARRAYS) for function in MEASURES},
    "Fit with options": (on_fit(lambda fit: tmr2.score(fit, COUNTS)), {**ARRAYS, **OPTIONAL}),
    **{function.__name__: (function, MODEL) for function in MEASURES},
    "heldout_score": (tmr2.heldout_score, {**MODEL, "seed": 0}),
    "compare": (tmr2.compare, {"models": {"a": FIT}, "corpus": COUNTS}),
    "sweep": (tmr2.sweep, {"train": train, "corpus": COUNTS, "n_topics": [3], "seed": 0}),
    "r2": (tmr2.r2, {"observed": COUNTS, "predicted": THETA @ PHI}),
    "simulate": (tmr2.simulate, {**SIZES, "seed": 0}),
    "sample": (tmr2.sample, {"theta": THETA, "phi": PHI, "lengths": 5, "seed": 0}),
    "zipf_prior": (tmr2.zipf_prior, {"n_terms": 9, "total": 1, "exponent": 1}),
}


@pytest.mark.filterwarnings("ignore::tmr2.ScoreWarning")
@pytest.mark.parametrize("call", CALLS)
def test_malformed_arguments(call):
    function, valid = CALLS[call]
    function(**valid)
    rng, n_results = np.random.default_rng(0), 0
    for _ in range(600):
        name = rng.choice(list(valid))
        value = spoil(valid[name], rng)
        if name.startswith("n_") and isinstance(value, int) and value == 2**31:
            continue  # a valid size on a large machine
        with contextlib.suppress(tmr2.InputError, tmr2.UnsupportedModelError):
            function(**{**valid, name: value})
            n_results += 1
    assert n_results < 600
