"""Counts raw strings in the core, where their tokens are plain words or runs of them."""

import re
import sys
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.labels import Labels
from tmr2._data.unknown import Tally

# The words that the core finds.
WORD_PATTERN = r"(?u)\b\w\w+\b"


class PlainAnalyzer(NamedTuple):
    prepare: Callable[[str | bytes], str]  # all that comes before the pattern, such as lower case
    stop_words: list[str]
    n_words: tuple[int, int]  # the fewest and the most in a term

    def counter(self, vocabulary: Labels, run: Run) -> core.WordCounter:
        return core.WordCounter(vocabulary, _word_characters(), self.stop_words, self.n_words, run)


def tally_of(lines: NDArray[np.uint8], by_document: Floats) -> Tally:
    """From the core's unknown terms, which are lines of UTF-8."""
    return Tally.of(lines.tobytes().decode().split("\n")[:-1], by_document)


@cache
def _word_characters() -> list[tuple[int, int]]:
    """The first and last code of each run, by the version of Unicode that this Python has."""
    codes = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes()
    runs = re.finditer(r"\w+", codes.decode("utf-32-le", "surrogatepass"))
    return [(run.start(), run.end() - 1) for run in runs]
