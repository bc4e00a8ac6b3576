"""The refits must be the user's model, and a function must fit the documents that it is given."""

import copy
import itertools
import textwrap

import lda
import numpy as np
import pytest
import tomotopy as tp
import topica
from bertopic import BERTopic
from gensim import models
from gensim.corpora import Dictionary
from pytest import approx
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import poor_fit
import tmr2
import trainers
import zoo
from tmr2._selection import runner
from zoo import bertopic_models

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

WORDS = Dictionary(lee.TOKENS)
WORDS.filter_extremes(3)
EMBEDDINGS = lambda: bertopic_models.embeddings()[0]  # noqa: E731


def updated():
    model = models.LdaModel(lee.BAGS[:30], 8, lee.ID2WORD, iterations=5, random_state=0)
    model.update(lee.BAGS, passes=20, iterations=100)
    return model


def updated_on_tokens():
    model = models.LdaModel(None, 8, WORDS, iterations=5, random_state=0)
    model.update(list(map(WORDS.doc2bow, lee.TOKENS)), passes=20, iterations=100)
    return model


def with_partial_fits():
    model = LatentDirichletAllocation(8, max_iter=1, total_samples=150, random_state=0)
    for _ in range(40):
        model.partial_fit(lee.COUNTS)
    return model


def with_other_stop_words():
    model = make_pipeline(TfidfVectorizer(stop_words="english"), NMF(5, random_state=0))
    return model.fit(lee.TEXTS).set_params(tfidfvectorizer__stop_words=None)


def search_with_fewer_iterations():
    model = make_pipeline(CountVectorizer(min_df=4), LatentDirichletAllocation(6, max_iter=20))
    grid = {"latentdirichletallocation__random_state": [0]}
    search = GridSearchCV(model, grid, cv=2).fit(lee.TEXTS)
    search.best_estimator_[-1].max_iter = 1
    return search


def sampled_for_longer():
    model = lda.LDA(8, n_iter=100, random_state=0).fit(lee.COUNTS)
    model.n_iter = 2
    return model


def clustered(k=8):
    parts = {"umap_model": PCA(5, random_state=0), "hdbscan_model": KMeans(k, random_state=0)}
    model = BERTopic(**parts, vectorizer_model=CountVectorizer(stop_words="english"))
    return model.fit(lee.TEXTS, EMBEDDINGS())


def merged():
    (model := clustered()).merge_topics(lee.TEXTS, [6, 7])
    return model


def of_topica():
    corpus = topica.Corpus.from_documents(lee.TOKENS, vocabulary=lee.VOCABULARY)
    return topica.BTM(6, iters=40, seed=0).fit(corpus, iters=1)


# A model that its settings do not give, its corpus, and what the error must say.
FAULTS = {
    "update": (updated, lee.BAGS, "in-sample gain"),
    "update, as a matrix": (updated, lee.COUNTS, "in-sample gain"),
    "update, as tokens": (updated_on_tokens, lee.TOKENS, "in-sample gain"),
    "partial_fit": (with_partial_fits, lee.COUNTS, "in-sample gain"),
    "stop words": (with_other_stop_words, lee.TEXTS, r"it lacks terms that are 4\d% of their"),
    "search": (search_with_fewer_iterations, lee.TEXTS, "in-sample gain"),
    "lda": (sampled_for_longer, lee.COUNTS, "in-sample gain"),
    "merge": (merged, lee.TEXTS, "it has 7 topics, and they have 8"),
    "argument of fit": (of_topica, lee.TOKENS, "in-sample gain"),
    "test documents": (lambda: trainers.gibbs(5, lee.TOKENS, 0), lee.NEW_TOKENS, "never occur"),
}


@pytest.fixture
def fits(monkeypatch):
    """The number of training documents of each fit."""
    sizes, run_task = [], runner.run_task

    def counted(task, *rest):
        sizes.append(len(task.split.train))
        return run_task(task, *rest)

    monkeypatch.setattr(runner, "run_task", counted)
    return sizes


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_model_unlike_its_refits_is_refused_with_a_function_that_runs(fault, fits):
    make, corpus, said = FAULTS[fault]
    options = {"embeddings": EMBEDDINGS()} if fault == "merge" else {}
    with pytest.raises(tmr2.UnsupportedModelError, match=said) as refusal:
        tmr2.evaluate(model := make(), corpus, **options)
    assert set(fits[1:]) == {len(corpus)}  # One fold raised the doubt, and no other was fitted.
    exec(textwrap.dedent(str(refusal.value).split("\n\n")[1]), scope := {"model": model})
    assert poor_fit.evaluate(scope["train"], corpus, folds=2, **options).refitted


def test_every_verb_refuses_a_model_that_is_better_than_its_refits():
    with pytest.raises(tmr2.UnsupportedModelError, match=r"^mine: this LdaModel differs"):
        tmr2.cross_validate({"mine": updated()}, lee.BAGS)
    for grid in ([4, 8], [4]):
        with pytest.raises(tmr2.UnsupportedModelError, match=r"^this LdaModel differs"):
            tmr2.sweep(updated(), lee.BAGS, grid)


def test_test_documents_get_the_call_for_unseen_ones():
    """The refits memorise so few documents that their in-sample gain is the model's."""
    counts = formulas.random_arrays(n_documents=1560, n_terms=600, n_topics=10, length=30)[0]
    tokens = [np.repeat(np.arange(600), row).astype(str).tolist() for row in counts.astype(int)]
    model, call = (
        trainers.gibbs(10, tokens[:1500], 0),
        "tmr2.diagnose(model, documents, predictive=True)",
    )
    with pytest.raises(tmr2.UnsupportedModelError) as refusal:
        tmr2.evaluate(model, tokens[1500:])
    assert call in str(refusal.value)
    assert eval(call, {"tmr2": tmr2, "model": model, "documents": tokens[1500:]}).score.gain > 0.05


@pytest.mark.slow
@pytest.mark.parametrize("toolkit", ["tomotopy", "gensim", "sklearn"])
def test_a_small_corpus_with_every_term_is_refused_only_if_its_refits_predict_worse(toolkit):
    def model_and_corpus(n_documents, n_topics, length):
        settings = {"n_terms": 150, "n_topics": n_topics, "length": length, "beta": 1, "seed": 0}
        counts = tmr2.simulate(n_documents=1500 + n_documents, **settings).counts.toarray()
        if toolkit == "sklearn":
            model = NMF(n_topics, random_state=0).fit(counts[:1500])
            return model, counts[1500:]
        tokens = [np.repeat(np.arange(150), row).astype(str).tolist() for row in counts.astype(int)]
        if toolkit == "tomotopy":
            return trainers.gibbs(n_topics, tokens[:1500], 0), tokens[1500:]
        bags = list(map((words := Dictionary(tokens)).doc2bow, tokens))
        quick = {"passes": 8, "eval_every": None, "random_state": 0}
        return models.LdaModel(bags[:1500], n_topics, words, **quick), bags[1500:]

    with pytest.raises(tmr2.UnsupportedModelError, match="far more documents"):
        tmr2.evaluate(*model_and_corpus(150, 10, 100), tfidf=False)
    assert tmr2.evaluate(*model_and_corpus(600, 2, 100), tfidf=False, folds=0.2).refitted


def test_a_model_may_lend_its_settings_to_another_corpus():
    model, by_hand = trainers.gibbs(5, lee.TOKENS, 0), lambda *given: trainers.gibbs(5, *given)
    with noted.warns("unlike-refits"):
        table = tmr2.cross_validate({"lent": model, "by hand": by_hand}, lee.ALL_TOKENS[150:])
    assert table["r2"].nunique() == 1
    with noted.warns("unlike-refits"):
        assert tmr2.sweep(model, lee.ALL_TOKENS[150:], [4]).recommended == 4


def test_small_training_sets_cost_one_more_fit_and_no_refusal(fits):
    poor_fit.evaluate(trainers.gibbs(8, lee.TOKENS, 7), lee.TOKENS, folds=TimeSeriesSplit(5))
    assert (len(fits), fits.count(150)) == (6, 1)


def test_a_rare_optimum_of_a_small_corpus_is_no_fault(fits):
    counts = formulas.random_arrays(n_documents=60, n_topics=4)[0]
    bags, words = formulas.bags(counts), {at: str(at) for at in range(counts.shape[1])}
    for k, seed in itertools.product((2, 4), range(50, 58)):
        poor_fit.evaluate(models.LdaModel(bags, k, words, random_state=seed), bags, folds=0.2)
    assert fits.count(60) > 0


def test_a_model_like_its_first_refit_costs_no_fit(fits):
    counts = formulas.random_arrays(n_documents=300)[0]
    model = NMF(5, max_iter=999, random_state=0).fit(counts)
    tmr2.evaluate(model, counts)
    tmr2.sweep(model, counts, [4, 5])
    assert fits == [240] * 7


def test_ctrl_c_during_a_doubt_gives_no_verdict(monkeypatch):
    def interrupted(self, task):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner.Runner, "fit", interrupted)
    with pytest.raises(KeyboardInterrupt):
        tmr2.evaluate(updated(), lee.BAGS)


def test_texts_and_embeddings_must_be_in_one_order():
    model, order = clustered(), np.random.default_rng(0).permutation(150)
    texts, embeddings = [lee.TEXTS[row] for row in order], EMBEDDINGS()[order]
    with pytest.raises(tmr2.InputError, match="Pass both in the order of training"):
        tmr2.evaluate(model, texts, embeddings=EMBEDDINGS())
    with pytest.raises(tmr2.UnsupportedModelError, match="embeddings are in a different order"):
        tmr2.evaluate(model, lee.TEXTS, embeddings=embeddings)
    assert tmr2.evaluate(model, texts, embeddings=embeddings, folds=2).refitted


def nmf(texts, seed):
    words = TfidfVectorizer(min_df=2, stop_words="english")
    return make_pipeline(words, NMF(10, init="random", random_state=seed)).fit(texts)


def over_all_words(texts, seed):
    words = copy.deepcopy(ALL_WORDS)
    model = NMF(10, init="random", random_state=seed).fit(words.transform(texts))
    return make_pipeline(words, model)


ALL_WORDS = TfidfVectorizer(min_df=2, stop_words="english").fit(lee.ALL_TEXTS)


def test_a_function_that_fits_all_the_texts_is_refused_at_its_first_fold(fits):
    with pytest.raises(tmr2.InputError, match="reflect the words of the test documents"):
        tmr2.sweep(
            lambda k, documents, seed: nmf(lee.ALL_TEXTS, seed), lee.ALL_TEXTS, [10], folds=5
        )
    assert len(fits) == 1
    # The vocabulary and the idf of all the texts are no such leak.
    table = tmr2.cross_validate({"own": nmf, "all words": over_all_words}, lee.ALL_TEXTS)
    assert table.loc["all words", "gain"] == approx(table.loc["own", "gain"], rel=0.25)


def test_the_same_topics_in_two_folds_are_refused_where_no_term_is_rare(fits):
    counts = formulas.random_arrays(n_documents=200, n_terms=30, length=200)[0]

    def train(documents, seed):
        return tmr2.Fit(documents, np.full((len(documents), 4), 0.25), phi)

    phi = formulas.rows_to_one(NMF(4, random_state=0).fit(counts).components_)
    with pytest.raises(tmr2.InputError, match=r"^slip: the function returned the same topics"):
        tmr2.cross_validate({"slip": train}, counts)
    assert len(fits) == 2
    assert tmr2.cross_validate({"meant": train}, counts, documents="new")["gain"].item() > 0


def test_nothing_is_fitted_that_cannot_be_scored(fits):
    for model, corpus in (
        (topica.TopicGPT(model="a paid model"), lee.TOKENS),
        (topica.LSA(3), lee.TOKENS),
        (make_pipeline(TfidfVectorizer(), PCA(3)), lee.TEXTS),
        (make_pipeline(PCA(3), NMF(3)), lee.COUNTS),
    ):
        with pytest.raises(tmr2.UnsupportedModelError):
            tmr2.cross_validate({"only": model}, corpus)
    with pytest.raises(tmr2.InputError, match="only n-grams"):
        tmr2.evaluate(make_pipeline(CountVectorizer(ngram_range=(2, 2)), NMF(3)), lee.TEXTS)
    with pytest.raises(TypeError, match="colour"):
        tmr2.evaluate(zoo.specimen("tomotopy-LDA").model, colour=1)
    assert fits == []


@pytest.mark.parametrize(
    ("name", "setting", "value"),
    [
        *[("LDA", "alpha", value) for value in (0, -1, 1e-50, (0.1, 0, 0.1))],
        *[("LDA", name, -1) for name in ("eta", "rm_top", "burn_in", "optim_interval")],
        ("LDA", "rm_top", 100_000),
        ("HLDA", "depth", 1),
        ("HLDA", "gamma", np.inf),
        ("HDP", "initial_k", 0),
        ("CT", "num_beta_samples", 0),
        ("DMR", "sigma", 0),
        ("GDMR", "degrees", ()),
        ("SLDA", "mu", (1,) * 9),
        ("PLDA", "topics_per_label", 0),
        ("PA", "k1", 0),
        ("DT", "k", 1),
        ("DT", "t", 1),
        ("DT", "lr_a", np.nan),
        ("MGLDA", "k_g", 2),
    ],
)
def test_a_value_that_tomotopy_cannot_take_fails_the_fit_and_not_the_process(name, setting, value):
    specimen = zoo.specimen(f"tomotopy-{name}")
    said = f"{setting}(=| must)|two topics|beyond t"
    with pytest.raises(tmr2.InputError, match=said):
        tmr2.sweep(specimen.model, lee.TOKENS, {setting: [value]}, **specimen.training.options)


def test_priors_as_tomotopy_0_13_saved_them():
    model = trainers.gibbs(4, lee.TOKENS, 0)
    expected = tmr2.sweep(model, None, [3, 4]).table
    model.init_params["alpha"] = np.array([0.1], np.float32)
    assert tmr2.sweep(tp.LDAModel.loads(model.saves()), None, [3, 4]).table.equals(expected)


def test_the_methods_give_the_sizes_that_an_mglda_really_has():
    model = zoo.specimen("tomotopy-MGLDA").model
    assert f"k_g = {model.k_g}," in poor_fit.diagnose(model).methods()
