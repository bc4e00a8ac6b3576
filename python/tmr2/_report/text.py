"""Users' terms and labels, as a page or a picture can hold them."""

import re

# XML allows no control character but these three, and no half of a surrogate pair.
_UNPRINTABLE = re.compile("[^\t\n\r\x20-\x7e\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def printable(text: str) -> str:
    """With an escape such as ``\\x1b`` for each character that cannot be shown."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
