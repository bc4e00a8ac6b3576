"""Training documents that are passed as unseen ones."""

import lda
import numpy as np
import pytest
import tomotopy
import topica
from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from bertopic.dimensionality import BaseDimensionalityReduction
from gensim.corpora import Dictionary
from gensim.models import HdpModel, LdaModel, LdaMulticore, Nmf
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import poor_fit
import tmr2
import trainers
import zoo
from tmr2._corpus import terms
from zoo.tomotopy_models import fields
from zoo.topica_models import CORPUS, SEEDS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

# They keep nothing that tells, as docs/safeguards.md says.
SILENT = ("gensim-EnsembleLda", "gensim-HdpModel", "gensim-Nmf")
TIMES = {
    "gensim-LdaSeqModel": {"time_slice": [20, 25, 15]},
    "tomotopy-DT": {"fields": [fields("DT", row) for row in range(150)]},
}


def refused():
    return pytest.raises(tmr2.InputError, match="training documents")


@pytest.mark.parametrize("name", [name for name in zoo.BUILDERS if name not in SILENT])
def test_every_model_that_can_tell(name):
    specimen = zoo.specimen(name)
    options = TIMES.get(name, specimen.training.options)
    with refused():
        tmr2.predictive_score(specimen.model, specimen.training.corpus, **options)
    poor_fit.predictive_score(specimen.model, specimen.training.corpus, documents="new", **options)


def gensim(cls=LdaModel, **options):
    options |= {"random_state": 0, "eval_every": None}
    return lambda counts: cls(formulas.bags(counts), 8, ids(counts), **options)


def ids(counts):
    return {at: str(at) for at in range(counts.shape[1])}


def updated_twice(counts):
    model = gensim()(counts)
    model.update(formulas.bags(counts))
    return model


TRAINERS = {
    "gensim": gensim(),
    "gensim in chunks": gensim(chunksize=32, passes=3),
    "gensim in batch mode": gensim(chunksize=32, update_every=0),
    "gensim on several cores": gensim(LdaMulticore, workers=1, chunksize=40),
    "gensim updated twice": updated_twice,
    "LDA": LatentDirichletAllocation(8, max_iter=3, random_state=0).fit,
    "online LDA": LatentDirichletAllocation(
        8, learning_method="online", batch_size=40, random_state=0
    ).fit,
    "LDA on TF-IDF": make_pipeline(
        TfidfTransformer(), LatentDirichletAllocation(4, random_state=0)
    ).fit,
    "NMF": NMF(4, random_state=0).fit,
    "NMF by KL": NMF(4, solver="mu", beta_loss="kullback-leibler", random_state=0).fit,
}
# The hardest to tell apart are halves of one size in which every term occurs.
CORPORA = {
    "news": formulas.count(lee.ALL_TOKENS, lee.VOCABULARY),
    "few terms": tmr2.simulate(
        n_documents=300, n_terms=80, n_topics=4, length=200, beta=1, seed=0
    ).counts.toarray(),
}


@pytest.mark.slow
@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("trainer", TRAINERS)
def test_one_half_is_told_from_the_other(trainer, corpus, monkeypatch):
    training, unseen = CORPORA[corpus][::2], CORPORA[corpus][1::2]
    model = TRAINERS[trainer](training)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 23)
    options = {"tfidf": False} if isinstance(model, NMF) else {}
    for measure in (tmr2.predictive_score, tmr2.heldout_score):
        with refused():
            measure(model, iter(training), **options)
        for size in (150, 30, 2):
            poor_fit.judged(measure)(model, unseen[:size], **options)


def letters(rng, n_forms, n_letters, free_words):
    """Counts of form letters, each with three free words among the last ``free_words`` terms."""
    forms = np.random.default_rng(n_forms).multinomial(60, [1 / 300] * 300 + [0] * 25, n_forms)
    free = rng.multinomial(3, [0] * (325 - free_words) + [1 / free_words] * free_words, n_letters)
    return forms[np.arange(n_letters) % n_forms] + free


@pytest.mark.parametrize("trainer", ["gensim", "LDA"])
@pytest.mark.parametrize("n_forms", [2, 6, 12])
@pytest.mark.parametrize("free_words", [25, 325])
def test_new_form_letters_are_not_taken_for_the_training_ones(trainer, n_forms, free_words):
    rng = np.random.default_rng(0)
    model = TRAINERS[trainer](training := letters(rng, n_forms, 300, free_words))
    with refused():
        tmr2.predictive_score(model, training)
    for n_letters in (12, 24, 48, 300):
        assert tmr2.predictive_score(model, letters(rng, n_forms, n_letters, free_words)) > 0


@pytest.mark.parametrize("cls", [Nmf, HdpModel])
def test_a_dictionary_knows_the_whole_of_its_corpus(cls):
    def train(words):
        bags = list(map(words.doc2bow, lee.TOKENS))
        return cls(bags, id2word=words, random_state=0, **{"num_topics": 5} if cls is Nmf else {})

    with refused():
        tmr2.predictive_score(train(Dictionary(lee.TOKENS)), lee.TOKENS[::-1])
    # A dictionary is often made before the split, and its test documents are still unseen.
    poor_fit.predictive_score(train(Dictionary(lee.TOKENS + lee.NEW_TOKENS)), lee.NEW_TOKENS)


def test_a_model_put_together_from_saved_arrays_has_no_trace():
    fitted, rebuilt = zoo.specimen("sklearn-LDA").model, LatentDirichletAllocation(8)
    for name in ("components_", "exp_dirichlet_component_", "doc_topic_prior_"):
        setattr(rebuilt, name, getattr(fitted, name))
    expected = tmr2.predictive_score(fitted, lee.COUNTS, documents="new")
    assert tmr2.predictive_score(rebuilt, lee.COUNTS, tfidf=False) == expected


def test_totals_tell_in_any_order():
    with refused():
        tmr2.predictive_score(zoo.specimen("sklearn-LDA").model, lee.COUNTS[::-1])


def test_a_model_that_keeps_its_documents_knows_any_part_of_them():
    model = zoo.specimen("tomotopy-LDA").model
    with refused():
        tmr2.predictive_score(model, lee.TOKENS[:-30:-1])
    with pytest.raises(tmr2.InputError, match=r"148 of these 300|15. of these 300"):
        tmr2.predictive_score(model, lee.ALL_TOKENS)


def test_short_documents_that_coincide_by_chance_raise_no_alarm():
    fit = tmr2.simulate(n_documents=4000, n_terms=30, n_topics=3, length=3, seed=0)
    model = tmr2.Fit(fit.counts[:2000], fit.theta[:2000], fit.phi)
    assert np.isfinite(tmr2.predictive_score(model, fit.counts[2000:]))
    with refused():
        tmr2.predictive_score(model, fit.counts[:2000])


def pipeline(*steps):
    return make_pipeline(*steps).fit(TEXTS[:200]), TEXTS


def by_dictionary(**options):
    words = Dictionary(TOKENS[:200])
    return LdaModel(list(map(words.doc2bow, TOKENS[:200])), 5, words, **options), TOKENS


def clusters():
    steps = {"umap_model": BaseDimensionalityReduction(), "hdbscan_model": BaseCluster()}
    return BERTopic(**steps).fit(TEXTS[:200], np.eye(200), y=[*range(10)] * 20), TEXTS


def without_documents():
    return tomotopy.LDAModel.loads(trainers.gibbs(5, TOKENS[:200], 0).saves(full=False)), TOKENS


def of_counts():
    counts = formulas.count(TOKENS, sorted(set().union(*TOKENS[:200]))).astype(int)
    return lda.LDA(5, n_iter=10).fit(counts[:200]), counts


ORDER = np.random.default_rng(0).permutation(300)
TEXTS, TOKENS = ([each[at] for at in ORDER] for each in (lee.ALL_TEXTS, lee.ALL_TOKENS))
BY_RARE_TERMS = {
    "gensim": lambda: by_dictionary(random_state=0),
    "gensim in chunks": lambda: by_dictionary(random_state=0, chunksize=30),
    "LDA": lambda: pipeline(CountVectorizer(), LatentDirichletAllocation(5, max_iter=3)),
    "NMF on TF-IDF": lambda: pipeline(TfidfVectorizer(), NMF(5, random_state=0)),
    "BERTopic": clusters,
    "tomotopy without its documents": without_documents,
    "lda": of_counts,
    "topica": lambda: (topica.LDA(5).fit(TOKENS[:200], iters=30), TOKENS),
    "KeyATM": lambda: (topica.KeyATM(SEEDS, num_topics=4).fit(TOKENS[:200], iters=30), TOKENS),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", BY_RARE_TERMS)
def test_rare_terms_tell_a_shuffle_a_sample_or_a_larger_corpus(name):
    model, corpus = BY_RARE_TERMS[name]()
    few = [] if name == "lda" else [corpus[50:60]]  # counts do not show that no word is unknown
    for seen in (corpus[199::-1], corpus[:200:3], corpus, *few):
        with refused():
            tmr2.predictive_score(model, seen)
    for size in (2, 10, 50, 100):
        for start in range(200, 300, max(size, 10)):
            assert (
                poor_fit.predictive_score(model, corpus[start : start + size]).n_documents == size
            )


def test_new_documents_that_lost_their_unknown_words_are_not_refused():
    model, _ = by_dictionary(random_state=0)
    known = [[word for word in words if word in model.id2word.token2id] for words in TOKENS[200:]]
    for start in range(0, 100, 5):
        assert poor_fit.predictive_score(model, known[start : start + 5]).unknown_share == 0


def test_a_vectorizer_that_was_fitted_to_all_documents_does_not_make_them_seen():
    vectorizer = TfidfVectorizer().fit(TEXTS)
    model = NMF(5, random_state=0).fit(vectorizer.transform(TEXTS[:200]))
    assert tmr2.predictive_score(make_pipeline(vectorizer, model), TEXTS[200:]).n_documents == 100


def test_a_few_tokens_that_were_counted_otherwise_change_nothing():
    model = zoo.specimen("topica-LDA").model
    recounted = [
        words[1:] if at in (3, 70) else words for at, words in enumerate(CORPUS.documents())
    ]
    assert tmr2.score(model, recounted).kind == "stored"
    with refused():
        tmr2.predictive_score(model, recounted)
