"""Evaluate one model by cross-validation."""

import os
from collections.abc import Mapping
from typing import Unpack

from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.run import Run, WhichDocuments
from tmr2._diagnostics.folds import findings_over, is_agreement_held_out
from tmr2._diagnostics.result import Diagnostics
from tmr2._diagnostics.tables import tabulate
from tmr2._fit.description import stated_options
from tmr2._metrics.term_folds import N_TERM_FOLDS
from tmr2._models.adapter import Options, options_for_model
from tmr2._report.contents import Procedure
from tmr2._selection.results import Results
from tmr2._selection.splitters import Folds, is_splitter, name_of
from tmr2._selection.trial import Trial


@with_shared_parameters
def evaluate(
    model: object,
    corpus: object = None,
    *,
    folds: Folds = 5,
    groups: object = None,
    labels: object = None,
    c_v: object = False,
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
    """Measure how good a model is by cross-validation, and flag its doubtful topics.

    The model is refitted with its own settings, once for each fold of the documents, so that every
    document is predicted by a fit that has not seen it. The model itself does not change. Ctrl-C
    returns the result of the folds that have finished.

    Parameters
    ----------
    model : object or callable
        A model of gensim, tomotopy, scikit-learn, BERTopic, Turftopic, FASTopic, lda or topica. A
        clustering that cannot be refitted, such as a `Fit` of clusters or a BERTopic without
        ``embeddings``, keeps its labels, and its scores are upper bounds. It may also be a function
        ``train(documents, seed)``, as for `cross_validate`. A function or an unfitted model is
        first fitted to all the documents.
    corpus : object, optional
        The training documents, in the form in which the model was trained on them. Leave it out if
        the model keeps its documents.
    $folds
    $groups
    $labels
    $c_v
    seed : int, default 0
        The seed for the folds of documents and of terms. The refits get ``seed``, ``seed + 1`` and
        so on.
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
        The model's own topics, with the scores of the refits. `~Diagnostics.summary` gives the
        verdict, and `~Diagnostics.to_html` writes the report.

    See Also
    --------
    improve : Gives a better model, if there is one of this size.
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
    all_options = options_for_model(model_options, options)
    trial = Trial(
        model,
        corpus,
        all_options,
        run,
        folds=folds,
        groups=groups,
        labels=labels,
        seed=seed,
        n_jobs=n_jobs,
        cache=cache,
        term_folds=term_folds,
        c_v=c_v,
    )
    results = Results([None], *trial.setting, trial.labels, "own", keeps_predictions=True)

    def finish() -> Diagnostics:
        trial.report_failures(results, None)
        own, scored = trial.own, results.residuals(None).values()
        sizes = [fold.score.n_topics for fold in scored]
        candidate = trial.candidate
        training = {name: candidate.settings[name] for name in candidate.of_training}
        procedure = Procedure(
            n_folds=len(trial.splits),
            is_refitted=not candidate.clustering,
            has_groups=groups is not None,
            seed=trial.seed,
            splitter=name_of(folds) if is_splitter(folds) else None,
            is_sampled=any(fold.reference.is_sampled for fold in scored if fold.reference),
            is_agreement_held_out=is_agreement_held_out(results),
            n_topics=(min(sizes), max(sizes)),
            improvement=own.improvement,
            options=stated_options(all_options | training, candidate.values),
        )
        findings = findings_over(own.whole, own.gives_only_theta, results)
        findings = findings._replace(
            labels=trial.labels, in_texts=own.in_texts, procedure=procedure
        )
        if candidate.clustering:
            run.notes.add("labels-kept")
        return tabulate(findings, own.description, own.whole.is_numbered, run)

    verdict = trial.run(results.accept, finish)
    verdict._set(interrupted=trial.runner.is_interrupted)
    run.notes.emit()
    return verdict
