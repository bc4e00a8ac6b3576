"""Compares ways to fit a model, each refitted on every fold of one corpus."""

import os
from collections.abc import Hashable, Mapping
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar, Unpack

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, naming
from tmr2._base.notes import Notes, about, merged, note_of
from tmr2._base.run import Run, WhichDocuments
from tmr2._fit.common_terms import on_common_terms, require_same_length
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.predictive import N_TERM_FOLDS, Predictive, TermFolds
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.residuals import Residuals
from tmr2._models.adapter import Options, options_for_model
from tmr2._selection.entries import Entries, Entry, with_corpora
from tmr2._selection.failures import Failure, by_reason, numbered, refuse_without_scores
from tmr2._selection.fitting import Heldout, Outcome, Refit, Task
from tmr2._selection.ranking import for_pooling, ranked_table
from tmr2._selection.runner import Runner

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)


@with_shared_parameters
def cross_validate(
    methods: Mapping[Name, object],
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
) -> "DataFrame":
    """Rank ways to fit a model by predictive R², with every document held out once.

    A fit that fails is reported by a warning, and the others go on. Ctrl-C returns what has
    finished. An adapter's option goes to those of the models that have it.

    Parameters
    ----------
    methods : mapping
        From a name to a model, fitted or not, which is refitted with its own settings; or to a
        function ``train(documents, seed)``, which returns a model. Its ``documents`` are those
        outside one fold: rows of a matrix, table or Series, and otherwise a list. A method that
        needs them in another form is given as ``(method, corpus)``.
    corpus : object, optional
        All documents, in a form in which the models can be scored. Leave it out if each method
        comes with its own, or is a model that keeps them.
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
    pandas.DataFrame
        The predictive table of `compare`, pooled over the folds. Its intervals allow for
        refitting. It adds ``relative_gain``, as in `Score`, and ``refitted``, which is false for
        a clustering whose labels were kept. With ``labels`` it has ``label_agreement``, as in
        `Diagnostics`. ``attrs["interrupted"]`` tells if fits are missing because the run was
        stopped.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> methods = {"two": NMF(2, max_iter=1000), "four": NMF(4, max_iter=1000)}
    >>> table = tmr2.cross_validate(methods, counts)
    >>> table["rank"].to_dict()
    {'four': 1, 'two': 2}
    """
    given = with_corpora(methods, corpus, "methods", "model")
    run = Run.of(threads, progress, drop_empty, documents)
    seed = whole_number("seed", seed, least=0)
    metric = Predictive(TermFolds(term_folds, seed))
    all_options = options_for_model(model_options, options)
    runner, make = Runner(n_jobs, cache, all_options, run), Entries(all_options, run)
    entries = {}
    for name, (method, its_corpus) in given.items():
        with naming(name):
            entries[name] = make.of(method, its_corpus)
    require_same_length({name: entry.corpus.n_documents for name, entry in entries.items()})
    whole = next(iter(entries.values())).corpus
    splits, known = whole.folds(folds, groups, seed), whole.known_labels(labels)
    for entry in entries.values():
        runner.prove(entry)

    measure = partial(Refit.heldout, seed=seed)
    tasks = [
        [Task(name, entry.method, rows, seed + fold, measure) for name, entry in entries.items()]
        for fold, rows in enumerate(splits)
    ]
    fold_labels = [known and known.at(rows) for rows in splits]
    by_fold = runner.run(tasks, partial(_score_fold, list(entries), metric, fold_labels, run))
    table = _table(entries, by_fold, run)
    if known is None:
        del table["label_agreement"]
    table.attrs.update(notes=tuple(run.notes), interrupted=runner.is_interrupted)
    run.notes.emit()
    return table


class _Scored(NamedTuple):
    """One method on one fold."""

    residuals: Residuals
    coverage: float
    agreement: Agreement
    notes: Notes


def _score_fold(
    names: list[Name],
    metric: Predictive,
    labels: list[KnownLabels | None],
    run: Run,
    fold: int,
    outcomes: list[Outcome[Heldout]],
) -> dict[Name, _Scored | Exception]:
    """Scores one fold's fits on their common terms, and gives the errors of those that fail."""
    by_name = dict(zip(names, outcomes, strict=True))
    results: dict[Name, _Scored | Exception]
    results = {name: outcome.error for name, outcome in by_name.items() if outcome.error}
    fits = {name: outcome.result for name, outcome in by_name.items() if outcome.result}
    if not fits:
        return results
    common = on_common_terms({name: fit.documents for name, fit in fits.items()}, run)
    # Like the held-out counts, those of training are the first model's.
    (first, fit), *_ = fits.items()
    reference = fit.reference(metric, run, common[first].gathered)
    for name, (documents, coverage, notes) in common.items():
        notes.include(by_name[name].notes)
        try:
            residuals = metric.residuals(documents, run.part(notes))
            agreement = fits[name].agreement(labels[fold], run)
        except (InputError, MemoryError) as error:
            results[name] = error
            continue
        results[name] = _Scored(
            for_pooling(residuals, reference, notes), coverage, agreement, notes
        )
    return results


def _table(
    entries: Mapping[Name, Entry], by_fold: list[dict[Name, _Scored | Exception]], run: Run
) -> "DataFrame":
    residuals, coverage, agreements, remarks, all_failures = {}, {}, {}, {}, []
    for name, entry in entries.items():
        results = {fold: each[name] for fold, each in enumerate(by_fold) if name in each}
        scored = {fold: each for fold, each in results.items() if isinstance(each, _Scored)}
        errors = ((fold, each) for fold, each in results.items() if isinstance(each, Exception))
        failures = [Failure.of(fold, error, entry.corpus.documents) for fold, error in errors]
        residuals[name] = {fold: each.residuals for fold, each in scored.items()}
        agreements[name] = Agreement.over_folds(each.agreement for each in scored.values())
        if scored:
            coverage[name] = float(np.mean([each.coverage for each in scored.values()]))
        remarks[name] = [
            note_of(
                "fit-failed", call="cross_validate", fits=numbered("Fold", folds), reason=reason
            )
            for reason, folds in by_reason(failures).items()
        ]
        warnings = merged([each.notes.for_pooling().warnings() for each in scored.values()])
        run.notes.warn_of(Notes([*remarks[name], *warnings]), name)
        if not entry.is_refitted:
            run.notes.include([about(name, note_of("labels-kept"))])
        all_failures += failures
    if not any(residuals.values()):
        refuse_without_scores(all_failures, run)

    table = ranked_table(residuals, coverage)
    table["notes"] = [
        (*remarks[name], *(notes if residuals[name] else ()))
        for name, notes in zip(table.index, table["notes"], strict=True)
    ]
    table["refitted"] = [entries[name].is_refitted for name in table.index]
    table["label_agreement"] = [agreements[name].value for name in table.index]
    for name, r2, baseline in zip(table.index, table["r2"], table["baseline"], strict=True):
        run.notes.warn_of(Notes(poor_fit(r2, baseline, "predictive")), name)
    return table
