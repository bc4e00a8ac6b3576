"""Spark Connect, whose DataFrames have no JVM beside them."""

import subprocess
import sys

import pyspark
import pytest

SCRIPT = """
import numpy as np
from pyspark.ml import Pipeline, feature
from pyspark.ml.clustering import LDA
from pyspark.sql import SparkSession
import tmr2

spark = (
    SparkSession.builder.remote("local[2]")
    .config("spark.connect.grpc.binding.address", "127.0.0.1")
    .getOrCreate()
)
counts = tmr2.simulate(n_documents=200, n_terms=100, n_topics=3, length=50, seed=0).counts.toarray()
texts = [" ".join(f"w{term}" for term in np.repeat(range(100), row)) for row in counts]
frame = spark.createDataFrame(list(zip(texts)), "text string")
assert "connect" in type(frame).__module__
pipeline = Pipeline(stages=[
    feature.Tokenizer(inputCol="text", outputCol="tokens"),
    feature.CountVectorizer(inputCol="tokens", outputCol="features"),
    LDA(k=3, maxIter=25, subsamplingRate=1.0, learningOffset=1.0, seed=0),
]).fit(frame)

rows = pipeline.transform(frame).collect()
counts = np.array([row.features.toArray() for row in rows])
theta = np.array([row.topicDistribution.toArray() for row in rows])
topics = pipeline.stages[-1].topicsMatrix().toArray().T
predicted = counts.sum(1, keepdims=True) * theta @ (topics / topics.sum(1, keepdims=True))
dense = 1 - ((counts - predicted) ** 2).sum() / ((counts - counts.mean(0)) ** 2).sum()
print(dense, tmr2.score(pipeline, frame), tmr2.score(pipeline, frame.collect()))
spark.stop()
"""


@pytest.mark.skipif(pyspark.__version__ < "4", reason="Spark ML came to Connect with Spark 4")
def test_a_pipeline_gives_the_dense_figure():
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    dense, *found = map(float, done.stdout.splitlines()[-1].split())
    assert dense > 0.3
    assert found == pytest.approx([dense, dense], abs=2e-4)
