"""Fits that failed, in words that a result or a page may keep."""

import re
from collections.abc import Iterable, Sequence

from tmr2._corpus.forms import is_matrix, iterate
from tmr2._report.text import listing
from tmr2._tables.foreign import as_frame, is_frame

# A failure's message is kept up to this length, or up to where it quotes a document.
_MOST_CHARACTERS = 300
# Lengths of a quotation, in letters and digits. A shorter match is chance, unless it is in quotes.
_PHRASE, _SHORTEST_PHRASE, _SHORTEST_QUOTED = 15, 8, 2
_MOST_LISTED = 10


def reason_for(error: Exception, documents: object) -> str:
    return f"{type(error).__name__}: {before_any_quotation(str(error), _texts_in(documents))}"


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Some fits in words, such as "folds 0 and 3"."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listing(numbers, _MOST_LISTED)}"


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
