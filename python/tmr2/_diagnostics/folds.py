"""Combine the folds of an evaluation, and attribute the refits' residuals to the model's topics."""

import numpy as np
from numpy.typing import NDArray

from tmr2._api.heldout import HeldoutLikelihood
from tmr2._base.run import Run
from tmr2._corpus.left_out import NOTHING, tokens_by_document
from tmr2._corpus.phrases import without_columns
from tmr2._diagnostics.predictions import Explained, explain
from tmr2._diagnostics.refits import RefitTopics, topics_in_refits
from tmr2._diagnostics.tables import Findings, TermErrors
from tmr2._fit.batch import Gathered, WholeBatch
from tmr2._metrics.agreement import Agreement
from tmr2._metrics.baseline import frequencies_of
from tmr2._metrics.cap import capped, squares_of, weights_of
from tmr2._metrics.likelihood import Likelihood, joint_likelihood
from tmr2._metrics.predictive import weight_of
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.residuals import DocumentTable, Residuals, with_gain_interval, with_interval
from tmr2._metrics.score import Score
from tmr2._metrics.topic_shares import shares_of
from tmr2._selection.fitting import unless_out_of_memory
from tmr2._selection.pooling import by_document, joined, rows_in
from tmr2._selection.results import Results
from tmr2._tables.arrays import Floats
from tmr2._tables.labels import Labels, positions
from tmr2._tables.rows import Positions


def findings_over(own: WholeBatch, are_memberships: bool, results: Results) -> Findings:
    """Join the folds. ``own`` has all the documents, with the Θ and Φ of the user's model."""
    metric, run, score = results.metric, results.run, results.score(None)
    residuals, n_documents = list(results.residuals(None).values()), own.rows.n_documents
    test_rows, unseen, explained, evidence = [], [], [], []
    for fold, fit in results.folds(None).items():
        assert fit.unseen is not None
        assert fit.prediction is not None
        test_rows.append(results.splits[fold].test)
        unseen.append(fit.unseen)
        evidence.append(fit.prediction.evidence)
        explained.append(explain(fit.unseen, fit.prediction, weight_of(score), run.part()))

    scored_rows = np.concatenate(list(map(rows_in, residuals)))
    n_tests = np.bincount(scored_rows, minlength=n_documents)
    parts = [_counted_once(*fold, n_tests) for fold in zip(explained, residuals, strict=True)]
    vocabularies = [documents.terms.texts for documents in unseen]
    terms, by_term, excess_terms = _over_terms(own.topics.terms.texts, vocabularies, parts)
    unknown = np.zeros(n_documents)
    [unknown[np.unique(np.concatenate(test_rows))]] = by_document(
        test_rows, [[_unknown_tokens(documents)] for documents in unseen]
    )
    scored, table = own if n_tests.all() else own.only(np.flatnonzero(n_tests)), joined(residuals)

    n_topics, score = own.topics.phi.shape[0], _with_notes_and_interval(score, table, run)
    score = with_gain_interval(score, table, [fold.score.gain for fold in residuals])
    score = score._with(score.r2, n_topics=n_topics, n_terms=len(terms))
    frequencies = frequencies_of(capped(own.counts))
    columns = "partial_r2", "stability", "own_gain", "predictive_z"
    of_topics = dict.fromkeys(columns, np.full(n_topics, np.nan))
    with unless_out_of_memory("topics", run):
        partial_r2 = (fold.partial_r2 for fold in residuals)
        topics = (documents.shared_topics() for documents in unseen)
        refits = list(map(RefitTopics, test_rows, topics, partial_r2, evidence))
        of_topics = topics_in_refits(own, frequencies, refits)
    likelihoods = [_likelihood(documents, metric.term_folds.seed, run) for documents in unseen]
    return Findings(
        own,
        unknown,
        shares_of(own.theta, own.counts, are_memberships),
        n_tests > 0,
        scored,
        frequencies,
        Residuals(score, table, of_topics.pop("partial_r2")),
        joint_likelihood(likelihoods, n_repeats=len(scored_rows) / len(table.length)),
        by_term,
        excess_terms[np.unique(scored_rows, return_index=True)[1]],
        max(metric.term_folds.count(documents.terms) for documents in unseen),
        weights=weights_of(squares_of(without_columns(own.counts, own.topics.terms.phrases))),
        terms=terms,
        of_topics=of_topics,
        agreement=_agreement(own, results),
    )


def is_agreement_held_out(results: Results) -> bool:
    return any(fit.needs_inference for fit in results.folds(None).values())


def _agreement(own: WholeBatch, results: Results) -> Agreement:
    """Compare the model's own Θ with the labels, unless the model has seen labels."""
    if not results.labels or is_agreement_held_out(results):
        return results.agreement(None)
    return results.labels.agreement_with(own, results.run)


def _counted_once(explained: Explained, fold: Residuals, n_tests: Positions) -> Explained:
    """Scale a fold's per-term sums, so that a document that several folds test counts once."""
    table, shares = fold.documents, 1 / n_tests[rows_in(fold)]
    columns = table.length, table.residual, table.baseline
    factors = [(column * shares).sum() / (column.sum() or 1.0) for column in columns]
    scaled = (sums * factor for sums, factor in zip(explained.by_term, factors, strict=True))
    return explained._replace(by_term=TermErrors(*scaled))


def _unknown_tokens(documents: Gathered) -> Floats:
    details = sum((batch.left_out for batch in documents.batches), NOTHING).details
    return tokens_by_document(details, documents.counts.shape[0])


def _with_notes_and_interval(score: Score, table: DocumentTable, run: Run) -> Score:
    """Add the interval to the pooled score, and add its notes to the run."""
    run.notes.include(sorted(score.notes, key=lambda note: note.severity == "warning"))
    run.notes.include(poor_fit(score.r2, score.baseline, score.kind))
    # The standard error covers refitting, and the bootstrap covers a few large documents, so use
    # both.
    if (bootstrap := with_interval(score, table, run)._interval) and (normal := score.interval):
        return score._with(score.r2, _interval=(min(*bootstrap, *normal), max(*bootstrap, *normal)))
    return score


def _likelihood(unseen: Gathered, seed: int, run: Run) -> Likelihood:
    """Compute one fold's likelihood, without the notes that the score already has."""
    likelihood = HeldoutLikelihood(seed).measure(unseen.cut(), part := run.part())
    likelihood._set(notes=tuple(part.notes.warnings()))
    return likelihood


def _over_terms(
    own: Labels, vocabularies: list[Labels], explained: list[Explained]
) -> tuple[Labels, TermErrors, NDArray[np.int32]]:
    """Combine the folds' per-term errors and excess terms. Each refit may have different terms."""
    terms = own + tuple(sorted(set().union(*vocabularies).difference(own)))
    sums, excess_terms = np.zeros((3, len(terms))), []
    for theirs, fold in zip(vocabularies, explained, strict=True):
        columns = np.arange(len(own)) if theirs == own else positions(theirs, terms)
        sums[:, columns] += fold.by_term
        excess_terms.append(np.where(fold.excess_terms < 0, -1, columns[fold.excess_terms]))
    return terms, TermErrors(*sums), np.vstack(excess_terms).astype(np.int32)
