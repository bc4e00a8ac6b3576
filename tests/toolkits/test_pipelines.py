"""scikit-learn's pipelines and their parts are taken as people write them."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
import sklearn
from bertopic.vectorizers import OnlineCountVectorizer
from hdbscan import HDBSCAN
from pytest import approx
from sklearn.cluster import DBSCAN, AgglomerativeClustering, KMeans, MiniBatchKMeans
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import NMF, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, Normalizer

import formulas
import lee
import noted
import poor_fit
import tmr2
from tmr2._models.estimators import unfitted_copy

WORDS = {"stop_words": "english", "min_df": 3}


def nmf(seed=0):
    return NMF(4, max_iter=999, random_state=seed)


def verdict(model, corpus=lee.TEXTS, **options):
    return poor_fit.evaluate(model, corpus, folds=2, **options)


class Cutting(CountVectorizer):
    def __init__(self, length=5, **kwargs):
        self._ending = kwargs.pop("ending", "")
        super().__init__(**kwargs)
        self.length = length

    def build_analyzer(self):
        words = super().build_analyzer()
        return lambda text: [word[: self.length] + self._ending for word in words(text)]


def test_a_copy_has_the_arguments_that_went_through_kwargs_and_nothing_of_the_fit():
    for original in (Cutting(4, ending="x", **WORDS), OnlineCountVectorizer(**WORDS)):
        twin = unfitted_copy(original.fit(lee.TEXTS), {}, 0)
        assert not hasattr(twin, "vocabulary_")
        assert twin.fit(lee.TEXTS).vocabulary_ == original.vocabulary_
    clusterer = HDBSCAN(metric="seuclidean", V=np.ones(20), prediction_data=False)
    clusterer.fit(points := lee.COUNTS[:, :20] + np.random.default_rng(0).random((150, 20)))
    twin = unfitted_copy(clusterer, {}, 0)
    assert len(pickle.dumps(twin)) < 2000
    assert np.array_equal(twin.fit(points).labels_, clusterer.labels_)


class Segmenter:
    def __init__(self):
        self.lock = threading.RLock()

    def cut(self, text):
        return text.split()


@pytest.mark.slow
def test_a_tokenizer_need_not_allow_a_copy():
    def pipeline(tokenizer):
        return make_pipeline(CountVectorizer(tokenizer=tokenizer, token_pattern=None), nmf())

    model = pipeline(Segmenter().cut).fit(lee.TEXTS)
    assert verdict(model).score == verdict(pipeline(str.split)).score
    kept = tmr2.sweep(model, lee.TEXTS, [3, 4], keep_models=True).models
    assert kept[3][0] is not kept[4][0]


CLUSTERINGS = {
    "KMeans": lambda seed: [KMeans(5, n_init=1, random_state=seed)],
    "in batches": lambda seed: [MiniBatchKMeans(5, n_init=1, batch_size=40, random_state=seed)],
    "Ward": lambda seed: [TruncatedSVD(20, random_state=seed), AgglomerativeClustering(5)],
    "DBSCAN": lambda seed: [TruncatedSVD(10, random_state=seed), Normalizer(), DBSCAN(0.4)],
}


@pytest.mark.parametrize("name", CLUSTERINGS)
def test_a_pipeline_that_ends_in_a_clusterer_is_refitted(name):
    def pipeline(texts, seed):
        return make_pipeline(TfidfVectorizer(**WORDS), *CLUSTERINGS[name](seed)).fit(texts)

    def by_hand(texts, seed):
        model = pipeline(texts, seed)
        return tmr2.Fit.from_clusters(texts, model[-1].labels_, vectorizer=model[0])

    model = pipeline(lee.TEXTS, 0)
    counts = CountVectorizer(vocabulary=model[0].vocabulary_).transform(lee.TEXTS).toarray()
    pooled = np.array([counts[model[-1].labels_ == label].sum(0) for label in model[-1].labels_])
    assert tmr2.score(model, lee.TEXTS) == approx(formulas.r2(counts, formulas.rows_to_one(pooled)))
    found = verdict(model)
    assert (found.score, found.refitted) == (approx(verdict(by_hand).score), True)
    shuffled = list(np.random.default_rng(0).permutation(lee.TEXTS))
    for others in (shuffled, lee.NEW_TEXTS):
        with pytest.raises(tmr2.InputError, match="only its training documents"):
            tmr2.score(model, others)


def test_a_sweep_sets_the_number_of_clusters():
    model = make_pipeline(TfidfVectorizer(**WORDS), KMeans(5, n_init=1))
    swept = tmr2.sweep(model, lee.TEXTS, [3, 6], keep_models=True)
    assert {k: kept[-1].n_clusters for k, kept in swept.models.items()} == {3: 3, 6: 6}


@pytest.mark.slow
@pytest.mark.parametrize("step", [MaxAbsScaler(), FunctionTransformer(np.sqrt), TruncatedSVD(1)])
def test_a_model_of_features_that_cannot_be_undone_is_judged_by_its_theta(step):
    steps = [step, FunctionTransformer(abs)] if isinstance(step, TruncatedSVD) else [step]
    lda = LatentDirichletAllocation(4, max_iter=3, random_state=0)
    model = make_pipeline(CountVectorizer(**WORDS), *steps, lda).fit(lee.TEXTS)
    expected = tmr2.Fit.from_clusters(lee.TEXTS, model.transform(lee.TEXTS), vectorizer=model[0])
    found = poor_fit.score(model, lee.TEXTS)
    assert (found, noted.has(found, "judged-by-theta")) == (approx(poor_fit.score(expected)), True)
    assert verdict(model).refitted
    with pytest.raises(tmr2.InputError, match="only its training documents"):
        tmr2.score(model, lee.NEW_TEXTS)


@pytest.mark.skipif(sklearn.__version__ < "1.6", reason="FrozenEstimator came with 1.6")
def test_a_frozen_vectorizer_keeps_its_terms_and_a_frozen_model_is_refused():
    from sklearn.frozen import FrozenEstimator

    words = TfidfVectorizer(**WORDS).fit(lee.ALL_TEXTS)

    def by_hand(texts, seed):
        return make_pipeline(words, nmf(seed).fit(words.transform(texts)))

    model = make_pipeline(FrozenEstimator(words), nmf()).fit(lee.TEXTS)
    assert verdict(model).score == approx(verdict(by_hand).score)
    assert tmr2.score(FrozenEstimator(model), lee.TEXTS) == tmr2.score(model, lee.TEXTS)
    with pytest.raises(tmr2.UnsupportedModelError, match="is frozen"):
        tmr2.evaluate(FrozenEstimator(model), lee.TEXTS)


@pytest.mark.parametrize("column", ["text", 1])
def test_a_column_transformer_on_one_column_of_text(column):
    table = pd.DataFrame({"title": lee.TEXTS[::-1], "text": lee.TEXTS, "year": 2001})
    branch = "words", make_pipeline(CountVectorizer(**WORDS), TfidfTransformer()), column
    model = make_pipeline(ColumnTransformer([branch]), nmf())
    plain = make_pipeline(TfidfVectorizer(**WORDS), nmf()).fit(lee.TEXTS)
    expected = approx(verdict(plain).score)
    assert verdict(model, table).score == expected
    for corpus in (table, lee.TEXTS):
        assert tmr2.score(model.fit(table), corpus) == approx(tmr2.score(plain, lee.TEXTS))
        assert verdict(model, corpus).score == expected
    assert len(tmr2.sweep(model, table, {"min_df": [3, 5]}).table) == 2
    with pytest.raises(tmr2.InputError, match=f"reads the column {column!r}"):
        tmr2.score(model, table[["title"]])


@pytest.mark.parametrize("cls", [TfidfVectorizer, CountVectorizer])
def test_a_bare_model_with_its_vectorizer_is_the_pipeline(cls):
    words, model = pipeline = make_pipeline(cls(**WORDS), nmf()).fit(lee.TEXTS)
    for texts in (lee.TEXTS, lee.NEW_TEXTS):
        assert tmr2.score(model, texts, tfidf=words) == tmr2.score(pipeline, texts)
    found, expected = verdict(model, tfidf=words), verdict(pipeline)
    assert (found.score, found.topics.equals(expected.topics)) == (expected.score, True)
    counts = CountVectorizer(vocabulary=words.vocabulary_).transform(lee.TEXTS)
    assert verdict(model, counts, tfidf=words).topics["label"].equals(expected.topics["label"])
