import pickle

import lda
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.decomposition import NMF, TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import formulas
import lee
import noted
import tmr2
import zoo
from tmr2.adapters.sklearn import heldout_scorer, predictive_scorer
from zoo.sklearn_models import WORDS, new_lda, new_nmf


def test_rust_inference_gives_scikit_learns_theta():
    model = zoo.specimen("sklearn-LDA").model
    theta = model.transform(lee.NEW_COUNTS)
    assert tmr2.extract(model, lee.NEW_COUNTS).theta == approx(theta, abs=1e-6)
    assert tmr2.extract(model, lee.NEW_COUNTS, inference="toolkit").theta == approx(
        theta, abs=1e-14
    )


def test_a_pipeline_also_takes_counts_and_tokens():
    specimen = zoo.specimen("sklearn-tfidf-NMF")
    tokens = list(map(specimen.model[0].build_analyzer(), lee.TEXTS))
    expected = tmr2.score(specimen.model, lee.TEXTS)
    assert tmr2.score(specimen.model, specimen.training.counts) == expected
    assert tmr2.score(specimen.model, tokens) == expected
    assert tmr2.score(specimen.model, pd.Series(lee.TEXTS)) == expected


def test_one_step_and_pretokenised_pipelines():
    expected = tmr2.score(zoo.specimen("sklearn-LDA").model, lee.COUNTS)
    assert tmr2.score(make_pipeline(new_lda()).fit(lee.COUNTS), lee.COUNTS) == expected
    vectorizer = CountVectorizer(analyzer=lambda words: [w.lower() for w in words], min_df=4)
    shouted = [[word.upper() for word in tokens] for tokens in lee.TOKENS]
    pipeline = make_pipeline(vectorizer, new_lda()).fit(shouted)
    assert tmr2.score(pipeline, shouted) == approx(expected, abs=1e-9)


def test_tokens_cannot_stand_in_for_n_grams():
    pipeline = make_pipeline(CountVectorizer(ngram_range=(1, 2), **WORDS), new_lda()).fit(lee.TEXTS)
    assert tmr2.score(pipeline, lee.TEXTS).n_tokens == pipeline[0].transform(lee.TEXTS).sum()
    with pytest.raises(tmr2.InputError, match="n-grams"):
        tmr2.score(pipeline, lee.TOKENS)


def test_a_model_fitted_on_a_table_aligns_columns_and_keeps_its_random_state():
    table = pd.DataFrame(lee.COUNTS, columns=lee.VOCABULARY)
    model = NMF(4, shuffle=True, max_iter=900, random_state=np.random.RandomState(0)).fit(table)
    before = pickle.dumps(model)
    assert tmr2.score(model, table.iloc[:, ::-1]) == tmr2.score(model, lee.COUNTS)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: TruncatedSVD(3).fit(lee.COUNTS), "signed factors"),
        (lambda: make_pipeline(CountVectorizer(), TruncatedSVD(3)).fit(lee.TEXTS), "signed"),
        (lambda: make_pipeline(CountVectorizer()).fit(lee.TEXTS), "has no Latent"),
        (lambda: make_pipeline(MaxAbsScaler(), new_nmf()).fit(lee.COUNTS), "MaxAbsScaler"),
        (
            lambda: make_pipeline(
                HashingVectorizer(n_features=99, alternate_sign=False), new_lda()
            ).fit(lee.TEXTS),
            "HashingVectorizer",
        ),
        (new_lda, "not fitted"),
        (lambda: lda.LDA(3), "not fitted"),
        (lambda: GridSearchCV(new_lda(), {}, cv=2, refit=False).fit(lee.COUNTS), "refit=True"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(tmr2.UnsupportedModelError, match=message):
        tmr2.score(build(), lee.COUNTS)


# One topic is meant to do poorly. As an error, its warning would give NaN in the workers.
@noted.ignoring("poor-fit")
def test_the_scorer_ranks_candidates_in_other_processes():
    counts = tmr2.simulate(n_documents=300, n_terms=300, n_topics=5, alpha=0.1, seed=0).counts
    search = GridSearchCV(
        new_lda(), {"n_components": [1, 5]}, scoring=heldout_scorer, cv=2, n_jobs=2
    )
    with noted.warns("poor-fit", finding="negative"):
        heldout_scorer(new_lda().set_params(n_components=1).fit(counts[:150]), counts[150:])
    assert search.fit(counts).best_params_ == {"n_components": 5}
    one, five = search.cv_results_["mean_test_score"]
    assert one < 0 < five


@pytest.mark.parametrize(
    ("scorer", "measure"),
    [(heldout_scorer, tmr2.heldout_score), (predictive_scorer, tmr2.predictive_score)],
)
def test_a_scorer_of_counts_is_its_score(scorer, measure):
    counts, folds = formulas.count(lee.ALL_TOKENS, lee.VOCABULARY), KFold(2)
    found = cross_val_score(new_lda(), counts, scoring=scorer, cv=folds, n_jobs=2)
    expected = [measure(new_lda().fit(counts[a]), counts[b]) for a, b in folds.split(counts)]
    assert found == approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    "settings", [{}, WORDS, {"max_features": 40}, {"ngram_range": (1, 2), **WORDS}], ids=str
)
def test_the_predictive_scorer_holds_every_candidate_to_all_words(settings):
    vectorizer, model = pipeline = make_pipeline(CountVectorizer(**settings), new_lda())
    pipeline.fit(lee.TEXTS)
    tokens = list(map(CountVectorizer().build_analyzer(), lee.NEW_TEXTS))
    columns = zip(vectorizer.get_feature_names_out(), model.components_.T, strict=True)
    phi = {term: column for term, column in columns if " " not in term}
    terms = sorted(set(phi).union(*tokens))
    counts = formulas.count(tokens, terms)
    expected = formulas.predictive_r2_within(counts, terms, phi)
    assert predictive_scorer(pipeline, iter(lee.NEW_TEXTS)) == approx(expected, abs=1e-9)


@pytest.mark.slow
def test_a_search_prefers_the_vocabulary_that_predicts_more():
    fit = tmr2.simulate(n_documents=400, n_terms=400, n_topics=4, length=40, beta=0.1, seed=0)
    texts = [" ".join(f"w{v}" for v in np.arange(400).repeat(y)) for y in fit.counts.toarray()]
    pipeline = make_pipeline(CountVectorizer(), new_lda().set_params(n_components=4, max_iter=20))
    grid = {"countvectorizer__max_features": [20, 400]}
    search = GridSearchCV(pipeline, grid, scoring=predictive_scorer, cv=2).fit(texts)
    assert search.best_params_ == {"countvectorizer__max_features": 400}


def test_the_lda_package_recognises_reordered_documents():
    model = zoo.specimen("lda-LDA").model
    with noted.warns("other-documents"):
        assert tmr2.score(model, lee.COUNTS[::-1]).kind == "inferred"
    with pytest.raises(tmr2.InputError, match="integer counts"):
        tmr2.score(model, lee.NEW_COUNTS / 3, tfidf=False)


@pytest.mark.parametrize("others", [lee.TEXTS[:50], lee.ALL_TEXTS])
def test_a_vectorizer_that_was_fitted_again_is_refused(others):
    pipeline = make_pipeline(CountVectorizer(), NMF(3, max_iter=1000)).fit(lee.TEXTS)
    pipeline[0].fit(others)
    with pytest.raises(
        tmr2.UnsupportedModelError, match="Fit the vectorizer to the training texts"
    ):
        tmr2.score(pipeline, lee.TEXTS)
