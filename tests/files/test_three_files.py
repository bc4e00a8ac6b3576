"""Counts or documents beside Θ and Φ, or beside a saved model."""

import json
import unicodedata

import numpy as np
import pandas as pd
import pytest
from gensim.models import LdaModel
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2
from tmr2._cli import main

COUNTS, THETA, PHI = formulas.random_arrays()
COUNTS[5] = 0
RIGHT = approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)
TERMS = ["name", "café", "id", *(f"w{at}" for at in range(57))]
TOPICS = list("abcde")
TEXTS = [" ".join(np.repeat(TERMS, row)) for row in COUNTS]
WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


@pytest.fixture(autouse=True)
def model_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("theta.npy", THETA)
    np.save("phi.npy", PHI)
    pd.DataFrame(PHI, columns=TERMS).to_csv("phi.csv", index=False)


def saved(table, name, **options):
    getattr(table, WRITERS[name.rpartition(".")[2]])(name, **options)
    return name


def score(counts, theta="theta.npy", phi="phi.csv", **options):
    return poor_fit.score(tmr2.io.read_fit(counts, theta, phi, **options))


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("name", [None, "application", "id"])
def test_numeric_ids_of_any_name(suffix, name):
    ids = pd.Index(np.arange(8001, 8041), name=name)
    counts = saved(pd.DataFrame(COUNTS, ids, TERMS), f"counts.{suffix}")
    theta = saved(pd.DataFrame(THETA, ids, TOPICS).iloc[::-1, ::-1], f"theta.{suffix}")
    phi = saved(pd.DataFrame(PHI, TOPICS, TERMS).iloc[:, ::-1], f"topics.{suffix}")
    assert (score(counts, theta, phi), score(counts, theta, phi).unknown_share) == (RIGHT, 0)


def test_ids_with_no_header_beside_an_unlabelled_phi():
    np.savetxt("counts.txt", np.c_[np.arange(40), COUNTS][::-1])
    assert score("counts.txt", phi="phi.npy") == RIGHT


def test_a_term_that_is_named_like_a_column_of_ids():
    counts = COUNTS.copy()
    counts[:, 0] = np.arange(40)
    name = saved(pd.DataFrame(counts, columns=TERMS), "counts.csv", index=False)
    for phi in ("phi.csv", "phi.npy"):
        assert score(name, phi=phi).n_tokens == counts.sum()


def test_the_model_files_of_lda_c():
    np.save("counts.npy", COUNTS)
    np.savetxt("final.gamma", 80 * THETA)
    np.savetxt("final.beta", np.log(np.maximum(PHI, 1e-40)), " %.15f", "")
    found = score("counts.npy", "final.gamma", "final.beta", normalize="rows")
    assert found == RIGHT
    assert noted.has(found, "logarithmic-phi")


def test_a_workbook_with_a_cover_and_another_table():
    with pd.ExcelWriter("book.xlsx") as book:
        pd.DataFrame([["Made in", 2020]]).to_excel(book, sheet_name="About")
        pd.DataFrame(COUNTS, columns=TERMS).to_excel(
            book, sheet_name="Counts", startrow=2, startcol=1
        )
    with noted.warns("several-sheets", sheet="Counts"):
        assert score("book.xlsx") == RIGHT


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("end", ["", "\n", "\n\n\n"])
def test_a_document_a_line(tmp_path, form, end):
    (tmp_path / "text").write_text(unicodedata.normalize(form, "\n".join(TEXTS) + end), "utf-8")
    (tmp_path / "terms").write_text("\n".join(TERMS), "utf-8")
    assert score("text") == RIGHT
    assert score("text", phi="phi.npy", vocabulary="terms") == RIGHT
    with pytest.raises(tmr2.InputError, match="vocabulary="):
        score("text", phi="phi.npy")


@pytest.mark.parametrize(
    ("suffix", "options"), [*((suffix, {}) for suffix in WRITERS), ("csv", {"sep": ";"})]
)
def test_a_column_of_documents(suffix, options):
    texts = [text.replace(" ", "\n", 1) or None for text in TEXTS]
    table = pd.DataFrame({"title": 'a, "b"; c', "text": texts, "year": 2020})
    name = saved(table, f"documents.{suffix}", index=False, **options)
    assert score(name, text_column="text") == RIGHT
    with pytest.raises(tmr2.InputError, match=r"named 'body', but has \['title', 'text', 'year'\]"):
        score(name, text_column="body")
    with pytest.raises(tmr2.InputError, match=r"text-column|only the column of texts"):
        score(name)


def test_the_corpus_of_a_saved_model(tmp_path, capsys):
    def run(*arguments):
        assert main(["score", "--json", "lda", *arguments]) == 0
        output, errors = capsys.readouterr()
        return json.loads(output)["r2"], errors

    model = LdaModel(formulas.bags(COUNTS), 5, dict(enumerate(TERMS)), passes=9, random_state=0)
    model.save("lda")
    expected = tmr2.score(model, COUNTS)
    pd.DataFrame(COUNTS, columns=TERMS).iloc[:, ::-1].to_csv("table.txt", sep="\t")
    saved(pd.DataFrame({"text": TEXTS}), "documents.csv", index=False)
    (tmp_path / "text").write_text("\n".join(TEXTS) + "\n\n\n", "utf-8")
    assert run("table.txt") == run("documents.csv", "--text-column", "text") == (expected, "")
    found, errors = run("text")
    assert found == expected
    assert "blank lines (1 in total)" in errors


@pytest.mark.parametrize("comment", ["topic shares", "the topic shares of the run of May 2020"])
def test_a_comment_that_is_no_header(comment):
    np.save("counts.npy", COUNTS)
    np.savetxt("theta.txt", THETA, header=comment)
    found = score("counts.npy", "theta.txt")
    assert found == RIGHT
    assert noted.has(found, "comment-line", line=1)
