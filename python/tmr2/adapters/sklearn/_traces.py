"""How scikit-learn's models give their training documents away."""

import dataclasses
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from sklearn.decomposition._nmf import _beta_divergence

from tmr2._base.run import Run
from tmr2._data.chunk import Chunk
from tmr2._data.shares import row_sums
from tmr2._models.parts import Trace, Transform
from tmr2._models.traces import TRAINING_DOCUMENTS, TermTotals

# Most corpora are cleared by their terms alone, so this many chunks wait before any is transformed.
_WAITING = 4


def trace_of(model: Any, weigh: Transform) -> Trace | None:
    """Of NMF or LDA. A model that was put together from saved arrays has none."""
    if hasattr(model, "reconstruction_err_"):
        return _Error(model, weigh)
    if not (hasattr(model, "n_batch_iter_") and hasattr(model, "topic_word_prior_")):
        return None
    # Components are the prior plus tokens, but online training keeps a part of its start, near 1.
    steps = model.learning_offset + np.arange(1.0, model.n_batch_iter_)
    start = np.prod(1 - steps**-model.learning_decay) * (model.learning_method == "online")
    base = len(model.components_) * (start + (1 - start) * model.topic_word_prior_)
    return TermTotals(row_sums(model.components_.T) - base, model.batch_size)


def was_given_fractions(lda: Any) -> bool:
    """Batch training shares out each count, so whole ones add up to whole totals."""
    # partial_fit trains online whatever the method, and counts no iteration.
    n_passes, n_steps = getattr(lda, "n_iter_", 0), getattr(lda, "n_batch_iter_", 1) - 1
    has_stopped_early = n_passes < lda.max_iter
    if lda.learning_method != "batch" or not 0 < n_passes == n_steps - has_stopped_early:
        return False
    totals = row_sums(lda.components_.T) - len(lda.components_) * lda.topic_word_prior_
    return bool(np.median(abs(totals - totals.round())) > 0.05)


@dataclasses.dataclass(frozen=True)
class _Error:
    """NMF's training documents have every term that it uses, and the error that it recorded."""

    model: Any
    weigh: Transform

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        recorded = float(self.model.reconstruction_err_) ** 2 / 2
        # `transform` may improve on the W of training; more so on that of multiplicative updates.
        slack = 2e-4 if getattr(self.model, "solver", "mu") == "cd" else 2e-3
        least, most = recorded * (1 - slack), recorded * (1 + slack / 4)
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
                run.notes.warn(TRAINING_DOCUMENTS)

    def _of(self, chunk: Chunk, run: Run) -> float:
        seen = chunk.weighted
        factors = (f.astype(np.float64) for f in (self.weigh(seen, run), self.model.components_))
        return float(_beta_divergence(seen.counts, *factors, self.model.beta_loss))
