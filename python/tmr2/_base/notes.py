"""What a result has to say besides its number."""

import inspect
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, TypeAlias

from tmr2._base.errors import ScoreWarning, printable

# What a note is about, where code needs to know. No code reads a note's text.
NoteKind: TypeAlias = Literal["remark", "poor fit", "interval", "fractions"]

_FIGURE = re.compile(r"(\d+(?:[.,]\d+)*%?)")


class Notes:
    """Remarks in the order they were made, each once. Some are also warnings."""

    def __init__(self, entries: dict[str, bool] | None = None) -> None:
        self.is_warning = dict(entries or {})
        self._kinds: dict[str, NoteKind] = dict.fromkeys(self.is_warning, "remark")

    def __iter__(self) -> Iterator[str]:
        return iter(self.is_warning)

    def add(self, text: str, kind: NoteKind = "remark") -> None:
        self.is_warning.setdefault(text := printable(text), False)
        self._kinds[text] = kind

    def warn(self, text: str, kind: NoteKind = "remark") -> None:
        self.is_warning[text := printable(text)] = True
        self._kinds[text] = kind

    def include(self, other: "Notes") -> None:
        for text, is_warning in other.is_warning.items():
            (self.warn if is_warning else self.add)(text, other._kinds[text])

    def has(self, kind: NoteKind) -> bool:
        return kind in self._kinds.values()

    def warnings(self) -> list[str]:
        return [text for text in self if self.is_warning[text]]

    def except_for(self, *kinds: NoteKind) -> "Notes":
        return Notes({t: w for t, w in self.is_warning.items() if self._kinds[t] not in kinds})

    def for_pooling(self) -> "Notes":
        """A fold's notes without those on its own score, since only that of all folds counts."""
        return self.except_for("poor fit", "interval")

    def warn_of(self, other: "Notes", subject: str) -> None:
        """Repeats the warnings of one model among several, each after the name of that model."""
        for text in other.warnings():
            self.warn(f"{subject}: {text}")

    def emit(self) -> None:
        for text in self.warnings():
            emit_warning(text)


def summed_up(notes_by_fold: Mapping[int, Iterable[str]]) -> list[str]:
    """One note for those that several folds have alike, with a range where their figures differ."""
    alike: dict[tuple[str, ...], list[tuple[int, list[str]]]] = {}
    for fold, notes in notes_by_fold.items():
        for parts in map(_FIGURE.split, notes):
            singular = tuple(re.sub(r"s\b", "", words) for words in parts[::2])
            alike.setdefault(singular, []).append((fold, parts))

    def span(texts: tuple[str, ...]) -> str:
        least, *larger = sorted(set(texts), key=lambda text: (len(text), text))
        if larger and _FIGURE.fullmatch(least):
            return f"{least} to {larger[-1]}"
        return larger[-1] if larger else least

    summaries, n_folds = [], len(notes_by_fold)
    for entries in alike.values():
        folds, notes = zip(*entries, strict=True)
        where = f"In {len(set(folds))} of {n_folds} folds: " if n_folds > 1 else ""
        summaries.append(where + "".join(map(span, zip(*notes, strict=True))))
    return summaries


def emit_warning(text: str) -> None:
    """Warns at the first line outside this package, however deep the call is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "tmr2":
        frame, level = frame.f_back, level + 1
    warnings.warn(printable(text), ScoreWarning, stacklevel=level)


def quantity(n: float, noun: str) -> str:
    """A number with its noun, such as "1 document" or "1,200 documents"."""
    return f"{n:,.0f} {noun}{'' if n == 1 else 's'}"
