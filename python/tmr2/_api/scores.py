"""The functions that score one model on one corpus."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Unpack

from tmr2 import _engines
from tmr2._api.heldout import CheckedHeldoutLikelihood, completed
from tmr2._base.arguments import one_of, random_seed, require_default
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.run import Run, WhichDocuments
from tmr2._corpus.chunk import Chunk, Text
from tmr2._corpus.phrases import without_columns
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import TermCounts, on_terms
from tmr2._fit.fit import Fit, as_fit
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.likelihood import CheckedLikelihood, Likelihood
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._metrics.term_folds import N_TERM_FOLDS, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.built_in import BuiltInSource
from tmr2._models.inference import NoInference
from tmr2._models.registry import describe, resolve
from tmr2._models.source import batches, require_unseen, whole_batch
from tmr2._tables.labels import positions
from tmr2._tables.per_document import n_numbered


@with_shared_parameters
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
    """Compute R², the share of the variation in word counts that a topic model explains.

    R² describes a fit, but it rewards overfitting, so use `evaluate` to judge a model. The corpus
    is read once, in batches, and may also be a Dask collection or a Spark DataFrame. The corpus,
    the model and all random states are left unchanged.

    Parameters
    ----------
    $model
    $corpus
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Score
        R² as a float, which also has its baseline, its gain and any notes.

    Raises
    ------
    InputError
        If the corpus or an array is malformed, or the corpus is not counted as in training.
    UnsupportedModelError
        If the model does not predict word probabilities, or is not trained.

    See Also
    --------
    predictive_score : The figure by which to choose between models.
    diagnose : R² with its interval, by topic, by document and by term.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> model = NMF(4, max_iter=1000, random_state=0).fit(counts)
    >>> result = tmr2.score(model, counts)
    >>> round(result, 2), round(result.gain, 2)
    (0.99, 0.99)
    """
    run = Run.of(threads, progress, drop_empty, documents)
    source = resolve(model, options_for_model(model_options, options))
    return _engines.measure(RSquared(), source, corpus, run)


@with_shared_parameters
def likelihood(
    model: object,
    corpus: object = None,
    *,
    heldout: bool = False,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Likelihood:
    """Compute the log-likelihood, McFadden's R² and perplexity.

    The corpus is read once, as by `score`. An observed word with probability zero gives a
    log-likelihood of ``-inf``, with a warning.

    Parameters
    ----------
    $model
    $corpus
    heldout : bool, default False
        Whether to score half of each unseen document given its other half, as `heldout_score`
        does. This gives the held-out perplexity.
    seed : int, default 0
        The seed for the split into halves. It is accepted only with ``heldout=True``.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Likelihood
        The three metrics, with the size of the corpus and any notes.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> result = tmr2.likelihood(fit)
    >>> round(result.perplexity, 1), round(result.mcfadden_r2, 2)
    (18.6, 0.33)
    """
    run = Run.of(threads, progress, drop_empty, documents)
    if not one_of("heldout", heldout, (True, False)):
        require_default("seed", seed, 0, "heldout")
        source = resolve(model, options_for_model(model_options, options))
        return _engines.measure(CheckedLikelihood(), source, corpus, run)
    metric = CheckedHeldoutLikelihood(random_seed(seed))
    source = resolve(model, options_for_model(model_options, options))
    require_unseen(corpus, run)
    return _engines.measure(metric, source.unseen(), corpus, run)


@with_shared_parameters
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
    """Compute predictive R² on unseen documents, which is the metric for choosing a model.

    Each term of a document is predicted from its other terms, in the same way for every toolkit,
    so a repeated word cannot predict itself. The corpus is read once, as by `score`.

    Parameters
    ----------
    $model
    $unseen_corpus
    $term_folds
    seed : int, default 0
        The seed for assigning terms to folds. The assignment otherwise depends only on each term's
        text.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Score
        Predictive R², with its baseline, gain and calibration.

    Raises
    ------
    InputError
        If tmr2 detects that these are the model's training documents.

    See Also
    --------
    diagnose : With ``predictive=True``, the same figure with its interval.
    cross_validate : The same figure for methods that are refitted on one corpus.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> model = tmr2.Fit(fit.counts[:100], fit.theta[:100], fit.phi)
    >>> unseen = fit.counts[100:]
    >>> round(tmr2.predictive_score(model, unseen), 2)
    0.61
    """
    run = Run.of(threads, progress, drop_empty, documents)
    metric = Predictive(TermFolds(term_folds, seed))
    source = resolve(model, options_for_model(model_options, options))
    require_unseen(corpus, run)
    return _engines.measure(metric, source.unseen(), corpus, run)


def score_on_all_words(
    model: object,
    corpus: object,
    options: Mapping[str, object],
    words_of: Callable[[object, Sequence[Text], Run], TermCounts | None],
) -> Score:
    """Compute predictive R², including words that the model lacks if the corpus is texts."""
    source, run, metric = resolve(model, options), Run.of(), Predictive(TermFolds())
    if not isinstance(source, BuiltInSource):
        return predictive_score(model, corpus, progress=False)
    require_unseen(corpus, run)
    chunks = list(source.read(corpus, run))
    gathered = Gathered.of(source.unseen().pair(chunks, run), run)
    if (texts := Chunk.join(chunks).texts) and (words := words_of(model, texts, run)):
        is_phrase = gathered.terms.phrases_among(words.vocabulary)
        words = words._replace(counts=without_columns(words.counts, is_phrase))
        gathered = gathered.without_phrases(run)
        known, baseline = on_terms(gathered, words, run), Baseline.of_unseen(words.counts, run)
        columns = positions(known.terms.texts, words.vocabulary)
        score = metric.residuals_within(known, baseline, columns, run).score
    else:
        score = metric.measure(gathered.batches, run)
    run.notes.emit()
    return score


@with_shared_parameters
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
    """Compute R² by document completion, with its standard error.

    Each unseen document is split into two random halves. Its topic shares are inferred from one
    half, in the same way for every toolkit, and the other half is scored. Halves are shorter than
    documents, so compare held-out scores only with each other.

    Parameters
    ----------
    $model
    $unseen_corpus
    seed : int, default 0
        The seed for the split into halves.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Score
        Held-out R², with its standard error and 95% interval.

    See Also
    --------
    predictive_score : Better for choosing, since a repeated word predicts itself here.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> model = tmr2.Fit(fit.counts[:100], fit.theta[:100], fit.phi)
    >>> unseen = fit.counts[100:]
    >>> result = tmr2.heldout_score(model, unseen)
    >>> round(result, 2), round(result.standard_error, 2)
    (0.57, 0.03)
    """
    run = Run.of(threads, progress, drop_empty, documents)
    source, seed = resolve(model, options_for_model(model_options, options)), random_seed(seed)
    require_unseen(corpus, run)
    source.require_one_phi()
    result = residuals_of(completed(batches(source.unseen(), corpus, run), seed, run), run).score
    run.notes.emit()
    return result


@with_shared_parameters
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
    """Return the counts, Θ and Φ that `score` would use, as a `Fit` in memory.

    Parameters
    ----------
    $model
    $corpus
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Fit
        The arrays. The `Fit` can be passed to any function in place of the model.

    Raises
    ------
    UnsupportedModelError
        If the model has a Φ for each time slice.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> fit = tmr2.extract(NMF(4, max_iter=1000, random_state=0).fit(counts), counts)
    >>> fit.theta.shape, fit.phi.shape
    ((150, 4), (4, 300))
    """
    run = Run.of(threads, progress, drop_empty, documents)
    all_options = options_for_model(model_options, options)
    batch = whole_batch(source := resolve(model, all_options), corpus, run)
    RSquared().total(batch.cut(), run)  # validates Θ and Φ
    batch = dataclasses.replace(batch, is_numbered=n_numbered(corpus) == batch.rows.n_documents)
    fit = as_fit(batch, run.notes, describe(model, all_options))
    if isinstance(source, BuiltInSource) and isinstance(source.inference, NoInference):
        # Such a model scores new documents only through this Fit, so the Fit must count them as the
        # model does.
        fit._set(_counter=source.terms.counter())
    run.notes.emit()
    return fit
