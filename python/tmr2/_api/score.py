"""The two streamed measures: R² and the likelihood."""

from tmr2 import _engines
from tmr2._api.heldout import CheckedHeldoutLikelihood
from tmr2._base.arguments import one_of, random_seed
from tmr2._base.run import Run, WhichDocuments
from tmr2._metrics.likelihood import CheckedLikelihood, Likelihood
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.score import Score
from tmr2._models.registry import resolve
from tmr2._models.source import require_unseen


def score(
    model: object,
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> Score:
    """R²: the share of the variation in word counts that a topic model explains.

    The corpus is read once, in batches. Neither it, the model nor any random state is changed.

    Args:
        model: A model of gensim, tomotopy, scikit-learn, BERTopic, lda, topica or Spark ML; one
            from ``io.read_r_model``; a ``Fit``; or an instance of a class given to ``register``.
        corpus: Bags of words, a count matrix, token lists, raw strings for a model with its own
            vectorizer, a Dask bag or array, or a Spark DataFrame. Leave it out if the model keeps
            its documents.
        threads: How many to use; all cores by default. The result does not depend on it.
        progress: Whether to show a bar; by default, for long work in a terminal or notebook.
        drop_empty: Whether to leave out documents without a known word.
        documents: ``"training"`` uses the Θ that the model keeps, ``"new"`` infers it, and
            ``"auto"`` uses it if the corpus is the one that the model recorded.
        **options: Those of the model's adapter, such as ``inference``, ``embeddings`` or
            ``tfidf``. Any model takes ``tfidf=False``, for counts that are as in training.

    Raises:
        InputError: The corpus or an array is malformed, or is not counted as in training.
        UnsupportedModelError: The model has no probabilistic reading, or is not trained.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    return _engines.measure(RSquared(), resolve(model, options), corpus, run)


def likelihood(
    model: object,
    corpus: object = None,
    *,
    heldout: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> Likelihood:
    """The log-likelihood, its null, McFadden's R² and perplexity. Arguments are as for ``score``.

    With ``heldout=True`` they are of half of each unseen document, given its other half. The split
    is that of ``heldout_score``, and takes the same ``seed``.

    An observed word with probability zero gives ``-inf`` and a warning.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    if not one_of("heldout", heldout, (True, False)):
        return _engines.measure(CheckedLikelihood(), resolve(model, options), corpus, run)
    metric = CheckedHeldoutLikelihood(random_seed(options.pop("seed", 0)))
    source = resolve(model, options)
    require_unseen(corpus, run)
    return _engines.measure(metric, source.unseen(), corpus, run)
