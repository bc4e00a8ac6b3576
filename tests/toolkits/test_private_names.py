"""A toolkit's release may remove a private name. That costs only the feature that needs it."""

import subprocess
import sys

import numpy as np
import pytest
import tomotopy
import topica
from gensim.models import nmf
from pytest import approx
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer

import lee
import poor_fit
import tmr2
import zoo
from tmr2.adapters.tomotopy._classes import reading_of


@pytest.fixture
def hide(monkeypatch):
    """The toolkit goes on using the name, as it would its new one."""

    def hide(cls, hidden):
        original = cls.__getattribute__

        def lookup(self, name):
            if name == hidden and sys._getframe(1).f_globals["__name__"].startswith("tmr2"):
                raise AttributeError(name)
            return original(self, name)

        monkeypatch.setattr(cls, "__getattribute__", lookup)

    return hide


def scores(name):
    specimen = zoo.specimen(name)
    return [
        tmr2.score(specimen.model, reading.corpus, **reading.options).r2
        for reading in (specimen.training, specimen.unseen)
    ]


@pytest.mark.parametrize(
    ("model", "name"),
    [
        *(("gensim-Nmf", n) for n in ("_W", "_kappa", "_h_max_iter", "_h_stop_condition")),
        *(("bertopic", n) for n in ("_map_predictions", "_outliers")),
    ],
)
def test_names_that_cost_nothing(model, name, hide):
    expected = scores(model)
    hide(type(zoo.specimen(model).model), name)
    assert scores(model) == approx(expected, abs=1e-9)


def test_names_of_modules_and_classes_that_cost_nothing(monkeypatch):
    models = "gensim-LdaModel", "sklearn-counts-LDA", "topica-LDA"
    expected = list(map(scores, models))
    monkeypatch.delattr(nmf, "solve_h")
    monkeypatch.delattr(topica, "OnlineLDA")
    monkeypatch.setattr(
        CountVectorizer, "_word_ngrams", property(CountVectorizer._word_ngrams.__get__)
    )
    assert list(map(scores, models)) == expected


def test_scikit_learns_adapter_imports_no_private_name():
    code = """
import sklearn.decomposition, sklearn.model_selection, tmr2
del sklearn.decomposition._nmf._beta_divergence, sklearn.model_selection._search.BaseSearchCV
tmr2.adapters.sklearn
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("loss", ["frobenius", "kullback-leibler", 1.5])
def test_nmf_knows_its_training_documents_by_any_loss(loss):
    model = NMF(4, solver="mu", beta_loss=loss, max_iter=2000, tol=1e-6, random_state=0)
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(model.fit(lee.COUNTS), lee.COUNTS)
    others = np.vstack([lee.COUNTS[:120], lee.NEW_COUNTS])
    assert tmr2.predictive_score(model, others, tfidf=False) > 0


def test_bertopic_without_its_idf_scores_its_training_documents(hide):
    specimen, expected = zoo.specimen("bertopic"), scores("bertopic")
    hide(type(specimen.model.ctfidf_model), "_idf_diag")
    assert tmr2.score(specimen.model, lee.TEXTS) == expected[0]
    with pytest.raises(tmr2.UnsupportedModelError, match=r"lacks _idf_diag.*tmr2\.extract"):
        tmr2.predictive_score(specimen.model, lee.NEW_TEXTS)
    assert tmr2.predictive_score(tmr2.extract(specimen.model, lee.TEXTS), lee.NEW_TOKENS) > 0


@pytest.mark.parametrize(
    ("model", "name"), [("bertopic", "_preprocess_text"), ("topica-AnchorLDA", "_texts")]
)
def test_names_that_a_model_needs(model, name, hide):
    hide(type(zoo.specimen(model).model), name)
    with pytest.raises(tmr2.UnsupportedModelError, match=f"lacks {name}.*install an earlier"):
        scores(model)


def test_hlda_without_the_path_of_a_document():
    with pytest.raises(tmr2.UnsupportedModelError, match="lacks _path"):
        reading_of(zoo.specimen("tomotopy-HLDA").model).shares(object())


def test_a_corpus_that_does_not_show_its_fields():
    class Opaque(tomotopy.utils.Corpus):
        def __getstate__(self):
            return {}

    model, corpus = zoo.specimen("tomotopy-DT").model, Opaque()
    for words in filter(None, lee.NEW_TOKENS):
        corpus.add_doc(words, timepoint=1)
    with pytest.raises(tmr2.UnsupportedModelError, match=r"lacks _docs.*fields="):
        tmr2.score(model, corpus)
    assert poor_fit.score(model, corpus, fields=[{"timepoint": 1}] * 59).n_documents == 59
