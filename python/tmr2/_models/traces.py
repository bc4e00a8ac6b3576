"""Ways to tell that documents given as unseen are the training ones. Each is a `LeakCheck`."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from scipy import special

from tmr2._base.arguments import require_room_for_blas
from tmr2._base.errors import TrainingDocumentsError
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._models.parts import LeakCheck, Record
from tmr2._tables.arrays import Csr, Floats

# Duplicates put some training documents into any sample; this share beyond them is no accident.
_SUSPECT_SHARE = 0.2
_BEYOND_DOUBT = 1e-4  # the probability of so many duplicates
# The commonest terms, by which totals are compared.
_N_COMPARED = 1000
# Other documents miss the totals by about their sampling variance, which is 1 on this scale.
_TOTALS_TOLERANCE = 0.1
_EXACT_TOLERANCE = 2e-3
_LEAST_FREEDOM = 20


def not_unseen(finding: str = "these are the model's training documents") -> TrainingDocumentsError:
    return TrainingDocumentsError(
        f"{finding}, so a predictive or held-out score would flatter it. Pass documents that it "
        'has not seen, or use tmr2.cross_validate. documents="new" skips this check.'
    )


def is_training(leak_check: LeakCheck, chunks: Iterable[Chunk], run: Run) -> bool:
    """Whether these are the very values of training, and not only the same documents."""
    if isinstance(leak_check, TermTotalsCheck):
        leak_check = dataclasses.replace(leak_check, tolerance=_EXACT_TOLERANCE)
    try:
        collections.deque(leak_check(chunks, run), maxlen=0)
    except TrainingDocumentsError:
        return True
    return False


@dataclasses.dataclass(frozen=True)
class KeptCountsCheck:
    """For a model that keeps its documents. It knows any part of them, in any order."""

    counts: Callable[[Run], Csr]
    # What the model would have kept of other counts.
    as_kept: Callable[[Csr], Csr] | None = None

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        kept, repeats = np.unique(_fingerprints(self.counts(run)), return_counts=True)
        n_documents, n_met = 0, np.zeros_like(repeats)  # how often each kept document came
        for chunk in chunks:
            found = _fingerprints(self.as_kept(chunk.counts) if self.as_kept else chunk.counts)
            known = found[np.isin(found, kept)]
            np.add.at(n_met, np.searchsorted(kept, known), 1)
            n_documents += len(found)
            yield chunk
        if not (n_known := int(n_met.sum())):
            return
        # A new document is a duplicate about as often as a training document is.
        by_chance = repeats[repeats > 1].sum() / repeats.sum()
        margin = _SUSPECT_SHARE + 2 * np.sqrt(by_chance * (1 - by_chance) / n_documents)
        is_beyond_chance = n_known / n_documents > by_chance + margin
        tail = special.bdtrc(n_known - 1, n_documents, min(by_chance + 1 / repeats.sum(), 1))
        finding = f"{n_known:,} of these {n_documents:,} are among the model's training documents"
        if n_known == n_documents and np.array_equal(n_met, repeats):
            raise not_unseen()
        if is_beyond_chance and tail < _BEYOND_DOUBT:
            raise not_unseen() if n_known == n_documents else not_unseen(finding)
        if is_beyond_chance:
            run.notes.warn(f"{finding}. Unless they recur by chance, the score flatters it.")


def _fingerprints(counts: Csr) -> Floats:
    """Equal for equal rows of tidy counts. Empty rows have none."""
    found: Floats = counts @ np.random.default_rng(0).random(counts.shape[1])
    return found[np.diff(counts.indptr) > 0]


@dataclasses.dataclass(frozen=True)
class TermTotalsCheck:
    """For a model that shares out every training token among its topics, so that they add up.

    Online training weights each group of documents in its own way. So the test is whether some
    weighting of the corpus's groups gives the totals.
    """

    totals: Floats
    group_size: int | None = None
    tolerance: float = _TOTALS_TOLERANCE

    def __call__(self, chunks: Iterable[Chunk], run: Run) -> Iterator[Chunk]:
        terms = np.argsort(-self.totals)[:_N_COMPARED]
        size, groups = self.group_size or 2**62, dict[int, Floats]()
        mass = squares = 0.0
        for chunk in chunks:
            counts = chunk.weighted.counts[:, terms]
            mass, squares = mass + counts.data.sum(), squares + np.square(counts.data).sum()
            first = chunk.ids[0]
            for start in range(-(first % size), len(chunk), size):
                # Later groups share a place, or enough of them would fit any totals.
                group = min((first + start) // size, len(terms) // 4)
                span = slice(*counts.indptr[[max(start, 0), min(start + size, len(chunk))]])
                found = np.bincount(counts.indices[span], counts.data[span], len(terms))
                groups[group] = groups.get(group, 0.0) + found
            yield chunk
        # Fractions, such as TF-IDF, vary less than counts do.
        variance = min(squares / mass, 1) if mass else 0
        if variance and _misfit(self.totals[terms], groups) < self.tolerance * variance:
            raise not_unseen()


def _misfit(totals: Floats, groups: dict[int, Floats]) -> float:
    """χ² for each degree of freedom that is left by the best weighting of the groups."""
    columns = np.column_stack(list(groups.values()))
    found = columns.sum(axis=1)
    # Toolkits lose the tokens of a term whose weights have underflowed, so some terms may miss.
    n_excused = np.count_nonzero(found) // 8
    freedom = np.count_nonzero(found) - n_excused - len(groups)
    if freedom < _LEAST_FREEDOM or not 0 < totals.sum() < np.inf:
        return np.inf
    expected = np.maximum(totals, 0) * (found.sum() / totals.sum())
    deviations = np.sqrt(np.maximum(expected, found) + 1e-9)
    columns, expected = columns / deviations[:, None], expected / deviations
    kept = np.arange(len(found))
    require_room_for_blas()
    for _ in range(3):
        weights = np.linalg.lstsq(columns[kept], expected[kept], rcond=None)[0]
        squares = np.square(columns @ weights - expected)
        kept = np.argsort(squares)[: len(found) - n_excused]
    return float(squares[kept].sum() / freedom)


@dataclasses.dataclass(frozen=True)
class RecordCheck:
    """For a model whose record knows its whole corpus, in order. That much of a stream is held."""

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
        corpus = Chunk.join(gathered)
        if self.record.has_size_of(corpus, run) and self.record.recognise(corpus, run):
            raise not_unseen()
