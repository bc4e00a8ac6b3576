"""The adapter protocol: what the library asks of a toolkit's model.

An adapter hands over arrays and computes no metric. Its constructor refuses a model that cannot
be scored, and its keyword-only arguments are the options that users may pass.
"""

import enum
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._data.arrays import Floats, as_matrix
from tmr2._data.batch import Batch, Kind, Topics, several_phis
from tmr2._data.batch import time_slices as time_slices
from tmr2._data.chunk import Chunk
from tmr2._data.chunk import same_counts as same_counts
from tmr2._data.labels import Labels
from tmr2._data.terms import Terms
from tmr2._models.mean_field import MeanField


class Match(enum.Enum):
    """How a corpus compares with what a model recorded of its training documents."""

    SAME = enum.auto()
    SAME_SIZE = enum.auto()
    OTHER = enum.auto()


class Adapter(Terms):
    """A model that infers Θ. A subclass gives ``topics``, and overrides what else differs."""

    # The number of training documents whose Θ the model keeps, if it keeps any.
    n_stored: int | None = None
    # Whether documents="auto" looks for the training corpus.
    prefers_stored = True
    # Whether each time slice has a Φ of its own, so that only batches carry one.
    is_time_sliced = False
    # Whether the model has its own way to tokenise raw strings.
    takes_strings = False

    def __init__(self, model: Any) -> None:
        self.model, self.model_name = model, type(model).__name__
        self.notes = Notes()
        # Options that hold one value for each document of the corpus.
        self.per_document: dict[str, Any] = {}
        self._inference: MeanField | None = None

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    # The model

    def topics(self) -> Any:
        """Φ, topics × terms."""
        raise NotImplementedError

    @cached_property
    def phi(self) -> Floats:
        return as_matrix(self.topics(), "phi")

    @property
    def alpha(self) -> Floats | None:
        return None

    @property
    def n_terms(self) -> int:  # type: ignore[override]
        return int(self.phi.shape[1])

    @cached_property
    def vocabulary(self) -> Labels | None:
        return None

    @property
    def topic_labels(self) -> tuple[Any, ...] | None:
        """The toolkit's names for the topics, where they are not 0, 1, 2, ..."""
        return None

    @cached_property
    def shared(self) -> Topics:
        return Topics(self, self.phi, self.alpha, self.topic_labels)

    def refresh(self) -> None:
        """Forgets what further training has outdated."""
        vars(self).pop("phi", None)
        vars(self).pop("shared", None)
        self._inference = None

    # Reading a corpus

    def document_of(self, line: str) -> Any:
        return line if self.takes_strings else line.split()

    def read(self, corpus: Any, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        return self.count(self.parse(corpus), run, first_row)

    def option_for(self, name: str, chunk: Chunk) -> Any:
        """The part of a per-document option that goes with ``chunk``."""
        values = self.per_document[name][chunk.ids[0] : chunk.ids[0] + len(chunk)]
        if len(values) < len(chunk):
            self.check_options(chunk.ids[0] + len(chunk))
        return values

    def check_options(self, n_documents: int) -> None:
        for name, values in self.per_document.items():
            if len(values) != n_documents:
                amount = "more" if n_documents > len(values) else f"{n_documents:,}"
                raise InputError(
                    f"{name} covers {len(values):,} documents, but the corpus has {amount}."
                )

    # Θ of new documents

    def mean_field(self) -> MeanField:
        return MeanField.on(self.shared)

    def infer(self, chunk: Chunk, run: Run) -> Floats:
        if self._inference is None:
            self._inference = self.mean_field()
        return self._inference(chunk, run)

    def inferred(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return [self.batch(chunk, self.infer(chunk, run), "inferred")]

    # Θ of training documents, for models with `n_stored`

    def own(self, run: Run) -> Iterable[Batch]:
        """The training documents, for a model that keeps their words as well as their Θ."""
        raise InputError(
            f"this {type(self.model).__name__} does not keep its documents, so pass a corpus."
        )

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        raise NotImplementedError

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        """The stored Θ for a whole corpus that `recognise` found the right size."""
        raise NotImplementedError

    # Helpers for subclasses

    def batch(self, chunk: Chunk, theta: Any, kind: Kind) -> Batch:
        return Batch.of(chunk, theta, self.shared, kind)

    def refuse(self, reason: str) -> UnsupportedModelError:
        return UnsupportedModelError(f"this {type(self.model).__name__} {reason}")

    def require_one_phi(self) -> None:
        if self.is_time_sliced:
            raise several_phis(self)
