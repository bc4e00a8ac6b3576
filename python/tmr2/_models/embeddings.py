"""Shared code for toolkits that work on document embeddings. It never calls an encoder."""

from collections.abc import Iterable, Mapping

import numpy as np

from tmr2._base.errors import InputError
from tmr2._corpus.chunk import Chunk
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.per_document import PerDocument

# Almost no embedding points away from the embeddings of documents with the same words, but half do
# after shuffling. This share is tolerated, plus a few documents for small corpora.
_MOST_ASTRAY, _N_EXCUSED = 0.05, 4


def embeddings_option(embeddings: object) -> PerDocument | None:
    return None if embeddings is None else PerDocument.vectors("embeddings", embeddings)


def as_array(embeddings: object) -> Floats:
    """Copy embeddings for a toolkit's fit, which may keep or modify them."""
    return np.array(PerDocument.vectors("embeddings", embeddings).values)


def require_width(embeddings: Floats, width: int) -> None:
    if embeddings.shape[1] != width or not np.isfinite(embeddings).all():
        raise InputError(f"embeddings must be finite, with {width} values per document.")


def are_embeddings_of(kept: Floats, corpus: Chunk) -> bool:
    """Return whether a model's embeddings belong to this corpus, which has the same length."""
    given = corpus.option.values if corpus.option else np.empty(0)
    if given.shape == kept.shape and np.allclose(given, kept, rtol=0, atol=1e-4):
        return True
    n_astray, n_tested = _count_astray(kept, corpus.counts)
    return n_astray < min(_MOST_ASTRAY * n_tested + _N_EXCUSED, n_tested / 4)


def share_astray(embeddings: Floats, counts: Csr) -> float:
    n_astray, n_tested = _count_astray(embeddings, counts)
    return n_astray / max(n_tested, 1)


def _count_astray(embeddings: Floats, counts: Csr) -> tuple[int, int]:
    """Count the embeddings that point away from similar documents, and all testable embeddings."""
    uses, centred = counts.sign(), embeddings - embeddings.mean(axis=0, dtype=np.float64)
    n_users = uses.sum(axis=0)
    weighted = Csr(uses.multiply((n_users > 1) / np.maximum(n_users - 1, 1)))
    # For each document, sum over its words the mean embedding of the other documents with that
    # word.
    others = weighted @ (uses.T @ centred) - weighted.sum(axis=1)[:, None] * centred
    agreements = np.einsum("de,de->d", centred, others)
    return int(np.count_nonzero(agreements < 0)), int(np.count_nonzero(agreements))


class TermLookup:
    """A replacement for the encoder of a refit that embeds words.

    It has the embeddings of the whole corpus's terms. A term that only a fold's vectorizer keeps
    gets zeros.
    """

    def __init__(self, embeddings: Mapping[str, Floats]) -> None:
        self._embeddings = embeddings

    def encode(self, terms: Iterable[str], **_: object) -> Floats:
        zeros = np.zeros_like(next(iter(self._embeddings.values())))
        return np.array([self._embeddings.get(term, zeros) for term in terms])
