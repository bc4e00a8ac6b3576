"""The baseline: the model with no topics, against which predictions are measured."""

import dataclasses
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base.run import Run
from tmr2._metrics.cap import cap_among, squares_of, weighted, weights_of, weights_under
from tmr2._metrics.r_squared import spread_factor
from tmr2._metrics.residuals import DocumentTable, Margins, SquaredErrors, noise_of
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Positions
from tmr2._tables.shares import proportions, row_sums


def frequencies_of(counts: Csr) -> Floats:
    return proportions(_totals(counts))


def _totals(counts: Csr) -> Floats:
    return np.asarray(counts.sum(axis=0), dtype=np.float64)


class AcrossSplits(NamedTuple):
    """The data that gives a document the same weight in all splits of one call."""

    tested: Positions  # the rows that any split tests
    copy_weights: Floats  # per document; below 1 only in a large set of duplicates


@dataclasses.dataclass(frozen=True)
class Baseline:
    """Test documents with their weights, and the prediction n p of each."""

    counts: Csr  # tidy, and not scaled
    lengths: Floats  # n
    weights: Floats  # under the cap
    frequencies: Floats  # p
    mean: Floats  # the centre of the sums of squares
    factor: float  # c
    rows: Positions  # the documents that are scored
    is_of_training: bool = False  # whether p is that of training documents

    @classmethod
    def of_unseen(cls, counts: Csr, run: Run) -> Self:
        """Take p and the mean from the test documents, because there are no training documents."""
        weights = weights_of(Margins.of(counts, run).document_squares)
        rows = np.flatnonzero(are_scored(counts, run))
        totals, factor = _totals(weighted(counts, weights)), spread_factor("predictive", len(rows))
        mean = totals / max(len(rows), 1)
        return cls(counts, row_sums(counts), weights, proportions(totals), mean, factor, rows)

    @classmethod
    def of_split(
        cls,
        counts: Csr,
        corpus: Csr,
        split: tuple[Positions, Positions],
        shared: AcrossSplits,
        run: Run,
    ) -> Self:
        """Take p from the training rows of a corpus, and the mean from all of its rows.

        ``counts`` are those of the test rows.
        """
        (train, test), squares = split, squares_of(corpus)
        # If only a part of the corpus is tested, the cap must also hold within that part.
        cap = min(cap_among(squares), cap_among(squares[shared.tested]))
        scaled = weighted(corpus, shared.copy_weights * weights_under(cap, squares))
        return cls(
            counts,
            row_sums(counts),
            shared.copy_weights[test] * weights_under(cap, squares_of(counts)),
            frequencies_of(scaled[train]),
            _totals(scaled) / max(int(are_scored(corpus, run).sum()), 1),
            factor=1.0,
            rows=np.flatnonzero(are_scored(counts, run)),
            is_of_training=True,
        )

    def of_rows(self, rows: Positions) -> Self:
        """Restrict the baseline to some test documents, all of which are scored."""
        kept = {name: getattr(self, name)[rows] for name in ("counts", "lengths", "weights")}
        return dataclasses.replace(self, **kept, rows=np.arange(len(rows)))

    def on_columns(self, columns: Positions) -> Self:
        """Restrict the baseline to some terms, and scale each length by those terms' share."""
        frequencies = self.frequencies[columns]
        return dataclasses.replace(
            self,
            counts=self.counts[:, columns],
            lengths=self.lengths * frequencies.sum(),
            frequencies=proportions(frequencies),
            mean=self.mean[columns],
        )

    @property
    def errors(self) -> Floats:
        """Each document's squared error under the baseline, b."""
        return self.beside(self._squares, np.zeros(len(self.lengths))).baseline

    def beside(self, residuals: Floats, agreements: Floats) -> SquaredErrors[Floats]:
        """Complete a model's errors from each document's weighted ‖w − f‖² and ⟨w − np, f⟩."""
        squares, overlaps, weights = self._squares, self._overlaps, self.factor * self.weights
        plain = np.square(self.lengths) * np.square(self.frequencies).sum()
        cross = weights * (squares - overlaps) - self.factor * agreements
        return SquaredErrors(residuals, cross, weights * (squares - 2 * overlaps + plain))

    def table(self, errors: SquaredErrors[Floats]) -> DocumentTable:
        """Tabulate a model's uncalibrated errors for the documents that are scored."""
        weights, squares = self.weights, self._squares
        overlaps = np.sqrt(weights) * (self.counts @ self.mean)
        spread = weights * squares - 2 * overlaps + np.square(self.mean).sum()
        columns = {
            "length": self.lengths,
            "residual": errors.model,
            "spread": self.factor * np.maximum(spread, 0.0),
            "baseline": np.maximum(errors.baseline, 0.0),
            "noise": weights * noise_of(self.lengths, squares, np.square(self.frequencies).sum()),
            "uncalibrated": errors.model,
            "cross": errors.cross,
            "weight": weights,
            "squares": weights * squares,
        }
        return DocumentTable(**{name: column[self.rows] for name, column in columns.items()})

    @cached_property
    def _squares(self) -> Floats:
        return squares_of(self.counts)

    @cached_property
    def _overlaps(self) -> Floats:
        return np.asarray(self.lengths * (self.counts @ self.frequencies))


def are_scored(counts: Csr, run: Run) -> NDArray[np.bool_]:
    """Mark the documents to score: all of them or, with ``drop_empty``, those that have words."""
    return np.asarray((np.diff(counts.indptr) > 0) | (not run.drop_empty))
