"""Spark's own models, against a dense computation on Spark's own `transform`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel, feature
from pyspark.ml.clustering import LDA
from pyspark.ml.linalg import Vectors, VectorUDT
from pyspark.ml.tuning import CrossValidatorModel, TrainValidationSplitModel
from pyspark.sql.types import StructType
from pytest import approx

import formulas
import lee
import noted
import poor_fit
import test_docs
import tmr2

FIGURES = ("r2", "baseline", "gain", "n_documents", "n_tokens", "unknown_share")
VECTORS = StructType().add("features", VectorUDT())


@pytest.fixture(scope="module")
def texts(spark):
    return spark.createDataFrame(
        list(enumerate(["", *lee.ALL_TEXTS])), "id long, text string"
    ).cache()


def tokenizers():
    return [
        feature.RegexTokenizer(inputCol="text", outputCol="words", pattern="[^a-z]+"),
        feature.StopWordsRemover(inputCol="words", outputCol="tokens"),
    ]


def vectorizer(**options):
    return feature.CountVectorizer(inputCol="tokens", outputCol="counts", minDF=4, **options)


def idf(**options):
    return feature.IDF(inputCol="counts", outputCol="weights", **options)


def lda(column="counts", optimizer="online"):
    return LDA(
        k=8, maxIter=20, seed=0, subsamplingRate=0.5, optimizer=optimizer, featuresCol=column
    )


STAGES = {
    "online": lambda: [vectorizer(), lda()],
    "em": lambda: [vectorizer(), lda(optimizer="em")],
    "idf-online": lambda: [vectorizer(), idf(), lda("weights")],
    "idf-em": lambda: [vectorizer(), idf(), lda("weights", "em")],
    "binary": lambda: [vectorizer(binary=True), lda()],
    "minTF": lambda: [vectorizer(minTF=2), lda()],
    "hashing": lambda: [
        feature.HashingTF(inputCol="tokens", outputCol="counts", numFeatures=999),
        lda(),
    ],
}


@pytest.fixture(scope="module")
def fitted(texts):
    return cache(lambda name: Pipeline(stages=[*tokenizers(), *STAGES[name]()]).fit(texts))


def dense_reading(pipeline, texts):
    rows = pipeline.transform(texts).orderBy("id").collect()
    counter, model = pipeline.stages[2], pipeline.stages[-1]
    if hasattr(counter, "vocabulary"):
        counts = formulas.count([row.tokens for row in rows], counter.vocabulary)
    else:
        counts = np.array([row.counts.toArray() for row in rows])
    theta = np.array([row.topicDistribution.toArray() for row in rows])
    phi = formulas.rows_to_one(model.topicsMatrix().toArray().T)
    weights = pipeline.stages[3].idf.toArray() if len(pipeline.stages) == 5 else 1
    return (
        counts,
        formulas.rows_to_one(theta @ phi / weights),
        formulas.rows_to_one(phi / weights),
    )


def figures(score):
    return [getattr(score, name) for name in FIGURES]


@pytest.mark.parametrize("name", STAGES)
def test_score_and_likelihood(name, fitted, texts):
    counts, predicted, _ = dense_reading(fitted(name), texts)
    score = poor_fit.score(fitted(name), texts)
    assert score == approx(formulas.r2(counts, predicted), abs=2e-4)
    assert (score.n_documents, score.n_tokens) == (301, counts.sum())
    expected = formulas.log_likelihood(counts, predicted)
    assert poor_fit.likelihood(fitted(name), texts).log_likelihood == approx(expected, rel=2e-4)


@pytest.mark.parametrize("name", ["online", "idf-em"])
def test_predictive_score(name, fitted, texts):
    counts, _, phi = dense_reading(pipeline := fitted(name), texts)
    folds = formulas.term_folds(pipeline.stages[2].vocabulary)
    expected = formulas.predictive_r2(counts, formulas.predict(counts, phi, folds))
    assert poor_fit.predictive_score(pipeline, texts) == approx(expected, abs=1e-7)


@pytest.mark.parametrize("n_partitions", [1, 7, 70])
def test_the_partitioning_does_not_matter(n_partitions, fitted, texts):
    model, few = fitted("online"), texts.where("id < 60")  # so that some partitions are empty
    moved = few.repartition(n_partitions)
    assert figures(poor_fit.score(model, moved)) == approx(
        figures(poor_fit.score(model, few)), abs=1e-12
    )
    if n_partitions == 7:
        (first, first_warned), (second, second_warned) = (
            poor_fit.recorded(tmr2.likelihood, model, frame, heldout=True) for frame in (few, moved)
        )
        assert first_warned == second_warned  # halves of so few articles may well fit poorly
        assert first.log_likelihood == approx(second.log_likelihood, rel=1e-12)
        assert first.n_tokens == approx(poor_fit.score(model, few).n_tokens / 2, rel=0.02)


def test_a_frame_may_begin_at_any_stage(fitted, texts):
    pipeline = fitted("idf-online")
    expected, done = tmr2.score(pipeline, texts), pipeline.transform(texts)
    assert expected.unknown_share > 0.1
    for frame in (
        done,
        done.select("words"),
        done.select("tokens"),
        done.select("counts", "weights"),
    ):
        assert tmr2.score(pipeline, frame) == approx(expected, abs=1e-12)
    with pytest.raises(tmr2.InputError, match=r"needs one of \['text', 'words', 'tokens', 'counts"):
        tmr2.score(pipeline, done.select("id", "weights"))
    *_, weighting, bare = pipeline.stages
    with pytest.raises(tmr2.InputError, match="not an integer"):
        tmr2.score(bare, done)
    assert tmr2.score(bare, done, tfidf=weighting) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", ["binary", "minTF"])
def test_a_column_that_has_lost_counts_is_not_scored(name, fitted, texts):
    with pytest.raises(tmr2.InputError, match=r"needs one of \['text', 'words', 'tokens'\]"):
        tmr2.score(fitted(name), fitted(name).transform(texts).select("counts"))


def test_the_bare_model_a_nested_pipeline_and_a_saved_one(fitted, texts, tmp_path):
    pipeline = fitted("em")
    pipeline.save(str(tmp_path / "model"))
    local = pipeline.stages[3].toLocal().setFeaturesCol("counts")
    nested = PipelineModel([PipelineModel(pipeline.stages[:3]), local])
    expected, done = tmr2.score(pipeline, texts), pipeline.transform(texts)
    for model in (pipeline.stages[-1], nested, PipelineModel.load(str(tmp_path / "model"))):
        assert tmr2.score(model, done) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("search", [CrossValidatorModel, TrainValidationSplitModel])
def test_a_search_stands_for_its_best_model(search, fitted, texts):
    best = fitted("online")
    assert tmr2.score(search(best), texts) == approx(tmr2.score(best, texts), abs=1e-12)


def test_every_function_takes_it_with_a_local_corpus(fitted, texts):
    pipeline = fitted("idf-online")
    tokens = [row.tokens for row in pipeline.transform(texts).select("tokens").collect()]
    found = tmr2.diagnose(pipeline, tokens)
    assert figures(found.score) == approx(figures(tmr2.score(pipeline, texts)), abs=1e-12)
    assert "LocalLDAModel of Spark ML" in found.methods()


def test_null_is_an_empty_document(fitted, texts, spark):
    model, nulls = fitted("online"), texts.replace("", None)
    assert figures(tmr2.score(model, nulls)) == figures(tmr2.score(model, texts))
    words = spark.createDataFrame(zip([*lee.ALL_TOKENS, None]), "words array<string>")
    assert noted.has(tmr2.score(model, words), "empty-documents", n_documents=1)


@pytest.fixture(scope="module")
def vectors(fitted, texts):
    done = fitted("online").transform(texts.where("id < 100"))
    return [row.counts for row in done.select("counts").collect()]


def frame_of(spark, vectors):
    return spark.createDataFrame([(v,) for v in vectors], VECTORS).toDF("counts").coalesce(1)


def test_dense_and_sparse_vectors_mix(fitted, vectors, spark):
    model = fitted("online").stages[-1]
    mixed = [Vectors.dense(v.toArray()) if row % 3 else v for row, v in enumerate(vectors)]
    expected = tmr2.score(model, np.array([vector.toArray() for vector in vectors]))
    assert tmr2.score(model, frame_of(spark, mixed)) == approx(expected, abs=1e-12)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (lambda size: Vectors.sparse(size, {3: -1.0}), "row 90.*-1"),
        (lambda size: Vectors.sparse(size, {3: np.nan}), "row 90.*NaN"),
        (lambda size: Vectors.sparse(size - 1, {3: 1.0}), "row 90: has .* terms, and other rows"),
        (lambda size: Vectors.dense([1.0, 2.0]), "row 90: has 2 terms"),
        (lambda size: None, "row 90: is null"),
    ],
)
def test_a_bad_row(bad, message, fitted, vectors, spark):
    frame = frame_of(spark, [*vectors[:90], bad(vectors[0].size), *vectors[90:]])
    with pytest.raises(tmr2.InputError, match=f"partition 0.*corpus, {message}"):
        tmr2.score(fitted("online").stages[-1], frame)


def test_vectors_of_another_vocabulary(fitted, spark):
    with pytest.raises(tmr2.InputError, match="count with the model's vocabulary"):
        tmr2.score(fitted("online"), frame_of(spark, [Vectors.sparse(9, {3: 1.0})] * 4))


def test_terms_with_no_idf_are_left_out(texts):
    stages = [*tokenizers(), vectorizer(), idf(minDocFreq=6), lda("weights").setMaxIter(2)]
    pipeline = Pipeline(stages=stages).fit(texts)
    rows = pipeline.transform(texts).select("counts").collect()
    totals = np.sum([row.counts.toArray() for row in rows], axis=0)
    score, has_weight = tmr2.score(pipeline, texts), pipeline.stages[-2].idf.toArray() > 0
    assert score.n_tokens == totals[has_weight].sum()
    assert noted.has(score, "removed-tokens", n_tokens=totals[~has_weight].sum())


def test_refusals(fitted, texts):
    *before, counter, model = fitted("online").stages
    scaled = feature.Normalizer(inputCol="raw", outputCol="counts")
    hashed = feature.HashingTF(inputCol="tokens", outputCol="counts", binary=True)
    for given, message in (
        (lda(), "is not fitted"),
        (Pipeline(stages=[lda()]), "is not fitted"),
        (counter, "does not recognise CountVectorizerModel"),
        (PipelineModel(before), "has 0 LDA stages"),
        (PipelineModel([*before, scaled, model]), "output of a Normalizer"),
        (PipelineModel([*before, hashed, model]), "binary=False"),
        (PipelineModel([*before, counter.copy().setMinTF(0.1), model]), "minTF=1"),
    ):
        with pytest.raises(tmr2.UnsupportedModelError, match=message):
            tmr2.score(given, texts)


@pytest.mark.parametrize("name", ["idf-online", "idf-em"])
def test_stages_that_were_fitted_apart(name, fitted, texts):
    *_, counter, weighting, bare = fitted(name).stages
    done = fitted(name).transform(texts).repartition(7)  # too few documents in each to tell
    raw = done.selectExpr("counts as weights")
    for corpus in (done, raw, raw.collect()):
        with pytest.raises(tmr2.InputError, match=r"PipelineModel\(\[vectorizer, idf, lda\]\)"):
            tmr2.score(bare, corpus)
    found = tmr2.score(PipelineModel([counter, weighting, bare]), done)
    assert found == approx(formulas.r2(*dense_reading(fitted(name), texts)[:2]), abs=2e-4)


def test_whatever_is_collected_is_a_corpus(fitted, texts):
    pipeline = fitted("online")
    done, bare = pipeline.transform(texts), pipeline.stages[-1]
    expected, vectors = tmr2.score(pipeline, texts), done.select("counts")
    for model, corpus in (
        (pipeline, texts.collect()),
        (pipeline, [row.text for row in texts.collect()]),
        (pipeline, done.collect()),
        (pipeline, done.select("words").collect()),
        (pipeline, done.select("tokens").collect()),
        (pipeline, pd.DataFrame(texts.collect(), columns=["id", "Text"])),
        (bare, done.collect()),
        (bare, vectors.collect()),
        (bare, vectors.toLocalIterator()),
        (bare, [row.counts for row in vectors.collect()]),
        (bare, pd.Series([Vectors.dense(row.counts.toArray()) for row in vectors.collect()])),
    ):
        assert tmr2.diagnose(model, corpus).score == approx(expected, abs=1e-12)


def test_its_own_parquet_folder(fitted, texts, tmp_path):
    done = fitted("online").transform(texts).repartition(3)
    done.select("id", "counts").write.parquet(str(tmp_path / "counts"))
    done.select("id", "topicDistribution").orderBy("id").write.parquet(str(tmp_path / "theta"))
    counts, predicted, phi = dense_reading(fitted("online"), texts)
    np.save(tmp_path / "phi.npy", phi)
    fit = tmr2.io.read_fit(*(tmp_path / name for name in ("counts", "theta", "phi.npy")))
    assert tmr2.score(fit) == approx(formulas.r2(counts, predicted), abs=2e-4)


def test_stages_with_several_input_columns_or_none(fitted, texts):
    splitter, _, *rest = fitted("online").stages
    several = feature.StopWordsRemover(inputCols=["words", "tags"], outputCols=["tokens", "keys"])
    statement = "SELECT *, lower(body) AS text, array('a') AS tags FROM __THIS__"
    cleaner = feature.SQLTransformer(statement=statement)
    pipeline = PipelineModel([cleaner, splitter, several, *rest])
    bodies, expected = texts.toDF("id", "body"), tmr2.score(fitted("online"), texts)
    done = pipeline.transform(bodies)
    for frame in (
        bodies,
        done,
        done.select("tokens"),
        done.select("words"),
        texts.toDF("id", "Text"),
    ):
        assert tmr2.score(pipeline, frame) == approx(expected, abs=1e-12)
    with pytest.raises(tmr2.InputError, match=r"RegexTokenizer cannot take .*'text': 'bigint'"):
        tmr2.score(pipeline, texts.select("id").toDF("text"))
    with pytest.raises(tmr2.InputError, match="needs one of"):
        tmr2.score(pipeline, texts.select("id"))


def test_the_docs(tmp_path):
    test_docs.check_page(test_docs.SPARK_PAGE, tmp_path)
