"""Predictive figures leave out the terms that give other terms away."""

import numpy as np
import pytest
from pytest import approx
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import tmr2
from tmr2._corpus import terms
from tmr2._corpus.phrases import are_phrases

WORDS = [f"w{at}" for at in range(40)]
NOISE = [" ".join(text) for text in np.random.default_rng(0).choice(WORDS, (600, 6))]


def nmf(vectorizer):
    return make_pipeline(vectorizer, NMF(6, max_iter=2000, random_state=0))


@pytest.mark.parametrize(
    ("vocabulary", "phrases"),
    [
        (["new", "york", "new york", "new_york", "city"], ["new york", "new_york"]),
        (["house", "the house", "of the"], ["the house"]),
        (["new_york", "new_york times", "city"], ["new_york times"]),
        (["item_1", "item_2", "_private", "private"], []),
        (["item_1", "item_2", "item 3"], []),
        (["a b", "b c", "c a", "a b c"], ["a b", "b c", "c a", "a b c"]),
    ],
)
def test_which_terms_are_phrases(vocabulary, phrases):
    assert np.array(vocabulary)[are_phrases(tuple(vocabulary))].tolist() == phrases


@pytest.mark.parametrize("seed", range(6))
def test_the_score_is_that_of_the_single_words(seed, monkeypatch):
    counts, theta, phi = formulas.random_arrays(seed, length=[5, 50][seed % 2])
    counts[3] = np.eye(60)[-1]  # a document of one phrase
    names = [*WORDS, *(f"w{at}{' _'[at % 2]}w{at + 1}" for at in range(20))]
    model = tmr2.Fit(counts[:1] + 1, theta[:1], phi, vocabulary=names)
    drop_empty = seed > 2
    words = counts[(counts[:, :40].sum(axis=1) > 0) | (not drop_empty), :40]
    predicted = formulas.predict(words, phi[:, :40], formulas.term_folds(WORDS))
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 3 + 9 * seed)

    keywords = {"drop_empty": drop_empty, "threads": 1 + seed % 3}
    found = tmr2.diagnose(model, counts, predictive=True, **keywords)
    for score in (found.score, tmr2.predictive_score(model, counts, **keywords)):
        assert score == approx(formulas.predictive_r2(words, predicted), abs=1e-9)
        assert (score.n_documents, score.n_tokens) == (len(words), words.sum())
        assert noted.has(score, "phrase-tokens", n_tokens=counts[:, 40:].sum())
    assert found.terms["count"].tolist() == counts.sum(axis=0).tolist()
    assert found.terms["gain"][40:].isna().all()
    table = tmr2.compare({"model": model}, counts, predictive=True, **keywords)
    assert table["r2"].item() == approx(found.score.r2)
    assert tmr2.score(model, counts).n_tokens == counts.sum()


@pytest.mark.parametrize(
    "vectorizer",
    [
        TfidfVectorizer(ngram_range=(1, 2)),
        CountVectorizer(ngram_range=(1, 3), min_df=3),
        CountVectorizer(analyzer="char", ngram_range=(1, 2)),
    ],
    ids=["bigrams", "trigrams", "characters"],
)
def test_n_grams_of_noise_predict_nothing(vectorizer):
    texts = NOISE
    if vectorizer.analyzer == "char":
        texts = ["".join(chr(0x4E00 + int(word[1:])) for word in text.split()) for text in NOISE]
    with noted.warns("poor-fit"):
        verdict = tmr2.evaluate(nmf(vectorizer), texts, folds=3)
    assert "no better than no topics" in verdict.summary()


@pytest.mark.parametrize(
    "vectorizer",
    [CountVectorizer(ngram_range=(2, 3)), CountVectorizer(analyzer="char_wb", ngram_range=(2, 3))],
    ids=["words", "characters"],
)
def test_a_model_of_phrases_alone_is_refused(vectorizer):
    model = nmf(vectorizer).fit(NOISE[:100])
    for call in (
        lambda: tmr2.evaluate(model, NOISE[:100]),
        lambda: tmr2.predictive_score(model, NOISE[100:]),
        lambda: tmr2.compare({"phrases": model}, NOISE[100:], predictive=True),
        lambda: tmr2.adapters.sklearn.predictive_scorer(model, NOISE[100:]),
    ):
        with pytest.raises(tmr2.InputError, match="ngram_range that starts at 1"):
            call()
    with noted.ignoring("poor-fit"):
        assert tmr2.score(model, NOISE[:100]).n_documents == 100
