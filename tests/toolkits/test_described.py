"""What the diagnostics, the methods paragraph and pyLDAvis make of real models."""

import ast
import copy
import inspect
import json
import re
from functools import partial

import numpy as np
import pyLDAvis
import pytest
from gensim.models import LdaModel
from pytest import approx
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo


def diagnosed(name, **options):
    specimen = zoo.specimen(name)
    return poor_fit.diagnose(
        specimen.model, specimen.training.corpus, **specimen.training.options, **options
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", zoo.BUILDERS)
def test_gains_and_the_report_of_every_model(name, tmp_path):
    specimen = zoo.specimen(name)
    if specimen.slices and not specimen.n_groups:
        pytest.skip("diagnose needs one phi")
    found, reading = diagnosed(name), specimen.training
    errors = formulas.squared_errors(reading.counts, np.array(reading.predicted)).sum(1)
    expected = formulas.gain(errors, formulas.no_topic_errors(reading.counts).sum(1))
    within = 100 * specimen.tolerance  # one document's figure is less steady than the sum
    assert found.documents["gain"].to_numpy() == approx(expected, abs=within, nan_ok=True)
    found.to_html(tmp_path / "report.html")
    assert "nan" not in found.methods().split()
    toolkit = {"sklearn": "scikit-learn", "bertopic": "BERTopic"}.get(name.split("-")[0])
    assert (toolkit or name.split("-")[0]) in (tmp_path / "report.html").read_text("utf-8")


def test_the_page_writes_bertopics_labels_as_words_between_which_a_line_can_break(tmp_path):
    diagnosed("bertopic").to_html(path := tmp_path / "report.html")
    words = [word for word, _ in zoo.specimen("bertopic").model.get_topic(0)[:4]]
    assert f"<span>0: {', '.join(words)}</span>" in path.read_text("utf-8")
    assert "overflow-wrap: anywhere" not in path.read_text("utf-8")


def test_bertopics_labels_and_outliers():
    model = zoo.specimen("bertopic").model
    labels = diagnosed("bertopic").topics["label"].to_dict()
    assert labels == {**model.topic_labels_, -1: "Outliers"}
    assert "and a cluster of outliers" in diagnosed("bertopic").methods()
    renamed = copy.deepcopy(model)
    renamed.set_topic_labels({1: "Cricket"})
    assert tmr2.diagnose(renamed, lee.TEXTS).topics["label"].to_dict() == {**labels, 1: "Cricket"}


@pytest.mark.parametrize("name", ["tomotopy-LLDA", "tomotopy-PLDA"])
def test_tomotopys_labels(name):
    own = list(zoo.specimen(name).model.topic_label_dict)
    assert list(dict.fromkeys(diagnosed(name).topics["label"]))[: len(own)] == own


def test_the_methods_paragraph_has_the_model_the_figures_and_the_citation():
    model, found = zoo.specimen("gensim-LdaModel").model, diagnosed("gensim-LdaModel")
    for said in (
        f"{model.num_topics} topics (LdaModel of gensim",
        f"passes = {model.passes}",
        "150 documents",
        "so the score is in-sample",
        f"R² was {found.score:.3f} (95%",
        "{:.3f} to {:.3f}".format(*found.score.interval),
        "Jones, T. (2019)",
    ):
        assert said in found.methods()
    assert "Owen" not in found.methods()


def test_the_methods_of_a_predictive_score():
    model = zoo.specimen("gensim-LdaModel").model
    text = tmr2.diagnose(model, lee.NEW_TOKENS, predictive=True, term_folds=3).methods()
    for said in ("not trained on", "3 folds", "Owen, A. B.", "were left out", "Predictive R² was"):
        assert said in text
    assert "Resolve before publishing" not in text
    shouted = [[*words[:9], *map(str.upper, words[9:])] for words in lee.NEW_TOKENS]
    with noted.warns("respelt-tokens"):
        assert "Resolve before publishing" in poor_fit.diagnose(model, shouted).methods()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["gensim-LdaModel", "tomotopy-HDP", "sklearn-NMF", "bertopic"])
def test_pyldavis_gets_the_fit_in_the_order_of_its_topics(name, monkeypatch):
    # Its slider has a hundred steps by default, which take nearly all of its time.
    monkeypatch.setattr(pyLDAvis, "prepare", partial(pyLDAvis.prepare, lambda_step=0.5))
    specimen = zoo.specimen(name)
    shown = tmr2.extract(specimen.model, specimen.training.corpus).to_pyldavis()
    topics = diagnosed(name).topics.query("prevalence > 0")
    assert shown.topic_coordinates["Freq"].to_numpy() == approx(100 * topics["prevalence"].array)
    first = shown.topic_info.query("Category == 'Topic1'").nlargest(10, "logprob")
    assert str(topics["top_terms"].iloc[0][0]) in first["Term"].astype(str).tolist()
    json.loads(shown.to_json(), parse_constant=pytest.fail)


def printed_settings(found):
    """As a reader would type them."""

    def typed(text):
        try:
            return ast.literal_eval(text)
        except (ValueError, SyntaxError):
            return text

    listed = re.search(r"; (.*)\)\. We evaluated", found.methods())[1]
    pairs = (setting.split(" = ") for setting in re.split(r", (?=[\w.]+ = )", listed))
    return {name: typed(text) for name, text in pairs}


def made_with(cls, settings, **others):
    return cls(
        **{n: settings[n] for n in inspect.signature(cls).parameters if n in settings} | others
    )


@pytest.mark.parametrize(
    "words",
    [
        {"max_df": 1.0},
        {"max_df": 0.99951, "min_df": 0.020134, "token_pattern": r"[a-z]{4,}", "binary": True},
        {"max_df": 30, "ngram_range": (1, 2), "min_df": 3, "sublinear_tf": True, "norm": "l1"},
    ],
    ids=str,
)
def test_printed_settings_rebuild_a_pipeline(words):
    lda = LatentDirichletAllocation(3, max_iter=3, learning_method="online", batch_size=50)
    lda.set_params(learning_decay=0.61234, random_state=5)
    model = make_pipeline(TfidfVectorizer(**words), lda).fit(lee.TEXTS)
    settings = printed_settings(poor_fit.diagnose(model, lee.TEXTS))
    steps = (made_with(type(step), settings, input="content") for step in model[:1])
    twin = make_pipeline(*steps, made_with(type(lda), settings)).fit(lee.TEXTS)
    assert twin[0].vocabulary_ == model[0].vocabulary_
    assert twin[1].components_ == approx(lda.components_, rel=1e-9)


@pytest.mark.parametrize(
    "priors", [{}, {"alpha": "auto", "eta": "auto"}, {"alpha": "asymmetric", "dtype": np.float64}]
)
def test_printed_settings_rebuild_gensims_lda(priors):
    given = {"corpus": lee.BAGS, "id2word": lee.ID2WORD, "random_state": 0}
    model = LdaModel(num_topics=3, offset=2.5, chunksize=70, **priors, **given)
    twin = made_with(LdaModel, printed_settings(tmr2.diagnose(model, lee.BAGS)), **given)
    assert twin.get_topics() == approx(model.get_topics(), rel=1e-5)


def test_printed_settings_have_the_alpha_that_tomotopy_was_given():
    assert printed_settings(diagnosed("tomotopy-LDA"))["alpha"] == 0.1
