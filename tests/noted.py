"""Assertions on notes and warnings by their codes and values, so that their wording can change."""

import contextlib
import warnings

import pytest

import tmr2


def notes_of(result):
    """The notes of any result, of a table, or of a tuple of notes."""
    if isinstance(result, tuple | list):
        return result
    if hasattr(result, "attrs"):
        return result.attrs["notes"]
    return getattr(result, "score", result).notes


def codes(result):
    return [note.code for note in notes_of(result)]


def has(result, code, subject=None, **values):
    """Whether the result has a note with this code, and with at least these values."""
    return any(
        note.code == code
        and subject in (None, note.subject)
        and values.items() <= note.values.items()
        for note in notes_of(result)
    )


def values(result, code):
    """The values of the only note with this code."""
    [note] = (note for note in notes_of(result) if note.code == code)
    return note.values


@contextlib.contextmanager
def warns(code, *other_codes, **values):
    """Demands a warning with this code and these values, and allows those with the other codes."""
    with pytest.warns(tuple(map(tmr2.ScoreWarning.for_code, (code, *other_codes)))) as caught:
        yield (notes := [])
    notes += [w.message.args[0] for w in caught if issubclass(w.category, tmr2.ScoreWarning)]
    assert has(notes, code, **values), notes


def ignore(*codes):
    for code in codes:
        warnings.simplefilter("ignore", tmr2.ScoreWarning.for_code(code))


@contextlib.contextmanager
def ignoring(*codes):
    """A context, or a decorator for a test."""
    with warnings.catch_warnings():
        ignore(*codes)
        yield
