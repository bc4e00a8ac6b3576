"""What is particular to Turftopic and FASTopic: encoders, lost settings and refusals."""

import copy
import pickle
import textwrap

import numpy as np
import pandas as pd
import pytest
import topmost
import torch
import turftopic
from fastopic import FASTopic
from PIL import Image
from pytest import approx
from sklearn.mixture import GaussianMixture

import formulas
import noted
import poor_fit
import tmr2
from neural_models import FITS, TURFTOPIC, fastopic, pca, words
from tmr2._cli import main


@pytest.fixture(scope="module")
def fit(encoder, training):
    return lambda name: FITS[name](encoder, training.texts, training.embeddings, 0)


@pytest.mark.parametrize("name", ["GMM", "KMeans", "FASTopic"])
def test_kept_embeddings_serve_for_refits_which_are_quiet(name, fit, training, capsys):
    model = fit(name)
    capsys.readouterr()
    states = pickle.dumps(np.random.get_state()), torch.get_rng_state()  # noqa: NPY002
    found = tmr2.evaluate(model, training.texts, folds=2)
    assert capsys.readouterr() == ("", "")
    assert states[0] == pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert states[1].equal(torch.get_rng_state())
    given = tmr2.evaluate(model, training.texts, folds=2, embeddings=training.embeddings)
    assert (found.score, found.refitted) == (given.score, True)


def test_without_embeddings_the_encoder_is_called(fit, encoder, training, new):
    gmm, keynmf = fit("GMM"), fit("KeyNMF")
    with encoder:
        found = tmr2.score(gmm, new.texts), tmr2.evaluate(keynmf, training.texts, folds=2).score
    given = tmr2.evaluate(keynmf, training.texts, folds=2, embeddings=training.embeddings).score
    assert found == approx((tmr2.score(gmm, new.texts, embeddings=new.embeddings), given), abs=1e-4)


def test_an_encoder_that_did_not_make_the_embeddings_is_refused(encoder, training, new):
    model = FITS["GMM"](encoder, training.texts, training.embeddings[:, ::-1].copy(), 0)
    with (
        encoder,
        pytest.raises(tmr2.InputError, match="embeddings that do not come from its encoder"),
    ):
        tmr2.score(model, new.texts)
    with pytest.raises(tmr2.InputError, match="with 384 values"):
        tmr2.score(model, new.texts, embeddings=new.embeddings[:, :9])


def test_unfitted_templates_on_workers_and_from_a_cache(fit, encoder, training, tmp_path):
    templates = {name: TURFTOPIC[name](encoder, 0) for name in ("GMM", "KeyNMF")}
    templates["FASTopic"] = FASTopic(8, topmost.Preprocess(min_doc_count=2, verbose=False))
    keywords = {"embeddings": training.embeddings, "folds": 2, "model_options": {"epochs": 20}}
    with encoder:  # for KeyNMF's terms
        found = tmr2.cross_validate(templates, training.texts, n_jobs=2, cache=tmp_path, **keywords)
        tmr2.cross_validate(templates, training.texts, cache=tmp_path, **keywords)
    assert len(list(tmp_path.iterdir())) == 6
    expected = tmr2.cross_validate(
        {name: fit(name) for name in templates}, training.texts, **keywords
    )
    assert found["r2"].to_dict() == approx(expected["r2"].to_dict(), abs=1e-4)


def test_a_kept_model_does_not_embed_documents_as_zeros(fit, training, new):
    keywords = {"embeddings": training.embeddings, "keep_models": True}
    kept = tmr2.sweep(fit("KeyNMF"), training.texts, [4], **keywords).models[4]
    assert kept.transform(new.texts, new.embeddings).shape == (len(new.texts), 4)
    with pytest.raises(AttributeError):
        kept.transform(new.texts)


@pytest.mark.parametrize("name", ["KeyNMF", "FASTopic", "GMM on TF-IDF"])
def test_training_documents_in_another_order_are_refused(name, fit, training):
    model, texts, half = fit(name), training.texts, len(training.texts) // 2
    for other in (texts[::-1], texts[:half] + texts[half:][::-1], sorted(texts)):
        with pytest.raises(
            tmr2.InputError, match="only its training documents, in their original order"
        ):
            tmr2.score(model, other)


def test_a_model_that_keeps_its_counts_needs_no_corpus(fit, training):
    model = fit("GMM")
    assert tmr2.score(model) == tmr2.score(model, training.texts)


@pytest.mark.parametrize("n_terms", [150, None])
def test_a_vectorizer_that_another_model_refitted_is_refused(n_terms, encoder, training, new):
    shared = words().set_params(max_features=n_terms)
    model = turftopic.GMM(4, encoder, shared, pca(0)).fit(training.texts, None, training.embeddings)
    expected = tmr2.predictive_score(model, new.texts)
    shared.fit(new.texts)
    errors = tmr2.InputError, tmr2.UnsupportedModelError
    with pytest.raises(
        errors, match=r"since fitted to other texts|another model may have refitted"
    ):
        tmr2.predictive_score(model, new.texts)
    model.vectorizer.fit(training.texts)
    assert tmr2.predictive_score(model, new.texts) == expected


def test_one_model_may_be_fitted_again_and_again(fit, encoder, training):
    model = TURFTOPIC["GMM"](encoder, 0)

    def train(documents, seed, embeddings):
        model.set_params(random_state=seed, dimensionality_reduction=pca(seed))
        return model.fit(documents, embeddings=embeddings)

    methods = {"again": train, "template": fit("GMM")}
    table = tmr2.cross_validate(methods, training.texts, embeddings=training.embeddings, folds=2)
    assert table.loc["again", "r2"] == approx(table.loc["template", "r2"])


def test_a_model_of_texts_and_images(encoder, training):
    model, images = TURFTOPIC["GMM"](encoder, 0), [Image.new("L", (1, 1))] * len(training.texts)
    model.dimensionality_reduction = None
    kinds = "text_embeddings", "image_embeddings", "document_embeddings"
    narrow = training.embeddings[:, :20]
    model.fit_transform_multimodal(training.texts, images, None, dict.fromkeys(kinds, narrow))
    plain = turftopic.GMM(8, encoder, words(), random_state=0).fit(training.texts, None, narrow)
    found, expected = (tmr2.evaluate(each, training.texts, folds=2) for each in (model, plain))
    assert found.score == expected.score


def test_other_parts_and_classes(encoder, training, new):
    mixture = turftopic.ClusteringTopicModel(encoder, words(), pca(0), GaussianMixture(6))
    topeax = turftopic.Topeax(encoder, words(), perplexity=10, random_state=0)
    for model in (mixture, topeax):
        with encoder:
            model.fit(training.texts, embeddings=training.embeddings)
        assert tmr2.evaluate(model, training.texts, folds=2).refitted
        placed = poor_fit.score(model, new.texts, embeddings=new.embeddings)
        assert noted.has(placed, "assigned-by-embedding")


def test_joined_and_renamed_topics(fit, training):
    model = fit("KMeans")
    model.join_topics([0, 3])
    model.rename_topics({0: "joined"})
    found = tmr2.evaluate(model, training.texts, folds=2, embeddings=training.embeddings)
    clusters = tmr2.Fit.from_clusters(training.texts, model.labels_, vectorizer=words())
    assert (found.refitted, found.topics.loc[0, "label"]) == (False, "joined")
    assert found.score == approx(tmr2.evaluate(clusters, training.texts, folds=2).score)


@pytest.mark.parametrize(("epochs", "least", "most"), [(5, 5, 5), (60, 54, 66), (200, 200, 200)])
def test_fastopic_is_refitted_for_about_as_long(epochs, least, most, encoder, training):
    texts, embeddings = training.texts[:200], training.embeddings[:200]
    notes = tmr2.sweep(fastopic(encoder, texts, embeddings, 0, epochs), texts, [2]).notes
    assert least <= noted.values(notes, "estimated-epochs")["n_epochs"] <= most


def test_fastopic_that_was_trained_far_needs_its_arguments(encoder, training):
    texts, embeddings = training.texts[:200], training.embeddings[:200]
    model = FASTopic(4, doc_embed_model=encoder).fit(texts, 60, 0.1, embeddings)
    with pytest.raises(tmr2.UnsupportedModelError, match="trained far beyond the default"):
        tmr2.evaluate(model, texts)
    options = {"epochs": 60, "learning_rate": 0.1}
    assert tmr2.evaluate(model, texts, folds=2, model_options=options).refitted


def test_fastopic_with_its_own_preprocessing_takes_counts(fit, training):
    model = fit("FASTopic")
    counts = model.preprocess.preprocess(training.texts)["train_bow"]
    bare = copy.copy(model)
    bare.preprocess = object()
    assert tmr2.score(bare, counts) == approx(tmr2.score(model, training.texts), abs=1e-12)
    with pytest.raises(tmr2.UnsupportedModelError, match="without a tokenizer"):
        tmr2.evaluate(bare, training.texts)


def test_refusals(encoder, training):
    with encoder:
        signed = turftopic.S3(3, encoder, words()).fit(training.texts, None, training.embeddings)
    refused = [(signed, "signed axes"), (turftopic.SensTopic(3, encoder), "from_clusters")]
    for model, reason in refused:
        for verb in (tmr2.score, tmr2.diagnose, tmr2.evaluate):
            with pytest.raises(tmr2.UnsupportedModelError, match=reason):
                verb(model, training.texts)
    for model in (turftopic.GMM(3, encoder), turftopic.Top2Vec(encoder), FASTopic(3)):
        with pytest.raises(tmr2.UnsupportedModelError, match="is not fitted"):
            tmr2.score(model, training.texts)


def test_another_class_is_judged_by_its_shares(encoder, training):
    model = turftopic.SensTopic(5, encoder, words(), random_state=0)
    with encoder:
        theta = model.fit_transform(training.texts, embeddings=training.embeddings)
    counts = model.vectorizer.transform(training.texts)
    phi = formulas.likeliest_phi(counts, np.float64(theta))
    expected = formulas.r2(counts, formulas.rows_to_one(np.float64(theta)) @ phi)
    assert tmr2.score(tmr2.Fit.from_clusters(counts, theta)) == approx(expected, abs=1e-9)


def test_fastopic_can_be_told_that_a_corpus_is_its_own(encoder, training):
    noise = np.random.default_rng(0).normal(size=(len(training.texts), 20)).astype(np.float32)
    model = fastopic(encoder, training.texts, noise / 5, 0, epochs=2)
    with pytest.raises(tmr2.InputError, match="only its training documents"):
        tmr2.score(model, training.texts)
    with noted.warns("other-documents", theta="stored"):
        found = tmr2.score(model, training.texts, documents="training")
    assert found == tmr2.score(model, training.texts, embeddings=noise / 5)


def test_a_kept_model_can_load_its_encoder(training, new):
    template = turftopic.GMM(4, vectorizer=words(), dimensionality_reduction=pca(0))
    keywords = {"embeddings": training.embeddings, "keep_models": True}
    kept = tmr2.sweep(template, training.texts, [4], **keywords).models[4]
    with pytest.raises(tmr2.InputError, match="has no encoder"):
        tmr2.score(kept, new.texts)
    kept.load_encoder()
    expected = poor_fit.score(kept, new.texts, embeddings=new.embeddings)
    assert poor_fit.score(kept, new.texts) == approx(expected, abs=1e-4)


def test_saved_models(fit, training, tmp_path, capsys):
    gmm = turftopic.GMM(8, vectorizer=words(), dimensionality_reduction=pca(0), random_state=0)
    gmm.fit(training.texts, embeddings=training.embeddings).to_disk(tmp_path)
    pd.DataFrame({"text": training.texts}).to_csv(tmp_path / "texts.csv")
    capsys.readouterr()
    files = [str(tmp_path / name) for name in ("model.joblib", "texts.csv")]
    assert main(["evaluate", *files, "--text-column", "text", "--folds", "2", "--trust"]) == 0
    assert tmr2.evaluate(gmm, training.texts, folds=2).summary() in capsys.readouterr().out

    model = fit("FASTopic")
    model.doc_embed_model = None
    model.save(tmp_path / "fastopic.zip")
    loaded = FASTopic.from_pretrained(tmp_path / "fastopic.zip")
    assert tmr2.score(loaded, training.texts) == tmr2.score(model, training.texts)


@pytest.mark.parametrize("name", ["KMeans", "FASTopic", "BERTopic"])
def test_a_model_unlike_its_refits_gets_a_function_that_runs(name, encoder, training):
    model = FITS[name](encoder, training.texts, training.embeddings, 0)
    shuffled = np.random.default_rng(0).permutation(training.embeddings)
    if name == "FASTopic":  # whose refits are far better if they are trained for longer
        options = {"embeddings": training.embeddings, "epochs": 200}
    else:
        options = {"embeddings": shuffled}
    with pytest.raises(tmr2.UnsupportedModelError, match="differs from the models") as refusal:
        tmr2.evaluate(model, training.texts, **options)
    exec(textwrap.dedent(str(refusal.value).split("\n\n")[1]), scope := {"model": model})
    keywords = {"folds": 0.3, "embeddings": training.embeddings}
    table = poor_fit.cross_validate({name: scope["train"]}, training.texts, **keywords)
    assert table["gain"].item() > 0
