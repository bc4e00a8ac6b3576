"""Every method of BERTopic that changes it, on training documents and on new ones."""

import re
from functools import cache

import hdbscan
import numpy as np
import pytest
from bertopic import BERTopic
from bertopic.backend import BaseEmbedder
from bertopic.dimensionality import BaseDimensionalityReduction
from bertopic.vectorizers import ClassTfidfTransformer, OnlineCountVectorizer
from pytest import approx
from sklearn.cluster import HDBSCAN, KMeans, MiniBatchKMeans
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import formulas
import lee
import noted
import poor_fit
import tmr2
from zoo.bertopic_models import count, embedder, embeddings, fitted, reloaded

TEXTS, NEW = lee.TEXTS, lee.NEW_TEXTS
CLUSTERERS = {
    "outliers": lambda: hdbscan.HDBSCAN(min_cluster_size=5, prediction_data=True),
    "k-means": lambda: KMeans(6, random_state=0, n_init=1),
}
can_delete = pytest.mark.skipif(not hasattr(BERTopic, "delete_topics"), reason="came with 0.17")


class Embedder(BaseEmbedder):
    def embed(self, documents, verbose=False):
        return embedder().transform(list(documents))


def words(**options):
    return CountVectorizer(stop_words="english", **options)


def update(model, topics=None):
    model.update_topics(TEXTS, topics=topics, vectorizer_model=words())


def reduce_outliers(model, threshold=0):
    topics = model.reduce_outliers(TEXTS, model.topics_, strategy="c-tf-idf", threshold=threshold)
    update(model, [topic if text else 0 for topic, text in zip(topics, TEXTS, strict=True)])


def right(model, texts, topics, training_topics=None):
    labels, counts = np.array(training_topics or model.topics_), count(model, TEXTS)
    pools = [counts[labels == topic].sum(axis=0) for topic in topics]
    return approx(formulas.r2(count(model, texts), formulas.rows_to_one(pools)), abs=1e-9)


def on_new(model, **options):
    return poor_fit.score(model, NEW, embeddings=embeddings()[1], **options)


def assert_right_in_training(model):
    score = tmr2.score(model, TEXTS)
    assert (score, score.kind) == (right(model, TEXTS, model.topics_), "stored")


def assert_right(model):
    assert_right_in_training(model)
    assert on_new(model) == right(model, NEW, model.transform(NEW, embeddings()[1])[0])


def nearest(centres):
    return cosine_similarity(embeddings()[1], centres).argmax(axis=1)


@pytest.fixture(params=CLUSTERERS)
def model(request):
    return fitted(CLUSTERERS[request.param]())


HARMLESS = {
    "fit": lambda model: model.fit(TEXTS, embeddings()[0]),
    "fit_transform": lambda model: model.fit_transform(TEXTS, embeddings()[0]),
    "update_topics": lambda model: model.update_topics(
        TEXTS, ctfidf_model=ClassTfidfTransformer(True)
    ),
    "merge_topics": lambda model: model.merge_topics(TEXTS, [1, 2]),
    "reduce_topics": lambda model: model.reduce_topics(TEXTS, 4),
    "set_topic_labels": lambda model: model.set_topic_labels({0: "fires"}),
    "topics_over_time": lambda model: model.topics_over_time(TEXTS, [0, 1] * 75),
    "topics_per_class": lambda model: model.topics_per_class(TEXTS, ["a", "b"] * 75),
    "hierarchical_topics": lambda model: model.hierarchical_topics(TEXTS),
    "approximate_distribution": lambda model: model.approximate_distribution(NEW),
}


def test_every_public_method_is_known():
    below = {"partial_fit", "delete_topics", "reduce_outliers", "merge_models", "save", "load"}
    reading = re.compile("_|get_|visualize_|find_|generate_|push_|transform|topic_labels_")
    assert {name for name in vars(BERTopic) if not reading.match(name)} <= {*HARMLESS, *below}


@pytest.mark.slow
@pytest.mark.parametrize("change", HARMLESS.values(), ids=HARMLESS)
def test_the_right_number_after(model, change):
    change(model)
    assert_right(model)


@pytest.mark.parametrize("threshold", [0, 0.2], ids=["all", "some"])
def test_reduce_outliers(threshold, tmp_path):
    model = fitted(CLUSTERERS["outliers"]())
    centres = np.array(model.topic_embeddings_)
    reduce_outliers(model, threshold)
    assert (-1 in model.topics_) == bool(threshold)
    expected = right(model, NEW, nearest(centres) - 1 if threshold else nearest(centres[1:]))
    for each in (model, reloaded(model, tmp_path, "english")):
        assert_right_in_training(each)
        assert on_new(each) == expected


def test_topics_renumbered_or_merged_by_hand():
    model = fitted(CLUSTERERS["k-means"]())
    centres, before = np.array(model.topic_embeddings_), np.array(model.topics_)
    for heirs in (np.arange(6)[::-1], np.array([0, 1, 1, 7, 7, 3])):
        update(model, heirs[before].tolist())
        assert_right_in_training(model)
        assert on_new(model) == right(model, NEW, heirs[nearest(centres)])


def test_topics_split_or_made_anew_by_hand():
    model = fitted(CLUSTERERS["k-means"]())
    update(model, [9 if at % 9 == 0 else topic for at, topic in enumerate(model.topics_)])
    with pytest.raises(tmr2.UnsupportedModelError, match="none for 1 of those"):
        on_new(model)
    update(model, [at % 6 for at in range(150)])
    assert_right_in_training(model)
    with pytest.raises(tmr2.UnsupportedModelError, match="stale topic embeddings"):
        on_new(model)


def test_merging_after_the_outliers_have_gone():
    model = fitted(CLUSTERERS["outliers"]())
    reduce_outliers(model)
    model.merge_topics(TEXTS, [1, 2])
    assert_right_in_training(model)
    with pytest.raises(tmr2.UnsupportedModelError, match="embeddings of the wrong topics"):
        on_new(model)
    assert tmr2.score(model, NEW, theta="approximate").n_documents == len(NEW)
    assert tmr2.predictive_score(model, NEW).n_documents == len(NEW)


@can_delete
@pytest.mark.parametrize("deleted", [[1], [2], [0, 3]], ids=str)
def test_delete_topics(model, deleted):
    model.delete_topics(deleted)
    assert_right_in_training(model)
    for call in (on_new, lambda model: tmr2.predictive_score(model, NEW)):
        with pytest.raises(tmr2.UnsupportedModelError, match=r"delete_topics.*update_topics"):
            call(model)
    update(model)
    assert_right(model)


@can_delete
def test_delete_topics_where_new_documents_go_by_embeddings():
    model = fitted(HDBSCAN(min_cluster_size=5, copy=True))
    model.delete_topics([1])
    update(model)
    with pytest.raises(tmr2.UnsupportedModelError, match="had topics deleted"):
        on_new(model)


@pytest.mark.parametrize("is_rooted", [False, True])
@pytest.mark.parametrize("is_rescaled", [False, True])
def test_a_shared_ctfidf_model(is_rooted, is_rescaled):
    shared = ClassTfidfTransformer(reduce_frequent_words=is_rooted)
    model, _ = (fitted(KMeans(k, random_state=0, n_init=1), ctfidf_model=shared) for k in (6, 12))
    if is_rescaled:
        HARMLESS["topics_over_time"](model)
    assert_right_in_training(model)
    with pytest.raises(tmr2.UnsupportedModelError, match="ctfidf_model"):
        on_new(model)
    with noted.warns("other-documents"):
        tmr2.score(model, TEXTS[::-1], documents="training")
    update(model)
    assert_right(model)


def test_a_shared_vectorizer():
    shared = words(min_df=2)
    model, _ = (fitted(KMeans(k, random_state=0, n_init=1), shared) for k in (6, 12))
    with pytest.raises(tmr2.UnsupportedModelError, match="shares its vectorizer_model"):
        on_new(model)


def online(**options):
    model = BERTopic(
        umap_model=BaseDimensionalityReduction(),
        hdbscan_model=MiniBatchKMeans(6, random_state=0, n_init=1),
        vectorizer_model=OnlineCountVectorizer(stop_words="english", **options),
    )
    topics = []
    for rows in (slice(0, 100), slice(100, 147), slice(147, 150)):
        topics += list(model.partial_fit(TEXTS[rows], embeddings()[0][rows]).topics_)
    return model, topics


def test_partial_fit():
    model, topics = online()
    assert on_new(model) == right(model, NEW, model.transform(NEW, embeddings()[1])[0], topics)
    with pytest.raises(tmr2.InputError, match="8 values per document"):
        tmr2.score(model, NEW, embeddings=embeddings()[1][:, 1:])
    model.topics_ = topics
    assert_right(model)


def test_partial_fit_with_decay():
    model, topics = online(decay=0.01)
    with pytest.raises(tmr2.UnsupportedModelError, match="decay"):
        on_new(model)
    model.topics_ = topics
    assert_right_in_training(model)
    update(model, topics)
    assert_right(model)


@cache
def zero_shot():
    options = {"zeroshot_min_similarity": 0.85, "calculate_probabilities": True}
    subjects = ["bushfire firefighters sydney", "palestinian israeli arafat"]
    clusterer = CLUSTERERS["k-means"]()
    return fitted(clusterer, embedding_model=Embedder(), zeroshot_topic_list=subjects, **options)


@pytest.mark.skipif(not hasattr(BERTopic, "delete_topics"), reason="0.16 merges two models for it")
def test_zero_shot():
    assert_right(zero_shot())
    with pytest.raises(tmr2.UnsupportedModelError, match="cosine similarities"):
        tmr2.score(zero_shot(), TEXTS, theta="probabilities")


@pytest.mark.skipif(not hasattr(BERTopic, "delete_topics"), reason="0.16 merges by way of torch")
def test_merge_models():
    first, second = (KMeans(k, random_state=0, n_init=1) for k in (4, 9))
    merged = BERTopic.merge_models([fitted(first), fitted(second)], min_similarity=0.9)
    with pytest.raises(tmr2.UnsupportedModelError, match="update_topics"):
        on_new(merged)
    merged.language = "english"
    update(merged, merged.topics_[150:])
    assert_right_in_training(merged)


def stems(text):
    return [word[:6] for word in re.findall("[a-z]{5,}", text)]


def test_a_reload_without_its_tokenizer(tmp_path):
    model = fitted(vectorizer=CountVectorizer(tokenizer=stems, token_pattern=None))
    loaded = reloaded(model, tmp_path, "english")
    with pytest.raises(tmr2.UnsupportedModelError, match="tokenizer"):
        tmr2.score(loaded, TEXTS)
    loaded.vectorizer_model.token_pattern = r"\w\w+"
    with noted.warns("lost-tokenizer", "other-documents", "mostly-unknown"):
        tmr2.score(loaded, TEXTS, embeddings=embeddings()[0])
    loaded.vectorizer_model.tokenizer = stems
    assert tmr2.score(loaded, TEXTS) == tmr2.score(model, TEXTS)


def tagged(text):
    return [f"{stem}/stem" for stem in stems(text)]


def test_new_documents_after_a_reload_that_cannot_find_its_terms(tmp_path):
    model = fitted(vectorizer=CountVectorizer(tokenizer=tagged, token_pattern=None))
    loaded = reloaded(model, tmp_path, "english")
    loaded.vectorizer_model.token_pattern = r"\w\w+"
    with pytest.raises(tmr2.UnsupportedModelError, match="cannot find in texts"):
        tmr2.predictive_score(loaded, NEW)
    loaded.vectorizer_model.tokenizer = tagged
    assert tmr2.predictive_score(loaded, NEW) == approx(tmr2.predictive_score(model, NEW))


def test_a_subclass_of_the_vectorizer_is_refused_only_if_it_changes_the_counts():
    class Damped(CountVectorizer):
        def transform(self, texts):
            return super().transform(texts).sqrt()

    class Unchanged(CountVectorizer):
        def transform(self, texts):
            return super().transform(texts)

    with pytest.raises(tmr2.UnsupportedModelError, match="weights the counts in its own way"):
        tmr2.predictive_score(fitted(vectorizer=Damped(stop_words="english")), NEW)
    found = tmr2.predictive_score(fitted(vectorizer=Unchanged(stop_words="english")), NEW)
    assert found == tmr2.predictive_score(fitted(), NEW)


def test_english_cleaning_of_another_script():
    cyrillic = str.maketrans({chr(97 + at): chr(0x430 + at) for at in range(26)})
    texts = [f"{text.lower().translate(cyrillic)} {text[:30]}" for text in TEXTS]
    model = fitted(CLUSTERERS["k-means"]()).fit(texts, embeddings()[0])
    with noted.warns("erased-words", share=approx(0.95, abs=0.05)):
        tmr2.score(model, texts)
    model = fitted(CLUSTERERS["k-means"](), language="multilingual").fit(texts, embeddings()[0])
    assert tmr2.score(model, texts).n_tokens > 20_000
