"""BERTopic, read as a mixture of multinomials.

It is not generative, so the reading is a choice. By default Θ is one-hot on a document's cluster,
outliers form a topic, and Φ is each topic's pooled counts: the most likely Φ for that clustering.
"""

import copy
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from .._adapter import Adapter, Batch, Match
from .._arguments import one_of
from .._arrays import Floats, as_matrix, normalize_rows, row_sums
from .._corpus import Chunk
from .._errors import InputError
from .._extras import require
from .._labels import Labels, as_labels
from .._run import Run
from .._score import Kind

__all__: list[str] = []

_BERTopic = require("bertopic", "bertopic").BERTopic
_BaseCluster = require("bertopic.cluster", "bertopic").BaseCluster
_BaseEmbedder = require("bertopic.backend", "bertopic").BaseEmbedder
_OUTLIERS = -1


def _adapter_for(model: Any) -> type[Adapter] | None:
    return _Bertopic if isinstance(model, _BERTopic) else None


class _Bertopic(Adapter):
    takes_strings = True

    def __init__(self, model: Any, *, theta: str = "onehot", embeddings: Any = None) -> None:
        super().__init__(model)
        self._reading = one_of("theta", theta, ("onehot", "probabilities", "approximate"))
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
        self.n_stored = len(model.topics_)
        if embeddings is not None:
            self.per_document["embeddings"] = as_matrix(embeddings, "embeddings")
        # A copy that can be given the language which a reloaded model has lost.
        self._cleaner = copy.copy(model)

    @cached_property
    def vocabulary(self) -> Labels:
        return as_labels(self.model.vectorizer_model.get_feature_names_out())

    @property
    def n_terms(self) -> int:
        return len(self.vocabulary)

    @property
    def topic_labels(self) -> tuple[int, ...]:
        return tuple(self._topics)

    # Texts

    def read(self, corpus: Any, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        for chunk in super().read(corpus, run, first_row):
            if chunk.source is None:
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
        is_reloaded = type(self.model.hdbscan_model) is _BaseCluster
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
        for language in [cleaner.language or "multilingual"] + [
            "english"
        ] * self._may_have_lost_language:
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
        if self._reading == "approximate":
            theta = self._approximate(_texts(chunk))
        elif self._reading == "probabilities":
            self._require_fresh_probabilities()
            theta = self._soft(self.model.topics_, self.model.probabilities_)
        else:
            theta = self._one_hot(self.model.topics_)
        phi = self._pooled(chunk)
        kind: Kind = "inferred" if self._reading == "approximate" else "stored"
        return [Batch(chunk.rows, _on_live_topics(theta, phi), phi, kind, chunk.unknown_tokens)]

    def _pooled(self, chunk: Chunk) -> Floats:
        rows = np.searchsorted(self._topics, self.model.topics_)
        members = sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
        return normalize_rows((members @ chunk.counts).toarray())

    @property
    def _was_reassigned(self) -> bool:
        """Whether ``update_topics`` moved documents, of which the clusterer knows nothing."""
        labels = getattr(self.model.hdbscan_model, "labels_", None)
        if labels is None or len(labels) != self.n_stored:
            return False
        return not np.array_equal(self.model._map_predictions(labels), self.model.topics_)

    def _require_fresh_probabilities(self) -> None:
        if self._was_reassigned:
            raise self.refuse(
                "had its documents reassigned, so its probabilities are stale. Use "
                'theta="onehot" or theta="approximate".'
            )

    # New documents

    def inferred(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        if self._reading == "approximate":
            theta = self._approximate(_texts(chunk))
        elif self._reading == "probabilities":
            self._require_fresh_probabilities()
            theta = self._soft(*self._assign(chunk))
        else:
            theta = self._one_hot(self._assign(chunk)[0])
        return [self.batch(chunk, _on_live_topics(theta, self.phi), "inferred")]

    def _assign(self, chunk: Chunk) -> tuple[Any, Any]:
        """The topics of new documents, and their probabilities if the clusterer gives any."""
        model = _quiet_copy(self.model)
        embeddings = self.option_for("embeddings", chunk) if self.per_document else None
        width = np.shape(model.topic_embeddings_)[1:]
        if embeddings is None and type(model.embedding_model) in (type(None), _BaseEmbedder):
            raise InputError(
                "this BERTopic has no embedding model, so pass embeddings= for documents other "
                "than the training ones, in their order."
            )
        if embeddings is not None and (
            embeddings.shape[1:] != width or not np.isfinite(embeddings).all()
        ):
            raise InputError(f"embeddings must be finite, with {width[0]} values a document.")

        clusterer = model.hdbscan_model
        if (
            type(clusterer) is not _BaseCluster
            and not self._was_reassigned
            and _can_predict(clusterer)
        ):
            model.umap_model, model.hdbscan_model = self._placers
            topics, probabilities = model.transform(_texts(chunk), embeddings)
            return topics, probabilities
        if len(model.topic_embeddings_) != len(self._topics):
            raise self.refuse(
                'has embeddings for other topics than its own. Use theta="approximate".'
            )
        self.notes.add("New documents went to the topic with the most similar embedding.")
        # With this stand-in, as after a reload, BERTopic returns positions among its embeddings.
        model.hdbscan_model = _BaseCluster()
        positions = np.asarray(model.transform(_texts(chunk), embeddings)[0]) + model._outliers
        return np.asarray(self._topics)[positions], None

    @cached_property
    def _placers(self) -> tuple[Any, Any]:
        """Copies, because UMAP and HDBSCAN update their search trees as they are queried."""
        return copy.deepcopy((self.model.umap_model, self.model.hdbscan_model))

    def _approximate(self, texts: list[str]) -> Floats:
        return self._with_outliers(_quiet_copy(self.model).approximate_distribution(texts)[0])

    # Θ

    def _one_hot(self, topics: Any) -> Floats:
        """A topic that the model no longer has gives a row of zeros."""
        return np.asarray(np.equal.outer(np.asarray(topics), self._topics), dtype=np.float64)

    def _soft(self, topics: Any, probabilities: Any) -> Floats:
        if probabilities is None:
            raise self.refuse(
                "gives no probabilities, as with KMeans or after a reload. Fit it with HDBSCAN "
                'and calculate_probabilities=True, or use theta="approximate".'
            )
        has_outliers = self._topics[0] == _OUTLIERS
        probabilities = np.nan_to_num(np.asarray(probabilities, dtype=np.float64))
        if probabilities.ndim == 1:  # the confidence in the assigned topic
            probabilities = self._one_hot(topics)[:, has_outliers:] * probabilities[:, None]
        return self._with_outliers(probabilities)

    def _with_outliers(self, shares: Floats) -> Floats:
        """Θ from shares of the proper topics; what they leave goes to the outlier topic."""
        has_outliers = self._topics[0] == _OUTLIERS
        if shares.shape[1] != len(self._topics) - has_outliers:
            raise self.refuse(
                'has probabilities for other topics than its own. Use theta="onehot".'
            )
        if has_outliers:
            shares = np.column_stack([np.maximum(1 - row_sums(shares), 0), shares])
        return normalize_rows(shares)


def _on_live_topics(theta: Floats, phi: Floats) -> Floats:
    """A topic whose training documents had no words can predict none."""
    return normalize_rows(theta * phi.any(axis=1))


def _can_predict(clusterer: Any) -> bool:
    """scikit-learn's HDBSCAN, for one, cannot place new points."""
    return hasattr(clusterer, "predict") or bool(getattr(clusterer, "prediction_data", False))


def _quiet_copy(model: Any) -> Any:
    twin = copy.copy(model)
    twin.verbose = False
    return twin


def _texts(chunk: Chunk) -> list[str]:
    return [text or "" for text in chunk.source or ()]
