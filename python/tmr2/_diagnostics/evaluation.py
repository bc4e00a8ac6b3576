"""The verdict on one model, with every document predicted by a refit that has not seen it."""

import dataclasses
import os
from collections.abc import Mapping
from typing import TypeAlias, Unpack

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run, WhichDocuments
from tmr2._diagnostics.folds import findings_over, is_agreement_held_out
from tmr2._diagnostics.result import Diagnostics
from tmr2._diagnostics.tables import tabulate
from tmr2._fit.batch import WholeBatch
from tmr2._fit.description import Description
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.term_folds import N_TERM_FOLDS, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.registry import describe, resolve
from tmr2._models.source import Source
from tmr2._report.contents import Procedure
from tmr2._selection.candidates import candidates_of, require_single_words
from tmr2._selection.corpus import SplittableCorpus
from tmr2._selection.failures import numbered
from tmr2._selection.fitting import FoldResult, Refit, Task, checked, options_of, own_copy
from tmr2._selection.likeness import Likeness, documents_of
from tmr2._selection.results import Results
from tmr2._selection.runner import Runner
from tmr2._selection.splits import Split, splits_of
from tmr2._selection.splitters import Folds, is_splitter, name_of
from tmr2._tables.ids import index_of
from tmr2._tables.per_document import n_numbered


@with_shared_parameters
def evaluate(
    model: object,
    corpus: object = None,
    *,
    folds: Folds = 5,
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
    $folds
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
    (1.0, True)
    """
    run = Run.of(threads, progress, drop_empty, documents)
    seed = whole_number("seed", seed, least=0)
    metric = Predictive(TermFolds(term_folds, seed))
    all_options = options_for_model(model_options, options)
    runner = Runner(n_jobs, cache, all_options, run)
    [candidate], corpora = candidates_of({None: (model, corpus)}, all_options, run)
    require_single_words([candidate])
    known = corpora[0].known_labels(labels)
    splits, copy_of = splits_of(corpora[0], [candidate], folds, groups, known, seed, run)
    results = Results([None], splits, copy_of, metric, run, known, "own", keeps_predictions=True)
    tasks = [Task(candidate, fold, split, seed + fold) for fold, split in enumerate(splits)]
    own = likeness = None
    if not candidate.is_fitted:  # This fit comes first, so that no fold is wasted if it fails.
        split = Split.of_all(corpora[0].n_documents)
        tasks.insert(0, Task(candidate, -1, split, seed, inspect=_with_whole_fit))
    else:
        own_options = options_of(model, candidate)
        if not (whole := candidate.clustering):
            _require_one_phi(source := resolve(model, own_options))
            read = documents_of(source, candidate, run)
            likeness = Likeness(model, source, read, tasks[0], runner.fit, run)
            tasks[0], whole = likeness.task, read.joined(run.part())
            del read  # which would keep a second copy of the counts during the fits
        own = _ready((whole, describe(model, own_options)), corpora[0], metric)

    def accept(task: Task, result: FoldResult) -> None:
        nonlocal own
        if likeness and task is likeness.task:
            likeness.accept(result)
        if len(task.split.test):
            results.accept(task, result)
        else:
            own = _ready(_whole_fit_of(result), corpora[0], metric)

    def finish() -> Diagnostics:
        assert own is not None
        whole, description = own
        _report_failures(results, run)
        scored = results.residuals(None).values()
        sizes = [fold.score.n_topics for fold in scored]
        procedure = Procedure(
            n_folds=len(splits),
            is_refitted=not candidate.clustering,
            has_groups=groups is not None,
            seed=seed,
            splitter=name_of(folds) if is_splitter(folds) else None,
            is_sampled=any(fold.reference.is_sampled for fold in scored if fold.reference),
            is_agreement_held_out=is_agreement_held_out(results),
            n_topics=(min(sizes), max(sizes)),
        )
        findings = findings_over(whole, results)._replace(labels=known, procedure=procedure)
        if candidate.clustering:
            run.notes.add("labels-kept")
        return tabulate(findings, description, n_numbered(corpus) > 0 or whole.is_numbered, run)

    verdict = runner.run(tasks, accept, finish)
    verdict._set(interrupted=runner.is_interrupted)
    run.notes.emit()
    return verdict


# The model that is judged: all the documents with its Θ and Φ, and its description.
_OwnModel: TypeAlias = tuple[WholeBatch, Description]


def _with_whole_fit(refit: Refit, result: FoldResult, run: Run) -> FoldResult:
    _require_one_phi(refit.source)
    reading = dataclasses.replace(run.part(), documents="auto")  # The folds repeat its notes.
    whole = checked(refit.training_with_theta(reading), reading).joined(reading)
    whole = dataclasses.replace(whole, topics=own_copy(whole.topics))
    return dataclasses.replace(result, extra=(whole, describe(refit.model, refit.options)))


def _require_one_phi(source: Source) -> None:
    try:
        source.require_one_phi()
    except UnsupportedModelError as error:
        raise UnsupportedModelError(
            "this model has topics for each time slice, and evaluate judges a single set. "
            "tmr2.cross_validate gives its predictive R² and relative gain."
        ) from error


def _whole_fit_of(result: FoldResult) -> _OwnModel:
    if result.error:
        raise InputError(f"the fit to all documents failed. {result.reason}") from result.error
    if result.extra is None:  # The other workers were ahead of it.
        raise KeyboardInterrupt
    own: _OwnModel = result.extra
    return own


def _ready(own: _OwnModel, corpus: SplittableCorpus, metric: Predictive) -> _OwnModel:
    """Check the model against the call, and give its documents the labels of the user's corpus."""
    whole, description = own
    whole.topics.terms.require_single_words()
    metric.term_folds.of(whole.topics.terms)  # which refuses folds of other terms
    if whole.rows.n_documents != corpus.n_documents:
        raise InputError(
            f"the fit to all {corpus.n_documents:,} documents has "
            f"{whole.rows.n_documents:,}. Give its Fit a row for each, empty ones included."
        )
    labels = whole.labels or index_of(corpus.documents)
    return dataclasses.replace(whole, labels=labels), description


def _report_failures(results: Results, run: Run) -> None:
    failures = results.failures(None)
    if not (failures or results.folds(None)):  # Only the fit to all documents has finished.
        raise KeyboardInterrupt
    results.require_scores()
    for reason, folds in failures.items():
        run.notes.add("fit-failed", call="evaluate", fits=numbered("fold", folds), reason=reason)
