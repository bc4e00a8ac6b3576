"""Score all fits of one split on the same words."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping
from typing import Literal, TypeAlias

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._fit.common_terms import SharedTerms, TermCounts, on_shared_terms
from tmr2._metrics.agreement import Agreement, KnownLabels, top_topics_in
from tmr2._metrics.baseline import AcrossSplits, Baseline
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.reference import reference_of
from tmr2._metrics.residuals import Reference
from tmr2._models.inference import with_inferred_theta
from tmr2._selection.fitting import FoldResult, unless_out_of_memory
from tmr2._selection.splits import Split
from tmr2._tables.labels import positions

Vocabulary: TypeAlias = Literal["own", "common", "union"]


def scored_together(
    fits: Mapping[Hashable, FoldResult],
    split: Split,
    across: AcrossSplits,
    metric: Predictive,
    vocabulary: Vocabulary,
    labels: KnownLabels | None,
    keeps_predictions: bool,
    has_reference: bool,
    run: Run,
) -> dict[Hashable, FoldResult]:
    """Add to each fit its residuals on the test documents, or the error that prevented them."""
    given = {name: fit.unseen for name, fit in fits.items() if fit.unseen}
    unseen = {name: gathered.without_phrases(run) for name, gathered in given.items()}
    corpora = {name: fit.corpus for name, fit in fits.items() if fit.corpus is not None}
    if vocabulary == "own" or len(fits) == 1:
        name, gathered = next(iter(unseen.items()))
        words = TermCounts(gathered.terms.texts, gathered.counts)
        shared = SharedTerms(words, corpora.get(name), unseen, dict.fromkeys(fits, 1.0), {})
    else:
        shared = on_shared_terms(unseen, vocabulary, run, corpora, split.train)
    if shared.corpus is None:
        baseline, training = Baseline.of_unseen(shared.words.counts, run), None
    else:
        baseline = Baseline.of_split(shared.words.counts, shared.corpus, split, across, run)
        training = shared.words._replace(counts=shared.corpus[split.train])

    @functools.cache
    def reference_with(n_topics: int) -> Reference | None:
        with unless_out_of_memory("relative_gain", run):
            return training and reference_of(training, n_topics, baseline, metric, run)
        return None

    results = {}
    for name, documents in shared.models.items():
        part = run.part(Notes([*shared.notes.get(name, ()), *fits[name].notes]))
        own, prediction = baseline, None
        if vocabulary == "own" and documents.counts is not baseline.counts:
            own = Baseline.of_unseen(documents.counts, run)
        top_topics, agreement = fits[name].top_topics, Agreement()
        try:
            if documents.terms.n_terms < own.counts.shape[1]:
                columns = positions(documents.terms.texts, shared.words.vocabulary)
                residuals = metric.residuals_within(documents, own, columns, part)
            else:
                prediction = metric.predict(documents, own, part, by_term=keeps_predictions)
                residuals = metric.residuals(prediction, part)
            if labels and fits[name].needs_inference:
                inferred = with_inferred_theta(given[name], run)
                top_topics = top_topics_in(inferred, split.test, len(labels.codes), run)
            if labels and top_topics is not None:
                agreement = labels.agreement(top_topics, run.notes)
        except (InputError, MemoryError) as error:
            results[name] = fits[name].failing(error)
            continue
        reference = reference_with(documents.batches[0].topics.n_live) if has_reference else None
        results[name] = dataclasses.replace(
            fits[name],
            notes=part.notes,
            unseen=given[name] if keeps_predictions else None,
            corpus=None,
            residuals=residuals._replace(reference=reference, rows=split.test[own.rows]),
            prediction=prediction if keeps_predictions else None,
            coverage=shared.coverage[name],
            top_topics=top_topics,
            agreement=agreement,
        )
    return results
