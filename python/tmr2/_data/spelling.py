"""Tells when an unknown word is a known term in another spelling."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import partial

from tmr2._data.labels import Labels

_PUNCTUATION = string.punctuation + string.whitespace + "“”„‘’«»…—–¡¿"


class Spelling:
    """Of lower case, bare words and composed accents, the habits that a model's terms have."""

    def __init__(self, terms: Labels) -> None:
        sample = terms[:: len(terms) // 1000 + 1]
        habits: list[Callable[[str], str]] = [
            str.lower,
            _bare,
            partial(unicodedata.normalize, "NFC"),
        ]
        self._habits = [
            habit for habit in habits if 50 * sum(habit(t) != t for t in sample) <= len(sample)
        ]

    def __call__(self, word: object) -> str:
        text = str(word)
        for habit in self._habits:
            text = habit(text)
        return text


def loosely(term: str) -> str:
    """Without case, accents and punctuation, or the X that R puts before a leading digit."""
    letters = re.sub(r"\W", "", unicodedata.normalize("NFKD", term).casefold())
    return re.sub(r"^x(?=\d)", "", letters) or term


def _bare(word: str) -> str:
    return word.strip(_PUNCTUATION)
