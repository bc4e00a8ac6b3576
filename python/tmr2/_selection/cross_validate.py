"""Compares ways to fit a model, each refitted on every fold of one corpus."""

from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.errors import InputError
from tmr2._base.run import Run, WhichDocuments
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import on_common_terms, require_same_length
from tmr2._metrics.predictive import N_TERM_FOLDS, Predictive, TermFolds
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.residuals import Residuals
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import require_unseen
from tmr2._selection.copies import Positions
from tmr2._selection.fitting import Failures, checked, fits, require_accepted, with_corpora
from tmr2._selection.ranking import ranked_table
from tmr2._selection.splits import SplittableCorpus

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
Train: TypeAlias = Callable[[Any, int], object]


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
    **options: object,
) -> "DataFrame":
    """Ranks methods by predictive R², with every document held out once.

    The table is that of ``compare(..., predictive=True)``, pooled over the folds, and its intervals
    allow for refitting. A fit that fails is reported by a warning, and the others go on.

    Args:
        methods: From a name to ``train(documents, seed)``, which returns a model. ``documents``
            are those outside one fold: rows of a matrix, otherwise a list. A method that needs
            them in another form, such as raw strings, is given as ``(train, corpus)``.
        corpus: All documents, in a form in which the models can be scored.
        folds: Into how many to split the documents.
        groups: A label for each document, such as its author. A group stays within one fold, as
            does a set of copies.
        seed: Fixes all folds. The fits of each get ``seed``, ``seed + 1`` and so on.
        term_folds: As for ``predictive_score``.

    The other arguments are as for ``compare``.
    """
    entries = with_corpora(methods, corpus, "methods", "train")
    run = Run.of(threads, progress, drop_empty, documents)
    seed = whole_number("seed", seed, least=0)
    study = _Study(entries, Predictive(TermFolds(term_folds, seed)), options, run)
    splits = study.lead.folds(folds, groups, seed)
    for fold, names in fits(range(len(splits)), entries, run):
        for name in names:
            study.fit(name, fold, splits[fold], seed + fold)
        study.score(fold)
    table = study.table()
    table.attrs["notes"] = tuple(run.notes)
    run.notes.emit()
    return table


class _Study(Generic[Name]):
    def __init__(
        self,
        entries: dict[Name, tuple[object, object]],
        metric: Predictive,
        options: dict[str, object],
        run: Run,
    ) -> None:
        self._metric, self._options, self._run = metric, options, run
        self._methods = _checked_methods(entries, run)
        self.lead = next(iter(self._methods.values()))[1]
        self._failures = Failures((corpus for _, corpus in self._methods.values()), run)
        self._errors: dict[Name, list[str]] = {name: [] for name in entries}
        self._results: dict[Name, dict[int, Residuals]] = {name: {} for name in entries}
        self._coverage: dict[Name, list[float]] = {}
        # The fits of the present fold, which wait for each other's vocabulary.
        self._waiting: dict[Name, tuple[Gathered, Run, dict[str, object]]] = {}

    def fit(self, name: Name, fold: int, rows: Positions, seed: int) -> None:
        (train, corpus), part = self._methods[name], self._run.part()
        try:
            model = train(corpus.without(rows), seed)
            options = accepted_options(model, self._options)
            # The function may have changed its own list of the documents.
            source = resolve(model, options).trained_on(corpus.without(rows), part)
            gathered = checked(source.unseen(), corpus.take(rows), part)
            self._waiting[name] = gathered, part, options
        except Exception as error:  # whatever the user's function raises
            self._fail(name, fold, error)

    def score(self, fold: int) -> None:
        waiting, self._waiting = self._waiting, {}
        if len(waiting) == len(self._methods):
            require_accepted(self._options, [entry[2] for entry in waiting.values()])
        if not waiting:
            return
        try:
            common = on_common_terms({name: entry[0] for name, entry in waiting.items()}, self._run)
        except InputError as error:
            if not any(self._results.values()):
                raise  # a mistake in the call, and nothing is lost yet
            for name in waiting:
                self._fail(name, fold, error)
            return
        for name, (_, part, _) in waiting.items():
            try:
                self._results[name][fold] = self._metric.residuals(common[name].gathered, part)
            except InputError as error:
                self._fail(name, fold, error)
                continue
            self._coverage.setdefault(name, []).append(common[name].coverage)
            # A small fold may well be poor; only the pooled figure counts.
            for text in part.notes.warnings(except_for="poor fit"):
                self._run.notes.warn(f"{name}: {text}")

    def table(self) -> "DataFrame":
        if not any(self._results.values()):
            self._failures.refuse()
        coverage = {name: float(np.mean(shares)) for name, shares in self._coverage.items()}
        table = ranked_table(self._results, coverage)
        pairs = zip(table.index, table["notes"], strict=True)
        table["notes"] = [
            (*self._errors[name], *(notes if self._results[name] else ())) for name, notes in pairs
        ]
        for name, r2, baseline in zip(table.index, table["r2"], table["baseline"], strict=True):
            if warning := poor_fit(r2, baseline, "predictive"):
                self._run.notes.warn(f"{name}: {warning}")
        return table

    def _fail(self, name: Name, fold: int, error: Exception) -> None:
        text = self._failures.note(f"{name}: Its row lacks fold {fold}, whose fit", error)
        self._errors[name].append(f"Fold {fold} failed: {text}")


def _checked_methods(
    entries: dict[Name, tuple[object, object]], run: Run
) -> dict[Name, tuple[Train, SplittableCorpus]]:
    corpora, methods = dict[int, SplittableCorpus](), dict[Name, tuple[Train, SplittableCorpus]]()
    for name, (train, corpus) in entries.items():
        if not callable(train):
            raise InputError(
                f"{name}: must be a function train(documents, seed), not a {type(train).__name__}. "
                "For fitted models, use tmr2.compare(..., predictive=True)."
            )
        require_unseen(corpus, run)
        if id(corpus) not in corpora:
            corpora[id(corpus)] = SplittableCorpus(corpus, run)
        methods[name] = train, corpora[id(corpus)]
    require_same_length({name: corpus.n_documents for name, (_, corpus) in methods.items()})
    return methods
