"""The page."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import reference
import tmr2

COUNTS, THETA, PHI = reference.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)


def report(fit, folder, **options):
    """The text of the page, and its tables as rows of cells."""
    tmr2.diagnose(fit).to_html(folder / "report.html", **options)
    page = (folder / "report.html").read_text(encoding="utf-8")
    rows = (re.findall("<tr>(.*?)</tr>", table, re.S) for table in page.split("<table>")[1:])
    tables = [
        [re.findall("<td.*?>(.*?)</td>", row) for row in table if "<td" in row] for table in rows
    ]
    return " ".join(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.S).split()), tables


def test_the_page_shows_the_dense_figures(tmp_path):
    text, (topics, documents, terms, details) = report(FIT, tmp_path, title="My study")
    predicted = THETA @ PHI
    r2, error = reference.r2(COUNTS, predicted), reference.standard_error(COUNTS, predicted)
    for shown in (
        f"My study 5 topics · 40 documents · {COUNTS.sum():,} words · 60 distinct terms",
        f"R² = {r2:.3f}: the model explains {r2:.1%}",
        f"ceiling {reference.ceiling(COUNTS):.3f} baseline {reference.baseline(COUNTS):.3f}",
        f"this model {r2:.3f}",
        "interval for R² is {:.3f} to {:.3f}".format(*tmr2.diagnose(FIT).score.interval),
    ):
        assert shown in text

    partial, prevalence = reference.partial_r2(COUNTS, THETA, PHI), COUNTS.sum(axis=1) @ THETA
    assert [row[:4] for row in topics] == [
        [
            str(k),
            ", ".join(map(str, np.argsort(-PHI[k])[:10])),
            f"{prevalence[k] / COUNTS.sum():.1%}",
            f"{partial[k]:.3f}",
        ]
        for k in np.argsort(-partial)
    ]
    errors = reference.squared_errors(COUNTS, predicted)
    for table, axis in ((documents, 1), (terms, 0)):
        sizes, shares = COUNTS.sum(axis=axis), errors.sum(axis=axis) / errors.sum()
        worst = np.argsort(-shares)[:10]
        assert table == [[str(at), f"{sizes[at]:,}", f"{shares[at]:.1%}"] for at in worst]
    assert dict(details)["Standard error of R²"] == f"{error:.4f}"
    assert dict(details)["Log-likelihood"] == f"{reference.log_likelihood(COUNTS, predicted):,.1f}"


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
    ("arrays", "said", "absent"),
    [
        ((COUNTS[:1], THETA[:1], PHI), "R² is undefined: the documents", "this model"),
        ((0 * COUNTS, THETA, PHI), "The corpus has 40 empty documents", "this model"),
        ((COUNTS / 3, THETA, PHI), "The counts are fractional, so there is no", "ceiling 0."),
        ((COUNTS, THETA[::-1], PHI), "worse than their average does", "the model explains"),
        ((2 * np.eye(2), np.eye(2), np.eye(2)), "R² = 1.000: the model explains 100.0%", "worse"),
    ],
    ids=["one document", "all empty", "no ceiling", "negative", "perfect"],
)
def test_the_page_says_what_is_odd(tmp_path, arrays, said, absent):
    text, _ = report(tmr2.Fit(*arrays), tmp_path)
    assert said in text
    assert absent not in text
    assert not re.search(r"\bnan\b", text)


def test_the_page_says_that_a_score_is_predictive(tmp_path):
    found = tmr2.diagnose(FIT, 2 * COUNTS, predictive=True)
    found.to_html(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"Predictive R² = {found.score:.3f}" in page
    assert f"Perplexity, held out</td><td>{found.likelihood.perplexity:,.1f}" in page


@pytest.mark.parametrize("odd", ["\x0cpage", "\x1b[0m", "caf\udce9", "\x00", "\uffff"], ids=ascii)
def test_odd_characters_leave_the_page_and_its_pictures_well_formed(tmp_path, odd):
    counts, theta, phi = reference.random_arrays()
    fit = tmr2.Fit(counts, theta, phi, vocabulary=[f"{odd}{at}" for at in range(60)])
    tmr2.diagnose(fit).to_html(tmp_path / "report.html", title=odd)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert odd not in page
    assert ascii(odd)[1:-1] in page
    pictures = re.findall(r'svg\+xml;base64,([^"]*)', page)
    assert [ElementTree.fromstring(base64.b64decode(p)).tag[-3:] for p in pictures] == ["svg"] * 2
