"""Compare ways to fit a model, by refitting each on every fold of one corpus."""

import dataclasses
import os
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Literal, TypeVar, Unpack

from tmr2._base.arguments import one_of, whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import naming
from tmr2._base.notes import Notes, about, note_of
from tmr2._base.run import Run, WhichDocuments
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import poor_fit
from tmr2._metrics.term_folds import N_TERM_FOLDS, TermFolds
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.candidate import Candidate
from tmr2._models.registry import resolve
from tmr2._selection.candidates import candidates_of, require_single_words, with_corpora
from tmr2._selection.failures import numbered
from tmr2._selection.fitting import FoldResult, Task, mean_coherence, options_of, with_top_topics
from tmr2._selection.likeness import Likeness
from tmr2._selection.results import Results
from tmr2._selection.runner import Runner
from tmr2._selection.splits import splits_of
from tmr2._selection.splitters import Folds

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)


@with_shared_parameters
def cross_validate(
    methods: Mapping[Name, object],
    corpus: object = None,
    *,
    folds: Folds = 5,
    groups: object = None,
    labels: object = None,
    c_v: object = False,
    seed: int = 0,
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
) -> "DataFrame":
    """Rank several models by cross-validated predictive R².

    Every model is refitted on each training fold. If a fit fails, a warning is issued and the other
    fits continue. Ctrl-C returns the results so far. Each adapter option is passed to the models
    that accept it.

    Parameters
    ----------
    methods : mapping
        Maps a name to a model or a function. A model, fitted or not, is refitted with its own
        settings. A function ``train(documents, seed)`` returns a fitted model. Its ``documents``
        are the training documents of one fold, as rows of the matrix, table or Series, or else as a
        list. For a method that needs the documents in another form, give ``(method, corpus)``.
    corpus : object, optional
        All documents, in a form in which the models can be scored. Leave it out if each method has
        its own corpus, or is a model that keeps its documents.
    $folds
    $groups
    $labels
    $c_v
    seed : int, default 0
        The seed for the folds of documents and of terms. The fits get ``seed``, ``seed + 1`` and so
        on.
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
    pandas.DataFrame
        The predictive table of `compare`, pooled over the folds. Its intervals include the
        variation between refits. It adds ``relative_gain``, as in `Score`, and ``refitted``, which
        is false for a clustering whose labels were kept. ``labels`` adds the column
        ``label_agreement``, as in `Diagnostics`. ``c_v`` adds the columns ``c_v`` and ``c_npmi``,
        averaged over topics and folds. ``attrs["interrupted"]`` is true if fits are missing because
        the run was stopped.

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
    one_of("vocabulary", vocabulary, ("union", "common"))
    metric = Predictive(TermFolds(term_folds, seed))
    all_options = options_for_model(model_options, options)
    runner = Runner(n_jobs, cache, all_options, run)
    candidates, corpora = candidates_of(given, all_options, c_v, run)
    require_single_words(candidates)
    known = corpora[0].known_labels(labels)
    splits, copy_of = splits_of(corpora[0], candidates, folds, groups, known, seed, run)
    results = Results([*given], splits, copy_of, metric, run, known, vocabulary)

    # A clustering with kept labels is refitted as pooled counts, which lack the toolkit's top
    # terms.
    of_kept_labels: dict[Hashable, Mapping[str, float]] = {}
    for at, (name, (method, _)) in enumerate(given.items()):
        if (candidate := candidates[at]).clustering and candidate.texts is not None:
            with naming(name):
                source, part = resolve(method, options_of(method, candidate)), run.part()
                found = mean_coherence(source, candidate.clustering.topics, candidate.texts, part)
            run.notes.include(about(name, note) for note in part.notes)
            of_kept_labels[name], candidates[at] = found, dataclasses.replace(candidate, texts=None)

    inspect = with_top_topics if known else None
    tasks = [
        Task(candidate, fold, split, seed + fold, inspect, family=candidate.name)
        for fold, split in enumerate(splits)
        for candidate in candidates
    ]
    likenesses: dict[Hashable, Likeness] = {}
    for at, (name, (method, _)) in enumerate(given.items()):
        with naming(name):
            if likeness := Likeness.unless_unreadable(method, tasks[at], runner.fit, run):
                tasks[at], likenesses[name] = likeness.task, likeness

    def accept(task: Task, result: FoldResult) -> None:
        if task.measures_traits:
            with naming(task.candidate.name):
                likenesses[task.candidate.name].accept(result)
            run.notes.warn_of(likenesses[task.candidate.name].notes, task.candidate.name)
        coherence = of_kept_labels.get(task.candidate.name, result.coherence)
        results.accept(task, dataclasses.replace(result, coherence=coherence))

    table = runner.run(tasks, accept, lambda: _table(candidates, results, run))
    table.attrs.update(notes=tuple(run.notes), interrupted=runner.is_interrupted)
    run.notes.emit()
    return table


def _table(candidates: list[Candidate], results: Results, run: Run) -> "DataFrame":
    all_notes = []
    for candidate in candidates:
        notes = Notes()
        for reason, folds in results.failures(candidate.name).items():
            fits = numbered("Fold", folds)
            notes.add("fit-failed", call="cross_validate", fits=fits, reason=reason)
        notes.include(results.notes(candidate.name))
        all_notes.append(tuple(notes))
        run.notes.warn_of(notes, candidate.name)
        if candidate.clustering:
            run.notes.include([about(candidate.name, note_of("labels-kept"))])
    results.require_scores()

    table = results.table()
    table["notes"] = all_notes
    are_refitted = [not candidate.clustering for candidate in candidates]
    table.insert(list(table).index("relative_gain") + 1, "refitted", are_refitted)
    table = table.sort_values("rank", kind="stable")
    for name, r2, baseline in zip(table.index, table["r2"], table["baseline"], strict=True):
        run.notes.warn_of(Notes(poor_fit(r2, baseline, "predictive")), name)
    return table
