"""What all gensim models share: their dictionary, and bags of words."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from gensim.corpora import Dictionary, HashDictionary
from gensim.utils import FakeDict

from tmr2._base.errors import InputError
from tmr2._data.chunk import Chunk
from tmr2._data.labels import Labels
from tmr2._data.terms import Terms


class GensimTerms(Terms):
    def __init__(self, model: Any, n_terms: int) -> None:
        super().__init__(model, n_terms)
        self._id2word = model.id2word

    @cached_property
    def vocabulary(self) -> Labels | None:
        id2word = self._id2word
        if id2word is None or isinstance(id2word, FakeDict | HashDictionary) or self._has_shrunk:
            return None
        # Indexing a Dictionary would fill its id2token, and so change the model.
        is_dictionary = isinstance(id2word, Dictionary)
        terms = {at: term for term, at in id2word.token2id.items()} if is_dictionary else id2word
        found = enumerate(map(terms.get, range(self.n_terms)))
        return tuple([f"<unused id {at}>" if term is None else str(term) for at, term in found])

    def term_ids(self, tokens: Iterable[str]) -> Iterable[int]:
        id2word = self._id2word
        if isinstance(id2word, HashDictionary):
            # As restricted_hash, which would also record each token in the dictionary.
            return (id2word.myhash(token.encode()) % id2word.id_range for token in tokens)
        if self._has_shrunk:
            raise InputError(
                "the model's dictionary was filtered after training, so its ids are no longer the "
                "model's. Pass the bags of words made before that, or train again."
            )
        return super().term_ids(tokens)

    @property
    def _has_shrunk(self) -> bool:
        id2word = self._id2word
        if not isinstance(id2word, Dictionary):
            return False
        return bool(max(id2word.token2id.values(), default=-1) + 1 < self.n_terms)


def bags_of(chunk: Chunk) -> list[list[tuple[int, float]]]:
    counts = chunk.counts
    entries = list(zip(counts.indices.tolist(), counts.data.tolist(), strict=True))
    return [entries[counts.indptr[row] : counts.indptr[row + 1]] for row in range(len(chunk))]
