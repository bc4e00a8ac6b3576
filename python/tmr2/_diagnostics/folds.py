"""Joins the folds of an evaluation: the residuals of the refits, under the model's own topics."""

import numpy as np
from numpy.typing import NDArray

from tmr2._api.heldout import HeldoutLikelihood
from tmr2._base.run import Run
from tmr2._corpus.left_out import NOTHING, tokens_by_document
from tmr2._diagnostics.predictions import Explained, explain
from tmr2._diagnostics.refits import topics_in_refits
from tmr2._diagnostics.tables import Findings, TermErrors
from tmr2._fit.batch import Gathered, WholeBatch
from tmr2._metrics.likelihood import Likelihood, joint_likelihood
from tmr2._metrics.predictive import frequencies_of, weight_of
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.residuals import DocumentTable, Residuals, with_interval
from tmr2._metrics.score import Score
from tmr2._selection.fitting import unless_out_of_memory
from tmr2._selection.results import Results
from tmr2._tables.labels import Labels, positions
from tmr2._tables.shares import scale_rows


def findings_over(own: WholeBatch, results: Results) -> Findings:
    """Join the folds. ``own`` has all the documents, with the Θ and Φ of the user's model."""
    metric, run, calibrated = results.metric, results.run, results.residuals(None)
    score = results.score(None)
    test_rows, unseen, explained = [], [], []
    for fold, fit in results.folds(None).items():
        assert fit.unseen is not None
        assert fit.prediction is not None
        test_rows.append(results.splits[fold].test)
        unseen.append(fit.unseen)
        explained.append(explain(fit.unseen, fit.prediction, weight_of(score), run.part()))
    vocabularies = [documents.terms.texts for documents in unseen]
    terms, by_term, excess_terms = _over_terms(own.topics.terms.texts, vocabularies, explained)

    unknown, is_scored = np.zeros(own.rows.n_documents), np.zeros(own.rows.n_documents, bool)
    for rows, documents in zip(test_rows, unseen, strict=True):
        details = sum((batch.left_out for batch in documents.batches), NOTHING).details
        unknown[rows] = tokens_by_document(details, len(rows))
        is_scored[rows] = (np.diff(documents.counts.indptr) > 0) | (not run.drop_empty)
    scored = own if is_scored.all() else own.only(np.flatnonzero(is_scored))
    order = np.argsort(np.concatenate([rows[is_scored[rows]] for rows in test_rows]))
    table = DocumentTable.join(each.documents for each in calibrated.values()).at(order)

    n_topics, score = own.topics.phi.shape[0], _with_notes_and_interval(score, table, run)
    score = score._with(score.r2, n_topics=n_topics, n_terms=len(terms))
    of_topics = dict.fromkeys(["partial_r2", "stability", "own_gain"], np.full(n_topics, np.nan))
    with unless_out_of_memory("topics", run):
        partial_r2 = (fold.partial_r2 for fold in calibrated.values())
        topics = (documents.shared_topics() for documents in unseen)
        of_topics = topics_in_refits(own, zip(test_rows, topics, partial_r2, strict=True))
    seed = metric.term_folds.seed
    return Findings(
        own,
        unknown,
        is_scored,
        scored,
        frequencies_of(own.counts),
        scale_rows(scored.theta, table.length),
        Residuals(score, table, of_topics.pop("partial_r2")),
        joint_likelihood([_likelihood(documents, seed, run) for documents in unseen]),
        by_term,
        excess_terms[order],
        max(metric.term_folds.count(documents.terms) for documents in unseen),
        terms=terms,
        of_topics=of_topics,
        heldout_agreement=results.agreement(None),
    )


def _with_notes_and_interval(score: Score, table: DocumentTable, run: Run) -> Score:
    """Complete the score of all folds, and give its notes to the run."""
    run.notes.include(sorted(score.notes, key=lambda note: note.severity == "warning"))
    run.notes.include(poor_fit(score.r2, score.baseline, score.kind))
    # The standard error allows for refitting, and a bootstrap for a few large documents.
    if (bootstrap := with_interval(score, table, run)._interval) and (normal := score.interval):
        return score._with(score.r2, _interval=(min(*bootstrap, *normal), max(*bootstrap, *normal)))
    return score


def _likelihood(unseen: Gathered, seed: int, run: Run) -> Likelihood:
    """That of one fold, without the remarks on its documents, which the score has already."""
    likelihood = HeldoutLikelihood(seed).measure(unseen.cut(), part := run.part())
    likelihood._set(notes=tuple(part.notes.warnings()))
    return likelihood


def _over_terms(
    own: Labels, vocabularies: list[Labels], explained: list[Explained]
) -> tuple[Labels, TermErrors, NDArray[np.int32]]:
    """The errors of all folds by term, and the excess terms. Each refit may have other terms."""
    terms = own + tuple(sorted(set().union(*vocabularies).difference(own)))
    sums, excess_terms = np.zeros((3, len(terms))), []
    for theirs, fold in zip(vocabularies, explained, strict=True):
        columns = np.arange(len(own)) if theirs == own else positions(theirs, terms)
        sums[:, columns] += fold.by_term
        excess_terms.append(np.where(fold.excess_terms < 0, -1, columns[fold.excess_terms]))
    return terms, TermErrors(*sums), np.vstack(excess_terms).astype(np.int32)
