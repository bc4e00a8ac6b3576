"""What reviewers expect beside a fit."""

import numpy as np
import pandas as pd
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()


def test_they_equal_the_dense_computation():
    found = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI))
    topics, top = found.topics, np.argsort(-PHI)[:, :10]
    exclusivity = np.take_along_axis(PHI / PHI.sum(axis=0), top, axis=1).mean(axis=1)
    assert topics["exclusivity"].to_numpy() == approx(exclusivity)
    assert found.diversity == len(set(top.flat)) / 50
    cosines = formulas.cosines(PHI, COUNTS)
    assert topics["distinctive_terms"].tolist() == formulas.distinctive_terms(PHI, COUNTS)
    assert topics["n_documents"].tolist() == np.bincount(THETA.argmax(axis=1)).tolist()
    assert topics["nearest_topic"].tolist() == cosines.argmax(axis=1).tolist()
    assert topics["similarity"].to_numpy() == approx(cosines.max(axis=1))
    assert topics["typical_documents"].tolist() == np.argsort(-THETA.T)[:, :3].tolist()
    assert not noted.has(found, "near-duplicate-topics")


def test_in_a_cluster_the_typical_documents_are_those_of_most_gain():
    theta = np.eye(5)[THETA.argmax(axis=1)]
    found = tmr2.diagnose(tmr2.Fit(COUNTS, theta, PHI))
    for topic, members in found.documents.groupby("top_topic"):
        best = members["gain"].nlargest(3).index.tolist()
        assert found.topics.loc[topic, "typical_documents"] == best


def test_a_duplicated_topic_draws_a_note():
    theta = np.c_[THETA * [1, 0.5, 1, 1, 1], THETA[:, 1] / 2]
    found = tmr2.diagnose(tmr2.Fit(COUNTS, theta, pd.DataFrame(PHI[[*range(5), 1]], [*"abcdef"])))
    assert noted.has(found, "near-duplicate-topics", topics="b and f")
    assert found.topics.loc["b", ["nearest_topic", "similarity"]].tolist() == ["f", approx(1)]


def test_shared_stop_words_make_nothing_alike_and_name_no_topic():
    phi = np.c_[np.full(5, 0.3), 0.7 * np.kron(np.eye(5), np.full(40, 1 / 40))]
    counts = np.random.default_rng(0).multinomial(80, THETA @ phi)
    found = tmr2.diagnose(tmr2.Fit(counts, THETA, phi))
    assert found.topics["similarity"].max() < 0
    assert [terms[0] for terms in found.topics["top_terms"]] == [0] * 5
    assert [(terms[0] - 1) // 40 for terms in found.topics["distinctive_terms"]] == [*range(5)]
    assert not noted.has(found, "near-duplicate-topics")


def test_a_single_topic_has_no_neighbour():
    topics = poor_fit.diagnose(tmr2.Fit(COUNTS, np.ones((40, 1)), PHI[:1])).topics
    assert topics[["nearest_topic", "similarity"]].isna().all(axis=None)
