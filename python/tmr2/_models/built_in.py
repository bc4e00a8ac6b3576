"""The source of every built-in model, which pairs a corpus with a stored or an inferred Θ."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tmr2._base.errors import InputError, needs_corpus, no_documents
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, same_counts
from tmr2._corpus.forms import known_length
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Gathered, Topics, several_phis
from tmr2._fit.fit import Fit, as_batch, topics_of
from tmr2._models.inference import (
    Inference,
    NoInference,
    PlainInference,
    SlicedInference,
    TimeSlicedInference,
    Transform,
)
from tmr2._models.leakage import KeptCountsCheck, LeakCheck, RareTermsCheck
from tmr2._models.records import Record
from tmr2._models.weights import WeightingPolicy
from tmr2._tables.arrays import Csr, Floats, as_matrix
from tmr2._tables.per_document import PerDocument, keys_of, n_numbered


@dataclasses.dataclass(frozen=True)
class BuiltInSource:
    """The `Source` of a toolkit's model. It is a snapshot of the model at the time of creation.

    ``terms`` counts a corpus. If ``record`` recognises it as the training corpus, the stored Θ is
    used. Otherwise ``inference`` computes Θ.
    """

    terms: Terms
    inference: Inference
    record: Record | None = None
    option: PerDocument | None = None
    leak_check: LeakCheck | None = None
    # These notes are added to every result of this model.
    notes: Notes = dataclasses.field(default_factory=Notes)
    # This check is built only for unseen documents, because building it takes a pass over Φ.
    rare_terms: Callable[[], RareTermsCheck | None] | None = None
    policy: WeightingPolicy = dataclasses.field(default_factory=WeightingPolicy)

    @property
    def n_stored(self) -> int | None:
        return self.record.n_documents if self.record else None

    @property
    def has_slices(self) -> bool:
        return isinstance(self.inference, SlicedInference)

    def own(self, run: Run) -> Iterator[Batch]:
        kept = self.record.own(run) if self.record else None
        if kept is None:
            raise needs_corpus(self.terms.model_name)
        yield from kept
        run.notes.include(self.notes)

    def batches(self, corpus: object, run: Run) -> Iterator[Batch]:
        return self.pair(self.read(corpus, run), run)

    def part(self, partition: object, first_row: int, run: Run) -> Iterator[Batch]:
        if self.n_stored and self.looks_for_training(run):
            run.notes.add("inferred-on-cluster")
        for chunk in self.read(partition, run, first_row):
            yield from self._new(chunk, run)
        run.notes.include(self.notes)

    def select(self, frame: Any) -> Any:
        return self.terms.select(frame)

    def unseen(self) -> "BuiltInSource":
        # Of the per-document options, only the slice affects Φ.
        option = self.option if self.has_slices else None
        fields: dict[str, Any] = {**vars(self), "record": None, "option": option}
        return _Unseen(**fields)

    def trained_on(self, corpus: object, run: Run) -> "BuiltInSource":
        if isinstance(self.inference, NoInference):
            topics = Gathered.of(self.batches(corpus, run), run).shared_topics()
            return dataclasses.replace(self, inference=PlainInference(topics))
        if self.policy.evidence is None or self.policy.takes_as_given:
            return self
        first = next(self.read(corpus, dataclasses.replace(run, documents="training")), None)
        policy = WeightingPolicy(first.weighting if first else self.policy.given)
        return dataclasses.replace(self, policy=policy)

    def check_totals(self, totals: Floats, run: Run) -> None:
        """Do nothing, because only unseen documents need this check."""

    def require_one_phi(self) -> None:
        if isinstance(self.inference, TimeSlicedInference):
            raise several_phis(self.terms)

    def counted(self, corpus: object, run: Run) -> Chunk:
        """Count a whole corpus with the model's vocabulary."""
        if not (chunks := list(self.read(corpus, run))):
            raise no_documents()
        return Chunk.join(chunks)

    def was_trained_on(self, corpus: object, run: Run) -> bool:
        """Return whether this is the model's whole training corpus, in its original order."""
        return bool(self.record and self.record.as_training(self.counted(corpus, run), run))

    # `read` and `pair` are the two steps of `batches`. Training callbacks read once, and pair for
    # each score.

    def read(self, given: object, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        """Count a corpus with the model's vocabulary, and determine how the model weights it."""
        phi = self.inference.some_phi

        def count_chunks() -> Iterator[Chunk]:
            corpus = self.terms.locate(self.terms.parse(given), phi, run.notes)
            if self.option:
                keys = keys_of(corpus.index, n_numbered(given))
                corpus = dataclasses.replace(
                    corpus, option=self.option.paired_with(keys, run.notes)
                )
            yield from self.terms.count(corpus, run, first_row)

        reread = None if known_length(given) is None else count_chunks
        return self.policy.checked(count_chunks(), reread, self.leak_check, run)

    def pair(self, corpus: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        """Attach Θ to counted documents. Training documents get the stored Θ."""
        chunks, seen = iter(corpus), list[Chunk]()
        stored = None
        if self.record and self.n_stored and self.looks_for_training(run):
            has_ended = _read_ahead(chunks, seen, self.n_stored)
            if not seen:
                return
            stored = _stored(self.record, Chunk.join(seen) if has_ended else None, run)
        yield from self._inferred(itertools.chain(seen, chunks), run) if stored is None else stored
        run.notes.include(self.notes)

    def looks_for_training(self, run: Run) -> bool:
        return run.documents != "new"

    def _inferred(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        n_documents, option = 0, self.option
        for chunk in chunks:
            yield from self._new(chunk, run)
            n_documents, option = n_documents + len(chunk), chunk.option
        if self.option and option:
            option.require_length(n_documents)

    def _new(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return self.inference.batches(chunk, run)


class _Unseen(BuiltInSource):
    """A source that rejects the training corpus, and whose batches have no Θ."""

    def pair(self, corpus: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        if self.looks_for_training(run):
            for leak_check in (self.leak_check, self.rare_terms() if self.rare_terms else None):
                corpus = leak_check(corpus, run) if leak_check else corpus
        return super().pair(corpus, run)

    def check_totals(self, totals: Floats, run: Run) -> None:
        if not self.looks_for_training(run):
            return
        known = self.rare_terms() if self.rare_terms else None
        if isinstance(self.leak_check, KeptCountsCheck) and self.leak_check.as_kept is None:
            known = RareTermsCheck.near(
                np.asarray(self.leak_check.counts(run).sum(axis=0), np.float64)
            )
        if known and not known.counts_documents:
            known.require_unseen(totals)

    def _new(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        return self.inference.unseen(chunk, run)


def _read_ahead(chunks: Iterator[Chunk], seen: list[Chunk], n_stored: int) -> bool:
    """Read into ``seen`` while this may be the training corpus. Return whether the corpus ended.

    A stream is therefore buffered only up to the size that the model already holds. Empty documents
    do not count, because some toolkits drop them.
    """
    n_documents = 0
    for chunk in chunks:
        seen.append(chunk)
        n_documents += int(chunk.has_words.sum())
        if n_documents > n_stored:
            return False
    return True


def _stored(record: Record, corpus: Chunk | None, run: Run) -> Iterable[Batch] | None:
    """Return the corpus with the stored Θ, or None if Θ must be inferred.

    ``corpus`` is None if the corpus is longer than the training corpus.
    """
    insists = run.documents == "training"
    if corpus is None or not record.has_size_of(corpus, run):
        if insists:
            raise InputError(
                f'documents="training" needs the {record.n_documents:,} documents that the '
                "model was trained on, but the corpus has a different number. Pass "
                'documents="new" to infer theta.'
            )
        return None
    if recognised := record.recognise(corpus, run):
        return record.batches(recognised, run)
    run.notes.add("other-documents", theta="stored" if insists else "inferred")
    return record.batches(corpus, run) if insists else None


def as_topics(
    model: object,
    phi: ArrayLike,
    alpha: ArrayLike | None = None,
    terms: Callable[[object, int], Terms] = Terms,
) -> Topics:
    """Make `Topics` from a toolkit's arrays.

    ``terms`` receives the model and the number of terms.
    """
    matrix = as_matrix(phi, "phi")
    prior = None if alpha is None else np.full(len(matrix), alpha, dtype=np.float64)
    return Topics(terms(model, matrix.shape[1]), matrix, prior)


def from_arrays(
    topics: Topics,
    transform: Transform | None = None,
    record: Record | None = None,
    *,
    option: PerDocument | None = None,
    leak_check: LeakCheck | None = None,
    notes: Notes | None = None,
    rare_terms: Callable[[], RareTermsCheck | None] | None = None,
    policy: WeightingPolicy | None = None,
) -> BuiltInSource:
    """Make the source of a model with one Φ.

    Without a ``transform``, Θ is inferred from Φ and α.
    """
    inference = PlainInference(topics, transform)
    notes, policy = notes or Notes(), policy or WeightingPolicy()
    return BuiltInSource(
        topics.terms, inference, record, option, leak_check, notes, rare_terms, policy
    )


def from_fit(fit: Fit, terms: Terms | None = None) -> BuiltInSource:
    topics = topics_of(fit)
    topics = dataclasses.replace(topics, terms=terms or topics.terms)

    def counts(run: Run) -> Csr:
        return as_batch(fit, run.part()).rows.tidy(run)

    def recognise(corpus: Chunk, run: Run) -> Chunk | None:
        return corpus if same_counts(corpus.counts, counts(run)) else None

    def with_theta(corpus: Chunk, run: Run) -> Iterable[Batch]:
        return [Batch.of(corpus, as_batch(fit, run.part()).theta, topics, "stored")]

    return _FitSource(
        topics.terms,
        PlainInference(topics),
        Record(fit.counts.shape[0], recognise, with_theta, lambda run: as_batch(fit, run).cut()),
        leak_check=KeptCountsCheck(counts),
        policy=WeightingPolicy(takes_fractions=True),
    )


class _FitSource(BuiltInSource):
    def looks_for_training(self, run: Run) -> bool:
        """Look only on request, because a corpus that is passed with a `Fit` is normally new."""
        return run.documents == "training"
