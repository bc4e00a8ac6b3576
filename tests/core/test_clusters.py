"""`Fit.from_clusters`, against pooling and EM by hand."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer

import formulas
import noted
import tmr2
from junk import JUNK
from tmr2._base import core
from tmr2._base.run import Run
from tmr2._fit.memberships import likeliest_phi

COUNTS, THETA, _ = formulas.random_arrays()
COUNTS[7] = 0
LABELS = THETA.argmax(axis=1) - 1
TERMS = [f"w{at:02}" for at in range(COUNTS.shape[1])]
NAMES = [f"d{at}" for at in range(len(COUNTS))]
TOKENS = [np.repeat(TERMS, row).tolist() for row in COUNTS]
TEXTS = [" ".join(tokens).upper() for tokens in TOKENS]
SHUFFLE = np.random.default_rng(0).permutation(len(COUNTS))
BY_LABELS = formulas.r2(
    COUNTS, formulas.rows_to_one(np.array([COUNTS[k == LABELS].sum(0) for k in LABELS]))
)
BY_MEMBERSHIPS = formulas.r2(COUNTS, THETA @ formulas.likeliest_phi(COUNTS, THETA))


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
        formulas.bags(COUNTS),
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
    assert noted.has(scaled, "scaled-memberships")


def random_memberships(seed, n_documents, n_topics):
    """From flat to nearly hard, with an unused topic, a document with none, and denormal shares."""
    rng = np.random.default_rng(seed)
    members = rng.dirichlet(np.full(n_topics, [5, 0.3, 0.002][seed % 3]), n_documents)
    members *= rng.random(members.shape) < [1, 0.6, 0.1, 0.03][seed % 4]
    members[3], members[:, 1], members[0, [0, -1]] = 0, 0, 0.5
    members[:, members.max(axis=0) < 1e-3] = 0
    return formulas.rows_to_one(members)


@pytest.mark.parametrize("instruction_set", core.instruction_sets())
@pytest.mark.parametrize("seed", range(12))
def test_the_likeliest_topics_equal_the_dense_computation(seed, instruction_set):
    counts = formulas.random_arrays(seed, n_documents=90, n_terms=70, length=12)[0] * 0.5
    members = random_memberships(seed, 90, n_topics=3 + 5 * seed)
    run = Run(2, instruction_set=instruction_set)
    found = likeliest_phi(sparse.csr_array(members), sparse.csr_array(counts), run)
    assert found.toarray() == approx(formulas.likeliest_phi(counts, members), abs=1e-12)


@pytest.mark.parametrize("seed", [0, 2])
def test_the_likeliest_topics_have_the_same_bits_on_any_threads(seed):
    counts = tmr2.simulate(n_documents=800, n_terms=900, n_topics=5, length=60, seed=0).counts
    members = random_memberships(seed, 800, n_topics=30)
    first, *others = (tmr2.Fit.from_clusters(counts, members, threads=n).phi for n in (1, 2, 5))
    assert all(np.array_equal(first, other) for other in others)


def test_flat_shares_give_back_their_topics_where_pooling_blurs_them():
    true = tmr2.simulate(n_documents=600, n_terms=200, n_topics=4, alpha=2, length=200, seed=0)
    blurred = tmr2.Fit(true.counts, true.theta, true.theta.T @ true.counts, normalize="rows")
    assert tmr2.score(blurred).gain < 0.5 * tmr2.score(true).gain
    assert score(true.counts, true.theta) == approx(tmr2.score(true), abs=0.01)


def test_sparse_memberships_stay_sparse():
    n = 30_000  # as dense arrays, Θ and Φ would take 7 GB each
    pairs = sparse.eye_array(n) / 2 + sparse.eye_array(n, k=1) / 2
    fit = tmr2.Fit.from_clusters(sparse.eye_array(n), pairs)
    assert len(pickle.dumps(fit)) < 100 * n


def test_hard_memberships_have_the_bits_of_pooling():
    pooled = np.array([COUNTS[k == LABELS].sum(0) for k in range(-1, 4)])
    for labels in (LABELS, 3 * np.eye(5)[LABELS + 1]):
        found = tmr2.Fit.from_clusters(COUNTS, labels).phi
        assert np.array_equal(found, pooled / pooled.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("form", [list, iter, np.array, pd.Series])
@pytest.mark.parametrize("kind", [CountVectorizer, TfidfVectorizer])
def test_raw_texts_are_counted_by_a_vectorizer_that_does_not_change(form, kind):
    vectorizer = kind(binary=True)
    assert score(form(TEXTS), THETA, vectorizer=vectorizer) == approx(BY_MEMBERSHIPS, abs=1e-12)
    assert not hasattr(vectorizer, "vocabulary_")


def test_texts_may_be_missing_and_align_by_label():
    texts = pd.Series([text or None for text in TEXTS], NAMES)
    labels = pd.Series(LABELS, NAMES).iloc[SHUFFLE]
    assert score(texts, labels, vectorizer=CountVectorizer()) == approx(BY_LABELS, abs=1e-12)


@pytest.mark.parametrize("form", ["texts", "matrix", "table in another order"])
def test_a_fit_with_a_vectorizer_scores_new_texts(form):
    vectorizer = CountVectorizer(min_df=8, ngram_range=(1, 2)).fit(TEXTS[:35])
    counts, new = vectorizer.transform(TEXTS[:30]), vectorizer.transform(TEXTS[30:])
    terms = vectorizer.get_feature_names_out()
    table = pd.DataFrame(counts.toarray(), columns=terms).iloc[:, ::-1]
    given = {"texts": TEXTS[:30], "matrix": counts}.get(form, table)
    fit = tmr2.Fit.from_clusters(given, THETA[:30], vectorizer=vectorizer)
    vectorizer.fit(["other words"] * 9)
    words = np.flatnonzero([" " not in term for term in terms])
    new, phi = new[:, words], formulas.likeliest_phi(counts, THETA[:30])[:, words]
    expected = formulas.predictive_r2(
        new, formulas.predict(new, phi, formulas.term_folds(terms[words]))
    )
    for twin in (fit, pickle.loads(pickle.dumps(fit)), tmr2.extract(fit)):
        assert tmr2.predictive_score(twin, TEXTS[30:]) == approx(expected, abs=1e-7)
        with pytest.raises(tmr2.InputError, match="training documents"):
            tmr2.predictive_score(twin, TEXTS[:30])


def test_a_function_that_returns_such_a_fit_is_cross_validated_on_texts():
    shares, counts = pd.DataFrame(THETA, NAMES), pd.DataFrame(COUNTS, NAMES, TERMS)

    def train(documents, seed):
        words = CountVectorizer(vocabulary=TERMS) if documents.ndim == 1 else None
        return tmr2.Fit.from_clusters(documents, shares, vectorizer=words)

    methods = {"texts": (train, pd.Series(TEXTS, NAMES)), "counts": (train, counts)}
    table = tmr2.cross_validate(methods, folds=2)
    assert table.loc["texts", "r2"] == approx(table.loc["counts", "r2"], abs=1e-12)


def test_labels_that_differ_only_in_spelling_give_a_warning():
    with noted.warns("similar-labels", first="'Health.'", second="'health'"):
        score(COUNTS, np.array(["Health.", "health", "tax", "war", "art"])[LABELS])


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        (TEXTS, {"vectorizer": CountVectorizer}, "must be scikit-learn's CountVectorizer"),
        (TEXTS, {"vectorizer": HashingVectorizer()}, "must be scikit-learn's CountVectorizer"),
        (TEXTS, {"vectorizer": CountVectorizer(), "vocabulary": TERMS}, "leave out vocabulary"),
        (TEXTS, {"vectorizer": CountVectorizer(min_df=99)}, "could not be fitted"),
        (COUNTS, {"vectorizer": CountVectorizer()}, "is fitted to texts"),
        (TOKENS, {"vectorizer": CountVectorizer()}, "is fitted to raw strings"),
        (
            COUNTS[:, 1:],
            {"vectorizer": CountVectorizer().fit(TEXTS)},
            "does not match the 59 terms",
        ),
        (TEXTS, {}, "raw strings. Pass a vectorizer to count them, such as vectorizer="),
    ],
)
def test_bad_vectorizers(counts, options, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.Fit.from_clusters(counts, LABELS, **options)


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
    predicted = formulas.predict(COUNTS[30:], formulas.rows_to_one(phi), formulas.term_folds(TERMS))
    expected = formulas.predictive_r2(COUNTS[30:], predicted)
    assert tmr2.predictive_score(fit, TOKENS[30:]) == approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("counts", "labels", "vocabulary", "message"),
    [
        (COUNTS, LABELS[1:], None, "labels covers 39 documents, but counts has 40"),
        (COUNTS, THETA.T, None, "labels covers 5 documents"),
        (COUNTS, [None, *LABELS[1:]], None, "labels, row 0: None is not a valid cluster label"),
        (COUNTS, np.where(LABELS < 3, LABELS, np.nan), None, "nan is not a valid cluster label"),
        (COUNTS, THETA.max(axis=1), None, "labels, row 0: .* is not a valid cluster label"),
        (COUNTS, -THETA, None, "labels, row 0"),
        (COUNTS, THETA * np.nan, None, "labels, row 0"),
        (COUNTS, THETA * 0, None, "no document a membership"),
        (-COUNTS, LABELS, None, "counts, row 0"),
        (COUNTS, LABELS, TERMS[1:], "does not match the 60 terms"),
        (pd.DataFrame(COUNTS, columns=TERMS), LABELS, ["x", *TERMS[1:]], "does not match"),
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


def test_a_column_of_labels_as_lists():
    counts, theta, _ = formulas.random_arrays()
    labels = theta.argmax(axis=1)
    expected = tmr2.score(tmr2.Fit.from_clusters(counts, labels))
    for column in (labels[:, None].tolist(), list(labels[:, None]), [[f"c{k}"] for k in labels]):
        assert tmr2.score(tmr2.Fit.from_clusters(counts, column)) == approx(expected)
