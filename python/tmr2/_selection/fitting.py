"""Fits and scores models, one task at a time."""

import itertools
import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NoReturn, TypeVar

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._corpus.forms import rereadable
from tmr2._fit.batch import Gathered
from tmr2._metrics.r_squared import RSquared
from tmr2._models.source import Source, batches
from tmr2._selection.splits import SplittableCorpus
from tmr2._tables.foreign import is_dataframe

if TYPE_CHECKING:
    pass

Name = TypeVar("Name", bound=Hashable)
Item = TypeVar("Item")

_MOST_CHARACTERS = 300
# In letters and digits. A shorter match is chance, unless it stands in quotes.
_PHRASE, _SHORTEST_PHRASE, _SHORTEST_QUOTED = 15, 8, 2


def with_corpora(
    entries: Mapping[Name, object], corpus: object, argument: str, example: str
) -> dict[Name, tuple[object, object]]:
    """Each entry with its own corpus or else the shared one, which can be read more than once."""
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(
            f'{argument} must be a mapping such as {{"lda": {example}}}, and not empty.'
        )
    shared = rereadable(corpus) if isinstance(corpus, Iterator) else corpus
    return {
        name: entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
        for name, entry in entries.items()
    }


def require_comparison(table: object, subject: str) -> None:
    if not (is_dataframe(table) and len(table) and {"r2", "baseline"} <= set(table.columns)):
        raise InputError(f"{subject} needs the table of tmr2.compare or tmr2.cross_validate.")


def require_accepted(options: Collection[str], accepted: Iterable[Collection[str]]) -> None:
    if unused := set(options).difference(*accepted):
        raise TypeError(f"unexpected keyword {min(unused)!r}: none of the models has this option")


def checked(source: Source, corpus: object, run: Run) -> Gathered:
    """Cutting Θ and Φ to common terms rescales them, which would hide their faults."""
    gathered, metric = Gathered.of(batches(source, corpus, run), run), RSquared()
    for batch in gathered.batches:
        if batch.theta is None:
            metric.kernel(batch.topics, run)
        else:
            metric.sums(batch, run)
    return gathered


def fits(
    outer: Iterable[int], inner: Collection[Item], run: Run
) -> Iterator[tuple[int, Iterator[Item]]]:
    """Two nested loops under one progress bar."""
    pairs = list(itertools.product(outer, inner))
    for key, group in itertools.groupby(run.track(pairs, len(pairs), "fits"), lambda pair: pair[0]):
        yield key, (item for _, item in group)


class Failures:
    """Keeps one fit's failure from ending the others."""

    def __init__(self, corpora: Iterable[SplittableCorpus], run: Run) -> None:
        self._corpora, self._run = set(corpora), run
        self._first: list[tuple[str, Exception]] = []

    def note(self, fit: str, error: Exception) -> str:
        """Warns, and returns the error as text that a result or a page may keep."""
        documents = (text for corpus in self._corpora for text in corpus.texts())
        text = f"{type(error).__name__}: {before_any_quotation(str(error), documents)}"
        self._run.notes.warn(warning := f"{fit} failed: {text}")
        # An error holds on to its model, so only one is kept.
        self._first = self._first or [(warning, error)]
        return text

    def refuse(self) -> NoReturn:
        """For when no fit has a score."""
        why, cause = self._first[0] if self._first else (next(iter(self._run.notes), ""), None)
        raise InputError(f"no fit gave a score on the held-out documents. {why}") from cause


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
