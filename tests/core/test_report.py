"""The page."""

import base64
import contextlib
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import noted
import poor_fit
import reference
import tmr2

COUNTS, THETA, PHI = reference.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)


def rows_of(table):
    """The lines below a row follow its cells."""
    rows = re.split('<tr(?: class="continued")?>', table)
    cells = (re.findall("<(?:td|small|q)[^>]*>([^<]+)", row) for row in rows)
    return [[cell.strip() for cell in row if cell.strip()] for row in cells if row]


def report(fit, folder, **options):
    """The text of the page, and its tables as rows of cells."""
    tmr2.diagnose(fit).to_html(folder / "report.html", **options)
    page = (folder / "report.html").read_text(encoding="utf-8")
    tables = [rows_of(table.partition("</table>")[0]) for table in page.split("<table>")[1:]]
    return " ".join(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.S).split()), tables


def test_the_page_shows_the_dense_figures(tmp_path):
    text, (topics, partials, documents, terms, details) = report(FIT, tmp_path, title="My study")
    predicted = THETA @ PHI
    r2, error = reference.r2(COUNTS, predicted), reference.standard_error(COUNTS, predicted)
    for shown in (
        f"My study 5 topics · 40 documents · {COUNTS.sum():,} words · 60 distinct terms",
        f"In-sample R² = {r2:.3f}: the model explains {r2:.1%}",
        f"baseline {reference.baseline(COUNTS):.3f}",
        f"this model {r2:.3f}",
        "interval for R² is {:.3f} to {:.3f}".format(*tmr2.diagnose(FIT).score.interval),
    ):
        assert shown in text

    partial, prevalence = reference.partial_r2(COUNTS, THETA, PHI), COUNTS.sum(axis=1) @ THETA
    errors, baselines = (
        reference.squared_errors(COUNTS, predicted),
        reference.no_topic_errors(COUNTS),
    )
    gains = reference.gain(errors.sum(1) @ THETA, baselines.sum(1) @ THETA)
    chance, sizes = reference.chance_gain(COUNTS, THETA), np.bincount(THETA.argmax(axis=1))
    gains = (gains - chance) / (1 - chance)
    assert "ceiling" not in text
    for k, row, more in zip(np.argsort(-gains), topics, partials, strict=True):
        top_terms = list(map(str, reference.distinctive_terms(PHI, COUNTS)[k]))
        name = f"{k}: {', '.join(map(str, reference.distinctive_terms(PHI, PHI, 2)[k][:3]))}"
        assert row[:4] == [
            name,
            f"{gains[k]:.2f}",
            str(sizes[k]),
            f"{prevalence[k] / COUNTS.sum():.1%}",
        ]
        assert ", ".join(top_terms) in row
        assert more[:2] == [name, f"{partial[k]:.3f}"]
    for table, axis, prefix in ((documents, 1, "document "), (terms, 0, "")):
        sizes, shares = COUNTS.sum(axis=axis), errors.sum(axis=axis) / errors.sum()
        gains = reference.gain(errors.sum(axis), baselines.sum(axis))
        assert [row[:4] for row in table] == [
            [f"{prefix}{at}", f"{sizes[at]:,}", f"{gains[at]:.2f}", f"{shares[at]:.1%}"]
            for at in np.argsort(gains)[:10]
        ]
    assert dict(details)["Standard error of R²"] == f"{error:.4f}"
    assert dict(details)["Log-likelihood"] == f"{reference.log_likelihood(COUNTS, predicted):,.1f}"


def test_the_page_is_self_contained_and_labels_stay_text(tmp_path):
    def hostile(n):
        return [f'<script>"$\\{at}$ & 語</td>' for at in range(n)]

    fit = tmr2.Fit(
        pd.DataFrame(COUNTS, hostile(40), hostile(60)), THETA, pd.DataFrame(PHI, hostile(5))
    )
    found = tmr2.diagnose(fit)
    models = tmr2.compare(dict.fromkeys(hostile(2), fit))
    extras = {"groups": hostile(4) * 10, "texts": hostile(40), "comparison": models}
    found.to_html(tmp_path / "report.html", title="<script>", **extras)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page)
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert set(hostile(5)) <= set(texts)
    assert found.score.summary().splitlines()[0] in texts
    images = [a[name] for _, a in tags for name in ("src", "srcset") if name in a]
    assert len(images) == 6
    for image in images:
        assert b"<script" not in base64.b64decode(image.removeprefix("data:image/svg+xml;base64,"))


@pytest.mark.parametrize(
    ("arrays", "said", "absent", "warning"),
    [
        (
            (COUNTS[:1], THETA[:1], PHI),
            "R² is undefined: the documents",
            "this model",
            "undefined-r2",
        ),
        (
            (0 * COUNTS, THETA, PHI),
            "The corpus has 40 empty documents",
            "this model",
            "undefined-r2",
        ),
        (
            (COUNTS / 3, THETA, PHI),
            "The counts are not whole numbers",
            "ceiling",
            "fractional-counts",
        ),
        (
            (COUNTS, THETA[::-1], PHI),
            "worse than their average does",
            "the model explains",
            "poor-fit",
        ),
        (
            (2 * np.eye(2), np.eye(2), np.eye(2)),
            "R² = 1.000: the model explains 100.0%",
            "worse",
            None,
        ),
    ],
    ids=["one document", "all empty", "fractions", "negative", "perfect"],
)
def test_the_page_says_what_is_odd(tmp_path, arrays, said, absent, warning):
    with noted.warns(warning) if warning else contextlib.nullcontext():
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
    assert "In-sample" not in page


def test_texts_are_quoted_only_if_given_and_beside_their_documents(tmp_path):
    report(FIT, tmp_path)
    assert "<q>" not in (tmp_path / "report.html").read_text("utf-8")
    texts = pd.Series([f"Text number {at}." for at in range(40)], range(100, 140))[::-1]
    fit = tmr2.Fit(pd.DataFrame(COUNTS, range(100, 140)), THETA, PHI)
    _, (topics, _, documents, *_) = report(fit, tmp_path, texts=texts)
    assert [row[-1] for row in documents] == [
        f"Text number {int(row[0][9:]) - 100}." for row in documents
    ]
    typical = [THETA[:, int(row[0].partition(":")[0])].argmax() for row in topics]
    assert [row[-1] for row in topics] == [f"Text number {at}." for at in typical]


def test_of_many_topics_those_in_between_are_folded(tmp_path):
    fit = tmr2.Fit(*reference.random_arrays(n_documents=200, n_topics=35))
    text, (best, between, worst, *_) = report(fit, tmp_path)
    ranked = tmr2.diagnose(fit).topics["gain"].sort_values(ascending=False).index
    assert [int(row[0].partition(":")[0]) for row in best + between + worst] == ranked.tolist()
    assert "The 15 topics in between" in text


def test_the_sections_of_a_study(tmp_path):
    def train(k, documents, seed):
        return tmr2.Fit(documents, reference.infer(documents, PHI[:k], 0.1), PHI[:k])

    models = {"all": train(5, 2 * COUNTS, 0), "few": train(4, 2 * COUNTS, 0)}
    study = {
        "groups": ["odd", "even"] * 20,
        "comparison": tmr2.compare(models, COUNTS, predictive=True),
        "sweep": tmr2.sweep(train, COUNTS, [4, 5], heldout_share=0.5),
    }
    text, (comparison, sweep, *_, groups, _) = report(FIT, tmp_path, **study)
    by_group = tmr2.diagnose(FIT).by(study["groups"])["gain"]
    assert {row[0]: row[3] for row in groups} == by_group.map("{:.3f}".format).to_dict()
    assert [row[2] for row in comparison] == [f"{x:.3f}" for x in study["comparison"]["r2"]]
    assert "all predicts best. Its lead is beyond chance." in text
    assert [row[0] for row in sweep] == ["4 topics", "5 topics (recommended)"]


@pytest.mark.parametrize("name", ["comparison", "sweep", "groups", "texts"])
def test_a_wrong_section_leaves_the_old_page(tmp_path, name):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(tmr2.InputError):
        report(FIT, tmp_path, **{name: [1, 2]})
    assert (tmp_path / "report.html").read_text() == "old"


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


def with_topics(phi, fails_at=None):
    def train(documents, seed):
        if seed == fails_at:
            raise MemoryError
        return tmr2.Fit(documents, reference.infer(documents, phi, 0.1), phi)

    return train


FLAT = np.full((1, 60), 1 / 60)
MANY = tmr2.sample(np.tile(THETA, (5, 1)), PHI, 20, seed=0).toarray()


@pytest.mark.parametrize(
    ("methods", "said"),
    [
        (
            {"true": with_topics(PHI, fails_at=1), "flat": with_topics(FLAT)},
            "true predicts best where it could be fitted, but it failed in some folds, so the gaps "
            "are to flat. The lead of true over flat is beyond chance.",
        ),
        (
            {"flat": with_topics(FLAT, fails_at=1), "true": with_topics(PHI)},
            "true predicts best. Its lead is beyond chance.",
        ),
        (
            {"twin": with_topics(PHI, 1), "true": with_topics(PHI), "flat": with_topics(FLAT)},
            "true predicts best. These documents cannot tell true from twin.",
        ),
        (
            {"one": with_topics(FLAT), "other": with_topics(FLAT)},
            "None of them predicts better than no topics.",
        ),
    ],
    ids=["the better failed", "the worse failed", "a twin failed", "no gain"],
)
def test_the_verdict_is_true_of_its_table(methods, said, tmp_path):
    has_failure = "true" in methods
    with noted.warns("fit-failed") if has_failure else contextlib.nullcontext():
        table = poor_fit.cross_validate(methods, MANY, documents="new")
    text, _ = report(FIT, tmp_path, comparison=table)
    assert said in text.partition("In-sample means")[0]  # at the top
    assert ("Gap to the best" in text) == (table["difference"].max() == 0)


def test_no_winner_is_named_among_models_with_other_counts(tmp_path):
    models = {"a": (FIT, 2 * COUNTS), "b": (FIT, 3 * COUNTS)}
    with noted.warns("different-counts"):
        table = tmr2.compare(models, predictive=True, vocabulary="own")
    assert "do not tell which is best" in report(FIT, tmp_path, comparison=table)[0]


def test_a_sweep_whose_best_number_failed_in_one_fold():
    def train(k, documents, seed):
        return with_topics(
            PHI[:k] if k <= 5 else np.repeat(FLAT, k, axis=0), 0 if k == 5 else None
        )(documents, seed)

    with pytest.warns(tmr2.ScoreWarning):
        found = tmr2.sweep(train, MANY, [2, 5, 9], folds=4, documents="new")
    assert found.recommended == 5
    assert found.table["difference"].max() == 0


def test_a_label_that_is_a_whole_text_is_cut_short(tmp_path):
    texts = [f"Patient {at} " + "reports a mild rash and " * 5 + "quarrington" for at in range(40)]
    text, _ = report(tmr2.Fit(pd.DataFrame(COUNTS, texts), THETA, PHI), tmp_path)
    assert "Patient" in text
    assert "quarrington" not in text
