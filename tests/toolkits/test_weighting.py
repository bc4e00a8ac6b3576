"""Weights such as TF-IDF are undone exactly, or refused."""

import itertools
import pickle
from functools import cache, partial

import numpy as np
import pytest
from gensim import corpora, matutils, models
from pytest import approx
from sklearn.base import clone
from sklearn.decomposition import NMF, LatentDirichletAllocation, MiniBatchNMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo
from tmr2._corpus import terms

WORDS = corpora.Dictionary(lee.ALL_TOKENS[:200])
WORDS.filter_extremes(no_below=3)
BAGS, NEW = (
    list(map(WORDS.doc2bow, part)) for part in (lee.ALL_TOKENS[:200], lee.ALL_TOKENS[200:])
)
TFIDF = models.TfidfModel(BAGS)
IDF = np.array([TFIDF.idfs[at] for at in range(len(WORDS))])


def dense(bags, n_terms=None):
    return matutils.corpus2dense(bags, n_terms or len(WORDS), dtype=np.float64).T


def lda(corpus, words=WORDS, cls=models.LdaModel):
    model = cls(
        corpus, 5, words, passes=2, alpha=0.5, eval_every=None, dtype=np.float64, random_state=0
    )
    model.gamma_threshold, model.iterations = 1e-7, 200  # so that inference forgets its start
    return model


@cache
def weighted():
    return lda(TFIDF[BAGS])


def undone(model, weighted_bags, weights):
    mixed = formulas.probabilities(model.inference(list(weighted_bags))[0], model.get_topics())
    return formulas.rows_to_one(mixed / weights)


@pytest.mark.parametrize("bags", [BAGS, NEW], ids=["training", "new"])
def test_gensims_tfidf_in_either_form(bags):
    expected = formulas.r2(dense(bags), undone(weighted(), TFIDF[bags], IDF))
    before = pickle.dumps(fresh := models.TfidfModel(BAGS))
    for inference in ("rust", "toolkit"):
        score = poor_fit.score(weighted(), fresh[bags], inference=inference)
        assert (score, score.n_tokens) == (approx(expected, abs=1e-6), dense(bags).sum())
        assert poor_fit.score(weighted(), dense(bags), tfidf=fresh, inference=inference) == score
    assert pickle.dumps(fresh) == before


def test_predictive_scores_and_hooks_undo_it_too():
    phi, counts = weighted().get_topics() / IDF, dense(NEW)
    folds = formulas.term_folds([WORDS[at] for at in range(len(WORDS))])
    expected = formulas.predictive_r2(counts, formulas.predict(counts, phi, folds))
    assert poor_fit.predictive_score(weighted(), TFIDF[NEW]) == approx(expected, abs=1e-7)
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(weighted(), TFIDF[BAGS])
    model = lda(None)
    with noted.warns("poor-fit"):
        history = tmr2.adapters.gensim.train(model, TFIDF[BAGS], passes=2)
    assert history[-1][1] == poor_fit.score(model, TFIDF[BAGS])
    with noted.warns("poor-fit"):
        history = tmr2.adapters.gensim.train(model, list(TFIDF[BAGS]), validation=NEW, tfidf=TFIDF)
    assert history[-1][1] == poor_fit.score(model, TFIDF[NEW])


def test_log_entropy_is_undone_as_far_as_it_can_be():
    entropy = models.LogEntropyModel(BAGS)
    model, weights = lda(entropy[BAGS]), [entropy.entr[at] for at in range(len(WORDS))]
    score = poor_fit.score(model, entropy[BAGS])
    assert score == approx(
        formulas.r2(dense(BAGS), undone(model, entropy[BAGS], weights)), abs=1e-6
    )
    assert noted.has(score, "nonlinear-weights")


def test_a_term_in_every_document_gets_its_share():
    tokens = [[*each, "everywhere"] for each in lee.ALL_TOKENS]
    words = corpora.Dictionary(tokens)
    bags = list(map(words.doc2bow, tokens))
    tfidf = models.TfidfModel(bags)
    fit = tmr2.extract(lda(tfidf[bags], words), tfidf[bags])
    assert fit.phi[:, words.token2id["everywhere"]] == approx(300 / words.num_pos)


def test_gensims_nmf():
    model = models.Nmf(TFIDF[BAGS], 5, WORDS, random_state=0)
    weights = dense([model.get_document_topics(bag, 0, False) for bag in TFIDF[BAGS]], 5)
    predicted = formulas.rows_to_one(weights @ model.get_topics(normalize=False) / IDF)
    assert tmr2.score(model, TFIDF[BAGS]) == approx(formulas.r2(dense(BAGS), predicted), abs=1e-3)
    with pytest.raises(tmr2.InputError, match="trained on weights"):
        tmr2.score(model, BAGS)


def test_a_term_with_no_weight_and_no_known_share_is_left_out():
    bags = [[*bag, (len(WORDS), 3)] for bag in BAGS]
    tfidf = models.TfidfModel(bags)
    model = lda(tfidf[bags], {**WORDS, len(WORDS): "everywhere"})
    weights = np.append(IDF, np.inf)
    counts = np.column_stack([dense(BAGS), np.zeros(200)])
    score = poor_fit.score(model, tfidf[bags])
    assert score == approx(formulas.r2(counts, undone(model, tfidf[bags], weights)), abs=1e-6)
    assert noted.has(score, "removed-tokens", n_tokens=600)


@pytest.mark.parametrize("words", [WORDS, dict(WORDS), None], ids=["Dictionary", "dict", "none"])
def test_gensims_weights_on_one_side_alone(words):
    model, plain = lda(TFIDF[BAGS], words), lda(BAGS, words)
    for corpus in (BAGS, iter(BAGS)):
        assert poor_fit.score(model, corpus) == approx(poor_fit.score(model, TFIDF[BAGS]), abs=1e-9)
    with pytest.raises(tmr2.InputError, match=r"trained on weights.*tfidf\[corpus\]"):
        tmr2.score(model, NEW)
    for bags in (BAGS, NEW):
        with pytest.raises(tmr2.InputError, match="trained on raw counts"):
            tmr2.score(plain, TFIDF[bags])
    expected = formulas.r2(dense(NEW), undone(model, NEW, 1))
    assert poor_fit.score(model, NEW, tfidf=False) == approx(expected, abs=1e-6)


def test_too_few_documents_leave_a_doubt_for_the_likelihood_too():
    model = models.LdaModel(TFIDF[BAGS], 5, dict(WORDS), chunksize=64, random_state=0)
    for measure in (tmr2.score, tmr2.likelihood):
        with noted.warns("maybe-weighted"):
            poor_fit.judged(measure)(model, NEW[:30])


@pytest.mark.parametrize("n_documents", [40, 200])
def test_a_model_of_few_or_short_documents_is_not_taken_for_weighted(n_documents):
    starts = [WORDS.doc2bow(words[:6]) for words in lee.ALL_TOKENS[:n_documents]]
    for model in (lda(BAGS[:n_documents], dict(WORDS)), lda(starts, dict(WORDS))):
        assert not noted.has(poor_fit.score(model, BAGS + NEW), "maybe-weighted")


BARE = {
    "NMF": lambda: NMF(10, random_state=0, max_iter=500),
    "NMF by KL": lambda: NMF(5, solver="mu", beta_loss=1, random_state=0, max_iter=500),
    "LDA": lambda: LatentDirichletAllocation(5, max_iter=4, random_state=0),
    "LDA stopped early": lambda: BARE["LDA"]().set_params(evaluate_every=1, perp_tol=1e9),
    "online LDA": lambda: BARE["LDA"]().set_params(learning_method="online", batch_size=40),
}


@pytest.mark.parametrize("name", BARE)
def test_scikit_learns_models_without_their_pipeline(name, monkeypatch):
    counts, new = dense(BAGS), dense(NEW)
    tfidf, model = pipeline = make_pipeline(TfidfTransformer(), BARE[name]()).fit(counts)
    assert poor_fit.score(model, new, tfidf=tfidf) == poor_fit.score(pipeline, new)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 120)
    assert poor_fit.score(model, counts) == approx(poor_fit.score(pipeline, counts), abs=1e-9)
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(model, counts)
    plain = BARE[name]().fit(counts)
    with pytest.raises(tmr2.InputError, match="trained on raw counts"):
        tmr2.score(plain, counts, tfidf=tfidf)
    assert poor_fit.score(model, counts, tfidf=tfidf) == poor_fit.score(pipeline, counts)
    for corpus in [counts] if isinstance(plain, NMF) else [counts, new]:
        assert poor_fit.score(plain, corpus) == poor_fit.score(plain, corpus, tfidf=False)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model",
    [
        NMF(8, max_iter=10),
        NMF(8, solver="mu", init="random"),
        NMF(8, solver="mu", beta_loss=1, max_iter=30),
        NMF(8, alpha_W=0.002, l1_ratio=0.5),
        MiniBatchNMF(8, batch_size=32),
    ],
    ids=repr,
)
def test_a_bare_nmf_must_be_told_its_weighting_for_any_but_its_training_counts(model):
    counts, new = dense(BAGS), dense(NEW)
    model = clone(model).set_params(random_state=0)
    plain = clone(model).fit(counts)
    assert poor_fit.score(plain, counts) == poor_fit.score(plain, counts, tfidf=False)
    weighted = clone(model).fit(TfidfTransformer().fit_transform(counts))
    for fitted, size in itertools.product((plain, weighted), (2, 10, 100)):
        with pytest.raises(tmr2.InputError, match=r"as tfidf=.*pass tfidf=False"):
            tmr2.score(fitted, new[:size])

    # Scorers and refits need no keyword.
    scorers = tmr2.adapters.sklearn
    assert scorers.predictive_scorer(plain, new) == tmr2.predictive_score(plain, new, tfidf=False)
    assert scorers.heldout_scorer(plain, new) == tmr2.heldout_score(plain, new, tfidf=False)
    with pytest.raises(tmr2.InputError, match="not an integer"):
        scorers.predictive_scorer(weighted, TfidfTransformer().fit_transform(new))
    by_hand = lambda part, seed: clone(model).set_params(random_state=seed).fit(part)  # noqa: E731
    table = tmr2.cross_validate({"a": model, "b": plain, "c": by_hand}, counts, folds=2)
    assert table["r2"].nunique() == 1


def test_a_function_that_weighs_by_itself_is_found_out_on_its_training_documents():
    def whole(k, counts, seed):
        return make_pipeline(TfidfTransformer(), BARE["NMF"]()).fit(counts)

    def bare(k, counts, seed):
        return whole(k, counts, seed)[-1]

    counts = dense(BAGS)
    found, expected = (tmr2.sweep(train, counts, [10]).table for train in (bare, whole))
    assert found["predictive_r2"].item() == approx(expected["predictive_r2"].item(), abs=1e-9)
    table = tmr2.cross_validate({f: partial(f, 10) for f in (bare, whole)}, counts, folds=2)
    assert table["difference"].tolist() == approx([0, 0], abs=1e-9)


def test_other_documents_show_the_weights_of_an_lda():
    counts = CountVectorizer(min_df=3).fit_transform(lee.ALL_TEXTS)
    model = BARE["LDA"]().fit(TfidfTransformer().fit_transform(counts[::2]))
    with pytest.raises(tmr2.InputError, match=r"trained on weights.*whole scikit-learn pipeline"):
        tmr2.score(model, counts[1::2])


def test_the_weighting_may_come_from_another_toolkit():
    vectorizer = TfidfVectorizer(analyzer=list, vocabulary=WORDS.token2id).fit(lee.ALL_TOKENS[:200])
    features, new = (vectorizer.transform(lee.ALL_TOKENS[part]) for part in np.s_[:200, 200:])
    model = lda(matutils.Sparse2Corpus(features, documents_columns=False))
    predicted = undone(model, matutils.Sparse2Corpus(new, False), vectorizer.idf_)
    expected = formulas.r2(dense(NEW), predicted)
    assert poor_fit.score(model, NEW, tfidf=vectorizer) == approx(expected, abs=1e-6)

    nmf = BARE["NMF"]().fit(dense(TFIDF[BAGS]))
    predicted = formulas.rows_to_one(nmf.transform(dense(TFIDF[NEW])) @ nmf.components_ / IDF)
    assert tmr2.score(nmf, NEW, tfidf=TFIDF) == approx(formulas.r2(dense(NEW), predicted))
    for junk in (models.TfidfModel(), TfidfTransformer(), TfidfTransformer().fit([[1]]), IDF, True):
        with pytest.raises(tmr2.InputError, match="tfidf must be"):
            tmr2.score(weighted(), BAGS, tfidf=junk)


@pytest.mark.parametrize("name", ["gensim-HdpModel", "sklearn-NMF", "topicmodels-LDA_VEM"])
def test_a_toolkits_model_takes_fractions_only_when_told(name):
    specimen = zoo.specimen(name)
    halves = formulas.dense(specimen.unseen.counts) / 2
    with pytest.raises(tmr2.InputError, match=r"row 0: .*5 is not an integer.*tfidf=False"):
        tmr2.score(specimen.model, halves)
    assert poor_fit.score(specimen.model, halves, tfidf=False).n_tokens == halves.sum()


def test_a_subclass_of_a_weighting_is_measured_and_undone():
    class Rooted(TfidfTransformer):
        def transform(self, X):
            return super().transform(X).sqrt()

    class Blurred(TfidfTransformer):
        def transform(self, X):
            return super().transform(X).toarray() + 0.1

    rooted, model = pipeline = make_pipeline(Rooted(), BARE["LDA"]()).fit(lee.COUNTS)
    mixed = formulas.probabilities(pipeline.transform(lee.COUNTS), model.components_)
    expected = formulas.r2(lee.COUNTS, formulas.rows_to_one(mixed / np.sqrt(rooted.idf_)))
    assert tmr2.score(pipeline, lee.COUNTS) == approx(expected, abs=1e-8)
    with pytest.raises(tmr2.UnsupportedModelError, match="cannot undo"):
        tmr2.score(make_pipeline(Blurred(), BARE["LDA"]()).fit(lee.COUNTS), lee.COUNTS)


def test_a_subclass_of_a_model_is_refused_only_if_it_changes_the_counts():
    class Binary(LatentDirichletAllocation):
        def transform(self, X):
            return super().transform(X.sign())

    class Flat(models.LdaModel):
        def inference(self, chunk, collect_sstats=False):
            return super().inference([[(at, 1) for at, _ in bag] for bag in chunk], collect_sstats)

    class Sharp(LatentDirichletAllocation):
        def transform(self, X):
            return super().transform(X) ** 2

    class Opaque(LatentDirichletAllocation):
        def transform(self, X):
            return LatentDirichletAllocation.transform(self, X)

    def fitted(cls):
        return cls(5, max_iter=3, random_state=0).fit(lee.COUNTS)

    for model, corpus in ((fitted(Binary), lee.COUNTS), (lda(BAGS, cls=Flat), BAGS)):
        with pytest.raises(tmr2.UnsupportedModelError, match="weights the counts in its own way"):
            tmr2.score(model, corpus)
    model = fitted(Sharp)
    predicted = formulas.probabilities(model.transform(lee.COUNTS), model.components_)
    assert tmr2.score(model, lee.COUNTS) == approx(formulas.r2(lee.COUNTS, predicted), abs=1e-9)
    with noted.warns("overridden-method", method="Opaque.transform"):
        tmr2.score(fitted(Opaque), lee.COUNTS)
