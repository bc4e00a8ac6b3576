"""What the library asks of any model, built in or registered."""

from collections.abc import Iterator
from typing import Any, Protocol

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import known_length
from tmr2._fit.batch import Batch, WholeBatch, gather
from tmr2._tables.arrays import Floats
from tmr2._tables.per_document import PerDocument


class Source(Protocol):
    """A model as the library sees it. It hands over arrays, and computes no metric.

    Each corpus below is as the user gave it.
    """

    @property
    def n_stored(self) -> int | None:
        """The number of training documents whose Θ the model keeps, if that is known."""

    @property
    def option(self) -> PerDocument | None:
        """What the user gave for each document, such as its embedding."""

    def own(self, run: Run) -> Iterator[Batch]:
        """The documents that the model keeps."""

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        """A whole corpus, with the Θ that ``run.documents`` asks for."""

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        """Some documents of a corpus whose others are elsewhere. Their Θ is inferred."""

    def select(self, frame: Any) -> Any:
        """The documents of a Spark DataFrame, for `part`; or all of it, if they cannot be told."""

    def unseen(self) -> "Source":
        """The source for documents that the model should not have seen. It need give no Θ."""

    def trained_on(self, corpus: object, run: Run) -> "Source":
        """This source with what only its training documents show: its weighting, or its Φ."""

    def check_totals(self, totals: Floats, run: Run) -> None:
        """Checks what no `part` can check alone, given each term's total over all of them."""

    def require_one_phi(self) -> None:
        """Refuses, before any work, a model that is known to have a Φ for each time slice."""


def batches(source: Source, corpus: object, run: Run) -> Iterator[Batch]:
    """Every document of the corpus once or, without one, the model's own."""
    if corpus is not None:
        stream, total = source.batches(corpus, run), known_length(corpus)
    elif run.documents == "new":
        raise InputError('documents="new" needs a corpus to infer theta from.')
    else:
        stream, total = source.own(run), source.n_stored
    return run.track(stream, total, "documents", lambda batch: batch.rows.n_documents)


def require_unseen(corpus: object, run: Run) -> None:
    if corpus is None or run.documents == "training":
        raise InputError(
            "a predictive or held-out score needs a corpus of documents that the model has not "
            "seen. tmr2.cross_validate keeps some from training."
        )


def whole_batch(source: Source, corpus: object, run: Run) -> WholeBatch:
    source.require_one_phi()
    return gather(batches(source, corpus, run), run)
