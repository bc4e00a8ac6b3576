"""Whether `sweep` finds the number of topics."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import tmr2
from fits import QUIET, ap, gibbs, tokens_of

PLAIN = {"n_documents": 1500, "n_terms": 2000, "n_topics": 20, "length": 200}
REPEATING = {
    "n_documents": 1500,
    "n_terms": 1500,
    "n_topics": 12,
    "length": 120,
    "alpha": 0.1,
    "beta": tmr2.zipf_prior(1500, total=150, exponent=0.7),
    "concentration": 40,
}
SCORES = ["training_r2", "heldout_r2", "predictive_r2"]


def plain() -> None:
    _recover(PLAIN, [5, 10, 20, 40, 80], restarts=3)


def repeating() -> None:
    _recover(REPEATING, [6, 12, 24, 48], restarts=2)


def news() -> None:
    with ProcessPoolExecutor() as pool:
        for prior, sweep in zip(("fixed", "learnt"), pool.map(_on_ap, (False, True)), strict=True):
            print(f"With α {prior}:\n{sweep}")


def _on_ap(learns_alpha: bool) -> tmr2.Sweep:
    train = partial(gibbs, learns_alpha=learns_alpha)
    return tmr2.sweep(train, ap(), [20, 50, 100, 200, 400], **QUIET)


def _recover(truth: dict, grid: list[int], restarts: int) -> None:
    with ProcessPoolExecutor() as pool:
        sweeps = list(pool.map(partial(_sweep, truth, grid, restarts), range(10)))
    print("Recommended:", *(sweep.recommended for sweep in sweeps))
    for name in SCORES:
        print(f"Best {name}:", *(sweep.table[name].idxmax() for sweep in sweeps))
    means = sum(sweep.table[[*SCORES, "stability"]] for sweep in sweeps) / len(sweeps)
    print(f"Means over the seeds\n{means.round(4)}")


def _sweep(truth: dict, grid: list[int], restarts: int, seed: int) -> tmr2.Sweep:
    documents = tokens_of(tmr2.simulate(**truth, seed=seed).counts)
    return tmr2.sweep(gibbs, documents, grid, restarts=restarts, seed=seed, **QUIET)
