"""Malformed values, and seeded ways to spoil a good one."""

import numpy as np
import pandas as pd
from scipy import sparse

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
