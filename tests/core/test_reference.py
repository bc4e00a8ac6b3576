"""The reference of nearest neighbours, and the relative gain."""

import numpy as np
import pytest
from pytest import approx
from scipy import sparse

import poor_fit
import reference
import tmr2
from tmr2 import _core
from tmr2._base.run import Run
from tmr2._metrics import reference as neighbours
from tmr2._metrics.baseline import Baseline


def errors_of(training, unseen, folds, threads=1, instruction_set=None):
    training, unseen = (sparse.csr_array(each.astype(float)) for each in (training, unseen))
    run = Run(threads, instruction_set=instruction_set)
    found = neighbours.neighbours_reference(
        training, Baseline.of_unseen(unseen, run), folds.astype(np.uint32), 0, run
    )
    return found.rows, np.array(list(vars(found.errors).values()))


def dense_errors(training, unseen, folds):
    predicted = reference.predict_by_neighbours(training, unseen, folds)
    return reference.three_errors(unseen, predicted).sum(axis=2)


@pytest.mark.parametrize("seed", range(12))
def test_the_kernel_equals_the_dense_statement(seed):
    """Among these are documents with no word, with no neighbour, and with many tied ones."""
    rng = np.random.default_rng(seed)
    n_training, n_terms, length = (
        rng.choice([3, 60, 400]),
        rng.choice([12, 300]),
        [2, 6, 80][seed % 3],
    )
    counts, _, _ = reference.random_arrays(seed, n_training + 40, n_terms, length=length)
    folds = np.unique(rng.integers(rng.choice([2, 5, 11]), size=n_terms), return_inverse=True)[1]
    arguments = counts[40:], counts[:40], folds
    _, found = errors_of(*arguments)
    assert found == approx(dense_errors(*arguments), abs=1e-9)
    assert np.array_equal(found, errors_of(*arguments, threads=3)[1])


@pytest.mark.parametrize("instruction_set", _core.instruction_sets())
@pytest.mark.parametrize(("length", "n_folds"), [(3, 5), (40, 11)])
def test_many_training_documents_on_each_instruction_set(length, n_folds, instruction_set):
    """More than are searched at a time, and more folds than one pass serves."""
    counts, _, _ = reference.random_arrays(length, 1340, 80, length=length)
    arguments = counts[40:], counts[:40], np.arange(80) % n_folds
    _, found = errors_of(*arguments, instruction_set=instruction_set)
    assert found == approx(dense_errors(*arguments), abs=1e-9)


def test_a_large_split_is_sampled_but_keeps_its_own_baseline(monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_HELDOUT", 15)
    counts, _, _ = reference.random_arrays(n_documents=120)
    arguments = counts[40:], counts[:40], np.arange(60) % 5
    rows, found = errors_of(*arguments)
    assert len(set(rows)) == 15
    assert found == approx(dense_errors(*arguments)[:, rows])


@pytest.mark.parametrize("drop_empty", [False, True])
def test_the_relative_gain_in_every_verb(drop_empty):
    counts, _, phi = reference.random_arrays(n_documents=150, n_terms=200, length=30)
    counts[::17] = 0

    def train(k, documents, seed):
        return tmr2.Fit(documents, reference.infer(documents, phi[:k], 0.1, 2), phi[:k])

    keywords = {"folds": 3, "drop_empty": drop_empty, "documents": "new"}
    swept = tmr2.sweep(train, counts, [4], **keywords)
    term_folds, model, nearest = reference.term_folds(range(200)), [], []
    for rows in swept.heldout_rows:
        unseen = counts[rows][counts[rows].any(axis=1) | (not drop_empty)]
        split = reference.Split.without(counts, rows)
        predicted = reference.predict(unseen, phi[:4], term_folds)
        model.append(reference.three_errors(unseen, predicted, split))
        predicted = reference.predict_by_neighbours(counts[split.train], unseen, term_folds, split)
        nearest.append(reference.three_errors(unseen, predicted, split))

    def gain(folds):
        totals = sum(fold.sum(axis=(1, 2)) for fold in folds)
        return 1 - reference.blended(totals, reference.best_weight(*folds)) / totals[2]

    four = lambda documents, seed: train(4, documents, seed)  # noqa: E731
    score = tmr2.evaluate(four, counts, **keywords).score
    table = tmr2.cross_validate({"four": four}, counts, **keywords)
    found = [score.relative_gain, *table["relative_gain"], *swept.table["relative_gain"]]
    assert found == approx([gain(model) / gain(nearest)] * 3, abs=1e-6)
    assert score.reference_r2 == approx(score.baseline + gain(nearest) * (1 - score.baseline))


def test_neighbours_that_gain_nothing_are_no_yardstick():
    noise = np.random.default_rng(0).poisson(0.1, (300, 100))
    found = poor_fit.evaluate(tmr2.Fit.from_clusters(noise, np.arange(300) % 3))
    assert np.isnan(found.score.relative_gain)
    assert found.score.reference_r2 == approx(found.score.baseline, abs=1e-3)
    assert "it is no yardstick" in found.summary()


def test_a_score_without_training_documents_has_no_reference():
    counts, theta, phi = reference.random_arrays()
    score = tmr2.predictive_score(tmr2.Fit(counts, theta, phi), 2 * counts)
    assert np.isnan([score.reference_r2, score.relative_gain]).all()


def test_a_large_training_set_is_sampled(monkeypatch):
    counts, theta, _ = reference.random_arrays(n_documents=100)
    model, seen = tmr2.Fit.from_clusters(counts, theta.argmax(axis=1)), []
    find = neighbours.core.neighbour_errors
    monkeypatch.setattr(neighbours, "MOST_TRAINING", 30)
    monkeypatch.setattr(
        neighbours.core, "neighbour_errors", lambda *a: seen.append(a[0]) or find(*a)
    )
    assert tmr2.evaluate(model, folds=2).score.relative_gain > 0
    assert [training.n_documents for training in seen] == [30, 30]
