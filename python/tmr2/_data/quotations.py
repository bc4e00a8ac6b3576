"""Cuts a message short before it quotes a document, as the errors of other libraries often do."""

import re
from collections.abc import Iterable

_MOST_CHARACTERS = 300
# In letters and digits. A shorter match is chance, unless it stands in quotes.
_PHRASE, _SHORTEST_PHRASE, _SHORTEST_QUOTED = 15, 8, 2


def before_any_quotation(message: str, documents: Iterable[object]) -> str:
    """The start of its first line, with an ellipsis if that is not all."""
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
    """Which a text has in common with the list of its tokens."""
    return re.sub(r"[\W_]+", "", text).casefold()
