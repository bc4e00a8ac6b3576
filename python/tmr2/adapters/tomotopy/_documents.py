"""tomotopy's documents: the documents that a model keeps, and new documents for its inference.

tomotopy crashes the process on many mistakes, so all input is checked before it is called.
"""

import contextlib
import dataclasses
import itertools
import os
import threading
from collections.abc import Iterator, Mapping, Set
from functools import cached_property

import numpy as np
import tomotopy as tp

from tmr2._base.arguments import require_memory
from tmr2._base.errors import InputError, lost_name
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.forms import Corpus, CountMatrix
from tmr2._corpus.left_out import LeftOut
from tmr2._corpus.terms import KeptCounter, Terms
from tmr2._fit.fit import Fit, topics_of
from tmr2._tables.per_document import PerDocument
from tmr2.adapters.tomotopy._classes import Reading

# Inference is not documented as thread-safe, and Dask's workers have several threads.
_INFERENCE = threading.Lock()
if hasattr(os, "register_at_fork"):
    # A forked child does not have the thread that may hold the lock.
    os.register_at_fork(after_in_child=lambda: globals().update(_INFERENCE=threading.Lock()))


class TomotopyTerms(Terms):
    def __init__(self, reading: Reading) -> None:
        vocabulary = tuple(reading.model.used_vocabs)
        super().__init__(reading.model, len(vocabulary), vocabulary)
        self._reading = reading

    @cached_property
    def removed(self) -> Set[str]:
        """The words removed by ``min_cf``, ``min_df`` or ``rm_top``. They follow the used words."""
        return frozenset(itertools.islice(self._reading.model.vocabs, self.n_terms, None))

    def counter(self) -> KeptCounter:
        return "tomotopy", self.removed

    def parse(self, given: object) -> Corpus:
        corpus = super().parse(given)
        if not (isinstance(given, tp.utils.Corpus) and self._reading.fields):
            return corpus
        # Asking a Corpus's document for a field that it lacks raises SystemError.
        entries = given.__getstate__().get("_docs")
        fields = [None] * len(given) if entries is None else [entry[-1] for entry in entries]
        return dataclasses.replace(corpus, option=PerDocument("fields", fields))

    def training_texts(self) -> list[list[str]] | None:
        model = self._reading.model
        words = list(model.vocabs)  # a stop word of a Corpus has an id beyond these
        each = (map(int, kept.words) for kept in model.docs)
        return [[words[at] for at in ids if at < len(words)] for ids in each] or None

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        is_labelled = isinstance(corpus.form, CountMatrix) and corpus.form.is_by_term
        for chunk in super().count(corpus, run, first_row):
            if chunk.texts is None and chunk.counts.nnz and not is_labelled:
                raise InputError(
                    "tomotopy renumbers terms when it trains, so term ids alone cannot be "
                    "matched. Pass token lists, a Corpus, or a DataFrame with terms as columns."
                )
            yield chunk


def terms_for(fit: Fit, removed: Set[str]) -> Terms:
    """Add the words that tomotopy removed to a Fit's terms, so that they are not unknown."""
    terms = topics_of(fit).terms
    terms.removed = removed
    return terms


class TomotopyDocuments:
    """A model's training documents and new documents. Training changes nothing stored here."""

    def __init__(self, reading: Reading) -> None:
        self.reading, self.terms = reading, TomotopyTerms(reading)
        self._training: Chunk | None = None

    def training_counts(self, run: Run) -> Chunk:
        if self._training is None:
            # Removed words stay in `words`, with ids beyond the used vocabulary.
            words = [document.words for document in self.reading.model.docs]
            counts, removed = self.terms.count_ids(
                np.concatenate(words or [np.empty(0, np.uint32)]), list(map(len, words)), run
            )
            self._training = Chunk(counts, range(len(words)), LeftOut(removed=removed))
        return self._training

    def training(self, run: Run) -> list[object]:
        """List the model's own documents that have words."""
        pairs = zip(self.reading.model.docs, self.training_counts(run).has_words, strict=True)
        return [document for document, has_words in pairs if has_words]

    def inferred(self, chunk: Chunk, run: Run) -> list[object]:
        """Infer a new document for each non-empty row.

        Inferring its own would corrupt the model.
        """
        require_memory(24 * chunk.counts.sum(), "inference on every token of these counts")
        with _INFERENCE:
            documents = [
                self._make(self._tokens(chunk, row), fields, chunk.ids[row])
                for row, fields in self.fields(chunk).items()
            ]
            # One worker keeps the result reproducible, and short calls let Ctrl-C through.
            for start in range(0, len(documents), 16):
                self.reading.model.infer(documents[start : start + 16], workers=1)
        run.notes.include(self.reading.changes)
        return documents

    def fields(self, chunk: Chunk) -> dict[int, dict[str, object]]:
        """Return the checked arguments of ``make_doc`` for each non-empty row."""
        given = chunk.option.at(chunk.ids) if chunk.option else [{}] * len(chunk)
        if None in given:
            remedy = "Or pass them as fields=[{...}, ...]."
            raise lost_name("tomotopy", "_docs", "to read the fields of a Corpus", remedy)
        by_row = {}
        for row in np.flatnonzero(chunk.has_words).tolist():
            by_row[row] = {
                name: given[row][name] for name in self.reading.fields if name in given[row]
            }
            with self._blaming(chunk.ids[row]):
                if problem := self.reading.check_fields(by_row[row]):
                    raise ValueError(problem)
        return by_row

    def _tokens(self, chunk: Chunk, row: int) -> list[str]:
        if chunk.texts is not None:
            return list(self.terms.tokenize(chunk.texts[row]))
        entries = slice(*chunk.counts.indptr[row : row + 2])
        vocabulary = self.terms.vocabulary or ()
        repeats = np.ceil(chunk.counts.data[entries]).astype(np.intp)
        return [vocabulary[at] for at in np.repeat(chunk.counts.indices[entries], repeats)]

    def _make(self, tokens: list[str], fields: Mapping[str, object], row: int) -> object:
        with self._blaming(row):
            return self.reading.model.make_doc(tokens, **fields)

    @contextlib.contextmanager
    def _blaming(self, row: int) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, RuntimeError) as error:
            names = self.reading.fields
            raise InputError(
                f"corpus, row {row}: {error}. Give each new document its "
                f"{', '.join(names) or 'tokens'}, in a Corpus or as fields=[{{...}}, ...]."
            ) from error
