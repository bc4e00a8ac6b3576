"""Find better topics for a model, and return them if they predict better."""

import dataclasses
import functools
import math
import os
from collections.abc import Mapping
from typing import NamedTuple, Unpack, cast

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.notes import Notes, note_of
from tmr2._base.run import Run, WhichDocuments
from tmr2._fit.batch import WholeBatch
from tmr2._fit.description import Description
from tmr2._fit.fit import Fit, as_batch, as_fit, fit_in
from tmr2._fit.memberships import theta_of_members
from tmr2._improvement import changes
from tmr2._improvement.proof import BEFORE, Proof
from tmr2._improvement.result import Attempt, Improvement
from tmr2._metrics.term_folds import N_TERM_FOLDS
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.embeddings import as_array, require_width
from tmr2._models.registry import centres_of
from tmr2._selection.repair import as_own_fit, give_topics, repaired, topics_with
from tmr2._selection.splitters import Folds
from tmr2._selection.trial import ModelParts, OwnModel, Trial
from tmr2._tables.arrays import Floats


@with_shared_parameters
def improve(
    model: object,
    corpus: object = None,
    *,
    n_topics: int | None = None,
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
) -> Improvement:
    """Find better topics for a model, and test them on held-out documents.

    A model with its own word probabilities, such as LDA or NMF, is repaired: its topics are split,
    merged and fitted further. For a clustering or an embedding model, topics are only merged. If
    the test shows no improvement, the result has the model's original topics. The model itself
    never changes.

    Parameters
    ----------
    model : object or callable
        A model or a function, as for `evaluate`. If you pass the ``cache`` and the keywords of an
        earlier `evaluate`, its refits are reused.
    corpus : object, optional
        The training documents, in the form in which the model was trained on them. Leave it out if
        the model keeps its documents.
    n_topics : int, optional
        Return this number of topics, even if they predict worse. The summary reports the cost. By
        default, a repair keeps the number of topics, and a clustering is merged to the fewest
        topics that predict best.
    $folds
    $groups
    $labels
    seed : int, default 0
        The seed for the folds, the refits and the repair.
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
    Improvement
        The topics, what changed, and the gain before and after.

    See Also
    --------
    evaluate : Tells whether the model is any good.
    sweep : Tells how many topics it should have.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import LatentDirichletAllocation
    >>> counts = tmr2.simulate(n_documents=300, n_terms=300, n_topics=6, alpha=0.1, seed=0).counts
    >>> lda = LatentDirichletAllocation(6, max_iter=1, random_state=0).fit(counts)
    >>> better = tmr2.improve(lda, counts)
    >>> better.is_better, better.model.transform(counts).shape
    (True, (300, 6))
    """
    run = Run.of(threads, progress, drop_empty, documents)
    n_topics = None if n_topics is None else whole_number("n_topics", n_topics)
    all_options = options_for_model(model_options, options)
    # A Fit uses embeddings only to decide which topics to merge.
    embeddings = all_options.pop("embeddings", None) if isinstance(fit_in(model), Fit) else None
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
        keeps_model=True,
    )
    if (n_topics or 0) > trial.corpus.n_documents:
        raise InputError(f"n_topics must not exceed the {trial.corpus.n_documents:,} documents.")
    vectors = _embeddings_of(trial, embeddings)
    centres = centres_of(model) if trial.candidate.clustering else None

    @functools.cache
    def proof() -> Proof:
        if trial.own.improvement is None:
            raise UnsupportedModelError(
                "this model has word probabilities for each group of documents, which a repair "
                "would lose. Use tmr2.sweep to try other settings instead."
            )
        return Proof(trial, n_topics, vectors, centres, run)

    if trial.candidate.is_fitted:
        proof()  # rejects an invalid call before any fit
    # The work after the folds is slow too, so Ctrl-C ends the whole call.
    trial.run(lambda *fit: proof().accept(*fit), lambda: None, finishes_early=False)
    trial.report_failures(proof().results, BEFORE)
    result = _result(trial, proof(), run)
    run.notes.emit()
    return result


def _embeddings_of(trial: Trial, given: object) -> Floats | None:
    values = trial.candidate.values.get("embeddings")
    values = values if given is None else trial.corpus.paired("embeddings", given)
    if values is None:
        return None
    require_width(embeddings := as_array(values), embeddings.shape[1])
    return embeddings


class _Outcome(NamedTuple):
    fit: Fit
    sources: list[list[int]]  # for each topic, the old topics that it is made from


def _result(trial: Trial, proof: Proof, run: Run) -> Improvement:
    own, choice, before = trial.own, proof.choice(), proof.results.score(BEFORE)
    parts = cast(ModelParts | None, own.parts.model) or ModelParts()
    is_better = bool(choice and choice.is_better)
    returned = choice if is_better or proof.wanted else None
    if returned is None:
        outcome = _unchanged(own, parts)
    elif proof.is_merged:
        outcome = _merged(own, parts, proof, returned.n_topics, run)
    else:
        outcome = _repaired(own, parts, returned.n_topics, trial.seed, run)

    old, new = own.whole, as_batch(outcome.fit, run.part())
    former, used = old.topics.ids, set().union(*outcome.sources)
    agreements = math.nan, math.nan
    if known := trial.labels:
        agreements = known.agreement_with(old, run).value, known.agreement_with(new, run).value
    run.notes.include(before.notes)
    if trial.candidate.clustering:
        run.notes.add("labels-kept")
    n_after = choice.n_topics if choice else 0
    attempt = Attempt(
        method="merge" if proof.is_merged else "repair",
        is_returned=returned is not None,
        n_before=proof.n_before,
        n_after=len(outcome.sources) if returned and not proof.is_merged else n_after,
        gain=choice.after if choice else math.nan,
        interval=choice.interval if choice else (math.nan, math.nan),
        n_documents=before.n_documents,
        is_refitted=not trial.candidate.clustering,
        dropped=[former[at] for at in np.flatnonzero(old.topics.prior).tolist() if at not in used],
        agreements=agreements,
    )
    merged = outcome.sources if proof.is_merged else []
    result = Improvement.__new__(Improvement)
    result._set(
        fit=outcome.fit,
        model=parts.lda,
        merges=[[former[topic] for topic in each] for each in merged if len(each) > 1],
        changes=changes.changes_table(old.topics, new, outcome.sources),
        is_better=is_better,
        gain_before=returned.before if returned else before.gain,
        gain_after=returned.after if returned else before.gain,
        interval=returned.interval if returned else (0.0, 0.0),
        notes=tuple(run.notes),
        _attempt=attempt,
    )
    return result


def _unchanged(own: OwnModel, parts: ModelParts) -> _Outcome:
    fit = _fit_of(own.whole, own, parts)
    return _Outcome(fit, [[topic] for topic in range(own.whole.topics.phi.shape[0])])


def _merged(own: OwnModel, parts: ModelParts, proof: Proof, n_topics: int, run: Run) -> _Outcome:
    whole, ids = own.whole, own.whole.topics.ids
    path = proof.path_of(whole)
    members, topics = path.merged(
        sources := path.sources(n_topics), whole.counts, whole.topics, run
    )
    topics = dataclasses.replace(topics, labels=tuple(ids[each[0]] for each in sources))
    theta = theta_of_members(members, topics.phi, whole.counts)
    merged = dataclasses.replace(whole, theta=theta, topics=topics)
    # The toolkit's labels describe the old topics, so they are dropped.
    settings = own.description["settings"] | {"merged by tmr2 to": f"{n_topics} topics"}
    description: Description = {**own.description, "settings": settings, "topic_labels": {}}
    return _Outcome(_fit_of(merged, own._replace(description=description), parts), sources)


def _repaired(own: OwnModel, parts: ModelParts, n_topics: int, seed: int, run: Run) -> _Outcome:
    counts, old = own.whole.counts, own.whole.topics
    tokens = repaired(counts, old.terms, n_topics, seed, run, old)
    similarity = changes.similarity_of(old, topics_with(tokens, old.terms), counts)
    order = changes.in_former_order(similarity)
    if parts.lda is not None:
        give_topics(parts.lda, tokens[order], parts.weighted_totals)
    fit = as_own_fit(own.whole, topics_with(tokens[order], old.terms), parts.counter, run)
    return _Outcome(fit, changes.sources_by(similarity[:, order]))


def _fit_of(whole: WholeBatch, own: OwnModel, parts: ModelParts) -> Fit:
    """Make a Fit with its own copy of Φ, because the user's model may be trained further."""
    topics = dataclasses.replace(whole.topics, phi=whole.topics.phi.copy())
    notes = Notes([note_of("judged-by-theta")] * own.gives_only_theta)
    fit = as_fit(dataclasses.replace(whole, topics=topics), notes, own.description)
    fit._set(_counter=parts.counter)
    return fit
