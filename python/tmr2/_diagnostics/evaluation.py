"""The verdict on one model, with every document predicted by a refit that has not seen it."""

import dataclasses
import os
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Unpack

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run, WhichDocuments
from tmr2._diagnostics.folds import Fold, findings_over
from tmr2._diagnostics.result import Diagnostics
from tmr2._diagnostics.tables import Findings, tabulate
from tmr2._fit.batch import Gathered, WholeBatch
from tmr2._fit.description import Description
from tmr2._metrics.agreement import KnownLabels
from tmr2._metrics.predictive import N_TERM_FOLDS, Predictive, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.registry import accepted_options, describe, resolve
from tmr2._models.source import Source, batches
from tmr2._report.contents import Procedure
from tmr2._selection.entries import Entries, Entry
from tmr2._selection.failures import Failure, by_reason, numbered, refuse_without_scores
from tmr2._selection.fitting import Heldout, Outcome, Refit, Task, checked, own_copy
from tmr2._selection.runner import Runner
from tmr2._tables.ids import index_of
from tmr2._tables.per_document import n_numbered
from tmr2._tables.rows import Positions


@with_shared_parameters
def evaluate(
    model: object,
    corpus: object = None,
    *,
    folds: int = 5,
    groups: object = None,
    labels: object = None,
    seed: int = 0,
    n_jobs: int | None = 1,
    cache: str | os.PathLike[str] | None = None,
    term_folds: object = N_TERM_FOLDS,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Diagnostics:
    """Tell whether a model is any good, and which of its topics are real.

    The model is refitted with its own settings, once for each fold of the documents, so that every
    document is predicted by a fit that has not seen it. The model itself does not change. Ctrl-C
    returns the verdict of the folds that have finished.

    Parameters
    ----------
    model : object or callable
        A model of gensim, tomotopy, scikit-learn, BERTopic, Turftopic, FASTopic, lda or topica. A
        clustering that cannot be refitted, such as a `Fit` of clusters or a BERTopic without
        ``embeddings``, keeps its labels. It may also be a function ``train(documents, seed)``, as
        for `cross_validate`. A function, or a model that is not fitted, is first fitted to all the
        documents.
    corpus : object, optional
        The documents, in the form in which the model was trained on them. Leave it out if the
        model keeps them.
    folds : int, default 5
        Into how many folds to split the documents.
    $groups
    $labels
    seed : int, default 0
        Fixes the folds of documents and of terms. The fits of the folds get ``seed``,
        ``seed + 1`` and so on.
    $n_jobs
    $cache
    $term_folds
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Diagnostics
        The model's own topics, with the figures of the refits. Its `~Diagnostics.summary` is the
        verdict, and its `~Diagnostics.to_html` the report.

    See Also
    --------
    sweep : Tells whether another setting would be better.
    cross_validate : Tells whether another model would.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> verdict = tmr2.evaluate(NMF(4, max_iter=1000, random_state=0).fit(counts), counts)
    >>> round(verdict.score.relative_gain, 1), bool(verdict.topics["stability"].min() > 0.9)
    (1.5, True)
    """
    run = Run.of(threads, progress, drop_empty, documents)
    seed = whole_number("seed", seed, least=0)
    metric = Predictive(TermFolds(term_folds, seed))
    all_options = options_for_model(model_options, options)
    runner = Runner(n_jobs, cache, all_options, run)
    entry = Entries(all_options, run).of(model, corpus)
    splits, known = entry.corpus.folds(folds, groups, seed), entry.corpus.known_labels(labels)
    own = None
    if entry.recipe and entry.recipe.is_fitted:
        own = _ready(_own_model(model, entry, run), entry, metric)
    runner.prove(entry)

    # Each fit is a group, so that it is scored while the workers make the next. The fit to all
    # documents comes first, so that no fold is wasted if it fails. The last group joins the folds.
    measure = partial(Refit.heldout, seed=seed)
    tasks: list[list[Task[Any]]] = [
        [] if own else [Task(None, entry.method, np.arange(0), seed, _of_whole_fit)],
        *([Task(None, entry.method, rows, seed + at, measure)] for at, rows in enumerate(splits)),
        [],
    ]
    scored: dict[int, Fold | Exception | None] = {}

    def combine(group: int, outcomes: list[Outcome[Any]]) -> Findings | None:
        nonlocal own
        own = own or _ready(_result_of(outcomes[0], entry), entry, metric)
        fold = group - 1
        if fold in range(len(splits)):
            scored[fold] = _scored(splits[fold], outcomes[0], known, metric, run)
        return joined(own) if fold == len(splits) else None

    def joined(own: _OwnModel) -> Findings:
        predicted = _without_failures(scored, entry, run)
        sizes = [fold.residuals.score.n_topics for fold in predicted.values()]
        procedure = Procedure(
            n_folds=len(splits),
            is_refitted=entry.is_refitted,
            has_groups=groups is not None,
            seed=seed,
            n_topics=(min(sizes), max(sizes)),
        )
        findings = findings_over(own.whole, predicted, metric, run)
        return findings._replace(labels=known, procedure=procedure)

    findings = runner.run(tasks, combine)[-1]
    assert findings is not None
    assert own is not None
    if not entry.is_refitted:
        run.notes.add("labels-kept")
    is_numbered = n_numbered(corpus) > 0 or findings.whole.is_numbered
    result = tabulate(findings, own.description, is_numbered, run)
    result._set(interrupted=runner.is_interrupted)
    run.notes.emit()
    return result


class _OwnModel(NamedTuple):
    """The model that is judged, with its Θ for all the documents."""

    whole: WholeBatch
    description: Description


def _own_model(model: object, entry: Entry, run: Run) -> _OwnModel:
    method, recipe = entry.method, entry.recipe
    options = accepted_options(model, {**method.options, **method.values})
    if recipe and recipe.clustering:
        return _OwnModel(recipe.clustering, describe(model, options))
    source = resolve(model, options)
    reading = _for_own_theta(source, run)
    documents = Gathered.of(batches(source, method.documents, reading), reading)
    return _OwnModel(checked(documents, reading).joined(reading), describe(model, options))


def _of_whole_fit(refit: Refit, run: Run) -> _OwnModel:
    reading = _for_own_theta(refit.source, run)
    whole = checked(refit.training_with_theta(reading), reading).joined(reading)
    whole = dataclasses.replace(whole, topics=own_copy(whole.topics))
    return _OwnModel(whole, describe(refit.model, refit.options))


def _for_own_theta(source: Source, run: Run) -> Run:
    """The run that reads a model's own Θ. Its notes are dropped, since the folds repeat them."""
    try:
        source.require_one_phi()
    except UnsupportedModelError as error:
        raise UnsupportedModelError(
            "this model has topics for each time slice, and evaluate judges a single set. "
            "tmr2.cross_validate gives its predictive R² and relative gain."
        ) from error
    return dataclasses.replace(run.part(), documents="auto")


def _result_of(outcome: Outcome[_OwnModel], entry: Entry) -> _OwnModel:
    if outcome.result:
        return outcome.result
    if outcome.error is None:  # the other workers were ahead of it
        raise KeyboardInterrupt
    failure = Failure.of(0, outcome.error, entry.corpus.documents)
    raise InputError(f"the fit to all documents failed. {failure.reason}") from failure.error


def _ready(own: _OwnModel, entry: Entry, metric: Predictive) -> _OwnModel:
    """The model, checked against the call, and under the labels of the user's corpus."""
    whole = own.whole
    metric.term_folds.of(whole.topics.terms)  # which refuses folds for other terms
    if whole.rows.n_documents != entry.corpus.n_documents:
        raise InputError(
            f"the fit to all {entry.corpus.n_documents:,} documents has "
            f"{whole.rows.n_documents:,}. Give its Fit a row for each, empty ones included."
        )
    labels = whole.labels or index_of(entry.corpus.documents)
    return own._replace(whole=dataclasses.replace(whole, labels=labels))


def _scored(
    rows: Positions,
    outcome: Outcome[Heldout],
    labels: KnownLabels | None,
    metric: Predictive,
    run: Run,
) -> Fold | Exception | None:
    """One fold, or the error by which it failed, or None if it was not run."""
    if outcome.result is None:
        return outcome.error
    try:
        return Fold.of(rows, outcome.result, outcome.notes, labels, metric, run)
    except (InputError, MemoryError) as error:
        return error


def _without_failures(
    scored: Mapping[int, Fold | Exception | None], entry: Entry, run: Run
) -> dict[int, Fold]:
    """The folds that could be refitted and predicted. Any other gets a warning."""
    folds = {at: each for at, each in scored.items() if isinstance(each, Fold)}
    errors = ((at, each) for at, each in scored.items() if isinstance(each, Exception))
    failures = [Failure.of(at, error, entry.corpus.documents) for at, error in errors]
    if not (folds or failures):  # only the fit to all documents has finished
        raise KeyboardInterrupt
    if not folds:
        refuse_without_scores(failures, run)
    for reason, numbers in by_reason(failures).items():
        which = numbered("fold", numbers)
        run.notes.add("fit-failed", call="evaluate", fits=which, reason=reason)
    return folds
