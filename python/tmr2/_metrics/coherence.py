"""How often a topic's top terms occur in the same documents."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._data.arrays import Csr, Floats

N_TOP_TERMS = 10
_N_COHERENCE_TERMS = 5


class Coherence(NamedTuple):
    top_terms: list[NDArray[np.intp]]
    probabilistic: Floats
    npmi: Floats


def coherence_of(counts: Csr, phi: Floats) -> Coherence:
    """For each topic. It is NaN where no pair of top terms can be judged."""
    presence = (counts > 0).tocsc().astype(np.float64)
    top_terms = [_top_terms(topic) for topic in phi]
    probabilistic, npmi = np.empty(len(phi)), np.empty(len(phi))
    for topic, terms in enumerate(top_terms):
        columns = presence[:, terms].toarray()
        joint = columns.T @ columns / counts.shape[0]
        first, second = np.triu_indices(len(terms), 1)
        both, p_first, p_second = joint[first, second], joint[first, first], joint[second, second]
        with np.errstate(divide="ignore", invalid="ignore"):
            lift = both / p_first - p_second
            pair_npmi = np.log(both / (p_first * p_second)) / -np.log(both)
        # The limits of NPMI, for terms that never meet and for terms in every document.
        pair_npmi = np.select([both == 0, both == 1], [-1.0, 1.0], pair_npmi)
        probabilistic[topic] = _mean(lift[(second < _N_COHERENCE_TERMS) & (p_first > 0)])
        npmi[topic] = _mean(pair_npmi[p_first * p_second > 0])
    return Coherence(top_terms, probabilistic, npmi)


def _top_terms(topic: Floats) -> NDArray[np.intp]:
    """The most probable terms; of equal ones, the earlier column comes first."""
    n_top = min(N_TOP_TERMS, len(topic))
    least = np.partition(topic, -n_top)[-n_top]
    candidates = np.flatnonzero((topic >= least) & (topic > 0))
    return candidates[np.argsort(-topic[candidates], kind="stable")[:n_top]]


def _mean(values: Floats) -> float:
    return float(values.mean()) if len(values) else np.nan
