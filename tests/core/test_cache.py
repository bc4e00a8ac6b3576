"""The cache saves fits, and never answers for a function that has changed."""

import os
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import poor_fit
import tmr2
from tmr2._selection.fingerprints import fingerprint_of
from trainers import clusters, logging_to

COUNTS, _, _ = formulas.random_arrays(n_documents=60, n_terms=80, n_topics=4)
GRID = [2, 3, 4]


def test_a_second_run_fits_only_what_is_missing(tmp_path):
    calls, folder = [], tmp_path / "new" / "cache"

    def swept(grid=GRID, corpus=COUNTS, **keywords):
        calls.clear()
        return tmr2.sweep(logging_to(calls), corpus, grid, cache=folder, **keywords).table

    swept([2, 3])
    assert swept().equals(tmr2.sweep(clusters, COUNTS, GRID).table)
    assert calls in ([2, 4], [3, 4])  # The quickest fit is repeated.
    if os.name == "posix":
        assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}

    first, second, third = folder.iterdir()
    first.write_bytes(second.read_bytes())
    second.write_bytes(second.read_bytes()[:-100])
    third.write_bytes((content := third.read_bytes())[:-900] + b"?" + content[-899:])
    assert swept().equals(swept(corpus=COUNTS.copy()))
    assert len(calls) == 1

    changed = COUNTS.copy()
    changed[59, 79] += 1
    for change in ({"corpus": changed}, {"seed": 1}, {"drop_empty": True}, {"heldout_share": 0.3}):
        swept(**change)
        assert calls == GRID


def test_a_changed_setting_or_version_is_not_answered_from_the_cache(tmp_path, monkeypatch):
    def n_new(**settings):
        fits.clear()
        tmr2.cross_validate({"nmf": NMF(3, **settings)}, COUNTS, folds=2, cache=tmp_path)
        return len(fits)

    fits, fit = [], NMF.fit_transform
    monkeypatch.setattr(NMF, "fit_transform", lambda *given: fits.append(1) or fit(*given))

    assert [n_new(), n_new(random_state=3), n_new(tol=1e-3)] == [2, 0, 2]
    for package in (sklearn, tmr2):
        monkeypatch.setattr(package, "__version__", "99.0")
        assert n_new() == 2


def test_a_changed_registration_is_not_answered_from_the_cache(tmp_path):
    def gain(extract):
        tmr2.register(tuple, extract)
        methods = {"mine": lambda documents, seed: (documents,)}
        return tmr2.cross_validate(methods, COUNTS, folds=2, cache=tmp_path)["gain"].item()

    def reading(k):
        return lambda model, corpus: tmr2.extract(clusters(k, model[0], 0), corpus, documents="new")

    assert gain(reading(2)) < gain(reading(4))


def gains(train, grid, folder, **keywords):
    return (
        tmr2.sweep(train, COUNTS, {"size": grid}, cache=folder, **keywords).table["gain"].tolist()
    )


@pytest.mark.parametrize("way", ["module", "environment", "argv", "file"])
def test_a_setting_from_anywhere_is_noticed(way, tmp_path, monkeypatch):
    settings, file = type(sys)("settings"), tmp_path / "setting"
    read = {
        "module": lambda: settings.extra,
        "environment": lambda: os.environ["EXTRA"],
        "argv": lambda: sys.argv[-1],
        "file": file.read_text,
    }[way]

    def train(k, documents, seed):
        return clusters(k + int(read()), documents, seed)

    for extra in "0", "2", "0":
        settings.extra = extra
        monkeypatch.setenv("EXTRA", extra)
        monkeypatch.setattr(sys, "argv", [extra])
        file.write_text(extra)
        assert gains(train, GRID, tmp_path / "cache") == gains(train, GRID, None)


def test_entries_of_two_behaviours_are_never_mixed(tmp_path):
    extra = [0]

    def train(k, documents, seed):
        return clusters(k + extra[0], documents, seed)

    for extra[0], grid in ((0, [2, 3, 4]), (1, [2]), (1, [2, 3, 4]), (0, [5]), (1, [4, 5])):
        assert gains(train, grid, tmp_path) == gains(train, grid, None)


def test_methods_that_share_their_code_have_their_own_entries(tmp_path):
    def method(sizes):
        return lambda documents, seed: clusters(sizes[0], documents, seed)

    methods = {"two": method([2]), "four": method([4])}
    for _ in range(2):
        table = tmr2.cross_validate(methods, COUNTS, folds=2, cache=tmp_path)
        assert table["n_topics"].to_dict() == {"two": 2, "four": 4}
    assert not noted.has(table, "cache-not-used")


def test_a_function_that_does_not_repeat_gets_no_cache(tmp_path):
    calls, rng = [], np.random.default_rng(0)

    def train(k, documents, seed):
        calls.append(k)
        labels = documents.argmax(axis=1) % k
        labels[rng.choice(len(labels), 5)] = 0
        return tmr2.Fit.from_clusters(documents, labels)

    for has_note in (False, True, True):
        calls.clear()
        result, _ = poor_fit.recorded(tmr2.sweep, train, COUNTS, GRID, cache=tmp_path)
        assert (sorted(calls), noted.has(result, "cache-not-used")) == (GRID, has_note)


class Segmenter:
    def __init__(self):
        self.lock, self.dropped = threading.Lock(), set()

    def cut(self, text):
        return [word for word in text.split() if word not in self.dropped]


def test_a_template_with_code_of_the_users_must_repeat_too(tmp_path):
    texts = [" ".join(f"w{term}" for term in np.repeat(np.arange(80), row)) for row in COUNTS]
    words = CountVectorizer(tokenizer=(segmenter := Segmenter()).cut, token_pattern=None)

    def r2(folder):
        model = make_pipeline(words, NMF(3, max_iter=900))
        return tmr2.evaluate(model, texts, folds=2, cache=folder).score.r2

    before = r2(tmp_path)
    segmenter.dropped = {f"w{term}" for term in range(20)}
    assert r2(tmp_path) == r2(None) != before


FUNCTION = """
def outer(passes):
    def train(k, documents, seed, rate=0.5):
        return [word for word in documents if word not in {"a", "the", "of"}], passes
    return train
train = outer(20)
"""


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("def outer", "\n\n# further down\ndef outer", True),
        ('"the", "of"', '"of", "the"', True),
        ('"of"', '"or"', False),
        ("rate=0.5", "rate=0.6", False),
        ("not in", "in", False),
        ("outer(20)", "outer(21)", False),
    ],
)
def test_a_function_is_known_by_its_code(old, new, is_same):
    def fingerprint(code):
        exec(code, scope := {"__name__": "__main__"})
        return fingerprint_of(scope["train"])

    assert (fingerprint(FUNCTION) == fingerprint(FUNCTION.replace(old, new))) == is_same


def test_a_function_that_cannot_be_recognised_is_refused_before_any_fit(tmp_path):
    lock = threading.Lock()
    with pytest.raises(tmr2.InputError, match="cannot be pickled"):
        tmr2.sweep(partial(lambda lock, *_: None, lock), COUNTS, GRID, cache=tmp_path)


def test_a_cache_that_cannot_be_written_loses_no_fit(tmp_path, monkeypatch):
    def disk_full(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", disk_full)
    with noted.warns("cache-not-written", reason="No space left on device"):
        assert tmr2.sweep(clusters, COUNTS, GRID, cache=tmp_path).table["gain"].notna().all()
    assert not list(tmp_path.iterdir())


SCRIPT = """
import os, signal, tmr2
from gensim.corpora import Dictionary
texts = [[f"w{d % 4}", f"v{d % 4}", f"u{d}", f"t{d // 2}", "the"] for d in range(60)]
words, stop_words = Dictionary(texts), {"the", "a", "of", "in"}
def train(k, documents, seed):
    print(k, flush=True)
    if str(k) == os.getenv("DIES_AT"):
        os.kill(os.getpid(), signal.SIGKILL)
    kept = [[word for word in text if word not in stop_words] for text in documents]
    return tmr2.Fit.from_clusters(kept, [int(t[0][1]) % k for t in kept], vocabulary=words.values())
tmr2.sweep(train, texts, [2, 3, 4], cache="cache")
"""


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_the_cache_outlives_a_killed_process(tmp_path):
    def fitted(**variables):
        command, environment = [sys.executable, "-c", SCRIPT], os.environ | variables
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.returncode, done.stdout.split()

    assert fitted(DIES_AT="4", PYTHONHASHSEED="1") == (-signal.SIGKILL, ["2", "3", "4"])
    assert fitted(PYTHONHASHSEED="2") in ((0, ["2", "4"]), (0, ["3", "4"]))
