from collections.abc import Iterator, Sequence
from typing import Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from tmr2._base.run import Run
from tmr2._tables.arrays import Floats, SparseRows
from tmr2._tables.rows import Rows

__all__ = [
    "Fitting",
    "Inference",
    "Predictor",
    "TermProbabilities",
    "Topics",
    "WordCounter",
    "__version__",
    "available_cores",
    "available_memory",
    "count_entries",
    "draw_counts",
    "draw_lengths",
    "draw_model",
    "excesses",
    "instruction_sets",
    "is_tidy",
    "likeliest_tokens",
    "margins",
    "pivot_bounds",
    "read_bags",
    "read_cells",
    "shared_windows",
    "split_tokens",
    "term_squares",
    "tidy",
    "together",
    "usage",
]
__version__: str

_Csr: TypeAlias = tuple[NDArray[np.number], NDArray[np.integer], NDArray[np.int64]]
_Matrix: TypeAlias = Floats | SparseRows
# The maximum number of iterations, the tolerance and ε.
_Stopping: TypeAlias = tuple[int, float, float]

@type_check_only
class _Sums(TypedDict):
    n_empty: int
    n_unpredicted: int
    fractional: bool
    terms: Floats

@type_check_only
class _SquareSums(_Sums):
    repeated: bool
    residual: float
    squared_counts: float
    squared_lengths: float
    noise: float
    lone_tokens: float
    weighted_terms: Floats

@type_check_only
class _PredictiveSums(_SquareSums):
    overlap: float
    weighted_predictions: Floats

@type_check_only
class _Details(TypedDict):
    residuals: tuple[Floats, Floats]
    agreements: tuple[Floats, Floats]
    probabilities: Floats
    term_squares: Floats
    evidence: tuple[Floats, Floats] | None
    shares: Floats

class _LogSums(_Sums):
    log_coefficients: float
    log_probabilities: float
    impossible_tokens: float
    cross: Floats

@final
class Topics:
    def __new__(cls, phi: _Matrix, call: Run) -> Self: ...
    def sums(self, rows: Rows, theta: _Matrix, call: Run) -> _SquareSums: ...
    def has_lists(self) -> bool: ...
    def gram(self, call: Run) -> Floats: ...
    def residuals(self, rows: Rows, theta: _Matrix, call: Run) -> tuple[Floats, Floats]: ...

@final
class TermProbabilities:
    def __new__(cls, phi: _Matrix, call: Run) -> Self: ...
    def sums(self, rows: Rows, theta: _Matrix, call: Run) -> _LogSums: ...
    def sums_and_excesses(
        self, rows: Rows, theta: _Matrix, lengths: Floats, n_terms: int, call: Run
    ) -> tuple[_LogSums, NDArray[np.int32], Floats]: ...

@final
class Fitting:
    def __new__(cls, rows: Rows, theta: SparseRows, width: int, call: Run) -> Self: ...
    def sweep(self, admits: bool, call: Run) -> None: ...
    def split(self, seed: int, call: Run) -> None: ...
    def merge(self, n_topics: int, call: Run) -> None: ...
    def by_term(self, call: Run) -> _Csr: ...
    def by_document(self, call: Run) -> _Csr: ...

@final
class Inference:
    def __new__(
        cls, weights: _Matrix, alpha: Sequence[float], stopping: _Stopping, call: Run
    ) -> Self: ...
    def infer(self, rows: Rows, call: Run) -> Floats: ...

@final
class Predictor:
    def __new__(
        cls,
        phi: _Matrix,
        folds: NDArray[np.uint32],
        alpha: Sequence[float],
        stopping: _Stopping,
        call: Run,
    ) -> Self: ...
    def sums(self, rows: Rows, scales: Floats, call: Run) -> _PredictiveSums: ...
    def details(
        self,
        rows: Rows,
        scales: Floats,
        lengths: Floats,
        frequencies: Floats,
        by_term: bool,
        keep_shares: bool,
        call: Run,
    ) -> tuple[_PredictiveSums, _Details]: ...

@final
class WordCounter:
    def __new__(
        cls,
        vocabulary: Sequence[str],
        word_characters: Sequence[tuple[int, int]],
        stop_words: Sequence[str],
        n_words: tuple[int, int],
        call: Run,
    ) -> Self: ...
    def count(self, texts: Sequence[str], call: Run) -> tuple[_Csr, Floats, NDArray[np.uint8]]: ...

def available_cores() -> int: ...
def available_memory() -> int: ...
def instruction_sets() -> list[str]: ...
def is_tidy(rows: Rows, call: Run) -> bool: ...
def tidy(rows: Rows, call: Run) -> _Csr: ...
def likeliest_tokens(by_term: Rows, theta: _Matrix, n_steps: int, call: Run) -> _Csr: ...
def excesses(
    rows: Rows, probabilities: Floats, lengths: Floats, n_terms: int, call: Run
) -> tuple[NDArray[np.int32], Floats]: ...
def margins(rows: Rows, call: Run) -> list[Floats]: ...
def pivot_bounds(
    documents: Floats, estimates: Floats, draws: NDArray[np.int64], n_beyond: int, call: Run
) -> Floats: ...
def shared_windows(
    tokens: NDArray[np.uint32],
    lengths: Sequence[int],
    pairs: NDArray[np.uint32],
    width: int,
    call: Run,
) -> Floats: ...
def term_squares(tokens: Floats, phi: Floats, call: Run) -> Floats: ...
def together(rows: Rows, sets: NDArray[np.int64], call: Run) -> Floats: ...
def usage(
    theta: _Matrix, figures: Floats, call: Run
) -> tuple[NDArray[np.int64], Floats, NDArray[np.int64]]: ...
def split_tokens(rows: Rows, seed: int, call: Run) -> list[_Csr]: ...
def read_bags(
    documents: Iterator[object], first_row: int, max_documents: int, max_entries: int
) -> _Csr: ...
def read_cells(
    text: str, delimiter: str, mark: str | None, is_label: Sequence[bool], call: Run
) -> tuple[Floats, list[str]] | None: ...
def count_entries(text: bytes, start: int, n_indices: int, n_values: int, call: Run) -> int: ...
def draw_model(
    alpha: Floats, beta: Floats, n_documents: int, seed: int, call: Run
) -> tuple[Floats, Floats]: ...
def draw_lengths(mean: float, n_documents: int, seed: int, call: Run) -> NDArray[np.uint32]: ...
def draw_counts(
    theta: Floats,
    phi: Floats,
    lengths: NDArray[np.uint32],
    concentration: float | None,
    seed: int,
    call: Run,
) -> _Csr: ...
