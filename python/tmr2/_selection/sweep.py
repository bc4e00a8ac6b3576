"""Chooses the number of topics, or the value of another setting."""

import dataclasses
import os
import reprlib
from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Unpack

import numpy as np

from tmr2._base.arguments import one_of, whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, TopicNumberError, printable
from tmr2._base.notes import Note, Notes, about, as_notes, merged
from tmr2._base.run import Run, WhichDocuments
from tmr2._base.stored import Versioned
from tmr2._metrics.predictive import Predictive, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.candidate import Candidate
from tmr2._models.templates import is_template
from tmr2._report import notebook
from tmr2._report.text import N_TOPICS, value_in_words
from tmr2._selection.candidates import by_function, candidates_of
from tmr2._selection.failures import numbered
from tmr2._selection.fit_figures import pooled_figures, with_fit_figures
from tmr2._selection.fitting import FoldResult, Task
from tmr2._selection.recommendation import recommend
from tmr2._selection.results import Results
from tmr2._selection.runner import Runner, StopFitting
from tmr2._selection.splits import splits_of
from tmr2._selection.splitters import Folds
from tmr2._tables.rows import Positions

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = (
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
)


class Sweep(Versioned):
    """The result of `sweep`. In a notebook it shows as a table.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each value. For another setting than the number of topics, ``n_topics`` is the
        number that the value gave, in the mean over any folds.

        The choice rests on ``predictive_r2``, which comes with its ``gain``, ``relative_gain`` and
        ``calibration``, its ``difference`` from the best, and the 95% interval of that from
        ``difference_low`` to ``difference_high``.

        The held-out documents also give ``heldout_r2`` with its ``standard_error``, and
        ``heldout_perplexity``. The training ones give ``r2``, ``log_likelihood`` and the mean
        ``coherence``. ``stability`` tells how alike the topics of several fits are, ``seed`` is
        that of the kept restart, and ``error`` says why a fit failed. ``refitted`` is as in
        `cross_validate`, and always true here. With ``labels`` there is ``label_agreement``, as in
        `Diagnostics`; the recommendation does not depend on it.
    setting : str
        The name of what was varied, which is ``"n_topics"`` for a list of numbers.
    recommended : int or object
        Where prediction peaks, the value with the fewest topics within one standard error of the
        best. Otherwise that with the fewest that has nine tenths of the best gain, among those
        with three training documents a topic.
    interrupted : bool
        Whether fits are missing because the run was stopped, as by Ctrl-C.
    models : dict
        With ``keep_models=True``, the kept model of each value. With ``folds`` it is a list of
        each fold's model, with ``None`` where a fit failed.
    heldout_rows : numpy.ndarray or list of numpy.ndarray
        The positions of the held-out documents. With ``folds`` there is an array for each.
    notes : tuple of Note
        What else the reader should know, warnings included.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> result = tmr2.sweep(NMF(max_iter=1000), counts, [2, 4], keep_models=True)
    >>> result.models[result.recommended].n_components, len(result.heldout_rows)
    (4, 30)
    """

    table: "DataFrame"
    setting: str = N_TOPICS
    recommended: Any
    interrupted: bool = False
    notes: tuple[Note, ...]
    models: Mapping[Any, Any]
    heldout_rows: Positions | list[Positions] | None
    _by: str  # the column on which the recommendation rests
    _has_peak: bool

    def __repr__(self) -> str:
        lines = [self._shown().to_string(float_format="{:.4f}".format)]
        lines.append(self._headline())
        return printable("\n".join(lines + [f"Note: {note}" for note in self.notes]))

    def _repr_html_(self) -> str:
        return notebook.sweep(self._shown(), self._headline(), self.notes)

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        """Format 1 chose by held-out R² and kept no models. Up to format 5, all had a peak."""
        former: dict[str, object] = {
            "models": {},
            "heldout_rows": None,
            "_by": "heldout_r2",
            "_has_peak": True,
        }
        fields.update(former | fields, notes=as_notes(fields["notes"]))

    def _headline(self) -> str:
        subject = "number of topics" if self.setting == N_TOPICS else self.setting
        return f"Recommended {subject}: {self.recommended}"

    def _shown(self) -> "DataFrame":
        """The table for display, with the basis of the choice first and without empty columns."""
        table = self.table.dropna(axis="columns", how="all").drop(
            columns="refitted", errors="ignore"
        )
        starts = N_TOPICS, "predictive", "difference"
        first = [name for name in table if str(name).startswith(starts)]
        first += table.filter(["gain", "relative_gain", "label_agreement"]).columns.tolist()
        return table[[*first, *table.columns.drop(first)]]


@with_shared_parameters
def sweep(
    train: Any,
    corpus: object,
    n_topics: Iterable[int] | Mapping[str, Iterable[object]],
    *,
    restarts: int = 1,
    seed: int = 0,
    heldout_share: float = 0.2,
    folds: Folds | None = None,
    groups: object = None,
    labels: object = None,
    keep_models: bool = False,
    n_jobs: int | None = 1,
    cache: str | os.PathLike[str] | None = None,
    vocabulary: Literal["union", "common"] = "union",
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Fit a model for each number of topics, or each value of a setting, and recommend one.

    The choice is by predictive R². A fit that fails is reported in the table and by a warning, and
    the others go on. Ctrl-C returns what has finished.

    Parameters
    ----------
    train : object or callable
        A model, fitted or not, which is refitted with its other settings. Or a function
        ``train(value, documents, seed)``, which returns a model. Its ``documents`` are the
        training part of the corpus: rows of a matrix, table or Series, and otherwise a list.
    corpus : object
        All documents, in a form in which the models can be scored. It may be ``None`` for a model
        that keeps them.
    n_topics : iterable of int, or mapping
        The numbers of topics to try, which the fits must then have. Or one setting with its
        values, such as ``{"min_cluster_size": [5, 10, 20]}``.
    restarts : int, default 1
        How many fits to make for each value and fold. That with the best training R² is kept.
    seed : int, default 0
        Fixes the splits. The fits of each value get ``seed``, ``seed + 1`` and so on.
    heldout_share : float, default 0.2
        The share of the documents that is kept from training, unless ``folds`` is given.
    folds : int, float, splitter or iterable, optional
        How to split the documents, as in `cross_validate`.
    $groups
    $labels
    keep_models : bool, default False
        Whether the result holds the kept models.
    $n_jobs
    $cache
    $vocabulary
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Sweep
        A table with a row for each value, and the recommended one.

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
    grid, all_options = _Grid.of(n_topics), options_for_model(model_options, options)
    runner = Runner(n_jobs, cache, all_options, run)
    first = train if is_template(train) else partial(train, grid.values[0])
    [template], corpora = candidates_of({None: (first, corpus)}, all_options, run)
    candidates = _candidates(train, template, grid, run)
    metric, known = Predictive(TermFolds(seed=seed)), corpora[0].known_labels(labels)
    splits = splits_of(corpora, folds, groups, known, seed, run, heldout_share)
    results = Results(grid.values, splits, metric, run, known, vocabulary, restarts)
    runner.prove(template)

    tasks = []
    for value, candidate in zip(grid.values, candidates, strict=True):
        n_asked = value + template.n_extra_topics if grid.setting == N_TOPICS else None
        inspect = partial(with_fit_figures, seed=seed, keeps_model=keep_models, n_asked=n_asked)
        for at in range(len(splits) * restarts):
            fold = at // restarts
            tasks.append(Task(candidate, fold, splits[fold], seed + at, seed, inspect))
    wrong_numbers: list[Exception | None] = []

    def accept(task: Task, result: FoldResult) -> None:
        results.accept(task, result)
        errors = [fit.error for _, fit in results.fits(task.candidate.name)]
        n_wrong = sum(isinstance(error, TopicNumberError) for error in errors)
        if n_wrong == len(splits) * restarts and not wrong_numbers:
            wrong_numbers.append(errors[0])
            raise StopFitting

    def finish() -> Sweep:
        models = {value: _kept_models(results, value, run) for value in grid.values}
        for value in grid.values:
            _report(results, value, value_in_words(grid.setting, value), run)
        results.require_scores()
        table = _table(grid.setting, results)
        if table["predictive_r2"].isna().all():
            results.refuse()
        n_training = min(len(split.train) for split in splits)
        gaps = results.differences(may_lack_folds=True)
        recommended, has_peak = recommend(table, gaps, n_training, run)
        kept = {value: models[value] for value in models if keep_models and results.folds(value)}
        result = Sweep()
        result._set(
            table=table,
            setting=grid.setting,
            recommended=recommended,
            interrupted=runner.is_interrupted,
            notes=tuple(run.notes),
            models={
                value: by_fold[0] if folds is None else by_fold for value, by_fold in kept.items()
            },
            heldout_rows=splits[0].test if folds is None else [split.test for split in splits],
            _by="predictive_r2",
            _has_peak=has_peak,
        )
        return result

    result = runner.run(tasks, accept, finish)
    if wrong_numbers:
        error = TopicNumberError(f"{wrong_numbers[0]} This error's .result has the earlier fits.")
        error.result = result
        raise error
    run.notes.emit()
    return result


class _Grid(NamedTuple):
    setting: str
    values: list[Any]

    @classmethod
    def of(cls, given: Any) -> "_Grid":
        if isinstance(given, Mapping) and (
            len(given) != 1 or not isinstance(next(iter(given)), str)
        ):
            raise InputError(
                'a sweep varies one setting, as in {"alpha": [0.1, 1]}, and cannot take '
                f"{reprlib.repr(given)}."
            )
        setting, values = (
            next(iter(given.items())) if isinstance(given, Mapping) else (N_TOPICS, given)
        )
        is_listed = np.iterable(values) and not isinstance(values, str | bytes | Mapping)
        if not (is_listed and getattr(values, "ndim", 1) == 1 and (listed := list(values))):
            what = "numbers of topics" if setting == N_TOPICS else "the values to try"
            raise InputError(f"{setting} must list {what}, not {reprlib.repr(values)}.")
        if setting == N_TOPICS:
            return cls(setting, sorted({whole_number(setting, k) for k in listed}))
        if not all(isinstance(value, Hashable) for value in listed):
            raise InputError(f"the values of {setting} name the rows, so give a list as a tuple.")
        distinct: dict[Hashable, Hashable] = {}
        for value in (each.item() if isinstance(each, np.generic) else each for each in listed):
            # To scikit-learn, max_df=1 and max_df=1.0 are opposites.
            if type(twin := distinct.setdefault(value, value)) is not type(value):
                raise InputError(
                    f"{twin!r} and {value!r} would name one row. Try them in two sweeps."
                )
        return cls(setting, list(distinct))


def _candidates(train: Any, template: Candidate, grid: _Grid, run: Run) -> list[Candidate]:
    """Make the candidate for each value."""
    if not template.is_template:
        return [
            dataclasses.replace(
                template, name=value, fit=partial(by_function, partial(train, value))
            )
            for value in grid.values
        ]
    name, by_hand = type(train).__name__, "pass a function train(value, documents, seed)"
    if template.clustering:
        raise InputError(
            f"this {name} is judged with its labels kept, so it has no setting to vary. A BERTopic "
            f"is refitted if you pass embeddings=. For any other clustering, {by_hand}."
        )
    setting = template.size if grid.setting == N_TOPICS else template.setting_for(grid.setting)
    if setting is None:
        raise InputError(
            f"this {name} has no setting for its number of topics. Vary another, as in "
            f'{{"eta": [0.01, 0.1]}}, or {by_hand}. It has {", ".join(template.settings)}.'
        )
    if setting == template.size and template.follow_size:
        run.notes.add("default-priors", priors=" and ".join(template.follow_size))
    return [dataclasses.replace(template.changed(setting, v), name=v) for v in grid.values]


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
    """Warn of one value's failures and doubts. That it predicts poorly is only its result."""
    for reason, seeds in results.failures(value, by_seed=True).items():
        fits = f"{'fits' if seeds[1:] else 'fit'} with {subject} and {numbered('seed', seeds)}"
        run.notes.add("fit-failed", call="sweep", fits=fits, reason=reason)
    folds = results.folds(value).values()
    notes = merged([Notes([*fit.notes.for_pooling(), *fit.extra.notes]) for fit in folds])
    run.notes.include(about(subject, note, "With ") for note in notes.warnings())


def _table(setting: str, results: Results) -> "DataFrame":
    import pandas as pd

    rows = []
    for value in results.names:
        folds = list(results.folds(value).values())
        row = pooled_figures(folds) if folds else {"error": "Not fitted"}
        if reasons := [fit.reason for _, fit in results.fits(value) if fit.error]:
            row["error"] = reasons[-1]
        rows.append(row | {"stability": results.stability[value]})
    # Values of several types stay as they are: None is no NaN, and 1 is not 1.0 to scikit-learn.
    dtype: Any = object if len(set(map(type, results.names))) > 1 else None
    index = pd.Index(list(results.names), dtype=dtype, name=setting, tupleize_cols=False)
    predictive = results.table(may_lack_folds=True).set_axis(index)
    predictive = predictive.drop(columns=[N_TOPICS, "standard_error"])
    table = pd.DataFrame(rows, index).assign(**predictive.rename(columns={"r2": "predictive_r2"}))
    columns = [c for c in (N_TOPICS, *_COLUMNS) if c != "label_agreement" or results.labels]
    table = table.reindex(columns=columns).astype({N_TOPICS: "Int64", "seed": "Int64"})
    table["refitted"] = True
    return table.drop(columns=N_TOPICS) if setting == N_TOPICS else table
