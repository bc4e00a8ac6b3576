"""Cap each document's weight, so that no single document dominates a predictive score."""

import math

import numpy as np

from tmr2._base.notes import Notes
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.rows import Positions
from tmr2._tables.shares import row_sums, with_data

# A document may hold this share of the squared counts, or as much as this many average documents if
# that is more.
_SHARE, _N_AVERAGE = 0.01, 10


def cap_of(squares: Floats, uncapped: float = 0.0, n_documents: float = math.inf) -> float:
    """Find the largest m for which no min(q, m) exceeds the allowed share of their sum.

    ``squares`` has q for some documents, and ``uncapped`` is the sum of q over other documents that
    are known to lie below the cap. Without ``n_documents``, the result is a lower bound on the cap
    of any larger corpus.
    """
    share = max(_SHARE, _N_AVERAGE / max(n_documents, 1))
    # If the j largest are capped, then m = share · (rest + j m). The true j gives the least m.
    rests = np.cumsum(np.append(uncapped, np.sort(squares)))[::-1]
    room = 1 - share * np.arange(len(rests))
    return float((share * rests[room > 0] / room[room > 0]).min())


def weights_under(cap: float, squares: Floats) -> Floats:
    return np.divide(cap, squares, out=np.ones(len(squares)), where=squares > cap)


def cap_among(squares: Floats) -> float:
    """Find the cap of a whole corpus."""
    return cap_of(squares, n_documents=int(np.count_nonzero(squares)))


def weights_of(squares: Floats) -> Floats:
    """Return the weight min(1, m / q) of each document of a whole corpus."""
    return weights_under(cap_among(squares), squares)


def weights_of_copies(copy_of: Positions) -> Floats:
    """Weight the documents in each set of duplicates, so that no set exceeds the allowed share."""
    most = max(_SHARE * len(copy_of), _N_AVERAGE)
    return np.minimum(most / np.bincount(copy_of), 1.0)[copy_of]


def squares_of(counts: Csr) -> Floats:
    return row_sums(with_data(counts, np.square(counts.data, dtype=np.float64)))


def weighted(counts: Csr, weights: Floats) -> Csr:
    """Scale each document, so that its squared errors get this weight."""
    if (weights == 1).all():
        return counts
    return with_data(counts, counts.data * np.repeat(np.sqrt(weights), np.diff(counts.indptr)))


def capped(counts: Csr) -> Csr:
    return weighted(counts, weights_of(squares_of(counts)))


def note_cap(n_capped: int, notes: Notes) -> None:
    if n_capped:
        notes.add("capped-documents", n_documents=n_capped)
