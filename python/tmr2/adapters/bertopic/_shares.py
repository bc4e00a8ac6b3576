"""The three readings of Θ, with a column for each topic in the order of their ids."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from bertopic.backend import BaseEmbedder
from bertopic.cluster import BaseCluster
from numpy.typing import ArrayLike

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._models.clusters import Clustering
from tmr2._tables.arrays import Floats, Matrix
from tmr2._tables.shares import normalize_rows, row_sums
from tmr2.adapters.bertopic._centres import OUTLIERS, centres, clusterers_topics
from tmr2.adapters.bertopic._terms import strings_of


class Shares:
    def __init__(self, model: Any, clustering: Clustering, reading: str) -> None:
        self._reading = one_of("theta", reading, ("onehot", "probabilities", "approximate"))
        self._model, self._clustering = copy.copy(model), clustering
        self._topics = clustering.names
        self._model.verbose = False
        self._has_outliers = bool(self._topics[0] == OUTLIERS)
        is_by_similarity = isinstance(model.hdbscan_model, BaseCluster)
        if reading == "probabilities" and is_by_similarity and model.probabilities_ is not None:
            raise UnsupportedModelError(
                "this BERTopic keeps cosine similarities in place of probabilities, as zero-shot "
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
        run.notes.add("New documents went to the topic with the most similar embedding.")
        # With this stand-in, as after a reload, BERTopic returns positions among its embeddings.
        model.hdbscan_model = BaseCluster()
        positions = np.asarray(model.transform(texts, embeddings)[0])
        positions += OUTLIERS in model.topic_sizes_
        return self._from_clusters(topics[positions], None)

    def _check_embeddings(self, embeddings: Floats | None) -> None:
        model = self._model
        if embeddings is None:
            if type(model.embedding_model) in (type(None), BaseEmbedder):
                raise InputError(
                    "this BERTopic has no embedding model, so pass embeddings= for documents "
                    "other than the training ones in their order."
                )
            return
        # After partial_fit on given embeddings, only its first step knows their width.
        steps = model.umap_model, model.hdbscan_model
        widths = [*np.shape(model.topic_embeddings_)[1:]]
        widths += [step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")]
        width = widths[0] if widths else embeddings.shape[1]
        if embeddings.shape[1] != width or not np.isfinite(embeddings).all():
            raise InputError(f"embeddings must be finite, with {width} values a document.")

    @cached_property
    def _placers(self) -> tuple[object, object]:
        """Copies, because UMAP and HDBSCAN update their search trees as they are queried."""
        return copy.deepcopy((self._model.umap_model, self._model.hdbscan_model))

    @cached_property
    def _was_reassigned(self) -> bool:
        """Whether ``update_topics`` moved documents, of which the clusterer knows nothing."""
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
        """Θ from shares of the proper topics; what they leave goes to the outlier topic."""
        if shares.shape[1] != len(self._topics) - self._has_outliers:
            raise UnsupportedModelError(
                'this BERTopic has probabilities for other topics than its own. Use theta="onehot".'
            )
        if self._has_outliers:
            shares = np.column_stack([np.maximum(1 - row_sums(shares), 0), shares])
        return normalize_rows(shares)


def _can_predict(clusterer: object) -> bool:
    """A reloaded model's stand-in cannot place new points, nor can scikit-learn's HDBSCAN."""
    return hasattr(clusterer, "predict") or bool(getattr(clusterer, "prediction_data", False))
