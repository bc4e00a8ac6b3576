"""Pipelines that give only Θ: clusterings, and topic models of non-invertible features."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from tmr2._base.notes import Notes, note_of
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch
from tmr2._models.built_in import BuiltInSource
from tmr2._models.clusters import Clustering
from tmr2._models.inference import NoInference
from tmr2._models.records import Record
from tmr2._tables.arrays import Csr, as_matrix
from tmr2._tables.shares import row_sums, weigh_topics
from tmr2.adapters.sklearn._pipeline import (
    TOPIC_MODELS,
    PipelineParts,
    features_of,
    private_copy,
)
from tmr2.adapters.sklearn._terms import PipelineTerms

# A clusterer that was fitted in minibatches may later assign a few of its documents differently.
_LEAST_SHARE_IN_PLACE = 0.95
# Labels match the documents if they beat this many shuffles by this many standard deviations.
_N_SHUFFLES, _LEAST_DEVIATIONS = 20, 5
# The training corpus has every term of a fitted vocabulary, but may lack many terms of a fixed one.
_LEAST_SHARE_OF_GIVEN_TERMS = 0.5


def source_by_theta(parts: PipelineParts) -> BuiltInSource:
    """Make the source of a pipeline whose Φ is estimated from its training documents' Θ."""
    terms = PipelineTerms(parts)
    features = partial(features_of, parts.weighting, parts.is_binary)
    if isinstance(parts.model, TOPIC_MODELS):
        record = _record_of_shares(parts, terms, features)
    else:
        centres = getattr(parts.model, "cluster_centers_", None)
        clustering = _with_weights(Clustering.of_labels(terms, parts.model.labels_), centres)
        record = clustering.record(partial(_if_clustered, parts.model, clustering, features))
    inference = NoInference(terms, np.ones((1, terms.n_terms)), "the counts of its documents")
    source = BuiltInSource if record.n_documents else _OfUnknownSize
    return source(terms, inference, record, notes=Notes([note_of("judged-by-theta")]))


def _with_weights(clustering: Clustering, weights: Any) -> Clustering:
    """Rank the displayed terms by the model's own weights, if those are weights of terms."""
    are_of_terms = weights is not None and weights.shape[1] == clustering.terms.n_terms
    return clustering.showing_rows(weights) if are_of_terms else clustering


class _OfUnknownSize(BuiltInSource):
    """The source of a model that does not know how many training documents it had."""

    def pair(self, corpus: Iterable[Chunk], run: Run) -> Iterator[Batch]:
        assert self.record is not None
        if (chunks := list(corpus)) and self.looks_for_training(run):
            whole = Chunk.join(chunks)
            if run.documents == "training" or self.record.recognise(whole, run):
                run.notes.include(self.notes)
                return iter(self.record.batches(whole, run))
        return super().pair(chunks, run)


def _record_of_shares(parts: PipelineParts, terms: Terms, features: Callable[[Csr], Any]) -> Record:
    model, is_given = parts.model, parts.has_frozen_terms or parts.vectorizer.fixed_vocabulary_

    def recognise(corpus: Chunk, run: Run) -> Chunk | None:
        share = len(np.unique(corpus.counts.indices)) / terms.n_terms
        return corpus if share >= (_LEAST_SHARE_OF_GIVEN_TERMS if is_given else 1) else None

    def batches(corpus: Chunk, run: Run) -> Iterable[Batch]:
        given = features(corpus.counts).astype(model.components_.dtype)
        shares = as_matrix(private_copy(model).transform(given), "theta")
        if not hasattr(model, "doc_topic_prior_"):  # NMF's topics have no common scale
            shares = weigh_topics(shares, row_sums(model.components_))
        clustering = _with_weights(Clustering.of_shares(terms, shares), model.components_)
        return clustering.record(recognise, kind="inferred").batches(corpus, run)

    return Record(0, recognise, batches)


def _if_clustered(
    clusterer: Any, clustering: Clustering, features: Callable[[Csr], Any], corpus: Chunk, run: Run
) -> Chunk | None:
    """Return a corpus of the right size if the clusterer's labels match it in this order."""
    given = features(corpus.counts)
    if hasattr(clusterer, "predict"):
        given = given.astype(getattr(clusterer, "cluster_centers_", given).dtype)
        is_in_place = private_copy(clusterer).predict(given) == clusterer.labels_
        return corpus if is_in_place.mean() >= _LEAST_SHARE_IN_PLACE else None

    def spread_between_clusters(members: Csr) -> float:
        sums = sparse.csr_array(members.T @ given)
        return float((row_sums(sums.power(2)) / members.sum(axis=0)).sum())

    rng, members = np.random.default_rng(0), clustering.members
    shuffles = (members[rng.permutation(len(corpus))] for _ in range(_N_SHUFFLES))
    by_chance = np.array(list(map(spread_between_clusters, shuffles)))
    least = by_chance.mean() + _LEAST_DEVIATIONS * by_chance.std()
    is_any_order_right = members.shape[1] in (1, len(corpus))
    return corpus if is_any_order_right or spread_between_clusters(members) > least else None
