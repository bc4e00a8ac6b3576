"""What scikit-learn's models reveal about their training documents and weighting."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy import special

from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._models.inference import Transform
from tmr2._models.leakage import LeakCheck, RareTermsCheck, TermTotalsCheck, as_whole, not_unseen
from tmr2._models.weights import WeightingEvidence
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.shares import row_sums
from tmr2.adapters.sklearn._pipeline import PipelineParts, take_apart

# Most corpora pass the check by their terms alone, so this many chunks are buffered before any is
# transformed.
_WAITING = 4
# The error on the training counts may differ from the recorded error by these factors: with and
# without convergence, and if the corpus is declared to be the training corpus.
_FACTORS, _IF_TRAINING = (1.01, 1.15), 2.0
_BETAS = {"frobenius": 2, "kullback-leibler": 1, "itakura-saito": 0}
_LEAST_PREDICTION = float(np.finfo(np.float32).eps)  # as in NMF's own loss


def leak_check_of(model: Any, weigh: Transform) -> LeakCheck | None:
    """Make the check for an NMF or LDA. A model that was assembled from saved arrays has none."""
    if hasattr(model, "reconstruction_err_"):
        beta = _BETAS.get(model.beta_loss, model.beta_loss)
        # A loss with a lower β allows no zero count.
        return _RecordedErrorCheck(model, weigh, beta) if beta > 0 else None
    totals = _totals(model)
    return None if totals is None else TermTotalsCheck(totals, model.batch_size)


def evidence_of(model: Any, weigh: Transform) -> WeightingEvidence:
    if (totals := _totals(model)) is None:
        is_squared = getattr(model, "beta_loss", None) in ("frobenius", 2)
        error = getattr(model, "reconstruction_err_", 0.0)
        check = leak_check_of(model, weigh)
        if isinstance(check, _RecordedErrorCheck):
            check = dataclasses.replace(check, tells_weighting=True)
        return WeightingEvidence(
            least_documents=float(error) ** 2 * is_squared,
            training_check=check or (lambda chunks, run: iter(chunks)),
        )
    if _was_batch(model):
        # Batch training divides each count among the topics, so integer counts give integer totals.
        miss = np.median(abs(totals - totals.round()))
        return WeightingEvidence(
            totals, were_whole=bool(miss <= 0.05) if totals.max() > 0.5 else None
        )
    # `fit` counts the batches of each pass, and `partial_fit` is told the number of documents.
    n_documents = model.total_samples
    if model.n_iter_:
        n_documents = ((model.n_batch_iter_ - 1) / model.n_iter_ - 0.5) * model.batch_size
    return WeightingEvidence(totals, float(totals.sum()) / n_documents)


def rare_terms_of(parts: PipelineParts) -> RareTermsCheck | None:
    model = parts.model
    if (totals := _totals(model)) is not None and not _was_batch(model):
        return None
    if totals is not None and not parts.weighting:
        check = RareTermsCheck.near(totals)
        return check and dataclasses.replace(check, counts_documents=parts.is_binary)
    # The idf reveals each term's document frequency. But it may have been fitted to more documents
    # than the model was. That shows only if rare terms were kept, because the model then never saw
    # some of them.
    step = next((step for step in parts.weighting if getattr(step, "use_idf", False)), None)
    if step is None or (smoothed := as_whole(np.exp(-step.idf_.astype(np.float64)))) is None:
        return None
    masses = row_sums(model.components_.T) if totals is None else totals
    documents = (smoothed - step.smooth_idf) * (masses > 1e-12 * masses.max())
    return (
        RareTermsCheck(documents, counts_documents=True) if (documents == 1).mean() > 0.2 else None
    )


def volume_of(estimator: Any) -> float:
    """Return an LDA's tokens or an NMF's loss, both sums over the training documents."""
    totals = _totals(model := take_apart(estimator).model)
    return float(getattr(model, "reconstruction_err_", 0) ** 2 if totals is None else totals.sum())


def _totals(model: Any) -> Floats | None:
    """Recover each term's total count in the training of an LDA."""
    if not all(hasattr(model, name) for name in ("n_iter_", "n_batch_iter_", "topic_word_prior_")):
        return None
    # Components are the prior plus tokens, but online training retains a fraction of its initial
    # values, which are near 1.
    steps = model.learning_offset + np.arange(1.0, model.n_batch_iter_)
    began_online = model.learning_method == "online" or not model.n_iter_
    start = np.prod(1 - steps**-model.learning_decay) * began_online
    base = len(model.components_) * (start + (1 - start) * model.topic_word_prior_)
    return np.asarray(row_sums(model.components_.T) - base)


def _was_batch(lda: Any) -> bool:
    # partial_fit always trains online, and does not count iterations.
    has_stopped_early = lda.n_iter_ < lda.max_iter
    is_all_passes = 0 < lda.n_iter_ == lda.n_batch_iter_ - 1 - has_stopped_early
    return bool(lda.learning_method == "batch" and is_all_passes)


@dataclasses.dataclass(frozen=True)
class _RecordedErrorCheck:
    """Recognises NMF's training documents: they have all its terms and its recorded error."""

    model: Any
    weigh: Transform
    beta: float
    tells_weighting: bool = False  # allows more slack, as weights give far smaller errors

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        recorded = float(self.model.reconstruction_err_) ** 2 / 2
        # `transform` may improve on the W from training, especially after multiplicative updates.
        slack = 2e-4 if getattr(self.model, "solver", "mu") == "cd" else 2e-3
        least, most = recorded * (1 - slack), recorded * (1 + slack / 4)
        if self.tells_weighting:
            is_rough = (
                not hasattr(self.model, "solver") or self.model.n_iter_ >= self.model.max_iter
            )
            factor = _IF_TRAINING if run.documents == "training" else _FACTORS[is_rough]
            least, most = recorded / factor, recorded * factor
        unmet = row_sums(self.model.components_.T)
        negligible, error, waiting = 1e-9 * unmet.sum(), 0.0, list[Chunk]()
        for chunk in chunks:
            if error <= most:
                unmet[chunk.counts.indices] = 0
                waiting.append(chunk)
                if len(waiting) > _WAITING:
                    error += self._of(waiting.pop(0), run)
            yield chunk
        if waiting and error <= most and unmet.sum() <= negligible:
            error += sum(self._of(chunk, run) for chunk in waiting)
            if least < error <= most:
                raise not_unseen()

    def _of(self, chunk: Chunk, run: Run) -> float:
        seen = chunk.weighted
        weights = np.asarray(self.weigh(seen, run), np.float64)
        return _divergence(seen.counts, weights, self.model.components_.astype(float), self.beta)


def _divergence(counts: Csr, weights: Floats, components: Floats, beta: float) -> float:
    """Compute NMF's loss, the β-divergence of WH from the counts, without forming all of WH."""
    values = counts.data
    if beta == 2:
        squares = ((weights.T @ weights) * (components @ components.T)).sum()
        return float((values @ values + squares) / 2 - ((counts @ components.T) * weights).sum())
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    by_topic = (w[rows] * h[counts.indices] for w, h in zip(weights.T, components, strict=True))
    predicted = np.maximum(sum(by_topic), _LEAST_PREDICTION)
    if beta == 1:
        mass = weights.sum(axis=0) @ components.sum(axis=1)
        return float(special.xlogy(values, values / predicted).sum() + mass - values.sum())
    powers = sum(((row @ components) ** beta).sum() for row in weights)
    at_counts = (values**beta).sum() - beta * values @ predicted ** (beta - 1)
    return float(at_counts + (beta - 1) * powers) / (beta * (beta - 1))
