"""Chooses the number of topics."""

import reprlib
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack, cast

import numpy as np

from tmr2._base.arguments import one_of, whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, printable
from tmr2._base.run import Run, WhichDocuments
from tmr2._base.stored import Versioned
from tmr2._metrics.predictive import Predictive, TermFolds
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._models.adapter import Options, options_for_model
from tmr2._report import notebook
from tmr2._selection.fitting import Task, Training, refuse_without_scores
from tmr2._selection.ranking import (
    Difference,
    difference_columns,
    differences,
    differences_from,
)
from tmr2._selection.splits import SplittableCorpus
from tmr2._selection.trials import FitFigures, measure_fit, run_trials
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
)
# Where prediction has no peak: the fewest training documents a topic, and the gain that is enough.
_DOCUMENTS_A_TOPIC = 3
_SHARE_OF_BEST_GAIN = 0.9


class Sweep(Versioned):
    """The result of `sweep`. In a notebook it shows as a table.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each number of topics. The choice rests on ``predictive_r2``, which comes with
        its ``gain``, its ``calibration``, its ``difference`` from the best, and the 95% interval
        of that from ``difference_low`` to ``difference_high``.

        The held-out documents also give ``heldout_r2`` with its ``standard_error``, and
        ``heldout_perplexity``. The training ones give ``r2``, ``log_likelihood`` and the mean
        ``coherence``. ``stability`` tells how alike the topics of several fits are, ``seed`` is
        that of the kept restart, and ``error`` says why a fit failed.
    recommended : int
        Where prediction peaks, the smallest number of topics within one standard error of the
        best. Otherwise the smallest that has nine tenths of the best gain, among those with three
        training documents a topic.
    models : dict
        With ``keep_models=True``, the kept model of each number of topics. With ``folds`` it is a
        list of each fold's model, with ``None`` where a fit failed.
    heldout_rows : numpy.ndarray or list of numpy.ndarray
        The positions of the held-out documents. With ``folds`` there is an array for each.
    notes : tuple of str
        What else the reader should know, warnings included.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> def train(k, documents, seed):
    ...     return NMF(k, max_iter=1000, random_state=seed).fit(documents)
    >>> result = tmr2.sweep(train, counts, [2, 4], keep_models=True)
    >>> result.models[result.recommended].n_components, len(result.heldout_rows)
    (4, 30)
    """

    table: "DataFrame"
    recommended: int
    notes: tuple[str, ...]
    models: Mapping[int, Any]
    heldout_rows: Positions | list[Positions] | None
    _by: str  # the column on which the recommendation rests
    _has_peak: bool

    def __repr__(self) -> str:
        lines = [self._shown().to_string(float_format="{:.4f}".format)]
        lines.append(f"Recommended number of topics: {self.recommended}")
        return printable("\n".join(lines + [f"Note: {note}" for note in self.notes]))

    def _repr_html_(self) -> str:
        return notebook.sweep(self._shown(), self.recommended, self.notes)

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        """Format 1 chose by held-out R² and kept no models. Up to format 5, all had a peak."""
        former: dict[str, object] = {
            "models": {},
            "heldout_rows": None,
            "_by": "heldout_r2",
            "_has_peak": True,
        }
        fields.update(former | fields)

    def _shown(self) -> "DataFrame":
        """The table for display, with the basis of the choice first and without empty columns."""
        table = self.table.dropna(axis="columns", how="all")
        first = [name for name in table if str(name).startswith(("predictive", "difference"))]
        first += table.filter(["gain"]).columns.tolist()
        return table[[*first, *table.columns.drop(first)]]


@with_shared_parameters
def sweep(
    train: Callable[[int, Any, int], object],
    corpus: object,
    n_topics: Iterable[int],
    *,
    restarts: int = 1,
    seed: int = 0,
    heldout_share: float = 0.2,
    folds: int | None = None,
    groups: object = None,
    keep_models: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Sweep:
    """Train a model for each number of topics, and recommend one by predictive R².

    A fit that fails is reported in the table and by a warning, and the others go on.

    Parameters
    ----------
    train : callable
        ``train(k, documents, seed)`` returns a model with ``k`` topics. Its ``documents`` are the
        training part of the corpus: rows of a matrix or table, and otherwise a list.
    corpus : object
        All documents, in a form in which the models can be scored.
    n_topics : iterable of int
        The numbers of topics to try.
    restarts : int, default 1
        How many fits to make for each number and fold. That with the best training R² is kept.
    seed : int, default 0
        Fixes the splits. The fits of each number get ``seed``, ``seed + 1`` and so on.
    heldout_share : float, default 0.2
        The share of the documents that is kept from training, unless ``folds`` is given.
    folds : int, optional
        Holds out every document once, in this many folds.
    $groups
    keep_models : bool, default False
        Whether the result holds the kept models.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Sweep
        A table with a row for each number of topics, and the recommended one.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> def train(k, documents, seed):
    ...     return NMF(k, max_iter=1000, random_state=seed).fit(documents)
    >>> tmr2.sweep(train, counts, [2, 3, 4]).recommended
    4
    """
    run = Run.of(threads, progress, drop_empty, documents)
    seed, restarts = whole_number("seed", seed, least=0), whole_number("restarts", restarts)
    one_of("keep_models", keep_models, (True, False))
    if not callable(train):
        raise InputError(f"train must be a function of k, documents and seed, not {train!r}.")
    is_listed = np.iterable(n_topics) and getattr(n_topics, "ndim", 1) == 1
    if not is_listed or not (grid := [whole_number("n_topics", k) for k in n_topics]):
        raise InputError(f"n_topics must list numbers of topics, not {reprlib.repr(n_topics)}.")
    whole = SplittableCorpus(corpus, run)
    if folds is None:
        splits = [whole.hold_out(heldout_share, groups, seed)]
    else:
        splits = whole.folds(folds, groups, seed)

    all_options = options_for_model(model_options, options)
    score = partial(measure_fit, seed=seed, keeps_model=keep_models)

    def restarts_of(k: int, fold: int) -> list[Task[FitFigures]]:
        seeds = range(seed + fold * restarts, seed + (fold + 1) * restarts)
        trainings = (Training(partial(train, k), whole, splits[fold], each) for each in seeds)
        return [Task(training, score, all_options) for training in trainings]

    tasks = {k: [restarts_of(k, fold) for fold in range(len(splits))] for k in sorted(grid)}
    trials = run_trials(tasks, Predictive(TermFolds(seed=seed)), run)
    predictive = {k: trial.predictive for k, trial in trials.items()}
    gaps = differences(predictive)
    # A number that failed in one fold may still be the best, which the rule is about.
    if ahead := [k for k in gaps if gaps[k].value > 0]:
        gaps = differences_from(predictive[max(ahead, key=lambda k: gaps[k].value)], predictive)
    table = _table({k: trial.row for k, trial in trials.items()}, gaps)
    if table["predictive_r2"].isna().all():
        refuse_without_scores([each for trial in trials.values() for each in trial.failures], run)
    n_training = whole.n_documents - max(map(len, splits))
    recommended, has_peak = _recommend(table, gaps, n_training, run)
    kept = {k: trial.models for k, trial in trials.items() if keep_models and trial.predictive}
    models = {k: by_fold if folds else by_fold[0] for k, by_fold in kept.items()}
    result = Sweep()
    result._set(table=table, recommended=recommended, notes=tuple(run.notes), models=models)
    result._set(heldout_rows=splits if folds else splits[0])
    result._set(_by="predictive_r2", _has_peak=has_peak)
    run.notes.emit()
    return result


def _table(rows: dict[int, dict[str, object]], gaps: dict[int, Difference]) -> "DataFrame":
    import pandas as pd

    table = pd.DataFrame(list(rows.values()), pd.Index(rows, name="n_topics"))
    table = table.assign(**difference_columns(gaps.values()))
    return table.reindex(columns=_COLUMNS).astype({"seed": "Int64"})


class _Recommendation(NamedTuple):
    n_topics: int
    has_peak: bool


def _recommend(
    table: "DataFrame", gaps: dict[int, Difference], n_training: int, run: Run
) -> _Recommendation:
    """The number of topics to recommend, by the rules in docs/choosing.md."""
    # Differences are on the same folds, even where a fit failed.
    table = table.dropna(subset="difference")
    grid, best = table.index.tolist(), cast(int, table["difference"].idxmax())
    said = f"Predictive R² is best at {best} topics"
    if table["gain"][best] < NEGLIGIBLE_GAIN:
        run.notes.warn("No number of topics predicts better than no topics.", "poor fit")
    if any(k > best and gaps[k].high < 0 for k in grid):
        if best == grid[0]:
            run.notes.add(f"{said}, the lower edge of the grid, so fewer may do.")
        near = (k for k in grid if k == best or gaps[k].value >= -gaps[k].standard_error)
        return _Recommendation(next(near), has_peak=True)

    supported = [k for k in grid if k * _DOCUMENTS_A_TOPIC <= n_training] or grid
    gains = table["gain"].loc[supported].fillna(0.0).clip(lower=0.0)
    chosen = int(gains.index[gains >= _SHARE_OF_BEST_GAIN * gains.max()][0])
    why = "the upper edge of the grid" if best == grid[-1] else "but no more are clearly worse"
    among = "in the grid" if supported == grid else "with three training documents a topic"
    run.notes.add(
        f"{said}, {why}, so there is no peak. Of the numbers {among}, {chosen} is the smallest "
        "that has nine tenths of their best gain."
    )
    return _Recommendation(chosen, has_peak=False)
