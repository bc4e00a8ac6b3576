"""Excerpts from the user's texts, for a report that was asked to quote them."""

import reprlib
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._report.text import shortened
from tmr2._tables.foreign import is_missing
from tmr2._tables.per_document import DiagnosedDocuments

if TYPE_CHECKING:
    from pandas import Index, Series

_LENGTH = 200


class Excerpts(NamedTuple):
    texts: "Series[Any] | None"  # the scored documents' texts, by label

    @classmethod
    def of(cls, texts: object, documents: DiagnosedDocuments, labels: "Index") -> Self:
        if texts is None:
            return cls(None)
        rows, values = documents.pair(texts, "texts", Notes())
        for text in values:
            if isinstance(text, bytes) or not (np.iterable(text) or is_missing(text)):
                raise InputError(f"texts must be strings or token lists, not {reprlib.repr(text)}.")
        return cls(values.set_axis(labels[rows])[documents.is_scored[rows]])

    def at(self, row: int) -> str:
        if self.texts is None or row < 0 or is_missing(text := self.texts.iloc[row]):
            return ""
        return shortened(
            " ".join(text.split() if isinstance(text, str) else map(str, text)), _LENGTH
        )

    def of_row(self, labels: "Index", row: int) -> str:
        """Quote a row of a public table.

        Look it up by label, because the user may sort the table.
        """
        if self.texts is not None and self.texts.index.is_unique:
            row = int(self.texts.index.get_indexer(labels[[row]])[0])
        return self.at(row)
