"""What a model keeps of its training documents, and how a corpus is matched with that record."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._fit.batch import Batch, Topics
from tmr2._models.leakage import RareTermsCheck, not_unseen
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix
from tmr2._tables.labels import Labels, positions
from tmr2._tables.rows import Positions, csr_of
from tmr2._tables.shares import row_sums

# A function that makes batches from a corpus, each document's row in the training corpus (-1 for a
# dropped empty document) and their Θ.
Batching: TypeAlias = Callable[[Chunk, Positions, Matrix], Iterable[Batch]]

# Compared with the mean Θ, the right Θ loses almost no likelihood on any document, whereas a wrong
# Θ loses more than it gains. The limit is looser if the lengths already match.
_MOST_LOST, _MOST_LOST_AT_EQUAL_LENGTHS = 0.1, 0.5

_N_SAMPLED = 1000

# Texts that are recounted with another tokenizer may differ in this share of the training tokens.
_MOST_MISCOUNTED = 0.005


@dataclasses.dataclass(frozen=True)
class Record:
    """What a model keeps of its training documents: their Θ, and enough to recognise them."""

    n_documents: int
    # Given a corpus of the right size, return it as counted in training, or None if it is another
    # corpus.
    recognise: Callable[[Chunk, Run], Chunk | None]
    # Given a corpus of the right size, attach the stored Θ.
    batches: Callable[[Chunk, Run], Iterable[Batch]]
    # Return the training documents with their Θ, if the model also keeps their words.
    own: Callable[[Run], Iterable[Batch] | None] = lambda run: None
    # This replaces the comparison of sizes, for a toolkit that drops or names documents.
    size_test: Callable[[Chunk, Run], bool] | None = None

    def has_size_of(self, corpus: Chunk, run: Run) -> bool:
        return self.size_test(corpus, run) if self.size_test else len(corpus) == self.n_documents

    def as_training(self, corpus: Chunk, run: Run) -> Chunk | None:
        """Return a corpus of any size as counted in training, or None if it is another corpus."""
        return self.recognise(corpus, run) if self.has_size_of(corpus, run) else None


@dataclasses.dataclass(frozen=True)
class TrainingClues:
    """The data in a model by which its training documents can be recognised."""

    names: Labels | None = None
    lengths: Floats | None = None
    term_totals: Floats | None = None
    pattern: Csr | None = None  # tidy, with a one for each term that a document uses

    @property
    def tells_documents_apart(self) -> bool:
        return self.lengths is not None or self.pattern is not None

    def miscounted(self, counts: Csr, rows: Positions, is_whole: bool) -> float:
        """Return how far these documents differ from the recorded ones at these rows."""
        pairs: list[tuple[Any, Any]] = []
        if self.pattern is not None:
            pairs.append((counts.sign(), self.pattern[rows]))
        if self.lengths is not None:
            pairs.append((row_sums(counts), self.lengths[rows]))
        if self.term_totals is not None and is_whole:
            pairs.append((counts.sum(axis=0), self.term_totals))
        shares = (float(abs(observed - kept).sum() / (kept.sum() or 1)) for observed, kept in pairs)
        return max(shares, default=0.0)

    def rare_terms(self, theta: Floats, phi: Floats) -> RareTermsCheck | None:
        if self.term_totals is not None:
            return RareTermsCheck.near(self.term_totals)
        return RareTermsCheck.of_smoothed(self.lengths, theta, phi)


@dataclasses.dataclass(frozen=True, kw_only=True)
class _Recognised(Chunk):
    """A recognised corpus with its positions, which are kept because finding them is expensive."""

    positions: Positions


def matched_record(
    theta: Matrix,
    clues: TrainingClues,
    batching: Batching,
    suits: Callable[[Iterable[Batch]], bool] | None = None,
) -> Record:
    """Make the record of a model whose toolkit names documents or drops empty ones.

    ``suits`` tests whether documents match the Θ of some batches. Pass it if the model allows a
    better test than their likelihood.
    """
    matcher = _Matcher(theta, clues, batching, suits)
    return Record(
        matcher.n_documents, matcher.recognise, matcher.batches, size_test=matcher.has_size_of
    )


@dataclasses.dataclass(frozen=True)
class _Matcher:
    """Pairs documents with Θ by name, by position, or by position among non-empty documents."""

    theta: Matrix
    clues: TrainingClues
    batching: Batching
    suits: Callable[[Iterable[Batch]], bool] | None

    @property
    def n_documents(self) -> int:
        return int(self.theta.shape[0])

    def has_size_of(self, corpus: Chunk, run: Run) -> bool:
        sizes = len(corpus), corpus.has_words.sum()
        return self.n_documents in sizes or self._confirmed(corpus) is not None

    def recognise(self, corpus: Chunk, run: Run) -> Chunk | None:
        rows = self._confirmed(corpus)
        return None if rows is None else _Recognised(**vars(corpus), positions=rows)

    def batches(self, corpus: Chunk, run: Run) -> Iterable[Batch]:
        names, levels = set(self.clues.names or ()), corpus.labels.levels if corpus.labels else ()
        is_named = any(names.intersection(level.texts) for level in levels)
        if levels and not (is_named or self.clues.tells_documents_apart):
            run.notes.add("paired-by-position", reason="unknown labels")
        rows = corpus.positions if isinstance(corpus, _Recognised) else next(self._pairings(corpus))
        return self._at(corpus, rows)

    def _pairings(self, corpus: Chunk) -> Iterator[Positions]:
        has_words = corpus.has_words
        for level in corpus.labels.levels if corpus.labels and self.clues.names else ():
            rows = positions(level.texts, self.clues.names or ())
            n_named = len(np.unique(rows[rows >= 0]))
            # Names such as "text1" occur in every corpus, so a subset needs further evidence.
            is_enough = n_named == self.n_documents or self.clues.tells_documents_apart
            if is_enough and n_named == (rows >= 0).sum() > 0 and (rows[has_words] >= 0).all():
                yield rows
        if len(corpus) == self.n_documents:
            yield np.arange(len(corpus))
        elif has_words.sum() == self.n_documents:
            yield np.where(has_words, np.cumsum(has_words) - 1, -1)

    def _confirmed(self, corpus: Chunk) -> Positions | None:
        most_lost = _MOST_LOST if self.clues.lengths is None else _MOST_LOST_AT_EQUAL_LENGTHS
        suits = self.suits or partial(_suits, most_lost=most_lost)
        for rows in self._pairings(corpus):
            counts, kept = corpus.counts[rows >= 0], rows[rows >= 0]
            miscounted = self.clues.miscounted(counts, kept, len(kept) == self.n_documents)
            if not miscounted <= _MOST_MISCOUNTED:
                continue
            if self.clues.pattern is not None or suits(self._at(corpus, rows)):
                return rows
        return None

    def _at(self, corpus: Chunk, rows: Positions) -> Iterable[Batch]:
        is_placed = sparse.diags_array((rows >= 0).astype(np.float64), format="csr")
        return self.batching(corpus, rows, is_placed @ self.theta[rows])


def with_topics(topics: Topics) -> Batching:
    return lambda corpus, _, theta: [Batch.of(corpus, theta, topics, "stored")]


def _suits(batches: Iterable[Batch], most_lost: float) -> bool:
    """Return whether each row of Θ predicts its document as well as only the right row would."""
    gains = np.concatenate([_gains_over_mean(batch) for batch in batches])
    # Invalid values in Θ or Φ give NaN here, and the kernels report them later.
    return not -gains[gains < 0].sum() > most_lost * gains[gains > 0].sum() + 1e-6


def _gains_over_mean(batch: Batch) -> Floats:
    """Return Θ's gain in log-likelihood over the mean Θ, for evenly spaced documents."""
    counts = csr_of(batch.rows[:3], batch.rows.n_terms)
    theta, phi = as_matrix(batch.theta, "theta"), as_matrix(batch.topics.phi, "phi")
    gains = []
    with np.errstate(all="ignore"):
        lengths = row_sums(counts)
        mean = (lengths @ theta / lengths.sum()) @ phi
        for row in range(0, len(theta), len(theta) // _N_SAMPLED + 1):
            span = slice(*counts.indptr[row : row + 2])
            terms = counts.indices[span]
            ratios = np.nan_to_num(theta[row] @ phi[:, terms] / mean[terms], nan=1.0)
            # Mix in 10% of the mean, so that one impossible word cannot dominate.
            gains.append(counts.data[span] @ np.log(0.9 * ratios + 0.1))
    return np.array(gains)


@dataclasses.dataclass(frozen=True)
class RecordCheck:
    """The check for a model whose record recognises only its whole corpus, in order.

    It buffers as many documents of a stream as the record has.
    """

    record: Record

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        gathered, n_documents = list[Chunk](), 0
        for chunk in chunks:
            n_documents += int(chunk.has_words.sum())  # a toolkit may have dropped empty ones
            if n_documents <= self.record.n_documents:
                gathered.append(chunk)
            yield chunk
        if not 0 < n_documents <= self.record.n_documents:
            return
        if self.record.as_training(Chunk.join(gathered), run):
            raise not_unseen()
