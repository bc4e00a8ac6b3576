"""`monitor` finds what was planted, in real models, and stays quiet without it."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import poor_fit
import tmr2
import trainers
import zoo

# Six old subjects, and a seventh whose words no training document has.
WORDS = [f"old{at}" for at in range(300)] + [f"new{at}" for at in range(20)]
PHI = np.zeros((7, len(WORDS)))
PHI[:6, :300] = np.random.default_rng(0).dirichlet([0.05] * 300, 6)
PHI[6] = np.r_[0.3 * PHI[:6, :300].mean(axis=0), [0.035] * 20]
USUAL = [1] * 6 + [0]


def draw(weights, size, seed):
    rng = np.random.default_rng(seed)
    subjects = rng.choice(7, size, p=np.divide(weights, sum(weights)))
    return [rng.choice(WORDS, 15, p=PHI[k]).tolist() for k in subjects], subjects


TRAINING, SUBJECTS = draw(USUAL, 600, 0)
PERIODS = [1] * 600 + [2] * 300


@cache
def model(name):
    if name == "gensim":
        words = Dictionary(TRAINING)
        return LdaModel(list(map(words.doc2bow, TRAINING)), 6, words, passes=10, random_state=0)
    if name == "tomotopy":
        return trainers.gibbs(6, TRAINING, 0)
    if name == "clusters":
        return tmr2.Fit.from_clusters(TRAINING, SUBJECTS)
    texts, words = list(map(" ".join, TRAINING)), TfidfVectorizer()
    if name == "KMeans":  # It keeps no counts, so its own error asks for this.
        return tmr2.extract(make_pipeline(words, KMeans(6, random_state=0)).fit(texts), texts)
    words.set_params(ngram_range=(1, 2), min_df=3)
    return make_pipeline(words, NMF(6, max_iter=1000, random_state=0)).fit(texts)


def monitor(name, last, **options):
    corpus = TRAINING + last
    corpus = list(map(" ".join, corpus)) if name in ("NMF", "KMeans") else corpus
    return tmr2.monitor(model(name), corpus, PERIODS, **options)


MODELS = ["gensim", "tomotopy", "clusters", "NMF", "KMeans"]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_a_new_subject_is_named_in_words_that_the_model_lacks(name):
    last, subjects = draw([1.5] * 6 + [1], 300, 1)
    found = monitor(name, last)
    [new] = found.new_topics.itertuples()
    assert {*new.terms} <= {*WORDS[300:]}
    assert subjects[np.array(new.typical_documents) - 600].tolist() == [6] * 20
    assert (new.share_before, new.share_now) == pytest.approx((0, (subjects == 6).mean()), abs=0.03)
    assert found.summary().startswith("In 2, 1 subject is new")
    assert found.periods.loc[2, "unknown_share"] > found.periods.loc[1, "unknown_share"]


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_nothing_is_named_where_nothing_changed(name):
    found = monitor(name, draw(USUAL, 300, 2)[0])
    assert found.new_topics.empty
    assert {*found.topics["change"]} == {"steady"}


def test_an_old_subject_that_grows_has_risen_and_is_not_new():
    found = monitor("clusters", draw([3, 0, 1, 1, 1, 1, 0], 300, 3)[0])
    assert found.topics["change"].tolist() == ["rose", "fell", *["steady"] * 4]
    assert found.new_topics.empty
    assert "Rose: “0: " in found.summary()


def test_with_words_shuffled_between_the_periods_nothing_is_new():
    tokens = np.array(TRAINING + draw([1.5] * 6 + [1], 300, 1)[0])
    shuffled = np.random.default_rng(0).permutation(tokens.ravel()).reshape(tokens.shape).tolist()
    assert tmr2.monitor(model("clusters"), shuffled, PERIODS).new_topics.empty


def test_what_a_model_has_memorised_is_no_change():
    """Each cluster knows its own documents by their rare words, which no new document has."""
    rng = np.random.default_rng(0)
    common, rare = rng.integers(20, size=(1200, 6)), 20 + np.arange(3600).reshape(1200, 3)
    corpus = np.c_[common, rare].astype(str).tolist()
    memoriser = tmr2.Fit.from_clusters(corpus[:600], np.minimum(np.arange(600) // 12, 25))
    found = tmr2.monitor(memoriser, corpus, [1] * 600 + [2] * 600)
    before, now = found.shares[25]
    assert abs(now - before) > 0.1
    assert {*found.topics["change"]} == {"steady"}


def test_the_shares_are_those_of_the_models_own_theta():
    last, _ = draw([3, 0, 1, 1, 1, 1, 0], 300, 3)
    found, theta = monitor("gensim", last), tmr2.extract(model("gensim"), TRAINING + last).theta
    expected = pd.DataFrame(theta).groupby(np.array(PERIODS)).mean()
    np.testing.assert_allclose(found.shares, expected, atol=1e-7)
    np.testing.assert_allclose(found.topics[["share_before", "share_now"]].T, expected, atol=1e-7)


@pytest.mark.parametrize(("n_now", "change"), [(62, "steady"), (63, "rose")])
def test_the_test_of_clusters_is_the_g_test_with_bonferronis_correction(n_now, change):
    labels = np.repeat([0, 1, 0, 1], [90, 110, n_now, 100 - n_now])
    table = [[90, 110], [n_now, 100 - n_now]]
    p = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").pvalue
    fit = tmr2.Fit.from_clusters([["word"]] * 300, labels)
    found = tmr2.monitor(fit, None, [1] * 200 + [2] * 100)
    assert (p < 0.01 / 2, found.topics.loc[0, "change"]) == (change == "rose", change)


def test_threads_streams_and_labels_change_nothing_else():
    last, _ = draw([1.5] * 6 + [1], 300, 1)
    plain = monitor("gensim", last, threads=1)
    streamed = tmr2.monitor(model("gensim"), iter(TRAINING + last), PERIODS, threads=3)
    assert streamed.new_topics.equals(plain.new_topics)
    index = [f"d{at}" for at in range(900)]
    corpus, periods = pd.Series(TRAINING + last, index), pd.Series(PERIODS, index)[::-1]
    [labels] = tmr2.monitor(model("gensim"), corpus, periods).new_topics["typical_documents"]
    assert labels == [index[row] for row in plain.new_topics.loc[0, "typical_documents"]]


def test_a_table_keeps_its_unknown_words_and_bags_say_that_they_do_not():
    corpus = TRAINING + draw([1.5] * 6 + [1], 300, 1)[0]
    table = pd.DataFrame(formulas.count(corpus, WORDS), columns=WORDS)
    found = tmr2.monitor(model("gensim"), table, PERIODS)
    assert {*found.new_topics.loc[0, "terms"]} <= {*WORDS[300:]}
    assert not noted.has(found, "only-known-words")
    bags = list(map(model("gensim").id2word.doc2bow, corpus))
    assert noted.has(tmr2.monitor(model("gensim"), bags, PERIODS), "only-known-words")


def test_the_page_quotes_only_if_asked_and_the_result_keeps_no_private_word(tmp_path):
    last, _ = draw([1.5] * 6 + [1], 300, 1)
    last = [[*words, f"secret{at}"] for at, words in enumerate(last)]
    found, path = monitor("clusters", last), tmp_path / "page.html"
    found.to_html(path, title="<script>", names={0: "<b>Crashes"})
    page = path.read_text("utf-8")
    assert b"secret" not in page.encode() + pickle.dumps(found) + found._repr_html_().encode()
    assert "0: &lt;b&gt;Crashes" in page
    assert "<script" not in page
    assert ", ".join(found.new_topics.loc[0, "terms"]) in page
    pickle.loads(pickle.dumps(found)).to_html(path, texts=[f"Text {at}." for at in range(900)])
    for row in found.new_topics.loc[0, "typical_documents"]:
        assert f"<q>Text {row}.</q> <small>(document {row})" in path.read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("name", zoo.BUILDERS)
def test_every_model_has_the_shares_of_its_diagnostics(name):
    specimen = zoo.specimen(name)
    given, options = (specimen.model, specimen.training.corpus), specimen.training.options
    periods = np.arange(specimen.training.counts.shape[0]) % 2
    if specimen.slices and not specimen.n_groups:
        with pytest.raises(tmr2.UnsupportedModelError, match="time slice"):
            tmr2.monitor(*given, periods, **options)
        return
    expected = poor_fit.diagnose(*given, **options).shares_by(periods)
    found = tmr2.monitor(*given, periods, **options).intervals
    pd.testing.assert_frame_equal(found, expected, check_names=False)
