"""A gensim model's terms, and the check that its dictionary is as it was in training."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from gensim.corpora import HashDictionary
from gensim.utils import FakeDict

from tmr2._base.errors import InputError, VocabularyError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.forms import Corpus, CountMatrix, Texts
from tmr2._corpus.terms import Terms
from tmr2._corpus.weighting import Weighting
from tmr2._tables.labels import Labels
from tmr2.adapters.gensim import _weighting
from tmr2.adapters.gensim._dictionary import Training, kept_dictionary

_CHANGED = "model's dictionary was {} after training, so its ids are no longer the model's. "
_REMEDY = "Set model.id2word to the dictionary as it was, and count with that; or train again."
# If bags were counted before a filter, so many of their ids would lie beyond the new dictionary.
_ENOUGH_IDS = 10


class GensimTerms(Terms):
    remedy = "Pass bags of words, with the term ids used in training."

    def __init__(self, model: Any, n_terms: int, training: Training | None = None) -> None:
        super().__init__(model, n_terms)
        self._id2word = model.id2word
        self.dictionary = kept_dictionary(model, n_terms, training)

    @cached_property
    def vocabulary(self) -> Labels | None:
        id2word, kept = self._id2word, self.dictionary
        if isinstance(id2word, FakeDict | HashDictionary | None) or (kept and kept.has_shrunk):
            return None
        found = enumerate(map((kept.terms if kept else id2word).get, range(self.n_terms)))
        return tuple([f"<unused id {at}>" if term is None else str(term) for at, term in found])

    @cached_property
    def pruned_share(self) -> float:
        return self.dictionary.pruned_share if self.dictionary else 0.0

    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]:
        id2word = self._id2word
        if isinstance(id2word, HashDictionary):
            # As restricted_hash, which would also record each token in the dictionary.
            return (id2word.myhash(token.encode()) % id2word.id_range for token in tokens)
        return super().term_ids(tokens)

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        if (kept := self.dictionary) is None:
            yield from super().count(corpus, run, first_row)
            return
        if kept.has_shrunk and _names_its_terms(corpus):
            raise InputError(f"the {_CHANGED.format('filtered')}{_REMEDY}")
        if kept.change:
            raise InputError(
                f"the {_CHANGED.format(kept.change)}{_REMEDY} Bags from before the change can also "
                "be scored with model.id2word = None."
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
                f"{error} Its dictionary has changed since, from {self.n_terms:,} terms to "
                f"{kept.size:,}. " + (_REMEDY if kept.has_shrunk else "Pass token lists.")
            ) from error
        # An id that the dictionary no longer has shows that the bags are the old ones.
        if not kept.has_shrunk or is_used[kept.size :].any():
            return
        if is_used.sum() * (1 - kept.size / self.n_terms) >= _ENOUGH_IDS:
            raise InputError(
                f"the {_CHANGED.format('filtered')}The corpus was counted after that. {_REMEDY}"
            )
        run.notes.warn(
            f"The {_CHANGED.format('filtered')}Was the corpus counted after that? {_REMEDY}"
        )


class WeighableTerms(GensimTerms):
    """Of a model that takes any weights in place of counts."""

    def parse(self, given: object) -> Corpus:
        counts, steps = _weighting.unwrapped(given)
        if not steps:
            return super().parse(given)
        weighting = Weighting.measured(partial(_weighting.weigh, steps), self.n_terms)
        return dataclasses.replace(super().parse(counts), weighting=weighting)


def _names_its_terms(corpus: Corpus) -> bool:
    form = corpus.form
    if isinstance(form, CountMatrix):
        return form.table.columns is not None and not "".join(form.table.columns.texts).isdecimal()
    return isinstance(form, Texts)
