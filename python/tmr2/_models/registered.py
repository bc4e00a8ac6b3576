"""A model with the function that its user registered for it."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self, TypeAlias

import numpy as np

from tmr2._base.errors import UnsupportedModelError
from tmr2._base.run import Run
from tmr2._corpus.forms import count_documents, rereadable
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch
from tmr2._fit.fit import Fit
from tmr2._fit.gather import batches_of, topics_of
from tmr2._tables.arrays import Csr, Floats, Matrix

Extractor: TypeAlias = Callable[..., Fit | Iterable[Fit]]


@dataclasses.dataclass(frozen=True)
class Registered:
    """A `Source` that leaves the corpus, in whatever form, to the function."""

    model: object
    extract: Extractor
    options: Mapping[str, object]

    n_stored = None
    option = None

    def own(self, run: Run) -> Iterator[Batch]:
        return self._batches(None, 0, run)

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        found = self._batches(corpus, 0, run)
        return found if run.documents == "training" else _as_inferred(found)

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        documents = rereadable(partition) if isinstance(partition, Iterator) else partition
        if count_documents(documents):
            yield from _as_inferred(self._batches(documents, first_row, run))

    def select(self, frame: Any) -> Any:
        return frame

    def unseen(self) -> Self:
        return self

    def trained_on(self, corpus: object, run: Run) -> Self:
        return self

    def check_totals(self, totals: Floats, run: Run) -> None:
        """It knows nothing of the training documents."""

    def require_one_phi(self) -> None:
        """Only its batches can tell."""

    def _batches(self, corpus: object, first_row: int, run: Run) -> Iterator[Batch]:
        chosen = {} if run.documents == "auto" else {"documents": run.documents}
        found = self.extract(self.model, corpus, **self.options, **chosen)
        topics = None
        for fit in found if isinstance(found, Iterable) else [found]:
            if not isinstance(fit, Fit):
                raise self._refusal(
                    f"must return a Fit or an iterable of them, but gave a {type(fit).__name__}."
                )
            if topics and fit.vocabulary != topics.terms.vocabulary:
                raise self._refusal(
                    "gave Fits with different vocabularies. All batches must share one."
                )
            if not (topics and _are_equal(fit._phi, topics.phi)):
                # A copy, since the function may reuse its array for another Φ.
                terms = Terms(self.model, fit._phi.shape[1], fit.vocabulary)
                topics = dataclasses.replace(topics_of(fit), terms=terms, phi=fit._phi.copy())
            yield from batches_of(fit, run, topics, first_row)
            first_row += fit._theta.shape[0]

    def _refusal(self, fault: str) -> UnsupportedModelError:
        return UnsupportedModelError(
            f"the function registered for {type(self.model).__name__} {fault}"
        )


def _are_equal(first: Matrix, second: Matrix) -> bool:
    if isinstance(first, Csr) or isinstance(second, Csr):
        return first.shape == second.shape and not (Csr(first) - Csr(second)).count_nonzero()
    return np.array_equal(first, second, equal_nan=True)


def _as_inferred(batches: Iterable[Batch]) -> Iterator[Batch]:
    return (dataclasses.replace(batch, kind="inferred") for batch in batches)
