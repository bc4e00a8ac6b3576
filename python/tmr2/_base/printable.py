"""Keeps users' text from acting on the page, picture or terminal that shows it."""

import re

# Control characters but for tab and line feed, the marks that reorder the text after them, and
# what XML does not allow, such as half of a surrogate pair.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """With an escape such as ``\\x1b`` for each character that cannot be shown."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
