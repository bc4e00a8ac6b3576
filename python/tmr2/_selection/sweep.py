"""Chooses the number of topics."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from tmr2._api.heldout import completed
from tmr2._base.arguments import one_of, whole_number
from tmr2._base.errors import InputError, printable
from tmr2._base.run import Run, WhichDocuments
from tmr2._base.stored import Versioned
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import CommonCounts
from tmr2._fit.fit import Fit
from tmr2._metrics.coherence import coherence_of, top_terms_of
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.predictive import Predictive, TermFolds
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import Residuals, residuals_of
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._metrics.topics import CentredTopics, stability_of
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import batches, whole_batch
from tmr2._report import notebook
from tmr2._report.study import SweepTable
from tmr2._selection.copies import Positions
from tmr2._selection.fitting import Failures, fits
from tmr2._selection.ranking import (
    ByFold,
    Difference,
    calibrated_together,
    difference_columns,
    differences,
    differences_from,
    score_over_folds,
)
from tmr2._selection.splits import SplittableCorpus
from tmr2._tables.shares import proportions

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
    """What ``sweep`` finds.

    Attributes:
        table: For each number of topics: ``predictive_r2`` with its ``gain`` and ``calibration``,
            its ``difference`` from the best, and the 95% interval of that from ``difference_low``
            to ``difference_high``; ``heldout_r2`` with its ``standard_error``, and
            ``heldout_perplexity``; ``r2``, ``log_likelihood`` and mean ``coherence`` on the
            training documents; the ``stability`` of the topics between fits; the ``seed`` of the
            kept restart; and the ``error`` of a fit that failed.
        recommended: Where prediction peaks, the smallest number of topics within one standard
            error of the best. Otherwise the smallest with nine tenths of the best gain, among
            those with three training documents a topic.
        models: With ``keep_models``, from each number of topics to its kept model; with ``folds``,
            to a list with that of each fold, or ``None`` where it failed.
        heldout_rows: The positions of the held-out documents; with ``folds``, a list of them.
        notes: What else the reader should know, warnings included.
    """

    table: "DataFrame"
    recommended: int
    notes: tuple[str, ...]
    # The defaults are for formats 1 and 2, which have none of these.
    models: Mapping[int, Any] = MappingProxyType({})
    heldout_rows: Positions | list[Positions] | None = None
    _by: str = "heldout_r2"  # the column on which the recommendation rests
    _has_peak: bool = True  # before format 6, every recommendation was made as for a peak

    def __repr__(self) -> str:
        lines = [self._shown().to_string(float_format="{:.4f}".format)]
        lines.append(f"Recommended number of topics: {self.recommended}")
        return printable("\n".join(lines + [f"Note: {note}" for note in self.notes]))

    def _repr_html_(self) -> str:
        return notebook.sweep(self._shown(), self.recommended, self.notes)

    def _reported(self) -> SweepTable:
        return SweepTable(self.table, self.recommended, self._by, self._has_peak, self.notes)

    def _shown(self) -> "DataFrame":
        """What the choice rests on comes first, and columns with nothing to say are left out."""
        table = self.table.dropna(axis="columns", how="all")
        first = [name for name in table if str(name).startswith(("predictive", "difference"))]
        first += table.filter(["gain"]).columns.tolist()
        return table[[*first, *table.columns.drop(first)]]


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
    **options: object,
) -> Sweep:
    """Trains a model for each number of topics, and recommends one by predictive R².

    A fit that fails is reported in the table and by a warning, and the others go on.

    Args:
        train: ``train(k, documents, seed)`` returns a model. ``documents`` is the training part
            of the corpus: rows of a matrix, otherwise a list.
        corpus: All documents.
        n_topics: The numbers of topics to try.
        restarts: Fits for each number and fold; the one with the best training R² is kept.
        seed: Fixes the splits. The fits of each number get ``seed``, ``seed + 1`` and so on.
        heldout_share: The share of documents kept from training, without ``folds``.
        folds: Holds out every document once, in so many folds.
        groups: A label for each document, such as its author. No group is split, and nor
            is a set of copies.
        keep_models: Whether the result holds the kept models.

    The other arguments are as for ``score``.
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

    rows: dict[int, dict[str, object]] = {k: {} for k in sorted(grid)}
    predictive, models = dict[int, ByFold](), dict[int, object]()
    failures = Failures([whole], run)
    words: dict[int, CommonCounts] = {}
    for k, numbers in fits(rows, range(len(splits) * restarts), run):
        trial = Trial(seed, options, words, run)
        for number in numbers:
            fold, fit_seed = number // restarts, seed + number
            training, heldout = whole.without(splits[fold]), whole.take(splits[fold])
            try:
                trial.add(train(k, training, fit_seed), fit_seed, fold, training, heldout)
            except UnknownOptionError as error:
                raise TypeError(str(error)) from None
            except Exception as error:  # whatever the user's function raises
                what = f"The fit with {k} topics and seed {fit_seed}"
                rows[k]["error"] = failures.note(what, error)
        rows[k].update(trial.figures())
        predictive[k] = trial.predictive
        if keep_models and trial.kept:
            each = [trial.kept[at].model if at in trial.kept else None for at in range(len(splits))]
            models[k] = each if folds else each[0]

    gaps = differences(predictive)
    # A number that failed in one fold may still be the best, which the rule is about.
    if ahead := [k for k in gaps if gaps[k].value > 0]:
        gaps = differences_from(predictive[max(ahead, key=lambda k: gaps[k].value)], predictive)
    table = _table(rows, gaps)
    if table["predictive_r2"].isna().all():
        failures.refuse()
    n_training = whole.n_documents - max(map(len, splits))
    recommended, has_peak = _recommend(table, gaps, n_training, run)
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


class UnknownOptionError(Exception):
    """A mistake in the call, which no later fit can mend."""


class _Kept(NamedTuple):
    model: object
    seed: int
    r2: float
    log_likelihood: float
    coherence: float
    heldout: Residuals
    heldout_likelihood: Likelihood
    predictive: Residuals


class Trial:
    def __init__(
        self, seed: int, options: Mapping[str, object], words: dict[int, CommonCounts], run: Run
    ) -> None:
        """All trials of a sweep share ``words``: each fold as its first fit counted it."""
        self._seed, self._options, self._words, self._run = seed, options, words, run
        self.kept: dict[int, _Kept] = {}  # by fold: the restart with the best training R²
        self._topics: list[CentredTopics] = []

    def add(self, model: object, seed: int, fold: int, training: object, heldout: object) -> None:
        """Measures at once, since the next fit may change this very object."""
        if unknown := set(self._options) - set(accepted_options(model, self._options)):
            raise UnknownOptionError(f"unexpected keyword {min(unknown)!r} for this model")
        own = self._run.part()
        source = resolve(model, self._options).trained_on(training, own)
        # A Fit holds the Θ of the documents that it was trained on.
        fit = whole_batch(source, None if isinstance(model, Fit) else training, own)
        sums = RSquared().total(fit.cut(), own)
        score = RSquared().finish(sums, own)
        self._topics.append(CentredTopics.of(fit.topics, proportions(sums.terms)))
        if fold in self.kept and not score > self.kept[fold].r2:
            return

        unseen, aside = self._run.part(), self._run.part()
        unseen.documents = "new" if self._run.documents == "new" else "auto"
        gathered = Gathered.of(batches(source.unseen(), heldout, unseen), unseen)
        halves = completed(gathered.batches, self._seed, unseen)
        coherence = coherence_of(fit.counts, top_terms_of(fit.topics.phi), own).probabilistic
        self.kept[fold] = _Kept(
            model,
            seed,
            score.r2,
            LogLikelihood().measure(fit.cut(), aside).log_likelihood,
            math.nan if np.isnan(coherence).all() else float(np.nanmean(coherence)),
            residuals_of(halves, unseen),
            LogLikelihood().measure(halves.cut(), aside),
            self._predicted(gathered, fold, unseen),
        )
        # That a number of topics predicts poorly is the finding, and no cause for a warning.
        for text in [*own.notes.warnings(), *unseen.notes.warnings(except_for="poor fit")]:
            self._run.notes.warn(f"With {score.n_topics} topics: {text}")

    def _predicted(self, gathered: Gathered, fold: int, run: Run) -> Residuals:
        metric, own = Predictive(TermFolds(seed=self._seed)), gathered.batches[0].topics.terms.texts
        words = self._words.setdefault(fold, CommonCounts(own, gathered.counts))
        if set(own) == set(words.vocabulary):
            return metric.residuals(gathered, run)
        self._run.notes.add(
            "The fits differ in their vocabularies, so predictive R² is on the words that the "
            "first one knows."
        )
        return metric.residuals_within(gathered, words, run)

    @property
    def predictive(self) -> ByFold:
        return calibrated_together({fold: kept.predictive for fold, kept in self.kept.items()})

    def figures(self) -> dict[str, object]:
        """Those of the training documents are means over the folds, and the others are pooled."""
        if not (kept := list(self.kept.values())):
            return {}
        heldout = score_over_folds({fold: entry.heldout for fold, entry in self.kept.items()})
        predictive = score_over_folds(self.predictive)
        halves = [entry.heldout_likelihood for entry in kept]
        n_tokens = sum(half.n_tokens for half in halves) or math.nan
        return {
            "r2": np.mean([entry.r2 for entry in kept]),
            "heldout_r2": heldout.r2,
            "standard_error": heldout.standard_error,
            "log_likelihood": np.mean([entry.log_likelihood for entry in kept]),
            "coherence": np.mean([entry.coherence for entry in kept]),
            "seed": kept[0].seed,
            "predictive_r2": predictive.r2,
            "gain": predictive.gain,
            "calibration": predictive.calibration,
            "heldout_perplexity": math.prod(
                h.perplexity ** (h.n_tokens / n_tokens) for h in halves
            ),
            "stability": stability_of(self._topics),
        }
