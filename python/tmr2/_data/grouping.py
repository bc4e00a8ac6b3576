"""Numbers the groups of documents by their labels."""

import contextlib
import reprlib
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes

if TYPE_CHECKING:
    from pandas import Index, Series


def numbered_groups(values: "Series[Any]", notes: Notes) -> tuple[NDArray[np.intp], "Index"]:
    """In the order of the labels, if they have one. Missing labels are a group too."""
    import pandas as pd

    if values.dtype == object and not all(map(pd.api.types.is_hashable, values)):
        raise InputError(
            f"groups must have one label for each document, not {reprlib.repr(values.tolist())}."
        )
    numbers, labels = pd.factorize(values, use_na_sentinel=False)
    with contextlib.suppress(TypeError):
        numbers, labels = pd.factorize(values, sort=True, use_na_sentinel=False)
    index: Index = pd.Index(labels, name="group" if values.name is None else values.name)
    with contextlib.suppress(UnicodeEncodeError):  # Arrow's strings lack lone surrogates
        index = index.infer_objects()
    _warn_of_twins(index, notes)
    return numbers, index


def _warn_of_twins(labels: Iterable[object], notes: Notes) -> None:
    """They stay apart, since ids may well differ in nothing but case."""
    first_spelling: dict[str, object] = {}
    for label in labels:
        spelling = " ".join(unicodedata.normalize("NFKC", str(label)).casefold().split())
        spelling = spelling.rstrip(".,;:")
        if (twin := first_spelling.setdefault(spelling, label)) is not label:
            notes.warn(
                f"The groups {twin!a} and {label!a} differ only in how they are written, and were "
                "kept apart. If they are one, write their labels alike."
            )
            return
