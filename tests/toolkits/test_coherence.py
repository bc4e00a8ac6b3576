"""Each toolkit's top terms meet the same words in a text as they would in gensim."""

import numpy as np
import pandas as pd
import pytest
from gensim.models import LdaModel
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import lee
import poor_fit
import tmr2
import zoo
from formulas import gensim_coherence

MEASURES = ["c_v", "c_npmi", "u_mass"]


@pytest.mark.parametrize(
    "name", ["tomotopy-LDA-idf", "topica-STM", "sklearn-tfidf-NMF", "bertopic-reduced"]
)
def test_coherence_is_gensims_on_the_toolkits_own_tokens(name):
    specimen = zoo.specimen(name)
    model, corpus, texts = specimen.model, specimen.training.corpus, specimen.training.corpus[:30]
    topics = poor_fit.diagnose(model, corpus, c_v=texts, **specimen.training.options).topics
    if name.startswith("sklearn"):
        texts = list(map(model[0].build_analyzer(), texts))
    elif name.startswith("bertopic"):
        analyzer, cleaned = model.vectorizer_model.build_analyzer(), model._preprocess_text(texts)
        texts = [analyzer(text) if raw else [] for raw, text in zip(texts, cleaned, strict=True)]
    expected = gensim_coherence(topics["top_terms"], texts)
    np.testing.assert_allclose(topics[MEASURES], expected, rtol=0, atol=1e-9, equal_nan=False)


def test_tomotopy_keeps_its_texts_with_the_words_that_it_removed():
    model, texts = zoo.specimen("tomotopy-LDA").model, list(filter(None, lee.TOKENS))
    kept, given = (poor_fit.diagnose(model, c_v=c_v).topics[MEASURES] for c_v in (True, texts))
    assert kept.equals(given)


TEXTS = lee.ALL_TEXTS[:60]
VECTORIZER = CountVectorizer(stop_words="english")
TOKENS = list(map(VECTORIZER.build_analyzer(), TEXTS))


def pipeline(k=3):
    return make_pipeline(clone(VECTORIZER), NMF(k, max_iter=1000, random_state=0))


def of_pipeline(model):
    terms = model[0].get_feature_names_out()
    lists = [terms[np.argsort(-row, kind="stable")[:10]].tolist() for row in model[1].components_]
    return gensim_coherence(lists, TOKENS)


@pytest.mark.parametrize("is_fitted", [True, False])
def test_evaluate_gives_the_coherence_of_the_models_own_topics(is_fitted):
    fitted = pipeline().fit(TEXTS)
    found = poor_fit.evaluate(fitted if is_fitted else pipeline(), TEXTS, folds=2, c_v=True)
    expected = of_pipeline(fitted)
    np.testing.assert_allclose(found.topics[MEASURES], expected, rtol=0, atol=1e-9)
    assert f"mean coherence is {expected[:, 0].mean():.3f} by c_v" in found.summary()


@pytest.mark.parametrize("c_v", [True, TOKENS], ids=["the corpus", "other texts"])
def test_sweep_and_cross_validate_give_the_mean_of_the_refits(c_v, tmp_path):
    how = {"folds": 2, "cache": tmp_path}
    assert "c_v" not in poor_fit.cross_validate({3: pipeline()}, TEXTS, **how)
    given = c_v if c_v is True else iter(c_v)
    sweep = tmr2.sweep(pipeline(), TEXTS, [2, 3], c_v=given, keep_models=True, **how)
    for k, models in sweep.models.items():
        expected = np.mean(list(map(of_pipeline, models)), axis=(0, 1))[:2]
        assert sweep.table.loc[k, MEASURES[:2]].tolist() == pytest.approx(expected, abs=1e-9)
    table = poor_fit.cross_validate({3: pipeline()}, TEXTS, c_v=c_v, **how)
    assert table.loc[3, "c_v"] == pytest.approx(sweep.table.loc[3, "c_v"], abs=1e-3)


def test_a_pipeline_finds_the_texts_in_a_table_of_several_columns():
    table = pd.DataFrame({"text": TEXTS, "desk": ["home news", "world news"] * 30})
    column = ColumnTransformer([("words", clone(VECTORIZER), "text")])
    model = make_pipeline(column, NMF(3, max_iter=1000, random_state=0)).fit(table)
    found = poor_fit.evaluate(model, table, folds=2, c_v=True).topics[MEASURES]
    np.testing.assert_allclose(found, of_pipeline(pipeline().fit(TEXTS)), rtol=0, atol=1e-9)


def test_kept_labels_have_the_words_of_their_toolkit_and_no_outliers():
    specimen = zoo.specimen("bertopic-reduced")
    model, texts = specimen.model, specimen.training.corpus
    tokens = list(map(model.vectorizer_model.build_analyzer(), texts))
    table = poor_fit.cross_validate({"kept": model}, texts, folds=2, c_v=tokens)
    lists = [[word for word, _ in pairs] for k, pairs in model.get_topics().items() if k >= 0]
    assert table.loc["kept", "c_v"] == pytest.approx(gensim_coherence(lists, tokens)[:, 0].mean())


def test_tomotopy_is_evaluated_on_the_texts_that_it_keeps():
    model = zoo.specimen("tomotopy-LDA").model
    found = poor_fit.evaluate(model, folds=2, c_v=True).topics[MEASURES]
    assert found.equals(poor_fit.diagnose(model, c_v=True).topics[MEASURES])


@pytest.mark.parametrize(
    ("c_v", "said", "n_fits"),
    [
        (True, "c_v needs the words in their original order", 0),
        (lee.TEXTS, "c_v holds raw strings", 1),
    ],
)
@pytest.mark.parametrize("verb", ["evaluate", "cross_validate"])
def test_texts_that_cannot_serve_cost_at_most_one_fit(verb, c_v, said, n_fits):
    seeds = []

    def train(documents, seed):
        seeds.append(seed)
        return LdaModel(documents, 2, lee.ID2WORD, random_state=seed)

    with pytest.raises(tmr2.InputError, match=said):
        getattr(tmr2, verb)(train if verb == "evaluate" else {"lda": train}, lee.BAGS, c_v=c_v)
    assert len(seeds) == n_fits
