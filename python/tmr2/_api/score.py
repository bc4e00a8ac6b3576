"""The two streamed measures: R² and the likelihood."""

from typing import Any

from tmr2 import _core
from tmr2._base.run import Documents, Run
from tmr2._data.corpus import is_distributed
from tmr2._metrics.likelihood import Likelihood, likelihood_of
from tmr2._metrics.score import Score
from tmr2._metrics.squares import score_of
from tmr2._metrics.totals import Tally, Totals
from tmr2._models.batches import batches
from tmr2._models.registry import Source, resolve


def score(
    model: Any,
    corpus: Any = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: Any,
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
    totals = _total(Tally(_core.Topics), resolve(model, options), corpus, run, threads)
    result = score_of(totals, run)
    run.notes.emit()
    return result


def likelihood(
    model: Any,
    corpus: Any = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: Any,
) -> Likelihood:
    """The log-likelihood, its null, McFadden's R² and perplexity. Arguments are as for ``score``.

    An observed word with probability zero gives ``-inf`` and a warning.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    totals = _total(Tally(_core.TermProbabilities), resolve(model, options), corpus, run, threads)
    result = likelihood_of(totals, run)
    run.notes.emit()
    return result


def _total(
    tally: Tally[Any], source: Source, corpus: Any, run: Run, threads: int | None
) -> Totals | None:
    if not is_distributed(corpus):
        return tally(batches(source, corpus, run), run)
    from tmr2._engines.dask import cluster_totals

    # Dask already runs a task on each core.
    run.threads = 1 if threads is None else run.threads
    return cluster_totals(tally, source, corpus, run)
