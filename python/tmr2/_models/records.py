"""What a model keeps of its training documents, and how a corpus is paired with that."""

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

# From a corpus, each document's row among the training ones (-1 for an empty one that has none)
# and their Θ, to batches with the Φ that goes with that.
Batching: TypeAlias = Callable[[Chunk, Positions, Matrix], Iterable[Batch]]

# Against the mean Θ, a document's own loses next to nothing of the likelihood that it gains
# elsewhere, and another's loses more than it gains. Equal lengths leave less for this to show.
_MOST_LOST, _MOST_LOST_AT_EQUAL_LENGTHS = 0.1, 0.5

_N_SAMPLED = 1000

# Texts that are counted again, by another tokenizer, may miss this share of the training tokens.
_MOST_MISCOUNTED = 0.005


@dataclasses.dataclass(frozen=True)
class Record:
    """What a model keeps of its training documents: their Θ, and enough to know them again."""

    n_documents: int
    # Gives a corpus of the right size as training counted it, or None if it is another corpus.
    recognise: Callable[[Chunk, Run], Chunk | None]
    # Gives a corpus of the right size its stored Θ.
    batches: Callable[[Chunk, Run], Iterable[Batch]]
    # The training documents with their Θ, if the model keeps their words as well.
    own: Callable[[Run], Iterable[Batch] | None] = lambda run: None
    # For a toolkit that drops or names documents, so that their number alone does not tell.
    size_test: Callable[[Chunk, Run], bool] | None = None

    def has_size_of(self, corpus: Chunk, run: Run) -> bool:
        return self.size_test(corpus, run) if self.size_test else len(corpus) == self.n_documents

    def as_training(self, corpus: Chunk, run: Run) -> Chunk | None:
        """A corpus of any size as training counted it, or None if it is another corpus."""
        return self.recognise(corpus, run) if self.has_size_of(corpus, run) else None


@dataclasses.dataclass(frozen=True)
class TrainingClues:
    """Whatever the model keeps by which to know its training documents."""

    names: Labels | None = None
    lengths: Floats | None = None
    term_totals: Floats | None = None
    pattern: Csr | None = None  # tidy, with a one for each term that a document uses

    @property
    def tells_documents_apart(self) -> bool:
        return self.lengths is not None or self.pattern is not None

    def miscounted(self, counts: Csr, rows: Positions, is_whole: bool) -> float:
        """The share by which these documents are known to differ from those at these rows."""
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
    """A corpus that was recognised. It carries how, since to confirm that costs most of a score."""

    positions: Positions


def matched_record(
    theta: Matrix,
    clues: TrainingClues,
    batching: Batching,
    suits: Callable[[Iterable[Batch]], bool] | None = None,
) -> Record:
    """The record of a model whose toolkit names documents, or drops those that have no words.

    ``suits`` tells whether documents belong with the Θ of some batches, if the model allows a
    better test than their likelihood.
    """
    matcher = _Matcher(theta, clues, batching, suits)
    return Record(
        matcher.n_documents, matcher.recognise, matcher.batches, size_test=matcher.has_size_of
    )


@dataclasses.dataclass(frozen=True)
class _Matcher:
    """Pairs documents with Θ by name, by position, or by position among those with words."""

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
            # Names such as "text1" recur in every corpus, so a part needs more to show for it.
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
    """Whether each Θ predicts its document as only that document's own would."""
    gains = np.concatenate([_gains_over_mean(batch) for batch in batches])
    # A fault in Θ or Φ gives NaN, and is for the computation to name.
    return not -gains[gains < 0].sum() > most_lost * gains[gains > 0].sum() + 1e-6


def _gains_over_mean(batch: Batch) -> Floats:
    """What Θ gains in log-likelihood over the mean Θ, for an even sample of the documents."""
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
            # A tenth of the mean is mixed in, so that one impossible word does not decide.
            gains.append(counts.data[span] @ np.log(0.9 * ratios + 0.1))
    return np.array(gains)


@dataclasses.dataclass(frozen=True)
class RecordCheck:
    """The check for a model whose record knows its whole corpus, in order.

    It holds as much of a stream as the record has documents.
    """

    record: Record

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        gathered, n_documents = list[Chunk](), 0
        for chunk in chunks:
            n_documents += int(chunk.has_words.sum())  # a toolkit may have dropped the others
            if n_documents <= self.record.n_documents:
                gathered.append(chunk)
            yield chunk
        if not 0 < n_documents <= self.record.n_documents:
            return
        if self.record.as_training(Chunk.join(gathered), run):
            raise not_unseen()
