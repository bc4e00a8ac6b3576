"""Spark ML's LDA on about 100,000 documents: tmr2 compared with Spark's own passes."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from pyspark.ml import Pipeline
from pyspark.ml.clustering import LDA
from pyspark.ml.feature import CountVectorizer
from pyspark.sql import SparkSession

import tmr2
from harness import THREADS, race, table
from models import N_TOPICS, tokens

N_COPIES = 45


@contextmanager
def session() -> Iterator[Any]:
    os.environ["SPARK_LOCAL_IP"], os.environ["PYSPARK_PYTHON"] = "127.0.0.1", sys.executable
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "6g",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    with (
        SparkSession.builder.master(f"local[{THREADS}]").config(map=settings).getOrCreate() as spark
    ):
        spark.sparkContext.setLogLevel("ERROR")
        yield spark


def beside_its_own() -> None:
    with session() as spark:
        once = spark.createDataFrame(zip(tokens()), "tokens array<string>")
        vectorizer = CountVectorizer(inputCol="tokens", outputCol="features")
        pipeline = Pipeline(stages=[vectorizer, LDA(k=N_TOPICS, seed=0)]).fit(once)
        counter, model = pipeline.stages
        words = once.crossJoin(spark.range(N_COPIES)).select("tokens").repartition(4).cache()
        counts = counter.transform(words).select("features").cache()
        print(f"{counts.count():,} documents\n")

        def transform(fitted: Any, frame: Any) -> None:
            fitted.transform(frame).select("topicDistribution").write.save(
                format="noop", mode="append"
            )

        calls = {
            "`tmr2.score`, from count vectors": lambda: tmr2.score(model, counts),
            "`tmr2.likelihood`, from count vectors": lambda: tmr2.likelihood(model, counts),
            "`tmr2.score`, from tokens": lambda: tmr2.score(pipeline, words),
            "Spark's `transform`, from count vectors": lambda: transform(model, counts),
            "Spark's `transform`, from tokens": lambda: transform(pipeline, words),
        }
        seconds = dict(zip(calls, race(*calls.values(), rounds=3)[0], strict=True))
        start = time.perf_counter()
        model.logLikelihood(counts)  # once, since it takes minutes
        seconds["Spark's `logLikelihood`, from count vectors"] = time.perf_counter() - start
        unit = next(iter(seconds.values()))
        rows = ((call, f"{s:.1f} s", f"{s / unit:.1f}") for call, s in seconds.items())
        table(("Call", "Time", "In scores"), rows)
