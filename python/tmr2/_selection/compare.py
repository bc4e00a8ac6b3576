"""Compare several fitted models in one table."""

import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeAlias, TypeVar, Unpack

import numpy as np

from tmr2._base.arguments import one_of, require_default
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import naming
from tmr2._base.notes import Notes
from tmr2._base.run import Run, WhichDocuments
from tmr2._fit.batch import Batch, Gathered
from tmr2._fit.common_terms import on_shared_terms
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared, SquareSums, score_of
from tmr2._metrics.score import Score
from tmr2._metrics.term_folds import N_TERM_FOLDS, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import Source, batches, require_unseen
from tmr2._selection.candidates import require_accepted, with_corpora
from tmr2._selection.fitting import FoldResult, checked
from tmr2._selection.results import SCORE_COLUMNS, Results
from tmr2._selection.scoring import Vocabulary
from tmr2._selection.splits import Split

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
Result = TypeVar("Result")
_Entry: TypeAlias = tuple[object, object]  # a model and its corpus


@with_shared_parameters
def compare(
    models: Mapping[Name, object],
    corpus: object = None,
    *,
    predictive: bool = False,
    vocabulary: Vocabulary | None = None,
    term_folds: object = N_TERM_FOLDS,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> "DataFrame":
    """Score several fitted models, from any toolkits, in one table.

    A warning is issued if the models' counts differ, because their R² values are then not
    comparable. Each adapter option is passed to the models that accept it.

    Parameters
    ----------
    models : mapping
        Maps a name to a model. For a model that needs the documents in its own form, give ``(model,
        corpus)``.
    corpus : object, optional
        The documents, for the models that come without a corpus.
    predictive : bool, default False
        Whether to rank the models by predictive R², on documents that none of them has seen.
        Otherwise R² is in-sample, and the rows keep their order.
    vocabulary : {"own", "common", "union"}, optional
        The terms to score. ``"own"`` uses each model's own terms, and is the in-sample default.
        ``"common"`` uses the terms that all models know. ``"union"`` works as in `cross_validate`,
        and is the default with ``predictive=True``.
    $term_folds
    seed : int, default 0
        The seed for assigning terms to folds. ``seed`` and ``term_folds`` are accepted only with
        ``predictive=True``.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    pandas.DataFrame
        One row per model, with the columns ``r2``, ``baseline``, ``gain``, ``ceiling``,
        ``normalized_r2``, ``n_topics``, ``n_documents``, ``n_terms``, ``n_tokens``, ``kind`` and
        ``notes``, as defined in `Score`. ``attrs["notes"]`` collects all warnings. If the models
        are scored on shared terms, ``coverage`` is the share of a model's tokens that remain.

        A predictive table is sorted with the best model first. It adds ``rank``, ``calibration``,
        ``predictive_r2`` and ``predictive_standard_error``; ``r2`` and ``standard_error`` repeat
        the last two. ``difference`` is each model's R² minus the best model's, with a paired
        ``difference_standard_error`` and a 95% interval from ``difference_low`` to
        ``difference_high``.

    See Also
    --------
    cross_validate : Compares methods, by refitting each.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> models = {k: NMF(k, max_iter=1000, random_state=0).fit(counts[:100]) for k in (2, 4)}
    >>> table = tmr2.compare(models, counts[100:], predictive=True, tfidf=False)
    >>> table.index.tolist(), bool(table["difference_high"].iloc[1] < 0)
    ([4, 2], True)
    """
    entries = with_corpora(models, corpus, "models", "model")
    run = Run.of(threads, progress, drop_empty, documents)
    if not one_of("predictive", predictive, (True, False)):
        require_default("seed", seed, 0, "predictive")
        require_default("term_folds", term_folds, N_TERM_FOLDS, "predictive")
    one_of("vocabulary", vocabulary, (None, "own", "common", *["union"] * predictive))
    all_options = options_for_model(model_options, options)
    require_accepted(
        all_options, [accepted_options(model, all_options) for model, _ in entries.values()]
    )

    if predictive:
        metric = Predictive(TermFolds(term_folds, seed))
        table = _ranked(entries, metric, vocabulary or "union", all_options, run)
    else:
        table = _in_sample(entries, vocabulary == "common", all_options, run)
    table.attrs["notes"] = tuple(run.notes)
    run.notes.emit()
    return table


def _in_sample(
    models: Mapping[Name, _Entry], is_common: bool, options: Mapping[str, object], run: Run
) -> "DataFrame":
    import pandas as pd

    run.notes.add("in-sample")
    coverage = {}
    if is_common:
        gathered, notes = _run_each(models, _read_documents, options, run)
        shared, measured = on_shared_terms(gathered, "common", run), {}
        for name, documents in shared.models.items():
            run.notes.warn_of(shared.notes[name], name)
            with _naming(name, notes[name], run) as part:
                measured[name] = _measure(documents.batches, part)
        coverage = shared.coverage
    else:
        measured, _ = _run_each(models, _stream_documents, options, run)

    scores = {name: score for name, (score, _) in measured.items()}
    fingerprints = {name: _fingerprint(*pair) for name, pair in measured.items()}
    first = next(iter(fingerprints.values()))
    differing = [name for name in models if not _alike(first, fingerprints[name])]
    _warn_of_other_counts(scores, differing, run)
    rows = [[getattr(score, column) for column in SCORE_COLUMNS] for score in scores.values()]
    table = pd.DataFrame(rows, pd.Index(scores, name="model", tupleize_cols=False), SCORE_COLUMNS)
    if coverage:
        table["coverage"] = list(coverage.values())
    return table


def _ranked(
    models: Mapping[Name, _Entry],
    metric: Predictive,
    vocabulary: Vocabulary,
    options: Mapping[str, object],
    run: Run,
) -> "DataFrame":
    unseen, notes = _run_each(models, _read_unseen_documents, options, run)
    split = Split(np.arange(0), np.arange(next(iter(unseen.values())).counts.shape[0]))
    results = Results([*models], [split], split.test, metric, run, vocabulary=vocabulary)
    for name in run.track(models, len(models), "models"):
        results.add(name, 0, FoldResult(0, notes[name], unseen=unseen.pop(name)))

    scores, documents = {}, {}
    for name in models:
        [(_, result)] = results.fits(name)
        if result.residuals is None:
            with naming(name):
                raise result.error or AssertionError
        run.notes.warn_of(result.notes, name)
        scores[name], documents[name] = result.residuals.score, result.residuals.documents
    first = next(iter(documents.values()))
    differing = [name for name in models if not documents[name].is_paired_with(first)]
    _warn_of_other_counts(scores, differing, run)
    table = results.table().drop(columns="relative_gain")  # it needs training documents
    table["notes"] = [score.notes for score in scores.values()]
    return table.sort_values("rank", kind="stable")


def _run_each(
    models: Mapping[Name, _Entry],
    read: Callable[[Source, object, Run], Result],
    options: Mapping[str, object],
    run: Run,
) -> tuple[dict[Name, Result], dict[Name, Notes]]:
    """Return each model's result and notes. The first error ends the call."""
    results, notes = {}, {name: Notes() for name in models}
    for name, (model, corpus) in run.track(models.items(), len(models), "models"):
        with _naming(name, notes[name], run) as part:
            results[name] = read(resolve(model, accepted_options(model, options)), corpus, part)
    return results, notes


@contextlib.contextmanager
def _naming(name: Hashable, notes: Notes, run: Run) -> Iterator[Run]:
    """Yield a run for one model, whose errors and warnings are prefixed with the model's name."""
    with naming(name):
        yield run.part(notes)
    run.notes.warn_of(notes, name)


def _read_documents(source: Source, corpus: object, run: Run) -> Gathered:
    return checked(Gathered.of(batches(source, corpus, run), run), run)


def _read_unseen_documents(source: Source, corpus: object, run: Run) -> Gathered:
    require_unseen(corpus, run)
    unseen = _read_documents(source.unseen(), corpus, run)
    unseen.terms.require_single_words()
    return unseen


def _stream_documents(source: Source, corpus: object, run: Run) -> tuple[Score, SquareSums]:
    return _measure(batches(source, corpus, run), run)


def _measure(documents: Iterable[Batch], run: Run) -> tuple[Score, SquareSums]:
    run.notes.add("in-sample")
    sums = RSquared().total(documents, run)
    return score_of(sums, run), sums


def _warn_of_other_counts(scores: dict[Name, Score], differing: list[Name], run: Run) -> None:
    """Warn about the models whose counts differ from the first model's."""
    if not differing:
        return
    sizes = "; ".join(
        f"{name}: {scores[name].n_documents:,} documents, {scores[name].n_tokens:,.0f} tokens"
        for name in (next(iter(scores)), *differing)
    )
    run.notes.add("different-counts", sizes=sizes)


def _fingerprint(score: Score, sums: SquareSums) -> tuple[float, ...]:
    """Return sums that depend on all the counts, but not on the order of documents or terms."""
    mixed = float((sums.terms * np.sqrt(sums.weighted_terms)).sum())
    return score.n_documents, score.n_tokens, score.ss_total, sums.squared_lengths, mixed


def _alike(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-11) for a, b in zip(first, second, strict=True))
