"""Which topics the verdict names as hard to read."""

import numpy as np
import pytest

import poor_fit
import tmr2

SUBJECTS = [[f"subject{k}word{at}" for at in range(10)] for k in range(3)]
FILLERS = [f"filler{at}" for at in range(10)]
TERMS = [*np.concatenate(SUBJECTS), *FILLERS]
PHI = np.kron(np.eye(4), np.full(10, 0.1))


def corpus(n_documents=300):
    """Each document has one subject, and fillers that a fourth topic collects."""
    rng = np.random.default_rng(0)
    theta = np.c_[0.5 * np.eye(3)[rng.integers(3, size=n_documents)], np.full(n_documents, 0.5)]
    return rng.multinomial(24, theta @ PHI), theta


def unreadable(result):
    return [line for line in result.summary().splitlines() if "hard to read" in line]


@pytest.mark.parametrize("n_empty", [0, 300])
def test_a_topic_of_fillers_is_named_however_many_documents_are_empty(n_empty):
    counts, theta = (np.pad(array, [(0, n_empty), (0, 0)]) for array in corpus())
    found = poor_fit.diagnose(tmr2.Fit(counts, theta, PHI, vocabulary=TERMS))
    assert unreadable(found) == ["1 topic is hard to read: “3: filler0, filler1, filler2”."]


def test_with_shuffled_words_every_topic_is_named():
    counts, theta = corpus()
    shuffled = np.random.default_rng(0).permuted(counts, axis=0)
    [line] = unreadable(poor_fit.diagnose(tmr2.Fit(shuffled, theta, PHI, vocabulary=TERMS)))
    assert line.startswith("4 topics are hard to read")


def test_words_that_are_in_every_document_are_not_readable():
    counts, theta = corpus()
    counts[:, -10:] += 1
    assert poor_fit.diagnose(tmr2.Fit(counts, theta, PHI)).topics.loc[3, "readability"] == 0


def test_a_few_new_documents_condemn_no_topic():
    counts, theta = corpus()
    found = poor_fit.diagnose(tmr2.Fit(counts, theta, PHI), 2 * counts[:12])
    assert found.topics.loc[3, "readability"] < 0.1
    assert unreadable(found) == []


def test_the_texts_of_c_v_leave_the_verdict_alone():
    fit = tmr2.Fit(*corpus(), PHI, vocabulary=TERMS)
    assert len(unreadable(poor_fit.diagnose(fit, c_v=[FILLERS, *SUBJECTS]))) == 1
