"""`Diagnostics.by`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import formulas
import poor_fit
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=300)
COUNTS[7] = 0
LABELS = np.array(list("abcde"))[THETA.argmax(axis=1)]
IDS = [f"d{at}" for at in range(300)]
TERMS = [f"t{at}" for at in range(60)]
PLAIN = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI))
NAMED = tmr2.diagnose(tmr2.Fit(pd.DataFrame(COUNTS, IDS), THETA, PHI))


def tokens(counts):
    return [np.repeat(TERMS, row).tolist() for row in counts]


@pytest.mark.parametrize("predictive", [False, True])
def test_figures_equal_the_dense_computation_and_add_up(predictive):
    found, predicted, factor = PLAIN, THETA @ PHI, 1
    if predictive:
        found = tmr2.diagnose(tmr2.Fit(COUNTS[:2], THETA[:2], PHI), COUNTS, predictive=True)
        predicted = formulas.predict(COUNTS, PHI, formulas.term_folds(range(60)))
        factor = 300 / 299
    errors = formulas.calibrated_errors if predictive else formulas.squared_errors
    r = errors(COUNTS, predicted).sum(1)
    t = formulas.squared_spread(COUNTS).sum(1) * factor
    b = formulas.no_topic_errors(COUNTS, predictive).sum(1)
    table = found.by(LABELS)
    assert table.index.tolist() == list("abcde")
    for k, (label, row) in enumerate(table.iterrows()):
        own = label == LABELS
        assert (row["n_documents"], row["n_tokens"]) == (own.sum(), COUNTS[own].sum())
        assert row["r2"] == approx(1 - r[own].sum() / t[own].sum(), abs=1e-8)
        assert row["gain"] == approx(1 - r[own].sum() / b[own].sum(), abs=1e-8)
        high, low = 1 - formulas.ratio_interval(r[own & (b > 0)], b[own & (b > 0)], 4000)
        assert [row["gain_low"], row["gain_high"]] == approx([low, high], abs=0.1 * (high - low))
        assert row["leading_topics"][0] == k
    assert table["ss_resid"].sum() == approx(found.score.ss_resid, rel=1e-12)
    assert table["ss_total"].sum() == approx(found.score.ss_total, rel=1e-12)


def test_small_and_large_random_groups_score_alike():
    found = tmr2.diagnose(tmr2.simulate(n_documents=5000, n_terms=500, n_topics=10, seed=0))
    small, large = (found.by(np.arange(5000) // size).mean(numeric_only=True) for size in (5, 500))
    assert small[["r2", "gain"]].tolist() == approx(large[["r2", "gain"]].tolist(), abs=0.02)


def test_a_new_subject_shows_in_its_month():
    model = tmr2.Fit(COUNTS[:2], THETA[:2], PHI, vocabulary=TERMS)
    strange = formulas.random_arrays(seed=1, n_documents=100)[0]
    documents = tokens(COUNTS[100:]) + [[*d, "virus", "virus", "mask"] for d in tokens(strange)]
    months = pd.period_range("2020-01", periods=3, freq="M").repeat(100)
    found = tmr2.diagnose(model, documents, predictive=True)
    table = found.by(months)
    assert table["gain_high"].iloc[2] < table["gain_low"].iloc[:2].min()
    assert table["unknown_share"].tolist() == approx([0, 0, 300 / (300 + strange.sum())])
    assert list(found.unknown_terms["count"].items()) == [("virus", 200), ("mask", 100)]
    assert found.unknown_terms.index.name == "term"
    line = tmr2.plot.groups(table).lines[0]
    assert list(line.get_ydata()) == table["gain"].tolist()


def test_unknown_columns_of_a_table_count_for_their_rows():
    counts = pd.DataFrame(COUNTS, columns=TERMS).assign(new=(LABELS == "b") * 2)
    found = tmr2.diagnose(tmr2.Fit(counts, THETA, pd.DataFrame(PHI, columns=TERMS)))
    n = counts["new"].sum()
    assert found.unknown_terms["count"].to_dict() == {"new": n}
    share = n / (n + COUNTS[LABELS == "b"].sum())
    assert found.by(LABELS)["unknown_share"].tolist() == approx([0, share, 0, 0, 0])


def test_a_dropped_document_still_has_its_unknown_words():
    documents = tokens(COUNTS)
    documents[7] = ["new"]
    model = tmr2.Fit(COUNTS[:2], THETA[:2], PHI, vocabulary=TERMS)
    table = tmr2.diagnose(model, documents, drop_empty=True).by(np.arange(300) == 7)
    assert table.loc[True, ["n_documents", "unknown_share"]].tolist() == [0, 1]


@pytest.mark.parametrize(
    ("found", "groups"),
    [
        (NAMED, pd.Series(LABELS, IDS).sample(frac=1, random_state=0)),
        (NAMED, pd.Series([*LABELS, "z"], [*IDS, "another"])),
        (NAMED, LABELS.tolist()),
        (PLAIN, pd.Series(LABELS, IDS)),
        (PLAIN, pd.Categorical(LABELS)),
        (PLAIN, iter(LABELS)),
        (pickle.loads(pickle.dumps(NAMED)), pd.Series(LABELS, IDS)[::-1]),
    ],
)
def test_the_forms_of_groups(found, groups):
    assert found.by(groups)["gain"].to_dict() == PLAIN.by(LABELS)["gain"].to_dict()


def test_labels_may_cover_the_dropped_documents_or_not():
    found = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI), drop_empty=True)
    expected = PLAIN.by(LABELS)["gain"].tolist()
    for labels in (LABELS, np.delete(LABELS, 7), pd.Series(LABELS).drop(7)):
        assert found.by(labels)["gain"].tolist() == approx(expected)


def test_changing_a_table_moves_no_group():
    found = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI))
    found.documents.loc[:, "residual"] = 0.0
    pd.testing.assert_frame_equal(found.by(LABELS), PLAIN.by(LABELS))


def test_missing_labels_are_a_group():
    table = PLAIN.by([None if label == "a" else label for label in LABELS])
    assert table["n_documents"].sum() == 300
    assert table["gain"][table.index.isna()].tolist() == [PLAIN.by(LABELS)["gain"]["a"]]


@pytest.mark.parametrize(
    ("found", "groups", "message"),
    [
        (PLAIN, LABELS[1:], "299 values, but needs one for each of the 300"),
        (PLAIN, pd.Series(LABELS)[::-1], "the order is ambiguous"),
        (NAMED, pd.Series(LABELS), "does not name each"),
        (PLAIN, pd.Series([*LABELS, "a"]), "301 values"),
        (PLAIN, "desk", "must be a Series"),
        (PLAIN, pd.DataFrame({"desk": LABELS, "day": 1}), "Pass a single column"),
        (PLAIN, [["a", "b"]] * 300, "one label for each"),
    ],
)
def test_labels_that_do_not_fit_are_refused(found, groups, message):
    with pytest.raises(tmr2.InputError, match=message):
        found.by(groups)


def test_groups_of_a_clustering_whose_empty_documents_are_dropped():
    counts, theta, _ = formulas.random_arrays(n_topics=12)
    counts[3] = 0
    found = tmr2.diagnose(tmr2.Fit.from_clusters(counts, theta.argmax(axis=1)), drop_empty=True)
    assert found.by(np.arange(40) % 2)["n_documents"].tolist() == [20, 19]


def test_groups_of_many_sizes_get_the_rows_that_each_would_get_beside_one_other():
    groups = np.random.default_rng(0).geometric(0.03, 300)
    groups[7] = groups[8]  # the empty document, which does not count for an interval
    table = PLAIN.by(groups)
    assert table["n_documents"].nunique() > 6
    for group, row in table.iterrows():
        alone = PLAIN.by(groups == group).loc[True]
        np.testing.assert_equal(row.tolist(), alone.tolist())
        tokens = COUNTS[groups == group].sum(axis=1) @ THETA[groups == group]
        assert row["leading_topics"] == np.argsort(-tokens)[:3].tolist()


def test_leading_topics_are_those_in_use_and_ties_go_to_the_earlier():
    theta = np.array([[0, 0.5, 0, 0.5, 0], [0, 0, 1, 0, 0], [0.2] * 5, [0.2] * 5] * 2)
    counts = np.outer([1, 1, 0, 1] * 2, np.ones(60)) + np.eye(8, 60) * ([[1], [2], [0], [3]] * 2)
    table = poor_fit.diagnose(tmr2.Fit(counts, theta, PHI)).by([*"abcd"] * 2)
    assert table["leading_topics"].tolist() == [[1, 3], [2], [], [0, 1, 2]]
