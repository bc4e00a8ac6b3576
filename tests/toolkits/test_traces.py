"""Training documents that are passed as unseen ones. Any other warning of that fails a test."""

import numpy as np
import pytest
from gensim.models import LdaModel, LdaMulticore
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline

import lee
import reference
import tmr2
import zoo
from tmr2._data import terms
from zoo.tomotopy_models import fields

pytestmark = pytest.mark.filterwarnings(
    "ignore:R² is (negative|below)", "ignore::sklearn.exceptions.ConvergenceWarning"
)

# They keep nothing that tells, as docs/models.md says.
SILENT = ("gensim-EnsembleLda", "gensim-HdpModel", "gensim-Nmf")
TIMES = {
    "gensim-LdaSeqModel": {"time_slice": [20, 25, 15]},
    "tomotopy-DT": {"fields": [fields("DT", row) for row in range(150)]},
}


def warns():
    return pytest.warns(tmr2.ScoreWarning, match="training documents")


@pytest.mark.parametrize("name", [name for name in zoo.BUILDERS if name not in SILENT])
def test_every_model_that_can_tell(name):
    specimen = zoo.specimen(name)
    options = TIMES.get(name, specimen.training.options)
    with warns():
        tmr2.predictive_score(specimen.model, specimen.training.corpus, **options)
    tmr2.predictive_score(specimen.model, specimen.training.corpus, documents="new", **options)


def gensim(cls=LdaModel, **options):
    return lambda counts: cls(reference.bags(counts), 8, ids(counts), random_state=0, **options)


def ids(counts):
    return {at: str(at) for at in range(counts.shape[1])}


def updated_twice(counts):
    model = gensim()(counts)
    model.update(reference.bags(counts))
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
    "news": reference.count(lee.ALL_TOKENS, lee.VOCABULARY),
    "few terms": tmr2.simulate(
        n_documents=300, n_terms=80, n_topics=4, length=200, beta=1, seed=0
    ).counts.toarray(),
}


@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("trainer", TRAINERS)
def test_one_half_is_told_from_the_other(trainer, corpus, monkeypatch):
    training, unseen = CORPORA[corpus][::2], CORPORA[corpus][1::2]
    model = TRAINERS[trainer](training)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 23)
    for measure in (tmr2.predictive_score, tmr2.heldout_score):
        with warns():
            measure(model, iter(training))
        for size in (150, 30, 2):
            measure(model, unseen[:size])


def test_a_model_put_together_from_saved_arrays_has_no_trace():
    fitted, rebuilt = zoo.specimen("sklearn-LDA").model, LatentDirichletAllocation(8)
    for name in ("components_", "exp_dirichlet_component_", "doc_topic_prior_"):
        setattr(rebuilt, name, getattr(fitted, name))
    expected = tmr2.predictive_score(fitted, lee.COUNTS, documents="new")
    assert tmr2.predictive_score(rebuilt, lee.COUNTS) == expected


def test_totals_tell_in_any_order():
    with warns():
        tmr2.predictive_score(zoo.specimen("sklearn-LDA").model, lee.COUNTS[::-1])


def test_a_model_that_keeps_its_documents_knows_any_part_of_them():
    model = zoo.specimen("tomotopy-LDA").model
    with warns():
        tmr2.predictive_score(model, lee.TOKENS[:-30:-1])
    with pytest.warns(tmr2.ScoreWarning, match="148 of these 300|15. of these 300"):
        tmr2.predictive_score(model, lee.ALL_TOKENS)


def test_short_documents_that_coincide_by_chance_raise_no_alarm():
    fit = tmr2.simulate(n_documents=4000, n_terms=30, n_topics=3, length=3, seed=0)
    model = tmr2.Fit(fit.counts[:2000], fit.theta[:2000], fit.phi)
    assert np.isfinite(tmr2.predictive_score(model, fit.counts[2000:]))
    with warns():
        tmr2.predictive_score(model, fit.counts[:2000])
