"""A topic's terms are those that its toolkit shows. Its name and size are the model's own."""

import pickle

import numpy as np
import pytest
from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from bertopic.dimensionality import BaseDimensionalityReduction
from gensim.models import LdaModel, TfidfModel
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import poor_fit
import tmr2
import zoo


def by_weights(weights, terms):
    return [[terms[at] for at in np.argsort(-row, kind="stable")[:10]] for row in weights]


def gensim_of_tfidf():
    tfidf = TfidfModel(lee.BAGS)
    model = LdaModel(tfidf[lee.BAGS], 4, lee.ID2WORD, passes=3, random_state=0)
    return model, lee.BAGS, {"tfidf": tfidf}, by_weights(model.get_topics(), lee.VOCABULARY)


def pipeline(last, weights):
    model = make_pipeline(TfidfVectorizer(min_df=3), last).fit(lee.ALL_TEXTS[:100])
    shown = by_weights(getattr(last, weights), model[0].get_feature_names_out())
    return model, lee.ALL_TEXTS[:100], {}, shown


def tomotopy_with_idf():
    specimen = zoo.specimen("tomotopy-LDA-idf")
    model = specimen.model
    weights = np.array([model.get_topic_word_dist(k) for k in range(model.k)])
    return model, specimen.training.corpus, {}, by_weights(weights, model.used_vocabs)


def anchors():
    specimen = zoo.specimen("topica-AnchorLDA")
    return specimen.model, specimen.training.corpus, {}, specimen.model.top_words(10)


def clusters_of(texts, labels, **settings):
    skipped = {"umap_model": BaseDimensionalityReduction(), "hdbscan_model": BaseCluster()}
    model = BERTopic(**skipped, **settings)
    return model.fit(texts, np.eye(max(labels) + 1)[labels], y=list(labels))


def bertopic():
    model = clusters_of(lee.ALL_TEXTS[:60], np.arange(60) % 4)
    # A representation model may choose other terms than c-TF-IDF does, and in any order.
    model.topic_representations_[1] = [(word, -1.0) for word in ("police", "fire", "no term", "")]
    shown = [[word for word, _ in model.get_topic(k)] for k in range(4)]
    return model, lee.ALL_TEXTS[:60], {}, [shown[0], ["police", "fire"], *shown[2:]]


@pytest.mark.parametrize(
    "build",
    [
        gensim_of_tfidf,
        lambda: pipeline(NMF(4, max_iter=1000, random_state=0), "components_"),
        lambda: pipeline(KMeans(4, n_init=1, random_state=0), "cluster_centers_"),
        tomotopy_with_idf,
        anchors,
        bertopic,
    ],
    ids=["gensim", "NMF", "KMeans", "tomotopy", "topica", "BERTopic"],
)
def test_the_top_terms_are_the_toolkits_also_in_a_stored_fit(build):
    model, corpus, options, shown = build()
    fit = pickle.loads(pickle.dumps(tmr2.extract(model, corpus, **options)))
    assert by_weights(fit.phi, fit.vocabulary) != shown
    documents = [np.compress(row, fit.vocabulary) for row in fit.counts.toarray() > 0]
    for found in poor_fit.diagnose(model, corpus, **options), poor_fit.diagnose(fit):
        assert found.topics["top_terms"].tolist() == shown
        assert found.diversity == len({*np.concatenate(shown)}) / sum(map(len, shown))
        expected = [formulas.readability(words, documents) for words in shown]
        np.testing.assert_allclose(found.topics["readability"], expected, atol=1e-12)


def test_a_label_in_place_of_bertopics_words_gives_way_to_its_c_tf_idf():
    model, texts, _, shown = bertopic()
    model.topic_representations_[0] = [("Bush fires in Australia", 1)] + [("", 0)] * 9
    assert {*poor_fit.diagnose(model, texts).topics.loc[0, "top_terms"]} == {*shown[0]}


def test_merged_clusters_show_the_words_of_their_parts():
    model, texts, _, shown = bertopic()
    better = tmr2.improve(model, texts, n_topics=2)
    top_terms = poor_fit.diagnose(better).topics["top_terms"]
    for topic, parts in better.changes["from_topics"].items():
        assert {*top_terms[topic]} <= {word for part in parts for word in shown[part]}


def test_a_name_does_not_depend_on_the_corpus():
    model = LdaModel(lee.BAGS, 6, lee.ID2WORD, passes=3, random_state=0)
    phi = model.get_topics().astype(float)
    expected = [
        ", ".join(lee.VOCABULARY[at] for at in terms[:3])
        for terms in formulas.distinctive_terms(phi, phi, 2)
    ]
    for found in (
        poor_fit.diagnose(model, lee.BAGS),
        poor_fit.diagnose(model, lee.NEW_BAGS[:9], predictive=True),
        poor_fit.diagnose(tmr2.extract(model, lee.NEW_BAGS)),
    ):
        assert found.topics["label"].tolist() == expected


@pytest.mark.parametrize("toolkit", ["Fit", "BERTopic"])
@pytest.mark.parametrize(
    ("call", "options"),
    [("diagnose", {}), ("diagnose", {"drop_empty": True}), ("evaluate", {"folds": 0.3})],
)
def test_a_size_is_the_toolkits_count_even_of_documents_without_words(toolkit, call, options):
    texts = lee.ALL_TEXTS[:40] + ["\N{THUMBS UP SIGN}"] * 19
    labels = [0] * 25 + [1] * 22 + [2] * 12
    model, corpus = tmr2.Fit.from_clusters(texts, labels, vectorizer=CountVectorizer()), None
    if toolkit == "BERTopic":
        model, corpus = clusters_of(texts, labels), texts
    topics = getattr(poor_fit, call)(model, corpus, **options).topics
    assert topics["n_documents"].tolist() == [25, 22, 12]
    np.testing.assert_allclose(topics["share"], np.array([25, 22, 12]) / 59)


def test_the_prior_of_an_empty_document_counts_for_no_topic():
    model = LdaModel(lee.BAGS, 3, lee.ID2WORD, random_state=0)
    plain, padded = (poor_fit.diagnose(model, lee.BAGS + [[]] * n).topics for n in (0, 50))
    for column in "n_documents", "share", "readability":
        np.testing.assert_allclose(padded[column], plain[column])
