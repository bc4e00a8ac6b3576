"""In a split, the model with no topics knows the training documents alone."""

import numpy as np
import pytest
from pytest import approx

import formulas
import poor_fit
import tmr2


@pytest.mark.parametrize("seed", range(8))
def test_every_verb_equals_the_dense_statement(seed):
    """There are spam and empty documents, and in some seeds one split that tests only a part."""
    rng = np.random.default_rng(seed)
    counts, _, phi = formulas.random_arrays(seed, 160, 300, length=rng.choice([25, 60]))
    counts[rng.choice(160, 2, replace=False), [3, 50]] = rng.integers(40, 90, 2)
    counts[rng.choice(160, 3)] = 0
    drop_empty, order = seed % 2 == 1, rng.permutation(160)
    tests = [np.sort(rows) for rows in np.split(order, 4)[: rng.choice([1, 4])]]
    splits = [(np.delete(np.arange(160), rows), rows) for rows in tests]

    def train(documents, seed):
        return tmr2.Fit(documents, formulas.infer(documents, phi, 0.1, 2), phi)

    is_kept = counts.any(axis=1) | (not drop_empty)
    corpus, place = counts[is_kept], np.cumsum(is_kept) - 1
    folds, tests = [], [place[rows[is_kept[rows]]] for rows in tests]
    for rows in tests:
        predicted = formulas.predict(corpus[rows], phi, formulas.term_folds(range(300)))
        split = formulas.Split.without(corpus, rows, is_only=len(tests) == 1)
        folds.append((corpus[rows], predicted, split))
    errors = [formulas.three_errors(*fold) for fold in folds]
    totals = sum(fold.sum(axis=(1, 2)) for fold in errors)
    spread = sum(formulas.spreads(test, split).sum() for test, _, split in folds)
    residual = formulas.blended(totals, formulas.best_weight(*errors))
    expected = approx([1 - residual / spread, 1 - totals[2] / spread], abs=1e-7)

    keywords = {"folds": splits, "drop_empty": drop_empty, "threads": 1 + seed % 3}
    keywords["documents"] = "new"  # since the topics are the true ones in every fold
    score = poor_fit.evaluate(train, counts, **keywords).score
    assert [score.r2, score.baseline] == expected
    table = tmr2.cross_validate({"true": train}, counts, **keywords)
    assert table.loc["true", ["r2", "baseline"]].tolist() == expected
    swept = tmr2.sweep(lambda k, *rest: train(*rest), counts, [5], **keywords)
    assert swept.table.loc[5, ["predictive_r2", "baseline"]].tolist() == expected


def test_the_gain_hardly_depends_on_the_folds():
    counts, theta, _ = formulas.random_arrays(n_documents=200, n_terms=400, length=20)
    labels = theta.argmax(axis=1)
    fit, outlets = tmr2.Fit.from_clusters(counts, labels), 4 * labels + np.arange(200) % 4
    gain = tmr2.evaluate(fit).score.gain
    assert tmr2.evaluate(fit, folds=40).score.gain == approx(gain, rel=0.1)
    # Each of these folds has a single subject, which its own term frequencies would give away.
    assert tmr2.evaluate(fit, folds=20, groups=outlets).score.gain == approx(gain, rel=0.2)


def test_a_fit_that_cannot_count_the_corpus_fails_with_the_reason():
    counts, _, phi = formulas.random_arrays()

    def extract(model, corpus):
        return tmr2.Fit(corpus[:20], formulas.infer(corpus[:20], phi, 0.1), phi)

    tmr2.register(cls := type("Small", (), {}), extract)
    with pytest.raises(tmr2.InputError, match="counts for 20 of 40 documents"):
        tmr2.cross_validate({"small": lambda documents, seed: cls()}, counts)


def test_a_large_set_of_copies_counts_as_ten_documents():
    counts, _, phi = formulas.random_arrays(n_documents=200, n_terms=300)
    counts = np.vstack([counts, counts[:1].repeat(39, axis=0)])

    def train(documents, seed):
        return tmr2.Fit(documents, formulas.infer(documents, phi, 0.1, 2), phi)

    swept = tmr2.sweep(lambda k, *rest: train(*rest), counts, [5], folds=3, documents="new")
    weights = np.where((counts == counts[0]).all(axis=1), 10 / 40, 1)
    predicted, errors = formulas.predict(counts, phi, formulas.term_folds(range(300))), []
    scaled = counts * np.sqrt(weights)[:, None]
    for rows in swept.heldout_rows:
        split = formulas.Split.without(scaled, rows)
        errors.append(formulas.three_errors(scaled[rows], predicted[rows], split))
    totals = sum(fold.sum(axis=(1, 2)) for fold in errors)
    gain = 1 - formulas.blended(totals, formulas.best_weight(*errors)) / totals[2]
    found = tmr2.evaluate(train, counts, folds=3, documents="new")
    assert [found.score.gain, swept.table.loc[5, "gain"]] == approx([gain] * 2, abs=1e-7)
    assert found.documents["weight"].to_numpy() == approx(weights)
