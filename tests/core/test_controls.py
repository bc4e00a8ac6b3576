"""The verdict under its controls, on small seeded corpora. docs/study.md has real ones."""

import re
from functools import partial

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import formulas
import poor_fit
import tmr2
import trainers


def weak_subjects(seed):
    """Stop words make the baseline high and noisy."""
    common, rng = 1 / np.arange(1, 301), np.random.default_rng(seed)
    phi = 0.9 * common / common.sum() + 0.1 * np.random.default_rng(0).dirichlet([0.05] * 300, 4)
    return rng.multinomial(rng.integers(20, 120, 400), phi[rng.integers(4, size=400)]), phi


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_interval_of_a_gain_is_paired(seed):
    counts, phi = weak_subjects(seed)

    def train(documents, seed):
        return tmr2.Fit.from_clusters(documents, (documents @ np.log(phi).T).argmax(axis=1))

    tests = np.split(np.arange(400), 4)
    found = tmr2.evaluate(train, counts, folds=[(np.delete(range(400), t), t) for t in tests])
    residuals = found.documents["residual"].to_numpy()
    baselines = residuals / (1 - found.documents["gain"].to_numpy())
    by_fold = [1 - residuals[rows].sum() / baselines[rows].sum() for rows in tests]
    students = stats.t.interval(0.95, 3, found.score.gain, stats.sem(by_fold))
    expected = max(formulas.ratio_interval(baselines - residuals, baselines), students, key=np.ptp)
    assert found.score.gain_interval == approx(tuple(expected))
    assert "no topics (95% interval {:.1%} to {:.1%})".format(*expected) in found.summary()
    assert "could be chance" not in found.summary()

    unseen = tmr2.diagnose(train(counts[:200], 0), counts[200:], predictive=True)
    assert 0 < unseen.score.gain_interval[0] < unseen.score.gain < unseen.score.gain_interval[1]
    assert tmr2.diagnose(train(counts, 0)).score.gain_interval is None


def test_kept_labels_give_only_an_upper_bound(tmp_path):
    """These have seen the held-out words, and so show a gain in texts that have no topics."""
    shares = 1 / np.arange(10, 310)
    counts = np.random.default_rng(0).multinomial(8, shares / shares.sum(), 800)

    def cluster(documents, seed):
        labels = np.random.default_rng(seed).integers(30, size=len(documents))
        pooled = np.eye(30)[labels].T @ documents + 0.1
        for row in list(range(len(documents))) * 8:
            pooled[labels[row]] -= documents[row]
            labels[row] = (np.log(formulas.rows_to_one(pooled)) @ documents[row]).argmax()
            pooled[labels[row]] += documents[row]
        return tmr2.Fit.from_clusters(documents, labels)

    found = tmr2.evaluate(kept := cluster(counts, 0))
    assert found.score.gain_interval[0] > 0
    assert "at most" in found.summary().splitlines()[0]
    assert "only an upper bound" in found.summary()
    assert "Every topic" not in found.summary()
    assert "upper bounds" in found.methods()

    table = poor_fit.cross_validate({"kept": kept, "refitted": cluster}, counts, folds=2)
    assert table.loc["refitted", "gain"] < 5e-4
    found.to_html(path := tmp_path / "report.html", comparison=table)
    assert "only an upper bound and does not show that it is better" in path.read_text(
        encoding="utf-8"
    )


def test_the_interval_of_a_gain_allows_for_the_cap_moving_with_the_documents():
    rng, (_, theta, phi) = np.random.default_rng(0), formulas.random_arrays(n_documents=400)
    counts = rng.multinomial(np.ceil(rng.lognormal(2.5, 1.2, 400)).astype(int), theta @ phi)
    found = tmr2.diagnose(
        tmr2.Fit(counts[:9], theta[:9], phi), counts, predictive=True, documents="new"
    )
    assert (found.documents["weight"] < 1).sum() > 5
    predicted = formulas.predict(counts, phi, formulas.term_folds(range(60)))

    def gain_without(row):
        errors = formulas.three_errors(np.delete(counts, row, 0), np.delete(predicted, row, 0))
        return 1 - formulas.blended(errors, found.score.calibration).sum() / errors[2].sum()

    jackknife = np.sqrt(399 * np.var([gain_without(row) for row in range(400)]))
    assert np.ptp(found.score.gain_interval) / 2 == approx(1.96 * jackknife, rel=0.07)


TERMS = np.array([f"w{at}" for at in range(400)])
TOKENS = [
    np.random.default_rng(row).permutation(TERMS.repeat(counts)).tolist()
    for row, counts in enumerate(formulas.random_arrays(0, 500, 400, n_topics=6, length=20)[0])
]


def method(name, tokens, n_words=1):
    """The model, or the function that fits one, with the corpus in its form."""
    words, texts = TfidfVectorizer(min_df=2, ngram_range=(1, n_words)), list(map(" ".join, tokens))

    def cluster(documents, seed):
        labels = KMeans(6, n_init=5, random_state=seed).fit_predict(words.fit_transform(documents))
        return tmr2.Fit.from_clusters(documents, labels, vectorizer=words)

    if name == "gibbs":
        return partial(trainers.gibbs, 6), list(map(words.build_analyzer(), texts))
    return cluster if name == "kmeans" else make_pipeline(words, NMF(6, max_iter=5000)), texts


def n_named(verdict):
    found = re.search(r"(\d+) topics? predicts? almost nothing", verdict.summary())
    return int(found[1]) if found else 0


@pytest.mark.slow
@pytest.mark.parametrize("n_words", [1, 2])
@pytest.mark.parametrize("name", ["gibbs", "nmf", "kmeans"])
def test_shuffled_words_get_no_praise_and_real_ones_no_blame(name, n_words):
    words = np.random.default_rng(0).permutation(np.concatenate(TOKENS))
    shuffled = np.split(words, np.cumsum(list(map(len, TOKENS)))[:-1])
    noise = poor_fit.evaluate(*method(name, shuffled, n_words))
    assert re.search("no better than no topics|could be chance", noise.summary())
    assert "Every topic" not in noise.summary()
    assert n_named(noise) >= 5

    real = tmr2.evaluate(*method(name, TOKENS, n_words))
    assert real.score.gain_interval[0] > 0.05
    assert n_named(real) == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gibbs", "nmf", "kmeans"])
def test_spam_copies_and_more_folds_hardly_move_a_gain(name):
    def gain(tokens, **keywords):
        return tmr2.cross_validate({name: method(name, tokens)}, **keywords)["gain"].item()

    expected = approx(plain := gain(TOKENS), rel=0.15)
    assert gain(TOKENS + TOKENS[::10]) == expected
    # These take one of the six topics, which is a real loss. They must bring no gain.
    assert 0.7 * plain < gain(TOKENS + TOKENS[:1] * 50) < plain
    assert gain(TOKENS, folds=10) == expected

    with_spam, splits = [*TOKENS, TOKENS[0][:1] * 2000], list(KFold(5).split(TOKENS))
    spam_in_test = [(train, np.append(test, 500)) for train, test in splits[:1]] + splits[1:]
    assert gain(with_spam, folds=spam_in_test) == approx(gain(TOKENS, folds=splits), rel=0.15)
    assert "less weight: “500”." in poor_fit.evaluate(*method(name, with_spam)).summary()
