"""A real Spark session with two executor threads, on loopback."""

import os
import sys

import pytest
from pyspark.sql import SparkSession

SETTINGS = {
    "spark.master": "local[2]",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.sql.shuffle.partitions": "4",
    # So that a partition comes in several batches.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "64",
}


@pytest.fixture(scope="session", autouse=True)
def environment():
    """Which the session of the docs' example gets too."""
    settings = " ".join(f"--conf {name}={value}" for name, value in SETTINGS.items())
    os.environ["PYSPARK_SUBMIT_ARGS"] = f"{settings} pyspark-shell"
    os.environ["SPARK_LOCAL_IP"], os.environ["PYSPARK_PYTHON"] = "127.0.0.1", sys.executable


@pytest.fixture(scope="session")
def spark(environment):
    with SparkSession.builder.getOrCreate() as session:
        session.sparkContext.setLogLevel("ERROR")
        yield session
