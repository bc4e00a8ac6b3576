"""`--predictive`, `--groups`, `--labels`, and the commands that compare or refit models."""

import contextlib
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomotopy
from gensim.models import LdaModel
from pytest import approx

import formulas
import lee
import noted
import poor_fit
import tmr2
import zoo
from tmr2._cli import main

COUNTS, THETA, PHI = formulas.random_arrays()
FIT = tmr2.Fit(COUNTS, THETA, PHI)
MATRICES = ["--counts", "counts.npy", "--theta", "theta.npy", "--phi", "phi.npy"]
DESKS = pd.Series(["Smith, J.", "NA", "café", "NA"] * 10, name="desk")
NEWS = pd.DataFrame({"text": [" ".join(d) for d in lee.NEW_TOKENS], "year": [9, 10, 11] * 20})


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, matrix in {"counts": COUNTS, "theta": THETA, "phi": PHI, "new": 2 * COUNTS}.items():
        np.save(name, matrix)
    zoo.specimen("gensim-LdaModel").model.save("lda")
    zoo.specimen("tomotopy-LDA").model.save("gibbs")
    NEWS.to_csv("news.csv")

    def run(*arguments, status=0):
        try:
            found = main(list(arguments))
        except SystemExit as stop:
            found = stop.code
        output, errors = capsys.readouterr()
        assert found == status, errors
        is_json = "--json" in arguments and not status
        return json.loads(output, parse_constant=pytest.fail) if is_json else output + errors

    return run


def gains(fields):
    return {row["group"]: row["gain"] for row in fields["groups"]}


SUBJECTS = pd.Series(np.array(list("abcab"))[THETA.argmax(axis=1)], name="subject")
SUBJECTS = SUBJECTS.where(np.arange(40) % 3 > 0)  # so the first and the last have none


@pytest.mark.parametrize(
    "write",
    [
        lambda: Path("f").write_text("\n".join(SUBJECTS.fillna("")) + "\n"),
        lambda: SUBJECTS.to_csv("f", index=False),
        lambda: SUBJECTS.to_csv("f", index=False, header=False, lineterminator="\r\n"),
        lambda: SUBJECTS.to_frame().to_parquet("f"),
    ],
)
def test_labels_from_a_file_with_gaps(run, write):
    write()
    expected = tmr2.diagnose(FIT, labels=SUBJECTS)
    found = run("score", *MATRICES, "--labels", "f", "--json")
    assert found["label_agreement"] == expected.label_agreement
    assert [row["purity"] for row in found["topics"]] == expected.topics["purity"].tolist()


def test_the_gaps_of_r_are_no_label(run):
    SUBJECTS.to_csv("f", index=False, na_rep="NA")
    printed = run("report", *MATRICES, "--labels", "f", "-o", "report.html")
    assert "has the value 'NA', which was read as a missing label" in printed
    assert f"labels is {tmr2.diagnose(FIT, labels=SUBJECTS).label_agreement:.2f}, on 26" in printed
    assert "Most common label" in Path("report.html").read_text("utf-8")


def test_labels_for_some_of_the_ids(run):
    ids = [f"d{at}" for at in range(40)]
    pd.DataFrame(COUNTS, ids).add_prefix("w").to_csv("counts.csv")
    SUBJECTS.set_axis(ids).dropna()[::-1].to_csv("f")
    found = run("score", "--counts", "counts.csv", *MATRICES[2:], "--labels", "f", "--json")
    assert found["label_agreement"] == tmr2.diagnose(FIT, labels=SUBJECTS).label_agreement
    assert "Leave the label blank for" in run("score", *MATRICES, "--labels", "f", status=1)


def test_labels_from_a_column_in_refits(run):
    table = pd.DataFrame({"text": map(" ".join, lee.TOKENS), "year": np.arange(150) % 3})
    table.to_csv("training.csv")
    model, keywords = zoo.specimen("gensim-LdaModel").model, {"labels": table["year"], "folds": 2}
    arguments = "lda", "training.csv", "--text-column", "text", "--labels", "year", "--folds", "2"
    expected = poor_fit.evaluate(model, lee.TOKENS, **keywords).label_agreement
    assert run("evaluate", *arguments, "--json")["label_agreement"] == expected
    (row,) = run("sweep", *arguments, "--topics", str(model.num_topics), "--json")["values"]
    table = poor_fit.cross_validate({"lda": model}, lee.TOKENS, **keywords)
    assert row["label_agreement"] == table.loc["lda", "label_agreement"]
    assert "pass a corpus" in run("evaluate", "lda", "--labels", "news.csv", status=1)


def test_predictive(run):
    found = run("score", *MATRICES, "new.npy", "--predictive", "--json")
    assert (found["r2"], found["kind"]) == (tmr2.predictive_score(FIT, 2 * COUNTS), "predictive")
    assert "--predictive needs CORPUS" in run("score", *MATRICES, "--predictive", status=2)


@pytest.mark.parametrize("name", ["news.csv", "news.parquet", "news.xlsx"])
def test_groups_from_a_column_beside_the_texts(run, name):
    NEWS.to_parquet("news.parquet")
    NEWS.to_excel("news.xlsx")
    arguments = "lda", name, "--text-column", "text", "--groups", "year", "--predictive"
    found = tmr2.diagnose(zoo.specimen("gensim-LdaModel").model, lee.NEW_TOKENS, predictive=True)
    expected = found.by(NEWS["year"])["gain"]
    assert list(gains(run("score", *arguments, "--json")).items()) == list(expected.items())
    assert f"{expected[10]:.3f}" in run("report", *arguments, "-o", "report.html")
    page = Path("report.html").read_text("utf-8")
    assert "Predictive R²" in page
    assert f"{expected[10]:.3f}" in page.partition("How well the model fits each group")[2]


WRITERS = {
    "lines": lambda path: path.write_text("\n".join(DESKS), "utf-8"),
    "header, mark and blank end": lambda path: path.write_text(
        "\r\n".join(["desk", *DESKS, "", ""]), "utf-8-sig"
    ),
    "one accent written apart": lambda path: path.write_text(
        "\n".join(DESKS).replace("é", "e\u0301", 1), "utf-8"
    ),
    "one column": lambda path: DESKS.to_csv(path, index=False),
    "ids from 1": lambda path: DESKS.set_axis(range(1, 41)).to_csv(path, sep=";"),
    "no header": lambda path: DESKS.to_csv(path, sep="\t", header=False),
    "a title, and ids last": lambda path: path.write_text(
        "Desks\n\n" + DESKS.reset_index().to_csv(columns=["desk", "index"], index=False),
        "utf-8",
    ),
    "Excel": lambda path: DESKS.to_excel(path.open("wb"), startcol=1, startrow=1),
    "Parquet": lambda path: DESKS.to_frame().to_parquet(path),
}


@pytest.mark.parametrize("form", WRITERS)
def test_groups_from_a_file(run, form):
    WRITERS[form](Path("groups"))
    expected = tmr2.diagnose(FIT).by(DESKS)["gain"].to_dict()
    assert gains(run("score", *MATRICES, "--groups", "groups", "--json")) == expected


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_out_of_order_could_mean_either_order(run, first):
    shuffled = DESKS.set_axis(range(first, first + 40)).sample(frac=1, random_state=0)
    shuffled.to_csv("groups.csv")
    arguments = "score", *MATRICES, "--groups", "groups.csv", "--json"
    assert "the order is ambiguous" in run(*arguments, status=1)
    for way, labels in {"id": DESKS, "position": shuffled.to_numpy()}.items():
        expected = tmr2.diagnose(FIT).by(labels)["gain"].to_dict()
        assert gains(run(*arguments, "--pair-by", way)) == expected


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize("source", ["DAY", "days"])
def test_groups_that_are_dates_stay_dates(run, suffix, source):
    days = pd.to_datetime(["2021-10-01", "2020-02-01", None] * 20)
    write = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}[suffix]
    news = NEWS.assign(Day=days, id=[f"n{at}x" for at in range(60)]).rename(
        columns={"text": "Text"}
    )
    getattr(news, write)(f"news.{suffix}", index=False)
    getattr(news[["Day", "id"]][::-1], write)(f"days.{suffix}", index=False)
    groups = f"days.{suffix}" if source == "days" else source
    found = run(
        "score", "lda", f"news.{suffix}", "--text-column", "text", "--groups", groups, "--json"
    )
    expected = tmr2.diagnose(zoo.specimen("gensim-LdaModel").model, lee.NEW_TOKENS).by(days)
    assert list(gains(found)) == ["2020-02-01", "2021-10-01", None]
    assert list(gains(found).values()) == expected["gain"].tolist()


def test_groups_in_two_cases_are_not_split_in_silence(run):
    Path("groups.txt").write_text("North\nSouth\nNORTH\nSouth\n" * 10)
    assert "'NORTH' and 'North' differ only" in run("score", *MATRICES, "--groups", "groups.txt")


def test_a_blank_label_is_missing(run):
    DESKS.where(DESKS != "NA").to_csv("groups.csv", index=False)
    expected = tmr2.diagnose(FIT).by(DESKS)["gain"]
    assert (
        gains(run("score", *MATRICES, "--groups", "groups.csv", "--json"))[None] == expected["NA"]
    )


def test_ids_align_with_those_of_the_counts(run):
    ids = [f"report {chr(65 + at)}" for at in range(40)]
    pd.DataFrame(COUNTS, ids).to_csv("counts.csv")
    arguments = "score", "--counts", "counts.csv", *MATRICES[2:], "--groups", "groups.csv"
    DESKS.set_axis(ids).sort_values().to_csv("groups.csv")
    assert gains(run(*arguments, "--json")) == approx(
        tmr2.diagnose(FIT).by(DESKS)["gain"].to_dict()
    )
    text = Path("groups.csv").read_text("utf-8")
    Path("groups.csv").write_text(f"Desks of 2020,\n{text}report 0,NA\n", "utf-8")
    assert gains(run(*arguments, "--json")) == approx(
        tmr2.diagnose(FIT).by(DESKS)["gain"].to_dict()
    )
    Path("groups.csv").write_text(text, "utf-8")
    assert "paired by position" in run("score", *MATRICES, "--groups", "groups.csv")
    DESKS.to_csv("groups.csv")
    assert "do not name each document once" in run(*arguments, status=1)


@pytest.mark.parametrize(
    ("text", "status", "said"),
    [
        ("a\nb\n" * 19, 1, "has 38 labels, but needs one for each of the 40"),
        ("a\nb\n" * 20 + "a\n", 1, "has 41 labels"),
        ("desk\n" + "a\nb\nc\n" * 13, 0, "If it is a header, one label is missing"),
        ("".join(f"{at},a,b\n" for at in range(40)), 1, "has 3 columns"),
    ],
    ids=["too few", "too many", "a header and too few", "wide"],
)
def test_groups_that_do_not_fit(run, text, status, said):
    Path("groups.txt").write_text(text)
    assert said in run("score", *MATRICES, "--groups", "groups.txt", status=status)


@pytest.mark.parametrize("predictive", [False, True])
def test_compare(run, predictive):
    arguments = ["compare", "lda", "gibbs", "--corpus", "news.csv", "--text-column", "text"]
    arguments += ["--predictive"] * predictive
    models = {"lda": "gensim-LdaModel", "gibbs": "tomotopy-LDA"}
    models = {name: zoo.specimen(key).model for name, key in models.items()}
    with contextlib.nullcontext() if predictive else noted.warns("different-counts"):
        expected = poor_fit.compare(models, lee.NEW_TOKENS, predictive=predictive)
    found = pd.DataFrame(run(*arguments, "--json")["models"]).set_index("model")
    assert found["r2"].to_dict() == approx(expected["r2"].to_dict())
    assert list(found) == list(expected)
    assert ("Predictive R²" if predictive else "in-sample") in run(*arguments)


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["lda", "lda"], 2, "named twice"),
        (["lda", "gibbs", "--predictive"], 2, "needs --corpus"),
        (["lda", "gibbs"], 1, "lda: "),
        (["lda", "gibbs", "news.csv"], 1, "--corpus"),
    ],
)
def test_compare_refuses(run, arguments, status, said):
    assert said in run("compare", *arguments, status=status)


def test_evaluate(run):
    model, years = zoo.specimen("gensim-LdaModel").model, np.arange(150) // 10
    pd.DataFrame({"text": map(" ".join, lee.TOKENS), "year": years}).to_csv("training.csv")
    arguments = (
        "evaluate",
        "lda",
        "training.csv",
        "--text-column=text",
        "--groups=year",
        "--folds=2",
    )
    found = run(*arguments, "--json", "--cache=cache")
    expected = tmr2.evaluate(model, lee.TOKENS, folds=2, groups=years)
    assert (found["r2"], found["summary"]) == (expected.score.r2, expected.summary())
    assert [row["stability"] for row in found["topics"]] == expected.topics["stability"].tolist()
    entries = {path: path.stat().st_mtime_ns for path in Path("cache").iterdir()}
    assert run(*arguments, "--cache=cache", "-o", "page.html").startswith(expected.summary())
    assert "a well-fitted model of the same size" in Path("page.html").read_text(encoding="utf-8")
    assert {path: path.stat().st_mtime_ns for path in Path("cache").iterdir()} == entries != {}

    assert "does not exist" in run(
        "evaluate", "gibbs", "-o", "no/page.html", "--cache=none", status=1
    )
    assert not Path("none").exists()
    assert "pass a corpus" in run("evaluate", "lda", status=1)
    assert "is for a BERTopic" in run("evaluate", "gibbs", "--embeddings=theta.npy", status=2)


def test_improve(run):
    Path("texts.txt").write_text("\n".join(map(" ".join, lee.TOKENS)), encoding="utf-8")
    arguments = "improve", "lda", "texts.txt", "--folds=2", "--topics=4"
    found = run(*arguments, "--json", "-o", "better")
    expected = tmr2.improve(zoo.specimen("gensim-LdaModel").model, lee.TOKENS, folds=2, n_topics=4)
    assert (found["gain_after"], found["summary"]) == (expected.gain_after, expected.summary())
    assert [row["from_topics"] for row in found["changes"]] == [*expected.changes["from_topics"]]
    assert LdaModel.load("better").get_topics() == approx(expected.model.get_topics())
    assert run("score", "better", "texts.txt", "--json")["r2"] == tmr2.score(
        expected.model, lee.TOKENS
    )

    assert run("improve", "gibbs", "--topics=3", "--folds=2", "-o", "fit").endswith("Wrote fit\n")
    assert "The model's 3 topics predict" in run("evaluate", "fit", "--folds=2")
    assert "belongs to the input" in run(*arguments, "-o", "lda.state", status=1)
    assert "does not exist" in run(*arguments, "-o", "no/model", "--cache=none", status=1)
    assert not Path("none").exists()


def test_sweep(run):
    found = run("sweep", "gibbs", "--topics=6,3", "--json")
    expected = tmr2.sweep(zoo.specimen("tomotopy-LDA").model, None, [3, 6])
    assert {row["n_topics"]: row["gain"] for row in found["values"]} == expected.table[
        "gain"
    ].to_dict()
    assert found["recommended"] == expected.recommended
    assert "Recommended tw: " in run("sweep", "gibbs", "--setting", "tw=one, idf")
    assert "no setting 'colour'" in run("sweep", "gibbs", "--setting=colour=1", status=1)
    assert "integer" in run("sweep", "gibbs", "--topics=3,many", status=1)
    assert "--topics, --setting, or both" in run("sweep", "gibbs", status=2)


def test_a_sweep_of_several_settings(run):
    arguments = "sweep", "gibbs", "--topics=3,6", "--setting=eta=0.01,1.0", "--setting=rm_top=5"
    found, model = run(*arguments, "--json"), zoo.specimen("tomotopy-LDA").model
    expected = tmr2.sweep(model, None, {"n_topics": [3, 6], "eta": [0.01, 1.0], "rm_top": [5]})
    rows = {(row["n_topics"], row["eta"], row["rm_top"]): row["gain"] for row in found["values"]}
    assert rows == expected.table["gain"].to_dict()
    assert (found["recommended"], found["summary"]) == (expected.recommended, expected.summary())
    assert expected.summary().splitlines()[0] in run(*arguments)
    assert "values of eta at once" in run(*arguments, "--setting=eta=2", status=2)


def test_a_sweep_of_bertopic_from_a_file_of_embeddings(run):
    model, embeddings = zoo.specimen("bertopic-kmeans").model, zoo.bertopic_models.embeddings()[0]
    Path("bertopic").write_bytes(pickle.dumps(model))
    ids = pd.Index([f"text{row}" for row in range(150)], name="id")
    pd.DataFrame({"text": lee.TEXTS}, ids).to_csv("texts.csv")
    pd.DataFrame(embeddings, ids).add_prefix("e")[::-1].to_csv("embeddings.csv")
    arguments = "bertopic", "texts.csv", "--text-column=text", "--embeddings=embeddings.csv"
    found = run("sweep", *arguments, "--setting=ngram_range=(1,1),(1,2)", "--json")
    expected = tmr2.sweep(
        model, lee.TEXTS, {"ngram_range": [(1, 1), (1, 2)]}, embeddings=embeddings
    )
    assert [row["gain"] for row in found["values"]] == approx(expected.table["gain"].tolist())


def test_ctrl_c_prints_what_has_finished(run, monkeypatch):
    train = tomotopy.LDAModel.train

    def interrupted(model, *arguments, **keywords):
        if model.k == 6:
            raise KeyboardInterrupt
        train(model, *arguments, **keywords)

    monkeypatch.setattr(tomotopy.LDAModel, "train", interrupted)
    printed = run("sweep", "gibbs", "--topics=3,6", status=130)
    assert "Recommended number of topics: 3" in printed
    assert "tmr2: warning: The run was interrupted after 2 of 3 fits" in printed


def test_c_v_of_the_corpus_or_of_other_texts(run):
    model = zoo.specimen("gensim-LdaModel").model
    Path("old.txt").write_text("\n".join(map(" ".join, filter(None, lee.TOKENS))))
    own = poor_fit.diagnose(model, lee.NEW_TOKENS, c_v=True).topics["c_v"]
    other = poor_fit.diagnose(model, lee.NEW_TOKENS, c_v=filter(None, lee.TOKENS)).topics["c_v"]
    news = "lda", "news.csv", "--text-column", "text"
    for flags, expected in (["--c-v"], own), (["--c-v-texts", "old.txt"], other):
        found = run("score", *flags, *news, "--json")
        assert [row["c_v"] for row in found["topics"]] == approx(expected.tolist())
    assert f"{other.mean():.3f} by c_v" in run("evaluate", "lda", "old.txt", "--c-v", "--folds=2")
    assert "c_v" in run("sweep", "lda", "old.txt", "--topics", "2,3", "--c-v")
    assert "belongs to the input" in run(
        "report", *news, "--c-v-texts=old.txt", "-oold.txt", status=1
    )


@pytest.mark.parametrize(("labels", "has_mean"), [(["4.5", "1.0"], True), (["1.1", "1.10"], False)])
def test_decimal_labels_are_numbers_unless_that_would_join_two(run, labels, has_mean):
    Path("f").write_text("\n".join(labels * 20))
    topics = run("score", *MATRICES, "--labels", "f", "--json")["topics"]
    expected = np.tile([4.5, 1], 20) @ THETA / THETA.sum(axis=0) if has_mean else [None] * 5
    assert [row.get("mean_label") for row in topics] == approx(list(expected))


def test_monitor_takes_a_column_of_dates(run):
    texts = [" ".join(words) for words in lee.NEW_TOKENS] + ["flood rain river police"] * 20
    dates = ["2025-01-31 08:00"] * 40 + ["2025-02-01 09:30"] * 39 + ["NA"]
    pd.DataFrame({"text": texts, "day": dates}).to_csv("dated.csv", index=False)
    command = "monitor", "lda", "dated.csv", "--text-column", "text", "--periods", "day"
    found = run(*command, "--json", "-o", "page.html")
    assert [row["period"] for row in found["periods"]] == ["2025-01", "2025-02"]
    assert {"flood", "rain", "river"} <= {*found["new_topics"][0]["terms"]}
    assert "<q>" not in Path("page.html").read_text("utf-8")
    assert found["summary"] in run(*command, "-o", "page.html", "--quote")
    assert "<q>flood rain river police</q>" in Path("page.html").read_text("utf-8")
    assert "In 2025-02-01, " in run(*command, "--every", "day")
    assert "--quote needs" in run(*command, "--quote", status=2)
    np.save("bags", lee.NEW_COUNTS)
    assert "has counts" in run("report", "lda", "bags.npy", "-o", "p.html", "--quote", status=2)
