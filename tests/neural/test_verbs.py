"""Every verb on every embedding model, against dense computations. None may call the encoder."""

import pickle

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import adjusted_mutual_info_score

import formulas
import neural_models
import poor_fit
import tmr2
import trainers
from neural_models import FITS, WITHOUT_COUNTS, read


@pytest.fixture(scope="module", params=FITS)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def model(name, encoder, training):
    return FITS[name](encoder, training.texts, training.embeddings, 0)


@pytest.fixture(scope="module")
def dense(model, training):
    return read(model, training.texts)


@pytest.fixture(scope="module")
def for_new(name, model, training):
    """The model in the form in which it takes other documents."""
    return tmr2.extract(model, training.texts) if name in WITHOUT_COUNTS else model


def test_score_and_likelihood(model, dense, training):
    counts, predicted = dense.count(training.texts), dense.theta @ dense.phi
    found = tmr2.score(model, training.texts)
    assert (found.r2, found.kind) == (approx(formulas.r2(counts, predicted), abs=1e-9), "stored")
    assert tmr2.score(model, pd.Series(training.texts), embeddings=training.embeddings) == found
    assert tmr2.extract(model, training.texts).phi == approx(dense.phi, abs=1e-9)
    if not (counts * (predicted == 0)).any():  # as for a document in which KeyNMF has no keyword
        expected = formulas.log_likelihood(counts, predicted)
        assert tmr2.likelihood(model, training.texts).log_likelihood == approx(expected)


def test_diagnose(name, model, dense, training, tmp_path):
    found = tmr2.diagnose(model, training.texts, labels=training.labels)
    counts = dense.count(training.texts)
    errors = formulas.squared_errors(counts, dense.theta @ dense.phi).sum(axis=1)
    assert found.documents["residual"].to_numpy() == approx(errors, abs=1e-9)
    has_topic = counts.any(axis=1) & dense.theta.any(axis=1)
    top = np.where(has_topic, formulas.top_topics(dense.theta), -1)
    assert found.label_agreement == approx(adjusted_mutual_info_score(training.labels, top))

    if name == "BERTopic":
        names = dict(model.topic_labels_)
    elif name == "FASTopic":
        names = {k: "_".join([str(k), *dict(model.get_topic(k, 3))]) for k in range(8)}
    else:
        names = dict(zip(getattr(model, "classes_", range(8)), model.topic_names, strict=True))
    assert found.topics["label"].to_dict() == names | ({-1: "Outliers"} if -1 in names else {})
    assert name == "BERTopic" or "phi = maximum likelihood, given its topic" in found.methods()
    found.to_html(tmp_path / "report.html")
    assert names[max(names)] in (tmp_path / "report.html").read_text("utf-8")


def test_top_terms_are_those_that_the_toolkit_shows(name, model, training):
    if name == "FASTopic":
        shown = {k: model.get_topic(k, 10) for k in range(8)}
    else:
        shown = dict(model.get_topics())
    expected = {k: [word for word, _ in pairs if word] for k, pairs in shown.items()}
    assert tmr2.diagnose(model, training.texts).topics["top_terms"].to_dict() == expected


def test_monitor_of_training_and_new_documents(name, for_new, training, new):
    options = {"embeddings": np.vstack([training.embeddings, new.embeddings])}
    periods = np.repeat([1, 2], [len(training.texts), len(new.texts)])
    texts = [*training.texts, *new.texts]
    found = tmr2.monitor(for_new, texts, periods, **({} if name in WITHOUT_COUNTS else options))
    assert found.shares.sum(axis="columns").tolist() == approx([1, 1])
    assert found.new_topics.empty
    assert {*found.topics["change"]} == {"steady"}


def test_unseen_documents(for_new, dense, training, new):
    expected = formulas.predictive_r2(*dense.predict(new.texts))
    assert tmr2.predictive_score(for_new, new.texts) == approx(expected, abs=1e-6)
    assert tmr2.diagnose(for_new, new.texts, predictive=True).score == approx(expected, abs=1e-6)
    by_hand = tmr2.Fit(dense.count(training.texts), dense.theta, dense.phi, vocabulary=dense.terms)
    tokens = list(map(dense.tokenize, new.texts))
    halves = poor_fit.heldout_score(by_hand, tokens)
    assert poor_fit.heldout_score(for_new, new.texts) == approx(halves)
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(for_new, training.texts)


def test_compare(model, for_new, dense, training, new):
    by_hand = tmr2.Fit(dense.count(training.texts), dense.theta, dense.phi, vocabulary=dense.terms)
    own = tmr2.compare({"model": (model, training.texts), "by hand": by_hand})
    models = {"model": (for_new, new.texts), "by hand": (by_hand, dense.count(new.texts))}
    for table in (own, tmr2.compare(models, predictive=True)):
        assert table.loc["model", "r2"] == approx(table.loc["by hand", "r2"], abs=1e-6)


def test_new_documents_get_the_models_own_shares(name, model, dense, training, new):
    if name in WITHOUT_COUNTS:
        with pytest.raises(tmr2.InputError, match=r"pass tmr2.extract\(model, training_documents"):
            tmr2.score(model, new.texts, embeddings=new.embeddings)
        return
    if name == "GMM":
        theta = model.transform(new.texts, new.embeddings)
    elif name == "BERTopic":
        theta = np.array(model.transform(new.texts, new.embeddings)[0])[:, None]
        theta = theta == np.unique(model.topics_)
    else:
        centres = dense.theta.T @ training.embeddings
        cosines = new.embeddings @ centres.T / np.linalg.norm(centres, axis=1)
        theta = np.eye(len(centres))[cosines.argmax(axis=1)]
    found = poor_fit.score(model, new.texts, embeddings=new.embeddings)
    assert found == approx(formulas.r2(dense.count(new.texts), theta @ dense.phi), abs=1e-6)


@pytest.fixture(scope="module")
def verdict(model, training):
    keywords = {"embeddings": training.embeddings, "labels": training.labels, "folds": 2}
    return tmr2.evaluate(model, training.texts, **keywords)


def test_evaluate_equals_refits_by_hand(name, verdict, encoder, training):
    texts, fits = pd.Series(training.texts), {}

    def train(documents, seed, embeddings):
        model = FITS[name](encoder, documents.tolist(), embeddings, seed)
        return fits.setdefault(tuple(documents.index), model)

    keywords = {"embeddings": training.embeddings, "labels": training.labels, "folds": 2}
    table = tmr2.cross_validate({name: train}, texts, **keywords)
    folds, agreements = [], []
    for rows, model in fits.items():
        dense, heldout = read(model, texts[list(rows)]), texts.drop(list(rows))
        split = formulas.Split(dense.count(texts), np.array(rows))
        folds.append((*dense.predict(heldout), split))
        has_topic = split.corpus[split.train].any(axis=1) & dense.theta.any(axis=1)
        top = np.where(has_topic, formulas.top_topics(dense.theta), -1)
        labels = np.array(training.labels)[split.train]
        agreements += [adjusted_mutual_info_score(labels, top)] * len(labels)
    expected = trainers.r2(np.hstack(trainers.pooled_parts(folds)))
    assert table.loc[name, "r2"] == approx(expected, abs=1e-6)
    assert (verdict.score.r2, verdict.refitted) == (approx(expected, abs=1e-6), True)
    assert table.loc[name, "label_agreement"] == approx(np.mean(agreements))


def test_sweep(name, model, training):
    keywords = {"embeddings": training.embeddings, "keep_models": True}
    found, has_warned = poor_fit.recorded(tmr2.sweep, model, training.texts, [2, 3], **keywords)
    # Whether so few of UMAP's clusters predict anything differs between machines.
    assert has_warned == (found.table["gain"].max() < 5e-4)
    texts = pd.Series(training.texts)
    for k, kept in pickle.loads(pickle.dumps(found)).models.items():
        dense = neural_models.read(kept, texts.drop(found.heldout_rows))
        assert len(dense.phi) in (k, k + 1)  # with the outliers
        split = formulas.Split.without(dense.count(texts), found.heldout_rows, is_only=True)
        parts = formulas.predictive_parts(*dense.predict(texts[found.heldout_rows]), split)
        expected = trainers.r2(parts)
        assert found.table.loc[k, "predictive_r2"] == approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["BERTopic", "default clustering"], indirect=True)
def test_a_sweep_that_shares_its_reducer_gives_the_figures_of_single_fits(name, model, training):
    def swept(sizes):
        grid, keywords = {"min_cluster_size": sizes}, {"embeddings": training.embeddings}
        return poor_fit.recorded(tmr2.sweep, model, training.texts, grid, **keywords)[0].table

    columns = ["n_topics", "training_r2", "heldout_r2"]
    assert swept([10, 15])[columns].equals(pd.concat([swept([10]), swept([15])])[columns])


def test_improve_only_merges(name, model, dense, training, new):
    given = {"embeddings": training.embeddings, "folds": 2, "n_topics": 2}
    found = pickle.loads(pickle.dumps(tmr2.improve(model, training.texts, **given)))
    topics = tmr2.diagnose(model, training.texts).topics.index
    columns = [topics.get_indexer(sources) for sources in found.changes["from_topics"]]
    assert len(found.changes.drop(-1, errors="ignore").query("prevalence > 0")) == 2
    assert found.fit.theta == approx(np.array([dense.theta[:, at].sum(axis=1) for at in columns]).T)
    assert tmr2.extract(found, new.texts).counts.toarray() == approx(dense.count(new.texts))


@pytest.mark.parametrize("is_refitted", [True, False])
def test_the_merges_go_into_bertopic(is_refitted, encoder, training):
    model = FITS["BERTopic"](encoder, training.texts, training.embeddings, 0)
    n_topics = len(set(model.topics_) - {-1}) // 2
    given = {"embeddings": training.embeddings} if is_refitted else {}
    found = tmr2.improve(model, training.texts, n_topics=n_topics, folds=2, **given)
    was_outlier = np.equal(model.topics_, -1)
    model.merge_topics(training.texts, found.merges)
    assert len(set(model.topics_) - {-1}) == n_topics
    assert np.array_equal(np.equal(model.topics_, -1), was_outlier)
    assert tmr2.score(model, training.texts) == approx(tmr2.score(found))
