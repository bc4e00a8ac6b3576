"""The source of any tomotopy model."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import tomotopy as tp
from numpy.typing import NDArray

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError, refusal
from tmr2._base.notes import Notes, note_of
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk, same_counts
from tmr2._corpus.terms import Terms
from tmr2._corpus.weighting import Unweighted
from tmr2._fit.batch import Batch, Kind, Topics, slices_of
from tmr2._fit.description import Description, attributes, description_of
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource
from tmr2._models.clusters import BY_THETA, Clustering
from tmr2._models.inference import Inference, PlainInference, TimeSlicedInference
from tmr2._models.leakage import KeptCountsCheck, RareTermsCheck
from tmr2._models.records import Record
from tmr2._tables.arrays import Floats
from tmr2._tables.per_document import PerDocument
from tmr2._tables.shares import normalize_rows
from tmr2.adapters.tomotopy._classes import Dynamic, Reading, reading_of
from tmr2.adapters.tomotopy._documents import TomotopyDocuments, terms_for
from tmr2.adapters.tomotopy._refit import candidate_for
from tmr2.adapters.tomotopy._settings import arguments_of

# A function that makes batches from a chunk and tomotopy's documents for its non-empty rows.
_Batching: TypeAlias = Callable[[Chunk, Sequence[object], Kind], Iterable[Batch]]

# The cost is tokens × (topics + 50). This value takes about half a second.
_SLOW_SAMPLING = 1e7


def maker_for(model: object) -> SourceMaker | None:
    return _source if isinstance(model, tp.LDAModel) else None


def describe(model: Any) -> Description:
    reading, settings = reading_of(model), arguments_of(model)
    settings = settings or attributes(model, "eta", "k1", "k2", "depth")  # as after copy()
    settings |= {"tw": tp.TermWeight(model.tw).name, "iterations": model.global_step}
    settings |= attributes(model, "burn_in", "optim_interval")
    settings |= BY_THETA if model.tw == tp.TermWeight.PMI else {}
    return description_of(model, settings, dict(enumerate(reading.labels)))


def _source(model: object, *, inference: str | None = None, fields: object = None) -> BuiltInSource:
    if inference is not None:
        one_of("inference", inference, ("rust", "toolkit"))
    source = follow(model, inference, names_faster_way=inference is None)()
    if fields is None:
        return source
    option = PerDocument.listed("fields", fields).as_list()
    if not all(isinstance(each, dict) for each in option.values):
        raise InputError("fields must be a list with one dict for each document.")
    return dataclasses.replace(source, option=option)


def follow(
    model: Any, inference: str | None = None, names_faster_way: bool = False
) -> Callable[[], BuiltInSource]:
    """Return a function that makes a source from the model's current state, counting words once.

    Unless the user chose an ``inference``, Rust's is used whenever it ignores no part of the model.
    """
    if len(model.used_vocabs) == 0:
        raise refusal(model, "is not trained. Add documents and call train() first.")
    if model.tw != tp.TermWeight.ONE and len(model.docs) == 0:
        raise refusal(
            model,
            f"weights terms by {tp.TermWeight(model.tw).name}, so it cannot be scored without its "
            "documents. Save it with full=True.",
        )
    if model.tw == tp.TermWeight.PMI and isinstance(model, tp.DTModel):
        raise refusal(
            model,
            "weights terms by PMI, which cannot be undone, and has topics for each time point. To "
            "evaluate its topic shares, pass tmr2.Fit.from_clusters(documents, theta).",
        )
    reading = reading_of(model)
    uses_rust = inference == "rust" if inference else reading.is_plain_lda
    return partial(_compose, TomotopyDocuments(reading), uses_rust, names_faster_way)


def _compose(
    documents: TomotopyDocuments, uses_rust: bool, names_faster_way: bool
) -> BuiltInSource:
    reading, terms = documents.reading, documents.terms
    is_by_theta = reading.model.tw == tp.TermWeight.PMI
    notes = Notes([note_of("judged-by-theta")] * is_by_theta)

    def sampled(chunk: Chunk, run: Run) -> list[object]:
        if names_faster_way and chunk.counts.sum() * (reading.n_topics + 50) > _SLOW_SAMPLING:
            run.notes.add("slow-inference")
        return documents.inferred(chunk, run)

    batching: _Batching
    inference: Inference
    if isinstance(reading, Dynamic):
        batching = partial(_by_time, reading, terms)
        slices = partial(_given_slices, reading, documents)

        def first_phi() -> Floats:
            return reading.topics_at(0).phi

        def infer(chunk: Chunk, run: Run) -> Iterable[Batch]:
            return batching(chunk, sampled(chunk, run), "inferred")

        inference = TimeSlicedInference(infer, slices, first_phi)
        if uses_rust:
            inference = TimeSlicedInference.by_mean_field(slices, first_phi)
    else:
        unweighted = reading.topics()
        if is_by_theta:
            unweighted = Unweighted(_likeliest_phi(documents), shown=unweighted.phi)
        topics = Topics(terms, unweighted.phi, reading.alpha, shown=unweighted.shown)

        def theta(chunk: Chunk, own_documents: Sequence[object]) -> Floats:
            return unweighted.theta(_theta(reading, chunk, own_documents))

        def at_once(chunk: Chunk, own_documents: Sequence[object], kind: Kind) -> Iterable[Batch]:
            return [Batch.of(chunk, theta(chunk, own_documents), topics, kind)]

        batching = at_once
        inference = PlainInference(
            topics,
            None if uses_rust else lambda chunk, run: theta(chunk, sampled(chunk, run)),
        )
    record = _record(documents, batching)
    if not record.n_documents:  # as after saving with full=False
        totals = np.array(reading.model.used_vocab_freq, np.float64)
        return BuiltInSource(terms, inference, record, rare_terms=partial(RareTermsCheck, totals))
    leak_check = KeptCountsCheck(lambda run: documents.training_counts(run).counts)
    return BuiltInSource(terms, inference, record, leak_check=leak_check, notes=notes)


def _likeliest_phi(documents: TomotopyDocuments) -> Floats:
    """Derive Φ from the training documents' Θ, for weights such as PMI that cannot be undone."""
    training = documents.training_counts(run := Run.of())
    theta = _theta(documents.reading, training, documents.training(run))
    return Clustering.of_shares(documents.terms, theta).phi_of(training.counts, run).toarray()


def _record(documents: TomotopyDocuments, batching: _Batching) -> Record:
    """Make the model's record. ``add_doc`` drops empty documents, so only the others are paired."""
    n_documents = len(documents.reading.model.docs)

    def has_size(corpus: Chunk, run: Run) -> bool:
        return bool(corpus.has_words.sum() == documents.training_counts(run).has_words.sum())

    def recognise(corpus: Chunk, run: Run) -> Chunk | None:
        kept = documents.training_counts(run)
        is_same = same_counts(corpus.counts[corpus.has_words], kept.counts[kept.has_words])
        return corpus if is_same else None

    def batches(corpus: Chunk, run: Run) -> Iterable[Batch]:
        return batching(corpus, documents.training(run), "stored")

    def own(run: Run) -> Iterable[Batch]:
        if not n_documents:
            raise refusal(
                documents.reading.model,
                "was saved with full=False and has no documents, so pass a corpus.",
            )
        return batches(documents.training_counts(run), run)

    return Record(n_documents, recognise, batches, own, has_size)


def _theta(reading: Reading, chunk: Chunk, documents: Sequence[object]) -> Floats:
    theta = np.zeros((len(chunk), reading.n_topics))
    if documents:
        theta[chunk.has_words] = [reading.shares(document) for document in documents]
    return normalize_rows(theta)


def _by_time(
    reading: Dynamic, terms: Terms, chunk: Chunk, documents: Sequence[Any], kind: Kind
) -> Iterator[Batch]:
    theta = _theta(reading, chunk, documents)
    for time, rows, part in _slices(chunk, [document.timepoint for document in documents]):
        unweighted = reading.topics_at(time)
        yield Batch.of(part, unweighted.theta(theta[rows]), Topics(terms, unweighted.phi), kind)


def _given_slices(
    reading: Dynamic, documents: TomotopyDocuments, chunk: Chunk
) -> Iterator[tuple[Chunk, Topics]]:
    timepoints = [fields["timepoint"] for fields in documents.fields(chunk).values()]
    for time, _, part in _slices(chunk, timepoints):
        yield part, Topics(documents.terms, reading.topics_at(time).phi)


def _slices(
    chunk: Chunk, timepoints: Sequence[Any]
) -> Iterator[tuple[int, NDArray[np.intp], Chunk]]:
    """Slice a chunk by the time points of its non-empty rows. Empty rows go to the first slice."""
    times = np.zeros(len(chunk), dtype=np.intp)
    times[chunk.has_words] = timepoints
    return slices_of(chunk, times)


def reduced(model: Any) -> tuple[Callable[..., object], tuple[object, ...]]:
    return _loaded, (type(model), model.saves(full=True))


def _loaded(cls: Any, content: bytes) -> object:
    return cls.loads(content)


def _is_supervised(model: object) -> bool:
    return isinstance(model, tp.SLDAModel | tp.LLDAModel | tp.PLDAModel | tp.DMRModel)


ADAPTER = Adapter(
    maker_for,
    describe,
    candidate_for=candidate_for,
    reduced=reduced,
    is_supervised=_is_supervised,
    terms_for=terms_for,
)
