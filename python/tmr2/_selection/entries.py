"""From what a user passes, a template or a function, to a `Method` that the runner can fit."""

import dataclasses
import inspect
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sized
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tmr2._base.arguments import whole_number
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import rereadable
from tmr2._fit.batch import WholeBatch
from tmr2._models.adapter import PER_DOCUMENT
from tmr2._models.recipe import Recipe
from tmr2._models.source import require_unseen
from tmr2._models.templates import is_template, recipe_of
from tmr2._selection.fitting import Method
from tmr2._selection.splits import SplittableCorpus
from tmr2._tables.ids import index_of
from tmr2._tables.rows import Positions

Name = TypeVar("Name", bound=Hashable)


class Entry(NamedTuple):
    """One way to fit a model, with the corpus that is to be split for it."""

    method: Method
    corpus: SplittableCorpus
    recipe: Recipe | None  # of a template

    @property
    def is_refitted(self) -> bool:
        return not (self.recipe and self.recipe.clustering)


class Entries:
    """Makes the entries of one call. Those that share a corpus share its copy."""

    def __init__(self, options: Mapping[str, object], run: Run) -> None:
        self._options, self._run = dict(options), run
        if isinstance(authors := options.get("doc2author"), Mapping):
            self._options["doc2author"] = list(map(authors.get, range(len(authors))))
        self._corpora: dict[int, SplittableCorpus] = {}

    def of(self, given: Any, corpus: object) -> Entry:
        """The entry for a template, or for a function ``train(documents, seed)``."""
        require_unseen((), self._run)
        corpus = _rereadable_if_stream(corpus)
        if not is_template(given):
            if corpus is None:
                raise InputError("a function train(documents, seed) needs a corpus to split.")
            whole, names = self._splittable(corpus), _keywords_of(given, self._options)
            method = Method(given, whole.documents, whole.documents, *self._split(whole, names))
            return Entry(dataclasses.replace(method, for_train=names), whole, None)

        recipe = recipe_of(given, corpus, self._options, self._run)
        whole = self._splittable(recipe.corpus)
        values, options = self._split(whole, recipe.takes)
        if recipe.clustering:
            _require_same_documents(recipe.clustering, recipe.corpus, whole.n_documents)
        method = Method(
            partial(recipe.fit, recipe.settings),
            recipe.inputs if recipe.clustering else whole.documents,
            whole.documents if recipe.inputs is recipe.corpus else recipe.inputs,
            {**values, **recipe.values},
            {**options, **recipe.options},
            for_train=(*recipe.takes, *recipe.values),
            used_options=tuple(recipe.used_options),
            is_template=True,
            n_cores=recipe.n_cores,
            counted=recipe.counted,
        )
        return Entry(method, whole, recipe)

    def _splittable(self, corpus: object) -> SplittableCorpus:
        if id(corpus) not in self._corpora:
            self._corpora[id(corpus)] = SplittableCorpus(corpus, self._run)
        return self._corpora[id(corpus)]

    def _split(
        self, corpus: SplittableCorpus, taken: Collection[str]
    ) -> tuple[dict[str, object], dict[str, object]]:
        """The options with a row for each document, in the corpus's order, and the others."""
        values: dict[str, object] = {}
        for name, given in self._options.items():
            # A registered function may mean anything by one of these names, such as word vectors.
            covers_corpus = index_of(given) or _n_rows(given) == corpus.n_documents
            if name == "time_slice" and _n_rows(given):
                values[name] = _SliceSizes.of(given, corpus)
            elif name in taken or (name in PER_DOCUMENT and covers_corpus):
                values[name] = corpus.paired(name, given)
        return values, {name: given for name, given in self._options.items() if name not in values}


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
    """The options with rows that a user's function names. One that it has bound is its own."""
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
    """The length of a list, an array or a table, and 0 for a single value."""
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
            f"the clustering is of {clustering.rows.n_documents:,} documents, and the corpus has "
            "others, or has them in another order. Pass those that it was made from."
        )


def with_corpora(
    entries: Mapping[Name, object], corpus: object, argument: str, example: str
) -> dict[Name, tuple[object, object]]:
    """Each entry with its own corpus or else the shared one, which can be read more than once."""
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(
            f'{argument} must be a mapping such as {{"lda": {example}}}, and not empty.'
        )
    shared = _rereadable_if_stream(corpus)
    return {
        name: entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
        for name, entry in entries.items()
    }


def _rereadable_if_stream(corpus: object) -> object:
    return rereadable(corpus) if isinstance(corpus, Iterator) else corpus


def require_accepted(options: Collection[str], accepted: Iterable[Collection[str] | None]) -> None:
    """Refuses an option that none of the models has. A model that is missing might have it."""
    each = [options if names is None else names for names in accepted]
    if unused := set(options).difference(*each):
        raise TypeError(f"unexpected keyword {min(unused)!r}: none of the models has this option")
