"""Choose the number of topics, or the values of other settings."""

import os
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np

from tmr2._base.arguments import one_of, whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import TopicNumberError
from tmr2._base.notes import Notes, about, merged
from tmr2._base.run import Run, WhichDocuments
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.term_folds import N_TERM_FOLDS, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.candidate import Candidate
from tmr2._models.templates import is_template
from tmr2._report.text import N_TOPICS, value_in_words
from tmr2._selection.candidates import candidates_of
from tmr2._selection.failures import numbered
from tmr2._selection.fit_figures import pooled_figures, with_fit_figures
from tmr2._selection.fitting import FoldResult, Task
from tmr2._selection.grid import Grid
from tmr2._selection.likeness import Likeness
from tmr2._selection.recommendation import recommend
from tmr2._selection.results import Results
from tmr2._selection.runner import Runner, StopFitting
from tmr2._selection.splits import splits_of
from tmr2._selection.splitters import Folds
from tmr2._selection.sweep_result import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = (
    "n_topics",
    "r2",
    "heldout_r2",
    "standard_error",
    "log_likelihood",
    "coherence",
    "seed",
    "error",
    "predictive_r2",
    "difference",
    "difference_low",
    "difference_high",
    "heldout_perplexity",
    "stability",
    "gain",
    "calibration",
    "relative_gain",
    "label_agreement",
    "c_v",
    "c_npmi",
    "refitted",
    "predictive_standard_error",
    "difference_standard_error",
    "baseline",
    "coverage",
    "training_r2",
    "heldout_standard_error",
    "n_stable_topics",
)
_IF_ASKED_FOR = "label_agreement", "c_v", "c_npmi"


@with_shared_parameters
def sweep(
    model: Any,
    corpus: object,
    n_topics: Iterable[int] | Mapping[str, Iterable[object]],
    *,
    restarts: int = 1,
    seed: int = 0,
    heldout_share: float = 0.2,
    folds: Folds | None = None,
    groups: object = None,
    labels: object = None,
    c_v: object = False,
    keep_models: bool = False,
    n_jobs: int | None = 1,
    cache: str | os.PathLike[str] | None = None,
    vocabulary: Literal["union", "common"] = "union",
    term_folds: object = N_TERM_FOLDS,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Fit a model for each number of topics, or for other settings, and recommend one.

    The choice is based on predictive R². If the fits have different vocabularies and you pass
    ``labels``, it is based on label agreement. If a fit fails, the table and a warning report it,
    and the other fits continue. Ctrl-C returns the results so far.

    Parameters
    ----------
    model : object or callable
        A model, fitted or not, which is refitted with its other settings unchanged. It may also be
        a function ``train(value, documents, seed)`` that returns a fitted model. Its ``documents``
        are the training part of the corpus, as rows of the matrix, table or Series, or else as a
        list.
    corpus : object
        All documents, in a form in which the models can be scored. It may be ``None`` for a model
        that keeps its documents.
    n_topics : iterable of int, or mapping
        The numbers of topics to try. Each fit must have exactly that number. It may also map
        settings to their values, such as ``{"k": [10, 20], "alpha": [0.01, 0.1]}``, and then every
        combination is tried. With several settings, a function's ``value`` is a dict.
    restarts : int, default 1
        The number of fits for each value and fold. The fit with the best training R² is kept.
    seed : int, default 0
        The seed for the splits. The fits of each value get ``seed``, ``seed + 1`` and so on.
    heldout_share : float, default 0.2
        The fraction of the documents to hold out, unless ``folds`` is given.
    folds : int, float, splitter or iterable, optional
        How to split the documents, as in `cross_validate`.
    $groups
    $labels
    $c_v
    keep_models : bool, default False
        Whether to keep the fitted models in the result.
    $n_jobs
    $cache
    $vocabulary
    $term_folds
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Sweep
        A table with one row per value, and the recommended value. `~Sweep.summary` explains the
        choice.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> tmr2.sweep(NMF(max_iter=1000), counts, [2, 3, 4]).recommended
    4
    """
    run = Run.of(threads, progress, drop_empty, documents)
    seed, restarts = whole_number("seed", seed, least=0), whole_number("restarts", restarts)
    one_of("vocabulary", vocabulary, ("union", "common"))
    one_of("keep_models", keep_models, (True, False))
    metric = Predictive(TermFolds(term_folds, seed))
    grid, all_options = Grid.of(n_topics), options_for_model(model_options, options)
    runner = Runner(n_jobs, cache, all_options, run)
    first = model if is_template(model) else grid.bound(model, grid.rows[0])
    [base], corpora = candidates_of({None: (first, corpus)}, all_options, c_v, run)
    candidates, known = grid.candidates(model, base, run), corpora[0].known_labels(labels)
    splits, copy_of = splits_of(corpora[0], [base], folds, groups, known, seed, run, heldout_share)
    results = Results(
        grid.rows, splits, copy_of, metric, run, known, vocabulary, restarts, drops_strays=True
    )

    tasks = []
    for candidate in candidates:
        size = grid.settings_of(candidate.name).get(N_TOPICS)
        n_asked = size and size + base.n_extra_topics
        inspect = partial(with_fit_figures, seed=seed, keeps_model=keep_models, n_asked=n_asked)
        for at in range(len(splits) * restarts):
            fold = at // restarts
            task = Task(candidate, fold, splits[fold], seed + at, inspect)
            tasks.append(task._replace(uses_model=keep_models or documents == "new"))
    likeness = _with_likeness(tasks, model, base, runner, run)
    wrong_numbers: list[Exception | None] = []

    def accept(task: Task, result: FoldResult) -> None:
        if likeness and task is likeness.task:
            likeness.accept(result)
            run.notes.include(likeness.notes)
        if not len(task.split.test):
            return
        results.accept(task, result)
        errors = [fit.error for _, fit in results.fits(task.candidate.name)]
        n_wrong = sum(isinstance(error, TopicNumberError) for error in errors)
        if n_wrong == len(splits) * restarts and not wrong_numbers:
            wrong_numbers.append(errors[0])
            raise StopFitting

    result = runner.run(tasks, accept, lambda: _result(grid, results, folds is not None))
    result._set(interrupted=runner.is_interrupted)
    if wrong_numbers:
        error = TopicNumberError(f"{wrong_numbers[0]} This error's .result has the earlier fits.")
        error.result = result
        raise error
    run.notes.emit()
    return result


def _with_likeness(
    tasks: list[Task], model: object, base: Candidate, runner: Runner, run: Run
) -> Likeness | None:
    """Compare a fitted model with the task that has its settings, adding that task if needed."""

    def is_unchanged(task: Task) -> bool:
        pairs = zip(task.candidate.settings.values(), base.settings.values(), strict=True)
        return all(new is old or repr(new) == repr(old) for new, old in pairs)

    at = next((at for at, task in enumerate(tasks) if is_unchanged(task)), None)
    alone = tasks[0].split._replace(test=np.arange(0))
    task = tasks[0]._replace(candidate=base, split=alone, inspect=None) if at is None else tasks[at]
    if likeness := Likeness.unless_unreadable(model, task, runner.fit, run):
        tasks[slice(0, 0) if at is None else slice(at, at + 1)] = [likeness.task]
    return likeness


def _result(grid: Grid, results: Results, has_folds: bool) -> Sweep:
    run, models = results.run, {}
    for name in grid.rows:
        if any(fit.extra.model for fit in results.folds(name).values()):
            by_fold = _kept_models(results, name, run)
            models[name] = by_fold if has_folds else by_fold[0]
        _report(results, name, value_in_words(grid.setting, name), run)
    results.require_scores()
    table = _table(grid, results)
    if table["predictive_r2"].isna().all():
        results.refuse()
    recommendation, test_rows = recommend(table, grid, results), [s.test for s in results.splits]
    result = Sweep()
    result._set(
        table=table.drop(columns=N_TOPICS) if N_TOPICS in grid.values else table,
        setting=grid.setting,
        recommended=grid.value_of(recommendation["row"]),
        notes=tuple(run.notes),
        models=models,
        heldout_rows=test_rows if has_folds else test_rows[0],
        _recommendation=recommendation,
    )
    return result


def _kept_models(results: Results, value: Hashable, run: Run) -> list[object]:
    """List the kept model of each fold, with None where there is no model."""
    models: list[object] = [None] * len(results.splits)
    for fold, fit in results.folds(value).items():
        if portable := fit.extra.model:
            models[fold] = portable.model
            if portable.model is None:
                run.notes.add("model-not-kept")
    return models


def _report(results: Results, value: Hashable, subject: str, run: Run) -> None:
    """Warn about one value's failures. A poor prediction is a normal result and gets no warning."""
    for reason, seeds in results.failures(value, by_seed=True).items():
        fits = f"{'fits' if seeds[1:] else 'fit'} with {subject} and {numbered('seed', seeds)}"
        run.notes.add("fit-failed", call="sweep", fits=fits, reason=reason)
    folds = results.folds(value).values()
    notes = merged([Notes([*fit.notes.for_pooling(), *fit.extra.notes]) for fit in folds])
    run.notes.include(about(subject, note, "With ") for note in notes.warnings())
    run.notes.include(note for note in notes if note.code == "capped-documents")


def _table(grid: Grid, results: Results) -> "DataFrame":
    import pandas as pd

    rows = []
    for name in results.names:
        folds, (similarity, counts) = list(results.folds(name).values()), results.stability[name]
        row = pooled_figures(folds) if folds else {"error": "Not fitted"}
        if reasons := [fit.reason for _, fit in results.fits(name) if fit.error]:
            row["error"] = reasons[-1]
        rows.append(row | {"stability": similarity, "n_stable_topics": counts and counts[0]})
    predictive = results.table(may_lack_folds=True).drop(columns=N_TOPICS).reset_index(drop=True)
    table = pd.DataFrame(rows).assign(**predictive, refitted=True).reindex(columns=_COLUMNS)
    table["r2"], table["standard_error"] = table["training_r2"], table["heldout_standard_error"]
    if N_TOPICS in grid.values:
        table[N_TOPICS] = [grid.settings_of(name)[N_TOPICS] for name in grid.rows]
    table = table.drop(columns=[name for name in _IF_ASKED_FOR if name not in predictive])
    whole_numbers = dict.fromkeys([N_TOPICS, "seed", "n_stable_topics"], "Int64")
    return table.astype(whole_numbers).set_axis(grid.to_index())
