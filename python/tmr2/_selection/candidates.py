"""Convert a user's model or training function to a `Candidate` that the runner can fit."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, TypeVar

import numpy as np

from tmr2._api.coherence import is_switch
from tmr2._base.arguments import whole_number
from tmr2._base.errors import InputError, naming
from tmr2._base.run import Run
from tmr2._base.wording import HOW_TO_JUDGE_UNSEEN
from tmr2._corpus.forms import Texts, is_matrix, parse, rereadable
from tmr2._corpus.terms import not_in_order, only_n_grams
from tmr2._fit.batch import WholeBatch
from tmr2._fit.common_terms import require_same_length
from tmr2._models.adapter import PER_DOCUMENT
from tmr2._models.candidate import Candidate
from tmr2._models.source import require_unseen
from tmr2._models.templates import candidate_of, is_template
from tmr2._selection.corpus import SplittableCorpus
from tmr2._selection.fitting import options_of
from tmr2._selection.repair import own_fit_candidate
from tmr2._tables.foreign import is_frame, is_series
from tmr2._tables.ids import index_of
from tmr2._tables.rows import Positions

Name = TypeVar("Name", bound=Hashable)


def candidates_of(
    methods: Mapping[Any, tuple[Any, object]], options: Mapping[str, object], c_v: object, run: Run
) -> tuple[list[Candidate], list[SplittableCorpus]]:
    """Make a candidate from each model or function ``train(documents, seed)`` and its corpus.

    Candidates with the same corpus share one copy in memory, and each copy is returned once. Groups
    and labels are aligned with the first corpus, so corpora with an index come first.
    """
    options, candidates, corpora = dict(options), [], dict[int, SplittableCorpus]()
    if isinstance(authors := options.get("doc2author"), Mapping):
        options["doc2author"] = list(map(authors.get, range(len(authors))))
    lengths, texts = {}, None if is_switch(c_v) else _as_texts(c_v)
    for name, (method, corpus) in methods.items():
        with naming(name):
            require_unseen((), run)
            corpus = _rereadable_if_stream(corpus)
            if is_template(method):
                given = method, corpus, options, run
                candidate = own_fit_candidate(*given) or candidate_of(*given)
            else:
                candidate = _of_function(method, corpus, options)
            if id(candidate.corpus) not in corpora:
                corpora[id(candidate.corpus)] = SplittableCorpus(candidate.corpus, run)
            splittable = corpora[id(candidate.corpus)]
            own_texts = _as_texts(splittable.documents) if is_switch(c_v) and c_v else texts
            candidate = dataclasses.replace(candidate, texts=own_texts)
            candidates.append(_bound(candidate, name, splittable, options))
        lengths[name] = splittable.n_documents
    require_same_length(lengths)
    require_accepted(options, map(_known_options, (m for m, _ in methods.values()), candidates))
    return candidates, sorted(corpora.values(), key=lambda corpus: not corpus.has_index)


def _as_texts(given: object) -> object:
    """Keep the texts of ``c_v`` for all fits, and reject counts before any fit starts."""
    if is_frame(given):  # Only a pipeline knows which of its columns has the texts.
        return given
    is_held = isinstance(given, list) or is_series(given) or is_matrix(given)
    texts = given if is_held else rereadable(given, "c_v")
    if not isinstance(parse(texts, "c_v").form, Texts):
        raise not_in_order("c_v")
    return texts


def _known_options(method: object, candidate: Candidate) -> Collection[str] | None:
    """List the options that a fitted model accepts. Other methods need a first fit to show them."""
    if not candidate.is_fitted:
        return None
    return {*options_of(method, candidate), *candidate.takes, *candidate.used_options}


def require_single_words(candidates: Iterable[Candidate]) -> None:
    """Reject a vectorizer of only n-grams before fitting. A sweep may vary that setting."""
    for candidate in candidates:
        vectorizer: Any = candidate.vectorizer
        if vectorizer and isinstance(vectorizer.analyzer, str) and vectorizer.ngram_range[0] > 1:
            with naming(candidate.name):
                raise only_n_grams("model")


def _of_function(
    train: Callable[..., object], corpus: object, options: Mapping[str, object]
) -> Candidate:
    if corpus is None:
        raise InputError("a function train(documents, seed) needs a corpus to split.")
    fit, takes = partial(by_function, train), _keywords_of(train, options)
    return Candidate(fit, {}, corpus, corpus, None, is_template=False, is_fitted=False, takes=takes)


def by_function(
    train: Callable[..., object],
    settings: object,
    documents: object,
    seed: int,
    /,
    **values: object,
) -> object:
    return train(documents, seed, **values)


def _bound(
    candidate: Candidate, name: Hashable, corpus: SplittableCorpus, options: Mapping[str, object]
) -> Candidate:
    """Attach a name, an in-memory corpus and the user's options to a candidate."""
    values: dict[str, object] = {}
    for key, given in options.items():
        # A registered function may use one of these names for something else, such as word vectors.
        covers_corpus = index_of(given) or _n_rows(given) == corpus.n_documents
        if key == "time_slice" and _n_rows(given):
            values[key] = _SliceSizes.of(given, corpus)
        elif key in candidate.takes or (key in PER_DOCUMENT and covers_corpus):
            values[key] = corpus.paired(key, given)
    others = {key: given for key, given in options.items() if key not in values}
    if candidate.clustering:
        _require_same_documents(candidate.clustering, candidate.corpus, corpus.n_documents)
    return dataclasses.replace(
        candidate,
        name=name,
        corpus=candidate.inputs if candidate.clustering else corpus.documents,
        inputs=corpus.documents if candidate.inputs is candidate.corpus else candidate.inputs,
        values={**values, **candidate.values},
        takes=(*candidate.takes, *candidate.values),
        used_options=tuple(candidate.used_options),
        options={**others, **candidate.options},
    )


@dataclasses.dataclass(frozen=True)
class _SliceSizes:
    """gensim's ``time_slice``: the number of documents in each slice, for any of the rows."""

    slice_of: Positions
    n_slices: int

    @classmethod
    def of(cls, given: Any, corpus: SplittableCorpus) -> "_SliceSizes":
        sizes = [whole_number("time_slice", size, least=0) for size in np.ravel(given).tolist()]
        if sum(sizes) != corpus.n_documents:
            raise InputError(f"time_slice must add up to the {corpus.n_documents:,} documents.")
        return cls(np.repeat(np.arange(len(sizes)), sizes), len(sizes))

    def __getitem__(self, rows: Positions) -> list[int]:
        return list(np.bincount(self.slice_of[rows], minlength=self.n_slices).tolist())


def _keywords_of(train: Callable[..., object], options: Mapping[str, object]) -> tuple[str, ...]:
    """List the per-document options that a user's function takes and has not bound itself."""
    try:
        parameters = inspect.signature(train).parameters if options else {}
    except ValueError:  # a function that is not written in Python
        return ()
    return tuple(
        name
        for name, parameter in list(parameters.items())[2:]
        if _n_rows(options.get(name))
        and (parameter.default is None or parameter.default is parameter.empty)
    )


def _n_rows(value: Any) -> int:
    """Return the length of a list, an array or a table, or 0 for a single value."""
    if shape := getattr(value, "shape", ()):
        return int(shape[0])
    return len(value) if isinstance(value, Sized) and not isinstance(value, str | Mapping) else 0


def _require_same_documents(clustering: WholeBatch, corpus: object, n_documents: int) -> None:
    theirs, ours = index_of(corpus), clustering.labels
    is_reordered = (
        theirs and ours and theirs.texts != ours.texts and {*theirs.texts} == {*ours.texts}
    )
    if is_reordered or n_documents != clustering.rows.n_documents:
        raise InputError(
            f"the clustering was made from {clustering.rows.n_documents:,} documents, but the "
            "corpus has different documents or a different order. Pass the documents that were "
            f"clustered. {HOW_TO_JUDGE_UNSEEN}"
        )


def with_corpora(
    entries: Mapping[Name, object], corpus: object, argument: str, example: str
) -> dict[Name, tuple[object, object]]:
    """Pair each entry with its own corpus, or else with a rereadable form of the shared corpus."""
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(f'{argument} must be a non-empty mapping such as {{"lda": {example}}}.')
    shared = _rereadable_if_stream(corpus)
    return {
        name: entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
        for name, entry in entries.items()
    }


def _rereadable_if_stream(corpus: object) -> object:
    return rereadable(corpus) if isinstance(corpus, Iterator) else corpus


def require_accepted(options: Collection[str], accepted: Iterable[Collection[str] | None]) -> None:
    """Reject an option that no model accepts. A model that is not fitted yet may accept any."""
    each = [options if names is None else names for names in accepted]
    if unused := set(options).difference(*each):
        raise TypeError(f"unexpected keyword {min(unused)!r}: none of the models has this option")
