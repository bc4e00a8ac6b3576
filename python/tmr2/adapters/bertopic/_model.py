"""Counts and Φ of a BERTopic model."""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from bertopic import BERTopic
from bertopic.cluster import BaseCluster
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data.arrays import Floats, as_matrix
from tmr2._data.batch import Batch, Kind, Topics
from tmr2._data.chunk import Chunk
from tmr2._data.labels import Labels, as_labels
from tmr2._data.shares import normalize_rows
from tmr2._models.adapter import Adapter, Match
from tmr2.adapters.bertopic._shares import Shares


def adapter_for(model: Any) -> type[Adapter] | None:
    return Bertopic if isinstance(model, BERTopic) else None


class Bertopic(Adapter):
    takes_strings = True

    def __init__(self, model: Any, *, theta: str = "onehot", embeddings: Any = None) -> None:
        super().__init__(model)
        if model.topics_ is None:
            raise self.refuse("is not fitted. Call fit first.")
        if model.c_tf_idf_ is None or not hasattr(model.vectorizer_model, "vocabulary_"):
            raise self.refuse(
                "has no vocabulary, as after merging or after saving without save_ctfidf=True. "
                "Call update_topics with the training documents."
            )
        self._topics = sorted({int(topic) for topic in model.topics_})
        if len(self._topics) != model.c_tf_idf_.shape[0]:
            raise self.refuse(
                "has topics_ for only some of its topics, as after partial_fit. Call "
                "update_topics with all documents and their topics."
            )
        self._shares = Shares(model, self._topics, theta)
        self.n_stored = len(model.topics_)
        if embeddings is not None:
            self.per_document["embeddings"] = as_matrix(embeddings, "embeddings")
        # A copy that can be given the language which a reloaded model has lost.
        self._cleaner = copy.copy(model)

    @cached_property
    def vocabulary(self) -> Labels:
        return as_labels(self.model.vectorizer_model.get_feature_names_out())

    @property
    def n_terms(self) -> int:  # type: ignore[override]
        return len(self.vocabulary)

    @property
    def topic_labels(self) -> tuple[int, ...]:
        return tuple(self._topics)

    # Texts

    def read(self, corpus: Any, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        for chunk in super().read(corpus, run, first_row):
            if chunk.texts is None:
                raise InputError("BERTopic needs the documents as raw strings, not as counts.")
            yield chunk

    def tokenize(self, document: Any) -> Sequence[str]:
        if not isinstance(document, str):
            raise InputError("BERTopic needs the documents as raw strings, not as tokens or bytes.")
        # The space keeps a document from being renamed "emptydoc" when nothing is left of it.
        cleaned = self._cleaner._preprocess_text([document + " "])[0][:-1]
        return list(self._analyzer(cleaned))

    @cached_property
    def _analyzer(self) -> Any:
        return self.model.vectorizer_model.build_analyzer()

    @property
    def _may_have_lost_language(self) -> bool:
        """After a safetensors reload, with a vocabulary that English cleaning could have made."""
        is_reloaded = type(self.model.hdbscan_model) is BaseCluster
        is_plain = not re.search("[^A-Za-z0-9 ]", "".join(self.vocabulary))
        return is_reloaded and self.model.language is None and is_plain

    # Φ

    def topics(self) -> Floats:
        """Φ of the training documents, recovered without them: pooling new ones would leak."""
        vectorizer = self.model.vectorizer_model
        if vectorizer.binary or getattr(vectorizer, "sublinear_tf", False):
            raise self.refuse(
                "has a binary or sublinear vectorizer, so its topics' counts are known only from "
                "the training documents. Call update_topics with a plain CountVectorizer."
            )
        if self._may_have_lost_language and self._cleaner.language is None:
            self.notes.warn(
                "A reloaded BERTopic forgets its language, which decides how texts are cleaned. "
                'Set model.language to "english" if that was used, otherwise to "multilingual".'
            )
        return normalize_rows(self._term_frequencies() / getattr(vectorizer, "idf_", 1.0))

    def _term_frequencies(self) -> Floats:
        """What the vectorizer made of each topic's joined documents, normalised."""
        weighting = self.model.ctfidf_model
        frequencies = self.model.c_tf_idf_.toarray() / weighting._idf_diag.diagonal()
        return normalize_rows(frequencies**2 if weighting.reduce_frequent_words else frequencies)

    # Training documents

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        if len(chunk) != self.n_stored:
            return Match.OTHER
        recorded = self._term_frequencies()
        if np.allclose(self._pooled(chunk), recorded, rtol=1e-6, atol=0):
            self._cleaner.language = self._cleaner.language or "multilingual"
            return Match.SAME
        # N-grams across documents and weighted vectorizers show only when counted as BERTopic did.
        groups: dict[int, list[str]] = {topic: [] for topic in self._topics}
        for topic, text in zip(self.model.topics_, _texts(chunk), strict=True):
            groups[topic].append(text)
        cleaner = copy.copy(self.model)
        languages = [cleaner.language or "multilingual"]
        for language in [*languages, "english"] if self._may_have_lost_language else languages:
            cleaner.language = language
            joined = cleaner._preprocess_text([" ".join(texts) for texts in groups.values()])
            counted = normalize_rows(self.model.vectorizer_model.transform(joined).toarray())
            if np.allclose(counted, recorded, rtol=1e-5, atol=0):
                self._cleaner = cleaner
                return Match.SAME
        return Match.SAME_SIZE

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        if self._cleaner.language == "english" and self.model.language != "english":
            chunk = Chunk.join(list(self.read(_texts(chunk), run)))
        theta, phi = self._shares.of_training(_texts(chunk)), self._pooled(chunk)
        kind: Kind = "inferred" if self._shares.reading == "approximate" else "stored"
        return [
            Batch.of(
                chunk, _on_live_topics(theta, phi), Topics(self, phi, None, self.topic_labels), kind
            )
        ]

    def _pooled(self, chunk: Chunk) -> Floats:
        rows = np.searchsorted(self._topics, self.model.topics_)
        members = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
        return normalize_rows((members @ chunk.counts).toarray())

    # New documents

    def inferred(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        embeddings = self.option_for("embeddings", chunk) if self.per_document else None
        theta = self._shares.of_new(_texts(chunk), embeddings, run.notes)
        return [self.batch(chunk, _on_live_topics(theta, self.phi), "inferred")]


def _on_live_topics(theta: Floats, phi: Floats) -> Floats:
    """A topic whose training documents had no words can predict none."""
    return normalize_rows(theta * phi.any(axis=1))


def _texts(chunk: Chunk) -> list[str]:
    return [str(text or "") for text in chunk.texts or ()]
