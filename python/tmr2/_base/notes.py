"""Notes, which report what a result found besides its numbers. `wording` has their text."""

import copyreg
import inspect
import reprlib
import string
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from tmr2._base.errors import InputError, printable
from tmr2._base.public import Public
from tmr2._base.stored import Versioned
from tmr2._base.wording import WORDINGS, Severity

# A pair holds the lowest and the highest value across folds.
Value: TypeAlias = str | float | tuple[float, float]


class Note(Versioned, str):
    """A remark on a result. It is a string that also holds its meaning as data.

    In programs, test ``code`` and ``values``, because the wording may change between releases. The
    Findings page of the documentation explains every code.

    Attributes
    ----------
    code : str
        The kind of note, such as ``"unknown-tokens"``. It is ``"legacy"`` in a result that was
        stored before version 0.3.0, and such a note may be marked "info" although it was a warning.
    severity : {"info", "warning"}
        A note of severity "warning" was also issued as a `ScoreWarning`.
    values : dict
        The numbers and names in the text. A number that differs between folds is a pair of its
        lowest and highest value.
    subject : str or None
        The model or setting that the note is about, if the result has several.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.Fit([[9, 1], [1, 9], [0, 0]], [[1, 0], [0, 1], [1, 0]], [[0.9, 0.1], [0.1, 0.9]])
    >>> [note] = tmr2.score(fit).notes
    >>> note.code, note.severity, note.values
    ('empty-documents', 'info', {'n_documents': 1})
    """

    code: str
    severity: Severity
    values: Mapping[str, Value]
    subject: str | None = None

    def __reduce__(self) -> tuple[object, ...]:
        return copyreg.__newobj__, (type(self), str(self)), self.__getstate__()  # type: ignore[attr-defined]

    def __deepcopy__(self, memo: object) -> Self:
        return self  # pandas copies a table's attrs in nearly every operation


class _Categories(UserWarning):
    """A base class that has each code's category as an attribute, so that pickle finds it."""


class ScoreWarning(_Categories, metaclass=Public):
    """A warning that a result may be misleading. The result's ``notes`` have the same text.

    It is a `UserWarning`. Its message ends with its code in brackets, and the Findings page of the
    documentation says what to do about each code.

    Attributes
    ----------
    code : str
        The code of the `Note` that it reports.

    Examples
    --------
    >>> import tmr2
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     undefined = tmr2.r2([1, 1], [1, 2])
    >>> print(caught[0].message)
    R² is undefined, because all observed values are equal. [undefined-r2]
    """

    code: str = ""

    @staticmethod
    def for_code(code: str) -> type["ScoreWarning"]:
        """Return the category of the warnings with one code, for use in a filter.

        Parameters
        ----------
        code : str
            The code of a warning, such as ``"poor-fit"``.

        Returns
        -------
        type
            A subclass of `ScoreWarning`.

        Examples
        --------
        >>> import tmr2
        >>> import warnings
        >>> with warnings.catch_warnings(action="error"):
        ...     warnings.simplefilter("ignore", tmr2.ScoreWarning.for_code("undefined-r2"))
        ...     tmr2.r2([1, 1], [1, 2])
        nan
        """
        if not isinstance(code, str) or code not in _WARNING_CODES:
            raise InputError(
                f"no warning has the code {reprlib.repr(code)}. The codes are "
                f"{', '.join(_WARNING_CODES)}."
            )
        category: type[ScoreWarning] = getattr(ScoreWarning, code)
        return category


# Python filters warnings by class, so each code has a class. All of them are displayed as
# ScoreWarning.
_WARNING_CODES = sorted(code for code in WORDINGS if WORDINGS[code].severity == "warning")
for _code in _WARNING_CODES:
    _fields = {"code": _code, "__module__": "tmr2", "__qualname__": f"ScoreWarning.{_code}"}
    setattr(_Categories, _code, type("ScoreWarning", (ScoreWarning,), _fields))


def note_of(code: str, **values: Value) -> Note:
    """Make the note that has this code, with these values in its wording."""
    plain = {name: v.item() if isinstance(v, np.generic) else v for name, v in values.items()}
    wording = WORDINGS[code]
    text = _Formatter(wording.phrases).vformat(wording.template, (), plain)
    if wording.severity == "warning":  # The code lets users look the warning up, or filter it.
        text += f" [{code}]"
    return _note(text, code=code, severity=wording.severity, values=plain)


def about(subject: object, note: Note, prefix: str = "") -> Note:
    """Put the name of a model before a note, in a result that has several models."""
    return _note(f"{prefix}{subject}: {note}", **vars(note) | {"subject": str(subject)})


def without_warning(note: Note) -> Note:
    """Lower the severity of a warning that has been issued, so that it is not issued again."""
    return _note(note, **vars(note) | {"severity": "info"})


def as_notes(texts: Iterable[str], warned: Collection[str] = ()) -> tuple[Note, ...]:
    """Migrate stored notes, which were plain strings up to format 6."""

    def legacy(text: str) -> Note:
        severity = "warning" if text in warned else "info"
        return _note(text, code="legacy", severity=severity, values={})

    return tuple(text if isinstance(text, Note) else legacy(text) for text in texts)


def _note(text: str, **fields: object) -> Note:
    note = Note(printable(text))
    note._set(**fields)
    return note


class _Formatter(string.Formatter):
    def __init__(self, phrases: Mapping[str, Mapping[str, str]]) -> None:
        self._phrases = phrases

    def get_value(self, key: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
        if key in self._phrases:
            return self.vformat(self._phrases[key][kwargs[key]], args, kwargs)
        return kwargs[key]

    def format_field(self, value: Any, format_spec: str) -> str:
        low, high = value if isinstance(value, tuple) else (value, value)
        is_quantity = format_spec.startswith("#")
        first, last = (format(end, ",.0f" if is_quantity else format_spec) for end in (low, high))
        ending = quantity(high, format_spec[1:]) if is_quantity else last
        return ending if first == last else f"{first} to {ending}"


class Notes:
    """The distinct notes of a call or of one of its steps, in the order they were made."""

    def __init__(self, notes: Iterable[Note] = ()) -> None:
        self._by_text: dict[str, Note] = {}
        self.include(notes)

    def __iter__(self) -> Iterator[Note]:
        return iter(self._by_text.values())

    def add(self, code: str, **values: Value) -> None:
        self.include([note_of(code, **values)])

    def include(self, notes: Iterable[Note]) -> None:
        for note in notes:
            if note.severity == "warning" or note not in self._by_text:
                self._by_text[note] = note

    def has(self, code: str) -> bool:
        return any(note.code == code for note in self)

    def warnings(self) -> list[Note]:
        return [note for note in self if note.severity == "warning"]

    def except_for(self, *codes: str) -> "Notes":
        return Notes(note for note in self if note.code not in codes)

    def for_pooling(self) -> "Notes":
        """Drop the notes about one fold's score, because only the pooled score is reported."""
        return self.except_for("poor-fit", "negative-baseline", "narrow-interval")

    def warn_of(self, other: "Notes", subject: object) -> None:
        """Add the warnings about one of several models, each after the name of that model."""
        self.include(about(subject, note) for note in other.warnings())

    def emit(self) -> None:
        for note in self.warnings():
            emit(note)


def merged(by_fold: Collection[Iterable[Note]]) -> Notes:
    """Merge the notes that folds have in common, with a range where their numbers differ."""
    alike: dict[object, list[tuple[int, Note]]] = {}
    for fold, notes in enumerate(by_fold):
        for note in notes:
            names = tuple(value for value in note.values.values() if isinstance(value, str))
            key = (note.code, names) if note.code in WORDINGS else note
            alike.setdefault(key, []).append((fold, note))

    summaries = Notes()
    for entries in alike.values():
        folds, (first, *others) = zip(*entries, strict=True)
        if any(other != first for other in others):
            spans = {name: _span([n.values[name] for _, n in entries]) for name in first.values}
            first = note_of(first.code, **spans)
        where = f"In {len(set(folds))} of {len(by_fold)} folds: " if len(by_fold) > 1 else ""
        summaries.include([_note(where + first, **vars(first))])
    return summaries


def _span(values: list[Any]) -> Value:
    low, high = min(values), max(values)
    span: Value = low if low == high else (low, high)
    return span


def emit(note: Note) -> None:
    """Issue a warning at the first line outside this package, however deep the call is."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "tmr2":
        frame, level = frame.f_back, level + 1
    category = getattr(ScoreWarning, note.code, ScoreWarning)  # a stored note may have no category
    warnings.warn(category(note), stacklevel=level)


def quantity(n: float, noun: str) -> str:
    """Return a number with its noun, such as "1 document" or "1,200 documents"."""
    return f"{n:,.0f} {noun}{'' if n == 1 else 's'}"
