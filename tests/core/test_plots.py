import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import formulas
import noted
import tmr2
from tmr2._report.topic_map import cells_for

COUNTS, THETA, PHI = formulas.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_training_curve(ax):
    score = tmr2.score(FIT)
    assert tmr2.plot.training_curve([(0, score), (10, score)], ax=ax) is ax
    assert [line.get_ydata()[0] for line in ax.lines] == [score, score.baseline]


def train(k, documents, seed):
    return tmr2.Fit(documents, formulas.infer(documents, PHI[:k], 0.1), PHI[:k])


def test_sweep_has_the_predictive_curve_and_its_band_on_their_own_scale(ax):
    result = tmr2.sweep(train, COUNTS, [4, 5], heldout_share=0.5)
    table = result.table
    assert (
        list(tmr2.plot.sweep(result, ax=ax).lines[0].get_ydata()) == table["predictive_r2"].tolist()
    )
    band = table["predictive_r2"].max() + table[["difference_low", "difference_high"]].to_numpy()
    assert np.unique(ax.collections[0].get_paths()[0].vertices[:, 1]) == approx(np.unique(band))
    assert np.ptp(ax.get_ylim()) < 1.3 * np.ptp(band)


def test_comparison_makes_its_own_axes():
    score, ax = tmr2.score(FIT), tmr2.plot.comparison(tmr2.compare({"$x_$": FIT}))
    assert [line.get_xdata()[0] for line in ax.lines] == [score.baseline, score]
    assert ax.get_xlabel() == "In-sample R²"
    assert "predictive=True" in ax.texts[-1].get_text()
    ax.figure.canvas.draw()


def test_topics(ax):
    found = tmr2.diagnose(FIT)
    bars = tmr2.plot.topics(found, n=3, ax=ax).patches
    expected = found.topics["gain"].nlargest(3)
    assert [bar.get_width() for bar in bars] == approx(expected.tolist())


def test_documents(ax):
    found = tmr2.diagnose(FIT)
    points = tmr2.plot.documents(found, ax=ax).collections[0].get_offsets()
    np.testing.assert_array_equal(points, found.documents[["length", "gain"]])


def test_groups(ax):
    table = tmr2.diagnose(FIT).by(["$x_$", "y"] * 20)
    tmr2.plot.groups(table, ax=ax).figure.draw_without_rendering()
    assert list(ax.lines[0].get_xdata()) == table["gain"].tolist()
    intervals = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert intervals == approx(table[["gain_low", "gain_high"]].to_numpy())


def test_a_predictive_comparison_has_its_intervals_and_warnings(ax):
    models = {"all": train(5, COUNTS[:5], 0), "$x_$": tmr2.Fit(COUNTS[:1], [[1]], PHI[:1, ::-1])}
    with noted.warns("poor-fit", finding="no gain"):
        table = tmr2.compare(models, COUNTS, predictive=True)
    tmr2.plot.comparison(table, ax=ax).figure.draw_without_rendering()
    own, paired = (np.array(bars.get_segments())[:, :, 0] for bars in ax.collections)
    assert np.ptp(own, axis=1) == approx(2 * 1.96 * table["standard_error"].to_numpy(), rel=1e-4)
    assert paired == approx(
        table["r2"].max() + table[["difference_low", "difference_high"]].to_numpy()
    )
    assert "$x_$: The model predicts no better" in ax.texts[-1].get_text()
    assert ax.get_xlabel() == "Predictive R²"


def test_shares_of_periods_are_lines_and_those_of_groups_are_points(ax):
    found, months = tmr2.diagnose(FIT), np.repeat(["2025-01", "2025-02", "2025-03", "2025-04"], 10)
    lines = tmr2.plot.shares(found.shares_by(months), topics=[3, 1], ax=ax).lines
    expected = THETA.reshape(4, 10, 5).mean(axis=1).T[[3, 1]]
    np.testing.assert_allclose([line.get_ydata() for line in lines], expected)
    assert ax.get_xticklabels()[-1].get_text() == "2025-04"

    is_first = THETA.argmax(axis=1) == 0
    ax = tmr2.plot.shares(found.shares_by(np.where(is_first, "$x_$", "_other")), n=1)
    means = THETA[is_first, 0].mean(), THETA[~is_first, 0].mean()
    assert [line.get_xdata()[0] for line in ax.lines] == approx(means)
    assert [text.get_text().strip() for text in ax.get_legend().texts] == ["$x_$", "_other"]
    ax.figure.canvas.draw()
    with pytest.raises(tmr2.InputError, match="topics must list"):
        tmr2.plot.shares(found.shares_by(months), topics=[5])


def test_on_the_map_each_topic_has_its_own_cell_beside_one_that_is_like_it():
    families = np.random.default_rng(0).permutation(24) // 4
    cosines = 0.6 * (families[:, None] == families) * (1 - np.eye(24))
    cells = np.column_stack(np.divmod(np.arange(30.0), 6))
    points = cells[cells_for(cosines, cells)]
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    assert len(np.unique(points, axis=0)) == 24
    assert np.where(cosines > 0, distances, np.inf).min(axis=1).max() == 1
    assert distances[cosines > 0].mean() < 0.5 * distances.mean()
