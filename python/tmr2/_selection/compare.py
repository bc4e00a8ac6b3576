"""Several models in one table."""

import math
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Generic, Literal, TypeVar

import numpy as np

from tmr2._api.scores import metric_from
from tmr2._base.arguments import one_of
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run, WhichDocuments
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import on_common_terms
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared, SquareSums, score_of
from tmr2._metrics.score import Score
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import Source, batches, require_unseen
from tmr2._selection.fitting import checked, require_accepted, with_corpora
from tmr2._selection.ranking import ranked_table, score_table

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
Result = TypeVar("Result")
_IN_SAMPLE = (
    "In-sample: R² describes each fit, but favours models that memorise. To choose between them, "
    "pass unseen documents with predictive=True, or use tmr2.cross_validate."
)


def compare(
    models: Mapping[Name, object],
    corpus: object = None,
    *,
    predictive: bool = False,
    vocabulary: Literal["own", "common"] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> "DataFrame":
    """Scores several models, from any toolkits, and returns a row for each.

    Warns if their counts differ, because their R² then measure different things. All warnings are
    also in the table's ``attrs["notes"]``.

    Args:
        models: From a name to a model, or to ``(model, corpus)`` for one with its own corpus,
            such as the same documents prepared in its own way.
        corpus: For the models that have none.
        predictive: Whether to rank the models by ``predictive_score`` on documents that none has
            seen, with each one's ``difference`` from the best and its paired 95% interval. It
            then takes ``term_folds`` and ``seed`` too. Otherwise R² is in-sample.
        vocabulary: ``"common"`` scores the terms that all models know, with the first model's
            counts, and is the default if ``predictive``. Otherwise it is ``"own"``.

    The other arguments are as for ``score``; an adapter's option goes to the models that have it.
    """
    entries = with_corpora(models, corpus, "models", "model")
    run = Run.of(threads, progress, drop_empty, documents)
    metric = metric_from(options) if one_of("predictive", predictive, (True, False)) else None
    if _is_an_option(vocabulary, [model for model, _ in entries.values()]):
        options["vocabulary"], vocabulary = vocabulary, None
    one_of("vocabulary", vocabulary, (None, "own", "common"))
    contest = _Contest(entries, options, run)

    if metric:
        table = contest.ranked(metric, is_common=vocabulary != "own")
    else:
        table = contest.in_sample(is_common=vocabulary == "common")
    table.attrs["notes"] = tuple(run.notes)
    run.notes.emit()
    return table


def _is_an_option(vocabulary: object, models: list[object]) -> bool:
    """Whether ``vocabulary`` is meant for a registered function that has this keyword."""
    if vocabulary is None or (isinstance(vocabulary, str) and vocabulary in ("own", "common")):
        return False
    return any(accepted_options(model, {"vocabulary": vocabulary}) for model in models)


class _Contest(Generic[Name]):
    """Each model has notes of its own, and its errors and warnings bear its name."""

    def __init__(
        self, entries: dict[Name, tuple[object, object]], options: dict[str, object], run: Run
    ) -> None:
        self._entries, self._run = entries, run
        self._parts = {name: run.part() for name in entries}
        self._options = {name: accepted_options(entries[name][0], options) for name in entries}
        require_accepted(options, self._options.values())

    def in_sample(self, is_common: bool) -> "DataFrame":
        self._run.notes.add(_IN_SAMPLE)
        common = {}
        if is_common:
            gathered = self._each(lambda name, run: checked(*self._input(name), run))
            common = on_common_terms(gathered, self._run)

        def measure(name: Name, run: Run) -> tuple[Score, SquareSums]:
            run.notes.add(_IN_SAMPLE)
            found = common[name].gathered.batches if common else batches(*self._input(name), run)
            sums = RSquared().total(found, run)
            return score_of(sums, run), sums

        measured = self._each(measure)
        scores = {name: score for name, (score, _) in measured.items()}
        first, *_ = prints = {name: _fingerprint(*pair) for name, pair in measured.items()}
        self._warn_of(scores, [name for name in prints if not _alike(prints[first], prints[name])])
        table = score_table(scores)
        if common:
            table["coverage"] = [entry.coverage for entry in common.values()]
        return table

    def ranked(self, metric: Predictive, is_common: bool) -> "DataFrame":
        def hold(name: Name, run: Run) -> Gathered:
            source, corpus = self._input(name)
            require_unseen(corpus, run)
            return checked(source.unseen(), corpus, run)

        gathered, coverage = self._each(hold), dict.fromkeys(self._entries, 1.0)
        if is_common:
            for name, entry in on_common_terms(gathered, self._run).items():
                gathered[name], coverage[name] = entry
        results = self._each(lambda name, run: metric.residuals(gathered[name], run))
        first, *_ = tables = {name: found.documents for name, found in results.items()}
        self._warn_of(
            {name: found.score for name, found in results.items()},
            [name for name in tables if not tables[name].is_paired_with(tables[first])],
        )
        return ranked_table({name: {0: results[name]} for name in results}, coverage)

    def _input(self, name: Name) -> tuple[Source, object]:
        model, corpus = self._entries[name]
        return resolve(model, self._options[name]), corpus

    def _each(self, step: Callable[[Name, Run], Result]) -> dict[Name, Result]:
        results = {}
        for name, part in self._run.track(self._parts.items(), len(self._parts), "models"):
            try:
                results[name] = step(name, part)
            except (InputError, UnsupportedModelError) as error:
                raise type(error)(f"{name}: {error}") from error
            for text in part.notes.warnings():
                self._run.notes.warn(f"{name}: {text}")
        return results

    def _warn_of(self, scores: dict[Name, Score], differing: list[Name]) -> None:
        """Of the models whose counts differ from the first one's."""
        if not differing:
            return
        sizes = "; ".join(
            f"{name}: {scores[name].n_documents:,} documents, {scores[name].n_tokens:,.0f} tokens"
            for name in (next(iter(scores)), *differing)
        )
        self._run.notes.warn(
            f"The models were scored on different counts ({sizes}), so their R² measure different "
            'things. Give them the same documents in the same order, and pass vocabulary="common".'
        )


def _fingerprint(score: Score, sums: SquareSums) -> tuple[float, ...]:
    """Sums that depend on all the counts, but not on the order of documents or terms."""
    mixed = float((sums.terms * np.sqrt(sums.weighted_terms)).sum())
    return score.n_documents, score.n_tokens, score.ss_total, sums.squared_lengths, mixed


def _alike(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-11) for a, b in zip(first, second, strict=True))
