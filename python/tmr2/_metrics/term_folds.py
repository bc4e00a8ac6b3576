"""Assign each term to a fold, in the same way for every model."""

import reprlib
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.arguments import random_seed, whole_number
from tmr2._base.errors import InputError
from tmr2._corpus.terms import Terms
from tmr2._tables.arrays import as_numbers
from tmr2._tables.labels import Labels, as_labels, positions, require_distinct, unless_default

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
                "term_folds must be a number of folds, or an integer for each term with at least "
                f"two different values, not {reprlib.repr(given)}."
            )
        self._given = folds

    def count(self, terms: Terms) -> int:
        return int(self.of(terms).max()) + 1

    def of(self, terms: Terms) -> NDArray[np.uint32]:
        """Return the fold of each term. Non-empty folds are numbered from 0."""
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
    """Hash each term. Users' results depend on these values, so they must never change."""
    checksums = [zlib.crc32(text.encode("utf-8", "surrogatepass")) for text in texts]
    return _mix(np.array(checksums, np.uint64) ^ _mix(np.array([seed], np.uint64)))


def _mix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Apply one step of SplitMix64, because the checksums of similar texts are correlated."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
