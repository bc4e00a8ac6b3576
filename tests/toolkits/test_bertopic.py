import numpy as np
import pandas as pd
import pytest
from bertopic import BERTopic
from pytest import approx
from sklearn.cluster import HDBSCAN
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo
from zoo.bertopic_models import count, embeddings, fitted, pooled, reloaded


def expected(model, texts, theta):
    phi = np.array(list(pooled(model).values()))
    return approx(formulas.r2(count(model, texts), formulas.rows_to_one(theta) @ phi), abs=1e-9)


def one_hot(model):
    return np.equal.outer(model.topics_, np.unique(model.topics_))


def with_remainder(shares):
    return np.column_stack([np.maximum(1 - shares.sum(axis=1), 0), shares])


def nearest_topic(model):
    nearest = cosine_similarity(embeddings()[1], model.topic_embeddings_).argmax(axis=1)
    return np.eye(len(model.topic_embeddings_))[nearest]


def test_outliers_are_a_topic_and_keep_their_id():
    model = zoo.specimen("bertopic").model
    assert tmr2.diagnose(model, lee.TEXTS).topics.index.tolist() == sorted(set(model.topics_))
    assert -1 in model.topics_


def test_probabilities():
    model = fitted(calculate_probabilities=True)
    found = tmr2.score(model, lee.TEXTS, theta="probabilities")
    assert found == expected(model, lee.TEXTS, with_remainder(model.probabilities_))
    shares = model.transform(lee.NEW_TEXTS, embeddings()[1])[1]
    found = tmr2.score(model, lee.NEW_TEXTS, theta="probabilities", embeddings=embeddings()[1])
    assert found == expected(model, lee.NEW_TEXTS, with_remainder(shares))


def test_one_probability_a_document():
    model = zoo.specimen("bertopic").model
    theta = with_remainder(one_hot(model)[:, 1:] * model.probabilities_[:, None])
    assert tmr2.score(model, lee.TEXTS, theta="probabilities") == expected(model, lee.TEXTS, theta)


@pytest.mark.parametrize("texts", [lee.TEXTS, lee.NEW_TEXTS], ids=["training", "unseen"])
def test_approximate(texts):
    model = zoo.specimen("bertopic").model
    theta = with_remainder(model.approximate_distribution(texts)[0])
    assert tmr2.score(model, texts, theta="approximate") == expected(model, texts, theta)


def test_updated_topics_with_gaps_and_no_outliers():
    model = fitted(calculate_probabilities=True)
    topics = [3 * max(topic, 0) for topic in model.topics_]
    model.update_topics(lee.TEXTS, topics=topics, vectorizer_model=CountVectorizer(min_df=2))
    assert tmr2.score(model, lee.TEXTS) == expected(model, lee.TEXTS, one_hot(model))
    theta = model.approximate_distribution(lee.NEW_TEXTS)[0]
    found = poor_fit.score(model, lee.NEW_TEXTS, theta="approximate")
    assert found == expected(model, lee.NEW_TEXTS, theta)
    with pytest.raises(tmr2.UnsupportedModelError, match="stale"):
        tmr2.score(model, lee.TEXTS, theta="probabilities")


@pytest.mark.parametrize(
    "vectorizer",
    [CountVectorizer(ngram_range=(1, 2)), CountVectorizer(binary=True), TfidfVectorizer()],
    ids=["n-grams", "binary", "tf-idf"],
)
def test_other_vectorizers_still_give_counts(vectorizer):
    model = fitted(vectorizer=vectorizer)
    score = tmr2.score(model, lee.TEXTS)
    assert (score, score.kind) == (expected(model, lee.TEXTS, one_hot(model)), "stored")


def test_a_clusterer_that_cannot_predict_falls_back_on_topic_embeddings():
    model = fitted(HDBSCAN(min_cluster_size=6, copy=True))
    score = tmr2.score(model, lee.NEW_TEXTS, embeddings=embeddings()[1])
    assert score == expected(model, lee.NEW_TEXTS, nearest_topic(model))
    assert noted.has(score, "assigned-by-embedding")


def test_reordered_documents_are_noticed():
    model = zoo.specimen("bertopic").model
    with noted.warns("other-documents"):
        score = tmr2.score(model, lee.TEXTS[::-1], embeddings=embeddings()[0][::-1])
    assert score.kind == "inferred"


@pytest.mark.parametrize("language", ["english", "multilingual"])
def test_a_safetensors_reload(tmp_path, language):
    model = fitted(language=language)
    loaded = reloaded(model, tmp_path / "full")
    assert tmr2.score(loaded, lee.TEXTS) == tmr2.score(model, lee.TEXTS)
    if language == "english":
        with noted.warns("lost-language"):
            tmr2.score(loaded, lee.NEW_TEXTS, embeddings=embeddings()[1])
        loaded.language = language
        found = tmr2.score(loaded, lee.NEW_TEXTS, embeddings=embeddings()[1])
        assert found == expected(model, lee.NEW_TEXTS, nearest_topic(model))

    with pytest.raises(tmr2.UnsupportedModelError, match="save_ctfidf"):
        tmr2.score(reloaded(model, tmp_path / "slim", save_ctfidf=False), lee.TEXTS)


def test_refusals():
    model = zoo.specimen("bertopic-kmeans").model
    with pytest.raises(tmr2.UnsupportedModelError, match="not fitted"):
        tmr2.score(BERTopic(), lee.TEXTS)
    with pytest.raises(tmr2.UnsupportedModelError, match="no probabilities"):
        tmr2.score(model, lee.TEXTS, theta="probabilities")
    with pytest.raises(tmr2.UnsupportedModelError, match="binary"):
        tmr2.heldout_score(fitted(vectorizer=CountVectorizer(binary=True)), lee.NEW_TEXTS)
    with pytest.raises(tmr2.InputError, match="pass embeddings="):
        tmr2.score(model, lee.NEW_TEXTS)
    with pytest.raises(tmr2.InputError, match="embeddings covers 150"):
        tmr2.score(model, lee.NEW_TEXTS, embeddings=embeddings()[0])
    with pytest.raises(tmr2.InputError, match="raw strings"):
        tmr2.score(model, lee.TOKENS)


@pytest.mark.parametrize("form", ["an index", "a column of ids", "a Series of vectors"])
def test_embeddings_go_with_their_documents(form):
    specimen, ids = zoo.specimen("bertopic"), [f"{at}d" for at in range(len(lee.NEW_TEXTS))]
    vectors = specimen.unseen.options["embeddings"]
    table = pd.DataFrame(vectors, pd.Index(ids, name="doc_id"))[::-1]
    given = {
        "an index": table,
        "a column of ids": table.reset_index(),
        "a Series of vectors": pd.Series(list(vectors), ids)[::-1],
    }[form]
    expected = tmr2.score(specimen.model, lee.NEW_TEXTS, embeddings=vectors)
    assert tmr2.score(specimen.model, pd.Series(lee.NEW_TEXTS, ids), embeddings=given) == expected
    with pytest.raises(tmr2.InputError, match="the order is ambiguous"):
        tmr2.score(specimen.model, lee.NEW_TEXTS, embeddings=pd.DataFrame(vectors)[::-1])
