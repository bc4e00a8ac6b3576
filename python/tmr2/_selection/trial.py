"""The fits that evaluate one model: a refit for each split, and the model itself.

`evaluate` and `improve` both make their tasks here, so that they can share a cache.
"""

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from functools import partial
from typing import Literal, NamedTuple, Self

from tmr2._api.coherence import coherence_of_model
from tmr2._base.arguments import whole_number
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._corpus.terms import KeptCounter
from tmr2._fit.batch import WholeBatch
from tmr2._fit.description import Description
from tmr2._metrics.coherence import TextCoherence
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.term_folds import TermFolds
from tmr2._models.built_in import BuiltInSource
from tmr2._models.portable import Portable
from tmr2._models.registry import copy_of_lda, describe, gives_only_theta, resolve
from tmr2._models.source import Source
from tmr2._selection.candidates import candidates_of, require_single_words
from tmr2._selection.failures import numbered
from tmr2._selection.fitting import FoldResult, Refit, Task, checked, options_of, own_copy
from tmr2._selection.likeness import Likeness, documents_of
from tmr2._selection.results import Results
from tmr2._selection.runner import Finished, Runner
from tmr2._selection.splits import Split, splits_of
from tmr2._selection.splitters import Folds
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.ids import index_of
from tmr2._tables.per_document import n_numbered


class ModelParts(NamedTuple):
    """The parts of a model that `improve` needs to return topics that work as the model did."""

    counter: KeptCounter | None = None
    lda: object = None  # a copy of the model, if its topics can be replaced
    weighted_totals: Floats | None = None  # per term, if the model takes weighted counts

    @classmethod
    def of(cls, model: object, source: Source, whole: WholeBatch) -> Self:
        if not isinstance(source, BuiltInSource):
            return cls()
        lda = None if gives_only_theta(model, source) else copy_of_lda(model)
        weighting = source.policy.given if lda is not None else None
        totals = weighting.apply(whole.counts).sum(axis=0) if weighting else None
        return cls(source.terms.counter(), lda, totals)


class OwnModel(NamedTuple):
    """The model that is being evaluated."""

    whole: WholeBatch  # all the documents, with its Θ and Φ
    description: Description
    gives_only_theta: bool
    parts: Portable  # holds the `ModelParts`, unless they could not be pickled
    in_texts: TextCoherence | None  # if the option c_v asks for it

    @property
    def improvement(self) -> Literal["repair", "merge"] | None:
        """What `improve` would do with the model. It does not accept a Φ for each slice."""
        if self.whole.topics.n_slices > 1:
            return None
        return "merge" if self.gives_only_theta else "repair"


class Trial:
    """One model with its corpus, its splits and the tasks that refit it."""

    def __init__(
        self,
        model: object,
        corpus: object,
        options: Mapping[str, object],
        run: Run,
        *,
        folds: Folds,
        groups: object,
        labels: object,
        seed: int,
        n_jobs: int | None,
        cache: object,
        term_folds: object,
        keeps_model: bool = False,
        c_v: object = False,
    ) -> None:
        self.seed = seed = whole_number("seed", seed, least=0)
        self.metric = Predictive(TermFolds(term_folds, seed))
        self.runner, self._run = Runner(n_jobs, cache, options, run), run
        [with_texts], [splittable] = candidates_of({None: (model, corpus)}, options, c_v, run)
        # Only the model's own topics are reported, so the refits need no coherence.
        candidate = dataclasses.replace(with_texts, texts=None)
        self.candidate, self.corpus = candidate, splittable
        self._is_numbered = n_numbered(corpus) > 0
        require_single_words([candidate])
        self.labels = splittable.known_labels(labels)
        self.splits, copy_of = splits_of(
            splittable, [candidate], folds, groups, self.labels, seed, run
        )
        self.setting = self.splits, copy_of, self.metric, run  # the arguments of its `Results`
        self._tasks = [
            Task(candidate, fold, split, seed + fold, _with_members)
            for fold, split in enumerate(self.splits)
        ]
        self._own: OwnModel | None = None
        self._likeness: Likeness | None = None
        if candidate.is_fitted:
            self._read(model, keeps_model, with_texts.texts)
        else:
            # A template's parts can always be copied. A function's model is copied only if
            # necessary.
            inspect = partial(_with_whole_fit, keeps_model=keeps_model or candidate.is_template)
            split = Split.of_all(splittable.n_documents)
            # This fit comes first, so that no fold is wasted if it fails.
            self._tasks.insert(0, Task(with_texts, -1, split, seed, inspect))

    @property
    def own(self) -> OwnModel:
        """The model. If it was not fitted, it is available once the first result has arrived."""
        assert self._own is not None
        return self._own

    def run(
        self,
        accept: Callable[[Task, FoldResult], None],
        finish: Callable[[], Finished],
        finishes_early: bool = True,
    ) -> Finished:
        """Make the fits, as `Runner.run` does. ``accept`` gets the result of each split."""

        def accept_any(task: Task, result: FoldResult) -> None:
            if self._likeness and task is self._likeness.task:
                self._likeness.accept(result)
            if len(task.split.test):
                accept(task, result)
            else:
                self._keep(_whole_fit_of(result))
                self._run.notes.include(result.notes)

        return self.runner.run(self._tasks, accept_any, finish, finishes_early)

    def report_failures(self, results: Results, name: Hashable) -> None:
        failures = results.failures(name)
        if not (failures or results.folds(name)):  # Only the fit to all documents has finished.
            raise KeyboardInterrupt
        results.require_scores()
        for reason, folds in failures.items():
            fits = numbered("fold", folds)
            self._run.notes.add("fit-failed", call="evaluate", fits=fits, reason=reason)

    def _read(self, model: object, keeps_model: bool, texts: object) -> None:
        candidate, run = self.candidate, self._run
        options = options_of(model, candidate)
        _require_one_phi(source := resolve(model, options))
        is_by_theta = bool(candidate.clustering) or gives_only_theta(model, source)
        if candidate.clustering or not is_by_theta:  # the refits have no memberships to keep
            self._tasks = [task._replace(inspect=None) for task in self._tasks]
        if not (whole := candidate.clustering):
            read = documents_of(source, candidate, run)
            self._likeness = Likeness(model, source, read, self._tasks[0], self.runner.fit, run)
            self._tasks[0], whole = self._likeness.task, read.joined(run.part())
        parts = Portable(ModelParts.of(model, source, whole) if keeps_model else None)
        in_texts = None if texts is None else coherence_of_model(source, whole.topics, texts, run)
        self._keep(OwnModel(whole, describe(model, options), is_by_theta, parts, in_texts))

    def _keep(self, own: OwnModel) -> None:
        """Check the model against the call, and give its documents the labels of the corpus."""
        whole = own.whole
        whole.topics.terms.require_single_words()
        self.metric.term_folds.of(whole.topics.terms)  # validates the user's term folds
        if whole.rows.n_documents != self.corpus.n_documents:
            raise InputError(
                f"the fit to all {self.corpus.n_documents:,} documents has "
                f"{whole.rows.n_documents:,} rows. Its Fit must have a row for every document, "
                "including empty ones."
            )
        labels = whole.labels or index_of(self.corpus.documents)
        is_numbered = self._is_numbered or whole.is_numbered
        whole = dataclasses.replace(whole, labels=labels, is_numbered=is_numbered)
        self._own = own._replace(whole=whole)


def _with_members(refit: Refit, result: FoldResult, run: Run) -> FoldResult:
    """Add the Θ of the training documents, if the refit's Φ is estimated from that Θ."""
    if not gives_only_theta(refit.model, refit.source):
        return result
    reading = dataclasses.replace(run.part(), documents="auto")
    return dataclasses.replace(
        result, extra=Csr(refit.training_with_theta(reading).joined(reading).theta)
    )


def _with_whole_fit(refit: Refit, result: FoldResult, run: Run, keeps_model: bool) -> FoldResult:
    model, source = refit.model, refit.source
    _require_one_phi(source)
    reading = dataclasses.replace(run.part(), documents="auto")  # The folds repeat its notes.
    whole = checked(refit.training_with_theta(reading), reading).joined(reading)
    texts, aside = refit.candidate.texts, run.part()
    own = OwnModel(
        dataclasses.replace(whole, topics=own_copy(whole.topics)),
        describe(model, refit.options),
        gives_only_theta(model, source),
        Portable(ModelParts.of(model, source, whole) if keeps_model else None),
        None if texts is None else coherence_of_model(source, whole.topics, texts, aside),
    )
    return dataclasses.replace(result, extra=own, notes=aside.notes)


def _require_one_phi(source: Source) -> None:
    try:
        source.require_one_phi()
    except UnsupportedModelError as error:
        raise UnsupportedModelError(
            "this model has topics for each time slice, but evaluate and improve need a single "
            "set of topics. tmr2.cross_validate gives its predictive R² and relative gain."
        ) from error


def _whole_fit_of(result: FoldResult) -> OwnModel:
    if result.error:
        raise InputError(f"the fit to all documents failed. {result.reason}") from result.error
    if result.extra is None:  # Ctrl-C came before this fit finished.
        raise KeyboardInterrupt
    own: OwnModel = result.extra
    return own
