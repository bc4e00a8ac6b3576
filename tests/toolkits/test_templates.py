"""Models that stand in for a `train` function, and are refitted with their own settings."""

import copy
import pickle
import re
import textwrap

import cloudpickle
import hdbscan
import lda
import numpy as np
import pandas as pd
import pytest
import tomotopy as tp
import topica
from bertopic import BERTopic
from bertopic.backend import BaseEmbedder
from bertopic.representation import BaseRepresentation
from gensim import models
from gensim.corpora import Dictionary
from pytest import approx
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import lee
import noted
import poor_fit
import tmr2
import zoo
from tmr2._base.run import Run
from tmr2._models.portable import Portable
from tmr2._selection.candidates import candidates_of
from zoo import bertopic_models, tomotopy_models
from zoo.refitting import REFUSED, options_for_refits

EMBEDDINGS = lambda: bertopic_models.embeddings()[0]  # noqa: E731


def refitted(model, corpus, seed=0, **options):
    """A new fit to all the documents, by a candidate that has been sent as to a worker."""
    [candidate], _ = candidates_of({None: (model, corpus)}, options, False, Run.of())
    sent = pickle.loads(cloudpickle.dumps(candidate))
    values = {name: sent.values[name] for name in sent.takes}
    return sent.fit(sent.settings, sent.inputs, seed, **values)


def topics_of(model):
    """Straight from the toolkit."""
    if isinstance(model, tp.LDAModel):
        shares = [document.get_topic_dist(normalize=False) for document in model.docs]
        return np.concatenate([*shares, model.used_vocab_freq])
    if isinstance(model, BERTopic):
        return np.concatenate([model.topics_, model.c_tf_idf_.data])
    for step in getattr(getattr(model, "best_estimator_", model), "named_steps", {}).values():
        model = step if hasattr(step, "components_") else model
    name = next(n for n in ("components_", "get_topics", "doc_topic") if hasattr(model, n))
    return found() if callable(found := getattr(model, name)) else found


@pytest.mark.slow
@pytest.mark.parametrize("name", zoo.BUILDERS)
def test_the_original_seed_and_documents_give_the_original_model(name, tmp_path):
    specimen = zoo.specimen(name)
    model, corpus = specimen.model, specimen.training.corpus
    options = options_for_refits(name)
    if re.search(REFUSED, name):
        with pytest.raises(tmr2.UnsupportedModelError, match=r"def train\(documents, seed"):
            tmr2.cross_validate({name: model}, corpus, model_options=options)
        return
    if "float32" in name:
        corpus = corpus.astype(np.float32)
    before = specimen.snapshot(model)
    twin = refitted(model, corpus, 13 if name.startswith("topica") else 0, **options)
    assert specimen.snapshot(model) == before
    assert np.array_equal(topics_of(twin), topics_of(model))
    travelled = pickle.loads(pickle.dumps(Portable(twin))).model
    assert np.array_equal(topics_of(travelled), topics_of(specimen.reload(twin, tmp_path / "m")))


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in zoo.BUILDERS if not re.search(REFUSED, name)])
def test_no_model_of_the_zoo_is_said_to_differ_from_its_refits(name):
    specimen = zoo.specimen(name)
    options = options_for_refits(name)
    keywords = {"folds": 0.2, "seed": 3, "model_options": options}
    table = poor_fit.cross_validate({name: specimen.model}, specimen.training.corpus, **keywords)
    assert table["refitted"].item()


WORDS = Dictionary(lee.TOKENS)
BAGS = list(map(WORDS.doc2bow, lee.TOKENS))
TFIDF = models.TfidfModel(lee.BAGS)


def gibbs(documents, seed, k=4, cls=tp.LDAModel, prior=None, **settings):
    model = cls(k=k, min_df=3, eta=0.1, seed=seed, **settings)
    model.burn_in, model.optim_interval = 5, 7
    for tokens in documents:
        model.add_doc(tokens)
    if prior:
        model.set_word_prior("israeli", prior)
    model.train(25, workers=1)
    return model


def variational(documents, seed, k=4, **settings):
    settings = {"id2word": lee.ID2WORD, "passes": 2, "iterations": 10, **settings}
    return models.LdaModel(documents, k, random_state=seed, **settings)


def clustered(documents, seed, embeddings, clusterer=None, **settings):
    return BERTopic(
        umap_model=PCA(5, svd_solver="randomized", random_state=seed),
        hdbscan_model=clusterer or KMeans(4, random_state=seed),
        vectorizer_model=CountVectorizer(stop_words="english"),
        **settings,
    ).fit(documents, embeddings)


def pipeline(documents, seed, k=4):
    model = NMF(k, init="random", max_iter=999, random_state=seed)
    return make_pipeline(TfidfVectorizer(stop_words="english", min_df=4), model).fit(documents)


def of_topica(documents, seed, k=4, iters=30):
    corpus = topica.Corpus.from_documents(documents, vocabulary=lee.VOCABULARY)
    return topica.LDA(k, beta=0.05, seed=seed).fit(corpus, iters=iters)


BY_HAND = {
    "gensim": (lambda d, seed, k=4: variational(d, seed, k, alpha="auto", eta=0.3), lee.BAGS),
    "tomotopy": (gibbs, lee.TOKENS),
    "sklearn": (pipeline, lee.TEXTS),
    "lda": (lambda d, seed, k=4: lda.LDA(k, 20, 0.3, random_state=seed).fit(d), lee.COUNTS),
    "topica": (of_topica, lee.TOKENS),
}


@pytest.mark.slow
@pytest.mark.parametrize("toolkit", BY_HAND)
def test_a_template_gives_the_figures_of_the_function_written_by_hand(toolkit):
    train, corpus = BY_HAND[toolkit]
    template = train(corpus, 99)
    table = tmr2.cross_validate({"template": template, "by hand": train}, corpus, folds=2)
    assert table.loc["template"].equals(table.loc["by hand"])
    by_hand = tmr2.sweep(lambda k, documents, seed: train(documents, seed, k), corpus, [3, 6])
    assert tmr2.sweep(template, corpus, [3, 6]).table.equals(by_hand.table)


def test_refits_with_words_that_the_template_removed_get_the_same_reference():
    def train(rm_top, documents, seed):
        model = tp.LDAModel(k=3, min_df=3, rm_top=rm_top, seed=seed)
        for tokens in filter(None, documents):
            model.add_doc(tokens)
        model.train(20, workers=1)
        return model

    by_hand, of_template = (
        tmr2.sweep(given, lee.TOKENS, {"rm_top": [0]}).table
        for given in (train, train(30, lee.TOKENS, 0))
    )
    assert of_template.equals(by_hand)
    assert of_template.loc[0, "relative_gain"] > 0


class Paid(BaseEmbedder, BaseRepresentation):
    def embed(self, documents, verbose=False):
        pytest.fail("the embedder was called")

    def extract_topics(self, *arguments):
        pytest.fail("the representation model was called")


def with_paid_parts(model):
    model.embedding_model = model.representation_model = Paid()
    return model


def test_bertopic_is_refitted_from_embeddings_and_otherwise_keeps_its_labels():
    template = with_paid_parts(clustered(lee.TEXTS, 99, EMBEDDINGS()))
    methods = {"template": template, "by hand": clustered}
    table = tmr2.cross_validate(methods, lee.TEXTS, folds=2, embeddings=EMBEDDINGS())
    assert table.loc["template"].equals(table.loc["by hand"])
    assert tmr2.evaluate(template, lee.TEXTS, folds=2, embeddings=EMBEDDINGS()).refitted

    kept = tmr2.evaluate(template, lee.TEXTS, folds=2)
    assert kept.score.r2 == tmr2.evaluate(tmr2.extract(template, lee.TEXTS), folds=2).score.r2
    assert (kept.refitted, kept.topics["label"].to_dict()) == (False, template.topic_labels_)
    with pytest.raises(tmr2.InputError, match="the corpus is not those"):
        tmr2.evaluate(template, lee.NEW_TEXTS)
    with pytest.raises(tmr2.InputError, match="embeddings="):
        tmr2.sweep(template, lee.TEXTS, [3])


def test_a_sweep_of_any_setting_shows_the_number_of_topics():
    clusterer = hdbscan.HDBSCAN(min_cluster_size=4, min_samples=2)
    template = with_paid_parts(clustered(lee.TEXTS, 0, EMBEDDINGS(), clusterer))
    keywords = {"embeddings": EMBEDDINGS(), "keep_models": True}
    result = tmr2.sweep(template, lee.TEXTS, {"min_cluster_size": [3, 12, 6]}, **keywords)
    assert {
        size: model.hdbscan_model.min_cluster_size for size, model in result.models.items()
    } == {3: 3, 12: 12, 6: 6}
    sizes = {size: len(set(model.topics_)) for size, model in result.models.items()}
    assert result.table["n_topics"].to_dict() == sizes
    assert sizes[3] > sizes[6] > sizes[12]
    gains = result.table["gain"]
    assert result.recommended == gains[gains >= 0.9 * gains.max()].index.max()
    assert f"Recommended min_cluster_size: {result.recommended}" in repr(
        pickle.loads(pickle.dumps(result))
    )
    assert tmr2.plot.sweep(result).get_xticklabels()[1].get_text() == f"12\n({sizes[12]})"
    other_name = tmr2.sweep(template, lee.TEXTS, {"min_topic_size": [12]}, **keywords)
    assert other_name.table["gain"][12] == approx(gains[12], abs=0.002)
    with pytest.raises(tmr2.InputError, match="but 77 were requested"):
        tmr2.sweep(template, lee.TEXTS, [77], **keywords)


@pytest.mark.parametrize(
    ("make", "corpus", "options"),
    [
        (
            lambda: variational(lee.BAGS, 0, alpha="asymmetric", eta="auto", chunksize=40),
            lee.BAGS,
            {},
        ),
        (
            lambda: variational(lee.BAGS, 0, alpha=[0.1, 0.2, 0.3, 0.4], update_every=0),
            lee.COUNTS,
            {},
        ),
        (lambda: variational(BAGS, 0, id2word=WORDS, alpha=0.3, decay=0.7), lee.TOKENS, {}),
        (lambda: variational([b[::-1] for b in lee.BAGS], 0), [b[::-1] for b in lee.BAGS], {}),
        (lambda: variational(TFIDF[lee.BAGS], 0), TFIDF[lee.BAGS], {}),
        (lambda: variational(TFIDF[lee.BAGS], 0), lee.BAGS, {"tfidf": TFIDF}),
        (
            lambda: models.Nmf(lee.BAGS, 3, lee.ID2WORD, kappa=0.5, h_max_iter=5, random_state=0),
            lee.BAGS,
            {},
        ),
        (lambda: models.HdpModel(lee.BAGS, lee.ID2WORD, T=9, tau=9, random_state=0), None, {}),
        (lambda: gibbs(lee.TOKENS, 0, prior=[5, 0.1, 0.1, 0.1], alpha=[1, 2, 3, 4]), None, {}),
        (lambda: tp.LDAModel.loads(gibbs(lee.TOKENS, 0, rm_top=5).saves()), None, {}),
        (lambda: zoo.specimen("tomotopy-GDMR").model, None, {}),
        (
            lambda: clustered(lee.TEXTS, 0, EMBEDDINGS(), language="french", nr_topics=3),
            lee.TEXTS,
            None,
        ),
    ],
)
def test_other_settings_and_forms_of_the_corpus_repeat_too(make, corpus, options):
    model, options = make(), {"embeddings": EMBEDDINGS()} if options is None else options
    assert np.array_equal(topics_of(refitted(model, corpus, **options)), topics_of(model))


def test_a_bare_model_of_weights_is_refitted_to_weights():
    weighting = TfidfTransformer().fit(lee.COUNTS)

    def train(counts, seed):
        return NMF(4, max_iter=999, random_state=seed).fit(weighting.transform(counts))

    template = train(lee.COUNTS, 0)
    expected = tmr2.cross_validate({"nmf": train}, lee.COUNTS, folds=2, tfidf=weighting)[
        "r2"
    ].item()
    assert tmr2.evaluate(template, lee.COUNTS, folds=2, tfidf=weighting).score == approx(expected)
    assert tmr2.evaluate(template, lee.COUNTS, folds=2).score == approx(expected)


def test_models_that_are_only_configured():
    table = pd.DataFrame(lee.COUNTS, columns=lee.VOCABULARY)
    methods = {
        "gensim": (variational(None, 0), lee.TOKENS),
        "sklearn": LatentDirichletAllocation(4, max_iter=3),
        "topica": (topica.NMF(4), lee.TOKENS),  # whose Φ needs its training documents
    }
    assert (tmr2.cross_validate(methods, table, folds=2)["relative_gain"] > 0).all()
    assert methods["gensim"][0].num_updates == 0


@pytest.mark.parametrize("name", ["tomotopy-DT", "topica-DTM", "topica-SAGE"])
def test_times_and_groups_are_split_with_the_documents(name):
    specimen = zoo.specimen(name)
    options = options_for_refits(name)
    arguments = {"folds": 2, "model_options": options}
    table = poor_fit.cross_validate({name: specimen.model}, lee.TOKENS, **arguments)
    k = 5 if "SAGE" in name else 4
    swept, _ = poor_fit.recorded(tmr2.sweep, specimen.model, lee.TOKENS, [k], **arguments)
    assert table["n_documents"].item() == 150
    assert swept.table["predictive_r2"].item() == approx(table["r2"].item())


def test_a_time_point_without_training_documents_fails_the_fit_and_not_the_process():
    model = zoo.specimen("tomotopy-DT").model
    fields = [{"timepoint": row % 2} for row in range(150)]
    with pytest.raises(tmr2.InputError, match="leave a time point without documents"):
        tmr2.cross_validate({"dt": model}, lee.TOKENS, folds=2, fields=fields)


def changed(model, change):
    change(model := copy.deepcopy(model))
    return model


class Subclass(models.LdaModel):
    def __init__(self, corpus):
        super().__init__(corpus, 3, lee.ID2WORD)


def bertopic_after(change):
    return changed(zoo.specimen("bertopic").model, change), lee.TEXTS, {"embeddings": EMBEDDINGS()}


LOST = {
    "dictionary that has changed": lambda: (
        changed(variational(BAGS, 0, id2word=WORDS), lambda m: m.id2word.add_documents([["zyx"]])),
        BAGS,
        {},
    ),
    "Subclass.__init__": lambda: (Subclass(lee.BAGS), lee.BAGS, {}),
    "no number of iterations": lambda: (tomotopy_models.untrained(), lee.TOKENS, {}),
    "as after copy": lambda: (gibbs(lee.TOKENS, 0).copy(), lee.TOKENS, {}),
    "a custom W and H": lambda: (NMF(3, init="custom"), lee.COUNTS, {}),
    "guided": lambda: bertopic_after(lambda m: setattr(m, "seed_topic_list", [["fire"]])),
}


@pytest.mark.parametrize("reason", LOST)
def test_a_lost_setting_is_refused_with_the_function_to_write(reason):
    model, corpus, options = LOST[reason]()
    with pytest.raises(tmr2.UnsupportedModelError, match=reason) as refusal:
        tmr2.evaluate(model, corpus, **options)
    scope = {"tomotopy": tp}
    exec(textwrap.dedent(str(refusal.value).split("\n\n")[1]), scope)
    assert callable(scope["train"])


def test_the_arguments_of_topicas_fit_can_be_given():
    found = poor_fit.evaluate(of_topica(lee.TOKENS, 0, iters=23), lee.TOKENS, folds=2, iters=23)
    by_hand = {"lda": lambda documents, seed: of_topica(documents, seed, iters=23)}
    assert found.score.r2 == poor_fit.cross_validate(by_hand, lee.TOKENS, folds=2)["r2"].item()


@pytest.mark.parametrize(
    ("name", "grid", "message"),
    [
        ("tomotopy-HDP", [5], "no setting for its number of topics"),
        ("tomotopy-LLDA", [5], "no setting for its number of topics"),
        ("tomotopy-MGLDA", [5], "no setting for its number of topics"),
        ("tomotopy-LDA", {"iterations": [-1]}, "iterations must be an integer"),
        ("gensim-HdpModel", [5], "no setting for its number of topics"),
        ("gensim-LdaModel", {"colour": [1]}, "no setting 'colour'. It has num_topics"),
        ("gensim-LdaModel", {}, "needs the names of settings"),
        ("gensim-LdaModel", {"k": [2], "num_topics": [3]}, "names the setting num_topics twice"),
        ("gensim-LdaModel", dict.fromkeys("abcde", range(9)), "59,049 combinations"),
        ("gensim-LdaModel", {"alpha": "auto"}, "must list the values"),
        ("gensim-LdaModel", {"alpha": [{1: 2}]}, "cannot name a row"),
    ],
)
def test_a_grid_that_the_model_cannot_take(name, grid, message):
    specimen = zoo.specimen(name)
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.sweep(specimen.model, specimen.training.corpus, grid)


def test_priors_at_another_number_of_topics():
    for model, corpus in (
        (variational(None, 0, alpha=[0.1, 0.2, 0.3, 0.4]), lee.BAGS),
        (gibbs(lee.TOKENS, 0, prior=[5, 0.1, 0.1, 0.1]), None),
    ):
        with pytest.raises(tmr2.InputError, match="a value for each topic"):
            tmr2.sweep(model, corpus, [4, 5])
    result = tmr2.sweep(variational(None, 0, eta=0.3), lee.BAGS, [8], keep_models=True)
    assert (result.models[8].alpha[0], result.models[8].eta[0]) == approx((1 / 8, 0.3))
    assert noted.has(result, "default-priors", priors="alpha")
    hierarchy, _ = poor_fit.recorded(
        tmr2.sweep, zoo.specimen("tomotopy-HPA").model, None, [3], keep_models=True
    )
    assert hierarchy.models[3].k2 == 3


def test_restarts_that_change_nothing_get_a_note():
    result = tmr2.sweep(NMF(init="nndsvd", max_iter=999), lee.COUNTS, [3], restarts=2)
    assert noted.has(result, "idle-restarts")
