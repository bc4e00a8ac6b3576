"""The interface between the library and any model, built in or registered."""

from collections.abc import Iterator
from typing import Any, Protocol

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import known_length
from tmr2._fit.batch import Batch, WholeBatch, gather
from tmr2._tables.arrays import Floats
from tmr2._tables.per_document import PerDocument


class Source(Protocol):
    """A model as the library sees it. It supplies arrays, and computes no metrics.

    Each ``corpus`` argument is the user's object, unchanged.
    """

    @property
    def n_stored(self) -> int | None:
        """The number of training documents whose Θ the model keeps, if that is known."""

    @property
    def option(self) -> PerDocument | None:
        """The user's per-document option, such as embeddings."""

    def own(self, run: Run) -> Iterator[Batch]:
        """Yield the documents that the model keeps."""

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        """Yield a whole corpus, with the Θ that ``run.documents`` asks for."""

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        """Yield one partition of a distributed corpus, with an inferred Θ."""

    def select(self, frame: Any) -> Any:
        """Select the documents of a Spark DataFrame for `part`, or return the whole DataFrame."""

    def unseen(self) -> "Source":
        """Return the source for unseen documents. Its batches need not have a Θ."""

    def trained_on(self, corpus: object, run: Run) -> "Source":
        """Return this source with what its training documents reveal: its weighting or its Φ."""

    def check_totals(self, totals: Floats, run: Run) -> None:
        """Run the checks that need each term's total over all partitions."""

    def require_one_phi(self) -> None:
        """Raise an error early if the model is known to have a Φ for each time slice."""


def batches(source: Source, corpus: object, run: Run) -> Iterator[Batch]:
    """Yield every document of the corpus or, without a corpus, the model's own documents."""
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
            "seen. If you have none, use tmr2.cross_validate, which holds documents out of "
            "training."
        )


def whole_batch(source: Source, corpus: object, run: Run) -> WholeBatch:
    source.require_one_phi()
    return gather(batches(source, corpus, run), run)
