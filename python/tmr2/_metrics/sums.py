"""Sums over documents. They add up, so memory, streams and clusters share one path."""

import dataclasses
from typing import Self

from tmr2._base.errors import InputError, no_documents
from tmr2._base.notes import quantity
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch, Kind
from tmr2._data.left_out import LeftOut


@dataclasses.dataclass(frozen=True)
class Scope:
    """What was summed over."""

    kind: Kind
    n_topics: int
    n_terms: int
    n_documents: int
    left_out: LeftOut

    @classmethod
    def of(cls, batch: Batch) -> Self:
        n_topics, n_terms = batch.topics.phi.shape
        left_out = dataclasses.replace(batch.left_out, details=())
        return cls(batch.kind, n_topics, n_terms, batch.rows.n_documents, left_out)

    def __add__(self, other: Self) -> Self:
        if self.n_terms != other.n_terms:
            raise InputError(
                f"one batch has {self.n_terms:,} terms and another {other.n_terms:,}. All batches "
                "must share one vocabulary."
            )
        return dataclasses.replace(
            self,
            n_topics=max(self.n_topics, other.n_topics),
            n_documents=self.n_documents + other.n_documents,
            left_out=self.left_out + other.left_out,
        )


@dataclasses.dataclass(frozen=True)
class Sums:
    """What every kernel finds. Each metric adds fields of its own, which must add up too."""

    scope: Scope
    n_empty: int
    n_unpredicted: int  # documents with words, but a zero row of Θ
    fractional: bool
    terms: Floats  # Σ w

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*[a | b if isinstance(a, bool) else a + b for a, b in pairs])

    @property
    def n_tokens(self) -> float:
        """An integer, unless the counts are fractional."""
        n_tokens = float(self.terms.sum())
        return n_tokens if self.fractional else int(n_tokens)

    def count_documents(self, run: Run) -> int:
        """The documents that count, of which there must be some."""
        self.scope.left_out.require_known(self.n_tokens)
        if n_documents := self.scope.n_documents - run.drop_empty * self.n_empty:
            return int(n_documents)
        raise no_documents()

    def note_oddities(self, run: Run) -> None:
        if self.n_empty and not run.drop_empty:
            run.notes.add(
                f"The corpus has {quantity(self.n_empty, 'empty document')}, kept in the result; "
                "drop_empty=True leaves such documents out."
            )
        if self.n_unpredicted:
            run.notes.add(
                f"Theta is all zero for {quantity(self.n_unpredicted, 'document')}, so the model "
                "predicts no words there."
            )
        self.scope.left_out.remark(self.n_tokens, run.notes)
        if self.fractional and not run.notes.has("fractions"):
            run.notes.warn(
                "The counts are not whole numbers (TF-IDF?) and were scored as given. Topic models "
                "predict counts, so pass raw counts. If the model was trained on these weights, "
                'they must be undone too: divide phi by the idf, and pass normalize="factors".'
            )
