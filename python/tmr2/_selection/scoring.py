"""Scores the fits of one split, all on the same words."""

import dataclasses
import functools
from collections.abc import Hashable, Mapping
from typing import Literal, TypeAlias

import numpy as np

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Gathered
from tmr2._fit.common_terms import OnCommonTerms, TermCounts, on_common_terms
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.reference import neighbours_reference
from tmr2._metrics.residuals import Reference
from tmr2._metrics.topics import top_topics_of
from tmr2._models.inference import MeanField
from tmr2._selection.fitting import FoldResult, unless_out_of_memory
from tmr2._selection.splits import Split
from tmr2._tables.labels import positions
from tmr2._tables.rows import Positions

Vocabulary: TypeAlias = Literal["own", "common", "first"]


def scored_together(
    fits: Mapping[Hashable, FoldResult],
    split: Split,
    metric: Predictive,
    vocabulary: Vocabulary,
    labels: KnownLabels | None,
    keeps_predictions: bool,
    run: Run,
) -> dict[Hashable, FoldResult]:
    """Give each fit its residuals on the test documents, or the error by which that failed."""
    unseen = {name: fit.unseen for name, fit in fits.items() if fit.unseen}
    if vocabulary == "common":
        shared = on_common_terms(unseen, run)
    else:
        shared = {name: OnCommonTerms(each, 1.0, Notes()) for name, each in unseen.items()}
    (first, fit), *_ = fits.items()
    words = TermCounts.of(shared[first].gathered)
    reference = _reference(fit, shared[first].gathered, metric, run) if len(split.train) else None

    results = {}
    for name, (documents, coverage, notes) in shared.items():
        notes.include(fits[name].notes)
        part, prediction = run.part(notes), None
        try:
            if vocabulary == "first" and set(documents.terms.texts) != set(words.vocabulary):
                run.notes.add("different-vocabularies")
                residuals = metric.residuals_within(documents, words, part)
                documents = shared[first].gathered
            else:
                prediction = metric.predict(documents, part, keeps_predictions)
                residuals = metric.residuals_from(prediction, documents.counts, part)
            agreement = _agreement(unseen[name], labels and labels.at(split.test), run)
        except (InputError, MemoryError) as error:
            results[name] = fits[name].failing(error)
            continue
        results[name] = dataclasses.replace(
            fits[name],
            notes=notes,
            unseen=documents if keeps_predictions else None,
            training=None,
            residuals=residuals._replace(
                reference=reference, rows=scored_rows(split, documents, run)
            ),
            prediction=prediction if keeps_predictions else None,
            coverage=coverage,
            agreement=agreement,
        )
    return results


def scored_rows(split: Split, documents: Gathered, run: Run) -> Positions:
    """Find the positions in the corpus of the test documents that count."""
    return split.test[np.diff(documents.counts.indptr) > 0] if run.drop_empty else split.test


def _reference(
    fit: FoldResult, documents: Gathered, metric: Predictive, run: Run
) -> Reference | None:
    """Find the errors of the nearest training documents, in the terms that are scored."""
    assert fit.unseen is not None
    terms, own = documents.terms, fit.unseen.terms
    folds, seed = metric.term_folds.of(terms), metric.term_folds.seed
    if (training := fit.training) is None:
        run.notes.add("no-reference")
        return None
    with unless_out_of_memory("relative_gain", run):
        if own.vocabulary and terms.texts != own.texts:
            training = training[:, positions(terms.texts, own.texts)]
        return neighbours_reference(training, documents.counts, folds, seed, run)
    return None


def _agreement(unseen: Gathered, labels: KnownLabels | None, run: Run) -> Agreement:
    """Compare the labels with the top topics, which are inferred alike for every model."""
    if labels is None:
        return Agreement()
    top_topics = np.full(len(labels.codes), -1)
    inference_on = functools.lru_cache(1)(MeanField.on)
    for batch in unseen.cut():
        chunk = Chunk(batch.rows.tidy(run), batch.rows.ids)
        theta = inference_on(batch.topics)(chunk, run)
        top_topics[chunk.ids] = np.where(chunk.has_words, top_topics_of(theta, run), -1)
    counted = (top_topics >= 0) | (not run.drop_empty)
    return labels.at(counted).agreement(top_topics[counted], run.notes)
