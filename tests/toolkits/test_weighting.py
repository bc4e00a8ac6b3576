"""Weights such as TF-IDF are undone exactly, or the user is told."""

import pickle
from functools import cache

import numpy as np
import pytest
from gensim import corpora, matutils, models
from pytest import approx
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import lee
import reference
import tmr2

pytestmark = pytest.mark.filterwarnings("ignore:.*R² is (negative|below)")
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
    options = {"dtype": np.float64, "gamma_threshold": 1e-7, "iterations": 200, "alpha": 0.5}
    return cls(corpus, 5, words, passes=2, random_state=0, **options)


@cache
def weighted():
    return lda(TFIDF[BAGS])


def undone(model, weighted_bags, weights):
    mixed = reference.probabilities(model.inference(list(weighted_bags))[0], model.get_topics())
    return reference.rows_to_one(mixed / weights)


@pytest.mark.parametrize("bags", [BAGS, NEW], ids=["training", "new"])
def test_gensims_tfidf_in_either_form(bags):
    expected = reference.r2(dense(bags), undone(weighted(), TFIDF[bags], IDF))
    before = pickle.dumps(fresh := models.TfidfModel(BAGS))
    for inference in ("rust", "toolkit"):
        score = tmr2.score(weighted(), fresh[bags], inference=inference)
        assert (score, score.n_tokens) == (approx(expected, abs=1e-6), dense(bags).sum())
        assert tmr2.score(weighted(), dense(bags), tfidf=fresh, inference=inference) == score
    assert pickle.dumps(fresh) == before


def test_predictive_scores_and_hooks_undo_it_too():
    phi, counts = weighted().get_topics() / IDF, dense(NEW)
    folds = reference.term_folds([WORDS[at] for at in range(len(WORDS))])
    expected = reference.predictive_r2(counts, reference.predict(counts, phi, 0.5, folds))
    assert tmr2.predictive_score(weighted(), TFIDF[NEW]) == approx(expected, abs=1e-7)
    with pytest.warns(tmr2.ScoreWarning, match="training documents"):
        tmr2.predictive_score(weighted(), TFIDF[BAGS])
    model = lda(None)
    history = tmr2.adapters.gensim.train(model, TFIDF[BAGS], passes=2)
    assert history[-1][1] == tmr2.score(model, TFIDF[BAGS])


def test_log_entropy_is_undone_as_far_as_it_can_be():
    entropy = models.LogEntropyModel(BAGS)
    model, weights = lda(entropy[BAGS]), [entropy.entr[at] for at in range(len(WORDS))]
    score = tmr2.score(model, entropy[BAGS])
    assert score == approx(
        reference.r2(dense(BAGS), undone(model, entropy[BAGS], weights)), abs=1e-6
    )
    assert any("logarithmic" in note for note in score.notes)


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
    predicted = reference.rows_to_one(weights @ model.get_topics(normalize=False) / IDF)
    assert tmr2.score(model, TFIDF[BAGS]) == approx(reference.r2(dense(BAGS), predicted), abs=1e-3)
    with pytest.warns(tmr2.ScoreWarning, match="trained on weights"):
        tmr2.score(model, BAGS)


@pytest.mark.parametrize("words", [WORDS, dict(WORDS), None], ids=["Dictionary", "dict", "none"])
@pytest.mark.parametrize("bags", [BAGS, NEW], ids=["training", "new"])
def test_weights_on_one_side_alone_are_told(words, bags):
    with pytest.warns(tmr2.ScoreWarning, match=r"trained on weights.*tfidf\[corpus\]"):
        tmr2.score(lda(TFIDF[BAGS], words), bags)
    with pytest.warns(tmr2.ScoreWarning, match="trained on raw counts"):
        tmr2.score(lda(BAGS, words), TFIDF[bags])
    assert not any(
        "TF-IDF" in note for note in tmr2.score(lda(BAGS[:40], words or dict(WORDS)), bags).notes
    )


def test_weights_that_cannot_be_undone():
    class Squared(models.TfidfModel):
        def __getitem__(self, bow):
            return super().__getitem__(bow)

    for corpus in (list(TFIDF[BAGS]), Squared(BAGS)[BAGS]):
        with pytest.warns(tmr2.ScoreWarning, match="not whole numbers.*tfidf="):
            tmr2.score(weighted(), corpus)
    for junk in (Squared(BAGS), models.TfidfModel(), IDF):
        with pytest.raises(tmr2.InputError, match="tfidf must be"):
            tmr2.score(weighted(), BAGS, tfidf=junk)


@pytest.mark.parametrize("options", [{}, {"evaluate_every": 1, "perp_tol": 1e9}])
def test_scikit_learns_lda_without_its_pipeline(options):
    def fitted(features):
        return LatentDirichletAllocation(5, max_iter=4, random_state=0, **options).fit(features)

    with pytest.warns(tmr2.ScoreWarning, match="fitted to fractions.*whole pipeline"):
        tmr2.score(fitted(TfidfTransformer().fit_transform(lee.COUNTS)), lee.COUNTS)
    assert tmr2.score(fitted(lee.COUNTS).partial_fit(lee.NEW_COUNTS), lee.COUNTS).kind == "inferred"


def test_subclasses_that_transform_in_their_own_way():
    class Binary(LatentDirichletAllocation):
        def transform(self, X):
            return super().transform(X.sign())

    class Rooted(TfidfTransformer):
        def transform(self, X):
            return super().transform(X).sqrt()

    class Flat(models.LdaModel):
        def inference(self, chunk, collect_sstats=False):
            return super().inference([[(at, 1) for at, _ in bag] for bag in chunk], collect_sstats)

    class Named(LatentDirichletAllocation):
        name = "mine"

    model = make_pipeline(CountVectorizer(min_df=4), Binary(5, random_state=0)).fit(lee.TEXTS)
    predicted = reference.probabilities(model.transform(lee.TEXTS), model[1].components_)
    with pytest.warns(tmr2.ScoreWarning, match="Binary.transform is not the toolkit's own"):
        score = tmr2.score(model, lee.TEXTS)
    assert score == approx(reference.r2(model[0].transform(lee.TEXTS), predicted), abs=1e-9)
    with pytest.warns(tmr2.ScoreWarning, match="Rooted.transform"):
        tmr2.score(make_pipeline(Rooted(), Named(5, max_iter=2)).fit(lee.COUNTS), lee.COUNTS)
    with pytest.warns(tmr2.ScoreWarning, match="Flat.inference|trained on weights"):
        tmr2.score(lda(BAGS, cls=Flat), BAGS)
    assert tmr2.score(Named(5, random_state=0).fit(lee.COUNTS), lee.COUNTS) > 0
