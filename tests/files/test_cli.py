import gzip
import json
import os
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from gensim import corpora, models
from gensim.test.utils import datapath
from pytest import approx
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.pipeline import make_pipeline

import lee
import poor_fit
import tmr2
import zoo
from tmr2._cli import main
from zoo.sklearn_models import new_nmf
from zoo.tomotopy_models import SETTINGS

SMALL = ["--n-documents", 50, "--n-terms", 100, "--n-topics", 4, "--seed", 1]


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        try:
            status = main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def r2(cli):
    def run(*arguments):
        status, output, errors = cli("score", "--json", *arguments)
        assert status == 0, errors
        return json.loads(output, parse_constant=pytest.fail)["r2"]

    return run


def test_reference_files(r2, shared):
    nih = shared / "nih"
    files = (
        "--counts",
        nih / "counts.mtx",
        "--theta",
        nih / "theta.csv",
        "--phi",
        nih / "phi.csv.gz",
    )
    assert r2(*files) == approx(0.3723716689850266, abs=1e-12)
    assert r2(*files, "--vocabulary", nih / "vocabulary.txt", "--threads", 1) == r2(*files)
    assert r2(shared / "mallet" / "state.gz") == approx(0.1449299969068728, abs=1e-12)


def test_simulate_score_and_report(cli, r2, tmp_path):
    assert cli("simulate", "-o", "sim", *SMALL)[0] == 0
    expected = tmr2.score(tmr2.simulate(n_documents=50, n_terms=100, n_topics=4, seed=1))
    assert r2("sim") == expected
    assert cli("score", "sim")[1] == expected.summary() + "\n"
    assert cli("report", "sim", "-o", "report.html")[0] == 0
    assert f"{expected:.3f}" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "sim"]


@pytest.mark.parametrize(
    "inputs",
    [
        "--counts sim/counts.mtx --theta sim/theta.npy --phi sim/phi.npy",
        "state",
        "model.bin tokens.txt",
    ],
)
def test_report_takes_what_score_takes(cli, r2, tmp_path, inputs):
    cli("simulate", "-o", "sim", *SMALL)
    (tmp_path / "state").write_text(
        "#doc source pos typeindex type topic\n#alpha : 1 1 \n#beta : 0.5\n"
        "0 f 0 0 a 0\n0 f 1 0 a 0\n1 g 0 1 b 1\n"
    )
    zoo.specimen("tomotopy-LDA").model.save("model.bin")
    (tmp_path / "tokens.txt").write_text("\n".join(map(" ".join, lee.NEW_TOKENS)), "utf-8")
    assert cli("report", *inputs.split(), "-o", "report.html")[0] == 0
    assert f"R² = {r2(*inputs.split()):.3f}" in (tmp_path / "report.html").read_text("utf-8")


def test_an_undefined_score_is_null_with_a_warning(cli, r2):
    cli("simulate", "-o", "one", "--n-documents", 1)
    assert r2("one") is None
    assert cli("score", "one")[2].startswith("tmr2: warning: R² is undefined")


def test_saved_gensim_model(r2, tmp_path):
    specimen = zoo.specimen("gensim-LdaModel")
    specimen.reload(specimen.model, tmp_path / "lda")
    corpora.MmCorpus.serialize("corpus.mm", lee.NEW_BAGS[:9])
    (tmp_path / "tokens.txt").write_text("\n".join(map(" ".join, lee.TOKENS)) + "\n")
    assert r2("lda", "corpus.mm") == poor_fit.score(specimen.model, lee.NEW_BAGS[:9])
    assert r2("lda", "tokens.txt") == tmr2.score(specimen.model, lee.BAGS)


@pytest.mark.slow
@pytest.mark.parametrize("name", SETTINGS)
def test_saved_tomotopy_model_of_any_class(r2, name):
    model = zoo.specimen(f"tomotopy-{name}").model
    model.save("model.bin")
    assert r2("model.bin") == poor_fit.score(model)


def test_the_choice_of_inference(cli, r2, tmp_path):
    model = zoo.specimen("tomotopy-LDA").model
    model.save("model.bin")
    (tmp_path / "new.txt").write_text("\n".join(map(" ".join, lee.NEW_TOKENS)), "utf-8")
    sampled = poor_fit.score(model, lee.NEW_TOKENS, inference="toolkit")
    assert r2("model.bin", "new.txt", "--inference", "toolkit") == sampled
    assert r2("model.bin", "new.txt") == poor_fit.score(model, lee.NEW_TOKENS) != sampled
    cli("simulate", "-o", "corpus", *SMALL)
    assert cli("score", "corpus", "--inference", "rust")[0] == 2


def test_a_saved_weighting(cli, r2):
    tfidf, model = pipeline = make_pipeline(TfidfTransformer(), new_nmf()).fit(lee.COUNTS)
    for name, value in {"tfidf": tfidf, "model": model, "pipeline": pipeline}.items():
        joblib.dump(value, name)
    np.save("counts.npy", lee.NEW_COUNTS)
    np.save("halves.npy", lee.COUNTS / 2)
    assert r2("model", "counts.npy", "--tfidf", "tfidf") == tmr2.score(pipeline, lee.NEW_COUNTS)
    assert "not an integer" in cli("score", "model", "halves.npy")[2]
    expected = tmr2.score(model, lee.COUNTS / 2, tfidf=False)
    assert r2("model", "halves.npy", "--tfidf", "false") == expected
    assert cli("score", "pipeline", "counts.npy", "--tfidf", "tfidf")[0] == 2


def test_saved_pipeline(r2, tmp_path):
    model = zoo.specimen("sklearn-tfidf-NMF").model
    joblib.dump(model, "model.joblib", compress=3)
    (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
    (tmp_path / "texts.txt").write_text("\n".join(lee.TEXTS), encoding="utf-8")
    (tmp_path / "model.gz").write_bytes(gzip.compress(pickle.dumps(model)))
    for name in ("model.joblib", "model.pickle", "model.gz"):
        assert r2(name, "texts.txt") == tmr2.score(model, lee.TEXTS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "COMMAND"),
        (["score"], "either MODEL"),
        (["score", "missing"], "missing"),
        (["score", "junk"], "not a saved"),
        (["score", "cut.bin"], "truncated"),
        (["score", "--counts", "junk", "--theta", "junk", "--phi", "junk"], "junk"),
        (["score", "sim", "--threads", 0], "threads"),
        (["report", "junk", "-o", "cut.bin"], "not a saved"),
        (["report", "sim", "-o", "nowhere/report.html"], "does not exist"),
        (["simulate", "-o", "sim"], "not an empty folder"),
        (["simulate", "-o", "huge", "--n-documents", 10**12], "memory"),
    ],
)
def test_a_failure_is_one_line_and_leaves_the_files_alone(cli, tmp_path, arguments, message):
    def files():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    cli("simulate", "-o", "sim", *SMALL)
    (tmp_path / "junk").write_text("junk")
    (tmp_path / "cut.bin").write_bytes(zoo.specimen("tomotopy-LDA").model.saves()[:50_000])
    before = files()
    status, output, errors = cli(*arguments)
    assert (status != 0, output, errors.count("\n")) == (True, "", 1)
    assert message in errors
    assert files() == before


def test_a_gensim_model_saved_in_other_ways(r2, tmp_path):
    specimen = zoo.specimen("gensim-LdaModel")
    loaded = specimen.reload(specimen.model, tmp_path / "lda")
    corpora.MmCorpus.serialize("corpus.mm", lee.BAGS)
    for model in (specimen.model, loaded):
        joblib.dump(model, "model.joblib")
        (tmp_path / "model.pickle").write_bytes(pickle.dumps(model))
        for name in ("model.joblib", "model.pickle"):
            assert r2(name, "corpus.mm") == tmr2.score(specimen.model, lee.BAGS)
    old, corpus = map(datapath, ("ldamodel_python_2_7", "testcorpus.mm"))
    assert r2(old, corpus) == tmr2.score(models.LdaModel.load(old), corpora.MmCorpus(corpus))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs bash and /dev/full")
def test_pipes(cli, r2):
    def shell(command):
        line = command.replace("tmr2", f"{shlex.quote(sys.executable)} -m tmr2")
        return subprocess.run(["bash", "-c", line], capture_output=True, text=True)

    cli("simulate", "-o", "sim", *SMALL)
    files = "--counts - --theta <(cat sim/theta.npy) --phi <(cat sim/phi.npy)"
    assert json.loads(shell(f"gzip -c sim/counts.mtx | tmr2 score --json {files}").stdout)[
        "r2"
    ] == r2("sim")
    state = Path(__file__).parent / "mallet" / "state.gz"
    for files in ("-", "--counts - --theta - --phi -"):
        assert json.loads(shell(f"cat '{state}' | tmr2 score --json {files}").stdout)["r2"] == r2(
            state
        )
    assert "only one file" in shell("tmr2 score - - < /dev/null").stderr

    read, write = os.pipe()
    os.close(read)
    for arguments in (["score", "sim"], ["--help"]):
        command = [sys.executable, "-m", "tmr2", *arguments]
        assert subprocess.run(command, stdout=write, stderr=subprocess.PIPE).stderr == b""
    os.close(write)
    full = shell("tmr2 score sim > /dev/full")
    assert (full.returncode, full.stderr.count("\n")) == (1, 1)


def test_help_warns_of_pickles():
    command = [sys.executable, "-m", "tmr2", "score", "--help"]
    assert "can run any code" in subprocess.check_output(command, text=True)
