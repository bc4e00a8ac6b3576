"""Where sums run. An engine is one function that totals any metric over any source."""

from tmr2._base.run import Run
from tmr2._metrics.metric import Kernel, Metric, Result, Total
from tmr2._models.source import Source, batches
from tmr2._tables.foreign import is_dask, is_spark


def measure(
    metric: Metric[Kernel, Total, Result], source: Source, corpus: object, run: Run
) -> Result:
    """The metric's result, once its warnings are given."""
    result = metric.finish(total(metric, source, corpus, run), run)
    run.notes.emit()
    return result


def total(metric: Metric[Kernel, Total, Result], source: Source, corpus: object, run: Run) -> Total:
    """The metric's sums, computed where the corpus is."""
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
