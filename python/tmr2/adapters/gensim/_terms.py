"""A gensim model's terms, and the check that its dictionary has not changed since training."""

import copy
import dataclasses
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from gensim.corpora import Dictionary, HashDictionary
from gensim.utils import FakeDict
from numpy.typing import NDArray

from tmr2._base.errors import InputError, VocabularyError
from tmr2._base.run import Run
from tmr2._base.wording import HOW_TO_RESTORE_DICTIONARY
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.forms import Corpus, CountMatrix, Texts
from tmr2._corpus.terms import KeptCounter, Terms
from tmr2._corpus.weighting import TermTotals, Weighting
from tmr2._fit.fit import Fit
from tmr2._tables.arrays import Floats
from tmr2._tables.labels import Labels
from tmr2.adapters.gensim import _weighting

_CHANGED = "model's dictionary was {} after training, so its ids no longer match the model's. "


# If the bags were counted before the filter, at least this many of their ids are expected beyond
# the new dictionary.
_ENOUGH_IDS = 10


class TrainingTotals(NamedTuple):
    """What a model records about its training counts."""

    totals: Floats  # per term; up to a factor unless `n_documents` is known
    n_documents: int = 0
    # This is the largest factor by which online training can have magnified a document.
    magnification: float = 1.0
    is_one_chunk: bool = False  # if so, the totals are exact and not a blend


class KeptDictionary:
    """The Dictionary that a model holds. It is the user's object, so it may have changed."""

    def __init__(self, dictionary: Any, n_terms: int, training: TrainingTotals | None) -> None:
        self._dictionary, self._n_terms, self._training = dictionary, n_terms, training

    @cached_property
    def terms(self) -> dict[int, str]:
        """The terms by their ids in training. Indexing a Dictionary would fill its id2token."""
        token2id = self._dictionary.token2id
        ids = range(len(token2id)) if self.was_patched else token2id.values()
        return dict(zip(ids, token2id, strict=True))

    @property
    def size(self) -> int:
        return int(self._ids.max(initial=-1)) + 1

    @property
    def n_documents(self) -> int:
        return int(self._dictionary.num_docs)

    @property
    def has_shrunk(self) -> bool:
        return self.size < self._n_terms

    @cached_property
    def was_patched(self) -> bool:
        """Whether new special tokens moved terms to ids beyond the model's range."""
        ids = self._ids[: self._n_terms]
        moved = ids[ids != np.arange(len(ids))].tolist()
        known = self._dictionary.dfs
        return bool(moved and known) and all(
            at >= self._n_terms and at not in known for at in moved
        )

    @cached_property
    def change(self) -> str | None:
        """A change that the dictionary's counts reveal although its size does not, or None."""
        training, counts = self._training, self.counts
        if counts is None or not (training and training.n_documents) or self.was_patched:
            return None
        scale = training.totals.sum() / counts.sum()
        # Patching with a known term swaps two ids, but does not swap their counts.
        drops = np.flatnonzero(np.diff(self._ids) < 0)
        swapped = self._ids[np.r_[drops, drops + 1]]
        if len(swapped) and swapped.max() < self._n_terms:
            expected = scale * counts[swapped]
            if (abs(training.totals[swapped] - expected) < expected / 2).all():
                return "patched with special tokens"
        # The dictionary's documents include the model's, so no term can be rarer in it than in the
        # model.
        if self.pruned_share and self.n_documents > training.n_documents:
            most = 3 * max(scale, 1) * training.magnification * (counts + 1)
            if training.totals[training.totals > most].sum() > 0.02 * training.totals.sum():
                return "both filtered and extended"
        return None

    @cached_property
    def counts(self) -> Floats | None:
        """Each term's count in the documents that built the dictionary, if it is still known."""
        is_whole = len(getattr(self._dictionary, "cfs", ())) == len(self._dictionary.dfs)
        return self._column("cfs") if is_whole else None  # merge_with drops them

    @cached_property
    def totals(self) -> TermTotals | None:
        counts, documents = self.counts, self._column("dfs")
        if counts is None or documents is None:
            return None
        return TermTotals(counts, documents, self.n_documents)

    @cached_property
    def pruned_share(self) -> float:
        """The share of its documents' tokens that filters have removed."""
        kept = sum(getattr(self._dictionary, "cfs", {}).values())
        return max(1 - kept / self._dictionary.num_pos, 0) if kept else 0.0

    def _column(self, name: str) -> Floats | None:
        by_id = getattr(self._dictionary, name, None)
        if not by_id or self.has_shrunk:
            return None
        column = np.array([by_id.get(at, 0) for at in range(self._n_terms)], np.float64)
        return column if column.any() else None

    @cached_property
    def _ids(self) -> NDArray[np.int64]:
        """The ids, in the order in which their terms were added."""
        return np.fromiter(self._dictionary.token2id.values(), np.int64)


def kept_dictionary(
    model: Any, n_terms: int, training: TrainingTotals | None
) -> KeptDictionary | None:
    is_kept = isinstance(model.id2word, Dictionary)
    return KeptDictionary(model.id2word, n_terms, training) if is_kept else None


class GensimTerms(Terms):
    remedy = "Pass bags of words, with the term ids used in training."

    def __init__(self, model: Any, n_terms: int, training: TrainingTotals | None = None) -> None:
        super().__init__(model, n_terms)
        self._id2word = model.id2word
        self.dictionary = kept_dictionary(model, n_terms, training)

    @cached_property
    def vocabulary(self) -> Labels | None:
        id2word, kept = self._id2word, self.dictionary
        if isinstance(id2word, FakeDict | HashDictionary | None) or (kept and kept.has_shrunk):
            return None
        terms = enumerate(map((kept.terms if kept else id2word).get, range(self.n_terms)))
        return tuple([f"<unused id {at}>" if term is None else str(term) for at, term in terms])

    @cached_property
    def pruned_share(self) -> float:
        return self.dictionary.pruned_share if self.dictionary else 0.0

    def counter(self) -> KeptCounter:
        return "gensim", copy.deepcopy(self._id2word)

    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]:
        id2word = self._id2word
        if isinstance(id2word, HashDictionary):
            # This is restricted_hash, without its side effect of recording each token in the
            # dictionary.
            return (id2word.myhash(token.encode()) % id2word.id_range for token in tokens)
        return super().term_ids(tokens)

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        if (kept := self.dictionary) is None:
            yield from super().count(corpus, run, first_row)
            return
        if kept.has_shrunk and _names_its_terms(corpus):
            raise InputError(f"the {_CHANGED.format('filtered')}{HOW_TO_RESTORE_DICTIONARY}")
        if kept.change:
            raise InputError(
                f"the {_CHANGED.format(kept.change)}{HOW_TO_RESTORE_DICTIONARY} To score bags of "
                "words that were counted before the change, you can also set model.id2word = None."
            )
        is_used = np.zeros(self.n_terms, bool)
        try:
            for chunk in super().count(corpus, run, first_row):
                if kept.has_shrunk:
                    is_used[chunk.counts.indices] = True
                yield chunk
        except VocabularyError as error:
            if kept.size == self.n_terms:
                raise
            raise VocabularyError(
                f"{error} The model's dictionary has changed since training, from "
                f"{self.n_terms:,} terms to {kept.size:,}. "
                + (HOW_TO_RESTORE_DICTIONARY if kept.has_shrunk else "Pass token lists.")
            ) from error
        # An id beyond the current dictionary shows that the bags were counted before the filter.
        if not kept.has_shrunk or is_used[kept.size :].any():
            return
        if is_used.sum() * (1 - kept.size / self.n_terms) >= _ENOUGH_IDS:
            raise InputError(
                f"the {_CHANGED.format('filtered')}The corpus was counted with the filtered "
                f"dictionary. {HOW_TO_RESTORE_DICTIONARY}"
            )
        run.notes.add("filtered-dictionary")


class WeighableTerms(GensimTerms):
    """The terms of a model that can take weights instead of counts, as in ``tfidf[corpus]``."""

    def parse(self, given: object) -> Corpus:
        counts, steps = _weighting.unwrapped(given)
        if not steps:
            return super().parse(given)
        weighting = Weighting.measured(partial(_weighting.weigh, steps), self.n_terms)
        return dataclasses.replace(super().parse(counts), weighting=weighting)


class CountedTerms(GensimTerms):
    """The terms of a Fit that came from a gensim model. Its Φ describes counts, not weights."""

    def __init__(self, fit: Fit, id2word: object) -> None:
        super().__init__(SimpleNamespace(id2word=id2word), fit.counts.shape[1])
        self.model_name = type(fit).__name__

    def parse(self, given: object) -> Corpus:
        return super().parse(_weighting.unwrapped(given)[0])


def _names_its_terms(corpus: Corpus) -> bool:
    form = corpus.form
    if isinstance(form, CountMatrix):
        return form.table.columns is not None and not "".join(form.table.columns.texts).isdecimal()
    return isinstance(form, Texts)
