"""Diagnose a fitted model by topic, by document and by term."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Unpack, cast

import numpy as np
from numpy.typing import NDArray

from tmr2._api.coherence import coherence_of_model, is_switch
from tmr2._api.heldout import HeldoutLikelihood
from tmr2._base.arguments import one_of, random_seed, require_default
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.run import Run, WhichDocuments
from tmr2._corpus.forms import rereadable
from tmr2._corpus.left_out import tokens_by_document
from tmr2._diagnostics.predictions import explain
from tmr2._diagnostics.result import Diagnostics
from tmr2._diagnostics.tables import Findings, TermErrors, tabulate
from tmr2._fit.batch import Gathered, WholeBatch
from tmr2._fit.fit import Fit, as_batch
from tmr2._metrics.agreement import KnownLabels
from tmr2._metrics.baseline import Baseline, are_scored, frequencies_of
from tmr2._metrics.cap import capped
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.predictive import Predictive, weight_of
from tmr2._metrics.residuals import (
    Margins,
    Residuals,
    no_topic_errors_by_term,
    residuals_of,
    squared_predictions,
    with_gain_interval,
)
from tmr2._metrics.term_folds import N_TERM_FOLDS, TermFolds
from tmr2._metrics.topic_shares import shares_of
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.built_in import BuiltInSource
from tmr2._models.registry import describe, gives_only_theta, is_numbered, names_keyword, resolve
from tmr2._models.source import Source, batches, require_unseen
from tmr2._tables.arrays import Matrix
from tmr2._tables.per_document import DiagnosedDocuments
from tmr2._tables.shares import normalize_rows, proportions, scale_rows


@with_shared_parameters
def diagnose(
    model: object,
    corpus: object = None,
    *,
    predictive: bool = False,
    labels: object = None,
    c_v: object = False,
    term_folds: object = N_TERM_FOLDS,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Diagnostics:
    """Measure how well a model fits each topic, each document and each term.

    The counts are held in memory, but never as a dense matrix.

    Parameters
    ----------
    $model
    $corpus
    predictive : bool, default False
        Whether to compute the score and all residuals as `predictive_score` does, on unseen
        documents. The likelihood is then the held-out likelihood.
    $labels
    $c_v
    $term_folds
    seed : int, default 0
        The seed for assigning terms to folds. ``seed`` and ``term_folds`` are accepted only with
        ``predictive=True``.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Diagnostics
        The score with its 95% interval, and the tables.

    See Also
    --------
    evaluate : Judges a model that was fitted to all the documents, by refitting it.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> diagnostics = tmr2.diagnose(fit)
    >>> diagnostics.topics[["prevalence", "gain"]].nlargest(2, "gain").round(2)
           prevalence  gain
    topic
    4            0.19  0.77
    1            0.20  0.76
    """
    run = Run.of(threads, progress, drop_empty, documents)
    if not one_of("predictive", predictive, (True, False)):
        require_default("seed", seed, 0, "predictive")
        require_default("term_folds", term_folds, N_TERM_FOLDS, "predictive")
    if is_switch(c_v) and c_v and isinstance(corpus, Iterator):
        corpus = rereadable(corpus)
    all_options = options_for_model(model_options, options)
    if labels is not None and names_keyword(model, "labels"):
        all_options, labels = options_for_model(all_options, {"labels": labels}), None
    source = resolve(model, all_options)
    source.require_one_phi()
    if predictive:
        findings = _predicted(source, corpus, term_folds, random_seed(seed), run)
    else:
        findings = _in_sample(model, source, corpus, run)
    if not is_switch(c_v) or c_v:
        texts = corpus if is_switch(c_v) else c_v
        in_texts = coherence_of_model(source, findings.scored.topics, texts, run)
        findings = findings._replace(in_texts=in_texts)
    has_numbers = is_numbered(model, corpus)
    if labels is not None:
        given = DiagnosedDocuments.of(findings.whole.labels, has_numbers, findings.is_scored)
        findings = findings._replace(labels=KnownLabels.of(labels, given, run.notes))
    result = tabulate(findings, describe(model, all_options), has_numbers, run)
    run.notes.emit()
    return result


def _in_sample(model: object, source: Source, corpus: object, run: Run) -> Findings:
    given = batches(source, corpus, run)
    is_own_fit = isinstance(model, Fit) and isinstance(source, BuiltInSource) and corpus is None
    if is_own_fit and not run.progress:  # no copy is needed, unless a progress bar tracks it
        whole = as_batch(cast(Fit, model), run).tidied(run)
    else:
        whole = Gathered.of(given, run).joined(run)
    # Zero probabilities are normal for NMF and do not affect R², so their warning is dropped.
    aside = run.part()
    aside.notes.include(run.notes)

    scored = whole.without_empty() if run.drop_empty else whole
    margins = Margins.of(scored.counts, run)
    residuals, metric = residuals_of(scored, run, margins), LogLikelihood()
    sums, excess = metric.sums_and_excess(scored, margins.lengths, aside)
    likelihood, tokens = metric.finish(sums, aside), scale_rows(scored.theta, margins.lengths)
    squares = squared_predictions(tokens, normalize_rows(scored.topics.phi), run)
    del tokens  # frees as much memory as the shares need
    by_term = margins.term_squares + (squares - 2 * sums.cross)
    baselines = no_topic_errors_by_term(margins, proportions(margins.totals))
    errors = TermErrors(margins.totals, by_term, baselines)
    is_scored = are_scored(whole.counts, run)
    shares = shares_of(whole.theta, whole.counts, gives_only_theta(model, source))
    return _findings(whole, shares, is_scored, scored, residuals, likelihood, errors, excess.terms)


def _predicted(source: Source, corpus: object, term_folds: object, seed: int, run: Run) -> Findings:
    metric = Predictive(TermFolds(term_folds, seed))
    require_unseen(corpus, run)
    unseen = Gathered.of(batches(source.unseen(), corpus, run), run)
    likelihood = HeldoutLikelihood(seed).measure(unseen.cut(), run.part())
    words = unseen.without_phrases(run)
    prediction = metric.predict(
        words, Baseline.of_unseen(words.counts, run), run, by_term=True, keep_shares=True
    )
    residuals = metric.residuals(prediction, run)
    residuals = residuals._replace(score=with_gain_interval(residuals.score, residuals.documents))
    by_term, excess = explain(unseen, prediction, weight_of(residuals.score), run)
    pairs = zip(unseen.batches, prediction.shares, strict=True)
    with_theta = [dataclasses.replace(batch, theta=shares) for batch, shares in pairs]
    whole = Gathered(with_theta).joined(run)
    is_scored = are_scored(words.counts, run)
    scored = whole.only(np.flatnonzero(is_scored)) if run.drop_empty else whole
    shares = shares_of(whole.theta, words.counts)
    findings = _findings(whole, shares, is_scored, scored, residuals, likelihood, by_term, excess)
    return findings._replace(
        frequencies=frequencies_of(capped(unseen.counts)),
        n_term_folds=metric.term_folds.count(unseen.terms),
        weights=prediction.baseline.weights,
        of_topics={"predictive_z": prediction.evidence.z},
    )


def _findings(
    whole: WholeBatch,
    shares: Matrix,
    is_scored: NDArray[np.bool_],
    scored: WholeBatch,
    residuals: Residuals,
    likelihood: Likelihood,
    by_term: TermErrors,
    excess_terms: NDArray[np.int32],
) -> Findings:
    """Collect the findings on one model. ``scored`` is all documents, or all non-empty ones."""
    unknown = tokens_by_document(whole.left_out.details, len(is_scored))
    of_documents = whole, unknown, shares, is_scored, scored, proportions(by_term.counts)
    return Findings(*of_documents, residuals, likelihood, by_term, excess_terms)
