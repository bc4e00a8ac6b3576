"""What a sweep recommends among several settings, and what its summary says of that."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pytest import approx
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import tmr2
import trainers

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=300, n_terms=200, n_topics=8)
CORPUS, SUBJECTS = pd.DataFrame(COUNTS), THETA.argmax(axis=1)


def clusters(k, documents, seed):
    return tmr2.Fit.from_clusters(documents, SUBJECTS[documents.index] % k)


def test_the_three_verbs_give_one_model_the_same_figures():
    model = make_pipeline(CountVectorizer(stop_words="english"), NMF(6, max_iter=2000))
    keywords = {"folds": 3, "seed": 4, "term_folds": 3, "labels": np.arange(150) % 2}
    score = tmr2.evaluate(model, lee.TEXTS, **keywords).score
    expected = {
        "predictive_r2": score.r2,
        "predictive_standard_error": score.standard_error,
        **{n: getattr(score, n) for n in ("baseline", "gain", "relative_gain", "calibration")},
    }
    methods = {k: clone(model).set_params(nmf__n_components=k) for k in (4, 6)}
    table = tmr2.cross_validate(methods, lee.TEXTS, **keywords)
    swept = tmr2.sweep(model=model, corpus=lee.TEXTS, n_topics=[4, 6], **keywords).table
    assert swept.loc[6, list(expected)].to_dict() == expected
    shared = table.columns.intersection(swept.columns).drop(["r2", "standard_error"])
    assert {*expected, "difference_standard_error", "coverage", "label_agreement"} < set(shared)
    assert table.loc[swept.index, shared].equals(swept[shared])
    assert swept["r2"].equals(swept["training_r2"])
    assert swept["standard_error"].equals(swept["heldout_standard_error"])


def test_the_paired_error_is_the_dense_one():
    result = tmr2.sweep(trainers.gibbs, lee.TOKENS, [2, 8], heldout_share=0.5, keep_models=True)
    parts = trainers.predictive_parts(result.models.values(), lee.TOKENS, test=result.heldout_rows)
    best, spread = max(parts, key=trainers.r2)
    errors = [formulas.ratio_error(best - own, spread) for own, _ in parts]
    assert result.table["difference_standard_error"].tolist() == approx(errors, abs=1e-7)
    own_errors = [formulas.ratio_error(*each) for each in parts]
    assert result.table["predictive_standard_error"].tolist() == approx(own_errors, abs=1e-7)


def test_several_settings_of_a_template(tmp_path):
    template = trainers.gibbs(5, lee.TOKENS, 0)
    grid = {"k": [3, 6], "eta": [0.01, 1.0]}
    result = tmr2.sweep(template, lee.TOKENS, grid, keep_models=True)
    assert list(result.table.index) == list(itertools.product(*grid.values()))
    assert (result.setting, result.table.index.names) == (("k", "eta"), ["k", "eta"])
    for row, model in result.models.items():
        assert (model.k, model.eta) == approx(row)
    alone = tmr2.sweep(template, lee.TOKENS, [3, 6]).table["predictive_r2"]
    assert result.table["predictive_r2"].xs(0.01, level="eta").tolist() == alone.tolist()
    assert result.recommended == {"k": 6, "eta": 0.01}
    assert "k and eta is k=6, eta=0.01: " in result.summary()
    tmr2.diagnose(template).to_html(tmp_path / "page.html", sweep=result)
    assert "k=6, eta=0.01 (recommended)" in (tmp_path / "page.html").read_text("utf-8")


def test_values_of_any_kind_label_the_rows_and_are_stored():
    model = make_pipeline(CountVectorizer(stop_words="english"), NMF(max_iter=2000))
    grid = {"k": [4], "max_features": [None, 10], "ngram_range": [(1, 1)], "max_df": [0.5, 100]}
    result = pickle.loads(pickle.dumps(tmr2.sweep(model, lee.TEXTS, grid)))
    assert result.recommended["max_features"] is None
    row = result.table.loc[tuple(result.recommended.values())]
    assert f"Its predictive R² is {row['predictive_r2']:.3f}" in result.summary()
    assert "max_features=None, ngram_range=(1, 1), max_df=" in result.summary()
    ticks = tmr2.plot.sweep(result, ax=Figure().subplots()).get_xticklabels()
    assert ticks[1].get_text() == "4\nNone\n(1, 1)\n100\n(4)"
    assert "Recommended settings" in result._repr_html_()


def test_a_function_gets_several_settings_as_a_dict():
    def train(settings, documents, seed):
        given.append(settings)
        return clusters(settings["n_topics"], documents, seed)

    given, grid = [], {"n_topics": [8, 2], "idle": ["b", "a"]}
    result = tmr2.sweep(train, CORPUS, grid)
    assert given == [{"n_topics": k, "idle": idle} for k in (2, 8) for idle in "ba"]
    assert result.recommended == {"n_topics": 8, "idle": "a"}
    assert result.alternatives == ({"n_topics": 8, "idle": "b"},)
    assert "n_topics" not in result.table


@pytest.mark.parametrize(
    ("grid", "failing", "edge"),
    [
        ({"size": [5, 10, 20]}, None, {"best": "size=5", "side": "lower", "of": "grid"}),
        ({"size": [20, 5, 10]}, None, {"best": "size=5", "side": "lower", "of": "grid"}),
        ({"size": [2, 10, 20]}, 2, {"best": "size=10", "side": "lower", "of": "scored"}),
        ({"size": [-10, 5, 20]}, None, None),
        ({"size": [5, 10, "20"]}, None, None),
        ({"size": [4, 5, 20]}, None, None),  # The first two give the same clusters.
        ({"size": [5]}, None, None),
    ],
)
def test_the_edge_of_a_grid_is_that_of_its_values(grid, failing, edge):
    def train(size, documents, seed):
        """Smaller clusters are more numerous, as with HDBSCAN."""
        return clusters(40 // abs(int(size)) // (size != failing), documents, seed)

    with noted.ignoring("fit-failed"):
        result = tmr2.sweep(train, CORPUS, grid)
    found = [note for note in result.notes if note.code == "grid-edge"]
    assert [note.values for note in found] == (
        [{"figure": "predictive_r2", **edge}] if edge else []
    )
    assert all(note in result.summary() for note in found)


def test_a_value_that_another_seed_recommends_is_not_ruled_out():
    """Three clusters have about nine tenths of the gain of four, so the choice turns on chance."""
    rng = np.random.default_rng(0)
    subjects = rng.choice(4, 400, p=[0.37, 0.33, 0.25, 0.05])
    corpus = pd.DataFrame(rng.multinomial(20, rng.dirichlet([0.05] * 500, 4)[subjects]))

    def train(k, documents, seed):
        return tmr2.Fit.from_clusters(documents, np.minimum(subjects[documents.index], k - 1))

    results = [tmr2.sweep(train, corpus, [2, 3, 4], seed=seed) for seed in range(8)]
    assert {result.recommended for result in results} == {3, 4}
    n_covered = sum({result.recommended, *result.alternatives} == {3, 4} for result in results)
    assert n_covered >= 7
    assert "do not rule out " in results[0].summary()
    assert "Pass folds=5" in results[0].summary()


def test_values_that_are_clearly_worse_are_ruled_out():
    result = tmr2.sweep(clusters, CORPUS, [2, 4, 8], folds=3)
    assert (result.recommended, result.alternatives) == (8, ())
    assert "do not rule out" not in result.summary()
    assert "Pass folds" not in result.summary()


@pytest.mark.parametrize("keywords", [{"folds": 3}, {"restarts": 3}, {"folds": 2, "restarts": 2}])
def test_the_summary_counts_the_topics_that_come_back(keywords):
    def train(k, documents, seed):
        fleeting = np.random.default_rng(seed).dirichlet([0.01] * 200, k - 8)
        phi = pd.DataFrame(np.vstack([PHI, fleeting]), [-1, *range(k - 1)])
        return tmr2.Fit(documents, formulas.infer(documents, phi.to_numpy(), 0.1, 5), phi)

    result = tmr2.sweep(train, COUNTS, [11], documents="new", **keywords)
    assert result.table["n_stable_topics"].tolist() == [7]  # The bin of outliers is no topic.
    assert "model's 10 topics, 7 are stable" in result.summary()


@pytest.mark.parametrize("restarts", [1, 2])
def test_one_fit_made_twice_is_no_evidence_that_topics_come_back(restarts):
    result = tmr2.sweep(clusters, CORPUS, [4, 8], restarts=restarts)
    assert result.table["n_stable_topics"].isna().all()
    assert "stability of the topics was not tested" in result.summary()


def test_noise_gets_no_recommendation_to_trust():
    noise = np.random.default_rng(0).multinomial(30, np.full(200, 1 / 200), 300)
    with noted.warns("no-value-predicts"):
        result = tmr2.sweep(clusters, pd.DataFrame(noise), [2, 8], folds=3)
    assert "do not rely on the recommended" in result.summary().splitlines()[0]
    assert "stable across" not in result.summary()


@noted.ignoring("low-coverage")
def test_a_sweep_over_preprocessing_goes_by_the_labels():
    """Each filter keeps the words of the subjects or of the styles, and few of the others."""
    rng = np.random.default_rng(0)
    subjects, styles = rng.integers(3, size=(2, 300))
    texts = [
        " ".join(
            [f"topic{subject}x{word}" for word in rng.integers(12, size=4)]
            + [f"style{style}x{word}" for word in rng.integers(25, size=8)]
        )
        for subject, style in zip(subjects, styles, strict=True)
    ]

    def train(kept, documents, seed):
        words = CountVectorizer(token_pattern=rf"{kept}\w+|topic\dx[0-1]\b|style\dx[0-1]\b")
        return make_pipeline(words, NMF(3, max_iter=2000, random_state=0)).fit(documents)

    grid = {"kept": ["topic", "style"]}
    for labels, expected in ((subjects, "topic"), (styles, "style")):
        result = tmr2.sweep(train, texts, grid, labels=labels)
        assert (result.recommended, result.alternatives) == (expected, ())
        assert "agree best with the given labels" in result.summary()
    assert len(tmr2.sweep(train, texts, grid, labels=np.arange(300) % 3).alternatives) == 1
    assert "Pass labels=" in tmr2.sweep(train, texts, grid).summary()
    # Between numbers of topics, prediction still decides.
    assert tmr2.sweep(clusters, CORPUS, [2, 8], labels=SUBJECTS % 2).recommended == 8
