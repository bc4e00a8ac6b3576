"""The verdict under its controls, on small seeded corpora. docs/study.md has real ones."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.cluster import KMeans

import poor_fit
import reference
import tmr2


def weak_subjects(seed):
    """Stop words make the baseline high and noisy."""
    common, rng = 1 / np.arange(1, 301), np.random.default_rng(seed)
    phi = 0.9 * common / common.sum() + 0.1 * np.random.default_rng(0).dirichlet([0.05] * 300, 4)
    return rng.multinomial(rng.integers(20, 120, 400), phi[rng.integers(4, size=400)]), phi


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
    expected = max(reference.ratio_interval(baselines - residuals, baselines), students, key=np.ptp)
    assert found.score.gain_interval == approx(tuple(expected))
    assert "no topics (95% interval {:.1%} to {:.1%})".format(*expected) in found.summary()
    assert "could be chance" not in found.summary()

    unseen = tmr2.diagnose(train(counts[:200], 0), counts[200:], predictive=True)
    assert 0 < unseen.score.gain_interval[0] < unseen.score.gain < unseen.score.gain_interval[1]
    assert tmr2.diagnose(train(counts, 0)).score.gain_interval is None


def test_kept_labels_of_noise_give_only_an_upper_bound(tmp_path):
    shares = 1 / np.arange(10, 310)
    counts = np.random.default_rng(0).multinomial(8, shares / shares.sum(), 800)

    def train(documents, seed):
        clusters = KMeans(30, n_init=5, random_state=seed).fit_predict(documents)
        return tmr2.Fit.from_clusters(documents, clusters)

    noise, subjects = train(counts, 0), tmr2.Fit.from_clusters(*with_subjects())
    for fit in (noise, subjects):
        found, _ = poor_fit.recorded(tmr2.evaluate, fit)
        summary = found.summary()
        assert "Every topic" not in summary
        assert "upper bounds" in found.methods()
        assert "no better than no topics" in summary or "at most" in summary.splitlines()[0]
    assert "only an upper bound" in summary

    corpus, _ = with_subjects()
    few = lambda documents, seed: tmr2.Fit.from_clusters(documents, documents[:, 0] > 1)  # noqa: E731
    table = poor_fit.cross_validate({"kept": subjects, "few": few}, corpus)
    found.to_html(path := tmp_path / "report.html", comparison=table)
    assert "only an upper bound, and shows no lead" in path.read_text(encoding="utf-8")


def with_subjects():
    counts, phi = weak_subjects(0)
    return counts, (counts @ np.log(phi).T).argmax(axis=1)


def test_the_interval_of_a_gain_allows_for_the_cap_moving_with_the_documents():
    rng, (_, theta, phi) = np.random.default_rng(0), reference.random_arrays(n_documents=400)
    counts = rng.multinomial(np.ceil(rng.lognormal(2.5, 1.2, 400)).astype(int), theta @ phi)
    found = tmr2.diagnose(
        tmr2.Fit(counts[:9], theta[:9], phi), counts, predictive=True, documents="new"
    )
    assert (found.documents["weight"] < 1).sum() > 5
    predicted = reference.predict(counts, phi, reference.term_folds(range(60)))

    def gain_without(row):
        errors = reference.three_errors(np.delete(counts, row, 0), np.delete(predicted, row, 0))
        return 1 - reference.blended(errors, found.score.calibration).sum() / errors[2].sum()

    jackknife = np.sqrt(399 * np.var([gain_without(row) for row in range(400)]))
    assert np.ptp(found.score.gain_interval) / 2 == approx(1.96 * jackknife, rel=0.07)
