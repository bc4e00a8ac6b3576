"""The functions that score one model on one corpus."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Unpack

from tmr2 import _engines
from tmr2._api.heldout import CheckedHeldoutLikelihood, completed
from tmr2._base.arguments import SEED, one_of, random_seed
from tmr2._base.run import Run, WhichDocuments
from tmr2._corpus.chunk import Chunk, Text
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import CommonCounts
from tmr2._fit.fit import Fit, as_fit
from tmr2._metrics.likelihood import CheckedLikelihood, Likelihood
from tmr2._metrics.predictive import N_TERM_FOLDS, Predictive, TermFolds
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.built_in import BuiltInSource
from tmr2._models.registry import describe, resolve
from tmr2._models.source import batches, require_unseen, whole_batch
from tmr2._tables.per_document import n_numbered


def score(
    model: object,
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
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
    source = resolve(model, options_for_model(model_options, options))
    return _engines.measure(RSquared(), source, corpus, run)


def likelihood(
    model: object,
    corpus: object = None,
    *,
    heldout: bool = False,
    seed: int = SEED,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Likelihood:
    """The log-likelihood, its null, McFadden's R² and perplexity. Arguments are as for ``score``.

    With ``heldout=True`` they are of half of each unseen document, given its other half. The split
    is that of ``heldout_score``, and takes the same ``seed``.

    An observed word with probability zero gives ``-inf`` and a warning.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    if not one_of("heldout", heldout, (True, False)):
        source = resolve(model, options_for_model(model_options, options, seed=seed))
        return _engines.measure(CheckedLikelihood(), source, corpus, run)
    metric = CheckedHeldoutLikelihood(random_seed(seed))
    source = resolve(model, options_for_model(model_options, options))
    require_unseen(corpus, run)
    return _engines.measure(metric, source.unseen(), corpus, run)


def predictive_score(
    model: object,
    corpus: object,
    *,
    term_folds: object = N_TERM_FOLDS,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Score:
    """R² on documents that the model has not seen: the figure by which to choose between models.

    Each term of a document is predicted from its other terms, in the same way for every toolkit, so
    a repeated word cannot predict itself. The corpus is read once, as by ``score``. For an
    interval, use ``diagnose(model, corpus, predictive=True)``.

    Args:
        model: As for ``score``.
        corpus: Documents that the model was not trained on.
        term_folds: Into how many folds to deal the terms. Or a fold for each term: in the model's
            order, or by term in a dict or Series.
        seed: Fixes the deal, which otherwise depends only on each term's text.

    The other arguments are as for ``score``. Training documents are refused, where the model can
    tell them; ``documents="new"`` skips that check.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    metric = Predictive(TermFolds(term_folds, seed))
    source = resolve(model, options_for_model(model_options, options))
    require_unseen(corpus, run)
    return _engines.measure(metric, source.unseen(), corpus, run)


def score_on_all_words(
    model: object,
    corpus: object,
    words_of: Callable[[object, Sequence[Text], Run], CommonCounts | None],
) -> Score:
    """Predictive R² with the words that the model lacks, where the corpus is texts."""
    source, run, metric = resolve(model, {}), Run.of(), Predictive(TermFolds())
    if not isinstance(source, BuiltInSource):
        return predictive_score(model, corpus, progress=False)
    require_unseen(corpus, run)
    chunks = list(source.read(corpus, run))
    gathered = Gathered.of(source.unseen().pair(chunks, run), run)
    if (texts := Chunk.join(chunks).texts) and (words := words_of(model, texts, run)):
        score = metric.residuals_within(gathered, words, run).score
    else:
        score = metric.measure(gathered.batches, run)
    run.notes.emit()
    return score


def heldout_score(
    model: object,
    corpus: object,
    *,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Score:
    """R² on words that played no part in the prediction, with its standard error.

    Each document of ``corpus``, which the model must not have seen, is split into two random
    halves. Θ is inferred from one, in the same way for every toolkit, and the other is scored.
    Halves are shorter than documents, so compare held-out scores only with each other. A
    repeated word predicts itself here, so choose between models by ``predictive_score``.

    ``seed`` fixes the split. The other arguments are as for ``score``.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    source, seed = resolve(model, options_for_model(model_options, options)), random_seed(seed)
    require_unseen(corpus, run)
    source.require_one_phi()
    result = residuals_of(completed(batches(source.unseen(), corpus, run), seed, run), run).score
    run.notes.emit()
    return result


def extract(
    model: object,
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Fit:
    """The counts, Θ and Φ that ``score`` would use, held in memory. Arguments are the same.

    A model with a Φ for each time slice is refused.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    all_options = options_for_model(model_options, options)
    batch = whole_batch(resolve(model, all_options), corpus, run)
    RSquared().total(batch.cut(), run)  # checks Θ and Φ as any computation would
    batch = dataclasses.replace(batch, is_numbered=n_numbered(corpus) == batch.rows.n_documents)
    fit = as_fit(batch, run.notes, describe(model, all_options))
    run.notes.emit()
    return fit
