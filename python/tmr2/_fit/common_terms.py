"""Puts several models on the terms that they all know, and on one matrix of counts."""

import dataclasses
from collections.abc import Hashable, Mapping
from typing import NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import same_counts
from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Gathered, Topics
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.labels import Labels, as_labels, positions, require_distinct
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows, row_sums, weigh_topics

Name = TypeVar("Name", bound=Hashable)


class OnCommonTerms(NamedTuple):
    gathered: Gathered
    coverage: float  # the share of the model's own tokens that remain
    notes: Notes


class TermCounts(NamedTuple):
    """Documents in the terms on which several models are to be scored, known to them or not."""

    vocabulary: Labels
    counts: Csr

    @classmethod
    def of(cls, gathered: Gathered) -> Self:
        return cls(gathered.terms.texts, gathered.counts)


def on_common_terms(models: Mapping[Name, Gathered], run: Run) -> dict[Name, OnCommonTerms]:
    """Every model on the terms that all know, with the first one's counts.

    Their Θ and Φ must have been checked.
    """
    require_same_length({name: gathered.counts.shape[0] for name, gathered in models.items()})
    vocabularies = {name: _vocabulary(name, models) for name in models}
    (first, lead), *_ = models.items()
    known = set(vocabularies[first]).intersection(*vocabularies.values())
    common = tuple(term for term in vocabularies[first] if term in known)
    counts = lead.counts[:, positions(common, vocabularies[first])]
    if not counts.nnz and lead.counts.nnz:
        raise InputError(
            "the documents have no term that all the models know. Prepare the texts alike for all."
        )

    results = {}
    for name, gathered in models.items():
        columns, notes = positions(common, vocabularies[name]), Notes()
        own = gathered.counts[:, columns]
        coverage = float(own.sum() / gathered.counts.sum()) if gathered.counts.nnz else np.nan
        if coverage < 0.5:
            notes.add("low-coverage", share=coverage)
        is_reordered = _is_reordered(own, counts)
        if is_reordered and gathered.batches[0].theta is not None:
            raise InputError(
                f"{name}: its corpus has the documents of {first} in another order, and the counts "
                "of one serve for all. Give them all in the same order."
            )
        if is_reordered or _share_few_tokens(own, counts):
            notes.add("other-words", source=str(first))
        batches = _cut(gathered.batches, columns, common, counts)
        left_out = sum((batch.left_out for batch in gathered.batches), NOTHING)
        left_out += LeftOut(uncommon=float(gathered.counts.sum() - own.sum()))
        batches[0] = dataclasses.replace(batches[0], left_out=left_out)
        results[name] = OnCommonTerms(Gathered.of(batches, run), coverage, notes)
    return results


def on_terms(gathered: Gathered, words: TermCounts, run: Run) -> Gathered:
    """The model on those of these terms that it knows, with these counts of the same documents."""
    vocabulary, counts = words
    columns = positions(vocabulary, gathered.terms.texts)
    known = np.flatnonzero(columns >= 0)
    if not len(known):
        raise InputError("the model knows none of the terms on which it is to be scored.")
    shared = tuple(vocabulary[at] for at in known.tolist())
    return Gathered.of(_cut(gathered.batches, columns[known], shared, counts[:, known]), run)


def require_same_length(lengths: Mapping[Name, int]) -> None:
    if len(set(lengths.values())) > 1:
        sizes = "; ".join(f"{name}: {length:,}" for name, length in lengths.items())
        raise InputError(
            f"the models have different numbers of documents ({sizes}). Give each a corpus of the "
            "same documents in the same order, empty ones included."
        )


def _is_reordered(own: Csr, counts: Csr) -> bool:
    """Whether these are the same documents in another order.

    Tokenisers differ a little, but they do not give equal term totals from unequal rows.
    """
    return np.array_equal(own.sum(axis=0), counts.sum(axis=0)) and (own - counts).nnz > 0


def _share_few_tokens(own: Csr, counts: Csr) -> bool:
    n_shared, n_tokens = own.minimum(counts).sum(), (own.sum() + counts.sum()) / 2
    return bool(n_shared < 2 / 3 * n_tokens)


def _vocabulary(name: Name, models: Mapping[Name, Gathered]) -> Labels:
    """A model's terms. One without any has those of a model with the very same counts."""
    own = models[name].counts
    twins = [
        gathered
        for gathered in models.values()
        if gathered.counts.shape == own.shape and same_counts(gathered.counts, own)
    ]
    for gathered in (models[name], *twins):
        if vocabulary := gathered.terms.vocabulary:
            require_distinct(vocabulary, f"the terms of {name}")
            return vocabulary
    if len(twins) == len(models):
        return as_labels(range(own.shape[1]))
    raise InputError(
        f"{name}: the model has no vocabulary by which to match its terms with the others'. Fit it "
        "in a pipeline or with a dictionary, or pass tmr2.Fit(counts, theta, phi, vocabulary=...)."
    )


def _cut(
    batches: list[Batch], columns: NDArray[np.intp], vocabulary: Labels, counts: Csr
) -> list[Batch]:
    """Each Φ on these columns alone. Θ is rescaled with it, so that ΘΦ keeps its proportions."""
    terms = Terms(None, len(vocabulary), vocabulary)
    cut: dict[Topics, tuple[Topics, Floats]] = {}
    for whole in dict.fromkeys(batch.topics for batch in batches):
        if np.array_equal(columns, np.arange(whole.phi.shape[1])):  # so its bits stay as they are
            cut[whole] = dataclasses.replace(whole, terms=terms), np.ones(whole.phi.shape[0])
            continue
        phi = whole.phi[:, columns]
        # A row of Φ sums to 0, or to within 1% of one.
        mass: Floats = row_sums(phi) / np.maximum(row_sums(whole.phi), 0.5)
        cut[whole] = dataclasses.replace(whole, terms=terms, phi=normalize_rows(phi)), mass

    cut_batches = []
    for batch in batches:
        (topics, mass), ids = cut[batch.topics], batch.rows.ids
        theta = None if batch.theta is None else weigh_topics(batch.theta, mass)
        cut_batches.append(Batch(Rows.of(counts[ids], "corpus", ids), theta, topics, batch.kind))
    return cut_batches
