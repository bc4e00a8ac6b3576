"""`labels=`: the agreement of topics with labels that the user has, and each topic's purity."""

import math
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import tomotopy
from pytest import approx
from sklearn.decomposition import NMF
from sklearn.metrics import adjusted_mutual_info_score

import formulas
import noted
import poor_fit
import tmr2
from junk import JUNK

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=120, n_terms=150, n_topics=4)
COUNTS[7] = 0
FIT = tmr2.Fit(COUNTS, THETA, PHI)
TOP = np.where(COUNTS.any(axis=1), THETA.argmax(axis=1), -1)
SUBJECTS = np.array(["art", "law", "tax", "law"])[THETA.argmax(axis=1)]
IDS = [f"d{at}" for at in range(120)]
TABLE = pd.DataFrame(COUNTS, IDS)
SOME = np.arange(120) % 3 > 0


def test_diagnose_equals_the_dense_computation():
    found = tmr2.diagnose(FIT, labels=SUBJECTS)
    assert found.label_agreement == approx(adjusted_mutual_info_score(SUBJECTS, TOP))
    by_label = pd.DataFrame(THETA)[TOP >= 0].groupby(SUBJECTS[TOP >= 0]).sum()
    assert found.topics["purity"].tolist() == approx((by_label.max() / by_label.sum()).tolist())
    assert found.topics["commonest_label"].tolist() == ["art", "law", "tax", "law"]
    assert f"labels is {found.label_agreement:.2f}, on 120 documents" in found.summary()
    assert f"their top topics was {found.label_agreement:.3f}" in found.methods()


def test_without_labels_there_is_no_trace_of_them():
    found = tmr2.diagnose(FIT)
    assert math.isnan(found.label_agreement)
    assert not {"purity", "commonest_label"} & set(found.topics)
    assert "label_agreement" not in tmr2.cross_validate({"nmf": nmf()}, COUNTS, folds=2)
    assert "label_agreement" not in tmr2.sweep(nmf(), COUNTS, [4]).table


@pytest.mark.parametrize(
    "labels",
    [
        np.where(SOME, SUBJECTS, None),
        np.where(SOME, SUBJECTS, " ").tolist(),
        pd.Series(SUBJECTS, IDS, "category").where(SOME),
        pd.Series(SUBJECTS, IDS, "string").where(SOME)[::-1],
        pd.Series(SUBJECTS, IDS)[SOME].sample(frac=1, random_state=0),
        pd.DataFrame({"id": IDS, "subject": SUBJECTS})[SOME].reset_index(drop=True),
    ],
)
@pytest.mark.parametrize("drop_empty", [False, True])
def test_labels_for_some_documents(labels, drop_empty):
    found = tmr2.diagnose(tmr2.Fit(TABLE, THETA, PHI), labels=labels, drop_empty=drop_empty)
    counted = SOME & ((TOP >= 0) | (not drop_empty))
    assert found.label_agreement == approx(
        adjusted_mutual_info_score(SUBJECTS[counted], TOP[counted])
    )
    shares = THETA[SOME & (TOP >= 0), 0]
    is_art = SUBJECTS[SOME & (TOP >= 0)] == "art"
    assert found.topics.loc[0, "purity"] == approx(shares[is_art].sum() / shares.sum())
    assert noted.has(found, "partly-labelled", n_labelled=80, n_documents=120)


def test_a_topic_without_labelled_documents_has_no_purity():
    clusters = THETA.argmax(axis=1)
    labels = np.where(clusters == 2, np.nan, clusters + 10)
    found = tmr2.diagnose(tmr2.Fit.from_clusters(COUNTS, clusters), labels=labels, drop_empty=True)
    for result in (found, pickle.loads(pickle.dumps(found))):
        assert result.label_agreement == approx(1)
        assert repr(result.topics["commonest_label"].tolist()) == "[10, 11, None, 13]"
        assert result.topics["purity"].tolist() == approx([1, 1, math.nan, 1], nan_ok=True)


def test_predictive_diagnostics_use_their_own_top_topics():
    found = tmr2.diagnose(FIT, 2 * COUNTS, predictive=True, labels=SUBJECTS)
    top = found.documents["top_topic"].fillna(-1)
    assert found.label_agreement == approx(adjusted_mutual_info_score(SUBJECTS, top))


def nmf(k=4, seed=0):
    return NMF(k, max_iter=2000, init="random", random_state=seed)


@pytest.mark.parametrize("has_label", [np.ones(120, bool), SOME])
def test_refits_are_judged_by_their_own_top_topics(has_label):
    fits = {}

    def train(documents, seed):
        return fits.setdefault(tuple(documents.index), nmf(seed=seed).fit(documents))

    corpus, keywords = pd.DataFrame(COUNTS), {"labels": pd.Series(SUBJECTS)[has_label], "folds": 3}
    table = tmr2.cross_validate({"nmf": train}, corpus, **keywords)
    values, sizes = [], []
    for training, model in fits.items():
        rows = np.intersect1d(np.flatnonzero(has_label), training)
        theta = model.transform(COUNTS[rows]) * model.components_.sum(axis=1)
        top = np.where(COUNTS[rows].any(axis=1), theta.argmax(axis=1), -1)
        values.append(adjusted_mutual_info_score(SUBJECTS[rows], top))
        sizes.append(len(rows))
    expected = np.average(values, weights=sizes)
    assert 0.3 < expected == approx(table.loc["nmf", "label_agreement"])
    swept = tmr2.sweep(lambda k, documents, seed: train(documents, seed), corpus, [4], **keywords)
    assert swept.table.loc[4, "label_agreement"] == approx(expected)

    verdict = tmr2.evaluate(train, corpus, **keywords)
    assert f"on {has_label.sum()} documents" in verdict.summary()
    own = tmr2.diagnose(fits[tuple(range(120))], corpus, labels=keywords["labels"])
    assert verdict.label_agreement == own.label_agreement
    assert verdict.topics["purity"].tolist() == approx(own.topics["purity"].tolist())


@pytest.mark.parametrize("folds", [3, 0.2])
def test_clusters_that_are_the_labels_agree_fully(folds):
    counts, theta, _ = formulas.random_arrays(n_documents=300, n_terms=150, length=5)
    fit = tmr2.Fit.from_clusters(counts, labels := theta.argmax(axis=1))
    keywords = {"labels": labels, "folds": folds, "drop_empty": True}
    assert tmr2.evaluate(fit, **keywords).label_agreement == approx(1)
    assert tmr2.cross_validate({"fit": fit}, **keywords)["label_agreement"].tolist() == approx([1])


def test_a_supervised_model_gains_nothing_by_the_labels_that_it_saw():
    noise = np.random.default_rng(0).integers(3, size=120)
    tokens = [np.repeat(np.arange(150), row).astype(str).tolist() or ["0"] for row in COUNTS]
    model = tomotopy.PLDAModel(seed=0)
    for words, label in zip(tokens, noise, strict=True):
        model.add_doc(words, labels=[str(label)])
    model.train(20, workers=1)
    assert poor_fit.diagnose(model, tokens, labels=noise).label_agreement == approx(1)
    verdict = poor_fit.evaluate(model, tokens, labels=noise)
    table = poor_fit.cross_validate({"plda": model}, tokens, labels=noise)
    assert abs(verdict.label_agreement) < 0.1
    assert table["label_agreement"].tolist() == [verdict.label_agreement]
    assert "on 120 held-out documents" in verdict.summary()
    assert "when held out" in verdict.methods()


def test_a_fit_of_reordered_documents_is_judged_by_the_held_out_ones():
    def train(documents, seed):
        return tmr2.Fit(documents[::-1], formulas.infer(documents[::-1], PHI, 0.1), PHI)

    halves = np.split(np.arange(120), 2)
    table = tmr2.cross_validate({"fit": train}, COUNTS, labels=SUBJECTS, folds=[halves])
    top = np.where(TOP < 0, -1, formulas.infer(COUNTS, PHI, 0.05).argmax(axis=1))[60:]
    assert table.loc["fit", "label_agreement"] == approx(
        adjusted_mutual_info_score(SUBJECTS[60:], top)
    )


def test_labels_change_no_other_figure_and_chance_agrees_by_zero():
    shuffled = np.random.default_rng(0).permutation(SUBJECTS)
    plain, found = (tmr2.sweep(nmf(), COUNTS, [2, 4], folds=2, labels=x) for x in (None, shuffled))
    pd.testing.assert_frame_equal(found.table.drop(columns="label_agreement"), plain.table)
    assert found.table["label_agreement"].abs().max() < 0.05


def test_folds_with_too_few_labels_give_a_warning_and_no_figure():
    labels = [*"aab", *[None] * 117]
    with noted.warns("few-labels"):
        table = tmr2.cross_validate(
            {"nmf": nmf()}, COUNTS, labels=labels, groups=np.arange(120) % 2, folds=2
        )
    assert math.isnan(table.loc["nmf", "label_agreement"])


def test_the_report_shows_them_as_text(tmp_path):
    labels = np.where(SUBJECTS == "art", "<b>art</b>", SUBJECTS)
    verdict = tmr2.evaluate(nmf().fit(COUNTS), COUNTS, labels=labels, folds=2)
    table = tmr2.cross_validate({"two": nmf(2), "four": nmf()}, COUNTS, labels=labels, folds=2)
    swept = tmr2.sweep(nmf(), COUNTS, [3], labels=labels)
    verdict.to_html(path := tmp_path / "report.html", comparison=table, sweep=swept)
    page = path.read_text(encoding="utf-8")
    purity = verdict.topics.set_index("commonest_label").loc["<b>art</b>", "purity"]
    assert f"Most common label: &lt;b&gt;art&lt;/b&gt; ({purity:.0%})" in page
    assert f"Agreement with the given labels is {verdict.label_agreement:.2f}" in page
    figures = [*table["label_agreement"], *swept.table["label_agreement"]]
    assert re.findall('"Label agreement">([^<]*)', page) == [f"{x:.2f}" for x in figures]
    assert "&lt;b&gt;art" in verdict._repr_html_()


@pytest.mark.parametrize(
    ("corpus", "labels", "message"),
    [
        (COUNTS, SUBJECTS[1:], "has 119 values, but needs one for each .* Use None for documents"),
        (COUNTS, pd.Series(SUBJECTS)[SOME], "has 80 values, but needs one for each"),
        (COUNTS, pd.Series(SUBJECTS)[::-1], "numbers the documents out of order"),
        (TABLE, pd.Series(SUBJECTS[:3], ["d1", "d2", "x"]), "does not name each"),
        (TABLE, pd.Series(SUBJECTS[:3], ["d1", "d2", "d2"]), "does not name each"),
        (COUNTS, IDS, "one value that two documents share"),
        (COUNTS, ["a"] * 120, "two different values"),
        (COUNTS, [None] * 120, "two different values"),
        (COUNTS, [["a", "b"]] * 120, "labels must have one label for each document"),
    ],
)
def test_bad_labels_are_refused_before_any_fit(corpus, labels, message):
    for call in (
        lambda: tmr2.diagnose(tmr2.Fit(corpus, THETA, PHI), labels=labels),
        lambda: tmr2.evaluate(pytest.fail, corpus, labels=labels),
        lambda: tmr2.cross_validate({"a": pytest.fail}, corpus, labels=labels),
        lambda: tmr2.sweep(pytest.fail, corpus, [2], labels=labels),
    ):
        with pytest.raises(tmr2.InputError, match=message):
            call()


def test_junk():
    for value in (value for value in JUNK if value is not None):
        with pytest.raises(tmr2.InputError):
            tmr2.diagnose(FIT, labels=value)


def test_a_registered_function_keeps_its_own_keyword():
    class Clusterer: ...

    tmr2.register(Clusterer, lambda model, corpus, labels: tmr2.Fit.from_clusters(corpus, labels))
    found = tmr2.diagnose(Clusterer(), COUNTS, labels=THETA)
    assert found.score == approx(tmr2.score(tmr2.Fit.from_clusters(COUNTS, THETA)))


def test_shares_that_differ_by_rounding_go_to_the_earlier_topic():
    theta = [[0.5, 0.5 + 1e-15], [0.5 + 1e-15, 0.5], [0.5, 0.5 + 1e-6]]
    fit = tmr2.Fit([[3, 1], [1, 3], [1, 9]], theta, [[0.6, 0.4], [0.1, 0.9]], normalize="rows")
    assert poor_fit.diagnose(fit).documents["top_topic"].tolist() == [0, 0, 1]


def test_rounding_does_not_decide_for_held_out_texts_of_two_words():
    """Each word has one topic, so a text with words of two topics is an exact tie."""
    rng = np.random.default_rng(0)
    phi = np.kron(np.eye(4), np.ones(50)) * rng.uniform(0.1, 1, 200)
    pairs = np.unique(np.sort(rng.choice(200, (300, 2))), axis=0)
    counts = np.eye(200)[pairs].sum(axis=1)

    def train(documents, seed):
        theta = documents @ (phi > 0).T
        return tmr2.Fit(documents[1:], theta[1:], phi, normalize="rows")

    keywords = {"labels": pairs[:, 0] // 50, "folds": 2, "documents": "new"}
    table = poor_fit.cross_validate({"fixed": train}, counts, **keywords)
    assert table.loc["fixed", "label_agreement"] == approx(1)
