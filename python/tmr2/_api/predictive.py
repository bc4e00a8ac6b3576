"""Predictive R², by bi-cross-validation."""

from collections.abc import Callable, Sequence

from tmr2 import _engines
from tmr2._base.run import Run, WhichDocuments
from tmr2._data.chunk import Chunk, Text
from tmr2._data.common import CommonCounts
from tmr2._data.folds import N_TERM_FOLDS, TermFolds
from tmr2._data.held import Gathered
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.score import Score
from tmr2._models.composed import BuiltInSource
from tmr2._models.registry import resolve
from tmr2._models.source import require_unseen


def predictive_score(
    model: object,
    corpus: object,
    *,
    term_folds: object = N_TERM_FOLDS,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> Score:
    """R² on documents that the model has not seen: the figure by which to choose between models.

    Each term of a document is predicted from its other terms, in the same way for every toolkit, so
    a repeated word cannot predict itself. The corpus is read once, as by ``score``. For an
    interval, use ``diagnose(model, corpus, predictive=True)``.

    Args:
        model: As for ``score``.
        corpus: Documents that the model was not trained on.
        term_folds: Into how many folds to deal the terms. Or a fold for each term: in the model's
            order, or by term in a dict or Series.
        seed: Fixes the deal, which otherwise depends only on each term's text.

    The other arguments are as for ``score``. Training documents are refused, where the model can
    tell them; ``documents="new"`` skips that check.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    metric, source = Predictive(TermFolds(term_folds, seed)), resolve(model, options)
    require_unseen(corpus, run)
    return _engines.measure(metric, source.unseen(), corpus, run)


def score_on_all_words(
    model: object,
    corpus: object,
    words_of: Callable[[object, Sequence[Text], Run], CommonCounts | None],
) -> Score:
    """Predictive R² with the words that the model lacks, where the corpus is texts."""
    source, run, metric = resolve(model, {}), Run.of(), Predictive(TermFolds())
    if not isinstance(source, BuiltInSource):
        return predictive_score(model, corpus, progress=False)
    require_unseen(corpus, run)
    chunks = list(source.read(corpus, run))
    gathered = Gathered.of(source.unseen().pair(chunks, run), run)
    if (texts := Chunk.join(chunks).texts) and (words := words_of(model, texts, run)):
        score = metric.residuals_within(gathered, words, run).score
    else:
        score = metric.measure(gathered.batches, run)
    run.notes.emit()
    return score


def metric_from(options: dict[str, object]) -> Predictive:
    """Takes ``term_folds`` and ``seed`` out of the options of a call with ``predictive=True``.

    They are no keywords of such a function, since a registered one may have options of those names.
    """
    return Predictive(TermFolds(options.pop("term_folds", N_TERM_FOLDS), options.pop("seed", 0)))
