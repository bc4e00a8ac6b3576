"""Workers, Ctrl-C, and errors in the middle of a run."""

import errno
import importlib
import os
import sys
import threading
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

import formulas
import noted
import poor_fit
import tmr2
from tallied import TalliedText
from tmr2._selection import results, workers
from trainers import clusters, logging_to

COUNTS, _, _ = formulas.random_arrays(n_documents=60, n_terms=80, n_topics=4)
GRID = [2, 3, 4]


def stopping(at, error, calls):
    """`clusters`, but for one call that raises."""

    def train(k, documents, seed):
        calls.append(k)
        if len(calls) == at:
            raise error
        return clusters(k, documents, seed)

    return train


def test_results_do_not_depend_on_the_workers(tmp_path):
    """One test has all that needs processes, since they are slow to start."""

    class CannotTravel(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} {second}")

    def train(k, documents, seed):
        (tmp_path / f"{os.getpid()} {os.environ.get('OPENBLAS_NUM_THREADS')}").touch()
        if k == 3:
            raise CannotTravel("odd", "number")
        return clusters(k, documents, seed)

    def swept(**keywords):
        with noted.warns(
            "fit-failed",
            fits="fits with 3 topics and seeds 0 and 1",
            reason="CannotTravel: odd number",
        ):
            return tmr2.sweep(train, COUNTS, GRID, folds=2, keep_models=True, **keywords)

    parallel = swept(n_jobs=2)
    seen = [path.name.split() for path in tmp_path.iterdir()]
    assert all(int(pid) != os.getpid() and 2 * int(n) <= max(os.cpu_count(), 2) for pid, n in seen)
    alone = swept()
    assert (parallel.table.equals(alone.table), parallel.notes) == (True, alone.notes)
    assert np.array_equal(parallel.models[4][1].phi, alone.models[4][1].phi)
    found = [tmr2.evaluate(partial(clusters, 4), COUNTS, n_jobs=n_jobs) for n_jobs in (2, 1)]
    assert found[0].topics.equals(found[1].topics)
    assert found[0].score.to_dict() == found[1].score.to_dict()

    class Mine(list):
        pass

    tmr2.register(Mine, lambda model, corpus: tmr2.extract(model[0], corpus, documents="new"))
    mine = {"mine": lambda documents, seed: Mine([clusters(4, documents, seed)])}
    assert tmr2.cross_validate(mine, COUNTS, n_jobs=2)["r2"].item() == pytest.approx(found[0].score)

    def dying(k, documents, seed):
        while k == 4 and len(list((tmp_path / "cache").glob("*.fit"))) < 2:
            pass  # until the others have arrived
        return os._exit(1) if k == 4 else clusters(k, documents, seed)

    with noted.warns("interrupted", by=" by a TerminatedWorkerError", n_finished=2, n_fits=3):
        rest = tmr2.sweep(dying, COUNTS, GRID, n_jobs=2, cache=tmp_path / "cache")
    assert rest.table["predictive_r2"].notna().tolist() == [True, True, False]


def test_a_corpus_is_pickled_once_and_leaves_no_file(tmp_path):
    shared, embeddings = (
        tmp_path / "shared",
        np.memmap(tmp_path / "e", float, "w+", shape=(60, 3000)),
    )
    shared.mkdir()
    texts = [" ".join(f"w{term}" for term in np.repeat(np.arange(80), row)) for row in COUNTS]
    texts[0] = TalliedText(texts[0] + " " * 2_000_000)

    def train(k, documents, seed, embeddings=None):
        files = [path for path in shared.rglob("*") if path.is_file()]
        # One for the pickle, which only its owner can read. The embeddings are mapped already.
        assert [path.stat().st_mode & 0o077 for path in files] == [0] or os.name != "posix"
        assert embeddings.shape == (len(documents), 3000)
        vectorizer = CountVectorizer().fit(documents)
        return tmr2.Fit.from_clusters(
            documents, [len(text) % k for text in documents], vectorizer=vectorizer
        )

    with parallel_config(temp_folder=str(shared)):
        swept = tmr2.sweep(train, texts, GRID, folds=2, n_jobs=2, embeddings=embeddings)
    assert swept.table["predictive_r2"].notna().all()
    assert texts[0].n_pickles == 1
    assert not [path for path in shared.rglob("*") if path.is_file()]


def test_fits_that_finish_out_of_order_are_combined_in_order():
    last_has_started = threading.Event()

    def train(k, documents, seed):
        if k == 4:
            last_has_started.set()
        assert k != 2 or last_has_started.wait(60)
        return clusters(k, documents, seed)

    with parallel_config("threading"):
        table = tmr2.sweep(train, COUNTS, GRID, n_jobs=2).table
    assert table.equals(tmr2.sweep(clusters, COUNTS, GRID).table)


def test_ctrl_c_returns_what_has_finished():
    def interrupted(verb, at):
        with noted.warns("interrupted", by="", n_finished=at - 1):
            return verb(stopping(at, KeyboardInterrupt, []))

    swept = interrupted(lambda train: tmr2.sweep(train, COUNTS, GRID, keep_models=True), 3)
    assert (swept.interrupted, list(swept.models), swept.table["error"][4]) == (
        True,
        [2, 3],
        "Not fitted",
    )
    whole = tmr2.sweep(clusters, COUNTS, GRID)
    assert swept.table["predictive_r2"].iloc[:2].equals(whole.table["predictive_r2"].iloc[:2])
    assert not whole.interrupted

    table = interrupted(
        lambda f: tmr2.cross_validate({k: partial(f, k) for k in (3, 4)}, COUNTS), 4
    )
    assert (table.attrs["interrupted"], table["n_documents"].to_dict()) == (True, {3: 24, 4: 12})
    found = interrupted(lambda train: tmr2.evaluate(partial(train, 4), COUNTS), 4)
    assert (found.interrupted, len(found.documents)) == (True, 24)
    assert "Warning: The run was interrupted" in found.summary()
    assert found.by(np.arange(60) % 2)["n_documents"].sum() == 24
    with pytest.raises(KeyboardInterrupt):
        tmr2.sweep(stopping(1, KeyboardInterrupt, []), COUNTS, GRID)


@pytest.mark.parametrize(
    ("error", "warning", "has_score"),
    [
        (KeyboardInterrupt, "interrupted", [True, True, False]),
        (MemoryError, "out-of-memory", [True, True, True]),
        (ZeroDivisionError, "fit-failed", [True, False, True]),
    ],
)
def test_an_error_between_fits_loses_no_others(error, warning, has_score, monkeypatch):
    errors = [error]

    def stability_of(fits, splits=()):
        if errors and fits and len(fits[0].norms) == 3:
            raise errors.pop()
        return results.Stability()

    monkeypatch.setattr(results, "stability_of", stability_of)
    with noted.warns(warning):
        assert (
            tmr2.sweep(clusters, COUNTS, GRID).table["predictive_r2"].notna().tolist() == has_score
        )


@pytest.mark.parametrize(
    ("fit", "keywords", "message"),
    [
        (lambda k, documents: documents.colour, {}, "AttributeError"),
        (lambda k, documents: "a model", {}, "does not recognise str"),
        (lambda k, documents: clusters(k, documents[:, :50], 0), {}, "the model has 50 terms"),
        (lambda k, documents: clusters(k, COUNTS, 0), {}, "training documents"),
        (lambda k, documents: clusters(k, documents, 0), {"colour": 1}, "colour"),
    ],
)
def test_a_mistake_stops_at_the_first_fit(fit, keywords, message):
    def train(k, documents, seed):
        calls.append(k)
        return fit(k, documents)

    for call in (
        lambda: tmr2.sweep(train, COUNTS, GRID, folds=3, restarts=2, **keywords),
        lambda: tmr2.cross_validate({"only": partial(train, 2)}, COUNTS, **keywords),
    ):
        calls = []
        with pytest.raises((tmr2.InputError, TypeError), match=message):
            call()
        assert calls == [2]


def test_an_unknown_option_is_refused_though_the_first_fit_failed():
    with pytest.raises(TypeError, match="colour"):
        tmr2.sweep(stopping(1, ValueError, calls := []), COUNTS, GRID, colour=1)
    assert calls == [2, 3]


def test_another_number_of_topics_than_was_asked_for_is_an_error():
    def train(k, documents, seed):
        return clusters(min(k, 3), documents, seed)

    with pytest.raises(tmr2.InputError, match="has 3 topics, but 5 were requested"):
        tmr2.sweep(train, COUNTS, [5, 10])
    with pytest.raises(tmr2.InputError, match="has 3 topics, but 4") as late:
        tmr2.sweep(train, COUNTS, [2, 3, 4, 5])
    assert late.value.result.table["predictive_r2"].notna().tolist() == [True, True, False, False]
    # The remedy that it names.
    assert tmr2.sweep(train, COUNTS, {"most": [2, 5]}).table["n_topics"].to_dict() == {2: 2, 5: 3}


def test_values_for_each_document_are_split_with_it():
    names = pd.Index([f"doc {at}" for at in range(60)])
    corpus = pd.Series(
        list(map(np.repeat, [np.arange(80).astype(str).astype(object)] * 60, COUNTS)), names
    ).map(list)
    ages = pd.DataFrame({"age": np.arange(60.0), "twice": 2 * np.arange(60.0)}, names)
    seen = []

    def train(documents, seed, covariates, embeddings=None):
        assert covariates.index.equals(documents.index)
        assert names[embeddings[:, 0]].equals(documents.index)
        seen.append(len(documents))
        return tmr2.Fit.from_clusters(
            documents, documents.map(lambda words: max(words, key=words.count))
        )

    values = {"covariates": ages[::-1], "embeddings": np.arange(60)[:, None]}
    tmr2.cross_validate({"clusters": train}, corpus, folds=3, **values)
    assert seen == [40] * 3
    with pytest.raises(tmr2.InputError, match="embeddings covers 59 documents"):
        tmr2.cross_validate(
            {"clusters": train}, corpus, **values | {"embeddings": np.ones((59, 1))}
        )


def test_gensims_times_and_authors_are_split_too():
    def train(documents, seed, time_slice, doc2author):
        rows = documents.index.to_numpy()
        assert time_slice == [np.sum(rows < 25), 0, np.sum(rows >= 25)]
        assert doc2author == [[f"author {row}"] for row in rows]
        return clusters(4, documents, seed)

    values = {
        "time_slice": [25, 0, 35],
        "doc2author": {row: [f"author {row}"] for row in range(60)},
    }
    table = tmr2.cross_validate({"clusters": train}, pd.DataFrame(COUNTS), **values)
    assert table["n_documents"].item() == 60


def test_folds_of_terms_that_do_not_fit_stop_at_the_first_fit():
    for call in (
        lambda train: tmr2.cross_validate({"only": train}, COUNTS, term_folds=[0, 1]),
        lambda train: tmr2.evaluate(train, COUNTS, term_folds=[0, 1]),
    ):
        with pytest.raises(tmr2.InputError, match=r"^term_folds covers 2 terms"):
            call(partial(logging_to(calls := []), 4))
        assert calls == [4]


def test_no_fold_is_fitted_once_the_fit_to_all_has_failed():
    with pytest.raises(tmr2.InputError, match="the fit to all documents failed"):
        tmr2.evaluate(partial(stopping(1, ValueError, calls := []), 4), COUNTS)
    assert calls == [4]


def test_a_template_with_workers_of_its_own_gets_fewer_jobs(monkeypatch):
    asked, parallel = [], joblib.Parallel
    monkeypatch.setattr(workers.core, "available_cores", lambda: 4)
    monkeypatch.setattr(joblib, "Parallel", lambda n, **k: asked.append(n) or parallel(1, **k))
    template = LatentDirichletAllocation(4, max_iter=3, n_jobs=2)
    with parallel_config("threading"):
        tmr2.cross_validate({"lda": template}, COUNTS, folds=2, n_jobs=4)
    assert asked == [2]


def test_values_that_python_takes_for_equal_are_not_merged():
    with pytest.raises(tmr2.InputError, match=r"1 and 1\.0"):
        tmr2.sweep(clusters, COUNTS, {"max_df": [1, 0.5, 1.0]})


MODULE = """
import os, numpy as np, tmr2

def train(documents, seed):
    k = {} + int(os.environ["MORE_TOPICS"])
    return tmr2.Fit.from_clusters(documents, np.argmax(documents, axis=1) % k)
"""


@pytest.mark.slow
def test_workers_have_the_present_modules_and_environment(tmp_path, monkeypatch):
    def n_topics():
        methods = {"mine": sys.modules["edited"].train}
        table, _ = poor_fit.recorded(tmr2.cross_validate, methods, COUNTS, folds=2, n_jobs=2)
        return table["n_topics"].item()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("MORE_TOPICS", "0")
    (tmp_path / "edited.py").write_text(MODULE.format("2"))
    importlib.import_module("edited")
    assert n_topics() == 2
    (tmp_path / "edited.py").write_text(MODULE.format("1 + 2"))
    importlib.reload(sys.modules["edited"])
    assert n_topics() == 3
    monkeypatch.setenv("MORE_TOPICS", "1")
    assert n_topics() == 4


def test_a_backend_that_cannot_work_is_named():
    with (
        parallel_config("multiprocessing"),
        pytest.raises(tmr2.InputError, match="Multiprocessing"),
    ):
        tmr2.sweep(clusters, COUNTS, GRID, n_jobs=2)


def test_what_keeps_a_fit_from_the_workers_is_named(monkeypatch):
    lock = threading.Lock()
    with pytest.raises(tmr2.InputError, match=r"cannot be sent.*_thread\.lock.*n_jobs=1"):
        tmr2.sweep(lambda *given: lock and clusters(*given), COUNTS, GRID, n_jobs=2)

    monkeypatch.setitem(sys.modules, "only_here", module := type(sys)("only_here"))
    exec("def train(k, documents, seed): pass", vars(module))
    with pytest.raises(tmr2.InputError, match=r"cannot be sent.*No module named 'only_here'"):
        tmr2.sweep(module.train, COUNTS, GRID, n_jobs=2)

    def disk_full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(joblib._memmapping_reducer, "dump", disk_full)
    with pytest.raises(OSError, match=r"No space left.*JOBLIB_TEMP_FOLDER"):
        tmr2.sweep(clusters, np.tile(COUNTS, 40), GRID, n_jobs=2)
