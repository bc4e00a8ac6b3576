"""Seeded junk for every public function: each gives a result or one of the library's errors."""

import contextlib

import numpy as np
import pytest

import reference
import tmr2
from junk import JUNK, spoil

COUNTS, THETA, PHI = reference.random_arrays(n_documents=12, n_terms=9, n_topics=3)
TERMS = list("abcdefghi")
FIT = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS)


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


@pytest.mark.parametrize("name", tmr2.plot.__all__)
def test_plots_refuse_junk(name):
    for value in JUNK:
        with pytest.raises(tmr2.InputError, match="this plot needs"):
            getattr(tmr2.plot, name)(value)
