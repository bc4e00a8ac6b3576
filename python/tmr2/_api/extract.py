"""A model's counts, Θ and Φ, held in memory."""

from tmr2._base.run import Run, WhichDocuments
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of
from tmr2._data.per_document import n_numbered
from tmr2._metrics.r_squared import RSquared
from tmr2._models.registry import describe, resolve
from tmr2._models.source import fit_of


def extract(
    model: object,
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> Fit:
    """The counts, Θ and Φ that ``score`` would use, held in memory. Arguments are the same.

    A model with a Φ for each time slice is refused.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    fit = fit_of(resolve(model, options), corpus, run)
    RSquared().total(batches_of(fit, run), run)  # checks Θ and Φ as any computation would
    fit._set(_description=describe(model, options))
    fit._set(_is_numbered=n_numbered(corpus) == fit.counts.shape[0])
    run.notes.emit()
    return fit
