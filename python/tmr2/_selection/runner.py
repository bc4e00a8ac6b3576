"""Runs the fits of one call: here or through joblib, from a cache, and without losing any."""

import contextlib
import dataclasses
import itertools
import numbers
import traceback
from collections.abc import Callable, Collection, Generator, Hashable, Iterable, Sequence
from functools import partial
from typing import Generic, TypeVar, cast

import numpy as np

from tmr2._base import core
from tmr2._base.errors import InputError, TopicNumberError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._models.recipe import Proof
from tmr2._models.registry import Extractor, register, registrations
from tmr2._selection.cache import Cache
from tmr2._selection.entries import Entry, require_accepted
from tmr2._selection.failures import Failure
from tmr2._selection.fitting import Outcome, Refit, Task, fit_and_score
from tmr2._selection.parcels import Parcel, Parcels

Result = TypeVar("Result")
Combined = TypeVar("Combined")
_Arrivals = Generator[tuple[int, Outcome[Result]], None, None]


class StopFitting(KeyboardInterrupt):
    """Raised while outcomes are combined, to end the fitting as Ctrl-C does."""


class Runner:
    def __init__(self, n_jobs: object, cache: object, options: Collection[str], run: Run) -> None:
        """``options`` are the user's, each of which some model must have."""
        is_number = not isinstance(n_jobs, bool) and isinstance(n_jobs, numbers.Integral | None)
        if not is_number or n_jobs == 0:
            raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
        self._n_jobs, self._options, self._run = n_jobs, options, run
        self._cache = None if cache is None else Cache(cache, run)
        self.is_interrupted = False

    def prove(self, entry: Entry) -> None:
        """Makes the fit by which a recipe must show that it lacks no setting, if it has one."""
        if entry.recipe and (proof := entry.recipe.proof):
            task = Task(None, entry.method, np.arange(0), proof.seed, partial(_passes, proof))
            [(_, outcome)] = self._arrivals([task], ())
            if not outcome.result:
                raise UnsupportedModelError(proof.refusal) from outcome.error

    def run(
        self,
        groups: Sequence[Sequence[Task[Result]]],
        combine: Callable[[int, list[Outcome[Result]]], Combined],
    ) -> list[Combined]:
        """Calls ``combine(number, outcomes)`` for one group after another, whoever did the work.

        Once a fit has finished, Ctrl-C or an error ends only the fitting, and what there is gets
        combined. So ``combine`` may be called again for a group.
        """
        ledger = _Ledger(groups, combine, self._options)
        n_fits = len(ledger.tasks)
        with contextlib.closing(self._arrivals(ledger.tasks, ledger.abandoned)) as arrivals:
            try:
                for at, outcome in self._run.track(arrivals, n_fits, "fits"):
                    ledger.enter(at, outcome)
                return ledger.close()
            except (KeyboardInterrupt, Exception) as stop:  # such as the death of a worker
                if ledger.is_refused or not ledger.n_succeeded:
                    raise
                how = "" if isinstance(stop, KeyboardInterrupt) else f" by a {type(stop).__name__}"
        if ledger.n_entered < n_fits:
            self.is_interrupted = True
            self._run.notes.add("interrupted", by=how, n_finished=ledger.n_entered, n_fits=n_fits)
        return ledger.close()

    def _arrivals(
        self, tasks: Sequence[Task[Result]], abandoned: Collection[Hashable]
    ) -> _Arrivals[Result]:
        """Each task's place and outcome, in any order."""
        cache, missing = self._cache, []
        keys = cache.keys_of(tasks) if cache else []
        for at in range(len(tasks)):
            if cache and (outcome := cache.load(keys[at])):
                yield at, outcome
            else:
                missing.append(at)
        waiting = ((at, tasks[at]) for at in missing if tasks[at].name not in abandoned)
        n_cores = max(task.method.n_cores for task in tasks)
        with contextlib.closing(self._fitted(waiting, len(missing), n_cores)) as fitted:
            for at, outcome in fitted:
                if cache and not outcome.error:
                    cache.save(keys[at], outcome)
                yield at, outcome

    def _fitted(
        self, tasks: Iterable[tuple[int, Task[Result]]], n_tasks: int, n_cores: int
    ) -> _Arrivals[Result]:
        if self._n_jobs == 1 or n_tasks < 2:
            yield from ((at, fit_and_score(task, self._run)) for at, task in tasks)
            return
        import joblib  # slow to load

        n_workers = joblib.effective_n_jobs(self._n_jobs)
        if n_cores > 1:  # a toolkit with workers of its own, whose number is one of its settings
            n_workers = min(n_workers, max(core.available_cores() // n_cores, 1))
        # joblib shares out the threads of BLAS and OpenMP in the same way.
        run = dataclasses.replace(self._run.part(), threads=max(self._run.threads // n_workers, 1))
        registered = [pair for pair in registrations().items() if _can_travel(pair)]
        parallel = joblib.Parallel(n_workers, return_as="generator_unordered", batch_size=1)
        in_worker, parcels = joblib.delayed(_in_worker), Parcels()
        arrivals = parallel(
            in_worker(at, *parcels.take_from(task), registered, run) for at, task in tasks
        )
        try:
            for arrival in arrivals:  # noqa: UP028 (closed by `yield from`, joblib would warn)
                yield arrival
        except GeneratorExit:
            with contextlib.suppress(KeyboardInterrupt):
                arrivals.throw(KeyboardInterrupt)


class _Ledger(Generic[Result, Combined]):
    """Takes outcomes in any order, and combines each group in its turn, after which it is freed."""

    def __init__(
        self,
        groups: Sequence[Sequence[Task[Result]]],
        combine: Callable[[int, list[Outcome[Result]]], Combined],
        options: Collection[str],
    ) -> None:
        self.tasks = list(itertools.chain.from_iterable(groups))
        self.abandoned: set[Hashable] = set()  # the methods whose first fit showed a mistake
        self.n_entered, self.n_succeeded, self.is_refused = 0, 0, False
        ends = itertools.accumulate(map(len, groups), initial=0)
        self._spans = [range(*span) for span in itertools.pairwise(ends)]
        self._firsts = {task.name: at for at, task in reversed(list(enumerate(self.tasks)))}
        self._combine, self._options = combine, options
        self._outcomes: dict[int, Outcome[Result]] = {}
        self._accepted: dict[Hashable, Collection[str]] = {}  # the options that each method has
        self._combined: list[Combined] = []

    def enter(self, at: int, outcome: Outcome[Result]) -> None:
        self._outcomes[at] = outcome
        self.n_entered += 1
        self.n_succeeded += outcome.error is None
        if at == self._firsts[name := self.tasks[at].name]:
            if outcome.cause:
                self.abandoned.add(name)
            with self._refusing():
                self._check_first_fits()
        if outcome.accepted_options is not None:
            self._accepted[name] = outcome.accepted_options
            with self._refusing():
                require_accepted(self._options, map(self._accepted.get, self._firsts))
        for span in self._spans[len(self._combined) :]:
            if not all(at in self._outcomes or self._is_skipped(at) for at in span):
                break
            self._combine_next()

    def close(self) -> list[Combined]:
        while len(self._combined) < len(self._spans):
            self._combine_next()
        return self._combined

    def _is_skipped(self, at: int) -> bool:
        name = self.tasks[at].name
        return name in self.abandoned and at != self._firsts[name]

    def _check_first_fits(self) -> None:
        if not all(at in self._outcomes for at in self._firsts.values()):
            return
        firsts = [self._outcomes[at] for at in sorted(self._firsts.values())]
        if all(outcome.cause for outcome in firsts):
            error = cast(Exception, firsts[0].error)
            if firsts[0].cause == "bug" or isinstance(error, TopicNumberError):
                raise error
            reason = Failure.of(0, error, self.tasks[0].method.documents).reason
            raise InputError(
                "no fit gave a score: the first failed in a way that all others would. "
                f"{error if isinstance(error, InputError | UnsupportedModelError) else reason}"
            ) from error

    def _combine_next(self) -> None:
        number, not_run = len(self._combined), Outcome[Result]()
        span = self._spans[number]
        outcomes = [
            not_run if self._is_skipped(at) else self._outcomes.get(at, not_run) for at in span
        ]
        with self._refusing():
            try:
                self._combined.append(self._combine(number, outcomes))
            except Exception as error:
                if number == 0:
                    raise
                self._combined.append(self._combine(number, [Outcome(error=error)] * len(span)))
        for at in span:
            self._outcomes.pop(at, None)

    @contextlib.contextmanager
    def _refusing(self) -> Generator[None, None, None]:
        """Marks an error as one that ends the call, whatever has finished."""
        try:
            yield
        except Exception:
            self.is_refused = True
            raise


def _passes(proof: Proof, refit: Refit, run: Run) -> bool:
    return proof.is_template(refit.model)


def _in_worker(
    at: int, task: Task[Result], corpus: Parcel, registered: list[tuple[type, Extractor]], run: Run
) -> tuple[int, Outcome[Result]]:
    for cls, extract in registered:
        register(cls, extract)
    outcome = fit_and_score(corpus.put_into(task), run)
    if (error := outcome.error) is None:
        return at, outcome
    where = "".join(traceback.format_tb(error.__traceback__))
    if not _can_travel(error):
        error = type(type(error).__name__, (Exception,), {})(str(error))
    error.add_note(f"In the worker:\n{where}")
    return at, dataclasses.replace(outcome, error=error)


def _can_travel(value: object) -> bool:
    """Whether this can go to or from a worker. One that cannot would break them all."""
    import cloudpickle

    try:
        cloudpickle.loads(cloudpickle.dumps(value))
    except Exception:  # whatever a user's object raises
        return False
    return True
