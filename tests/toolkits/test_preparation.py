"""A corpus that was prepared in another way than the training one, and one that was not."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
import tomotopy as tp
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from gensim.parsing.preprocessing import STOPWORDS
from gensim.utils import simple_preprocess
from pytest import approx
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo

TABLE = pd.DataFrame(lee.COUNTS, columns=lee.VOCABULARY)


@pytest.fixture
def model():
    return zoo.specimen("gensim-LdaModel").model


def pipeline(documents, **options):
    lda = LatentDirichletAllocation(5, max_iter=5, random_state=0)
    return make_pipeline(CountVectorizer(**options), lda).fit(documents)


def test_the_unknown_share_is_that_of_every_kind_of_score(model):
    share = 1 - lee.NEW_COUNTS.sum() / sum(map(len, lee.NEW_TOKENS))
    for measure in (tmr2.score, tmr2.predictive_score):
        assert measure(model, lee.NEW_TOKENS).unknown_share == approx(share)
    assert poor_fit.heldout_score(model, lee.NEW_TOKENS).unknown_share == approx(share, abs=0.01)
    assert tmr2.score(tmr2.extract(model, lee.NEW_TOKENS)).unknown_share == approx(share)
    assert tmr2.score(model, lee.NEW_BAGS).unknown_share == 0


@pytest.mark.parametrize("prepare", [str.split, lambda text: text.lower().split()])
def test_capitals_and_punctuation(model, prepare):
    with noted.warns("respelt-tokens"):
        poor_fit.score(model, list(map(prepare, lee.TEXTS)))


def test_decomposed_accents():
    fit = tmr2.Fit(*formulas.random_arrays(n_terms=3), vocabulary=["café", "b", "c"])
    with noted.warns("respelt-tokens"):
        tmr2.score(fit, [["b", *[unicodedata.normalize("NFD", "café")] * 3], ["c"]])


def test_a_model_that_knows_capitals_raises_no_alarm():
    words = Dictionary(text.split() for text in lee.TEXTS)
    bags = [words.doc2bow(text.split()) for text in lee.TEXTS]
    score = poor_fit.score(LdaModel(bags, 5, words, random_state=0), map(str.split, lee.NEW_TEXTS))
    assert 0.1 < score.unknown_share < 0.4


def test_mostly_unknown_tokens(model):
    stems = [[word[:4] for word in tokens] for tokens in lee.TOKENS]
    with noted.warns("mostly-unknown"):
        assert poor_fit.score(model, stems).unknown_share > 0.7


@pytest.mark.parametrize(
    "measure",
    [
        tmr2.score,
        tmr2.likelihood,
        tmr2.extract,
        tmr2.diagnose,
        tmr2.heldout_score,
        tmr2.predictive_score,
    ],
)
@pytest.mark.parametrize("drop_empty", [False, True])
def test_no_known_token_is_an_error(model, measure, drop_empty):
    with pytest.raises(tmr2.InputError, match=r"no token .* one word in each token"):
        measure(model, [[text] for text in lee.ALL_TEXTS], drop_empty=drop_empty)


def test_a_vocabulary_that_was_cut_short_on_purpose_raises_no_alarm():
    tokens = list(map(simple_preprocess, lee.ALL_TEXTS))
    words = Dictionary(tokens)
    words.filter_extremes(keep_n=100)
    cut = LdaModel(list(map(words.doc2bow, tokens)), 5, words, random_state=0)
    assert tmr2.score(cut, tokens).unknown_share > 0.7
    short = pipeline(lee.TEXTS, stop_words="english", max_features=60)
    assert tmr2.score(short, lee.TEXTS).unknown_share > 0.7

    gibbs = tp.LDAModel(k=5, min_df=30, rm_top=30, seed=0)
    for each in tokens:
        gibbs.add_doc(each)
    gibbs.train(20, workers=1)
    for score in (tmr2.score(gibbs), tmr2.score(gibbs, tokens)):
        assert score.unknown_share == 0
        assert noted.has(score, "removed-tokens", n_tokens=sum(map(len, tokens)) - score.n_tokens)


def test_terms_cut_from_a_table(model):
    fit = tmr2.extract(model, lee.BAGS)
    phi, said = pd.DataFrame(fit.phi, columns=lee.VOCABULARY), r"no column .* hold [45]\d% of the"
    with noted.warns("cut-columns", share=approx(0.5, abs=0.1)):
        poor_fit.score(model, TABLE.iloc[:, ::2])
    with pytest.raises(tmr2.InputError, match=said):
        tmr2.Fit(TABLE.iloc[:, ::2], fit.theta, phi)


@pytest.mark.parametrize("n_documents", [2, 10, 60])
def test_terms_that_new_documents_happen_to_lack(model, n_documents):
    tokens = lee.NEW_TOKENS[:n_documents]
    own = sorted(set().union(*tokens))
    score = poor_fit.score(model, pd.DataFrame(formulas.count(tokens, own), columns=own))
    assert score == approx(poor_fit.score(model, tokens), abs=1e-6)
    assert noted.has(score, "absent-columns")


def test_below_the_baseline_and_a_negative_baseline():
    shares = formulas.frequencies(lee.COUNTS)
    phi = formulas.rows_to_one([shares + 0.15 * shares[::-1]])
    with noted.warns("poor-fit", finding="below baseline"):
        score = tmr2.score(tmr2.Fit(lee.COUNTS, np.ones((150, 1)), phi))
    assert 0 < score < score.baseline

    counts = np.vstack([np.tile([0, 50, 50], (30, 1)), [400, 0, 0]])
    theta = np.eye(2)[[0] * 30 + [1]]
    score = tmr2.score(tmr2.Fit(counts, theta, [[0, 0.5, 0.5], [1, 0, 0]]))
    assert score.baseline == approx(formulas.baseline(counts))
    assert noted.has(score, "negative-baseline")


def test_a_tomotopy_corpus_with_stop_words():
    def corpus(texts):
        found = tp.utils.Corpus(tp.utils.SimpleTokenizer(), stopwords=STOPWORDS.__contains__)
        found.process(texts)
        return found

    training, new = corpus(lee.ALL_TEXTS[:100]), corpus(lee.ALL_TEXTS[100:130])
    gibbs = tp.LDAModel(k=5, corpus=training, seed=0)
    gibbs.train(30, workers=1)
    assert None in list(training[0])
    phi = [gibbs.get_topic_word_dist(k) for k in range(5)]
    predicted = formulas.probabilities([d.get_topic_dist() for d in gibbs.docs], phi)
    counts = formulas.count(list(map(list, training)), gibbs.used_vocabs)
    assert tmr2.score(gibbs, training) == approx(formulas.r2(counts, predicted), abs=1e-6)
    assert poor_fit.score(gibbs, new) == poor_fit.score(gibbs, [list(filter(None, d)) for d in new])


def encode(text):
    return [sum(map(ord, word)) for word in text.split()]


@pytest.mark.parametrize(
    ("analyzer", "documents"),
    [(encode, lee.TEXTS), (list, list(map(encode, lee.TEXTS)))],
    ids=["from texts", "as given"],
)
def test_tokens_that_are_numbers(analyzer, documents):
    fitted = pipeline(documents, analyzer=analyzer, min_df=4)
    predicted = formulas.probabilities(fitted.transform(documents), fitted[1].components_)
    expected = formulas.r2(fitted[0].transform(documents), predicted)
    assert tmr2.score(fitted, documents) == approx(expected, abs=1e-9)


def test_a_bare_model_is_told_what_works():
    bare = pipeline(lee.TEXTS)[1]
    for documents in (lee.TEXTS, lee.TOKENS):
        with pytest.raises(tmr2.InputError, match="vectorizer as tfidf=, or the counts"):
            tmr2.score(bare, documents)
