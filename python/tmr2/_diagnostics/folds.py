"""Joins the folds of an evaluation: the residuals of the refits, under the model's own topics."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._api.heldout import HeldoutLikelihood
from tmr2._base.notes import Notes, merged
from tmr2._base.run import Run
from tmr2._corpus.left_out import NOTHING, tokens_by_document
from tmr2._diagnostics.predictions import Explained, explain, predict_with_shares
from tmr2._diagnostics.refits import RefittedTopics, topics_in_refits
from tmr2._diagnostics.tables import Findings, TermErrors
from tmr2._fit.batch import Gathered, WholeBatch
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.likelihood import Likelihood, joint_likelihood
from tmr2._metrics.predictive import Prediction, Predictive, frequencies_of, weight_of
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.residuals import DocumentTable, Residuals, with_interval
from tmr2._metrics.score import Score
from tmr2._selection.fitting import Heldout, unless_out_of_memory
from tmr2._selection.ranking import ByFold, calibrated_together, for_pooling, score_over_folds
from tmr2._tables.labels import Labels, positions
from tmr2._tables.rows import Positions
from tmr2._tables.shares import scale_rows


class Fold(NamedTuple):
    """The documents of one fold, as the refit without them predicts them."""

    rows: Positions
    unseen: Gathered
    prediction: Prediction
    residuals: Residuals
    agreement: Agreement
    notes: Notes

    @classmethod
    def of(
        cls,
        rows: Positions,
        fit: Heldout,
        of_fit: Notes,
        labels: KnownLabels | None,
        metric: Predictive,
        run: Run,
    ) -> Self:
        part = run.part()
        part.notes.include(of_fit)
        prediction = predict_with_shares(metric, fit.documents, part)
        residuals = metric.residuals_from(prediction, fit.documents.counts, part)
        residuals = for_pooling(residuals, fit.reference(metric, run), part.notes)
        agreement = fit.agreement(labels and labels.at(rows), run)
        return cls(rows, fit.documents, prediction, residuals, agreement, part.notes.for_pooling())


def findings_over(
    own: WholeBatch, folds: Mapping[int, Fold], metric: Predictive, run: Run
) -> Findings:
    """``own`` has all the documents, with the Θ and Φ of the model that is judged."""
    calibrated = calibrated_together({at: fold.residuals for at, fold in folds.items()})
    weight = weight_of(next(iter(calibrated.values())).score)
    explained = [
        explain(metric, f.unseen, f.prediction, weight, run.part()) for f in folds.values()
    ]
    vocabularies = [fold.unseen.batches[0].topics.terms.texts for fold in folds.values()]
    terms, by_term, excess_terms = _over_terms(own.topics.terms.texts, vocabularies, explained)

    unknown, is_scored = np.zeros(own.rows.n_documents), np.zeros(own.rows.n_documents, bool)
    for fold in folds.values():
        details = sum((batch.left_out for batch in fold.unseen.batches), NOTHING).details
        unknown[fold.rows] = tokens_by_document(details, len(fold.rows))
        is_scored[fold.rows] = (np.diff(fold.unseen.counts.indptr) > 0) | (not run.drop_empty)
    scored = own if is_scored.all() else own.only(np.flatnonzero(is_scored))
    order = np.argsort(np.concatenate([fold.rows[is_scored[fold.rows]] for fold in folds.values()]))
    table = DocumentTable.join(each.documents for each in calibrated.values()).at(order)

    n_topics = own.topics.phi.shape[0]
    score = _score(calibrated, table, {at: fold.notes for at, fold in folds.items()}, run)
    score = score._with(score.r2, n_topics=n_topics, n_terms=len(terms))
    of_topics = dict.fromkeys(["partial_r2", "stability", "own_gain"], np.full(n_topics, np.nan))
    with unless_out_of_memory("topics", run):
        refits = (
            RefittedTopics(fold.rows, fold.unseen.shared_topics(), fold.residuals.partial_r2)
            for fold in folds.values()
        )
        of_topics = topics_in_refits(own, refits)
    seed = metric.term_folds.seed
    return Findings(
        own,
        unknown,
        is_scored,
        scored,
        frequencies_of(own.counts),
        scale_rows(scored.theta, table.length),
        Residuals(score, table, of_topics.pop("partial_r2")),
        joint_likelihood([_likelihood(fold.unseen, seed, run) for fold in folds.values()]),
        by_term,
        excess_terms[order],
        max(each.n_folds for each in explained),
        terms=terms,
        of_topics=of_topics,
        heldout_agreement=Agreement.over_folds(fold.agreement for fold in folds.values()),
    )


def _score(folds: ByFold, table: DocumentTable, notes: Mapping[int, Notes], run: Run) -> Score:
    """The score of all folds, whose notes go to the run."""
    score = score_over_folds(folds)
    run.notes.include(sorted(merged(notes.values()), key=lambda note: note.severity == "warning"))
    run.notes.include(poor_fit(score.r2, score.baseline, score.kind))
    # The standard error allows for refitting, and a bootstrap for a few large documents.
    if (bootstrap := with_interval(score, table, run)._interval) and (normal := score.interval):
        return score._with(score.r2, _interval=(min(*bootstrap, *normal), max(*bootstrap, *normal)))
    return score


def _likelihood(unseen: Gathered, seed: int, run: Run) -> Likelihood:
    """That of one fold, without the remarks on its documents, which the score has already."""
    likelihood = HeldoutLikelihood(seed).measure(unseen.batches, part := run.part())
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
