"""Predictive R²: each fold of terms is predicted from the others. docs/method.md defines it."""

import dataclasses
import reprlib
import zlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.arguments import random_seed, require_memory, whole_number
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import STOPPING, Batch, Gathered, Topics, weak_prior
from tmr2._metrics.metric import Metric, Scope, add_up, require_some
from tmr2._metrics.r_squared import RSquared, SquareSums, score_of, spread_factor
from tmr2._metrics.residuals import DocumentTable, Margins, Residuals, SquaredErrors, best_weight
from tmr2._metrics.score import Score
from tmr2._tables.arrays import Csr, Floats, as_numbers, for_core
from tmr2._tables.labels import Labels, as_labels, positions, require_distinct, unless_default
from tmr2._tables.rows import Rows
from tmr2._tables.shares import proportions, row_sums

N_TERM_FOLDS = 5


class TermFolds:
    """A number of folds with a seed, or the user's fold for each term."""

    def __init__(self, given: Any = N_TERM_FOLDS, seed: object = 0) -> None:
        self.seed, self._labels = random_seed(seed), None
        self._given: int | NDArray[np.number]
        if not np.iterable(given):
            self._given = whole_number("term_folds", given, least=2)
            return
        if hasattr(given, "keys"):  # a dict or a Series
            self._labels = unless_default(as_labels(given.keys()))
        folds = as_numbers(
            list(given.values()) if isinstance(given, Mapping) else given, "term_folds"
        )
        is_whole = np.isfinite(folds).all() and (folds == np.floor(folds)).all()
        if folds.ndim != 1 or not is_whole or len(np.unique(folds)) < 2:
            raise InputError(
                "term_folds must be a number of folds, or give each term a whole number, not all "
                f"the same; it is {reprlib.repr(given)}."
            )
        self._given = folds

    def count(self, terms: Terms) -> int:
        return int(self.of(terms).max()) + 1

    def of(self, terms: Terms) -> NDArray[np.uint32]:
        """The fold of each term. Folds with terms are numbered from 0."""
        folds: NDArray[np.number]
        if isinstance(self._given, int):
            folds = _hashes(terms.texts, self.seed) % np.uint64(self._given)
        elif self._labels:
            folds = self._given[_places(terms.texts, self._labels)]
        elif len(folds := self._given) != terms.n_terms:
            raise InputError(
                f"term_folds covers {len(folds):,} terms, but the model has {terms.n_terms:,}."
            )
        return np.unique(folds, return_inverse=True)[1].astype(np.uint32)


def _places(texts: Labels, labels: Labels) -> NDArray[np.intp]:
    require_distinct(labels, "term_folds")
    places = positions(texts, labels)
    if places.min() < 0:
        raise InputError(f"term_folds has no fold for the model's term {texts[places.argmin()]!r}.")
    return places


def _hashes(texts: Labels, seed: int) -> NDArray[np.uint64]:
    """A hash of each term. Users' results depend on these values, so they must never change."""
    checksums = [zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in texts]
    return _mix(np.array(checksums, np.uint64) ^ _mix(np.array([seed], np.uint64)))


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One step of SplitMix64, since checksums of similar texts are related."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))


@dataclasses.dataclass(frozen=True)
class PredictiveSums(SquareSums):
    """The sums of predictive R², with a residual that is not yet calibrated.

    In the comments, f is a document's prediction.
    """

    overlap: float  # Σ ⟨w, f⟩
    weighted_predictions: Floats  # Σ n·f
    given_terms: Floats  # Σ w, with the phrases

    @property
    def term_totals(self) -> Floats:
        return self.given_terms

    def errors(self, factor: float) -> SquaredErrors[float]:
        plain = self.with_frequencies(self.weighted_terms - self.weighted_predictions)
        cross = self.squared_counts - self.overlap - plain
        return SquaredErrors(self.residual, factor * cross, factor * self.no_topic_residual)


class Prediction(NamedTuple):
    """The predictive errors of a corpus in memory, in total, by document and by topic."""

    documents: Gathered  # as they were predicted, without phrases
    sums: PredictiveSums
    errors: SquaredErrors[Floats]  # for each document, empty or not
    without_topic: SquaredErrors[Floats]  # their sums, with each topic left out in turn
    # These are empty unless they were asked for.
    probabilities: list[Floats]  # for each batch, θΦ at the entries of its counts
    term_squares: Floats  # Σ f², for each term
    shares: list[Floats]  # for each batch, the mean Θ over the folds of terms


class _Kernel(NamedTuple):
    predictor: core.Predictor
    folds: NDArray[np.uint32]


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
        words = batch.without_phrases(run)
        sums = self.kernel(words.topics, run).predictor.sums(words.rows, run)
        given = core.margins(batch.rows, run)[1][:, 0]
        return PredictiveSums(_scope(words), **sums, given_terms=given)

    def finish(self, sums: PredictiveSums, run: Run) -> Score:
        errors = sums.errors(spread_factor("predictive", sums.count_documents(run)))
        return _calibrated_score(sums, errors, run)

    def residuals(self, gathered: Gathered, run: Run) -> Residuals:
        return self.residuals_from(self.predict(gathered, run), gathered.counts, run)

    def residuals_from(self, prediction: Prediction, counts: Csr, run: Run) -> Residuals:
        score = self.finish(prediction.sums, run)
        table, weight = _table(counts, prediction.errors, run), weight_of(score)
        without_topic = prediction.without_topic.calibrated(weight)
        return Residuals.of(score, table.calibrated(weight), without_topic, run)

    def residuals_within(self, gathered: Gathered, whole: Csr, run: Run) -> Residuals:
        """Find the residuals of the ``whole`` counts, of which the model has only some columns.

        The others are predicted as by a model with no topics, and the model shares out the rest of
        each document's length. So models with different vocabularies are scored on the same words.
        """
        sums = _sums_of_counts(whole, run)
        factor = spread_factor("predictive", sums.count_documents(run))
        lengths = row_sums(whole) * (gathered.counts.sum() / (sums.n_tokens or 1))
        prediction = self._predict(gathered, lengths, factor, run)
        baseline = no_topic_errors(whole, row_sums(whole), factor).baseline
        lacking = baseline - prediction.errors.baseline
        errors = SquaredErrors(
            prediction.errors.model + lacking, prediction.errors.cross + lacking, baseline
        )

        table = _table(whole, errors, run)
        scope = dataclasses.replace(prediction.sums.scope, n_terms=whole.shape[1])
        score = _calibrated_score(dataclasses.replace(sums, scope=scope), table.total_errors, run)
        weight = weight_of(score)
        without_topic = prediction.without_topic.calibrated(weight) + lacking.sum()
        return Residuals.of(score, table.calibrated(weight), without_topic, run)

    def predict(
        self, gathered: Gathered, run: Run, by_term: bool = False, keep_shares: bool = False
    ) -> Prediction:
        if keep_shares:
            n_shares = gathered.counts.shape[0] * gathered.shared_topics().phi.shape[0]
            require_memory(24.0 * n_shares, "theta")
        lengths = row_sums(gathered.counts)
        n_documents = np.count_nonzero(lengths) if run.drop_empty else len(lengths)
        factor = spread_factor("predictive", int(n_documents))
        return self._predict(gathered, lengths, factor, run, by_term, keep_shares)

    def _predict(
        self,
        gathered: Gathered,
        lengths: Floats,
        factor: float,
        run: Run,
        by_term: bool = False,
        keep_shares: bool = False,
    ) -> Prediction:
        frequencies = frequencies_of(gathered.counts)
        n_topics = max(batch.topics.whole.phi.shape[0] for batch in gathered.batches)
        # Two rows: the squared residual, and the agreement ⟨w − np, f⟩.
        by_document, without_topic = np.zeros((2, len(lengths))), np.zeros((2, n_topics))
        sums, details = [], []
        for batch in gathered.batches:
            topics, ids = batch.topics, batch.rows.ids
            batch_sums, found = self.kernel(topics, run).predictor.details(
                batch.rows, lengths[ids], frequencies, by_term, keep_shares, run
            )
            sums.append(
                PredictiveSums(_scope(batch), **batch_sums, given_terms=batch_sums["terms"])
            )
            details.append(found)
            span = topics.group.span if topics.group else slice(topics.phi.shape[0])
            for row, (of_documents, of_topics) in enumerate(
                (found["residuals"], found["agreements"])
            ):
                by_document[row, ids] = of_documents
                # Without a topic of another group, these documents are predicted as before.
                own = np.full(n_topics, of_documents.sum())
                own[span] = of_topics
                without_topic[row] += own

        plain = no_topic_errors(gathered.counts, lengths, factor)
        baselines = np.full(n_topics, plain.baseline.sum())
        return Prediction(
            gathered,
            require_some(add_up(sums)),
            SquaredErrors(by_document[0], plain.cross - factor * by_document[1], plain.baseline),
            SquaredErrors(
                without_topic[0], plain.cross.sum() - factor * without_topic[1], baselines
            ),
            [found["probabilities"] for found in details],
            np.sum([found["term_squares"] for found in details], axis=0),
            [found["shares"] for found in details],
        )


def weight_of(score: Score) -> float:
    """A score's calibration. Where the score is undefined it is 1, which changes no prediction."""
    return 1.0 if np.isnan(score.calibration) else score.calibration


def _scope(batch: Batch) -> Scope:
    n_topics = batch.topics.whole.phi.shape[0]
    return dataclasses.replace(Scope.of(batch), kind="predictive", n_topics=n_topics)


def _calibrated_score(sums: SquareSums, errors: SquaredErrors[float], run: Run) -> Score:
    weight = best_weight(errors)
    residual = min(errors.calibrated(weight), errors.baseline)  # also after rounding
    return score_of(dataclasses.replace(sums, residual=residual), run, weight)


def frequencies_of(counts: Csr) -> Floats:
    return proportions(np.asarray(counts.sum(axis=0), dtype=np.float64))


class NoTopicErrors(NamedTuple):
    cross: Floats  # c ⟨w − np, w⟩, which less c times the agreement is x
    baseline: Floats  # b


def no_topic_errors(counts: Csr, lengths: Floats, factor: float) -> NoTopicErrors:
    frequencies = frequencies_of(counts)
    squares, overlaps = row_sums(counts.power(2)), lengths * (counts @ frequencies)
    baseline = squares - 2 * overlaps + np.square(lengths) * np.square(frequencies).sum()
    return NoTopicErrors(factor * (squares - overlaps), factor * baseline)


def _table(counts: Csr, errors: SquaredErrors[Floats], run: Run) -> DocumentTable:
    """The table of the documents that count, not yet calibrated."""
    kept = np.flatnonzero(np.diff(counts.indptr)) if run.drop_empty else slice(None)
    counts = counts[kept]
    factor, residual = spread_factor("predictive", counts.shape[0]), errors.model[kept]
    table = DocumentTable.of(counts, Margins.of(counts, run), residual, factor)
    return dataclasses.replace(table, cross=errors.cross[kept])


def _sums_of_counts(counts: Csr, run: Run) -> SquareSums:
    """The sums that depend on the counts alone. Any model finds them, so one topic serves."""
    n_documents, n_terms = counts.shape
    topics = Topics(Terms(None, n_terms), np.full((1, n_terms), 1 / n_terms))
    return RSquared().sums(Batch(Rows.of(counts), np.ones((n_documents, 1)), topics, "stored"), run)
