"""Decide how to refit a model: with its toolkit, or as a clustering that keeps its labels."""

from collections.abc import Mapping
from functools import partial

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._base.wording import HOW_TO_JUDGE_UNSEEN
from tmr2._fit.batch import Gathered, WholeBatch
from tmr2._fit.fit import Fit, fit_in
from tmr2._fit.memberships import is_hard, pool, theta_of_members
from tmr2._models.built_in import BuiltInSource
from tmr2._models.candidate import Candidate, cannot_refit, training_function
from tmr2._models.registry import accepted_options, adapters_for, extractor_for, resolve
from tmr2._models.source import Source, batches
from tmr2._tables.arrays import Csr
from tmr2._tables.labels import Labels
from tmr2._tables.table import Table

_ANY_FIT = training_function("refit = ...  # a model, or tmr2.Fit(counts, theta, phi)")


def is_template(given: object) -> bool:
    """Return whether this is a model and not a function. Some models are callable too."""
    return not callable(given) or bool(extractor_for(given) or any(adapters_for(given)))


def candidate_of(
    model: object, corpus: object, options: Mapping[str, object], run: Run
) -> Candidate:
    for _, adapter in () if extractor_for(model) else adapters_for(model):
        if candidate := adapter.candidate_for(model, corpus, options, run):
            return candidate
    whole = _training_documents(
        model, resolve(model, accepted_options(model, options)), corpus, run
    )
    if whole is None or not is_hard(members := Csr(whole.theta)):
        # Soft shares that were fitted to a held-out document would leak its words.
        raise cannot_refit(model, "has no settings that tmr2 can read", _ANY_FIT)
    return Candidate(
        partial(_pooled, whole.topics.terms.vocabulary),
        {},
        Table(whole.counts, whole.labels) if corpus is None else corpus,
        whole.counts,
        size=None,
        values={"members": members},
        used_options=accepted_options(model, options),
        clustering=whole,
    )


def _pooled(
    vocabulary: Labels | None, settings: object, counts: Csr, seed: int, members: Csr
) -> Fit:
    phi = pool(members, counts)
    return Fit(counts, theta_of_members(members, phi, counts), phi, vocabulary=vocabulary)


def _training_documents(
    model: object, source: Source, corpus: object, run: Run
) -> WholeBatch | None:
    """Return the documents with the model's stored Θ, if any, without inferring or embedding."""
    if not isinstance(source, BuiltInSource):
        return Gathered.of(batches(source, corpus, run), run).joined(run)
    if not (record := source.record) or source.has_slices:
        return None
    try:
        counted = None if corpus is None else source.counted(corpus, run)
    except InputError:
        if not isinstance(fit_in(model), Fit):
            raise
        counted = None  # The corpus may be raw texts for other methods. A Fit has its own counts.
    if counted is None:
        return Gathered.of(source.own(run), run).joined(run)
    if not (known := record.as_training(counted, run)):
        raise InputError(
            f"this {type(model).__name__} cannot be refitted here, so it is evaluated by its "
            "labels for its training documents, but the corpus is not those documents. Pass the "
            "training documents in their original order, or pass a function train(documents, "
            f"seed) instead of the model. {HOW_TO_JUDGE_UNSEEN}"
        )
    return Gathered.of(record.batches(known, run), run).joined(run)
