"""`Fit.from_clusters`, against pooling by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import reference
import tmr2
from junk import JUNK

COUNTS, THETA, _ = reference.random_arrays()
COUNTS[7] = 0
LABELS = THETA.argmax(axis=1) - 1
TERMS = [f"w{at:02}" for at in range(COUNTS.shape[1])]
NAMES = [f"d{at}" for at in range(len(COUNTS))]
TOKENS = [np.repeat(TERMS, row).tolist() for row in COUNTS]
SHUFFLE = np.random.default_rng(0).permutation(len(COUNTS))
BY_LABELS = reference.r2(
    COUNTS, reference.rows_to_one(np.array([COUNTS[k == LABELS].sum(0) for k in LABELS]))
)
BY_MEMBERSHIPS = reference.r2(COUNTS, THETA @ reference.rows_to_one(THETA.T @ COUNTS))


def score(counts, labels, **options):
    return tmr2.score(tmr2.Fit.from_clusters(counts, labels, **options))


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS.tolist(),
        iter(LABELS),
        LABELS * 10.0,
        LABELS[:, None],
        [f"cluster {k}" for k in LABELS],
        [k or "zero" for k in LABELS.tolist()],
        pd.Categorical(LABELS, [3, 2, 1, 0, -1, 9]),
        pd.DataFrame({"cluster": LABELS}),
        pd.Series(LABELS, 2 * SHUFFLE),
        pd.get_dummies(LABELS),
        sparse.csr_array(np.eye(7)[LABELS + 1]),
    ],
)
def test_labels_in_any_form(labels):
    assert score(COUNTS, labels) == approx(BY_LABELS, abs=1e-12)


@pytest.mark.parametrize(
    "counts",
    [
        sparse.csc_matrix(COUNTS),
        COUNTS.tolist(),
        reference.bags(COUNTS),
        TOKENS,
        iter(TOKENS),
        pd.Series(TOKENS),
        pd.DataFrame(COUNTS, columns=TERMS).assign(doc_id=range(100, 140)),
    ],
)
def test_counts_in_any_form(counts):
    assert score(counts, LABELS) == approx(BY_LABELS, abs=1e-12)


def test_memberships():
    assert score(COUNTS, THETA) == approx(BY_MEMBERSHIPS, abs=1e-12)
    assert score(COUNTS, list(map(tuple, THETA))) == approx(BY_MEMBERSHIPS, abs=1e-12)
    scaled = score(COUNTS, THETA * np.arange(1, 41)[:, None])
    assert scaled == approx(BY_MEMBERSHIPS, abs=1e-12)
    assert "scaled to sum to one" in scaled.notes[0]


@pytest.mark.parametrize("counts", [pd.DataFrame(COUNTS, NAMES, TERMS), pd.Series(TOKENS, NAMES)])
def test_documents_align_by_label(counts):
    assert score(counts, pd.Series(LABELS, NAMES).iloc[SHUFFLE]) == approx(BY_LABELS, abs=1e-12)
    members = pd.DataFrame(THETA, NAMES).iloc[SHUFFLE]
    assert score(counts, members) == approx(BY_MEMBERSHIPS, abs=1e-12)
    with pytest.raises(tmr2.InputError, match="does not name each"):
        score(counts, pd.Series(LABELS, ["other", *NAMES[1:]]))


@pytest.mark.parametrize("labels", [LABELS, LABELS.astype(float)])
def test_the_labels_name_the_topics_and_survive_a_pickle(labels):
    fit = pickle.loads(pickle.dumps(tmr2.Fit.from_clusters(COUNTS, labels, vocabulary=TERMS)))
    topics = tmr2.diagnose(fit).topics
    assert topics.index.tolist() == [-1, 0, 1, 2, 3]
    assert topics.loc[-1, "label"] == "Outliers"
    assert topics.loc[2, "top_terms"][0] == TERMS[COUNTS[LABELS == 2].sum(0).argmax()]
    named = tmr2.Fit.from_clusters(COUNTS, pd.DataFrame(THETA, columns=list("edcba")))
    assert tmr2.diagnose(named).topics.index.tolist() == list("edcba")


def test_a_cluster_of_empty_documents_predicts_nothing():
    labels = np.where(np.arange(40) == 7, 99, LABELS)
    assert score(COUNTS, labels) == approx(BY_LABELS, abs=1e-12)


def test_new_documents_are_scored_by_the_pooled_topics():
    fit = tmr2.Fit.from_clusters(TOKENS[:30], LABELS[:30], vocabulary=TERMS)
    phi = np.array([COUNTS[:30][LABELS[:30] == k].sum(0) for k in range(-1, 4)])
    predicted = reference.predict(
        COUNTS[30:], reference.rows_to_one(phi), 0.1, reference.term_folds(TERMS)
    )
    expected = reference.predictive_r2(COUNTS[30:], predicted)
    assert tmr2.predictive_score(fit, TOKENS[30:]) == approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("counts", "labels", "vocabulary", "message"),
    [
        (COUNTS, LABELS[1:], None, "labels covers 39 documents, but counts has 40"),
        (COUNTS, THETA.T, None, "labels covers 5 documents"),
        (COUNTS, [None, *LABELS[1:]], None, "labels, row 0: None names no cluster"),
        (COUNTS, np.where(LABELS < 3, LABELS, np.nan), None, "nan names no cluster"),
        (COUNTS, THETA.max(axis=1), None, "labels, row 0: .* names no cluster"),
        (COUNTS, -THETA, None, "labels, row 0"),
        (COUNTS, THETA * np.nan, None, "labels, row 0"),
        (COUNTS, THETA * 0, None, "no document a membership"),
        (-COUNTS, LABELS, None, "counts, row 0"),
        (COUNTS, LABELS, TERMS[1:], "does not list the 60 terms"),
        (pd.DataFrame(COUNTS, columns=TERMS), LABELS, ["x", *TERMS[1:]], "does not list"),
        (["a text", "another"], [0, 1], None, "raw strings"),
        ([], [], None, "no documents"),
    ],
)
def test_bad_input(counts, labels, vocabulary, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.Fit.from_clusters(counts, labels, vocabulary=vocabulary)


def test_junk():
    for value in JUNK:
        for arguments in ((value, LABELS), (COUNTS, value)):
            with pytest.raises(tmr2.InputError):
                tmr2.Fit.from_clusters(*arguments)
