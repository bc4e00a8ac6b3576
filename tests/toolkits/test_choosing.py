"""`sweep` and `compare`."""

import pickle

import numpy as np
import pandas as pd
import pytest
import tomotopy as tp
from gensim.models import LdaModel
from pytest import approx
from scipy import sparse

import lee
import tmr2
import zoo
from zoo.sklearn_models import new_lda

pytestmark = pytest.mark.filterwarnings("ignore:.*R² is negative")


def gibbs(k, documents, seed):
    model = tp.LDAModel(k=k, seed=seed)
    for tokens in documents:
        model.add_doc(tokens)
    model.train(100, workers=1)
    return model


@pytest.fixture(scope="module")
def five_topics():
    fit = tmr2.simulate(n_documents=400, n_terms=500, n_topics=5, length=100, alpha=0.2, seed=0)
    return [np.repeat(np.arange(500), row).astype(str).tolist() for row in fit.counts.toarray()]


def test_sweep_finds_the_true_number_where_training_r2_does_not(five_topics):
    result = tmr2.sweep(gibbs, iter(five_topics), [30, 2, 5, 10], restarts=2)
    assert result.recommended == 5
    assert result.table["r2"].idxmax() == 30
    assert result.table.drop(columns="error").notna().all().all()
    assert "Recommended number of topics: 5" in repr(pickle.loads(pickle.dumps(result)))


def test_sweep_keeps_the_best_restart_and_scores_unseen_documents(five_topics):
    models, seen = {}, []

    def train(k, documents, seed):
        seen[:] = documents
        return models.setdefault(seed, gibbs(k, documents, seed))

    row = tmr2.sweep(train, five_topics, [4], restarts=3, seed=7).table.loc[4]
    best = max(models, key=lambda seed: tmr2.score(models[seed]))
    unseen = [tokens for tokens in five_topics if tokens not in seen]
    assert (sorted(models), len(unseen), row["seed"]) == ([7, 8, 9], 80, best)
    assert row["heldout_r2"] == tmr2.heldout_score(models[best], unseen, seed=7)
    assert row["log_likelihood"] == tmr2.likelihood(models[best]).log_likelihood
    assert row["coherence"] == approx(tmr2.diagnose(models[best]).topics["coherence"].mean())


def test_sweep_survives_a_failed_fit_and_notes_the_edge(five_topics):
    def train(k, documents, seed):
        return gibbs(k, documents, seed) if k != 3 else 1 / 0

    with pytest.warns(tmr2.ScoreWarning, match="3 topics and seed 0 failed: ZeroDivisionError"):
        result = tmr2.sweep(train, five_topics, [2, 3, 4])
    assert result.table["heldout_r2"].isna().tolist() == [False, True, False]
    assert result.recommended == 4
    assert "upper edge" in result.notes[-1]
    with pytest.raises(tmr2.InputError, match=r"no fit.*ZeroDivisionError"):
        tmr2.sweep(train, five_topics, [3])
    with pytest.raises(TypeError, match="colour"):
        tmr2.sweep(train, five_topics, [2], colour=1)


def test_sweep_shows_one_bar_over_all_fits(five_topics, capsys):
    tmr2.sweep(gibbs, five_topics, [4, 5], restarts=2, progress=True)
    screen = capsys.readouterr().err
    assert "4/4" in screen
    assert " documents" not in screen


def test_sweep_splits_matrices_by_row():
    def train(k, documents, seed):
        assert documents.shape == (120, len(lee.VOCABULARY))
        return new_lda().set_params(n_components=k).fit(documents)

    forms = lee.COUNTS, sparse.coo_array(lee.COUNTS), pd.DataFrame(lee.COUNTS)
    first, *others = (tmr2.sweep(train, form, [3]).table.loc[3, "heldout_r2"] for form in forms)
    assert others == approx([first] * 2, abs=1e-9)


def test_compare_toolkits_on_the_same_counts():
    known = set(lee.VOCABULARY)
    tokens = [[term for term in document if term in known] for document in lee.TOKENS]
    models = {
        "gensim": LdaModel(lee.BAGS, 8, lee.ID2WORD, random_state=0),
        "tomotopy": gibbs(8, tokens, 0),
        "sklearn": (zoo.specimen("sklearn-LDA").model, lee.COUNTS),
    }
    table = tmr2.compare(models, iter(tokens), inference="rust")
    assert table.index.tolist() == list(models)
    assert table.loc["tomotopy", "r2"] == tmr2.score(models["tomotopy"], tokens)
    assert table["kind"].tolist() == ["inferred", "stored", "inferred"]
    assert table["ceiling"].tolist() == approx([table["ceiling"].iloc[0]] * 3)
    with pytest.raises(TypeError, match="colour"):
        tmr2.compare(models, tokens, colour=1)


def test_compare_warns_of_different_counts_and_names_a_failing_model():
    models = {name: zoo.specimen(name).model for name in ("gensim-LdaModel", "tomotopy-DT")}
    with pytest.warns(tmr2.ScoreWarning, match="different counts"):
        table = tmr2.compare(models, lee.TOKENS)
    assert "different counts" in table.attrs["notes"][-1]
    with pytest.raises(tmr2.InputError, match="gensim-LdaModel: "):
        tmr2.compare(models)
