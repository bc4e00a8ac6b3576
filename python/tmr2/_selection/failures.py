"""Fits that failed, in words that a result or a page may keep."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple, NoReturn, Self

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import is_matrix, iterate
from tmr2._report.text import listing
from tmr2._tables.foreign import as_frame, is_frame

# A failure's message is kept up to this length, or up to where it quotes a document.
_MOST_CHARACTERS = 300
# Lengths of a quotation, in letters and digits. A shorter match is chance, unless it is in quotes.
_PHRASE, _SHORTEST_PHRASE, _SHORTEST_QUOTED = 15, 8, 2
_MOST_LISTED = 10


class Failure(NamedTuple):
    number: int  # of its fold, or its seed
    reason: str
    error: Exception

    @classmethod
    def of(cls, number: int, error: Exception, documents: object) -> Self:
        message = before_any_quotation(str(error), _texts_in(documents))
        return cls(number, f"{type(error).__name__}: {message}", error)


def by_reason(failures: Iterable[Failure]) -> dict[str, list[int]]:
    """From each reason to the numbers of the fits that failed for it."""
    numbers: dict[str, list[int]] = {}
    for failure in failures:
        numbers.setdefault(failure.reason, []).append(failure.number)
    return numbers


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Some fits in words, such as "folds 0 and 3"."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listing(numbers, _MOST_LISTED)}"


def refuse_without_scores(failures: Sequence[Failure], run: Run) -> NoReturn:
    """Raises for a call in which no fit has a score."""
    why = failures[0].reason if failures else next(iter(run.notes), "")
    cause = failures[0].error if failures else None
    raise InputError(f"no fit gave a score on the held-out documents. {why}") from cause


def _texts_in(documents: object) -> Iterable[object]:
    """All that may hold the words of documents."""
    if is_frame(documents):
        return as_frame(documents).select_dtypes(exclude="number").to_numpy().flat
    return () if is_matrix(documents) else iterate(documents)


def before_any_quotation(message: str, documents: Iterable[object]) -> str:
    """The start of a message, up to where it quotes a document or its first line ends."""
    message = message.strip()
    line = message.partition("\n")[0][:_MOST_CHARACTERS]
    starts: dict[str, int] = {}
    for word in reversed(list(re.finditer(r"""(['"]?)(\w+)""", line))):
        if word[1] and len(quoted := _letters(word[2])) >= _SHORTEST_QUOTED:
            starts[quoted] = word.start()
        if len(phrase := _letters(line[word.start() :])[:_PHRASE]) >= _SHORTEST_PHRASE:
            starts[phrase] = word.start()
    end = len(line)
    for document in documents if starts else ():
        letters = _letters(str(document))
        end = min(
            [end, *(start for text, start in starts.items() if start < end and text in letters)]
        )
    return message if end == len(message) else f"{line[:end].rstrip()} …".lstrip()


def _letters(text: str) -> str:
    """The letters and digits of a text, which it has in common with the list of its tokens."""
    return re.sub(r"[\W_]+", "", text).casefold()
