"""A gensim model's terms, and the checks that a corpus is counted and weighted as in training."""

import dataclasses
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

from gensim.corpora import HashDictionary
from gensim.utils import FakeDict

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._data.chunk import Chunk
from tmr2._data.corpus import Corpus, CountMatrix, Texts
from tmr2._data.labels import Labels
from tmr2._data.terms import Terms
from tmr2._data.weighting import Weighting
from tmr2.adapters.gensim import _weighting
from tmr2.adapters.gensim._dictionary import Training, kept_dictionary

_CHANGED = "model's dictionary was {} after training, so its ids are no longer the model's. "
_REMEDY = "Set model.id2word to the dictionary as it was, and count with that; or train again."


class GensimTerms(Terms):
    remedy = "Pass bags of words, with the term ids used in training."

    def __init__(self, model: Any, n_terms: int, training: Training | None = None) -> None:
        super().__init__(model, n_terms)
        self._id2word, self._training = model.id2word, training
        self._dictionary = kept_dictionary(model, n_terms, training)

    @cached_property
    def vocabulary(self) -> Labels | None:
        id2word, kept = self._id2word, self._dictionary
        if isinstance(id2word, FakeDict | HashDictionary | None) or (kept and kept.has_shrunk):
            return None
        found = enumerate(map((kept.terms if kept else id2word).get, range(self.n_terms)))
        return tuple([f"<unused id {at}>" if term is None else str(term) for at, term in found])

    @cached_property
    def pruned_share(self) -> float:
        return self._dictionary.pruned_share if self._dictionary else 0.0

    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]:
        id2word = self._id2word
        if isinstance(id2word, HashDictionary):
            # As restricted_hash, which would also record each token in the dictionary.
            return (id2word.myhash(token.encode()) % id2word.id_range for token in tokens)
        return super().term_ids(tokens)

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        if (kept := self._dictionary) is None:
            yield from super().count(corpus, run, first_row)
            return
        if kept.has_shrunk and _names_its_terms(corpus):
            raise InputError(f"the {_CHANGED.format('filtered')}{_REMEDY}")
        last_id = -1
        try:
            for chunk in super().count(corpus, run, first_row):
                last_id = max(last_id, chunk.counts.indices.max(initial=-1))
                yield chunk
        except InputError as error:
            if kept.size == self.n_terms or "vocabulary" not in str(error):
                raise
            raise InputError(
                f"{error} Its dictionary has changed since, from {self.n_terms:,} terms to "
                f"{kept.size:,}. " + (_REMEDY if kept.has_shrunk else "Pass token lists.")
            ) from error
        # An id that the dictionary no longer has shows that the bags are the old ones.
        if kept.has_shrunk and last_id < kept.size:
            run.notes.warn(
                f"The {_CHANGED.format('filtered')}If the corpus was counted after that, R² is "
                f"wrong. {_REMEDY}"
            )
        elif kept.doubt:
            run.notes.warn(
                f"The model's dictionary does not fit its topics. If it was {kept.doubt} after "
                f"training, R² and the terms' names are wrong. {_REMEDY}"
            )


class WeighableTerms(GensimTerms):
    """Of a model that takes any weights in place of counts."""

    def __init__(
        self, model: Any, n_terms: int, training: Training | None = None, tfidf: object = None
    ) -> None:
        super().__init__(model, n_terms, training)
        self._given = (
            None if tfidf is None else self._weighting_of([_weighting.checked_step(tfidf)])
        )

    def parse(self, given: object) -> Corpus:
        counts, steps = _weighting.unwrapped(given)
        weighting = self._weighting_of(steps) if steps else self._given
        return dataclasses.replace(super().parse(counts), weighting=weighting)

    def count(self, corpus: Corpus, run: Run, first_row: int = 0) -> Iterator[Chunk]:
        for number, chunk in enumerate(super().count(corpus, run, first_row)):
            if number == 0:
                self._check_weighting(chunk, run)
            yield chunk

    def _weighting_of(self, steps: list[Any]) -> Weighting:
        counts = self._dictionary.counts if self._dictionary else None
        return _weighting.weighting_of(steps, self.n_terms, counts)

    def _check_weighting(self, first: Chunk, run: Run) -> None:
        weighting, kept, was_weighted = first.weighting, self._dictionary, None
        is_whole = not (first.counts.data % 1).any()
        if self._training and is_whole and not (kept and (kept.has_shrunk or kept.doubt)):
            was_weighted = _weighting.was_weighted(kept, self._training, first.counts)
        if weighting:
            _weighting.remark_on(weighting, first.counts, run.notes)
        if was_weighted and not weighting:
            run.notes.warn(
                "The model seems to have been trained on weights such as TF-IDF. Then its topics "
                "do not describe counts, and R² is too low. Pass tfidf[corpus], or the counts "
                "with tfidf=, so that tmr2 can undo them."
            )
        elif was_weighted is False and weighting and weighting.weights.std() > 0:
            run.notes.warn(
                "The model seems to have been trained on raw counts. Then undoing TF-IDF makes R² "
                "wrong. Pass the counts alone."
            )


def _names_its_terms(corpus: Corpus) -> bool:
    form = corpus.form
    if isinstance(form, CountMatrix):
        return form.table.columns is not None and not "".join(form.table.columns.texts).isdecimal()
    return isinstance(form, Texts)
