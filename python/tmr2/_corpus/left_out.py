"""Which tokens a model did not know, and in which documents."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes, quantity
from tmr2._tables.arrays import Floats

# A word or phrase that fewer documents have is a quotation, which no result may keep.
_LEAST_DOCUMENTS = 2

# A warning follows if more than this share of the tokens is unknown.
_MOST_UNKNOWN = 0.7
# A warning follows if spelling or cleaning loses more than this share of the usable tokens.
_MOST_LOST = 0.05
_RESPELT = "would be known in lower case, without punctuation or in Unicode's NFC"
_ERASED = (
    'BERTopic\'s language="english" deletes every letter but A to Z before it counts, which left '
    'out {}. Fit it with language="multilingual".'
)


class Tally(NamedTuple):
    """How many tokens each unknown word has, and in how many documents it occurs."""

    n_tokens: Mapping[str, float]
    n_documents: Mapping[str, int]

    @classmethod
    def of(cls, tokens: Sequence[str], by_document: Floats) -> Self:
        """Counts the unknown tokens of consecutive documents, given how many each has."""
        bounds = itertools.pairwise([0, *np.cumsum(by_document, dtype=np.intp).tolist()])
        distinct = (set(tokens[start:end]) for start, end in bounds)
        return cls(Counter(tokens), Counter(itertools.chain.from_iterable(distinct)))

    @classmethod
    def of_shared(cls, n_tokens: Mapping[str, float]) -> Self:
        """The tally of what `shared_words` gave, all of which several documents have."""
        return cls(n_tokens, dict.fromkeys(n_tokens, _LEAST_DOCUMENTS))


@dataclasses.dataclass(frozen=True)
class UnknownTokens:
    """The tokens of some consecutive documents that the model does not know."""

    first_row: int
    by_document: Floats
    count_words: Callable[[], Tally]  # only a few calls ask, so they are counted late

    @cached_property
    def words(self) -> Tally:
        return self.count_words()


def tokens_by_document(parts: Iterable[UnknownTokens], n_documents: int) -> Floats:
    totals = np.zeros(n_documents)
    for part in parts:
        totals[part.first_row : part.first_row + len(part.by_document)] += part.by_document
    return totals


def shared_words(parts: Iterable[UnknownTokens]) -> dict[str, float]:
    """The count of each word that several documents have. Their order is not that of the text."""
    n_tokens, n_documents = Counter[str](), Counter[str]()
    for part in parts:
        n_tokens.update(part.words.n_tokens)
        n_documents.update(part.words.n_documents)
    shared = (word for word, n in n_documents.items() if n >= _LEAST_DOCUMENTS)
    return {word: n_tokens[word] for word in sorted(shared, key=str)}


@dataclasses.dataclass(frozen=True)
class LeftOut:
    """How many tokens were not scored, for each reason. They add up over chunks."""

    unknown: float = 0.0
    respelt: float = 0.0  # unknown ones that would be known in lower case or without punctuation
    pruned: float = 0.0  # as many as a vocabulary cut this short may miss in any text
    removed: float = 0.0  # on purpose, by the toolkit's settings
    erased: float = 0.0  # by the toolkit's cleaning, which the user may not know of
    uncommon: float = 0.0  # known to this model, but not to all that it is compared with
    # These grow with the corpus, so the sums of a stream do without them.
    details: tuple[UnknownTokens, ...] = ()

    @property
    def totals(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if name != "details"}

    def __add__(self, other: Self) -> Self:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return type(self)(*[mine + theirs for mine, theirs in pairs])

    def times(self, factor: float) -> Self:
        """These totals times a factor, without the details."""
        scaled = {name: n_tokens * factor for name, n_tokens in self.totals.items()}
        return type(self)(**scaled, details=())

    def with_details_of(self, rows: NDArray[np.intp], n_documents: int) -> Self:
        """The same totals and words, for a corpus of which only these rows are kept."""
        if not self.details:
            return self
        by_document = tokens_by_document(self.details, n_documents)[rows]
        unknown = UnknownTokens(0, by_document, lambda: Tally.of_shared(shared_words(self.details)))
        return dataclasses.replace(self, details=(unknown,))

    def unknown_share(self, n_known: float) -> float:
        return self.unknown / (self.unknown + self.uncommon + n_known) if self.unknown else 0.0

    def require_known(self, n_known: float) -> None:
        if n_known or not (self.unknown or self.erased):
            return
        if self.erased > self.unknown:
            cause = _ERASED.format("them all")
        elif self.respelt:
            cause = f"Some {_RESPELT}."
        else:
            cause = "Prepare the documents as for training, with one word in each token."
        raise InputError(f"no token of the corpus is in the model's vocabulary. {cause}")

    def remark(self, n_known: float, notes: Notes) -> None:
        """Adds the notes and warnings that these losses deserve, beside so many known tokens."""
        if self.removed:
            notes.add(
                f"Left out as removed from the vocabulary on purpose: "
                f"{quantity(self.removed, 'token')}."
            )
        if self.uncommon:
            notes.add(f"Left out as unknown to another model: {quantity(self.uncommon, 'token')}.")
        share, n_known = self.unknown_share(n_known), n_known + self.uncommon
        if self.unknown:
            amount = f"{quantity(self.unknown, 'token')}, {share:.1%} of all"
            notes.add(f"Left out as unknown to the model: {amount}.")
        if self.respelt > max(_MOST_LOST * (n_known + self.respelt), 2):
            notes.warn(
                f"{quantity(self.respelt, 'token')} were left out as unknown, but {_RESPELT}. "
                "Prepare the documents as for training."
            )
        elif n_known < (1 - _MOST_UNKNOWN) * (n_known + self.unknown - self.pruned):
            notes.warn(
                f"{share:.0%} of the tokens are unknown to the model, and the result is of the "
                "rest alone. Were the documents prepared as for training, with the same language, "
                "stems and stop words?"
            )
        if self.erased > _MOST_LOST * (n_words := n_known + self.unknown + self.erased):
            notes.warn(_ERASED.format(f"{self.erased / n_words:.0%} of the words"))


NOTHING = LeftOut()
