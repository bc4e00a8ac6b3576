"""Every other model scores a Spark DataFrame as it scores a list."""

import pickle

import pytest
from pytest import approx

import lee
import noted
import poor_fit
import tmr2
import zoo
from tmr2._engines import spark as engine


def frame_of(spark, documents):
    kind = "string" if isinstance(documents[0], str) else "array<string>"
    return spark.createDataFrame(list(enumerate(documents)), f"id long, `a.b` {kind}")


@pytest.mark.parametrize("measure", [poor_fit.score, poor_fit.predictive_score])
@pytest.mark.parametrize(
    ("name", "documents", "options"),
    [
        ("gensim-LdaModel", lee.NEW_TOKENS, {}),
        ("tomotopy-LDA", lee.NEW_TOKENS, {}),
        ("sklearn-tfidf-LDA", lee.NEW_TEXTS, {}),
        ("topica-LDA", lee.NEW_TOKENS, {"inference": "rust"}),
        ("topicmodels-LDA_VEM", [["zèbre", "日本"] * 9, ["term07", "x"] * 5, ["NA"] * 3], {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_it_equals_one_machine(name, documents, options, measure, spark):
    model = zoo.specimen(name).model
    found = measure(model, frame_of(spark, documents).repartition(3))
    expected = measure(model, documents, **options)
    assert (found, found.unknown_share) == approx((expected, expected.unknown_share), abs=1e-12)
    assert noted.has(found, "text-column", column="a.b")


def test_the_rows_that_it_is_told_to_collect(spark):
    model = zoo.specimen("tomotopy-LDA").model
    rows = frame_of(spark, lee.TOKENS[1:]).collect()
    found = tmr2.score(model, rows, documents="training")
    assert (found, found.kind) == (tmr2.score(model, lee.TOKENS[1:]), "stored")


def test_only_sums_reach_the_driver(spark, monkeypatch):
    sizes, total_of = [], engine.total_of

    def measured(parts, run):
        sizes.append(len(pickle.dumps(parts)))
        return total_of(parts, run)

    monkeypatch.setattr(engine, "total_of", measured)
    for n_copies, n_partitions in ((1, 1), (20, 10)):
        frame = frame_of(spark, lee.NEW_TOKENS * n_copies).repartition(n_partitions)
        assert tmr2.score(zoo.specimen("gensim-LdaModel").model, frame).n_documents == 60 * n_copies
    assert sizes[1] == approx(sizes[0], abs=100)


def test_what_cannot_be_done_says_why(spark):
    model, frame = zoo.specimen("gensim-LdaModel").model, frame_of(spark, lee.NEW_TOKENS)
    grouped = zoo.specimen("topica-SAGE")
    for call, message in (
        (lambda: tmr2.diagnose(model, frame), "only score, predictive_score and likelihood"),
        (lambda: tmr2.score(model, frame, documents="training"), r"call \.collect\(\)"),
        (lambda: tmr2.score(model, frame.select("id")), "Select the one that holds the documents"),
        (lambda: tmr2.score(model, frame.withColumn("c", frame["`a.b`"])), "Select the one"),
        (lambda: tmr2.score(model, frame.limit(0)), "no documents"),
        (lambda: tmr2.score(model, frame_of(spark, lee.NEW_TEXTS)), "has no tokenizer"),
        (lambda: tmr2.score(grouped.model, frame, **grouped.unseen.options), "have no order"),
    ):
        with pytest.raises(tmr2.InputError, match=message):
            call()
