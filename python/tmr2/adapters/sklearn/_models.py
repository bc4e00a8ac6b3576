"""Θ and Φ of scikit-learn's LDA and NMF, on raw counts whatever they were fitted to."""

import copy
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation

from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.chunk import Chunk
from tmr2._data.corpus import is_matrix
from tmr2._data.labels import Labels, as_labels
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics
from tmr2._models.adapter import Adapter
from tmr2._models.mean_field import MeanField
from tmr2.adapters.sklearn._pipeline import SIGNED_MODELS, TOPIC_MODELS, WRAPPERS, take_apart


def adapter_for(model: Any) -> type[Adapter] | None:
    return Sklearn if isinstance(model, TOPIC_MODELS + SIGNED_MODELS + WRAPPERS) else None


class Sklearn(Adapter):
    def __init__(self, model: Any, *, inference: str = "rust") -> None:
        self._parts = parts = take_apart(model)
        super().__init__(parts.model)
        self._is_lda = isinstance(parts.model, LatentDirichletAllocation)
        self._uses_toolkit = one_of("inference", inference, ("rust", "toolkit")) == "toolkit"
        self.takes_strings = parts.vectorizer is not None
        self._is_binary = parts.vectorizer is not None and parts.vectorizer.binary
        if self._is_binary or any(getattr(step, "sublinear_tf", False) for step in parts.weighting):
            self.notes.add(
                "The model was fitted to binary or logarithmic counts but is scored on raw "
                "counts, like every other, so it underpredicts repeated words."
            )

    @cached_property
    def _components(self) -> Floats:
        """The topics on the scale of counts."""
        components: Floats = self.model.components_
        for step in self._parts.weighting:
            if getattr(step, "use_idf", False):
                components = components / step.idf_
        return components

    def topics(self) -> Floats:
        return normalize_rows(self._components)

    @property
    def alpha(self) -> Floats | None:
        prior = self.model.doc_topic_prior_ if self._is_lda else None
        return np.full(len(self.phi), prior) if prior else None

    @cached_property
    def vocabulary(self) -> Labels | None:
        if self._parts.vectorizer is not None:
            return as_labels(self._parts.vectorizer.get_feature_names_out())
        first = [*self._parts.weighting, self.model][0]
        return as_labels(getattr(first, "feature_names_in_", ())) or None

    def read(self, corpus: Any, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        if self._parts.text_steps and not (
            is_matrix(corpus) and corpus.shape[1:] == (self.n_terms,)
        ):
            corpus = list(corpus) if isinstance(corpus, Iterator) else corpus
            for step in self._parts.text_steps:
                corpus = step.transform(corpus)
        return super().read(corpus, run, first_row)

    def tokenize(self, document: Any) -> Sequence[str]:
        # The analyzer gives true counts, and the unknown words, even for a TF-IDF vectorizer.
        vectorizer = self._parts.vectorizer
        if vectorizer is None:
            return super().tokenize(document)
        if isinstance(document, list) and not self._analyzes_lists:
            if vectorizer.ngram_range[1] > 1 or vectorizer.analyzer in ("char", "char_wb"):
                raise InputError(
                    "corpus holds tokens, but the vectorizer makes n-grams. Pass texts."
                )
            return document
        return list(self._analyzer(document))

    @cached_property
    def _analyzer(self) -> Any:
        return self._parts.vectorizer.build_analyzer()  # type: ignore[union-attr]

    @cached_property
    def _analyzes_lists(self) -> bool:
        """Whether the vectorizer was set up for text that is already tokenised."""
        try:
            return all(isinstance(token, str) for token in self._analyzer(["word"]))
        except (AttributeError, TypeError):
            return False

    def mean_field(self) -> MeanField:
        model = self.model
        weights = model.exp_dirichlet_component_
        stopping = model.max_doc_update_iter, model.mean_change_tol, np.finfo(weights.dtype).eps
        return MeanField(weights, model.doc_topic_prior_, *stopping)

    def infer(self, chunk: Chunk, run: Run) -> Floats:
        features = chunk.counts.sign() if self._is_binary else chunk.counts
        for step in self._parts.weighting:
            features = _private_copy(step).transform(features)
        if self._is_lda and not self._uses_toolkit:
            weights = super().infer(Chunk(features, chunk.ids), run)
        else:
            features = features.astype(self.model.components_.dtype)
            weights = _private_copy(self.model).transform(features)

        mass = row_sums(self._components)
        if self._is_lda:  # whose weights go with normalised components
            mass = mass / row_sums(self.model.components_)
        return weigh_topics(np.asarray(weights), mass)


def _private_copy(step: Any) -> Any:
    """A shallow copy that takes bare matrices, leaves them alone and draws on no shared state."""
    twin = copy.copy(step)
    vars(twin).pop("feature_names_in_", None)
    if hasattr(twin, "copy"):
        twin.copy = True
    if not isinstance(getattr(twin, "random_state", 0), int):
        twin.random_state = 0
    twin._sklearn_output_config = {"transform": "default"}
    return twin
