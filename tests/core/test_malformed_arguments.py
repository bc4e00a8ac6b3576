"""Seeded junk for every public function, which must be refused if and only if it is invalid.

Every function has a plain twin here that does not use tmr2. The twin raises an error for invalid
arguments, and otherwise computes the right result.
"""

import math
import reprlib
import sys

import numpy as np
import pandas as pd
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
N_TOPICS = [3]
GROUPS = [0, 1] * 6
SPLITS = [(np.arange(1 - fold, 12, 2), np.arange(fold, 12, 2)) for fold in (0, 1)]


# What valid arguments are


def whole(value, least=1, most=2**63 - 1):
    assert type(value) is int
    assert least <= value <= most
    return value


def number(value, least, most):
    assert type(value) in (int, float)
    assert least <= value <= most
    return value


def size(value):
    """A larger valid size would not fit in memory."""
    return whole(value, most=2**31)


def check_seed(seed):
    if seed is not None:
        whole(seed, 0, 2**64 - 1)


def prior_of(value, n_entries, least):
    prior = np.broadcast_to(value, n_entries)
    assert prior.dtype.kind in "biuf"
    assert ((least <= prior) & (prior <= 1e100)).all()
    assert prior.any()
    return prior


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
    """The counts, and which of their rows are scored."""
    assert model is FIT
    assert threads is None or whole(threads)
    assert type(drop_empty) is bool
    assert documents == "auto"
    if isinstance(corpus, list | pd.DataFrame):  # A Fit has no tokenizer for raw texts.
        cells = corpus if isinstance(corpus, list) else corpus.to_numpy().flat
        assert not any(isinstance(cell, str | bytes) for cell in cells)
    counts = COUNTS if corpus is None else plain_counts(corpus, 9, TERMS)
    is_kept = counts.any(axis=1) | (not drop_empty)
    assert is_kept.any()
    return counts, is_kept


def inferred(model, corpus, **keywords):
    counts, is_kept = corpus_of(model, corpus, **keywords)
    theta = THETA if corpus is None else formulas.infer(counts, PHI, formulas.prior(PHI))
    return counts[is_kept], theta[is_kept] @ PHI


def halves(counts):
    """The number of held-out tokens in each document."""
    assert not (counts % 1).any()
    assert counts.sum(axis=1).max() < 2**31
    return np.ceil(counts.sum(axis=1) / 2)


# The twins


def r2(counts, predicted):
    is_defined = formulas.squared_spread(counts).sum() > 1e-9 * (counts**2).sum()
    return formulas.r2(counts, predicted) if is_defined else math.nan


def perplexity(counts, predicted):
    logs = np.log(predicted[counts > 0])
    return np.exp(-(counts[counts > 0] * logs).sum() / counts.sum())


def with_options(vocabulary, alpha, normalize):
    assert normalize in ("factors", None)
    assert vocabulary is None or vocabulary is TERMS
    prior = formulas.prior(PHI) if alpha is None else prior_of(alpha, 3, 0)
    return r2(COUNTS, formulas.infer(COUNTS, PHI, prior) @ PHI)


def of_factors(counts, theta, phi):
    phi = plain_matrix(phi)
    counts, theta = plain_counts(counts, phi.shape[1]), plain_matrix(theta).copy()
    theta[~counts.any(axis=1)] = 0
    assert all((np.isfinite(factor) & (factor >= 0)).all() for factor in (theta, phi))
    # Scaling the rows of Θ first keeps the digits of very small numbers.
    return r2(counts, formulas.rows_to_one(formulas.rows_to_one(theta) @ phi))


def heldout(seed, **arguments):
    """The split is random, but its size is not. test_heldout.py checks the score of a split."""
    counts, is_kept = corpus_of(**arguments)
    assert arguments["corpus"] is not None
    check_seed(seed)
    return is_kept.sum(), halves(counts).sum()


def size_of(score):
    return score.n_documents, score.n_tokens


def predictive(term_folds, seed, **arguments):
    counts, is_kept = corpus_of(**arguments)
    counts = counts[is_kept]
    folds = formulas.term_folds(TERMS, whole(term_folds, 2), whole(seed, 0, 2**64 - 1))
    if math.isnan(r2(counts, counts)):
        return math.nan
    return formulas.predictive_r2(counts, formulas.predict(counts, PHI, folds))


def cross_validated(corpus, folds, seed):
    counts = plain_counts(corpus, 9, TERMS)
    assert folds is SPLITS
    assert len(counts) == len(COUNTS)
    term_folds = formulas.term_folds(TERMS, 5, whole(seed, 0))
    if not counts.any():
        return math.nan
    assert len(np.unique(counts, axis=0)) > 1  # A duplicate of a test document is not trained on.
    tested = np.concatenate([test for _, test in folds])
    errors, total = [], 0
    for training, test in folds:
        split = formulas.Split(counts, training, tested)
        predicted = formulas.predict(counts[test], PHI, term_folds)
        errors.append(formulas.three_errors(counts[test], predicted, split))
        total += formulas.spreads(counts[test], split).sum()
    weight = formulas.best_weight(*errors)
    return 1 - sum(formulas.blended(each, weight).sum() for each in errors) / total


def cross_validate(methods, corpus, folds, groups, seed):
    assert methods is METHODS
    assert groups is None or (
        groups is GROUPS and len(groups) == len(plain_counts(corpus, 9, TERMS))
    )
    return cross_validated(corpus, folds, seed)


def sweep(model, corpus, n_topics, folds, seed):
    assert model is train
    assert n_topics is N_TOPICS
    assert halves(plain_counts(corpus, 9, TERMS)).any()
    return cross_validated(corpus, folds, seed)


def general_r2(observed, predicted):
    truth, guess = (plain_matrix(value).astype(np.longdouble) for value in (observed, predicted))
    assert truth.shape == guess.shape
    assert np.isfinite([truth, guess]).all()
    scale = abs(truth).max() or 1
    spread = (((truth - truth[0]) / scale).var(axis=0) * len(truth)).sum()
    return float(1 - (((truth - guess) / scale) ** 2).sum() / spread) if spread else math.nan


def simulate(n_documents, n_terms, n_topics, length, alpha, beta, seed):
    check_seed(seed)
    if isinstance(length, np.ndarray):  # the exact length of each document
        whole(length.item(), 0)
    else:
        number(length, 1e-9, 2e9)
    for prior, n_entries in ((alpha, n_topics), (beta, n_terms)):
        if prior is not None:
            prior_of(prior, size(n_entries), 1e-200)
    return size(n_documents), size(n_topics), size(n_topics), size(n_terms)


def sample(theta, phi, lengths, seed):
    check_seed(seed)
    assert 0 <= int(lengths) == lengths <= 2e9
    totals = (distributions(theta) @ distributions(phi)).sum(axis=1)
    assert totals == approx(1)
    return (lengths * totals).tolist()


def zipf_prior(n_terms, total, exponent):
    weights = np.arange(1, size(n_terms) + 1) ** -float(number(exponent, 0, sys.float_info.max))
    total = 0.01 * n_terms if total is None else number(total, 1e-100, 1e100)
    return (weights / weights.sum() * total).tolist()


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


@noted.ignoring("fit-failed")
def swept(**given):
    """A sweep reports a refusal in one fold in its table, so that the other fits are not lost."""
    row = tmr2.sweep(**given, documents="new").table.iloc[0]
    if isinstance(row["error"], str):
        raise tmr2.InputError(row["error"])
    return row["predictive_r2"]


def shapes(fit):
    return *fit.theta.shape, *fit.phi.shape


# The call, its twin and valid arguments.
CALLS = {
    **{f"Fit, {name}": of_arrays(*pair) for name, pair in MEASURES.items()},
    **{name: of_model(*pair) for name, pair in MEASURES.items()},
    "Fit with options": (
        lambda **given: tmr2.score(tmr2.Fit(**ARRAYS, **given), COUNTS),
        with_options,
        OPTIONAL,
    ),
    "Fit of factors": (
        lambda **given: tmr2.score(tmr2.Fit(**given, normalize="factors")),
        of_factors,
        ARRAYS,
    ),
    "heldout_score": (
        lambda **given: size_of(tmr2.heldout_score(**given)),
        heldout,
        {**MODEL, "seed": 0},
    ),
    "predictive_score": (tmr2.predictive_score, predictive, {**MODEL, "term_folds": 3, "seed": 0}),
    "cross_validate": (
        lambda **given: tmr2.cross_validate(**given, documents="new")["r2"].item(),
        cross_validate,
        {"methods": METHODS, "corpus": COUNTS, "folds": SPLITS, "groups": GROUPS, "seed": 0},
    ),
    "compare": (
        lambda **given: tmr2.compare(**given)["r2"].item(),
        lambda models, corpus: r2(*inferred(models["a"], corpus)),
        {"models": {"a": FIT}, "corpus": COUNTS},
    ),
    "sweep": (
        swept,
        sweep,
        {"model": train, "corpus": COUNTS, "n_topics": N_TOPICS, "folds": SPLITS, "seed": 0},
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


# These values are valid, but ask for a random split, which a twin cannot reproduce.
RANDOM = {
    ("predictive_score", "seed"): ["None"],
    ("cross_validate", "folds"): ["0.5"],
    ("sweep", "folds"): ["0.5", "None"],
}


def outcome(function, arguments, errors):
    try:
        return function(**arguments)
    except errors as error:
        return error


# Junk that is valid can still be a poor fit, weights for counts, or a word that no topic has.
@pytest.mark.slow
@noted.ignoring(*poor_fit.CODES, "fractional-counts", "zero-probability")
@pytest.mark.parametrize("call", CALLS)
def test_malformed_arguments(call):
    function, twin, valid = CALLS[call]
    assert function(**valid) == approx(twin(**valid))
    rng, wrong = np.random.default_rng(0), []
    for _ in range(600):
        name = rng.choice(list(valid))
        value = spoil(valid[name], rng)
        if name.startswith("n_") and isinstance(value, int) and value == 2**31:
            continue  # a valid size on a large machine
        if (call, name) in RANDOM and repr(value) in RANDOM[call, name]:
            continue
        arguments = {**valid, name: value}
        found = outcome(function, arguments, (tmr2.InputError, tmr2.UnsupportedModelError))
        with np.errstate(all="ignore"):
            expected = outcome(twin, arguments, Exception)
        is_refused, is_invalid = (isinstance(each, Exception) for each in (found, expected))
        if is_refused != is_invalid or not (is_invalid or found == approx(expected, nan_ok=True)):
            wrong.append(f"{name}={reprlib.repr(value)}: found {found!r}, expected {expected!r}")
    assert not wrong, "\n".join(sorted(set(wrong)))


@pytest.mark.parametrize("name", tmr2.plot.__all__)
def test_plots_refuse_junk(name):
    for value in JUNK:
        with pytest.raises(tmr2.InputError, match="this plot needs"):
            getattr(tmr2.plot, name)(value)
