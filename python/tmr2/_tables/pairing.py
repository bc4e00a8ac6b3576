"""Align the rows or columns of two tables. If labels cannot be used, a note says so."""

import itertools
import reprlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._tables.labels import Axis, Order, named, positions, require_distinct, spelt_like

BY_POSITION = slice(None)


class Side(NamedTuple):
    name: str  # such as "the rows of counts"
    labels: Axis | None
    is_array: bool = False


class Pairing(NamedTuple):
    """The order that puts the second side into that of the first."""

    order: Order
    # This describes the ambiguity if shuffled numeric labels are paired with an unlabelled array.
    doubt: str | None = None


def pair(first: Side, second: Side, notes: Notes, are_topics: bool = False) -> Pairing:
    """Align two sides that have the same length.

    With ``are_topics``, only the numbers in the labels are compared, because each program names its
    topics differently.
    """
    wanted, given = named(first.labels), named(second.labels)
    if wanted and given:
        if wanted.texts == given.texts:
            return Pairing(BY_POSITION)
        if are_topics and (order := _by_other_numbers(wanted, given)) is not None:
            if np.array_equal(order, np.arange(len(order))):
                return Pairing(BY_POSITION)
            return Pairing(
                order, f"{first.name.capitalize()} and {second.name} are numbered differently"
            )
        return Pairing(_by_label(wanted, given, first.name, second.name))
    labelled, bare = (first, second) if wanted else (second, first)
    if (axis := wanted or given) is None:
        return Pairing(BY_POSITION)
    if not axis.is_ordered:
        raise InputError(
            f"{labelled.name} come from a long table, so they have no order, and {bare.name} have "
            "no labels. Add labels or, for terms, pass the vocabulary."
        )
    levels = axis.levels
    axis = next((level for level in reversed(levels) if level.is_shuffled), axis)
    if axis.ranks is None:
        notes.add(
            "paired-by-position",
            reason="no labels",
            labelled=labelled.name.capitalize(),
            bare=bare.name,
        )
    if axis.ranks is None or not axis.is_shuffled:
        return Pairing(BY_POSITION)
    order = axis.ranks if wanted else np.argsort(axis.ranks)
    if not (bare.is_array or levels[1:]) and axis[np.argsort(axis.ranks)].is_default:
        return Pairing(order)
    doubt = f"{labelled.name.capitalize()} are numbered out of order and {bare.name} have no labels"
    return Pairing(order, doubt)


def order_of(first: Side, second: Side, notes: Notes, are_topics: bool = False) -> Order:
    """Return the order that `pair` finds, for callers without counts to resolve an ambiguity."""
    order, doubt = pair(first, second, notes, are_topics)
    if doubt is None:
        return order
    notes.add("doubtful-pairing", doubt=doubt)
    return BY_POSITION


def _by_other_numbers(wanted: Axis, given: Axis) -> NDArray[np.intp] | None:
    """Align labels that are numbered in two styles, such as "Topic 2" and "topic_1"."""
    if not set(wanted.texts).isdisjoint(given.texts) or wanted.ranks is None or given.ranks is None:
        return None
    return np.argsort(given.ranks)[wanted.ranks]


def likeliest_first(wanted: Iterable[Axis], given: Iterable[Axis]) -> list[tuple[Axis, Axis]]:
    """List every pair of a wanted and a given axis, with pairs of the same name first."""
    return sorted(
        itertools.product(wanted, given), key=lambda p: p[0].level_names != p[1].level_names
    )


def _by_label(wanted: Axis, given: Axis, first: str, second: str) -> Order:
    if set(wanted.texts) == set(texts := spelt_like(given.texts, wanted.texts)):
        require_distinct(wanted.texts, first)
        require_distinct(texts, second)
        return positions(wanted.texts, texts)
    # One table may have more label columns than the other. Such columns take priority over the
    # pandas index.
    pairs = likeliest_first(reversed(wanted.levels), reversed(given.levels))
    levels = [(a.texts, b.texts) for a, b in pairs]
    keys = [(a, b) for a, b in levels if len(set(a)) == len(a) and not set(a).isdisjoint(b)]
    if key := next(((a, b) for a, b in keys if set(a) == set(b)), None):
        return positions(*key)
    if not keys and set(wanted.texts).isdisjoint(given.texts):
        raise InputError(
            f"{first} and {second} share no label: {reprlib.repr(wanted.texts)} and "
            f"{reprlib.repr(given.texts)}. Give both the same labels or, to pair them by "
            "position, remove the labels from one of them."
        )
    ours, theirs = keys[0] if keys else (wanted.texts, given.texts)
    raise InputError(
        f"{first} and {second} have different labels: "
        f"{reprlib.repr(sorted(set(ours) ^ set(theirs)))} occur in only one. Make them agree, or "
        "pass plain arrays to pair them by position."
    )
