"""What all tomotopy models share.

tomotopy answers many mistakes by ending the process, so everything is checked before it is called.
"""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import tomotopy as tp

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch, Kind
from tmr2._data.chunk import Chunk
from tmr2._data.labels import Labels, axis_labels, names
from tmr2._data.shares import normalize_rows
from tmr2._models.adapter import Adapter, Match, same_counts

# Inference is not documented as safe on several threads, and Dask's workers have several.
_INFERENCE = threading.Lock()


class Tomotopy(Adapter):
    """Reads ``LDAModel`` and those like it; subclasses override what their model has otherwise."""

    # The arguments of `make_doc` that bear on the topics of a new document.
    fields: tuple[str, ...] = ()

    def __init__(self, model: Any, *, fields: Sequence[Mapping[str, Any]] | None = None) -> None:
        super().__init__(model)
        if len(model.used_vocabs) == 0:
            raise self.refuse("is not trained. Add documents and call train() first.")
        self.n_stored = len(model.docs) or None
        if model.tw == tp.TermWeight.IDF and not self.n_stored:
            raise self.refuse(
                "weights terms by IDF, which cannot be undone without its documents. Save it with "
                "full=True."
            )
        if model.tw == tp.TermWeight.PMI:
            self.notes.warn(
                "The model weights terms by PMI, which cannot be undone, so its topics do not "
                "describe counts and R² understates the fit. Train with TermWeight.ONE or IDF."
            )
        if fields is not None:
            if not isinstance(fields, list | tuple) or not all(isinstance(f, dict) for f in fields):
                raise InputError("fields must be a list with one dict for each document.")
            self.per_document["fields"] = fields

    def __getstate__(self) -> dict[str, Any]:
        saved = type(self.model), self.model.saves(full=True), self.alpha
        return {**super().__getstate__(), "model": saved}

    def __setstate__(self, state: dict[str, Any]) -> None:
        cls, content, alpha = state["model"]
        vars(self).update(state, model=cls.loads(content))
        if alpha is not None and not np.array_equal(alpha, np.asarray(self.alpha)):
            self.notes.add(
                f"tomotopy resets the optimised alpha of a {cls.__name__} when it loads one, so "
                "the workers inferred theta with the initial alpha."
            )

    # What differs between models

    @property
    def n_topics(self) -> int:
        return int(self.model.k)

    @property
    def alpha(self) -> Floats | None:
        return np.asarray(self.model.alpha, dtype=np.float64)

    def shares(self, document: Any) -> Any:
        """Raw, since the last bits of tomotopy's normalising vary with memory alignment."""
        return document.get_topic_dist(normalize=False)

    def check_fields(self, fields: Mapping[str, Any]) -> str | None:
        """What is wrong with a new document's fields, if anything."""
        return None

    def batches(self, chunk: Chunk, documents: Sequence[Any], kind: Kind) -> Iterable[Batch]:
        """``documents`` are tomotopy's for the rows of ``chunk`` that have words."""
        return [self.batch(chunk, self.theta(chunk, documents), kind)]

    # Θ and Φ

    @cached_property
    def vocabulary(self) -> Labels:
        return tuple(self.model.used_vocabs)

    @property
    def n_terms(self) -> int:  # type: ignore[override]
        return len(self.vocabulary)

    def topics(self) -> Floats:
        return self.unweighted([self.model.get_topic_word_dist(k) for k in range(self.n_topics)])

    def unweighted(self, topics: Any) -> Floats:
        phi = np.asarray(topics)
        if self.model.tw != tp.TermWeight.IDF:
            return phi
        idf = np.log(len(self.model.docs) / np.asarray(self.model.used_vocab_df, dtype=np.float64))
        # A term in every document has no weight in any topic, so all give it its corpus share.
        frequencies = np.asarray(self.model.used_vocab_freq, dtype=np.float64)
        everywhere = np.where(idf > 0, 0.0, frequencies / frequencies.sum())
        weighted = normalize_rows(np.divide(phi, idf, out=np.zeros(phi.shape), where=idf > 0))
        unweighted: Floats = weighted * (1 - everywhere.sum()) + everywhere
        return unweighted

    def theta(self, chunk: Chunk, documents: Sequence[Any]) -> Floats:
        theta = np.zeros((len(chunk), self.n_topics))
        if documents:
            theta[chunk.has_words] = [self.shares(document) for document in documents]
        return normalize_rows(theta)

    # Training documents

    def own(self, run: Run) -> Iterable[Batch]:
        if not self.n_stored:
            raise self.refuse("was saved with full=False and has no documents, so pass a corpus.")
        return self.stored(self._training(run), run)

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        # add_doc drops empty documents, so only those with words can be paired.
        training = self._training(run)
        given, recorded = chunk.counts[chunk.has_words], training.counts[training.has_words]
        if given.shape != recorded.shape:
            return Match.OTHER
        return Match.SAME if same_counts(given, recorded) else Match.SAME_SIZE

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        pairs = zip(self.model.docs, self._training(run).has_words, strict=True)
        return self.batches(chunk, [document for document, kept in pairs if kept], "stored")

    def _training(self, run: Run) -> Chunk:
        if "_training_counts" not in vars(self):
            # Removed words stay in `words`, with ids beyond the used vocabulary.
            words = [document.words for document in self.model.docs]
            lengths = [len(ids) for ids in words]
            counts, removed = self.count_ids(np.concatenate(words), lengths, run)
            self._training_counts = Chunk(counts, range(len(words)), removed)
        return self._training_counts

    # New documents

    def read(self, corpus: Any, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        if isinstance(corpus, tp.utils.Corpus) and self.fields and not self.per_document:
            # Asking a Corpus's document for a field that it lacks raises SystemError.
            given = (entry[-1] for entry in corpus.__getstate__()["_docs"])
            self.per_document["fields"] = list(given)
        is_labelled = names(axis_labels(corpus, 1)) is not None
        for chunk in super().read(corpus, run, first_row):
            if chunk.texts is None and chunk.counts.nnz and not is_labelled:
                raise InputError(
                    "tomotopy renumbers terms when it trains, so bare term ids mean nothing to "
                    "it. Pass token lists, a Corpus, or a DataFrame with terms as columns."
                )
            yield chunk

    def inferred(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        fields = self.option_for("fields", chunk) if self.per_document else [{}] * len(chunk)
        require_memory(24 * chunk.counts.sum(), "inference on every token of these counts")
        with _INFERENCE:
            # Fresh documents, because inferring on the model's own would corrupt it.
            documents = [
                self._make(self._tokens(chunk, row), fields[row], chunk.ids[0] + row)
                for row in np.flatnonzero(chunk.has_words).tolist()
            ]
            # One worker keeps the result reproducible, and short calls let Ctrl-C through.
            for start in range(0, len(documents), 16):
                self.model.infer(documents[start : start + 16], workers=1)
        return self.batches(chunk, documents, "inferred")

    def _tokens(self, chunk: Chunk, row: int) -> list[str]:
        if chunk.texts is not None:
            return list(map(str, chunk.texts[row]))
        entries = slice(*chunk.counts.indptr[row : row + 2])
        repeats = np.ceil(chunk.counts.data[entries]).astype(np.intp)
        return [self.vocabulary[at] for at in np.repeat(chunk.counts.indices[entries], repeats)]

    def _make(self, tokens: list[str], given: Mapping[str, Any], row: int) -> Any:
        fields = {name: given[name] for name in self.fields if name in given}
        try:
            if problem := self.check_fields(fields):
                raise ValueError(problem)
            return self.model.make_doc(tokens, **fields)
        except (ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"corpus, row {row}: {error}. Give each new document its "
                f"{', '.join(self.fields) or 'tokens'}, in a Corpus or as fields=[{{...}}, ...]."
            ) from error
