"""A real cluster of two worker processes, on loopback."""

import importlib
import os
import pickle
import sys

import dask
import dask.array
import dask.bag
import distributed
import joblib
import numpy as np
import pytest
import sparse as pydata
import tomotopy
from pytest import approx
from scipy import sparse
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import lee
import noted
import poor_fit
import tmr2
import trainers
import zoo
from tallied import TalliedText
from tmr2._base.run import Run
from tmr2._engines import dask as engine
from tmr2._metrics.r_squared import RSquared
from tmr2._models.registry import resolve
from zoo.tomotopy_models import untrained

FIT = tmr2.simulate(n_documents=300, n_terms=400, n_topics=7, length=60, seed=0)
TOO_SURE = tmr2.Fit(FIT.counts, FIT.theta, FIT.phi**3, normalize="rows")
BAGS = formulas.bags(FIT.counts)
FIGURES = ("r2", "baseline", "gain", "n_documents", "n_tokens")


@pytest.fixture(scope="module", autouse=True)
def client():
    # With no address, Dask would still serve its health checks on every interface.
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": True}
    options["scheduler_kwargs"] = {"dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=2, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def bag(documents, ends):
    parts = (documents[a:b] for a, b in zip([0, *ends], [*ends, None], strict=True))
    return dask.bag.from_delayed([dask.delayed(part, traverse=False) for part in parts])


def figures(score):
    return [getattr(score, name) for name in FIGURES]


@pytest.mark.parametrize(
    "corpus",
    [
        lambda: bag(BAGS, []),
        lambda: bag(BAGS, [0, 0, 1, 150, 150, 300]),
        lambda: dask.bag.from_sequence(BAGS, partition_size=7).map(list),
        lambda: dask.array.from_array(FIT.counts.toarray(), chunks=((0, 1, 199, 0, 100), -1)),
        lambda: dask.array.from_array(FIT.counts.toarray(), chunks=(70, 90)),
        lambda: dask.array.from_array(FIT.counts.toarray(), (70, -1)).map_blocks(sparse.csr_array),
        lambda: dask.array.from_array(FIT.counts.toarray(), (70, 90)).map_blocks(pydata.COO),
        lambda: dask.array.from_array(FIT.counts.toarray(), 400)[dask.array.ones(300, dtype=bool)],
    ],
    ids=[
        "whole",
        "empty parts",
        "many",
        "rows",
        "tiles",
        "sparse blocks",
        "pydata",
        "unknown lengths",
    ],
)
def test_any_partitioning_equals_one_machine(corpus):
    assert figures(tmr2.score(FIT, corpus())) == approx(figures(tmr2.score(FIT, BAGS)), abs=1e-12)
    expected = tmr2.likelihood(FIT, BAGS).log_likelihood
    assert tmr2.likelihood(FIT, corpus()).log_likelihood == approx(expected, rel=1e-12)
    expected, found = (
        tmr2.likelihood(FIT, each, heldout=True, documents="new") for each in (BAGS, corpus())
    )
    assert found.log_likelihood == approx(expected.log_likelihood, rel=1e-12)
    expected, found = (
        tmr2.predictive_score(TOO_SURE, each, seed=3, documents="new") for each in (BAGS, corpus())
    )
    assert figures(found) == approx(figures(expected), abs=1e-12)
    assert found.calibration == approx(expected.calibration, abs=1e-12)
    assert 0.1 < found.calibration < 0.9


@pytest.mark.parametrize("ends", [[], [1, 2, 150], list(range(7, 300, 7))])
def test_the_cap_is_that_of_the_whole_corpus(ends):
    counts = FIT.counts.toarray()
    counts[[0, 1, 160, 299], [5, 6, 7, 8]] = 3000, 90, 400, 150
    predicted = formulas.predict(counts, FIT.phi, formulas.term_folds(range(400)))
    found = tmr2.predictive_score(FIT, bag(formulas.bags(counts), ends), documents="new")
    assert found == approx(formulas.predictive_r2(counts, predicted), abs=1e-7)
    assert noted.has(found, "capped-documents", n_documents=(formulas.weights(counts) < 1).sum())


@pytest.mark.parametrize("name", ["tomotopy-LDA", "sklearn-counts-LDA"])
def test_training_documents_are_refused_by_their_totals(name):
    specimen = zoo.specimen(name)
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(specimen.model, bag(specimen.training.corpus, [3, 70]))


def test_a_worker_passes_on_the_job_that_it_was_sent():
    model = zoo.specimen("gensim-LdaModel").model
    job = engine._Job(RSquared(), resolve(model, {}), Run(1))
    received = pickle.loads(sent := pickle.dumps(job))
    engine._partition_sums(received, lee.NEW_TOKENS, 0, 0)
    assert pickle.dumps(received) == sent


LEFT_OUT = (
    "sklearn-long-pipeline",  # holds a function of the tests, which workers cannot import
    "sklearn-NMF-float32",  # scikit-learn's Θ in 32 bits varies with the number of BLAS threads
    "tomotopy-PT",  # changes on the way, and has its own test
)


@pytest.mark.parametrize("name", [name for name in zoo.BUILDERS if name not in LEFT_OUT])
@pytest.mark.parametrize("measure", [poor_fit.score, poor_fit.predictive_score])
def test_every_model(name, measure):
    specimen = zoo.specimen(name)
    corpus, options = specimen.unseen.corpus, specimen.unseen.options
    documents = corpus if isinstance(corpus, list) else formulas.bags(corpus)
    # NMF's Θ depends on the other documents of a call, so the same Θ needs the same calls.
    ends = [0] if "NMF" in name else [0, 17, 30]
    found = measure(specimen.model, bag(documents, ends), **options)
    if name.startswith("topica") and not specimen.slices:  # workers get its arrays alone
        options = {"inference": "rust"}
    expected = measure(specimen.model, corpus, **options)
    tolerance = max(specimen.reload_tolerance, 1e-12)
    assert figures(found) == approx(figures(expected), abs=tolerance)


@pytest.mark.parametrize("name", ["LLDA", "PLDA", "PT"])
def test_a_model_that_tomotopy_changes_on_the_way_is_noted(name):
    model = untrained(name)
    model.train(30, workers=1)
    found = poor_fit.score(model, bag(lee.NEW_TOKENS, [0, 17, 30]))
    expected = poor_fit.score(type(model).loads(model.saves()), lee.NEW_TOKENS)
    assert figures(found) == approx(figures(expected), abs=1e-12)
    assert noted.has(found, "changed-in-workers")


def test_a_registered_model():
    cls = type("Mine", (), {})
    tmr2.register(cls, lambda model, corpus, fit=FIT: tmr2.extract(fit, corpus))
    assert tmr2.score(cls(), bag(BAGS, [0, 100])) == approx(tmr2.score(FIT, BAGS), abs=1e-12)
    tmr2.register(cls, lambda model, corpus, phi=FIT.phi: tmr2.Fit(corpus, np.eye(50, 7), phi))
    counts = FIT.counts.toarray().astype(float)
    counts[290, 3] = np.nan
    with pytest.raises(tmr2.InputError, match="counts, row 290"):
        tmr2.score(cls(), dask.array.from_array(counts, chunks=(50, -1)))


def test_the_corpus_stays_on_the_workers_and_phi_travels_once(client, tmp_path):
    log = tmp_path / "arrivals"

    def arrive(what, value):
        with log.open("a") as stream:
            print(f"{what}@{os.getpid()}", file=stream)
        return value

    class Document(list):
        def __reduce__(self):
            return arrive, ("document", list(self))

    class Model(tmr2.Fit):
        def __setstate__(self, state):
            super().__setstate__(arrive("model", state))

    corpus = dask.bag.range(400, npartitions=40).map(lambda row: Document([(row, 2), (3, 1)]))
    assert poor_fit.score(Model(FIT.counts, FIT.theta, FIT.phi), corpus).n_documents == 400
    arrivals = log.read_text().split()
    assert f"document@{os.getpid()}" not in arrivals
    assert max(arrivals.count(f"model@{pid}") for pid in client.run(os.getpid).values()) == 1


def test_a_bad_document_in_a_late_partition():
    with pytest.raises(tmr2.InputError, match=r"partition 2.*corpus, row 100: term id 400"):
        tmr2.score(FIT, bag([*BAGS, [(400, 1)]], [100, 200]))
    counts = FIT.counts.toarray().astype(float)
    counts[290, 3] = np.nan
    with pytest.raises(tmr2.InputError, match="corpus, row 290"):
        tmr2.score(FIT, dask.array.from_array(counts, chunks=(50, -1)))
    with pytest.raises(tmr2.InputError, match="no documents"):
        tmr2.score(FIT, bag([], [0]))


def test_notes_and_warnings_reach_the_driver():
    with noted.warns("fractional-counts"):
        score = tmr2.score(FIT, bag([*BAGS, [], [(0, 0.5)]], [100]))
    assert noted.has(score, "empty-documents", n_documents=1)
    model = zoo.specimen("tomotopy-LDA").model
    assert noted.has(tmr2.score(model, bag(lee.TOKENS, [70])), "inferred-on-cluster")
    with pytest.raises(tmr2.InputError, match="compute"):
        tmr2.diagnose(FIT, bag(BAGS, []))


def test_a_worker_lost_mid_run_changes_nothing(client, tmp_path):
    marker, last = tmp_path / "killed", BAGS[-1]

    def die_once(document):
        if document == last and not marker.exists():
            marker.touch()
            os._exit(1)
        return document

    corpus = dask.bag.from_sequence(BAGS, npartitions=30)
    expected = tmr2.score(FIT, corpus)
    assert tmr2.score(FIT, corpus.map(die_once)) == expected
    assert marker.exists()
    client.wait_for_workers(2, timeout=60)


@pytest.mark.parametrize("form", ["a copy", "made with a lambda"])
def test_a_tomotopy_model_that_cannot_save_itself(form):
    corpus = tomotopy.utils.Corpus()
    for words in filter(None, lee.TOKENS):
        corpus.add_doc(words)
    model = tomotopy.LDAModel(k=4, seed=0, corpus=corpus, transform=lambda fields: fields)
    model.train(20, workers=1)
    model = model.copy() if form == "a copy" else model
    found = poor_fit.score(model, bag(lee.NEW_TOKENS, [30]), inference="toolkit")
    assert found == approx(poor_fit.score(model, lee.NEW_TOKENS, inference="toolkit"), abs=1e-12)


def test_joblibs_backend_spreads_fits_over_the_cluster(client, tmp_path):
    def train(k, documents, seed):
        (tmp_path / str(os.getpid())).touch()
        return trainers.gibbs(k, documents, seed)

    def results(**keywords):
        template = zoo.specimen("tomotopy-LDA").model
        return (
            tmr2.sweep(train, lee.TOKENS, [4, 8], folds=4, keep_models=True, **keywords),
            tmr2.evaluate(template, **keywords),
        )

    with joblib.parallel_config("dask"):
        swept, found = results(n_jobs=-1, cache=tmp_path / "cache")
    assert {int(path.name) for path in tmp_path.glob("[0-9]*")} == {*client.run(os.getpid).values()}
    assert len(list(tmp_path.glob("cache/*"))) == 8 + 5
    swept_here, found_here = results()
    assert swept.table.equals(swept_here.table)
    assert swept.models[8][3].ll_per_word == approx(swept_here.models[8][3].ll_per_word)
    assert found.topics.equals(found_here.topics)


def test_the_corpus_of_many_fits_is_scattered_once_to_every_worker(client, monkeypatch):
    """If one worker alone had the corpus, Dask would run most of the fits there."""
    documents, scattered = [[word := TalliedText("one")], *lee.TOKENS], []
    scatter = client.scatter

    def recording(data, **keywords):
        future = scatter(data, **keywords)
        scattered.append(len(client.who_has([future])[future.key]))
        return future

    monkeypatch.setattr(client, "scatter", recording)
    with joblib.parallel_config("dask"):
        swept = tmr2.sweep(trainers.gibbs, documents, [4, 8], folds=3, n_jobs=-1)
    assert swept.table["predictive_r2"].notna().all()
    assert (word.n_pickles, scattered) == (1, [2])


def test_shared_steps_are_fitted_on_the_cluster(client):
    model = make_pipeline(CountVectorizer(stop_words="english"), NMF(max_iter=2000))
    with joblib.parallel_config("dask"):
        found = tmr2.sweep(model, lee.TEXTS, [3, 4], folds=2, n_jobs=-1).table["gain"]
    assert found.tolist() == approx(
        tmr2.sweep(model, lee.TEXTS, [3, 4], folds=2).table["gain"].tolist()
    )


def test_workers_that_hold_an_older_module_say_so(client, tmp_path, monkeypatch, request):
    source = "import tmr2\ndef train(d, seed): return tmr2.Fit.from_clusters(d, d.argmax(1) // {})"
    counts, _, _ = formulas.random_arrays()
    (tmp_path / "on_cluster.py").write_text(source.format("20"))
    monkeypatch.syspath_prepend(tmp_path)
    client.run(lambda folder=str(tmp_path): sys.path.append(folder))
    module = importlib.import_module("on_cluster")
    request.addfinalizer(lambda: sys.modules.pop("on_cluster"))
    with joblib.parallel_config("dask"):
        poor_fit.cross_validate({"mine": module.train}, counts, n_jobs=-1)
        (tmp_path / "on_cluster.py").write_text(source.format("2 + 3"))
        with pytest.raises(tmr2.InputError, match=r"on_cluster has changed.*client\.restart"):
            tmr2.cross_validate({"mine": importlib.reload(module).train}, counts, n_jobs=-1)


def test_a_model_with_processes_of_its_own_names_dasks_setting(client):
    model = zoo.specimen("gensim-LdaMulticore").model
    with joblib.parallel_config("dask"), pytest.raises(tmr2.InputError, match=r"worker\.daemon"):
        tmr2.evaluate(model, lee.BAGS, n_jobs=-1)
