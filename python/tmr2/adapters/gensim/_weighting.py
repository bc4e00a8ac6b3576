"""gensim's weightings, such as ``tfidf[corpus]``, and the signs that a model was trained on one."""

import copy
import functools
from typing import Any

import numpy as np
from gensim import interfaces, models, utils
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._data.arrays import Csr, Floats
from tmr2._data.shares import row_sums
from tmr2._data.weighting import NOT_LINEAR, Weighting
from tmr2._models.subclasses import own_method
from tmr2.adapters.gensim._bags import bags_of
from tmr2.adapters.gensim._dictionary import KeptDictionary, Training

# Each class, with the attribute that has a weight for each term.
_WEIGHTS = {models.TfidfModel: "idfs", models.LogEntropyModel: "entr", models.NormModel: None}
# How much more of the rarer half of the tokens a model has than its dictionary. On news, counts
# give 0.7 to 1.2, and TF-IDF 1.3 to 5. Documents of the usual weight ask for more evidence.
_UNWEIGHTED, _WEIGHTED, _SURELY_WEIGHTED = 1.15, 1.25, 1.45


def unwrapped(corpus: Any) -> tuple[object, list[Any]]:
    """The counts inside ``tfidf[corpus]``, and the steps that weight them, in their order."""
    steps: list[Any] = []
    while isinstance(corpus, interfaces.TransformedCorpus) and _is_known(corpus.obj):
        steps, corpus = [corpus.obj, *steps], corpus.corpus
    return corpus, steps


def checked_step(tfidf: Any) -> Any:
    if not _is_known(tfidf) or not all(map(functools.partial(getattr, tfidf), _attributes(tfidf))):
        raise InputError("tfidf must be the fitted TfidfModel or LogEntropyModel used in training.")
    return tfidf


def weighting_of(steps: list[Any], n_terms: int, counts: Floats | None) -> Weighting:
    weights = np.ones(n_terms)
    for step in steps:
        for name in _attributes(step):
            weights *= [getattr(step, name).get(at, 0.0) for at in range(n_terms)]
    weights[weights <= 1e-12] = 0  # which gensim drops
    frequencies = None if counts is None else counts / counts.sum()
    is_linear = not any(map(_flattens_repeats, steps))
    return Weighting(weights, functools.partial(_weigh, steps), frequencies, is_linear)


def remark_on(weighting: Weighting, first: Csr, notes: Notes) -> None:
    notes.add("The weights of the terms were undone, so the model is scored on raw counts.")
    if not weighting.is_linear:
        notes.add(NOT_LINEAR)
    lost = first.data[weighting.weights[first.indices] == 0].sum()
    if weighting.frequencies is None and lost > 0.01 * first.data.sum():
        notes.warn(
            "Some common terms have no weight, so the model predicts none of them and R² is too "
            "low. Train it with a Dictionary as id2word, which has their frequencies."
        )


def was_weighted(dictionary: KeptDictionary | None, training: Training, first: Csr) -> bool | None:
    """Whether rare terms counted for more in training than in the text. ``None`` is for unknown."""
    if not training.totals.sum() > 0:
        return None
    weight = training.totals.sum() / training.n_documents if training.n_documents else np.nan
    if dictionary and dictionary.counts is not None and dictionary.document_counts is not None:
        counts, document_counts = dictionary.counts, dictionary.document_counts
        is_usual = 2 / 3 < weight * dictionary.n_documents / counts.sum() < 3 / 2
        tilt = _tilt(training.totals, counts, document_counts)
        if tilt > (_SURELY_WEIGHTED if is_usual else _WEIGHTED):
            return True
        # Where all terms are about as common, the idf changes too little to be seen.
        idf = np.log((dictionary.n_documents + 1) / np.maximum(document_counts, 1))
        would_show = _tilt(counts * idf, counts, document_counts) > _SURELY_WEIGHTED
        return False if tilt < _UNWEIGHTED and would_show else None
    # A document of unit length, as TF-IDF makes it, weighs a little under the root of its terms.
    length, root = row_sums(first).mean(), np.sqrt(np.diff(first.indptr)).mean()
    if root / 2 < weight < 1.2 * root and 2 * weight < length:
        return True
    return False if 0.8 * length < weight < 1.25 * length and length > 2 * root else None


def _tilt(totals: Floats, counts: Floats, document_counts: Floats) -> float:
    order = np.argsort(-document_counts, kind="stable")
    n_common = int(np.searchsorted(np.cumsum(counts[order]), counts.sum() / 2))
    common, rare = order[:n_common], order[n_common:]
    if n_common < 5 or not totals[common].sum():
        return np.nan
    odds, plain_odds = (each[rare].sum() / each[common].sum() for each in (totals, counts))
    return float(odds / plain_odds)


def _is_known(step: object) -> bool:
    return isinstance(step, tuple(_WEIGHTS)) and not own_method(step, "gensim", "__getitem__")


def _attributes(step: object) -> list[str]:
    return [name for cls, name in _WEIGHTS.items() if name and isinstance(step, cls)]


def _flattens_repeats(step: Any) -> bool:
    local = getattr(step, "wlocal", utils.identity)
    is_linear = np.allclose(np.diff(local(np.array([1.0, 2.0, 3.0])), 2, prepend=0), 0)
    return isinstance(step, models.LogEntropyModel) or not is_linear


def _weigh(steps: list[Any], counts: Csr) -> Csr:
    twins = list(map(copy.copy, steps))  # a TfidfModel changes itself as it is used
    indices, data, indptr = list[int](), list[float](), [0]
    for bag in bags_of(counts):
        for step in twins:
            bag = step[bag] if bag else bag
        indices += [term for term, _ in bag]
        data += [weight for _, weight in bag]
        indptr.append(len(data))
    return sparse.csr_array((np.array(data), np.array(indices, int), indptr), shape=counts.shape)
