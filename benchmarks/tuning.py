"""What the core gains from the two requests that it makes of Linux."""

import ctypes
from functools import partial

from arrays import SHAPES, Arrays, make, name_of
from harness import THREADS, ms, race, table
from tmr2._base.run import Run
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of
from tmr2._metrics.r_squared import RSquared

PR_SET_THP_DISABLE = 41


def score(arrays: Arrays, places_threads: bool = True, huge_pages: bool = True) -> float:
    run, prctl = Run(THREADS, places_threads=places_threads), ctypes.CDLL(None).prctl
    prctl(PR_SET_THP_DISABLE, int(not huge_pages), 0, 0, 0)
    try:
        return RSquared().measure(batches_of(Fit(*arrays), run), run)
    finally:
        prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0)


def gains() -> None:
    cases = [
        ("Moving new threads off their parent's core", SHAPES[0], {"places_threads": False}),
        ("Huge pages for Φ", SHAPES[3], {"huge_pages": False}),
    ]
    rows = []
    for name, shape, switched_off in cases:
        usual = partial(score, make(*shape))
        (without, with_it), _ = race(partial(usual, **switched_off), usual, rounds=15)
        rows.append([name, name_of(shape), ms(without), ms(with_it), f"{without / with_it:.2f}"])
    table(["Request", "Shape", "Without", "With", "Ratio"], rows)
