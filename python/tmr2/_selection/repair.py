"""Repair a model's topics with tmr2's own fit, and refit models that have such topics."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import cast

import numpy as np
from numpy.typing import NDArray

from tmr2._base.arguments import require_memory, whole_number
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.phrases import without_columns
from tmr2._corpus.terms import KeptCounter, Terms
from tmr2._fit.batch import Batch, Gathered, Topics, WholeBatch
from tmr2._fit.common_terms import TermCounts
from tmr2._fit.description import description_of
from tmr2._fit.fit import Fit, as_fit, fit_in
from tmr2._fit.own_fit import FLOOR, fit_topics
from tmr2._metrics.cap import capped
from tmr2._models.built_in import BuiltInSource
from tmr2._models.candidate import Candidate, require_corpus, training_function
from tmr2._models.inference import with_inferred_theta
from tmr2._models.registry import accepted_options, adapt, extractor_for, set_topics
from tmr2._tables.arrays import Csr, Floats, as_matrix, stacked
from tmr2._tables.labels import Labels
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows, scale_rows
from tmr2._tables.table import Table

# Smaller topic shares are dropped when a fit is initialised.
_LEAST_SHARE = 0.01
# This attribute marks a toolkit's model that has tmr2's topics. It holds their sum of squares, so
# it no longer matches once the model is trained further.
_MARK = "_tmr2_topics"
_REMEDY = training_function("refit = tmr2.improve(..., documents)  # with your original model")


def repaired(
    counts: Csr, terms: Terms, n_topics: int, seed: int, run: Run, start: Topics | None = None
) -> Floats:
    """Fit each topic's tokens per term, starting from a model's topics or at random."""
    words = without_columns(counts, terms.phrases)
    theta = None
    if start:
        shares = _inferred(words, start.without_phrases, run)
        theta = Csr(stacked([Csr(np.where(each > _LEAST_SHARE, each, 0)) for each in shares]))
    require_memory(24.0 * n_topics * terms.n_terms, f"phi, with {n_topics:,} topics,")
    found = fit_topics(scaled := capped(words), terms.texts, n_topics, seed, run, theta)
    if not found.is_live.any():
        raise InputError(
            "the documents have no single words (as opposed to phrases) that the model knows."
        )
    # Phrases are excluded from the fit, so each is assigned by the Θ of the documents that contain
    # it.
    of_phrases = normalize_rows(found.by_document).T @ (counts - words)
    tokens = as_matrix(Csr(found.by_term + of_phrases)[np.flatnonzero(found.is_live)], "phi")
    # A toolkit's topics add up to the term totals, which is how tmr2 recognises its training
    # documents. Make ours do the same, except for terms that come mostly from a capped document.
    totals, kept = counts.sum(axis=0), (scaled + counts - words).sum(axis=0)
    return scale_rows(tokens.T, np.where(2 * kept >= totals, totals, np.rint(kept))).T


def topics_with(tokens: Floats, terms: Terms) -> Topics:
    return Topics(terms, normalize_rows(tokens + FLOOR))


def as_own_fit(documents: WholeBatch, topics: Topics, counter: KeptCounter | None, run: Run) -> Fit:
    """Make the Fit of these documents with the repaired topics."""
    require_memory(16.0 * documents.rows.n_documents * topics.phi.shape[0], "theta")
    theta = stacked([*_inferred(documents.counts, topics, run)])
    whole = dataclasses.replace(documents, theta=theta, topics=topics, kind="stored")
    description = description_of("LDA, fitted by tmr2 with splits and merges", {})
    fit = as_fit(whole, Notes(), description)
    fit._set(_counter=counter, _is_own_fit=True)
    return fit


def give_topics(lda: object, tokens: Floats, weighted_totals: Floats | None) -> None:
    """Put the repaired topics into a copy of the user's model, which may be on a weighted scale."""
    tokens = tokens if weighted_totals is None else scale_rows(tokens.T, weighted_totals).T
    set_topics(lda, tokens, FLOOR)
    setattr(lda, _MARK, _sum_of_squares(adapt(lda, {})))


def own_fit_candidate(
    model: object, corpus: object, options: Mapping[str, object], run: Run
) -> Candidate | None:
    """Return the candidate for a model with tmr2's topics, which its settings cannot refit."""
    fit = fit_in(model)
    if extractor_for(model) or not (hasattr(model, _MARK) or getattr(fit, "_is_own_fit", False)):
        return None
    source = adapt(model, own_options := accepted_options(model, options))
    if not isinstance(fit, Fit):
        if not math.isclose(getattr(model, _MARK), _sum_of_squares(source), rel_tol=1e-5):
            return None
        require_corpus(model, corpus)
    elif corpus is None:
        own = Gathered.of(source.own(run), run).joined(run)
        corpus = Table(own.counts, own.labels)
    counted, terms = source.counted(corpus, run), source.terms
    if counted.weighting and not source.policy.given:  # the corpus carried its own weighting
        corpus, own_options = Table(counted.counts), {**own_options, "tfidf": counted.weighting}
    return Candidate(
        partial(_refit, terms.vocabulary, terms.phrases, terms.counter()),
        {"n_topics": source.inference.some_phi().shape[0]},
        corpus,
        counted.counts,
        size="n_topics",
        used_options=own_options,
        options=own_options,
        is_size_a_limit=True,
        is_of_same_toolkit=isinstance(fit, Fit),
        remedy=_REMEDY,
        counted=TermCounts(terms.texts, counted.counts),
    )


def _refit(
    vocabulary: Labels | None,
    phrases: NDArray[np.bool_],
    counter: KeptCounter | None,
    settings: Mapping[str, object],
    counts: Csr,
    seed: int,
) -> Fit:
    run, terms = Run.of(threads=1), Terms(None, counts.shape[1], vocabulary)
    terms.phrases = phrases
    tokens = repaired(counts, terms, whole_number("n_topics", settings["n_topics"]), seed, run)
    topics, no_theta = topics_with(tokens, terms), Csr((counts.shape[0], len(tokens)))
    return as_own_fit(WholeBatch(Rows.of(counts), no_theta, topics, "stored"), topics, counter, run)


def _inferred(counts: Csr, topics: Topics, run: Run) -> Iterator[Floats]:
    """Infer Θ for one batch of documents at a time."""
    documents = Gathered([Batch(Rows.of(counts), None, topics, "predictive")])
    return (cast(Floats, batch.theta) for batch in with_inferred_theta(documents, run))


def _sum_of_squares(source: BuiltInSource) -> float:
    return float(np.square(as_matrix(source.inference.some_phi(), "phi"), dtype=np.float64).sum())
