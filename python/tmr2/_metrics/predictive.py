"""Predictive R²: each fold of terms is predicted from the others. docs/method.md defines it."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._fit.batch import STOPPING, Batch, Gathered, Topics, weak_prior
from tmr2._metrics.baseline import Baseline
from tmr2._metrics.cap import cap_of, note_cap, weights_under
from tmr2._metrics.evidence import Evidence, EvidenceSums
from tmr2._metrics.metric import Metric, Scope, add_up, require_some
from tmr2._metrics.predictive_sums import LargeDocument, PredictiveSums
from tmr2._metrics.r_squared import score_of, spread_factor
from tmr2._metrics.residuals import DocumentTable, Margins, Residuals, SquaredErrors, best_weight
from tmr2._metrics.score import Score
from tmr2._metrics.term_folds import TermFolds
from tmr2._tables.arrays import Floats, for_core
from tmr2._tables.rows import Positions, Rows, csr_of


class Prediction(NamedTuple):
    """The predictive errors of a corpus in memory, in total, by document and by topic."""

    documents: Gathered  # without phrases
    baseline: Baseline
    sums: PredictiveSums
    errors: SquaredErrors[Floats]  # for each document, empty or not
    without_topic: SquaredErrors[Floats]  # total errors with each topic removed in turn
    # The following fields are empty unless they were requested.
    probabilities: list[Floats]  # for each batch, θΦ at the entries of its counts
    term_squares: Floats  # Σ f², for each term
    shares: list[Floats]  # for each batch, the mean Θ over the folds of terms
    evidence: Evidence  # NaN unless the prediction was made by term


class _Kernel(NamedTuple):
    predictor: core.Predictor
    folds: NDArray[np.uint32]


class _Waiting(NamedTuple):
    """A batch that is ready to be summed. It shares no array with its source."""

    predictor: core.Predictor
    rows: Rows
    scope: Scope
    margins: Margins
    given_terms: Floats

    def sums(self, weights: Floats, run: Run) -> PredictiveSums:
        """Sum the documents with these weights. Documents with weight zero are set aside."""
        rows, apart = self.rows, []
        for row in np.flatnonzero(weights == 0).tolist():
            alone = rows._replace(indptr=rows.indptr[row : row + 2], ids=rows.ids[row : row + 1])
            apart.append(LargeDocument.of(self.predictor.sums(alone, np.ones(1), run)))
        return PredictiveSums(
            self.scope,
            **self.predictor.sums(rows, np.sqrt(weights), run),
            given_terms=self.given_terms,
            n_words=float(self.margins.lengths.sum()),
            n_capped=int(np.count_nonzero((weights > 0) & (weights < 1))),
            apart=tuple(apart),
        )

    def added_to(self, total: PredictiveSums | None, run: Run, is_last: bool) -> PredictiveSums:
        """Add this batch to the total.

        Large documents are set aside until the last batch fixes the cap.
        """
        own = squares = self.margins.document_squares
        uncapped, n_documents = 0.0, int(np.count_nonzero(own))
        if total:
            squares, uncapped = np.append(own, total.squares_apart), total.squared_counts
            n_documents += total.n_with_words
        if is_last:
            cap = cap_of(squares, uncapped, n_documents)
            total, weights = total and total.under(cap), weights_under(cap, own)
        else:
            weights = np.where(own > cap_of(squares, uncapped), 0.0, 1.0)
        return require_some(add_up([total, self.sums(weights, run)]))


class Predictive(Metric[_Kernel, PredictiveSums, Score]):
    def __init__(self, folds: TermFolds) -> None:
        super().__init__()
        self.term_folds = folds

    def prepare(self, topics: Topics, run: Run) -> _Kernel:
        folds, n_topics = self.term_folds.of(topics.terms), topics.phi.shape[0]
        n_folds = int(folds.max()) + 1
        require_memory(8.0 * n_folds * (n_topics + 8) ** 2, f"{n_folds:,} folds of terms")
        phi, alpha = for_core(topics.phi, "phi"), weak_prior(topics.prior > 0).tolist()
        return _Kernel(core.Predictor(phi, folds, alpha, STOPPING, run), folds)

    def sums(self, batch: Batch, run: Run) -> PredictiveSums:
        return self._waiting(batch, run).added_to(None, run, is_last=False)

    def total(self, batches: Iterable[Batch], run: Run) -> PredictiveSums:
        total, waiting = None, None
        for batch in batches:
            if waiting:
                total = waiting.added_to(total, run, is_last=False)
            waiting = self._waiting(batch, run)
        return require_some(waiting and waiting.added_to(total, run, is_last=True))

    def finish(self, sums: PredictiveSums, run: Run) -> Score:
        sums = sums.completed()
        errors = sums.errors(spread_factor("predictive", sums.count_documents(run)))
        weight, residual = _calibrated(errors)
        note_cap(sums.n_capped, run.notes)
        return score_of(dataclasses.replace(sums, residual=residual), run, weight)

    def residuals(self, prediction: Prediction, run: Run) -> Residuals:
        table = prediction.baseline.table(prediction.errors)
        if prediction.baseline.is_of_training:
            score = _score_of_table(table, prediction.sums, run)
        else:  # this gives the same bits as a streamed score
            score = self.finish(prediction.sums, run)
        return _residuals(score, table, prediction.without_topic, run)

    def residuals_within(
        self, gathered: Gathered, baseline: Baseline, columns: Positions, run: Run
    ) -> Residuals:
        """Compute the residuals of the baseline's counts, for a model that has only these columns.

        The baseline predicts the other columns, and the model distributes the rest of each
        document's length. This lets models with different vocabularies be scored on the same words.
        """
        prediction = self.predict(gathered, baseline.on_columns(columns), run)
        lacking = baseline.errors - prediction.errors.baseline
        table = baseline.table(prediction.errors.plus(lacking))
        scope = dataclasses.replace(prediction.sums.scope, n_terms=baseline.counts.shape[1])
        score = _score_of_table(table, _sums_of_counts(baseline, scope, run), run)
        return _residuals(score, table, prediction.without_topic.plus(lacking.sum()), run)

    def predict(
        self,
        gathered: Gathered,
        baseline: Baseline,
        run: Run,
        by_term: bool = False,
        keep_shares: bool = False,
    ) -> Prediction:
        """Predict documents that are in memory. Phrases must have been removed."""
        n_documents, scales = len(baseline.lengths), np.sqrt(baseline.weights)
        n_topics = max(batch.topics.whole.phi.shape[0] for batch in gathered.batches)
        if keep_shares:
            require_memory(24.0 * n_documents * n_topics, "theta")
        # Two rows: the squared residual, and the agreement ⟨w − np, f⟩.
        by_document, without_topic = np.zeros((2, n_documents)), np.zeros((2, n_topics))
        lengths, sums, details = scales * baseline.lengths, [], []
        by_span = defaultdict[tuple[int, int], list[EvidenceSums]](list)
        for batch in gathered.batches:
            topics, ids = batch.topics, batch.rows.ids
            batch_sums, found = self.kernel(topics, run).predictor.details(
                batch.rows,
                scales[ids],
                lengths[ids],
                baseline.frequencies,
                by_term,
                keep_shares,
                run,
            )
            totals = Margins.of(csr_of(batch.rows[:3], batch.rows.n_terms), run)
            sums.append(
                PredictiveSums(
                    _scope(batch),
                    **batch_sums,
                    given_terms=totals.totals,
                    n_words=float(totals.lengths.sum()),
                    n_capped=int(np.count_nonzero(scales[ids] < 1)),
                )
            )
            details.append(found)
            span = topics.place.span if topics.place else slice(0, topics.phi.shape[0])
            if found["evidence"]:
                by_span[span.start, span.stop].append((*found["evidence"], lengths[ids].sum()))
            for row, (of_documents, of_topics) in enumerate(
                (found["residuals"], found["agreements"])
            ):
                by_document[row, ids] = of_documents
                # Removing a topic of another slice does not change these documents' predictions.
                own = np.full(n_topics, of_documents.sum())
                own[span] = of_topics
                without_topic[row] += own

        errors = baseline.beside(*by_document)
        cross = errors.cross.sum() + baseline.factor * (by_document[1].sum() - without_topic[1])
        return Prediction(
            gathered,
            baseline,
            require_some(add_up(sums)),
            errors,
            SquaredErrors(without_topic[0], cross, np.full(n_topics, errors.baseline.sum())),
            [found["probabilities"] for found in details],
            np.sum([found["term_squares"] for found in details], axis=0),
            [found["shares"] for found in details],
            Evidence.of(by_span, n_topics),
        )

    def _waiting(self, batch: Batch, run: Run) -> _Waiting:
        words = batch.without_phrases(run)
        predictor, counts = self.kernel(words.topics, run).predictor, words.rows.tidy(run)
        margins = Margins.of(counts, run)
        given = margins if words is batch else Margins.of(batch.rows.tidy(run), run)
        rows = Rows.of(counts, batch.rows.name, batch.rows.ids)
        return _Waiting(predictor, rows, _scope(words), margins, given.totals)


def weight_of(score: Score) -> float:
    """Return a score's calibration, or 1 (no change) if the score is undefined."""
    return 1.0 if np.isnan(score.calibration) else score.calibration


def _scope(batch: Batch) -> Scope:
    n_topics = batch.topics.whole.phi.shape[0]
    return dataclasses.replace(Scope.of(batch), kind="predictive", n_topics=n_topics)


def _calibrated(errors: SquaredErrors[float]) -> tuple[float, float]:
    """Find the best calibration and its residual, which never exceeds b, even by rounding."""
    weight = best_weight(errors)
    return weight, min(errors.calibrated(weight), errors.baseline)


def _score_of_table(table: DocumentTable, sums: PredictiveSums, run: Run) -> Score:
    weight, residual = _calibrated(table.total_errors)
    note_cap(sums.n_capped, run.notes)
    return score_of(sums, run, weight, table.totals._replace(residual=residual))


def _residuals(
    score: Score, table: DocumentTable, without_topic: SquaredErrors[Floats], run: Run
) -> Residuals:
    weight = weight_of(score)
    return Residuals.of(score, table.calibrated(weight), without_topic.calibrated(weight), run)


def _sums_of_counts(baseline: Baseline, scope: Scope, run: Run) -> PredictiveSums:
    """Compute the sums that depend only on the counts, using a dummy model with one topic."""
    counts, n_terms = baseline.counts, baseline.counts.shape[1]
    phi, folds = np.full((1, n_terms), 1 / n_terms), np.zeros(n_terms, np.uint32)
    predictor, margins = core.Predictor(phi, folds, [1.0], STOPPING, run), Margins.of(counts, run)
    waiting = _Waiting(predictor, Rows.of(counts), scope, margins, margins.totals)
    return waiting.sums(baseline.weights, run)
