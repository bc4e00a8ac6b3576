"""Put several models on one vocabulary and one count matrix, independently of their order.

docs/choosing.md states the rule.
"""

import dataclasses
import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import same_counts
from tmr2._corpus.left_out import NOTHING, LeftOut
from tmr2._corpus.phrases import are_phrases
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Batch, Gathered, Topics
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.labels import Labels, as_labels, positions, require_distinct
from tmr2._tables.rows import Positions, Rows
from tmr2._tables.shares import normalize_rows, row_sums, weigh_topics

Name = TypeVar("Name", bound=Hashable)

# Models tokenize alike if this share of their tokens agrees, on the terms that all of them know.
_LEAST_AGREEMENT = 0.95
# Two models tokenize differently if each lacks this share of the other's rare terms and of its
# frequent terms.
_MOST_REPLACED = 0.25


class TermCounts(NamedTuple):
    """Counts with their vocabulary, which may include terms that a model does not know."""

    vocabulary: Labels
    counts: Csr

    def of_terms(self, terms: Labels) -> Csr:
        same = terms == self.vocabulary
        return self.counts if same else self.counts[:, positions(terms, self.vocabulary)]


class SharedTerms(NamedTuple, Generic[Name]):
    words: TermCounts  # every model is scored on these
    corpus: Csr | None  # the whole corpus of a split, in the same terms
    models: dict[Name, Gathered]  # each model, cut to the shared terms that it knows
    coverage: dict[Name, float]  # the share of each model's own tokens that remain
    notes: dict[Name, Notes]


def on_shared_terms(
    models: Mapping[Name, Gathered],
    rule: Literal["common", "union"],
    run: Run,
    corpora: Mapping[Name, Csr] | None = None,
    train: Positions | slice = slice(None),
) -> SharedTerms[Name]:
    """Choose the terms and counts on which all models are scored. Θ and Φ must be checked first.

    For the fits of a split, ``corpora`` has all documents in each model's terms, and ``train`` has
    the training rows.
    """
    require_same_length({name: gathered.counts.shape[0] for name, gathered in models.items()})
    own = {name: TermCounts(_vocabulary(name, models), models[name].counts) for name in models}
    vocabularies = [set(each.vocabulary) for each in own.values()]
    known_to_all = tuple(sorted(set.intersection(*vocabularies)))
    on_common = {name: each.of_terms(known_to_all) for name, each in own.items()}
    if not any(c.nnz for c in on_common.values()) and any(c.nnz for _, c in own.values()):
        raise no_common_terms()
    # A term's counts come from the first model in this order that knows the term.
    ranked = sorted(models, key=lambda name: (-on_common[name].sum(), str(name)))
    everything = _side_by_side([own[name] for name in ranked])
    corpus = None
    if corpora:
        corpus = _side_by_side([own[name]._replace(counts=corpora[name]) for name in ranked])
    knows = np.array([positions(everything.vocabulary, own[n].vocabulary) >= 0 for n in ranked])

    is_scored, is_union = np.asarray(knows.all(axis=0)), False
    if rule == "union" and not is_scored.all():
        deciding = corpus.counts[train] if corpus else everything.counts
        n_documents = np.bincount(deciding.indices, minlength=deciding.shape[1])
        is_common = _commoner_than_most(knows, n_documents)
        is_union = _count_alike(on_common.values(), on_common[ranked[0]])
        is_union &= not _replace_each_others_terms(knows, n_documents, is_common)
        if is_union:
            is_scored |= ~((is_common & ~knows).any(axis=0) | are_phrases(everything.vocabulary))
        run.notes.add("different-vocabularies", terms="union" if is_union else "common")
    terms = tuple(itertools.compress(everything.vocabulary, is_scored))
    words = TermCounts(terms, everything.of_terms(terms))

    shared = SharedTerms[Name](words, corpus.of_terms(terms) if corpus else None, {}, {}, {})
    for name, gathered in models.items():
        documents = on_terms(gathered, words, run, own[name].vocabulary)
        n_own, n_kept = gathered.counts.sum(), own[name].of_terms(documents.terms.texts).sum()
        n_lacking = float(words.counts.sum() - documents.counts.sum())
        left_out = sum((batch.left_out for batch in gathered.batches), NOTHING).less(n_lacking)
        left_out += LeftOut(uncommon=float(n_own - n_kept))
        first, *others = documents.batches
        shared.models[name] = Gathered([dataclasses.replace(first, left_out=left_out), *others])
        shared.coverage[name] = coverage = float(n_kept / n_own) if n_own else np.nan
        shared.notes[name] = notes = Notes()
        if n_lacking:
            notes.add("lacking-terms", n_tokens=n_lacking)
        if coverage < 0.5 and not is_union:
            notes.add("low-coverage", share=coverage)
        is_reordered = _is_reordered(on_common[name], on_common[ranked[0]])
        if is_reordered and first.theta is not None:
            raise InputError(
                f"{name}: its corpus has the documents of {ranked[0]} in a different order, but "
                "all models are scored on the same counts. Put every corpus in the same order."
            )
        if is_reordered or _share_few_tokens(on_common[name], on_common[ranked[0]]):
            notes.add("other-words", source=str(ranked[0]))
    return shared


def no_common_terms() -> InputError:
    return InputError(
        "the documents have no term that all the models know. Preprocess the texts in the same "
        "way for all models."
    )


def strays(models: Mapping[Name, Gathered]) -> list[Name]:
    """Find the models that have no term of the documents in common with the larger models."""
    found, common = [], set[str]()
    for name in sorted(models, key=lambda name: (-models[name].counts.sum(), str(name))):
        terms = models[name].terms.texts
        used = {terms[at] for at in np.unique(models[name].counts.indices).tolist()}
        if common and common.isdisjoint(used):
            found.append(name)
        else:
            common = common & used or used
    return found


def on_terms(
    gathered: Gathered, words: TermCounts, run: Run, own: Labels | None = None
) -> Gathered:
    """Restrict a model to the given terms that it knows, and replace its counts with these."""
    vocabulary, counts = words
    columns = positions(vocabulary, own or gathered.terms.texts)
    known = np.flatnonzero(columns >= 0)
    if not len(known):
        raise InputError("the model knows none of the terms on which it is to be scored.")
    shared = tuple(vocabulary[at] for at in known.tolist())
    return Gathered.of(_cut(gathered.batches, columns[known], shared, counts[:, known]), run)


def _side_by_side(sources: Sequence[TermCounts]) -> TermCounts:
    """Take each term's column from the first source that has it."""
    terms, parts = dict[str, None](), list[Csr]()
    for vocabulary, counts in sources:
        if new := [at for at, term in enumerate(vocabulary) if term not in terms]:
            terms |= dict.fromkeys(vocabulary)
            parts.append(counts[:, new] if parts else counts)
    return TermCounts(tuple(terms), Csr(sparse.hstack(parts, format="csr")).sorted_indices())


def _commoner_than_most(
    knows: NDArray[np.bool_], n_documents: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Mark, for each model, the terms that occur in more documents than its median term does."""
    used = (n_documents[of_model & (n_documents > 0)] for of_model in knows)
    medians = np.array([np.median(own) if len(own) else 0 for own in used])
    return np.asarray(n_documents > medians[:, None])


def _count_alike(of_models: Iterable[Csr], counts: Csr) -> bool:
    """Return whether all models give nearly these counts. Stems and whole words would not."""
    return all(
        own.minimum(counts).sum() >= _LEAST_AGREEMENT * own.maximum(counts).sum()
        for own in of_models
    )


def _replace_each_others_terms(
    knows: NDArray[np.bool_], n_documents: NDArray[np.intp], is_common: NDArray[np.bool_]
) -> bool:
    """Return whether two models spell many words differently, such as "studi" and "study".

    Two stop lists differ only in frequent terms, and two training corpora only in rare terms.
    """

    def share_lacking(own: NDArray[np.bool_], counted: NDArray[np.bool_]) -> Floats:
        """Compute the share of each model's terms that each other model lacks."""
        lacking, n_terms = (
            np.einsum("iv,jv->ij", 1.0 * own, c) for c in (counted & ~knows, counted)
        )
        return np.asarray(lacking / np.maximum(n_terms, 1))

    # The model that lacks a term defines "frequent", so that filtering rare terms removes no
    # frequent ones.
    rare = knows & ~is_common & (n_documents > 0)
    least = np.minimum(share_lacking(rare, np.ones_like(knows)), share_lacking(knows, is_common))
    return bool((np.minimum(least, least.T) > _MOST_REPLACED).any())


def require_same_length(lengths: Mapping[Name, int]) -> None:
    if len(set(lengths.values())) > 1:
        sizes = "; ".join(f"{name}: {length:,}" for name, length in lengths.items())
        raise InputError(
            f"the models have different numbers of documents ({sizes}). Give every model the same "
            "documents in the same order, including empty documents."
        )


def _is_reordered(own: Csr, counts: Csr) -> bool:
    """Return whether these are the same documents in a different order.

    Tokenizers differ a little, but such differences would also change the term totals.
    """
    return np.array_equal(own.sum(axis=0), counts.sum(axis=0)) and (own - counts).nnz > 0


def _share_few_tokens(own: Csr, counts: Csr) -> bool:
    n_shared, n_tokens = own.minimum(counts).sum(), (own.sum() + counts.sum()) / 2
    return bool(n_shared < 2 / 3 * n_tokens)


def _vocabulary(name: Name, models: Mapping[Name, Gathered]) -> Labels:
    """Return a model's terms. A model without terms borrows them from a model with equal counts."""
    own = models[name].counts
    twins = [models[name]]
    if not models[name].terms.vocabulary:
        alike = (each for each in models.values() if each.counts.shape == own.shape)
        twins = [each for each in alike if same_counts(each.counts, own)]
    if vocabularies := [each.terms.vocabulary for each in twins if each.terms.vocabulary]:
        require_distinct(vocabulary := min(vocabularies), f"the terms of {name}")
        return vocabulary
    if len(twins) == len(models):
        return as_labels(range(own.shape[1]))
    raise InputError(
        f"{name}: the model has no vocabulary, so its terms cannot be matched with those of the "
        "other models. Fit it in a pipeline or with a dictionary, or pass tmr2.Fit(counts, theta, "
        "phi, vocabulary=...)."
    )


def _cut(
    batches: list[Batch], columns: NDArray[np.intp], vocabulary: Labels, counts: Csr
) -> list[Batch]:
    """Restrict each Φ to these columns, and rescale Θ so that ΘΦ keeps its proportions."""
    terms = Terms(None, len(vocabulary), vocabulary)
    cut: dict[Topics, tuple[Topics, Floats]] = {}
    for whole in dict.fromkeys(batch.topics for batch in batches):
        if np.array_equal(columns, np.arange(whole.phi.shape[1])):  # avoids rounding
            cut[whole] = dataclasses.replace(whole, terms=terms), np.ones(whole.phi.shape[0])
            continue
        phi = whole.phi[:, columns]
        # A row of Φ sums to 0, or to within 1% of one.
        mass: Floats = row_sums(phi) / np.maximum(row_sums(whole.phi), 0.5)
        cut[whole] = (
            dataclasses.replace(whole, terms=terms, phi=normalize_rows(phi), shown=None),
            mass,
        )

    cut_batches = []
    for batch in batches:
        (topics, mass), ids = cut[batch.topics], batch.rows.ids
        theta = None if batch.theta is None else weigh_topics(batch.theta, mass)
        cut_batches.append(Batch(Rows.of(counts[ids], "corpus", ids), theta, topics, batch.kind))
    return cut_batches
