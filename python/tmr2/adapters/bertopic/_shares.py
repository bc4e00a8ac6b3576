"""The three definitions of a BERTopic's Θ, and the topic embeddings that assign new documents."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from bertopic.backend import BaseEmbedder
from bertopic.cluster import BaseCluster
from numpy.typing import ArrayLike, NDArray

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError, UnsupportedModelError, refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._models.clusters import Clustering
from tmr2._models.embeddings import require_width
from tmr2._tables.arrays import Floats, Matrix
from tmr2._tables.shares import normalize_rows, row_sums
from tmr2.adapters.bertopic._terms import strings_of

OUTLIERS = -1

_WITHOUT_EMBEDDINGS = 'Use theta="approximate" or predictive_score, which need no topic embeddings.'

_STALE = "stale topic embeddings, which are older than its topics"


class ThetaReading:
    """Computes Θ in the way that the option ``theta`` selects."""

    def __init__(self, model: Any, clustering: Clustering, reading: str) -> None:
        self._reading = one_of("theta", reading, ("onehot", "probabilities", "approximate"))
        self._model, self._clustering = copy.copy(model), clustering
        self._topics = clustering.names
        self._model.verbose = False
        self._has_outliers = bool(self._topics[0] == OUTLIERS)
        is_by_similarity = isinstance(model.hdbscan_model, BaseCluster)
        if reading == "probabilities" and is_by_similarity and model.probabilities_ is not None:
            raise UnsupportedModelError(
                "this BERTopic keeps cosine similarities instead of probabilities, as zero-shot "
                'models do. Use theta="onehot" or theta="approximate".'
            )
        if reading == "probabilities" and self._was_reassigned:
            raise UnsupportedModelError(
                "this BERTopic had its documents reassigned, so its probabilities are stale. Use "
                'theta="onehot" or theta="approximate".'
            )

    def of_training(self, corpus: Chunk, run: Run) -> Matrix:
        if self._reading == "approximate":
            return self._approximate(strings_of(corpus))
        return self._from_clusters(self._model.topics_, self._model.probabilities_)

    def of_new(self, chunk: Chunk, run: Run) -> Matrix:
        texts, embeddings = strings_of(chunk), chunk.option.at(chunk.ids) if chunk.option else None
        if self._reading == "approximate":
            return self._approximate(texts)
        self._check_embeddings(embeddings)
        model = copy.copy(self._model)
        if _can_predict(model.hdbscan_model) and not self._was_reassigned:
            model.umap_model, model.hdbscan_model = self._placers
            return self._from_clusters(*model.transform(texts, embeddings))

        model.topic_embeddings_, topics = centres(model, self._topics)
        run.notes.add("assigned-by-embedding")
        # With this placeholder, as after a reload, BERTopic returns positions among its embeddings.
        model.hdbscan_model = BaseCluster()
        positions = np.asarray(model.transform(texts, embeddings)[0])
        positions += OUTLIERS in model.topic_sizes_
        return self._from_clusters(topics[positions], None)

    def _check_embeddings(self, embeddings: Floats | None) -> None:
        model = self._model
        if embeddings is None:
            if type(model.embedding_model) in (type(None), BaseEmbedder):
                raise InputError(
                    "this BERTopic has no embedding model, so pass embeddings= unless the corpus "
                    "is its training documents in their original order."
                )
            return
        # After partial_fit on given embeddings, only the first step records their width.
        steps = model.umap_model, model.hdbscan_model
        widths = [*np.shape(model.topic_embeddings_)[1:]]
        widths += [step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")]
        require_width(embeddings, widths[0] if widths else embeddings.shape[1])

    @cached_property
    def _placers(self) -> tuple[object, object]:
        """Copies of UMAP and HDBSCAN, because queries modify their search trees."""
        return copy.deepcopy((self._model.umap_model, self._model.hdbscan_model))

    @cached_property
    def _was_reassigned(self) -> bool:
        """Whether ``update_topics`` moved documents, which the clusterer does not know about."""
        before = clusterers_topics(self._model)
        return before is not None and not np.array_equal(before, self._model.topics_)

    def _approximate(self, texts: list[str]) -> Floats:
        return self._with_outliers(self._model.approximate_distribution(texts)[0])

    def _from_clusters(self, topics: ArrayLike, probabilities: Any) -> Matrix:
        one_hot = self._clustering.one_hot(topics)
        if self._reading == "onehot":
            return one_hot
        if probabilities is None:
            raise UnsupportedModelError(
                "this BERTopic gives no probabilities, as with KMeans or after a reload. Fit it "
                'with HDBSCAN and calculate_probabilities=True, or use theta="approximate".'
            )
        probabilities = np.nan_to_num(np.asarray(probabilities, dtype=np.float64))
        if probabilities.ndim == 1:  # the confidence in the assigned topic
            probabilities = one_hot.toarray()[:, self._has_outliers :] * probabilities[:, None]
        return self._with_outliers(probabilities)

    def _with_outliers(self, shares: Floats) -> Floats:
        """Make Θ from the shares of the regular topics. The remainder goes to the outlier topic."""
        if shares.shape[1] != len(self._topics) - self._has_outliers:
            raise UnsupportedModelError(
                "this BERTopic has probabilities that do not match its current topics. Use "
                'theta="onehot".'
            )
        if self._has_outliers:
            shares = np.column_stack([np.maximum(1 - row_sums(shares), 0), shares])
        return normalize_rows(shares)


def _can_predict(clusterer: object) -> bool:
    """Return whether a clusterer can assign new points. scikit-learn's HDBSCAN cannot."""
    return hasattr(clusterer, "predict") or bool(getattr(clusterer, "prediction_data", False))


def clusterers_topics(model: Any) -> NDArray[np.int64] | None:
    """Return each training document's topic from before ``update_topics``, if it is still known."""
    labels = getattr(model.hdbscan_model, "labels_", None)
    if labels is None or len(labels) != len(model.topics_):
        return None
    topic_of = model.topic_mapper_.get_mappings(original_topics=True)
    return np.array([topic_of.get(label, OUTLIERS) for label in labels], np.int64)


def centres(model: Any, topics: NDArray[np.int64]) -> tuple[Any, NDArray[np.int64]]:
    """Return the embeddings that assign new documents, and the current topic of each embedding."""
    if model.topic_embeddings_ is None:
        raise refusal(
            model, f"has no topic embeddings, as after partial_fit. {_WITHOUT_EMBEDDINGS}"
        )
    embeddings, before = np.asarray(model.topic_embeddings_), clusterers_topics(model)
    history = np.array(model.topic_mapper_.mappings_, dtype=float)
    old = np.unique(history[:, -1] if before is None else before).astype(np.int64)
    were_deleted = ((history[:, 0] != OUTLIERS) & (history[:, -1] == OUTLIERS)).any()
    were_merged = len(np.unique(history[:, 0])) > len(np.unique(history[:, -1]))
    # If topics are merged after the outliers are gone, BERTopic reads each embedding from the wrong
    # row.
    is_shifted = before is not None and were_merged and len(embeddings) == len(topics) < len(old)
    if were_deleted or is_shifted:
        raise refusal(
            model,
            f"had topics {'deleted' if were_deleted else 'merged'}, which left it with the "
            f"embeddings of the wrong topics. {_WITHOUT_EMBEDDINGS}",
        )

    if before is not None and len(embeddings) == len(old):
        heirs = _heirs(model, before, old)
    elif len(embeddings) == len(topics):
        return embeddings, topics
    elif len(embeddings) == len(old) and np.array_equal(old, [OUTLIERS, *topics]):
        heirs = old
    else:
        raise refusal(model, f"has {_STALE}. {_WITHOUT_EMBEDDINGS}")
    kept = np.isin(heirs, topics)
    if n_orphans := len(np.setdiff1d(topics, [*heirs, OUTLIERS])):
        raise refusal(
            model,
            f"has {_STALE}, and none for {n_orphans:,} of those topics. {_WITHOUT_EMBEDDINGS}",
        )
    return embeddings[kept], heirs[kept]


def _heirs(model: Any, before: NDArray[np.int64], old: NDArray[np.int64]) -> NDArray[np.int64]:
    """Map each old topic to the topic that now has most of its documents.

    Outliers stay outliers.
    """
    now = np.asarray(model.topics_, np.int64)

    def heir(topic: int) -> int:
        successors, sizes = np.unique(now[before == topic], return_counts=True)
        return (
            topic if topic == OUTLIERS and len(successors) > 1 else int(successors[sizes.argmax()])
        )

    heirs = np.array(list(map(heir, old.tolist())), np.int64)
    has_stayed = heirs[np.searchsorted(old, before)] == now
    if has_stayed[before != OUTLIERS].sum() < 0.7 * (before != OUTLIERS).sum():
        raise refusal(model, f"has {_STALE}. {_WITHOUT_EMBEDDINGS}")
    return heirs
