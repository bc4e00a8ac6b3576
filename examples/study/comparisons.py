"""Whether comparisons find real differences, and no false ones."""

import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import tmr2
from fits import QUIET, bbc, gibbs, lee, random_groups

SHOWN = ["r2", "difference", "difference_low", "difference_high"]


def memorising() -> None:
    training, unseen = lee()[::2], lee()[1::2]
    models = {"LDA": gibbs(50, training, 0), "random groups": random_groups(50, training, 0)}
    print(tmr2.compare(models)["r2"].round(3))
    print(tmr2.compare(models, unseen, predictive=True)[SHOWN].round(3))


def itself(n_runs: int = 40) -> None:
    with ProcessPoolExecutor() as pool:
        n_told = sum(pool.map(_tells_from_itself, range(n_runs)))
    print(f"LDA was told from itself under other seeds in {n_told} of {n_runs} runs.")


def _tells_from_itself(run: int) -> bool:
    methods = {
        "first": partial(gibbs, 20),
        "second": lambda documents, seed: gibbs(20, documents, seed + 1000),
    }
    table = tmr2.cross_validate(methods, lee(), seed=10 * run, **QUIET)
    return bool((table["difference_high"] < 0).any())


def groups() -> None:
    methods = {"LDA": partial(gibbs, 20), "random groups": partial(random_groups, 20)}
    print(tmr2.cross_validate(methods, bbc())[SHOWN].round(4))


def batches() -> None:
    documents = bbc()
    np.random.default_rng(0).shuffle(documents)
    model, unseen = gibbs(20, documents[1000:], 0), documents[:1000]
    warnings.simplefilter("ignore", tmr2.ScoreWarning.for_code("poor-fit"))
    for measure in (tmr2.score, tmr2.predictive_score):
        mean = np.mean([measure(model, unseen[at : at + 10]) for at in range(0, 1000, 10)])
        print(f"{measure.__name__}: {measure(model, unseen):.4f} for all, {mean:.4f} for ten")
    scores = [tmr2.predictive_score(model, unseen, seed=seed) for seed in range(20)]
    print(f"Standard deviation over 20 assignments of terms: {np.std(scores, ddof=1):.4f}")


def preprocessing() -> None:
    for min_df in (1, 20):
        score = tmr2.score(gibbs(20, lee(), 0, min_df))
        print(f"min_df={min_df}: R² is {score:.2f}, and the gain {score.gain:.2f}")
