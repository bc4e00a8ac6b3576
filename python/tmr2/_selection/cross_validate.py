"""Compares ways to fit a model, each refitted on every fold of one corpus."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar, Unpack

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError
from tmr2._base.run import Run, WhichDocuments
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import on_common_terms, require_same_length
from tmr2._metrics.predictive import N_TERM_FOLDS, Predictive, TermFolds
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.residuals import Residuals
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.source import Source, require_unseen
from tmr2._selection.fitting import (
    Failure,
    Fitted,
    Outcome,
    Task,
    Training,
    checked_documents,
    refuse_without_scores,
    require_accepted,
    run_tasks,
    with_corpora,
    without_model,
)
from tmr2._selection.ranking import ranked_table
from tmr2._selection.splits import SplittableCorpus

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
Train: TypeAlias = Callable[[Any, int], object]


@with_shared_parameters
def cross_validate(
    methods: Mapping[Name, Train | tuple[Train, object]],
    corpus: object,
    *,
    folds: int = 5,
    groups: object = None,
    seed: int = 0,
    term_folds: object = N_TERM_FOLDS,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> "DataFrame":
    """Rank ways to fit a model by predictive R², with every document held out once.

    A fit that fails is reported by a warning, and the others go on. An adapter's option goes to
    those of the models that have it.

    Parameters
    ----------
    methods : mapping
        From a name to a function ``train(documents, seed)``, which returns a model. Its
        ``documents`` are those outside one fold: rows of a matrix or table, and otherwise a list.
        A method that needs them in another form is given as ``(train, corpus)``.
    corpus : object
        All documents, in a form in which the models can be scored.
    folds : int, default 5
        Into how many folds to split the documents.
    $groups
    seed : int, default 0
        Fixes the folds of documents and of terms. The fits of the folds get ``seed``,
        ``seed + 1`` and so on.
    $term_folds
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    pandas.DataFrame
        The predictive table of `compare`, pooled over the folds. Its intervals allow for
        refitting.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> def with_topics(k):
    ...     return lambda rows, seed: NMF(k, max_iter=1000, random_state=seed).fit(rows)
    >>> table = tmr2.cross_validate({"two": with_topics(2), "four": with_topics(4)}, counts)
    >>> table["rank"].to_dict()
    {'four': 1, 'two': 2}
    """
    entries = with_corpora(methods, corpus, "methods", "train")
    run = Run.of(threads, progress, drop_empty, documents)
    seed = whole_number("seed", seed, least=0)
    metric = Predictive(TermFolds(term_folds, seed))
    all_options = options_for_model(model_options, options)
    trainers, corpora = _checked_methods(entries, run)
    splits = next(iter(corpora.values())).folds(folds, groups, seed)
    tasks = [
        [
            Task(Training(train, corpora[name], rows, seed + fold), _read_heldout, all_options)
            for name, train in trainers.items()
        ]
        for fold, rows in enumerate(splits)
    ]

    scored: dict[Name, dict[int, _Scored]] = {name: {} for name in entries}
    failures: dict[tuple[Name, int], Failure] = {}
    for fold, outcomes in enumerate(run_tasks(tasks, "fits", run)):
        require_accepted(all_options, (outcome.accepted_options for outcome in outcomes))
        by_name = dict(zip(entries, outcomes, strict=True))
        for name, result in _score_fold(by_name, metric, not any(scored.values()), run):
            if isinstance(result, Exception):
                fit = f"{name}: Its row lacks fold {fold}, whose fit"
                failures[name, fold] = Failure.report(fit, result, corpora[name], run)
            else:
                scored[name][fold] = result
    if not any(scored.values()):
        refuse_without_scores(list(failures.values()), run)

    table = _table(scored, failures, run)
    table.attrs["notes"] = tuple(run.notes)
    run.notes.emit()
    return table


class _Scored(NamedTuple):
    """One method on one fold."""

    residuals: Residuals
    coverage: float


def _read_heldout(source: Source, fitted: Fitted, run: Run) -> Gathered:
    return without_model(checked_documents(source.unseen(), fitted.corpus, run))


def _score_fold(
    outcomes: Mapping[Name, Outcome[Gathered]], metric: Predictive, is_first: bool, run: Run
) -> Iterator[tuple[Name, _Scored | Exception]]:
    """Scores one fold's fits on their common terms, and gives the errors of those that fail."""
    yield from ((name, outcome.error) for name, outcome in outcomes.items() if outcome.error)
    heldout = {name: outcome.result for name, outcome in outcomes.items() if outcome.result}
    try:
        common = on_common_terms(heldout, run) if heldout else {}
    except InputError as error:
        if is_first:
            raise  # a mistake in the call, and nothing is lost yet
        yield from dict.fromkeys(heldout, error).items()
        return
    for name, (documents, coverage) in common.items():
        notes = outcomes[name].notes
        try:
            residuals = metric.residuals(documents, run.part(notes))
        except InputError as error:
            yield name, error
            continue
        # A small fold may well be poor; only the figure over all folds counts.
        run.notes.warn_of(notes, f"{name}", except_for="poor fit")
        yield name, _Scored(residuals, coverage)


def _table(
    scored: Mapping[Name, Mapping[int, _Scored]],
    failures: Mapping[tuple[Name, int], Failure],
    run: Run,
) -> "DataFrame":
    residuals, coverage = {}, {}
    for name, folds in scored.items():
        residuals[name] = {fold: entry.residuals for fold, entry in folds.items()}
        if folds:
            coverage[name] = float(np.mean([entry.coverage for entry in folds.values()]))
    errors: dict[Name, list[str]] = {name: [] for name in scored}
    for (name, fold), failure in failures.items():
        errors[name].append(f"Fold {fold} failed: {failure.reason}")

    table = ranked_table(residuals, coverage)
    table["notes"] = [
        (*errors[name], *(notes if scored[name] else ()))
        for name, notes in zip(table.index, table["notes"], strict=True)
    ]
    for name, r2, baseline in zip(table.index, table["r2"], table["baseline"], strict=True):
        if warning := poor_fit(r2, baseline, "predictive"):
            run.notes.warn(f"{name}: {warning}")
    return table


def _checked_methods(
    entries: dict[Name, tuple[object, object]], run: Run
) -> tuple[dict[Name, Train], dict[Name, SplittableCorpus]]:
    """Each method's function and its corpus. Methods that share a corpus share its copy."""
    trainers, corpora, by_identity = dict[Name, Train](), {}, dict[int, SplittableCorpus]()
    for name, (train, corpus) in entries.items():
        if not callable(train):
            raise InputError(
                f"{name}: must be a function train(documents, seed), not a {type(train).__name__}. "
                "For fitted models, use tmr2.compare(..., predictive=True)."
            )
        require_unseen(corpus, run)
        if id(corpus) not in by_identity:
            by_identity[id(corpus)] = SplittableCorpus(corpus, run)
        trainers[name], corpora[name] = train, by_identity[id(corpus)]
    require_same_length({name: corpus.n_documents for name, corpus in corpora.items()})
    return trainers, corpora
