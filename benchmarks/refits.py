"""What the calls that refit add to their fits, and what a second worker saves."""

import contextlib
import statistics
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial, wraps
from unittest import mock

import tomotopy
from gensim.corpora import Dictionary
from gensim.models import LdaModel

import tmr2
from harness import THREADS, table
from models import N_TOPICS, bbc, untrained_tomotopy

N_ROUNDS = 3
# These calls are all the work that the toolkits do for a fit.
TRAINING = (LdaModel, "__init__"), (tomotopy.LDAModel, "add_doc"), (tomotopy.LDAModel, "train")


@contextlib.contextmanager
def training_times() -> Iterator[list[float]]:
    """Times the fits inside a call, because separate runs vary by more than tmr2's overhead."""
    seconds: list[float] = []

    def timed(method: Callable) -> Callable:
        @wraps(method)
        def call(*arguments: object, **keywords: object) -> object:
            start = time.perf_counter()
            result = method(*arguments, **keywords)
            seconds.append(time.perf_counter() - start)
            return result

        return call

    with contextlib.ExitStack() as patches:
        for cls, name in TRAINING:
            patches.enter_context(mock.patch.object(cls, name, timed(getattr(cls, name))))
        yield seconds


def beside_the_fits() -> None:
    words = Dictionary(bbc())
    bags = list(map(words.doc2bow, bbc()))
    gibbs = untrained_tomotopy(N_TOPICS, bbc())
    gibbs.train(200, workers=1)
    templates = {
        "gensim, 1 pass, 20 topics": (LdaModel(bags, 20, words, random_state=0), bags),
        "gensim, 2 passes": (LdaModel(bags, N_TOPICS, words, passes=2, random_state=0), bags),
        "tomotopy, 200 iterations": (gibbs, bbc()),
    }
    calls = {
        "`evaluate`": tmr2.evaluate,
        "`improve`": tmr2.improve,
        "`cross_validate`, 4 folds": lambda model, corpus, **more: tmr2.cross_validate(
            {"LDA": model}, corpus, folds=4, **more
        ),
        "`sweep`": partial(tmr2.sweep, n_topics=[40, 50, 60, 70]),
    }
    rows = (
        [name, call_name, *_overhead_and_speedup(partial(call, *template, threads=THREADS))]
        for name, template in templates.items()
        for call_name, call in calls.items()
    )
    with warnings.catch_warnings(action="ignore", category=tmr2.ScoreWarning):
        table(["LDA", "Call", "The fits", "Added", f"`n_jobs={THREADS}`", "Ratio"], rows)


def _overhead_and_speedup(call: Callable[..., object]) -> list[str]:
    call(n_jobs=THREADS)  # which starts the workers
    rounds = []
    for _ in range(N_ROUNDS):
        with training_times() as seconds:
            alone = _seconds(call)
        shared = _seconds(partial(call, n_jobs=THREADS))
        rounds.append((sum(seconds), alone / sum(seconds) - 1, shared, alone / shared))
    fits, added, shared, ratio = map(statistics.median, zip(*rounds, strict=True))
    return [f"{fits:.1f} s", f"{added:.1%}", f"{shared:.1f} s", f"{ratio:.2f}"]


def _seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start
