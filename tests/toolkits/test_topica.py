"""What topica's models need beyond the shared suite."""

import numpy as np
import pandas as pd
import pytest
import topica
from pytest import approx
from sklearn.feature_extraction.text import TfidfTransformer

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo
from zoo.topica_models import CORPUS, GROUPS, KEPT, NEW_GROUPS, SEEDS, clusters, counts_of, in_place

NAMES = [name for name in zoo.BUILDERS if name.startswith("topica")]
REORDERED = [lee.TOKENS[row] for row in np.random.default_rng(0).permutation(150)]


def nmf():
    model = topica.NMF(5).fit(CORPUS)
    counts, _ = counts_of(model)
    tfidf = TfidfTransformer().fit(counts[KEPT])
    # Only with this idf are its factors as close to the features as topica says that they are.
    features, directions = (
        tfidf.transform(counts[KEPT]).toarray(),
        model.doc_topic @ model.topic_word,
    )
    least = (
        (features**2).sum(1) - (features * directions).sum(1) ** 2 / (directions**2).sum(1)
    ) / 2
    assert least.sum() == approx(model.reconstruction_error, rel=1e-5)
    return model, formulas.rows_to_one(in_place(model.doc_topic) @ model.topic_word / tfidf.idf_)


def pooled(cls):
    model = clusters(cls)
    counts, labels = next(counts_of(model))[KEPT], np.array(model.labels)
    assert -1 in labels
    return model, in_place(
        formulas.rows_to_one(np.array([counts[labels == k].sum(0) for k in labels]))
    )


@pytest.mark.parametrize(
    "build", [nmf, lambda: pooled(topica.BERTopic), lambda: pooled(topica.Top2Vec)]
)
def test_models_whose_phi_comes_from_the_training_documents(build):
    model, predicted = build()
    counts, _ = counts_of(model)
    assert tmr2.score(model, lee.TOKENS) == approx(formulas.r2(counts, predicted), abs=1e-12)
    assert tmr2.score(model, CORPUS) == approx(
        formulas.r2(counts[KEPT], predicted[KEPT]), abs=1e-12
    )
    for corpus in (lee.NEW_TOKENS, REORDERED):
        with pytest.raises(tmr2.InputError, match=r"tmr2.extract\(model, training_documents\)"):
            tmr2.score(model, corpus)
    assert tmr2.predictive_score(tmr2.extract(model, CORPUS), lee.NEW_TOKENS) > 0


@pytest.mark.parametrize("name", NAMES)
def test_reordered_documents_do_not_get_the_stored_theta(name):
    specimen = zoo.specimen(name)
    with noted.warns("other-documents"):
        found = poor_fit.score(specimen.model, REORDERED, **specimen.training.options)
    assert found.kind == "inferred"


def test_the_stored_theta_is_used_when_the_user_insists():
    model = zoo.specimen("topica-LDA").model
    documents = CORPUS.documents()[::-1]
    counts = formulas.count(documents, model.vocabulary)
    with noted.warns("other-documents", "poor-fit"):
        found = tmr2.score(model, documents, documents="training")
    assert noted.has(found, "other-documents", theta="stored")
    assert found == approx(formulas.r2(counts, model.doc_topic @ model.topic_word), abs=1e-12)


def test_documents_of_one_length_are_told_apart():
    documents = [tokens[:20] for tokens in lee.ALL_TOKENS if len(tokens) >= 20]
    model = topica.LDA(5).fit(documents, iters=40)
    assert tmr2.score(model, documents).kind == "stored"
    with noted.warns("other-documents"):
        tmr2.score(model, documents[::-1])


def test_the_rust_inference():
    model = zoo.specimen("topica-LDA").model
    counts, phi = list(counts_of(model))[1], model.topic_word
    expected = formulas.r2(counts, formulas.infer(counts, phi, model.alpha) @ phi)
    assert tmr2.score(model, lee.NEW_TOKENS, inference="rust") == approx(expected, abs=1e-9)
    assert tmr2.score(model, counts) == approx(expected, abs=0.01)


def test_keywords_label_their_topics():
    found = tmr2.diagnose(zoo.specimen("topica-KeyATM").model, CORPUS)
    assert found.topics["label"].tolist()[:2] == ["war", "fire"]


@pytest.mark.parametrize("predictive", [False, True])
def test_groups_stand_in_one_phi_with_the_documents_in_order(predictive):
    model, index = zoo.specimen("topica-STM-content").model, range(500, 560)
    corpus, content = pd.Series(lee.NEW_TOKENS, index), pd.Series(NEW_GROUPS, index)
    found = poor_fit.diagnose(model, corpus, content=content, predictive=predictive)
    measure = tmr2.predictive_score if predictive else tmr2.score
    assert found.score == approx(
        poor_fit.judged(measure)(model, corpus, content=content), abs=1e-12
    )
    assert found.documents.index.tolist() == list(index)
    assert noted.has(found, "topics-by-group")
    assert "5 topics, with word probabilities for each of 3 groups" in found.methods()

    if predictive:  # the calibration is of all groups together
        terms, _, phis = zoo.specimen("topica-STM-content").slices
        counts, folds = formulas.count(lee.NEW_TOKENS, terms), formulas.term_folds(terms)

        def errors(group=None, topic=(), weight=None):
            predicted = [
                formulas.predict([y], phi, folds, topic if own == group else ())[0]
                for y, phi, own in zip(counts, phis, NEW_GROUPS, strict=True)
            ]
            return formulas.calibrated_errors(counts, np.array(predicted), weight).sum(axis=1)

        assert found.documents["residual"].to_numpy() == approx(errors())
        for group, topic in zip(model.groups, (0, 2, 4), strict=True):
            expected = 1 - errors().sum() / errors(group, topic, found.score.calibration).sum()
            assert found.topics["partial_r2"][f"{topic} ({group})"] == approx(expected)
        return

    for number, group in enumerate(model.groups):
        phi, rows = model.topic_word_by_group[:, number], content.index[content == group]
        alone = tmr2.Fit([[1] * phi.shape[1]], np.eye(1, 5), phi, vocabulary=model.vocabulary)
        part = poor_fit.diagnose(alone, corpus[rows])
        documents, residual = found.documents.loc[rows], found.documents["residual"].sum()
        assert documents["residual"].to_numpy() == approx(part.documents["residual"].to_numpy())
        assert documents["excess_terms"].tolist() == part.documents["excess_terms"].tolist()
        assert documents["top_topic"].dropna().str.endswith(f"({group})").all()
        added = documents["residual"].sum() * (1 / (1 - part.topics["partial_r2"].to_numpy()) - 1)
        partial = found.topics["partial_r2"][[f"{topic} ({group})" for topic in range(5)]]
        assert partial.to_numpy() == approx(added / (residual + added))


def test_a_topic_is_no_duplicate_of_itself_in_another_group():
    twice, groups = CORPUS.documents() * 2, ["a"] * len(KEPT) + ["b"] * len(KEPT)
    model = topica.STM(3).fit(twice, content=groups, iters=20)
    found = tmr2.diagnose(tmr2.extract(model, twice, content=groups))
    assert found.topics["similarity"].min() > 0.99
    assert not noted.has(found, "near-duplicate-topics")


def test_the_heldout_score_of_one_group_is_that_of_its_phi():
    model = zoo.specimen("topica-STM-content").model
    phi = model.topic_word_by_group[:, 1]
    alone = tmr2.Fit([[1] * phi.shape[1]], np.eye(1, 5), phi, vocabulary=model.vocabulary)
    found = poor_fit.heldout_score(model, lee.NEW_TOKENS, content=[model.groups[1]] * 60)
    assert found == approx(poor_fit.heldout_score(alone, lee.NEW_TOKENS), abs=1e-12)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, r"Pass content=\[one value per document\]"),
        (GROUPS[1:], "content covers 149 documents"),
        ([*GROUPS, "east"], "content covers 151 documents"),
        (["west", *GROUPS[1:]], "content, row 0: the model has no 'west'"),
        (pd.Series(GROUPS, range(2, 152)), "the index of content.*does not name each"),
    ],
)
def test_groups_that_do_not_fit(content, message):
    model = zoo.specimen("topica-STM-content").model
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.score(model, pd.Series(lee.TOKENS, range(1, 151)), content=content)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: topica.ProdLDA(3).fit(CORPUS, iters=2), "does not predict counts"),
        (lambda: topica.LSA(3).fit(CORPUS), "does not predict counts"),
        (lambda: topica.CorEx(3).fit(CORPUS, iters=2), "does not predict counts"),
        (lambda: topica.HLDA().fit(CORPUS, iters=2), "does not predict counts"),
        (lambda: topica.KeyNMF(3), "does not predict counts"),
        (lambda: topica.SemanticSignalSeparation(3), "does not predict counts"),
        (lambda: topica.TopicalNGrams(3).fit(CORPUS, iters=2), "not a class of topica"),
        (lambda: CORPUS, "not a class of topica"),
        (lambda: topica.LDA(3), "not fitted"),
        (lambda: topica.STM(3), "not fitted"),
        (lambda: topica.AnchorLDA(3), "not fitted"),
        (topica.BERTopic, "not fitted"),
    ],
)
def test_refusals(build, message):
    with pytest.raises(tmr2.UnsupportedModelError, match=message):
        tmr2.score(build(), CORPUS)


@pytest.mark.parametrize("scheme", ["information-theory", "inv-freq", "none"])
def test_key_atms_weights_are_undone(scheme):
    model = topica.KeyATM(SEEDS, num_topics=5).fit(CORPUS, iters=30, weights=scheme)
    counts = formulas.count(CORPUS.documents(), model.vocabulary)
    shares = formulas.frequencies(counts)
    weights = {"information-theory": -np.log2(shares), "inv-freq": 1 / shares, "none": 1}[scheme]
    predicted = formulas.rows_to_one(model.doc_topic @ model.topic_word / weights)
    assert tmr2.score(model, CORPUS) == approx(formulas.r2(counts, predicted), abs=1e-9)
    assert tmr2.predictive_score(tmr2.extract(model, CORPUS), lee.NEW_TOKENS).gain > 0


def test_groups_go_with_their_documents():
    specimen = zoo.specimen("topica-SAGE")
    corpus = pd.Series(specimen.unseen.corpus).rename("{}d".format)
    groups = pd.Series(specimen.unseen.options["groups"], corpus.index).sort_values()
    expected = poor_fit.score(specimen.model, specimen.unseen.corpus, **specimen.unseen.options)
    assert poor_fit.score(specimen.model, corpus, groups=groups) == expected
    assert poor_fit.score(specimen.model, corpus, model_options={"groups": groups}) == expected


def test_prodlda_is_judged_by_its_shares():
    model = topica.ProdLDA(3).fit(CORPUS, iters=10)
    with pytest.raises(tmr2.UnsupportedModelError, match=r"from_clusters\(corpus.documents\(\)"):
        tmr2.score(model, lee.TOKENS)
    counts, theta = next(counts_of(model))[KEPT], model.doc_topic
    expected = formulas.r2(counts, theta @ formulas.likeliest_phi(counts, theta))
    assert tmr2.score(tmr2.Fit.from_clusters(CORPUS.documents(), theta)) == approx(expected)


def test_groups_alone_do_not_agree_with_labels():
    specimen = zoo.specimen("topica-SAGE")
    found = poor_fit.diagnose(specimen.model, lee.TOKENS, groups=GROUPS, labels=GROUPS)
    assert abs(found.label_agreement) < 0.05
