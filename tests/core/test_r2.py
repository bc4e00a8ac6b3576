import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.metrics import r2_score

import noted
import tmr2


def pair(shape, seed=0):
    rng = np.random.default_rng(seed)
    observed = rng.normal(size=shape)
    return observed, observed + rng.normal(size=shape) * rng.uniform(0.1, 2)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("mean", [0, -3, 1e9])
@pytest.mark.parametrize("shape", [2, 1000, (50, 7), (3000, 500)])
def test_equals_scikit_learn(shape, mean, seed):
    observed, predicted = (values + mean for values in pair(shape, seed))
    expected = r2_score(observed, predicted, multioutput="variance_weighted")
    assert tmr2.r2(observed, predicted) == approx(expected, rel=1e-10, abs=1e-10)


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_scale_does_not_matter(scale):
    observed, predicted = pair(20)
    assert tmr2.r2(observed * scale, predicted * scale) == approx(tmr2.r2(observed, predicted))


def test_sparse_matrices_and_labelled_tables():
    observed, predicted = pair((6, 4))
    expected = tmr2.r2(observed, predicted)
    assert tmr2.r2(sparse.coo_array(observed), sparse.csr_matrix(predicted)) == expected
    assert tmr2.r2(pd.DataFrame(observed), pd.DataFrame(predicted).iloc[::-1, ::-1]) == expected


def test_constant_observations_give_nan():
    with noted.warns("undefined-r2"):
        assert math.isnan(tmr2.r2([0.1] * 3, [0.1] * 3))


@pytest.mark.parametrize(
    ("observed", "predicted", "message"),
    [
        ([1, 2], [1], "the same shape"),
        ([], [], "must not be empty"),
        ([1, 2], [1, np.nan], "predicted, row 1"),
    ],
)
def test_bad_input(observed, predicted, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.r2(observed, predicted)
