"""Track the tokens that were not scored, and the documents in which they occur."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes, note_of
from tmr2._base.wording import KNOWN_IF_RESPELT
from tmr2._tables.arrays import Floats

# A word or phrase from fewer documents would quote a document, so no result may store it.
_LEAST_DOCUMENTS = 2

# tmr2 warns if more than this share of the tokens is unknown.
_MOST_UNKNOWN = 0.7
# tmr2 warns if spelling or cleaning loses more than this share of the usable tokens.
_MOST_LOST = 0.05


class Tally(NamedTuple):
    """How many tokens each unknown word has, and in how many documents it occurs."""

    n_tokens: Mapping[str, float]
    n_documents: Mapping[str, int]

    @classmethod
    def of(cls, tokens: Sequence[str], by_document: Floats) -> Self:
        """Count the unknown tokens of consecutive documents, given the number in each document."""
        bounds = itertools.pairwise([0, *np.cumsum(by_document, dtype=np.intp).tolist()])
        distinct = (set(tokens[start:end]) for start, end in bounds)
        return cls(Counter(tokens), Counter(itertools.chain.from_iterable(distinct)))

    @classmethod
    def of_shared(cls, n_tokens: Mapping[str, float]) -> Self:
        """Rebuild a tally from the result of `shared_words`."""
        return cls(n_tokens, dict.fromkeys(n_tokens, _LEAST_DOCUMENTS))


@dataclasses.dataclass(frozen=True)
class UnknownTokens:
    """The tokens of some consecutive documents that the model does not know."""

    first_row: int
    by_document: Floats
    count_words: Callable[[], Tally]  # lazy, since few calls need it

    @cached_property
    def words(self) -> Tally:
        return self.count_words()


def tokens_by_document(parts: Iterable[UnknownTokens], n_documents: int) -> Floats:
    totals = np.zeros(n_documents)
    for part in parts:
        totals[part.first_row : part.first_row + len(part.by_document)] += part.by_document
    return totals


def shared_words(parts: Iterable[UnknownTokens]) -> dict[str, float]:
    """Count the words that occur in several documents.

    They are sorted, to hide the text's order.
    """
    n_tokens, n_documents = Counter[str](), Counter[str]()
    for part in parts:
        n_tokens.update(part.words.n_tokens)
        n_documents.update(part.words.n_documents)
    shared = (word for word, n in n_documents.items() if n >= _LEAST_DOCUMENTS)
    return {word: n_tokens[word] for word in sorted(shared, key=str)}


@dataclasses.dataclass(frozen=True)
class LeftOut:
    """The number of tokens that were not scored, by reason. The numbers add up over chunks."""

    unknown: float = 0.0
    respelt: float = 0.0  # unknown, but known in lower case or without punctuation
    pruned: float = 0.0  # expected to be unknown, because the vocabulary was pruned
    removed: float = 0.0  # removed on purpose, by the toolkit's settings
    erased: float = 0.0  # removed by the toolkit's cleaning, perhaps unexpectedly
    uncommon: float = 0.0  # known to this model, but not to all compared models
    phrases: float = 0.0  # known, but excluded because they reveal their words
    # The details grow with the corpus, so the sums of a stream omit them.
    details: tuple[UnknownTokens, ...] = ()

    @property
    def totals(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "details"}

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*[mine + theirs for mine, theirs in pairs])

    def times(self, factor: float) -> Self:
        """Multiply the totals by a factor, and drop the details."""
        scaled = {name: n_tokens * factor for name, n_tokens in self.totals.items()}
        return type(self)(**scaled, details=())

    def less(self, n_scored: float) -> Self:
        """Subtract tokens that this model lacks, but that were scored for another model."""
        removed = min(self.removed, n_scored)
        unknown = max(self.unknown - (n_scored - removed), 0.0)
        return dataclasses.replace(self, removed=self.removed - removed, unknown=unknown)

    def with_details_of(self, rows: NDArray[np.intp], n_documents: int) -> Self:
        """Keep the totals and words, but keep the per-document details of these rows only."""
        if not self.details:
            return self
        by_document = tokens_by_document(self.details, n_documents)[rows]
        unknown = UnknownTokens(0, by_document, lambda: Tally.of_shared(shared_words(self.details)))
        return dataclasses.replace(self, details=(unknown,))

    def unknown_share(self, n_known: float) -> float:
        n_tokens = self.unknown + self.uncommon + self.phrases + n_known
        return self.unknown / n_tokens if self.unknown else 0.0

    def require_known(self, n_known: float) -> None:
        if n_known or not (self.unknown or self.erased):
            return
        if self.erased > self.unknown:
            cause = str(note_of("erased-words", share=1))
        elif self.respelt:
            cause = f"Some {KNOWN_IF_RESPELT}."
        else:
            cause = "Preprocess the documents as you did for training, with one word in each token."
        raise InputError(f"no token of the corpus is in the model's vocabulary. {cause}")

    def remark(self, n_known: float, notes: Notes) -> None:
        """Add notes and warnings about the ignored tokens, given the number of known tokens."""
        if self.removed:
            notes.add("removed-tokens", n_tokens=self.removed)
        if self.uncommon:
            notes.add("uncommon-tokens", n_tokens=self.uncommon)
        if self.phrases:
            notes.add("phrase-tokens", n_tokens=self.phrases)
        share, n_known = self.unknown_share(n_known), n_known + self.uncommon + self.phrases
        if self.unknown:
            notes.add("unknown-tokens", n_tokens=self.unknown, share=share)
        if self.respelt > max(_MOST_LOST * (n_known + self.respelt), 2):
            notes.add("respelt-tokens", n_tokens=self.respelt)
        elif n_known < (1 - _MOST_UNKNOWN) * (n_known + self.unknown - self.pruned):
            notes.add("mostly-unknown", share=share)
        if self.erased > _MOST_LOST * (n_words := n_known + self.unknown + self.erased):
            notes.add("erased-words", share=self.erased / n_words)


NOTHING = LeftOut()
