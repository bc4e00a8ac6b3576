"""Seeded junk for every public function. Each refuses it, unless it is valid and the result right.

Every function has a plain twin here, which raises for what is invalid and else gives the figure.
"""

import math

import numpy as np
import pytest
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2
from junk import JUNK, plain_counts, plain_matrix, spoil

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=12, n_terms=9, n_topics=3)
TERMS = list("abcdefghi")
FIT = tmr2.Fit(COUNTS + 1, THETA, PHI, vocabulary=TERMS)  # so that COUNTS are new to it


def train(k, documents, seed):
    return FIT


METHODS = {"a": lambda documents, seed: FIT}


# What valid arguments are


def whole(value, least=1):
    assert isinstance(value, int)
    assert not isinstance(value, bool)
    assert value >= least
    return value


def positive(value):
    assert np.ndim(value) == 0
    assert 0 < value < math.inf
    return value


def distributions(value, is_read=slice(None)):
    matrix = plain_matrix(value).copy()
    rows = matrix[is_read]
    assert (rows >= 0).all()
    assert ((abs(rows.sum(axis=1) - 1) <= 0.01) | ~rows.any(axis=1)).all()
    return formulas.rows_to_one(np.nan_to_num(matrix))


def stored(counts, theta, phi):
    """The counts, and their predicted probabilities."""
    phi = distributions(phi)
    counts = plain_counts(counts, phi.shape[1])
    theta = distributions(theta, counts.any(axis=1))
    assert not theta[counts.any(axis=1)][:, ~phi.any(axis=1)].any()
    return counts, theta @ phi


def corpus_of(model, corpus, threads=None, drop_empty=False, documents="auto"):
    assert model is FIT
    assert threads is None or whole(threads)
    assert drop_empty in (True, False)
    assert documents == "auto"
    return COUNTS if corpus is None else plain_counts(corpus, 9, TERMS)


def inferred(model, corpus, **keywords):
    counts = corpus_of(model, corpus, **keywords)
    theta = THETA if corpus is None else formulas.infer(counts, PHI, formulas.prior(PHI))
    kept = counts.any(axis=1) | (not keywords.get("drop_empty"))
    return counts[kept], theta[kept] @ PHI


# The twins


def r2(counts, predicted):
    is_defined = formulas.squared_spread(counts).sum() > 1e-9 * (counts**2).sum()
    return formulas.r2(counts, predicted) if is_defined else math.nan


def perplexity(counts, predicted):
    logs = np.log(predicted[counts > 0])
    return np.exp(-(counts[counts > 0] * logs).sum() / counts.sum())


def with_options(counts, theta, phi, vocabulary, alpha, normalize):
    assert normalize in ("factors", None)
    assert vocabulary is None or vocabulary is TERMS
    # With a corpus, a Fit's own counts and Θ are not read.
    assert (np.shape(counts)[0], np.shape(theta)[1]) == (len(plain_matrix(theta)), 3)
    phi = plain_matrix(phi)
    assert (phi >= 0).all()
    prior = np.broadcast_to(formulas.prior(phi) if alpha is None else alpha, 3) * phi.any(axis=1)
    phi = formulas.rows_to_one(phi)
    return r2(COUNTS, np.nan_to_num(formulas.infer(COUNTS, phi, prior)) @ phi)


def heldout(seed, **arguments):
    drop_empty = bool(arguments["drop_empty"])
    return tmr2.heldout_score(
        FIT, corpus_of(**arguments), seed=whole(seed, 0), drop_empty=drop_empty
    )


def predictive(term_folds, seed, **arguments):
    counts = corpus_of(**arguments)
    counts = counts[counts.any(axis=1) | (not arguments["drop_empty"])]
    folds = formulas.term_folds(TERMS, whole(term_folds, 2), whole(seed, 0))
    if math.isnan(r2(counts, counts)):
        return math.nan
    return formulas.predictive_r2(counts, formulas.predict(counts, PHI, folds))


def cross_validate(methods, corpus, folds, groups, seed):
    assert methods is METHODS
    counts = plain_counts(corpus, 9, TERMS)
    labels = None if groups is None else [repr(label) for label in groups]
    folds = folds if isinstance(folds, float) and 0 < folds < 1 else whole(folds, 2)
    keywords = {"folds": folds, "groups": labels, "seed": whole(seed, 0)}
    table = tmr2.cross_validate(METHODS, counts, documents="new", **keywords)
    return table["r2"].item()


def sweep(model, corpus, n_topics, seed):
    counts, grid = plain_counts(corpus, 9, TERMS), [whole(k) for k in n_topics]
    return heldout_column(tmr2.sweep(model, counts, grid, seed=whole(seed, 0)))


def heldout_column(result):
    return result.table["heldout_r2"].tolist()


def general_r2(observed, predicted):
    truth, guess = (plain_matrix(value).astype(np.longdouble) for value in (observed, predicted))
    assert truth.shape == guess.shape
    assert np.isfinite([truth, guess]).all()
    scale = abs(truth).max() or 1
    spread = (((truth - truth[0]) / scale).var(axis=0) * len(truth)).sum()
    return float(1 - (((truth - guess) / scale) ** 2).sum() / spread) if spread else math.nan


def simulate(n_documents, n_terms, n_topics, length, alpha, beta, seed):
    assert seed is None or whole(seed, 0) + 1
    for value in (length, alpha, beta):
        assert value is None or positive(value)
    return whole(n_documents), whole(n_topics), whole(n_topics), whole(n_terms)


def sample(theta, phi, lengths, seed):
    assert seed is None or whole(seed, 0) + 1
    assert lengths == int(lengths) >= 0
    return (lengths * (distributions(theta) @ distributions(phi)).sum(axis=1)).tolist()


def zipf_prior(n_terms, total, exponent):
    assert exponent == 0 or positive(exponent)
    weights = np.arange(1, whole(n_terms) + 1) ** -float(exponent)
    return (
        weights / weights.sum() * (0.01 * n_terms if total is None else positive(total))
    ).tolist()


ARRAYS = {"counts": COUNTS, "theta": THETA, "phi": PHI}
OPTIONAL = {"vocabulary": TERMS, "alpha": 0.1, "normalize": "factors"}
MODEL = {"model": FIT, "corpus": COUNTS, "threads": 2, "drop_empty": True, "documents": "auto"}
SIZES = {"n_documents": 5, "n_terms": 9, "n_topics": 3, "length": 5, "alpha": 1, "beta": 1}
MEASURES = {
    "score": (tmr2.score, r2),
    "likelihood": (lambda *given, **named: tmr2.likelihood(*given, **named).perplexity, perplexity),
    "extract": (lambda *given, **named: r2(*arrays_of(tmr2.extract(*given, **named))), r2),
    "diagnose": (lambda *given, **named: tmr2.diagnose(*given, **named).score, r2),
}


def arrays_of(fit):
    return stored(fit.counts, fit.theta, fit.phi)


def of_arrays(measure, twin):
    return (
        lambda **given: measure(tmr2.Fit(**given)),
        lambda **given: twin(*stored(**given)),
        ARRAYS,
    )


def of_model(measure, twin):
    return measure, lambda **given: twin(*inferred(**given)), MODEL


def shapes(fit):
    return *fit.theta.shape, *fit.phi.shape


# The call, its twin and valid arguments.
CALLS = {
    **{f"Fit, {name}": of_arrays(*pair) for name, pair in MEASURES.items()},
    **{name: of_model(*pair) for name, pair in MEASURES.items()},
    "Fit with options": (
        lambda **given: tmr2.score(tmr2.Fit(**given), COUNTS),
        with_options,
        {**ARRAYS, **OPTIONAL},
    ),
    "heldout_score": (tmr2.heldout_score, heldout, {**MODEL, "seed": 0}),
    "predictive_score": (tmr2.predictive_score, predictive, {**MODEL, "term_folds": 3, "seed": 0}),
    "cross_validate": (
        lambda **given: tmr2.cross_validate(**given, documents="new")["r2"].item(),
        cross_validate,
        {"methods": METHODS, "corpus": COUNTS, "folds": 2, "groups": [0, 1, 2] * 4, "seed": 0},
    ),
    "compare": (
        lambda **given: tmr2.compare(**given)["r2"].item(),
        lambda models, corpus: r2(*inferred(models["a"], corpus)),
        {"models": {"a": FIT}, "corpus": COUNTS},
    ),
    "sweep": (
        lambda **given: heldout_column(tmr2.sweep(**given)),
        sweep,
        {"model": train, "corpus": COUNTS, "n_topics": [3], "seed": 0},
    ),
    "r2": (tmr2.r2, general_r2, {"observed": COUNTS, "predicted": THETA @ PHI}),
    "simulate": (lambda **given: shapes(tmr2.simulate(**given)), simulate, {**SIZES, "seed": 0}),
    "sample": (
        lambda **given: tmr2.sample(**given).sum(axis=1).tolist(),
        sample,
        {"theta": THETA, "phi": PHI, "lengths": 5, "seed": 0},
    ),
    "zipf_prior": (
        lambda **given: tmr2.zipf_prior(**given).tolist(),
        zipf_prior,
        {"n_terms": 9, "total": 1, "exponent": 1},
    ),
}


# Junk that is valid can still be a poor fit, weights for counts, or a word that no topic has.
@noted.ignoring(*poor_fit.CODES, "fractional-counts", "zero-probability")
@pytest.mark.parametrize("call", CALLS)
def test_malformed_arguments(call):
    function, twin, valid = CALLS[call]
    assert function(**valid) == approx(twin(**valid))
    rng = np.random.default_rng(0)
    for _ in range(600):
        name = rng.choice(list(valid))
        value = spoil(valid[name], rng)
        if name.startswith("n_") and isinstance(value, int) and value == 2**31:
            continue  # a valid size on a large machine
        if call.endswith("_score") and name == "seed" and value is None:
            continue  # a random split
        try:
            found = function(**{**valid, name: value})
        except (tmr2.InputError, tmr2.UnsupportedModelError):
            continue
        try:
            with np.errstate(all="ignore"):
                expected = twin(**{**valid, name: value})
        except Exception as invalid:
            raise AssertionError(f"accepted {name}={value!r}") from invalid
        assert found == approx(expected, nan_ok=True), f"{name}={value!r}"


@pytest.mark.parametrize("name", tmr2.plot.__all__)
def test_plots_refuse_junk(name):
    for value in JUNK:
        with pytest.raises(tmr2.InputError, match="this plot needs"):
            getattr(tmr2.plot, name)(value)
