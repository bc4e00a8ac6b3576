"""Documents in JSON, in tables without a header, with a token in each cell, and among formulas."""

import csv
import json
import os
import re
import sys
import zipfile
from functools import cache
from pathlib import Path

import bertopic
import joblib
import pandas as pd
import pytest
from pytest import approx
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import lee
import tmr2
import zoo
from tmr2._cli import main

TEXTS = [f'{text[:400]}\n"café"\tdéjà vu' for text in lee.ALL_TEXTS[:40]]
TOKENS = lee.ALL_TOKENS[:40]
TABLE = pd.DataFrame({"title": [text[:60] for text in TEXTS[::-1]], "text": TEXTS, "year": 2})
RECORDS = TABLE.to_dict("records")


@cache
def pipeline():
    return make_pipeline(TfidfVectorizer(), NMF(4, max_iter=999, random_state=0)).fit(TEXTS)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Gives the R² that the command prints, or else its error."""
    monkeypatch.chdir(tmp_path)
    joblib.dump(pipeline(), "nmf")
    zoo.specimen("gensim-LdaModel").model.save("lda")

    def run(*arguments, verb="score"):
        status = main([verb, *arguments, "--json"])
        output, errors = capsys.readouterr()
        return errors if status else json.loads(output)["r2"]

    return run


def lines(values):
    return "".join(f"{json.dumps(value)}\n" for value in values)


WITH_FIELDS = {
    **{way: TABLE.to_json(orient=way) for way in ("records", "columns", "index", "split", "table")},
    "lines": TABLE.to_json(orient="records", lines=True),
    "lists": json.dumps(TABLE.to_dict("list")),
    "indented": json.dumps({"count": 40, "articles": RECORDS}, indent=2),
    "as jq prints": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}
WITHOUT_FIELDS = {
    "a list": json.dumps(TEXTS),
    "an indented list": json.dumps(TEXTS, indent=1, ensure_ascii=False),
    "lines of strings": lines(TEXTS),
    "by id": json.dumps({f"doc {at}": text for at, text in enumerate(TEXTS)}),
    "one field": lines({"body": text} for text in TEXTS),
    "a Series": TABLE["text"].to_json(),
}


@pytest.mark.parametrize("name", ["texts.json", "texts"])
@pytest.mark.parametrize("form", [*WITH_FIELDS, *WITHOUT_FIELDS])
def test_json(form, name, run):
    Path(name).write_text((WITH_FIELDS | WITHOUT_FIELDS)[form], encoding="utf-8")
    expected = tmr2.score(pipeline(), TEXTS).r2
    if form in WITH_FIELDS:
        assert "is JSON with the fields ['" in run("nmf", name)
        assert "has ['" in run("nmf", name, "--text-column", "body")
    assert run("nmf", name, *["--text-column", "text"] * (form in WITH_FIELDS)) == expected


def test_json_of_tokens_nested_fields_and_gaps(run):
    expected = tmr2.score(zoo.specimen("gensim-LdaModel").model, TOKENS).r2
    for content in (json.dumps(TOKENS), lines(TOKENS), lines({"words": each} for each in TOKENS)):
        Path("tokens.jsonl").write_text(content)
        assert run("lda", "tokens.jsonl") == expected
    records = [
        {"a": {"b": text}, "year": at % 2} for at, text in enumerate([*TEXTS, None, "\ud83d"])
    ]
    Path("texts").write_text(lines([*records, {"year": 0}]))
    expected = tmr2.score(pipeline(), [*TEXTS, "", "", ""]).r2
    assert run("nmf", "texts", "--text-column", "a.b", "--groups", "year") == approx(expected)


def test_json_that_is_cut_short_or_holds_numbers(run):
    for form in ("lines", "records"):
        Path("texts").write_text(WITH_FIELDS[form][:-40])
        assert "is truncated, or not JSON" in run("nmf", "texts", "--text-column", "text")
    Path("counts.json").write_text(json.dumps(lee.COUNTS.tolist()))
    assert "neither texts nor lists of tokens" in run("lda", "counts.json")
    with pytest.raises(tmr2.InputError, match="is JSON, from which only documents are read"):
        tmr2.io.read_counts("counts.json")


def written_by_csv(path, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(TOKENS)


@pytest.mark.parametrize(
    "write",
    [
        written_by_csv,
        lambda path: written_by_csv(path, delimiter=";", quoting=csv.QUOTE_ALL),
        lambda path: written_by_csv(path, delimiter="\t", lineterminator="\r\r\n"),
        lambda path: pd.DataFrame(TOKENS).to_csv(path),
        lambda path: pd.DataFrame(TOKENS).to_csv(path, index=False, header=False),
        lambda path: pd.DataFrame(TOKENS).add_prefix("V").to_csv(path, index=False, na_rep="NA"),
    ],
)
@pytest.mark.parametrize("name", ["tokens.csv", "tokens"])
def test_a_token_in_each_cell(write, name, run):
    write(name)
    assert run("lda", name) == tmr2.score(zoo.specimen("gensim-LdaModel").model, TOKENS).r2


def test_a_title_above_the_tokens_is_dropped_with_a_warning(run, capsys):
    written_by_csv("tokens.csv")
    expected = run("lda", "tokens.csv")
    Path("tokens.csv").write_text(f"Exported,2020-01-31\n\n{Path('tokens.csv').read_text()}")
    assert run("lda", "tokens.csv") == expected != run("lda", "tokens.csv", "--header=no")
    Path("tokens.csv").write_text(f"{Path('tokens.csv').read_text()}End of the export\n")
    main(["score", "lda", "tokens.csv"])
    said = capsys.readouterr().err
    assert "begins with 2 lines without a known term" in said
    assert "has 1 line of text without a known term" in said


@pytest.mark.parametrize("end", ["csv", "tsv", "xlsx"])
def test_a_table_with_no_header_by_the_number_of_its_column(end, run):
    def write(table, **keywords):
        if end == "xlsx":
            table.to_excel(name, **keywords)
        else:
            table.to_csv(name, sep={"csv": ",", "tsv": "\t"}[end], **keywords)

    name, expected = f"texts.{end}", tmr2.score(pipeline(), TEXTS).r2
    write(TABLE, header=False, index=False)  # Its years must not be taken for the column's name.
    assert run("nmf", name, "--text-column", "2") == expected
    assert run("nmf", name, "--text-column", "2", "--groups", "3") == approx(expected)
    assert "numbered from 1" in run("nmf", name, "--text-column", "0")
    write(TABLE["text"], header=False, index=False)
    assert run("nmf", name, "--text-column", "1") == expected
    write(TABLE, index=False)
    assert "seems to have a header" in run("nmf", name, "--text-column", "2")
    write(TABLE.set_axis(range(3), axis=1))  # These numbers are names.
    assert run("nmf", name, "--text-column", "1") == expected


def test_texts_and_terms_that_a_workbook_took_for_formulas(run):
    texts = [f"== News == {text}" if at % 3 else text for at, text in enumerate(TEXTS)]
    pd.DataFrame({"text": texts, "length": "=LEN(B2)"}).to_excel("texts.xlsx", engine="openpyxl")
    assert run("nmf", "texts.xlsx", "--text-column", "text") == tmr2.score(pipeline(), texts).r2
    assert "formula without a stored value in the cell C2" in run(
        "nmf", "texts.xlsx", "--text-column", "length"
    )
    table = pd.DataFrame([[1, 2, 3], [4, 5, 6]], ["x", "y"], ["=", "==", "=>"])
    table.to_excel("counts.xlsx", engine="openpyxl")
    assert tmr2.io.read_counts("counts.xlsx").equals(table.astype(float))


@pytest.mark.parametrize(("stored", "expected"), [(None, None), ("0", None), ("7", 7)])
def test_a_formula_among_counts_needs_its_value(stored, expected, tmp_path):
    """XlsxWriter stores 0 for a formula, and a spreadsheet program its true value."""
    pd.DataFrame({"a": [1, 4], "b": ["=A2+6", 5]}).to_excel(
        path := tmp_path / "a.xlsx", index=False
    )
    if stored:
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(path := tmp_path / "b.xlsx", "w") as new:
            for name in old.namelist():
                value = f"</f><v>{stored}</v>".encode()
                new.writestr(name, re.sub(rb"</f><v(?: ?/>|></v>)", value, old.read(name)))
    if expected:
        assert tmr2.io.read_counts(path).to_numpy().tolist() == [[1, expected], [4, 5]]
    else:
        with pytest.raises(tmr2.InputError, match="without a stored value in the cell B2"):
            tmr2.io.read_counts(path)


def test_a_bare_model_takes_texts_with_its_saved_vectorizer(run):
    for name, step in zip(("words", "bare"), pipeline(), strict=True):
        joblib.dump(step, name)
    TABLE.to_csv("texts.csv")
    for verb in ("score", "evaluate"):
        arguments = "texts.csv", "--text-column", "text"
        assert (
            run("bare", *arguments, "--tfidf=words", verb=verb)
            == run("nmf", *arguments, verb=verb)
            > -1
        )


@pytest.mark.skipif(bertopic.__version__ < "0.17", reason="it needs torch to save a folder")
def test_a_bertopic_folder_loads_without_its_embedding_model(run, monkeypatch):
    model = zoo.specimen("bertopic").model
    model.save("saved", serialization="safetensors", save_ctfidf=True, save_embedding_model="a/b")
    Path("texts.json").write_text(json.dumps(lee.TEXTS))
    library = type(os)("sentence_transformers")
    library.SentenceTransformer = (downloads := []).append
    monkeypatch.setitem(sys.modules, library.__name__, library)
    assert (run("saved", "texts.json"), downloads) == (approx(tmr2.score(model, lee.TEXTS)), [])
    Path("saved/config.json").write_text("{")
    assert "damaged or incomplete BERTopic folder" in run("saved", "texts.json")


@pytest.mark.parametrize("output", ["lda", "lda.state", "texts.txt", "link", "labels.txt"])
@pytest.mark.parametrize("verb", ["report", "evaluate"])
def test_a_report_is_never_written_over_an_input(verb, output, run):
    Path("texts.txt").write_text("\n".join(map(" ".join, TOKENS)))
    Path("labels.txt").write_text("a\nb\n" * 20)
    os.link("texts.txt", "link")
    before = Path(output).read_bytes()
    said = run("lda", "texts.txt", "--labels=labels.txt", "-o", output, verb=verb)
    assert ("belongs to the input" in said, Path(output).read_bytes()) == (True, before)


def test_a_report_may_be_named_after_its_model_and_an_empty_cache_is_refused(run):
    Path("texts.txt").write_text("\n".join(map(" ".join, TOKENS)))
    for _ in range(2):
        assert run("lda", "texts.txt", "-o", "lda.html", verb="report") > 0
    assert "cache must be the path" in run("lda", "texts.txt", "--cache=", verb="evaluate")
