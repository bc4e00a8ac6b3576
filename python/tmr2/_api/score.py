"""The two streamed measures: R² and the likelihood."""

from tmr2 import _engines
from tmr2._base.run import Documents, Run
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.metric import Kernel, Metric, Result, Total
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.score import Score
from tmr2._models.registry import resolve
from tmr2._models.source import Source


def score(
    model: object,
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
) -> Score:
    """R²: the share of the variation in word counts that a topic model explains.

    The corpus is read once, in batches. Neither it, the model nor any random state is changed.

    Args:
        model: A model of gensim, tomotopy, scikit-learn, BERTopic or lda; a ``Fit``; or an
            instance of a class given to ``register``.
        corpus: Bags of words, a count matrix, token lists, raw strings for a model with its own
            vectorizer, or a Dask bag or array. Leave it out if the model keeps its documents.
        threads: How many to use; all cores by default. The result does not depend on it.
        progress: Whether to show a bar; by default, for long work in a terminal or notebook.
        drop_empty: Whether to leave out documents without a known word.
        documents: ``"training"`` uses the Θ that the model keeps, ``"new"`` infers it, and
            ``"auto"`` uses it if the corpus is the one that the model recorded.
        **options: Those of the model's adapter, such as ``inference`` or ``embeddings``.

    Raises:
        InputError: The corpus or an array is malformed.
        UnsupportedModelError: The model has no probabilistic reading, or is not trained.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    return _measure(RSquared(), resolve(model, options), corpus, run)


def likelihood(
    model: object,
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
) -> Likelihood:
    """The log-likelihood, its null, McFadden's R² and perplexity. Arguments are as for ``score``.

    An observed word with probability zero gives ``-inf`` and a warning.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    return _measure(LogLikelihood(), resolve(model, options), corpus, run)


def _measure(
    metric: Metric[Kernel, Total, Result], source: Source, corpus: object, run: Run
) -> Result:
    result = metric.finish(_engines.total(metric, source, corpus, run), run)
    run.notes.emit()
    return result
