"""`improve` on the toolkits' own models."""

import copy
import pickle
import re

import numpy as np
import pandas as pd
import pyLDAvis.gensim_models
import pyLDAvis.lda_model
import pytest
from gensim import models
from gensim.corpora import Dictionary
from pytest import approx
from sklearn.cluster import KMeans
from sklearn.compose import ColumnTransformer
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import formulas
import lee
import poor_fit
import tmr2
import zoo
from zoo import bertopic_models
from zoo.refitting import REFUSED, options_for_refits


def improved(*arguments, **keywords):
    return tmr2.improve(*arguments, **{"folds": 4, **keywords})


def gensim_lda(corpus=lee.BAGS, **settings):
    words = Dictionary.from_corpus(lee.BAGS, lee.ID2WORD)
    return models.LdaModel(corpus, 6, words, random_state=0, **settings)


def sklearn_lda(**settings):
    return LatentDirichletAllocation(6, max_iter=1, random_state=0, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in zoo.BUILDERS if not re.search(REFUSED, name)])
def test_every_model_gives_topics_that_take_its_documents(name):
    specimen = zoo.specimen(name)
    model, before = specimen.model, specimen.snapshot(specimen.model)
    given = {"folds": 0.2, "seed": 3, "n_topics": 2, "model_options": options_for_refits(name)}
    if specimen.slices:
        with pytest.raises(tmr2.UnsupportedModelError, match=r"for each (time slice|group)"):
            tmr2.improve(model, specimen.training.corpus, **given)
        return
    found = pickle.loads(pickle.dumps(tmr2.improve(model, specimen.training.corpus, **given)))
    assert specimen.snapshot(model) == before
    assert len(found.changes.drop(-1, errors="ignore")) == 2
    assert formulas.dense(found.fit.counts) == approx(formulas.dense(specimen.training.counts))
    unseen = tmr2.extract(found, specimen.unseen.corpus)
    assert formulas.dense(unseen.counts) == approx(formulas.dense(specimen.unseen.counts))
    if found.model is not None:
        own = tmr2.extract(found.model, specimen.unseen.corpus, **specimen.unseen.options)
        assert np.corrcoef(own.phi, found.fit.phi)[[0, 1], [2, 3]].min() > 0.9


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"alpha": "auto", "eta": "auto"}, {"dtype": np.float64}])
@pytest.mark.parametrize("n_topics", [None, 9])
def test_the_copy_of_gensims_lda_works_as_its_own(settings, n_topics, tmp_path):
    model = gensim_lda(**settings)
    topics = model.get_topics().copy()
    found = improved(model, lee.BAGS, n_topics=n_topics)
    better, size = found.model, n_topics or 6
    assert found.is_better
    assert better.get_topics() == approx(found.fit.phi, rel=1e-4)
    shown = dict(better.show_topics(size, 1, formatted=False))
    assert [shown[at][0][0] for at in range(size)] == [
        lee.VOCABULARY[term] for term in found.fit.phi.argmax(axis=1)
    ]
    tops = [max(better[bag], key=lambda pair: pair[1])[0] for bag in lee.BAGS if bag]
    assert np.mean(tops == found.fit.theta[lee.COUNTS.any(axis=1)].argmax(axis=1)) > 0.9
    bags = list(filter(None, lee.BAGS))
    assert (
        len(pyLDAvis.gensim_models.prepare(better, bags, better.id2word, n_jobs=1).topic_order)
        == size
    )
    better.save(str(tmp_path / "lda"))
    assert tmr2.score(models.LdaModel.load(str(tmp_path / "lda")), bags) == tmr2.score(better, bags)
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(better, lee.BAGS)
    better.update(lee.NEW_BAGS)
    assert np.array_equal(model.get_topics(), topics)


@pytest.mark.parametrize("method", ["batch", "online"])
def test_the_copy_of_sklearns_lda_works_as_its_own(method):
    words = CountVectorizer(stop_words="english", min_df=3)
    counts = words.fit_transform(texts := list(filter(None, lee.TEXTS)))
    found = improved(sklearn_lda(learning_method=method).fit(counts), counts, n_topics=5)
    assert formulas.rows_to_one(found.model.components_) == approx(found.fit.phi)
    tops = found.model.transform(counts).argmax(axis=1)
    assert np.mean(tops == found.fit.theta.argmax(axis=1)) > 0.9
    assert len(pyLDAvis.lda_model.prepare(found.model, counts, words, n_jobs=1).topic_order) == 5
    assert len(found.model.get_feature_names_out()) == 5
    assert tmr2.score(found.model, texts, tfidf=words) == approx(tmr2.score(found), abs=0.01)


def test_a_pipeline_is_copied_up_to_its_model_and_keeps_its_column():
    frame = pd.DataFrame({"text": lee.TEXTS, "desk": np.arange(150) % 2})
    words = ColumnTransformer([("words", CountVectorizer(stop_words="english", min_df=3), "text")])
    model = make_pipeline(words, sklearn_lda(), LogisticRegression()).fit(frame, frame["desk"])
    found, new = improved(model, frame), pd.DataFrame({"id": 1, "text": lee.NEW_TEXTS})
    assert found.model.transform(new.assign(desk=0)).shape == (60, 6)
    assert b"tmr2._" not in (content := pickle.dumps(found))
    assert tmr2.score(pickle.loads(content), new) == tmr2.score(found, lee.NEW_TEXTS)


@pytest.mark.parametrize("toolkit", ["gensim", "sklearn"])
def test_a_model_of_tfidf_gets_topics_of_counts_and_a_copy_of_weights(toolkit):
    if toolkit == "gensim":
        tfidf = models.TfidfModel(lee.BAGS)
        corpus, new, plain = tfidf[lee.BAGS], tfidf[lee.NEW_BAGS], lee.NEW_BAGS
        model = gensim_lda(corpus)
    else:
        corpus, new, plain = lee.TEXTS, lee.NEW_TEXTS, lee.NEW_TEXTS
        words = TfidfVectorizer(stop_words="english", min_df=3)
        model = make_pipeline(words, sklearn_lda()).fit(corpus)
    found = improved(model, corpus)
    expected = tmr2.predictive_score(found, plain)
    assert tmr2.predictive_score(found, new) == expected
    assert tmr2.predictive_score(found.model, new).gain == approx(expected.gain, rel=0.2)
    verdict = tmr2.evaluate(found.model, corpus, folds=4)
    assert verdict.score.gain == approx(found.gain_after, rel=0.25)


def test_the_copy_is_refitted_by_tmr2_until_it_is_trained_further():
    found = improved(gensim_lda(), lee.BAGS)
    gains = [tmr2.evaluate(given, lee.BAGS, folds=4).score.gain for given in (found, found.model)]
    assert gains[0] == approx(gains[1]) == approx(found.gain_after, rel=0.25)
    found.model.update(lee.BAGS)
    with pytest.raises(tmr2.UnsupportedModelError, match="differs from the models"):
        tmr2.evaluate(found.model, lee.BAGS, folds=4)


def test_a_model_that_cannot_be_improved_comes_back_as_a_copy():
    noise = np.random.default_rng(0).poisson(0.2, (200, 100))
    model = sklearn_lda().fit(noise)
    found = improved(model, noise)
    assert not found.is_better
    assert np.array_equal(found.model.components_, model.components_)
    assert not np.shares_memory(found.model.components_, model.components_)


@pytest.mark.slow
@pytest.mark.parametrize("is_fitted", [True, False])
@pytest.mark.parametrize("kind", ["lda", "clusters"])
def test_after_evaluate_with_a_cache_nothing_is_refitted(kind, is_fitted, tmp_path, monkeypatch):
    last = sklearn_lda() if kind == "lda" else KMeans(12, random_state=0)
    model = make_pipeline(TfidfVectorizer(stop_words="english", min_df=3, use_idf=False), last)
    model = model.fit(lee.TEXTS) if is_fitted else model
    expected = improved(model, lee.TEXTS, n_topics=5)
    verdict = poor_fit.evaluate(model, lee.TEXTS, folds=4, cache=tmp_path)
    monkeypatch.setattr(tmr2._selection.runner, "run_task", lambda *_: pytest.fail("refitted"))
    found = improved(model, lee.TEXTS, n_topics=5, cache=tmp_path)
    assert found.summary() == expected.summary()
    assert found.gain_before == approx(verdict.score.gain, abs=1e-12)
    assert (found.model is None) == (kind == "clusters")
    assert tmr2.score(found, lee.NEW_TEXTS) == tmr2.score(expected, lee.NEW_TEXTS)


def test_a_function_that_reuses_one_pipeline():
    shared = make_pipeline(CountVectorizer(stop_words="english", min_df=3), sklearn_lda())
    found = improved(lambda documents, seed: shared.fit(documents), lee.TEXTS)
    assert tuple(found.model[0].get_feature_names_out()) == found.fit.vocabulary
    assert tmr2.score(found, lee.TEXTS) == approx(tmr2.score(found))


def test_phrases_follow_their_documents():
    words = CountVectorizer(stop_words="english", min_df=3, ngram_range=(1, 2))
    found = improved(make_pipeline(words, sklearn_lda()).fit(lee.TEXTS), lee.TEXTS)
    phi = pd.DataFrame(found.fit.phi, columns=found.fit.vocabulary)
    assert phi["bin laden"].idxmax() == phi["laden"].idxmax()
    assert phi["bin laden"].max() == approx(phi["laden"].max(), rel=0.3)


@pytest.mark.parametrize("is_refitted", [True, False])
def test_bertopic_takes_the_merges(is_refitted):
    model = bertopic_models.fitted(KMeans(12, random_state=0))
    options = {"embeddings": bertopic_models.embeddings()[0]} if is_refitted else {}
    found = improved(model, lee.TEXTS, n_topics=7, **options)
    merged = copy.deepcopy(model)
    merged.merge_topics(lee.TEXTS, found.merges)
    assert tmr2.score(merged, lee.TEXTS) == approx(tmr2.score(found))
    # Its topics keep their mean embeddings, so those need not be given to merge by them.
    given = improved(
        tmr2.extract(model, lee.TEXTS), n_topics=7, embeddings=bertopic_models.embeddings()[0]
    )
    assert found.merges == given.merges
    assert lee.TEXTS[1][:40].encode() not in pickle.dumps(found)
