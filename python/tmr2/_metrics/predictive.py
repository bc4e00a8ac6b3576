"""Predictive R²: each fold of terms is predicted from the others. docs/method.md defines it."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import require_memory
from tmr2._base.run import Run
from tmr2._data.arrays import Floats, for_core
from tmr2._data.batch import STOPPING, Batch, Block, Topics, several_phis
from tmr2._data.folds import TermFolds
from tmr2._data.held import Held
from tmr2._data.rows import Rows, in_corpus_order
from tmr2._data.shares import normalize_rows, row_sums, with_data
from tmr2._metrics.excess import Excess
from tmr2._metrics.likelihood import LogLikelihood
from tmr2._metrics.metric import Metric, add_up, require_some
from tmr2._metrics.r_squared import SquareSums, score_of
from tmr2._metrics.residuals import Residuals, squared_predictions
from tmr2._metrics.score import Score
from tmr2._metrics.sums import Scope


class _Kernel(NamedTuple):
    predictor: core.Predictor
    folds: NDArray[np.uint32]


class _Prediction(NamedTuple):
    sums: SquareSums
    by_document: Floats
    without_topic: Floats

    def in_whole(self, block: Block | None) -> "_Prediction":
        """Without a topic of another group, these documents are predicted as before."""
        if block is None:
            return self
        without_topic = np.full(block.whole.phi.shape[0], self.by_document.sum())
        without_topic[block.span] = self.without_topic
        scope = dataclasses.replace(self.sums.scope, n_topics=len(without_topic))
        sums = dataclasses.replace(self.sums, scope=scope)
        return _Prediction(sums, self.by_document, without_topic)


class Explained(NamedTuple):
    residuals: Residuals
    by_term: Floats  # each term's squared residual, less its squared counts
    thetas: list[Floats]  # for each batch, the mean over the folds
    excess_terms: NDArray[np.int32]
    n_folds: int


class Predictive(Metric[_Kernel, SquareSums, Score]):
    def __init__(self, folds: TermFolds) -> None:
        super().__init__()
        self._folds = folds

    def prepare(self, topics: Topics, run: Run) -> _Kernel:
        folds, n_topics = self._folds.of(topics.terms), topics.phi.shape[0]
        n_folds = int(folds.max()) + 1
        require_memory(8.0 * n_folds * (n_topics + 8) ** 2, f"{n_folds:,} folds of terms")
        phi, alpha = for_core(topics.phi, "phi"), topics.prior.tolist()
        return _Kernel(core.Predictor(phi, folds, alpha, STOPPING, run), folds)

    def sums(self, batch: Batch, run: Run) -> SquareSums:
        return self._predict(batch, run)[0].sums

    def finish(self, sums: SquareSums, run: Run) -> Score:
        return score_of(sums, run)

    def residuals(self, held: Held, run: Run) -> Residuals:
        return _residuals(held, [self._predict(batch, run)[0] for batch in held.batches], run)

    def explain(self, held: Held, run: Run) -> Explained:
        """For batches whose topics can stand in one Φ."""
        first = held.batches[0].topics
        if any(batch.topics.whole is not first.whole for batch in held.batches):
            raise several_phis(first.terms)
        folds, likelihood = self.kernel(first, run).folds, LogLikelihood()
        predictions, by_term, thetas, excess_terms = [], np.zeros(len(folds)), [], []
        whole, n_folds = normalize_rows(first.whole.phi), int(folds.max()) + 1
        for batch in held.batches:
            phi = whole[batch.topics.block.span] if batch.topics.block else whole
            size = 16.0 * batch.rows.n_documents * phi.shape[0] * n_folds
            require_memory(size, "theta for each fold of terms")
            prediction, shares = self._predict(batch, run, keep_shares=True)
            predictions.append(prediction.in_whole(batch.topics.block))
            thetas.append(shares.mean(axis=1))
            counts = batch.rows.tidy(run)
            lengths, excesses = row_sums(counts), []
            for fold in range(n_folds):
                terms, theta = np.flatnonzero(folds == fold), shares[:, fold]
                observed = with_data(counts, counts.data * (folds[counts.indices] == fold))
                part = dataclasses.replace(batch, rows=Rows.of(observed), theta=theta)
                sums, excess = likelihood.sums_and_excess(part, lengths, run)
                by_term[terms] += squared_predictions(lengths[:, None] * theta, phi[:, terms], run)
                by_term -= 2 * sums.cross
                excesses.append(excess)
            excess_terms.append(Excess.over_folds(excesses).terms)
        residuals = _residuals(held, predictions, run)
        order = in_corpus_order(batch.rows.ids for batch in held.batches)
        return Explained(residuals, by_term, thetas, np.vstack(excess_terms)[order], n_folds)

    def _predict(
        self, batch: Batch, run: Run, keep_shares: bool = False
    ) -> tuple[_Prediction, Floats]:
        predictor = self.kernel(batch.topics, run).predictor
        sums, by_document, without_topic, shares = predictor.predict(batch.rows, keep_shares, run)
        scope = dataclasses.replace(Scope.of(batch), kind="predictive")
        return _Prediction(SquareSums(scope, **sums), by_document, without_topic), shares


def _residuals(held: Held, predictions: Sequence[_Prediction], run: Run) -> Residuals:
    score = score_of(require_some(add_up(found.sums for found in predictions)), run)
    by_document, without_topic = np.empty(held.counts.shape[0]), np.zeros(score.n_topics)
    for batch, found in zip(held.batches, predictions, strict=True):
        by_document[batch.rows.ids] = found.by_document
        without_topic[: len(found.without_topic)] += found.without_topic
    kept = np.flatnonzero(np.diff(held.counts.indptr)) if run.drop_empty else slice(None)
    return Residuals.of(score, held.counts[kept], by_document[kept], without_topic, run)
