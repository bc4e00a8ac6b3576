"""c_v, c_npmi and u_mass, against gensim's own CoherenceModel."""

import subprocess
import sys
import tracemalloc
from functools import cache

import numpy as np
import pytest
from gensim.models import LdaModel
from sklearn.decomposition import NMF

import lee
import noted
import poor_fit
import tmr2
from formulas import gensim_coherence

MEASURES = ["c_v", "c_npmi", "u_mass"]
WORDS = [f"w{at}" for at in range(40)]


@cache
def lda():
    return LdaModel(lee.BAGS, 8, lee.ID2WORD, passes=3, random_state=0)


@cache
def of_lda():
    return gensim_coherence(tmr2.diagnose(lda(), lee.BAGS).topics["top_terms"], lee.TOKENS[:60])


def random_fit(rng, n_topics=4):
    phi = rng.dirichlet(np.ones(len(WORDS)), n_topics)
    theta = rng.dirichlet(np.ones(n_topics), 30)
    return tmr2.Fit(rng.multinomial(50, theta @ phi), theta, phi, vocabulary=WORDS)


def random_texts(rng, lengths):
    """Few words, so they repeat within a window, among others that the model does not know."""
    words = [*WORDS, "unknown", "other"]
    return [rng.choice(words, n, p=rng.dirichlet([0.3] * len(words))).tolist() for n in lengths]


def assert_as_gensim(topics, texts):
    expected = gensim_coherence(topics["top_terms"], texts)
    np.testing.assert_allclose(topics[MEASURES], expected, rtol=0, atol=1e-9, equal_nan=False)


@pytest.mark.parametrize("given", ["tokens", "a stream", "bags", "bags and a stream", "unseen"])
def test_a_real_model_gets_gensims_values(given):
    texts, bags = lee.TOKENS[:60], lee.BAGS[:60]
    arguments = {
        "tokens": {"corpus": texts, "c_v": True},
        "a stream": {"corpus": iter(texts), "c_v": True},
        "bags": {"corpus": bags, "c_v": texts},
        "bags and a stream": {"corpus": bags, "c_v": map(iter, texts)},
        "unseen": {"corpus": texts, "c_v": True, "predictive": True, "documents": "new"},
    }
    topics = poor_fit.diagnose(lda(), **arguments[given]).topics
    np.testing.assert_allclose(topics[MEASURES], of_lda(), rtol=0, atol=1e-9, equal_nan=False)


@pytest.mark.parametrize("seed", range(6))
def test_repeated_words_and_texts_of_every_length(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.permutation([0, 0, 1, 2, 9, 10, 11, 109, 110, 111, *rng.integers(300, size=4)])
    texts = random_texts(rng, lengths)
    assert_as_gensim(poor_fit.diagnose(random_fit(rng), c_v=texts).topics, texts)


def test_words_that_are_in_every_window():
    topics = poor_fit.diagnose(random_fit(np.random.default_rng(0)), c_v=[WORDS] * 3).topics
    assert_as_gensim(topics, [WORDS] * 3)


def test_absent_words_are_skipped_with_a_note():
    rng = np.random.default_rng(0)
    fit = random_fit(rng)
    absent = {terms[0] for terms in poor_fit.diagnose(fit).topics["top_terms"]}
    texts = [
        [w for w in text if w not in absent] for text in [WORDS, *random_texts(rng, [150] * 5)]
    ]
    found = poor_fit.diagnose(fit, c_v=texts)
    assert_as_gensim(found.topics, texts)
    assert noted.has(found, "absent-top-terms", n_terms=len(absent))


def test_a_topic_needs_two_words_that_occur():
    phi = np.kron(np.eye(3), [0.5, 0.3, 0.2])
    fit = tmr2.Fit(np.round(10 * phi), np.eye(3), phi, vocabulary=WORDS[:9])
    with noted.warns("mostly-absent-top-terms"):
        topics = tmr2.diagnose(fit, c_v=[["w0", "w1", "x"], ["w0", "w3"], ["x"]]).topics
    assert topics[MEASURES].isna().to_numpy().tolist() == [[False] * 3, [True] * 3, [True] * 3]
    assert topics.loc[0, "u_mass"] == pytest.approx(np.log(1 / 2))
    with pytest.raises(tmr2.InputError, match="none of the top terms"):
        tmr2.diagnose(fit, c_v=[["x"], []])


def test_u_mass_needs_only_counts():
    topics = tmr2.diagnose(lda(), lee.BAGS[:60]).topics
    np.testing.assert_allclose(topics["u_mass"], of_lda()[:, 2], rtol=0, atol=1e-9)
    assert not {"c_v", "c_npmi"} & set(topics)
    with pytest.raises(tmr2.InputError, match="Pass c_v=token_lists"):
        tmr2.diagnose(lda(), lee.BAGS, c_v=True)


def test_a_model_without_words_is_told_how_to_get_them():
    counts = random_fit(rng := np.random.default_rng(0)).counts
    model, texts = NMF(3, max_iter=2000, random_state=0).fit(counts), random_texts(rng, [99] * 9)
    with pytest.raises(tmr2.InputError, match="vocabulary=words"):
        tmr2.diagnose(model, counts, c_v=texts)
    fit = tmr2.extract(model, counts)
    named = tmr2.Fit(fit.counts, fit.theta, fit.phi, vocabulary=WORDS)
    assert_as_gensim(tmr2.diagnose(named, c_v=texts).topics, texts)


def test_threads_and_chunks_change_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    fit, texts = random_fit(rng), random_texts(rng, [40_000, *[200] * 300])
    alone = poor_fit.diagnose(fit, c_v=texts, threads=1).topics[MEASURES]
    assert poor_fit.diagnose(fit, c_v=texts, threads=5).topics[MEASURES].equals(alone)
    monkeypatch.setattr(tmr2._corpus.terms, "MAX_DOCUMENTS", 7)
    assert poor_fit.diagnose(fit, c_v=texts).topics[MEASURES].equals(alone)


def test_a_stream_of_texts_is_not_held(monkeypatch):
    monkeypatch.setattr(tmr2._corpus.terms, "MAX_DOCUMENTS", 100)
    fit = random_fit(np.random.default_rng(0))

    def peak(n_texts):
        tracemalloc.start()
        try:
            poor_fit.diagnose(fit, c_v=(WORDS * 3 for _ in range(n_texts)))
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(500) * 1.5 > peak(5000)


def test_gensim_is_not_needed():
    code = (
        "import sys, tmr2; sys.modules['gensim'] = None;"
        "fit = tmr2.Fit([[2, 1, 0], [0, 1, 2]], [[1, 0], [0, 1]], [[.7, .3, 0], [0, .3, .7]],"
        "vocabulary=['a', 'b', 'c']);"
        "assert tmr2.diagnose(fit, c_v=[['a', 'b'], ['b', 'c'], ['d']]).topics['c_v'].min() > 0"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
