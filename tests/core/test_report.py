"""The page."""

import base64
import contextlib
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from gensim.models import LdaModel

import formulas
import noted
import poor_fit
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)


def rows_of(table):
    """The lines below a row follow its cells."""
    rows = re.split('<tr(?: class="continued")?>', table)
    cells = (re.findall("<(?:td|small|q)[^>]*>([^<]+)", row) for row in rows)
    return [[cell.strip() for cell in row if cell.strip()] for row in cells if row]


def text_of(page):
    return " ".join(re.sub("<style>.*</style>|<[^>]*>", " ", page, flags=re.S).split())


def page_of(found, folder, **options):
    found.to_html(folder / "report.html", **options)
    return (folder / "report.html").read_text(encoding="utf-8")


def report(fit, folder, **options):
    """The text of the page, and its tables as rows of cells."""
    page = page_of(tmr2.diagnose(fit), folder, **options)
    tables = [rows_of(table.partition("</table>")[0]) for table in page.split("<table>")[1:]]
    return text_of(page), tables


def cards_of(page):
    """The text of each topic's card, by the topic's name."""
    cards = re.findall("<article>(.*?)</article>", page, flags=re.S)
    return {re.search("<span>(.*?)</span>", card)[1]: text_of(card) for card in cards}


def name_of(k):
    return f"{k}: {', '.join(map(str, formulas.distinctive_terms(PHI, PHI, 2)[k][:3]))}"


def test_the_page_shows_the_dense_figures(tmp_path):
    text, (details, topics, documents, terms) = report(FIT, tmp_path, title="My study")
    predicted = THETA @ PHI
    r2, error = formulas.r2(COUNTS, predicted), formulas.standard_error(COUNTS, predicted)
    for shown in (
        "My study 5 topics · 40 documents",
        f"{COUNTS.sum():,} tokens over a vocabulary of 60 terms",
        f"In-sample R² = {r2:.3f}: the model explains {r2:.1%}",
        f"baseline {formulas.baseline(COUNTS):.3f}",
        f"this model {r2:.3f}",
        "interval for R² is {:.3f} to {:.3f}".format(*tmr2.diagnose(FIT).score.interval),
    ):
        assert shown in text

    partial, shares = formulas.partial_r2(COUNTS, THETA, PHI), THETA.mean(axis=0)
    errors, baselines = (
        formulas.squared_errors(COUNTS, predicted),
        formulas.no_topic_errors(COUNTS),
    )
    gains = formulas.gain(errors.sum(1) @ THETA, baselines.sum(1) @ THETA)
    chance, sizes = formulas.chance_gain(COUNTS, THETA), np.bincount(THETA.argmax(axis=1))
    gains, by_size = (gains - chance) / (1 - chance), np.argsort(-shares)
    assert "ceiling" not in text
    assert " ".join(f"{name_of(k)} {shares[k]:.1%}" for k in by_size) in text  # the bars
    cards = cards_of((tmp_path / "report.html").read_text("utf-8"))
    for k, row, card in zip(by_size, topics, cards.values(), strict=True):
        words = ", ".join(map(str, np.argsort(-PHI[k])[:10]))
        assert card.startswith(f"{name_of(k)} {shares[k]:.1%} {words}")
        assert f"Top topic of {sizes[k]} documents" in card
        assert [*row[:2], row[-1]] == [name_of(k), f"{gains[k]:.2f}", f"{partial[k]:.3f}"]
    for table, axis, prefix in ((documents, 1, "document "), (terms, 0, "")):
        sizes, shares = COUNTS.sum(axis=axis), errors.sum(axis=axis) / errors.sum()
        gains = formulas.gain(errors.sum(axis), baselines.sum(axis))
        assert [row[:4] for row in table] == [
            [f"{prefix}{at}", f"{sizes[at]:,}", f"{gains[at]:.2f}", f"{shares[at]:.1%}"]
            for at in np.argsort(gains)[:10]
        ]
    assert dict(details)["Standard error of R²"] == f"{error:.4f}"
    assert dict(details)["Log-likelihood"] == f"{formulas.log_likelihood(COUNTS, predicted):,.1f}"


def test_the_top_has_one_figure_the_next_step_and_no_settings(tmp_path):
    counts = tmr2.simulate(n_documents=200, n_terms=300, n_topics=6, alpha=0.1, seed=0).counts
    model = LdaModel(formulas.bags(counts), 6, iterations=3, random_state=0)
    found, sweep = poor_fit.evaluate(model, counts, folds=2), tmr2.sweep(model, counts, [2, 6])
    comparison = poor_fit.cross_validate({"this": model}, counts, folds=3)
    text = text_of(page_of(found, tmp_path, sweep=sweep, comparison=comparison))
    top = text.partition("The topics by size")[0]
    figures = found.score.relative_gain, *found.score._relative_interval, 0.95, 1
    assert {*re.findall(r"[\d.]+%", top)} == {f"{figure:.0%}" for figure in figures}
    assert "Look for a better model: tmr2.improve" in top.partition("What to do next")[2]
    assert "Relative gain" not in text
    assert "iterations = 3" in text.partition("Methods and settings")[2]
    assert "iterations" not in text.partition("Methods and settings")[0]


def test_outliers_have_their_share_and_each_doubt_is_on_its_card(tmp_path):
    true = tmr2.simulate(n_documents=400, n_terms=300, n_topics=3, alpha=0.01, length=20, seed=0)
    labels = true.theta.argmax(axis=1)
    labels[:100], labels[100:130] = -1, 7
    labels[300:][labels[300:] == 0] = 8
    found = tmr2.evaluate(tmr2.Fit.from_clusters(true.counts, labels))
    page = page_of(found, tmp_path, names={0: "First", 1: "Good", 7: "Random", "8": "Twin"})
    assert "25.0% of the documents are outliers" in text_of(page)
    cards = cards_of(page)
    assert list(cards)[-1] == "Outliers"
    assert "Weak: " in cards["7: Random"]
    marked = re.findall('<li class="doubtful"><span class="name">([^<]*)', page)
    assert ("7: Random" in marked, "1: Good" in marked) == (True, False)
    assert "Near-duplicate of “0: First”" in cards["8: Twin"]
    assert not re.search("Weak|Hard to read|Unstable|duplicate", cards["1: Good"])


def test_the_users_names_replace_the_labels_everywhere(tmp_path):
    found, names = tmr2.diagnose(FIT), {k: f"Name {k}" for k in range(5)}
    page = page_of(found, tmp_path, names=names, groups=[*"ab" * 20])
    images = re.findall(r'svg\+xml;base64,([^"]*)', page)
    pictures = b"".join(map(base64.b64decode, images)).decode()
    for k, label in found.topics["label"].items():
        assert label not in re.sub('<p class="words">.*|Used more than[^<]*', "", page + pictures)
        assert f"{k}: Name {k}" in pictures
    assert found.topics.loc[0, "label"] == name_of(0)[3:]


@pytest.mark.parametrize("n_groups", [4, 20])
def test_a_card_has_its_shares_by_group_and_its_mean_label(tmp_path, n_groups):
    groups, stars = np.arange(40) % n_groups + 2000, np.arange(40) % 5 + 1
    page = page_of(tmr2.diagnose(FIT, labels=stars), tmp_path, groups=iter(groups))
    assert "The mean label of all documents is 3.00." in text_of(page)
    for k in range(5):
        card = page.partition(f"><span>{name_of(k)}")[2].partition("</article>")[0]
        assert f"Mean label: {stars @ THETA[:, k] / THETA[:, k].sum():.2f}" in card
        for group in {*groups}:
            assert f"{group}: {THETA[groups == group, k].mean():.1%}" in card


def test_a_topic_of_stop_words_also_shows_its_distinctive_words(tmp_path):
    labels = THETA.argmax(axis=1)
    counts, terms = np.c_[COUNTS, np.full((40, 10), 90)], [*range(60), *"abcdefghij"]
    found = poor_fit.diagnose(tmr2.Fit.from_clusters(counts, labels, vocabulary=terms))
    cards = cards_of(page_of(found, tmp_path)).values()
    assert all("a, b, c" in card and "Distinctive words: " in card for card in cards)
    assert "Distinctive words: " not in report(FIT, tmp_path)[0]


def test_topics_with_one_name_stay_apart(tmp_path):
    found = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, pd.DataFrame(PHI, [*"aabac"])))
    cards = cards_of(page_of(found, tmp_path, groups=[*"xy" * 20]))
    assert sorted(cards) == ["a", "a (2)", "a (3)", "b", "c"]


def test_the_page_is_self_contained_and_labels_stay_text(tmp_path):
    def hostile(n):
        return [f'<script>"$\\{at}$ & 語</td>' for at in range(n)]

    fit = tmr2.Fit(
        pd.DataFrame(COUNTS, hostile(40), hostile(60)), THETA, pd.DataFrame(PHI, hostile(5))
    )
    found = tmr2.diagnose(fit)
    models = tmr2.compare(dict.fromkeys(hostile(2), fit))
    extras = {"groups": hostile(4) * 10, "texts": hostile(40), "comparison": models}
    extras["names"] = {hostile(1)[0]: hostile(9)[-1]}
    found.to_html(tmp_path / "report.html", title="<script>", **extras)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page)
    assert not {"script", "link", "a"} & {tag for tag, _ in tags}
    assert {*hostile(5)[1:], f"{hostile(1)[0]}: {hostile(9)[-1]}"} <= set(texts)
    assert found.score.summary().splitlines()[0] in texts
    images = [a[name] for _, a in tags for name in ("src", "srcset") if name in a]
    assert len(images) == 8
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
            "The counts are not integers",
            "ceiling",
            "fractional-counts",
        ),
        (
            (COUNTS, THETA[::-1], PHI),
            "worse than the average document does",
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
    _, (_, _, documents, *_) = report(fit, tmp_path, texts=texts)
    assert [row[-1] for row in documents] == [
        f"Text number {int(row[0][9:]) - 100}." for row in documents
    ]
    cards = cards_of((tmp_path / "report.html").read_text("utf-8"))
    for k in range(5):
        typical = np.argsort(-THETA[:, k])[:3]
        quotes = " ".join(f"Text number {at}. (document {100 + at})" for at in typical)
        assert quotes in cards[name_of(k)]


def test_of_many_topics_the_smaller_ones_are_folded(tmp_path):
    counts, theta, phi = formulas.random_arrays(n_documents=200, n_topics=35)
    page = page_of(tmr2.diagnose(tmr2.Fit(counts, theta, phi)), tmp_path)
    first, rest = map(cards_of, page.split("<details><summary>15 more"))
    ranked = np.argsort(-theta.mean(axis=0)).tolist()
    assert [int(name.partition(":")[0]) for name in [*first, *rest]] == ranked
    assert len(first) == 20


@pytest.mark.parametrize("names", [{9: "Nine"}, {0: ""}, {0: 3}])
def test_a_name_must_be_a_text_for_a_topic_of_the_model(tmp_path, names):
    with pytest.raises(tmr2.InputError, match=r"^names "):
        report(FIT, tmp_path, names=names)


def test_the_sections_of_a_study(tmp_path):
    def train(k, documents, seed):
        return tmr2.Fit(documents, formulas.infer(documents, PHI[:k], 0.1), PHI[:k])

    models = {"all": train(5, 2 * COUNTS, 0), "few": train(4, 2 * COUNTS, 0)}
    study = {
        "groups": ["odd", "even"] * 20,
        "comparison": tmr2.compare(models, COUNTS, predictive=True),
        "sweep": tmr2.sweep(train, COUNTS, [4, 5], heldout_share=0.5),
    }
    text, (comparison, sweep, *_, groups) = report(FIT, tmp_path, **study)
    by_group = tmr2.diagnose(FIT).by(study["groups"])["gain"]
    assert {row[0]: row[3] for row in groups} == by_group.map("{:.3f}".format).to_dict()
    assert [row[2] for row in comparison] == [f"{x:.3f}" for x in study["comparison"]["r2"]]
    assert "all predicts best. Its lead is statistically significant." in text
    assert [row[0] for row in sweep] == ["4 topics", "5 topics (recommended)"]


@pytest.mark.parametrize("name", ["comparison", "sweep", "groups", "texts", "names"])
def test_a_wrong_section_leaves_the_old_page(tmp_path, name):
    (tmp_path / "report.html").write_text("old")
    with pytest.raises(tmr2.InputError):
        report(FIT, tmp_path, **{name: [1, 2]})
    assert (tmp_path / "report.html").read_text() == "old"


@pytest.mark.parametrize("odd", ["\x0cpage", "\x1b[0m", "caf\udce9", "\x00", "\uffff"], ids=ascii)
def test_odd_characters_leave_the_page_and_its_pictures_well_formed(tmp_path, odd):
    counts, theta, phi = formulas.random_arrays()
    fit = tmr2.Fit(counts, theta, phi, vocabulary=[f"{odd}{at}" for at in range(60)])
    tmr2.diagnose(fit).to_html(tmp_path / "report.html", title=odd)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert odd not in page
    assert ascii(odd)[1:-1] in page
    pictures = re.findall(r'svg\+xml;base64,([^"]*)', page)
    assert [ElementTree.fromstring(base64.b64decode(p)).tag[-3:] for p in pictures] == ["svg"] * 4


def with_topics(phi, fails_at=None):
    def train(documents, seed):
        if seed == fails_at:
            raise MemoryError
        return tmr2.Fit(documents, formulas.infer(documents, phi, 0.1), phi)

    return train


FLAT = np.full((1, 60), 1 / 60)
MANY = tmr2.sample(np.tile(THETA, (5, 1)), PHI, 20, seed=0).toarray()


@pytest.mark.parametrize(
    ("methods", "said"),
    [
        (
            {"true": with_topics(PHI, fails_at=1), "flat": with_topics(FLAT)},
            "true predicts best where it could be fitted, but it failed in some folds, so the "
            "differences are measured from flat. The lead of true over flat is statistically "
            "significant.",
        ),
        (
            {"flat": with_topics(FLAT, fails_at=1), "true": with_topics(PHI)},
            "true predicts best. Its lead is statistically significant.",
        ),
        (
            {"twin": with_topics(PHI, 1), "true": with_topics(PHI), "flat": with_topics(FLAT)},
            "true predicts best. The difference between true and twin is not significant.",
        ),
        (
            {"one": with_topics(FLAT), "other": with_topics(FLAT)},
            "None of the models predicts better than a model with no topics.",
        ),
    ],
    ids=["the better failed", "the worse failed", "a twin failed", "no gain"],
)
def test_the_verdict_is_true_of_its_table(methods, said, tmp_path):
    has_failure = "true" in methods
    with noted.warns("fit-failed") if has_failure else contextlib.nullcontext():
        table = poor_fit.cross_validate(methods, MANY, documents="new")
    text, _ = report(FIT, tmp_path, comparison=table)
    assert said in text.partition("The topics by size")[0]  # at the top
    assert ("Difference from the best" in text) == (table["difference"].max() == 0)


def test_no_winner_is_named_among_models_with_other_counts(tmp_path):
    models = {"a": (FIT, 2 * COUNTS), "b": (FIT, 3 * COUNTS)}
    with noted.warns("different-counts"):
        table = tmr2.compare(models, predictive=True, vocabulary="own")
    assert "do not show which is best" in report(FIT, tmp_path, comparison=table)[0]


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
