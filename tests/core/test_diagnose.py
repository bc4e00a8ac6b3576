import itertools

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import formulas
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()


def test_nih_model(nih, nih_expected):
    found = tmr2.diagnose(nih)
    assert found.topics["partial_r2"].to_numpy() == approx(nih_expected["partial_r2"], abs=1e-10)
    coherence = nih_expected["probabilistic_coherence_top5"]
    assert found.topics["coherence"].to_numpy() == approx(coherence, abs=1e-12)
    assert found.score.standard_error == approx(nih_expected["standard_error"], abs=1e-10)
    for table in (found.documents, found.terms):
        assert table["residual"].sum() == approx(found.score.ss_resid, rel=1e-12)
        assert table["residual_share"].sum() == approx(1)


@pytest.mark.parametrize("rest", [0, 1e-300, 1e-17, 1e-9, 0.01])
def test_partial_r2_as_theta_nears_one_hot(rest):
    theta = formulas.rows_to_one(np.eye(5)[THETA.argmax(axis=1)] + rest * THETA[::-1])
    found = tmr2.diagnose(tmr2.Fit(COUNTS, theta, PHI)).topics["partial_r2"].to_numpy()
    assert found == approx(formulas.partial_r2(COUNTS, theta, PHI), abs=1e-12)


def test_tables_carry_labels_and_match_the_dense_computation():
    d, v, k = ([f"{c}{at}" for at in range(n)] for c, n in zip("dvk", (40, 60, 5), strict=True))
    found = tmr2.diagnose(tmr2.Fit(pd.DataFrame(COUNTS, d, v), THETA, pd.DataFrame(PHI, k, v)))
    errors = formulas.squared_errors(COUNTS, THETA @ PHI)
    assert found.documents.loc[d, "residual"].to_numpy() == approx(errors.sum(axis=1))
    assert found.terms.loc[v, "residual"].to_numpy() == approx(errors.sum(axis=0), abs=1e-10)
    assert found.documents["top_topic"].tolist() == [k[at] for at in THETA.argmax(axis=1)]
    prevalence = COUNTS.sum(axis=1) @ THETA / COUNTS.sum()
    assert found.topics.loc[k, "prevalence"].to_numpy() == approx(prevalence)
    assert found.topics.loc["k0", "top_terms"] == [v[at] for at in np.argsort(-PHI[0])[:10]]


def test_a_labelled_corpus_names_the_documents():
    corpus = pd.DataFrame(COUNTS, [f"d{at}" for at in range(40)])
    found = tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI), corpus)
    assert found.documents.index.tolist() == corpus.index.tolist()


def test_npmi():
    def npmi(first, second):
        both = (first & second).mean()
        return np.log(both / first.mean() / second.mean()) / -np.log(both) if both else -1

    expected = []
    for topic in PHI:
        present = [column for column in (COUNTS[:, np.argsort(-topic)[:10]] > 0).T if column.any()]
        expected.append(np.mean([npmi(*pair) for pair in itertools.combinations(present, 2)]))
    assert tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI)).topics["npmi"].tolist() == approx(expected)
