"""The plots and the page."""

import base64
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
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


def test_sweep(ax):
    def train(k, documents, seed):
        return tmr2.Fit(documents, reference.infer(documents, PHI[:k], 0.1), PHI[:k])

    result = tmr2.sweep(train, COUNTS, [4, 5])
    assert tmr2.plot.sweep(result, ax=ax) is ax
    assert list(ax.lines[0].get_ydata()) == result.table["r2"].tolist()
    assert list(ax.lines[1].get_ydata()) == result.table["heldout_r2"].tolist()


def test_comparison_makes_its_own_axes():
    score, ax = tmr2.score(FIT), tmr2.plot.comparison(tmr2.compare({"$x_$": FIT}))
    assert [line.get_xdata()[0] for line in ax.lines] == [score.baseline, score, score.ceiling]
    ax.figure.canvas.draw()


def test_topics_and_documents(ax):
    found = tmr2.diagnose(FIT)
    bars = tmr2.plot.topics(found, n=3, ax=ax).patches
    assert [bar.get_width() for bar in bars] == approx(
        found.topics["partial_r2"].nlargest(3).tolist()
    )
    points = tmr2.plot.documents(found, ax=Figure().subplots()).collections[0].get_offsets()
    np.testing.assert_array_equal(points, found.documents[["length", "residual"]])


def test_the_page_is_self_contained_and_labels_stay_text(tmp_path):
    def hostile(n):
        return [f'<script>"$\\{at}$ & 語</td>' for at in range(n)]

    fit = tmr2.Fit(
        pd.DataFrame(COUNTS, hostile(40), hostile(60)), THETA, pd.DataFrame(PHI, hostile(5))
    )
    found = tmr2.diagnose(fit)
    found.to_html(tmp_path / "report.html", title="<script>")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page)
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert set(hostile(5)) <= set(texts)
    assert found.score.summary().splitlines()[0] in texts
    images = [attributes["src"] for _, attributes in tags if "src" in attributes]
    assert len(images) == 2
    for image in images:
        assert b"<script" not in base64.b64decode(image.removeprefix("data:image/svg+xml;base64,"))


@pytest.mark.filterwarnings("ignore::tmr2.ScoreWarning")
@pytest.mark.parametrize(
    "arrays",
    [
        (COUNTS[:1], THETA[:1], PHI),
        (0 * COUNTS, THETA, PHI),
        (COUNTS / 3, THETA, PHI),
        (COUNTS, THETA[::-1], PHI),
        (2 * np.eye(2), np.eye(2), np.eye(2)),
    ],
    ids=["one document", "all empty", "no ceiling", "negative", "perfect"],
)
def test_odd_results_still_make_a_page(tmp_path, arrays):
    tmr2.diagnose(tmr2.Fit(*arrays)).to_html(tmp_path / "report.html")
    page = re.sub(r"base64,[^\"]*", "", (tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "R²" in page
    assert not re.search(r"\bnan\b", page)
