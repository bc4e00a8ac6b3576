"""Check scalar arguments, and check sizes against the available memory."""

import contextlib
import math
import numbers
import os
import reprlib
from collections.abc import Collection
from typing import TypeVar

import numpy as np

from tmr2._base import core
from tmr2._base.errors import InputError

Choice = TypeVar("Choice")


def whole_number(name: str, value: object, least: int = 1, most: int = 2**63 - 1) -> int:
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        if least <= int(value) <= most:
            return int(value)
        if int(value) > most:
            raise InputError(f"{name} is too large: the limit is {most:,}.")
    raise InputError(f"{name} must be an integer of at least {least}, not {reprlib.repr(value)}.")


def real_number(name: str, value: object, least: float, most: float = math.inf) -> float:
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        with contextlib.suppress(OverflowError):
            if least <= float(value) <= most and math.isfinite(value):
                return float(value)
    span = f"from {least:g} " + ("up" if most == math.inf else f"to {most:g}")
    raise InputError(f"{name} must be a finite number {span}, not {reprlib.repr(value)}.")


def one_of(name: str, value: Choice, choices: Collection[Choice]) -> Choice:
    if isinstance(value, str | bool | np.bool_ | None) and value in choices:
        return value
    listed = ", ".join(map(repr, choices))
    raise InputError(f"{name} must be one of {listed}, not {reprlib.repr(value)}.")


def require_default(name: str, value: object, default: int, mode: str) -> None:
    """Raise an error if a keyword was set that only another mode of the call uses."""
    if not (isinstance(value, numbers.Integral) and value == default):
        raise TypeError(
            f"{name} is used only with {mode}=True. If it is an option of the model, pass "
            f'model_options={{"{name}": ...}}.'
        )


def random_seed(seed: object) -> int:
    """Return the given seed or, for ``None``, a new one that changes no global random state."""
    if seed is None:
        return int.from_bytes(os.urandom(8))
    return whole_number("seed", seed, least=0, most=2**64 - 1)


def require_memory(n_bytes: float, what: str) -> None:
    """Raise an error before allocating, because running out of memory kills the process."""
    if n_bytes > (available := core.available_memory()):
        raise InputError(
            f"{what} would need about {_size(n_bytes)} of memory, but this process can use only "
            f"{_size(available)}. Check the sizes of the inputs."
        )


def require_room_for_blas(n_bytes: float = 0) -> None:
    """Check for memory before a matrix product.

    OpenBLAS hangs or kills the process if it cannot allocate a stack and a buffer for each thread.
    """
    n_threads = min(core.available_cores(), 8)
    require_memory(n_bytes + 48e6 * n_threads, "a product of matrices")


def _size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.0f} GB" if n_bytes >= 1e10 else f"{n_bytes / 1e6:,.0f} MB"
