"""Engines compute a metric's sums over a source: in this process, on Dask or on Spark."""

from tmr2._base.run import Run
from tmr2._metrics.metric import Kernel, Metric, Result, Total
from tmr2._models.source import Source, batches
from tmr2._tables.foreign import is_dask, is_spark


def measure(
    metric: Metric[Kernel, Total, Result], source: Source, corpus: object, run: Run
) -> Result:
    """Compute a metric's result, and issue its warnings."""
    result = metric.finish(total(metric, source, corpus, run), run)
    run.notes.emit()
    return result


def total(metric: Metric[Kernel, Total, Result], source: Source, corpus: object, run: Run) -> Total:
    """Compute a metric's sums on the machine or cluster that holds the corpus."""
    if is_dask(corpus):
        from tmr2._engines import dask

        sums = dask.total(metric, source, corpus, run)
    elif is_spark(corpus):
        from tmr2._engines import spark

        sums = spark.total(metric, source, corpus, run)
    else:
        return metric.total(batches(source, corpus, run), run)
    source.check_totals(sums.term_totals, run)
    return sums
