"""What a model's dictionary tells: its terms, and whether it was changed after training."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from gensim.corpora import Dictionary
from numpy.typing import NDArray

from tmr2._corpus.weighting import TermTotals
from tmr2._tables.arrays import Floats


class Training(NamedTuple):
    """What a model has of the counts that it was given."""

    totals: Floats  # for each term, up to a factor unless the documents are known
    n_documents: int = 0
    # The most by which online training can have magnified a document.
    magnification: float = 1.0
    is_one_chunk: bool = False  # so that the totals are those of its documents, and no blend


class KeptDictionary:
    """A model holds the user's own Dictionary, so whatever changes that changes the model."""

    def __init__(self, dictionary: Any, n_terms: int, training: Training | None) -> None:
        self._dictionary, self._n_terms, self._training = dictionary, n_terms, training

    @cached_property
    def terms(self) -> dict[int, str]:
        """By their ids in training. Indexing a Dictionary would fill its id2token."""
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
        """Whether new special tokens pushed terms beyond the model's. Those keep their places."""
        ids = self._ids[: self._n_terms]
        moved = ids[ids != np.arange(len(ids))].tolist()
        known = self._dictionary.dfs
        return bool(moved and known) and all(
            at >= self._n_terms and at not in known for at in moved
        )

    @cached_property
    def change(self) -> str | None:
        """A change that the dictionary's size does not show, but its counts do."""
        training, counts = self._training, self.counts
        if counts is None or not (training and training.n_documents) or self.was_patched:
            return None
        scale = training.totals.sum() / counts.sum()
        # Patching with a known term swaps two ids, and leaves their counts where they were.
        drops = np.flatnonzero(np.diff(self._ids) < 0)
        swapped = self._ids[np.r_[drops, drops + 1]]
        if len(swapped) and swapped.max() < self._n_terms:
            expected = scale * counts[swapped]
            if (abs(training.totals[swapped] - expected) < expected / 2).all():
                return "patched with special tokens"
        # Its documents include the model's, so no term can be rarer there than in the model.
        if self.pruned_share and self.n_documents > training.n_documents:
            most = 3 * max(scale, 1) * training.magnification * (counts + 1)
            if training.totals[training.totals > most].sum() > 0.02 * training.totals.sum():
                return "both filtered and extended"
        return None

    @cached_property
    def counts(self) -> Floats | None:
        """Of each term in the documents that made the dictionary, if it still has them."""
        is_whole = len(getattr(self._dictionary, "cfs", ())) == len(self._dictionary.dfs)
        return self._column("cfs") if is_whole else None  # merge_with leaves them out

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
        """In the order in which their terms were added."""
        return np.fromiter(self._dictionary.token2id.values(), np.int64)


def kept_dictionary(model: Any, n_terms: int, training: Training | None) -> KeptDictionary | None:
    is_kept = isinstance(model.id2word, Dictionary)
    return KeptDictionary(model.id2word, n_terms, training) if is_kept else None
