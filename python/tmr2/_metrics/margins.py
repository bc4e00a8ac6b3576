"""The sums of a count matrix along each of its sides."""

from typing import NamedTuple, Self

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._data.arrays import Csr, Floats
from tmr2._data.rows import Rows


class Margins(NamedTuple):
    lengths: Floats  # n
    document_squares: Floats  # ‖w‖²
    totals: Floats  # Σ w, for each term
    term_squares: Floats  # Σ w²
    weighted_totals: Floats  # Σ n·w

    @classmethod
    def of(cls, counts: Csr, run: Run) -> Self:
        by_document, by_term = core.margins(Rows.of(counts), run)
        return cls(*by_document.T.copy(), *by_term.T.copy())
