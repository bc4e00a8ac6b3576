import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx

import reference
import tmr2

COUNTS, THETA, PHI = reference.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)


@pytest.fixture
def ax():
    return Figure().subplots()


def test_training_curve(ax):
    score = tmr2.score(FIT)
    assert tmr2.plot.training_curve([(0, score), (10, score)], ax=ax) is ax
    assert [line.get_ydata()[0] for line in ax.lines] == [score, score.ceiling, score.baseline]


def train(k, documents, seed):
    return tmr2.Fit(documents, reference.infer(documents, PHI[:k], 0.1), PHI[:k])


def test_sweep_has_the_predictive_curve_and_its_band_on_their_own_scale(ax):
    result = tmr2.sweep(train, COUNTS, [4, 5], heldout_share=0.5)
    table = result.table
    assert (
        list(tmr2.plot.sweep(result, ax=ax).lines[0].get_ydata()) == table["predictive_r2"].tolist()
    )
    band = table["predictive_r2"].max() + table[["difference_low", "difference_high"]].to_numpy()
    assert np.unique(ax.collections[0].get_paths()[0].vertices[:, 1]) == approx(np.unique(band))
    assert np.ptp(ax.get_ylim()) < 1.3 * np.ptp(band)


def test_sweep_by_heldout_r2(ax):
    result = tmr2.sweep(train, COUNTS, [4, 5], by="heldout_r2")
    assert tmr2.plot.sweep(result, ax=ax) is ax
    assert list(ax.lines[0].get_ydata()) == result.table["r2"].tolist()
    assert list(ax.lines[1].get_ydata()) == result.table["heldout_r2"].tolist()


def test_comparison_makes_its_own_axes():
    score, ax = tmr2.score(FIT), tmr2.plot.comparison(tmr2.compare({"$x_$": FIT}))
    assert [line.get_xdata()[0] for line in ax.lines] == [score.baseline, score, score.ceiling]
    assert ax.get_xlabel() == "In-sample R²"
    assert "predictive=True" in ax.texts[-1].get_text()
    ax.figure.canvas.draw()


@pytest.mark.parametrize("options", [{}, {"by": "partial_r2"}])
def test_topics(ax, options):
    found = tmr2.diagnose(FIT)
    bars = tmr2.plot.topics(found, n=3, ax=ax, **options).patches
    expected = found.topics[options.get("by", "gain")].nlargest(3)
    assert [bar.get_width() for bar in bars] == approx(expected.tolist())


@pytest.mark.parametrize("options", [{}, {"by": "residual"}])
def test_documents(ax, options):
    found = tmr2.diagnose(FIT)
    points = tmr2.plot.documents(found, ax=ax, **options).collections[0].get_offsets()
    np.testing.assert_array_equal(points, found.documents[["length", options.get("by", "gain")]])


def test_groups(ax):
    table = tmr2.diagnose(FIT).by(["$x_$", "y"] * 20)
    tmr2.plot.groups(table, ax=ax).figure.draw_without_rendering()
    assert list(ax.lines[0].get_xdata()) == table["gain"].tolist()
    intervals = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert intervals == approx(table[["gain_low", "gain_high"]].to_numpy())


def test_a_predictive_comparison_has_its_intervals_and_warnings(ax):
    models = {"$x_$": FIT, "fewer": train(3, COUNTS[:5], 0)}
    with pytest.warns(tmr2.ScoreWarning, match="training documents"):
        table = tmr2.compare(models, COUNTS, predictive=True)
    tmr2.plot.comparison(table, ax=ax).figure.draw_without_rendering()
    own, paired = (np.array(bars.get_segments())[:, :, 0] for bars in ax.collections)
    assert np.ptp(own, axis=1) == approx(2 * 1.96 * table["standard_error"].to_numpy(), rel=1e-4)
    assert paired == approx(
        table["r2"].max() + table[["difference_low", "difference_high"]].to_numpy()
    )
    assert "$x_$: These are the model's training documents" in ax.texts[-1].get_text()
    assert ax.get_xlabel() == "Predictive R²"
