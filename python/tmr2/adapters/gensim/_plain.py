"""Θ and Φ of the gensim models that need only a document's words."""

import copy
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from gensim.models import hdpmodel, nmf

from tmr2._base.arguments import one_of, require_room_for_blas
from tmr2._base.errors import refusal
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.subclasses import own_method, require_unweighted
from tmr2._corpus.weighting import TermTotals
from tmr2._models.built_in import BuiltInSource, as_topics, from_arrays
from tmr2._models.inference import MeanField, Transform
from tmr2._models.leakage import RareTermsCheck, TermTotalsCheck
from tmr2._models.registry import weighting_policy
from tmr2._models.weights import WeightingEvidence
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.shares import normalize_rows, row_sums, weigh_topics
from tmr2.adapters.gensim._terms import TrainingTotals, WeighableTerms
from tmr2.adapters.gensim._weighting import bags_of

UNTRAINED = "is not trained. Train it on a corpus first."

# gensim never reports a weight this small, whatever minimum is requested.
_LEAST_WEIGHT = 1e-8


def lda_source(model: Any, *, inference: str = "rust", tfidf: object = None) -> BuiltInSource:
    require_trained(model)
    return lda_in_training(model, inference, tfidf)


def lda_in_training(model: Any, inference: str = "rust", tfidf: object = None) -> BuiltInSource:
    """Make the source of an LdaModel that may not have had its first update yet."""
    return _lda(model, inference, tfidf, None if is_at_start(model) else _training(model))


def ensemble_source(model: Any, *, inference: str = "rust", tfidf: object = None) -> BuiltInSource:
    if getattr(model, "classic_model_representation", None) is None:
        raise refusal(
            model,
            "has no stable topic. Train it on a corpus with more models, or call "
            "recluster(eps=...) with a larger eps.",
        )
    return _lda(model.classic_model_representation, inference, tfidf, None)


def hdp_source(model: Any, *, inference: str = "rust", tfidf: object = None) -> BuiltInSource:
    if model.lda_beta is None:
        raise refusal(model, UNTRAINED)
    stopping = 100, hdpmodel.meanchangethresh, 1e-100
    transform: Transform = MeanField(model.lda_beta, model.lda_alpha, *stopping)
    if _uses_toolkit(model, inference):
        transform = partial(_hdp_theta, model)
    return _source(model, model.get_topics(), model.lda_alpha, transform, None, tfidf)


def nmf_source(model: Any, *, tfidf: object = None) -> BuiltInSource:
    try:
        factor = model.get_topics(normalize=False)
    except AttributeError as error:  # its factor is still None
        raise refusal(model, UNTRAINED) from error
    # B is the sum of the documents, each multiplied by its weight in each topic.
    training = None if model.B is None else TrainingTotals(row_sums(model.B))
    is_changed = own_method(model, "gensim", "get_document_topics", "_solveproj")
    solve = (
        Descent(model) if can_descend(model) and not is_changed else partial(_nmf_weights, model)
    )
    transform = partial(_nmf_theta, solve, row_sums(factor))
    return _source(model, normalize_rows(factor), None, transform, training, tfidf)


def require_trained(model: Any) -> None:
    if model.state is None or model.expElogbeta is None:
        raise refusal(
            model,
            "was loaded without its state. Put the .state and .npy files that save() wrote next "
            "to the model's file, and load it again.",
        )
    if is_at_start(model):
        raise refusal(model, UNTRAINED)


def is_at_start(model: Any) -> bool:
    """Return whether a model still has its random initial values, which are near 1.

    The number of updates is not enough, because a model converted from MALLET has none.
    """
    return model.num_updates == 0 and not np.ptp(model.state.sstats) > 1.5


def _lda(
    model: Any, inference: str, tfidf: object, training: TrainingTotals | None
) -> BuiltInSource:
    stopping = model.iterations, model.gamma_threshold, float(np.finfo(model.dtype).eps)
    transform: Transform = MeanField(model.expElogbeta, model.alpha, *stopping)
    if _uses_toolkit(model, inference):
        transform = partial(_lda_theta, model)
    masses = row_sums(model.state.sstats)
    has_collapsed = model.dtype == np.float32 and np.median(masses) <= 1e-3 * masses.mean()
    # A collapsed model has lost tokens, so its totals are useless.
    known = None if has_collapsed else training
    source = _source(model, model.get_topics(), model.alpha, transform, known, tfidf)
    if has_collapsed:
        source.notes.add("collapsed-topics")
    return source


def _source(
    model: Any,
    phi: Floats,
    alpha: Floats | None,
    transform: Transform,
    training: TrainingTotals | None,
    tfidf: object,
) -> BuiltInSource:
    n_terms, notes = phi.shape[1], Notes()
    if tfidf is not False:
        _require_unweighted(model, n_terms, notes)
    terms = WeighableTerms(model, n_terms, training)
    words = terms.dictionary.totals if terms.dictionary else None
    # An Nmf knows its totals only up to a factor.
    with_counts = training if training and training.n_documents else None
    return from_arrays(
        as_topics(model, phi, alpha, lambda *_: terms),
        transform,
        leak_check=with_counts and TermTotalsCheck(with_counts.totals, model.chunksize),
        notes=notes,
        rare_terms=partial(_rare_terms, with_counts, words),
        policy=weighting_policy(tfidf, n_terms, _evidence(training, words)),
    )


def _evidence(training: TrainingTotals | None, words: TermTotals | None) -> WeightingEvidence:
    if training is None:
        return WeightingEvidence(dictionary=words)
    totals, n_documents = training.totals, training.n_documents
    if not n_documents:
        return WeightingEvidence(totals, dictionary=words)
    seen = totals[totals > 0.01]
    miss = np.median(abs(seen - seen.round())) if len(seen) else math.nan
    were_whole = None
    if miss < 1e-3:
        were_whole = True
    elif miss > 0.05 and training.is_one_chunk:  # blending chunks gives fractions even for counts
        were_whole = False
    return WeightingEvidence(totals, float(totals.sum()) / n_documents, were_whole, words)


def _rare_terms(training: TrainingTotals | None, words: TermTotals | None) -> RareTermsCheck | None:
    if training and training.is_one_chunk and (check := RareTermsCheck.near(training.totals)):
        return check
    # A dictionary with the same number of documents is assumed to come from the same documents.
    is_same = bool(words and training and words.n_documents == training.n_documents)
    return RareTermsCheck(words.tokens, may_cover_more=not is_same) if words else None


def _training(model: Any) -> TrainingTotals:
    n_documents = int(model.state.numdocs)
    last_chunk = n_documents % model.chunksize or model.chunksize
    is_one_chunk = n_documents <= model.chunksize and model.offset == 1
    magnification = max(n_documents / last_chunk, 1)
    return TrainingTotals(row_sums(model.state.sstats.T), n_documents, magnification, is_one_chunk)


def _require_unweighted(model: Any, n_terms: int, notes: Notes) -> None:
    bag = [(term, term % 3 + 1) for term in range(min(n_terms, 300))]
    for name, probe in (("inference", [bag]), ("get_document_topics", bag), ("__getitem__", bag)):
        if own_method(model, "gensim", name):
            twin, is_same = _with_own_random_state(model), partial(_has_entries, probe)
            require_unweighted(twin, "gensim", name, copy.deepcopy(probe), is_same, notes)


def _has_entries(expected: list[Any], given: Any) -> bool:
    return np.array_equal([list(entry) for entry in given], expected)


def _uses_toolkit(model: Any, inference: str) -> bool:
    is_asked_for = one_of("inference", inference, ("rust", "toolkit")) == "toolkit"
    return is_asked_for or bool(own_method(model, "gensim", "inference"))


def _lda_theta(model: Any, chunk: Chunk, run: Run) -> Floats:
    return normalize_rows(
        np.asarray(_with_own_random_state(model).inference(bags_of(chunk.counts))[0])
    )


def _hdp_theta(model: Any, chunk: Chunk, run: Run) -> Floats:
    return normalize_rows(np.asarray(model.inference(bags_of(chunk.counts))))


def _nmf_theta(solve: Callable[[Csr], Floats], mass: Floats, chunk: Chunk, run: Run) -> Floats:
    return weigh_topics(solve(chunk.counts), mass)


def _nmf_weights(model: Any, counts: Csr) -> Floats:
    twin = _with_own_random_state(model)
    weights = np.zeros((counts.shape[0], twin.num_topics))
    # Solve one document at a time, because gensim ignores `normalize` for a whole corpus.
    for row, bag in enumerate(bags_of(counts)):
        twin.random_state.seed(0)  # makes each document independent of earlier ones
        for topic, weight in twin.get_document_topics(bag, 0, normalize=False) if bag else ():
            weights[row, topic] = weight
    return weights


def _with_own_random_state(model: Any) -> Any:
    """Make a shallow copy with its own random state, as the model's may be NumPy's global one."""
    twin = copy.copy(model)
    twin.random_state = np.random.RandomState(0)
    return twin


def can_descend(model: object) -> bool:
    """Return whether this release of gensim has the private names that `Descent` uses."""
    settings = "_kappa", "_h_max_iter", "_h_stop_condition"
    return hasattr(nmf, "solve_h") and all(hasattr(model, name) for name in settings)


class Descent:
    """Computes the same weights as an Nmf's ``get_document_topics``, but faster.

    gensim recomputes WᵀW in every call. Its batch solver is fast, but it stops all documents at the
    same time, so each document's weights would depend on the others.
    """

    def __init__(self, model: Any) -> None:
        require_room_for_blas()
        self._factor = np.ascontiguousarray(model.get_topics(normalize=False).T, np.float64)
        self._gram, self._step = self._factor.T @ self._factor, model._kappa
        self._n_steps, self._tolerance = model._h_max_iter, model._h_stop_condition

    def __call__(self, counts: Csr) -> Floats:
        n_terms, n_topics = self._factor.shape
        # solve_h takes each document as a separate column.
        projected = (counts @ self._factor)[:, :, None]
        weights, errors = np.zeros(projected.shape), np.zeros(len(projected))
        rows, rng = np.flatnonzero(np.diff(counts.indptr)), np.random.RandomState(0)
        for _ in range(self._n_steps):
            if not len(rows):
                break
            order, before = rng.permutation(n_topics).astype(np.int32), errors[rows]
            errors[rows] = [
                nmf.solve_h(weights[row], projected[row], self._gram, order, self._step) / n_terms
                for row in rows.tolist()
            ]
            rows = rows[(before == 0) | ~(abs(before - errors[rows]) < self._tolerance)]
        return np.where(weights > _LEAST_WEIGHT, weights, 0.0)[:, :, 0]
