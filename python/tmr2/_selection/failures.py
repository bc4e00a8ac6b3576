"""Describe failed fits without quoting documents, so that a result or report can store the text."""

import re
from collections.abc import Collection, Iterable, Sequence

from tmr2._corpus.forms import is_matrix, iterate
from tmr2._report.text import listing
from tmr2._tables.foreign import as_frame, is_frame

# An error message is cut at this length, or where it first quotes a document.
_MOST_CHARACTERS = 300
# Minimum lengths of a quotation, in letters and digits. A shorter match is chance, unless it is in
# quotes.
_PHRASE, _SHORTEST_PHRASE, _SHORTEST_QUOTED = 15, 8, 2
_MOST_LISTED = 10


def reason_for(error: Exception, documents: object, settings: Iterable[str] = ()) -> str:
    """Describe an error without any document's words. It may name the model's settings."""
    names = {setting.rpartition("__")[2] for setting in settings}
    start = before_any_quotation(str(error), _texts_in(documents), names)
    return f"{type(error).__name__}: {start}"


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Format numbered fits, as in "folds 0 and 3"."""
    return f"{noun}{'s' * (len(numbers) > 1)} {listing(numbers, _MOST_LISTED)}"


def _texts_in(documents: object) -> Iterable[object]:
    """Return every value that may contain the words of documents."""
    if is_frame(documents):
        return as_frame(documents).select_dtypes(exclude="number").to_numpy().flat
    return () if is_matrix(documents) else iterate(documents)


def before_any_quotation(
    message: str, documents: Iterable[object], names: Collection[str] = ()
) -> str:
    """Cut a message where it first quotes a document, or at the end of its first line."""
    message = message.strip()
    line = message.partition("\n")[0][:_MOST_CHARACTERS]
    quoted, phrases = dict[str, int](), dict[str, int]()  # text → start position
    for word in reversed(list(re.finditer(r"""(['"]?)(\w+)""", line))):
        if word[2] in names:
            continue
        if word[1] and len(_letters(word[2])) >= _SHORTEST_QUOTED:
            for joint in ("", " "):  # a token may join two words
                quoted[word[2].casefold().strip("_").replace("_", joint)] = word.start()
        if len(phrase := _letters(line[word.start() :])[:_PHRASE]) >= _SHORTEST_PHRASE:
            phrases[phrase] = word.start()
    end = len(line)
    for document in documents if quoted or phrases else ():
        # A phrase may have lost its spaces, but a word in quotes, such as a setting's name, has
        # not.
        text = re.sub(r"[^\w\s]|_", "", str(document).casefold())
        for starts, within in ((quoted, text), (phrases, _letters(text))):
            end = min([end, *(start for part, start in starts.items() if part in within)])
    return message if end == len(message) else f"{line[:end].rstrip()} …".lstrip()


def _letters(text: str) -> str:
    """Keep only letters and digits, so that a text matches the list of its tokens."""
    return re.sub(r"[\W_]+", "", text).casefold()
