"""A sweep fits the steps before the swept one once for each split, with the same figures."""

import hdbscan
import numpy as np
import pytest
from bertopic import BERTopic
from joblib import parallel_config
from sklearn.base import clone
from sklearn.decomposition import NMF, PCA
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

import lee
import noted
import tmr2
from zoo import bertopic_models


@pytest.fixture
def n_fits(monkeypatch):
    """Counts the fits of each step in this process."""
    counts = {}

    def count(cls, method):
        original = getattr(cls, method)

        def counted(self, *arguments, **keywords):
            counts[cls] = counts.get(cls, 0) + 1
            return original(self, *arguments, **keywords)

        monkeypatch.setattr(cls, method, counted)

    for cls in (CountVectorizer, PCA):
        count(cls, "fit_transform")
    for cls in (TfidfTransformer, PCA, hdbscan.HDBSCAN):
        count(cls, "fit")
    return counts


def pipeline(*first):
    words = make_pipeline(CountVectorizer(stop_words="english"), TfidfTransformer())
    model = NMF(4, init="random", max_iter=2000)
    return Pipeline([*first, ("idle", "passthrough"), ("words", words), ("model", model)])


def by_hand(template):
    def train(settings, texts, seed):
        names = {name.rpartition("__")[2]: name for name in template.get_params()}
        changes = {names[name]: value for name, value in settings.items()}
        return clone(template).set_params(**changes, model__random_state=seed).fit(texts)

    return train


@pytest.mark.slow
@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize(
    ("grid", "n_vectorizers", "n_weightings"),
    [
        ({"n_components": [3, 4, 5], "min_df": [2]}, 1, 1),
        ({"n_components": [4], "use_idf": [True, False]}, 1, 2),
        ({"n_components": [3, 4], "min_df": [2, 3]}, 2, 2),
        ({"n_components": [3, 4], "use_idf": [True, False]}, 1, 2),
        ({"n_components": [4], "min_df": [2, 3]}, 2, 2),
    ],
)
def test_a_pipeline(grid, n_vectorizers, n_weightings, n_jobs, n_fits):
    expected = tmr2.sweep(by_hand(pipeline()), lee.TEXTS, grid, folds=2)
    n_fits.clear()
    with parallel_config("threading"):
        found = tmr2.sweep(pipeline(), lee.TEXTS, grid, folds=2, n_jobs=n_jobs)
    assert found.table.equals(expected.table)
    # One more fit of the vectorizer finds the copies.
    assert n_fits == {CountVectorizer: 2 * n_vectorizers + 1, TfidfTransformer: 2 * n_weightings}


@pytest.mark.slow
def test_shared_steps_reach_other_processes_and_spare_the_cache(tmp_path, n_fits):
    expected = tmr2.sweep(pipeline(), lee.TEXTS, [3, 4], folds=2).table
    found = tmr2.sweep(pipeline(), lee.TEXTS, [3, 4], folds=2, n_jobs=2, cache=tmp_path)
    assert np.allclose(found.table["predictive_r2"], expected["predictive_r2"], rtol=1e-9)
    n_fits.clear()
    assert tmr2.sweep(pipeline(), lee.TEXTS, [3, 4], folds=2, cache=tmp_path).table.equals(
        found.table
    )
    assert n_fits == {CountVectorizer: 1}  # which finds the copies


def test_kept_models_are_whole_and_share_nothing():
    result = tmr2.sweep(pipeline(), lee.TEXTS, [3, 4], keep_models=True)
    before = result.models[4].transform(lee.NEW_TEXTS)
    result.models[3].fit(lee.NEW_TEXTS)
    assert np.array_equal(result.models[4].transform(lee.NEW_TEXTS), before)


def lowered_lazily(texts):
    return (text.lower() for text in texts)


def test_steps_that_write_into_their_input_or_give_a_generator():
    lazy = pipeline(("lower", FunctionTransformer(lowered_lazily)))
    writing = pipeline().set_params(words__tfidftransformer__norm=None)
    writing.steps.insert(-1, ("scale", Normalizer(copy=False)))
    for template, grid in ((lazy, {"min_df": [2, 3]}), (writing, {"norm": ["l2", "max"]})):
        grid = {"n_components": [3, 4], **grid}
        expected = tmr2.sweep(by_hand(template), lee.TEXTS, grid)
        grid = {name.replace("norm", "scale__norm"): values for name, values in grid.items()}
        found = tmr2.sweep(template, lee.TEXTS, grid)
        assert found.table["predictive_r2"].tolist() == expected.table["predictive_r2"].tolist()


def test_a_shared_step_that_fails_costs_only_its_own_fits():
    with noted.warns("fit-failed"):
        table = tmr2.sweep(pipeline(), lee.TEXTS, {"min_df": [999, 2], "k": [3, 4]}).table
    assert table["predictive_r2"].notna().tolist() == [False, False, True, True]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("grid", "n_clusterings"), [({"min_cluster_size": [3, 6, 9]}, 3), ({"nr_topics": [3, 4]}, 1)]
)
def test_bertopic(grid, n_clusterings, n_fits):
    def bertopic(seed, min_cluster_size=4, nr_topics=None):
        return BERTopic(
            umap_model=PCA(5, svd_solver="randomized", random_state=seed),
            hdbscan_model=hdbscan.HDBSCAN(min_cluster_size, 2, prediction_data=True),
            vectorizer_model=CountVectorizer(stop_words="english"),
            nr_topics=nr_topics,
        )

    def train(value, texts, seed, embeddings):
        return bertopic(seed, **dict.fromkeys(grid, value)).fit(texts, embeddings)

    training, unseen = bertopic_models.embeddings()
    keywords = {"folds": 2, "embeddings": training}
    expected = tmr2.sweep(train, lee.TEXTS, grid, keep_models=True, **keywords)
    for keep_models in (False, True):
        n_fits.clear()
        found = tmr2.sweep(bertopic(9), lee.TEXTS, grid, keep_models=keep_models, **keywords)
        assert found.table.equals(expected.table)
        assert (n_fits[PCA], n_fits[hdbscan.HDBSCAN]) == (2, 2 * n_clusterings)
    inferring = (
        tmr2.sweep(m, lee.TEXTS, grid, documents="new", **keywords) for m in (bertopic(9), train)
    )
    assert next(inferring).table.equals(next(inferring).table)
    for value, (model, _) in found.models.items():
        assert model.representative_docs_ == expected.models[value][0].representative_docs_
        topics = expected.models[value][0].transform(lee.NEW_TEXTS, unseen)[0]
        assert list(model.transform(lee.NEW_TEXTS, unseen)[0]) == list(topics)
