"""Checks of scalar arguments, and of sizes against the machine's memory."""

import contextlib
import functools
import math
import numbers
import os
import reprlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from tmr2._base.errors import InputError


def whole_number(name: str, value: Any, least: int = 1, most: int = 2**63 - 1) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        if least <= int(value) <= most:
            return int(value)
        if int(value) > most:
            raise InputError(f"{name} is too large: the limit is {most:,}.")
    raise InputError(f"{name} must be a whole number from {least} up, not {reprlib.repr(value)}.")


def real_number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        with contextlib.suppress(OverflowError):
            if least <= float(value) <= most and math.isfinite(value):
                return float(value)
    span = f"from {least:g} " + ("up" if most == math.inf else f"to {most:g}")
    raise InputError(f"{name} must be a finite number {span}, not {reprlib.repr(value)}.")


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    if isinstance(value, str | bool | np.bool_ | None) and value in choices:
        return value
    listed = ", ".join(map(repr, choices))
    raise InputError(f"{name} must be one of {listed}, not {reprlib.repr(value)}.")


def random_seed(seed: Any) -> int:
    """The given seed, or for ``None`` a fresh one that leaves every random state alone."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    return whole_number("seed", seed, least=0, most=2**64 - 1)


def require_memory(n_bytes: float, what: str) -> None:
    """Refuses in advance, since running out of memory ends the process without an exception."""
    if n_bytes > _memory_limit():
        raise InputError(
            f"{what} would need about {n_bytes / 1e9:,.0f} GB of memory, and this machine has "
            f"{_memory_limit() / 1e9:,.0f} GB. Check the sizes."
        )


@functools.cache
def _memory_limit() -> int:
    limits = [2**40]  # for systems that offer none of the figures below
    with contextlib.suppress(AttributeError, OSError, ValueError):
        limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    for container_limit in ("memory.max", "memory/memory.limit_in_bytes"):
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path("/sys/fs/cgroup", container_limit).read_text()))
    return min(limits)
