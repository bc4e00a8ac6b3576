"""Recover each topic's counts from ``c_tf_idf_``, allowing for BERTopic's changes to it."""

import itertools
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

from tmr2._base.errors import lost_name, refusal
from tmr2._base.notes import Notes
from tmr2._corpus.subclasses import own_method, warn_of, weighs_in_its_own_way
from tmr2._models.leakage import as_whole
from tmr2._tables.arrays import Csr
from tmr2._tables.shares import normalize_rows, row_sums

_UPDATE = (
    "Call update_topics(documents, vectorizer_model=...) with the training documents and a new "
    "vectorizer, which recomputes c_tf_idf_."
)


class CTfIdf:
    """A model's c-TF-IDF matrix, from which its topics' counts can usually be recovered."""

    def __init__(self, model: Any) -> None:
        self._model, self._vectorizer = model, model.vectorizer_model
        self._matrix = sparse.csr_array(model.c_tf_idf_, dtype=np.float64, copy=True)
        # Otherwise SciPy would later sort indices that another matrix shares.
        self._matrix.sort_indices()

    def phi(self) -> Csr:
        self.require_sound()
        if self._vectorizer.binary or getattr(self._vectorizer, "sublinear_tf", False):
            raise refusal(
                self._model,
                "has a binary or sublinear vectorizer, so its topics' counts are known only from "
                "the training documents. Call update_topics with a plain CountVectorizer.",
            )
        if getattr(self._vectorizer, "decay", None) is not None:
            raise refusal(
                self._model,
                "has a vectorizer with decay, so each topic reflects little more than the last "
                "batch. Call update_topics(documents, topics=..., "
                "vectorizer_model=CountVectorizer()) with all batches.",
            )
        if (
            method := own_method(self._vectorizer, "sklearn", "transform")
        ) and self._is_reweighted():
            raise weighs_in_its_own_way(method)
        frequencies = self._frequencies.copy()
        if hasattr(self._vectorizer, "idf_"):
            frequencies.data /= self._vectorizer.idf_[frequencies.indices]
        return normalize_rows(frequencies)

    def require_sound(self) -> None:
        if not self._has_idf:
            remedy = "Or pass tmr2.extract(model, training_documents) as the model."
            raise lost_name("BERTopic", "_idf_diag", "to score new documents", remedy)
        if self._damage:
            raise refusal(self._model, f"{self._damage}, so its topics' counts are lost. {_UPDATE}")

    def caveats(self) -> Notes:
        """Return the notes for a recovered Φ that may differ from the pooled counts."""
        notes, vectorizer = Notes(), self._vectorizer
        if getattr(vectorizer, "delete_min_df", None):
            notes.add("deleted-counts")
        if method := own_method(vectorizer, "sklearn", "fit_transform"):
            warn_of(method, notes)
        return notes

    def are_of(self, topic_counts: Csr, tolerance: float) -> bool:
        """Return whether these are the vectorizer's counts of each topic's joined documents."""
        if topic_counts.shape[1] != self._matrix.shape[1]:
            return False
        has_decayed = getattr(self._vectorizer, "decay", None) is not None
        if self._has_idf and not (self._damage or has_decayed):
            observed, expected = (
                normalize_rows(topic_counts),
                normalize_rows(self._frequencies),
            )
            return bool((abs(observed - expected) - tolerance * abs(expected)).max() <= 0)
        # The weights are lost, but each topic's set of terms is not. Deleting a topic removes a
        # wrong row.
        kept, observed_terms = set(_terms_of_rows(self._matrix)), _terms_of_rows(topic_counts)
        n_missing = sum(terms not in kept for terms in observed_terms)
        n_excused = 1 + self._n_deleted if self._has_idf and self._n_deleted else 0
        return n_missing <= n_excused and n_missing < len(observed_terms)

    def _is_reweighted(self) -> bool:
        """Return whether the vectorizer's subclass gives different values from scikit-learn's."""
        vectorizer = self._vectorizer
        terms = itertools.islice(vectorizer.vocabulary_, 300)
        text = [" ".join(f"{term} " * (at % 3 + 1) for at, term in enumerate(terms))]
        base = TfidfVectorizer if hasattr(vectorizer, "idf_") else CountVectorizer
        own, plain = (Csr(cls.transform(vectorizer, text)) for cls in (type(vectorizer), base))
        return not np.allclose(own.toarray(), plain.toarray())

    @property
    def _has_idf(self) -> bool:
        return hasattr(self._model.ctfidf_model, "_idf_diag")

    @cached_property
    def _damage(self) -> str | None:
        if self._n_deleted:
            return "had topics deleted, and delete_topics removes the wrong rows from c_tf_idf_"
        if self._matrix.shape[1] != len(self._vectorizer.vocabulary_):
            return "shares its vectorizer_model with a model that was fitted later"
        weighting = self._model.ctfidf_model
        if method := own_method(weighting, "bertopic", "transform"):
            return f"has weights from {method}, which tmr2 cannot undo"
        if weighting._idf_diag.shape[1] == self._matrix.shape[1]:
            sums = row_sums(self._frequencies)
            if np.allclose(sums[sums != 0], 1, atol=1e-5) or self._was_only_rescaled():
                return None
        return (
            "has a c_tf_idf_ that does not come from its ctfidf_model, which happens if a later "
            "model was fitted with the same ctfidf_model"
        )

    @property
    def _n_deleted(self) -> int:
        """A lower bound on the number of deleted topics.

        ``delete_topics`` removes a row of the idf for each topic, but may first add one.
        """
        idf = sparse.csr_array(self._model.ctfidf_model._idf_diag)
        has_added_outliers = self._matrix.indptr[1] == 0 and idf[0, 0] == 1
        return int(idf.shape[1] - idf.shape[0] + has_added_outliers)

    def _was_only_rescaled(self) -> bool:
        """Return whether the rows were only normalised, as ``topics_over_time`` does in place."""
        sums = row_sums(abs(self._matrix))
        if not np.allclose(sums[sums != 0], 1):
            return False
        # With the right idf, a row is still proportional to integer counts.
        rows = np.split(self._frequencies.data, self._frequencies.indptr[1:-1])
        return hasattr(self._vectorizer, "idf_") or all(
            as_whole(row) is not None for row in rows if len(row)
        )

    @cached_property
    def _frequencies(self) -> Csr:
        """The vectorizer's output for each topic's joined documents, divided by its sum."""
        weighting, frequencies = self._model.ctfidf_model, self._matrix.copy()
        frequencies.eliminate_zeros()
        frequencies.data /= weighting._idf_diag.diagonal()[frequencies.indices]
        if weighting.reduce_frequent_words:
            frequencies.data **= 2
        return frequencies


def _terms_of_rows(matrix: Csr) -> list[frozenset[int]]:
    return [frozenset(row.tolist()) for row in np.split(matrix.indices, matrix.indptr[1:-1])]
