import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import formulas
import lee
import noted
import poor_fit
import tmr2
import trainers
from tmr2._tables.shares import proportions
from trainers import gibbs
from zoo.sklearn_models import new_lda


@pytest.fixture(scope="module")
def five_topics():
    fit = tmr2.simulate(n_documents=400, n_terms=500, n_topics=5, length=100, alpha=0.2, seed=0)
    return [np.repeat(np.arange(500), row).astype(str).tolist() for row in fit.counts.toarray()]


def test_sweep_finds_the_true_number_where_training_r2_does_not(five_topics):
    result = tmr2.sweep(gibbs, iter(five_topics), [30, 2, 5, 10], restarts=2)
    assert result.recommended == 5
    assert result.table["r2"].idxmax() == 30
    assert result.table.drop(columns="error").notna().all().all()
    assert "Recommended number of topics: 5" in repr(pickle.loads(pickle.dumps(result)))


def test_sweep_keeps_the_best_restart_and_scores_unseen_documents(five_topics):
    models, seen = {}, []

    def train(k, documents, seed):
        seen[:] = documents
        return models.setdefault(seed, gibbs(k, documents, seed))

    row = tmr2.sweep(train, five_topics, [4], restarts=3, seed=7).table.loc[4]
    best = max(models, key=lambda seed: tmr2.score(models[seed]))
    unseen = [tokens for tokens in five_topics if tokens not in seen]
    assert (sorted(models), len(unseen), row["seed"]) == ([7, 8, 9], 80, best)
    assert row["heldout_r2"] == tmr2.heldout_score(models[best], unseen, seed=7)
    assert row["log_likelihood"] == tmr2.likelihood(models[best]).log_likelihood
    assert row["coherence"] == approx(tmr2.diagnose(models[best]).topics["coherence"].mean())


def test_sweep_survives_a_failed_fit_and_notes_the_edge(five_topics):
    def train(k, documents, seed):
        return gibbs(k, documents, seed) if k != 3 else 1 / 0

    with noted.warns(
        "fit-failed",
        fits="fit with 3 topics and seed 0",
        reason="ZeroDivisionError: division by zero",
    ):
        result = tmr2.sweep(train, five_topics, [2, 3, 4])
    assert result.table["heldout_r2"].isna().tolist() == [False, True, False]
    assert result.recommended == 4
    assert noted.has(result, "grid-edge", best="4 topics", side="upper", of="grid")
    with pytest.raises(tmr2.InputError, match=r"no fit.*ZeroDivisionError"):
        tmr2.sweep(train, five_topics, [3])
    with pytest.raises(TypeError, match="colour"):
        tmr2.sweep(train, five_topics, [2], colour=1)


def test_sweep_shows_one_bar_over_all_fits(five_topics, capsys):
    tmr2.sweep(gibbs, five_topics, [4, 5], restarts=2, progress=True)
    screen = capsys.readouterr().err
    assert "4/4" in screen
    assert " documents" not in screen


def test_sweep_splits_matrices_by_row():
    def train(k, documents, seed):
        assert documents.shape == (120, len(lee.VOCABULARY))
        return new_lda().set_params(n_components=k).fit(documents)

    forms = lee.COUNTS, sparse.coo_array(lee.COUNTS), pd.DataFrame(lee.COUNTS)
    first, *others = (tmr2.sweep(train, form, [3]).table.loc[3, "heldout_r2"] for form in forms)
    assert others == approx([first] * 2, abs=1e-9)


def recording(fits, train=gibbs):
    def record(k, documents, seed):
        return fits.setdefault((k, seed), train(k, documents, seed))

    return record


def test_repeating_words_mislead_the_heldout_score_but_not_the_recommendation():
    sizes = {"n_documents": 600, "n_terms": 500, "n_topics": 4, "length": 100, "alpha": 0.1}
    fit = tmr2.simulate(**sizes, beta=0.2, concentration=20, seed=0)
    documents = [
        np.repeat(np.arange(500), row).astype(str).tolist() for row in fit.counts.toarray()
    ]
    result = tmr2.sweep(gibbs, documents, [2, 4, 40], restarts=2)
    assert (result.recommended, result.table["heldout_r2"].idxmax()) == (4, 40)
    assert not result.models


def clusters_of(n_subjects):
    """A `train` that pools documents by their true subjects, k at the most. Some are rare."""
    rng = np.random.default_rng(0)
    subjects = rng.choice(n_subjects, 400, p=proportions(1 / np.arange(1, n_subjects + 1) ** 2))
    counts = rng.multinomial(20, rng.dirichlet([0.05] * 500, n_subjects)[subjects])
    corpus = pd.DataFrame(counts)

    def train(k, documents, seed):
        return tmr2.Fit.from_clusters(documents, np.minimum(subjects[documents.index], k - 1))

    return train, corpus


def test_without_a_peak_nine_tenths_of_the_gain_are_enough():
    result = tmr2.sweep(*clusters_of(16), [2, 3, 4, 6, 8, 12], folds=4)
    gains = result.table["gain"]
    assert gains.is_monotonic_increasing
    assert result.recommended == gains.index[gains >= 0.9 * gains.max()][0] < 12
    assert noted.has(result, "no-peak")


@pytest.mark.parametrize(("grid", "expected"), [([2, 3, 200], 3), ([200, 300], 200)])
def test_without_a_peak_a_topic_needs_three_training_documents(grid, expected):
    pooled, corpus = clusters_of(16)

    def train(k, documents, seed):
        """Beyond the subjects, its topics are unused."""
        fit = pooled(k, documents, seed)
        extra = (0, k - len(fit.phi))
        return tmr2.Fit(
            fit.counts, np.pad(fit.theta, [(0, 0), extra]), np.pad(fit.phi, [extra, (0, 0)])
        )

    assert tmr2.sweep(train, corpus, grid).recommended == expected


def test_the_new_columns_and_the_choice_equal_the_dense_computation(five_topics):
    result = tmr2.sweep(
        gibbs, five_topics, [3, 5, 6, 7, 40], heldout_share=0.5, seed=3, keep_models=True
    )
    unseen = [five_topics[row] for row in result.heldout_rows]
    parts = trainers.predictive_parts(result.models.values(), five_topics, 3, result.heldout_rows)
    scores, (best, spread) = np.array(list(map(trainers.r2, parts))), max(parts, key=trainers.r2)
    assert result.table["predictive_r2"].to_numpy() == approx(scores, abs=1e-7)
    assert result.table["difference"].to_numpy() == approx(scores - scores.max(), abs=1e-7)
    errors = np.array([formulas.ratio_error(best - own, spread) for own, _ in parts])
    assert (result.table["difference_high"].iloc[scores.argmax() :] < 0).any()
    assert result.recommended == result.table.index[scores + errors >= scores.max()][0]
    perplexity = tmr2.likelihood(result.models[3], unseen, heldout=True, seed=3).perplexity
    assert result.table.loc[3, "heldout_perplexity"] == approx(perplexity)
    assert result.table["stability"].isna().all()


def test_folds_pool_every_document_and_stability_matches_topics_by_their_terms():
    fits = {}
    result = tmr2.sweep(
        recording(fits), lee.ALL_TOKENS[:150], [3], folds=2, restarts=2, keep_models=True
    )
    assert sorted(np.concatenate(result.heldout_rows)) == list(range(150))
    assert result.models[3] == [max(fits[3, s], fits[3, s + 1], key=tmr2.score) for s in (0, 2)]
    unseen = [[lee.ALL_TOKENS[row] for row in rows] for rows in result.heldout_rows]
    pairs, row = list(zip(result.models[3], unseen, strict=True)), result.table.loc[3]
    folds = [
        trainers.predictions([model], lee.ALL_TOKENS[:150], test=rows)[0]
        for model, rows in zip(result.models[3], result.heldout_rows, strict=True)
    ]
    parts = np.hstack(trainers.pooled_parts(folds))
    assert row["predictive_r2"] == approx(trainers.r2(parts), abs=1e-7)
    halves = [poor_fit.heldout_score(*pair) for pair in pairs]
    assert row["heldout_r2"] == approx(np.average(halves, weights=[h.ss_total for h in halves]))
    assert row["r2"] == approx(np.mean([tmr2.score(model) for model, _ in pairs]))

    def likeness(first, second):
        a, b = first.align(second, fill_value=0)
        a, b = (phi.to_numpy() / np.linalg.norm(phi, axis=1)[:, None] for phi in (a, b))
        return max((a[list(order)] * b).sum() / 3 for order in itertools.permutations(range(3)))

    phis = [
        pd.DataFrame(trainers.arrays(model)) - proportions(np.array(model.used_vocab_freq))
        for model in fits.values()
    ]
    expected = np.mean([likeness(*pair) for pair in itertools.combinations(phis, 2)])
    assert row["stability"] == approx(expected, abs=1e-6)


@pytest.mark.parametrize("split", [{}, {"folds": 3}])
def test_groups_stay_on_one_side(split):
    groups, seen = np.random.default_rng(0).choice(list("abcdefghijkl"), 150), []

    def train(k, documents, seed):
        seen.append(documents.index)
        return new_lda().fit(documents)

    corpus = pd.DataFrame(lee.COUNTS, np.arange(150)[::-1] + 1000, lee.VOCABULARY)
    labels = pd.Series(groups, corpus.index)
    result = tmr2.sweep(train, corpus, [8], groups=labels.sort_values(), **split)
    for rows, training in zip(
        result.heldout_rows if split else [result.heldout_rows], seen, strict=True
    ):
        # Lee has three pairs of copies, of which those in two groups lose one from training.
        assert 147 <= len(rows) + len(training) <= 150
        assert len(rows) == approx(50 if split else 30, abs=8)
        assert set(groups[rows]).isdisjoint(labels[training])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": [0, 1]}, "each of the 150 documents"),
        ({"groups": "author"}, "list with a value for each document"),
        ({"groups": [None, *range(149)]}, "row 0: is missing"),
        ({"groups": pd.Series(range(150), range(1, 151))}, "index of groups"),
        ({"groups": [0] * 150}, "150 documents in 1 group"),
        ({"groups": [0, 1] * 75, "folds": 3}, "fewer folds"),
        ({"folds": 76}, "fewer folds"),
        ({"folds": 1}, "folds must be"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.sweep(gibbs, pd.Series(lee.TOKENS), [3], **arguments)


def test_a_function_that_trains_on_everything_is_refused():
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.sweep(lambda k, _, seed: gibbs(k, lee.TOKENS, seed), lee.TOKENS, [3])
