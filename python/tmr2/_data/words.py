"""Counts raw strings in the core, where their tokens are plain words or runs of them."""

import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._data.labels import Labels

# The words that the core finds.
WORD_PATTERN = r"(?u)\b\w\w+\b"


class PlainAnalyzer(NamedTuple):
    prepare: Callable[[str | bytes], str]  # all that comes before the pattern, such as lower case
    stop_words: list[str]
    n_words: tuple[int, int]  # the fewest and the most in a term

    def counter(self, vocabulary: Labels, run: Run) -> core.WordCounter:
        return core.WordCounter(vocabulary, _word_characters(), self.stop_words, self.n_words, run)


class Tally(Mapping[str, float]):
    """How often each line of a text occurs. Only a few calls ask, so it is counted late."""

    def __init__(self, lines: NDArray[np.uint8]) -> None:
        self._lines = lines

    def __getitem__(self, word: str) -> float:
        return self._counts[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    @cached_property
    def _counts(self) -> dict[str, int]:
        return dict(Counter(self._lines.tobytes().decode().split("\n")[:-1]))


@cache
def _word_characters() -> list[tuple[int, int]]:
    """The first and last code of each run, by the version of Unicode that this Python has."""
    codes = np.arange(sys.maxunicode + 1, dtype="<u4").tobytes()
    runs = re.finditer(r"\w+", codes.decode("utf-32-le", "surrogatepass"))
    return [(run.start(), run.end() - 1) for run in runs]
