"""The share of each topic in groups of documents."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import formulas
import noted
import poor_fit
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()


def test_a_share_is_the_mean_of_theta_over_the_documents_with_words():
    counts = pd.DataFrame(COUNTS * (np.arange(40) != 3)[:, None], range(100, 140))
    groups = pd.Series(["b", "a", "a", None] * 10, counts.index, name="region")
    found = tmr2.diagnose(tmr2.Fit(counts, THETA, PHI))
    table = found.shares_by(groups[::-1])
    expected = pd.DataFrame(THETA, counts.index).drop(103).groupby(groups, dropna=False).mean()
    np.testing.assert_allclose(table["share"], expected.to_numpy().ravel(), atol=1e-12)
    assert table.index.names == ["region", "topic"]
    assert table["n_documents"].tolist() == [20] * 5 + [10] * 5 + [9] * 5
    assert table.loc["a", "label"].tolist() == found.topics["label"].tolist()


def test_clusters_get_wilsons_interval_even_where_a_group_has_none():
    labels = np.r_[np.arange(30) % 3, [0] * 10]
    found = poor_fit.diagnose(tmr2.Fit.from_clusters(COUNTS, labels))
    table = found.shares_by(["mixed"] * 30 + ["pure"] * 10)
    for (_, row), k in zip(table.iterrows(), [10, 10, 10, 10, 0, 0], strict=True):
        expected = stats.binomtest(k, row["n_documents"]).proportion_ci(method="wilson")
        assert (row["share_low"], row["share_high"]) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("alpha", "size"), [(0.02, 10), (0.02, 100), (1.0, 10), (1.0, 100)])
def test_the_interval_covers_the_true_share(alpha, size):
    fit = tmr2.simulate(n_documents=100 * size, n_terms=50, n_topics=10, alpha=alpha, seed=0)
    table = poor_fit.diagnose(fit).shares_by(np.arange(100 * size) % 100)
    assert 0.93 < ((table["share_low"] <= 0.1) & (table["share_high"] >= 0.1)).mean() < 0.99


def test_ids_in_place_of_groups_get_a_warning():
    with noted.warns("single-documents"):
        tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI)).shares_by(range(40))


def test_numeric_labels_give_their_mean_and_categories_do_not():
    stars = pd.Series([1, 2, 5, 5, np.nan] * 8)
    fit = tmr2.Fit(COUNTS, THETA, PHI)
    expected = stars.fillna(0) @ THETA / (stars.notna() @ THETA)
    for given in stars, stars.tolist(), stars.astype("Int64"):
        np.testing.assert_allclose(tmr2.diagnose(fit, labels=given).topics["mean_label"], expected)
    for given in stars.astype("category"), stars.map({1: "bad", 5: "good"}):
        assert "mean_label" not in tmr2.diagnose(fit, labels=given).topics
