"""Run the fits of one call, in this process or with joblib, and keep every finished fit."""

import contextlib
import numbers
from collections.abc import Callable, Collection, Generator, Hashable, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

from tmr2._base.errors import InputError, TopicNumberError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._models.steps import FittedSteps
from tmr2._selection.cache import Cache
from tmr2._selection.candidates import require_accepted
from tmr2._selection.fitting import FoldResult, Task, run_task
from tmr2._selection.shared_steps import fit_shared_steps, plan_of, sibling_sets
from tmr2._selection.workers import fitted_by_workers

Finished = TypeVar("Finished")
_Arrivals: TypeAlias = Generator[tuple[int, FoldResult], None, None]


class StopFitting(KeyboardInterrupt):
    """Raised while a result is being accepted, to stop the fitting as Ctrl-C does."""


class Runner:
    def __init__(self, n_jobs: Any, cache: object, options: Collection[str], run: Run) -> None:
        """Check the arguments. Each of the user's ``options`` must be accepted by some model."""
        is_number = not isinstance(n_jobs, bool) and isinstance(n_jobs, numbers.Integral | None)
        if not is_number or n_jobs == 0:
            raise InputError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}.")
        self._n_jobs, self._options, self._run = n_jobs, options, run
        self._cache = None if cache is None else Cache(cache, run)
        self.is_interrupted = False

    def fit(self, task: Task) -> FoldResult:
        """Make one fit in this process, or take it from the cache."""
        [(_, result)] = self._arrivals([task], ())
        return result

    def run(
        self,
        tasks: Sequence[Task],
        accept: Callable[[Task, FoldResult], None],
        finish: Callable[[], Finished],
        finishes_early: bool = True,
    ) -> Finished:
        """Call ``accept`` for every task in order, and then call ``finish``.

        With ``finishes_early``, Ctrl-C or a worker's death only stops the fitting, provided that a
        fit has succeeded. The interrupted call of ``accept`` is then repeated, and the tasks that
        were not run get empty results.
        """
        queue = _Queue(tasks, accept, self._options)
        with contextlib.closing(self._arrivals(tasks, queue.abandoned)) as arrivals:
            try:
                for at, result in self._run.track(arrivals, len(tasks), "fits"):
                    queue.enter(at, result)
                with queue.refusing():
                    return finish()
            except (KeyboardInterrupt, Exception) as stop:
                if queue.is_refused or not (finishes_early and queue.n_succeeded):
                    raise
                by = "" if isinstance(stop, KeyboardInterrupt) else f" by a {type(stop).__name__}"
                by += f" ({stop})" * isinstance(stop, InputError | OSError)
        if queue.n_entered < len(tasks):
            self.is_interrupted = True
            self._run.notes.add("interrupted", by=by, n_finished=queue.n_entered, n_fits=len(tasks))
        queue.hand_over(is_last=True)
        return finish()

    def _arrivals(self, tasks: Sequence[Task], abandoned: Collection[Hashable]) -> _Arrivals:
        """Yield each task's position and result, in any order."""
        cache, missing = self._cache, []
        entries = cache.entries_for(tasks) if cache else []
        for at in range(len(tasks)):
            if cache and (result := cache.load(entries[at])):
                yield at, result
            else:
                missing.append(at)
        to_fit = {at: tasks[at] for at in missing}
        if self._n_jobs == 1 or len(missing) < 2:
            fitted = self._fitted_here(to_fit, abandoned)
        else:
            fitted = fitted_by_workers(to_fit, abandoned, self._n_jobs, self._run)
        with contextlib.closing(fitted):
            for at, result in fitted:
                if cache and not result.error:
                    cache.save(entries[at], result)
                yield at, result

    def _fitted_here(self, tasks: Mapping[int, Task], abandoned: Collection[Hashable]) -> _Arrivals:
        siblings_of = {siblings[0]: siblings for siblings in sibling_sets(tasks.items())}
        steps: dict[int, FittedSteps] = {}
        for at, task in tasks.items():
            if task.family in abandoned:
                continue
            if siblings := siblings_of.get(at):
                steps |= zip(
                    siblings, fit_shared_steps(task, *plan_of(siblings, tasks)), strict=True
                )
            yield at, run_task(task, steps.pop(at, {}), self._run)


class _Queue:
    """Receives results in any order, and passes them on in the order of their tasks."""

    def __init__(
        self,
        tasks: Sequence[Task],
        accept: Callable[[Task, FoldResult], None],
        options: Collection[str],
    ) -> None:
        self.abandoned: set[Hashable] = set()  # the families whose first fit showed a mistake
        self.n_entered, self.n_succeeded, self.is_refused = 0, 0, False
        self._tasks, self._accept, self._options = tasks, accept, options
        self._firsts = {task.family: at for at, task in reversed(list(enumerate(tasks)))}
        self._mistakes: dict[int, FoldResult] = {}  # of the first fits
        self._accepted_options: dict[Hashable, Collection[str]] = {}
        self._waiting: dict[int, FoldResult] = {}
        self._n_handed_over = 0

    def enter(self, at: int, result: FoldResult) -> None:
        self._waiting[at], family = result, self._tasks[at].family
        self.n_entered += 1
        self.n_succeeded += result.error is None
        with self.refusing():
            if result.cause and at == self._firsts[family]:
                self.abandoned.add(family)
                self._mistakes[at] = result
                if len(self._mistakes) == len(self._firsts):
                    _raise_mistake(self._mistakes[0])
            if result.accepted_options is not None:
                self._accepted_options[family] = result.accepted_options
                require_accepted(self._options, map(self._accepted_options.get, self._firsts))
            self.hand_over()

    def hand_over(self, is_last: bool = False) -> None:
        while (at := self._n_handed_over) < len(self._tasks):
            task = self._tasks[at]
            # A worker may already have run a skipped task, but the result must not depend on that.
            is_skipped = task.family in self.abandoned and at != self._firsts[task.family]
            if not (at in self._waiting or is_skipped or is_last):
                return
            result = None if is_skipped else self._waiting.get(at)
            self._accept(task, result or FoldResult(task.seed))
            self._n_handed_over += 1
            self._waiting.pop(at, None)

    @contextlib.contextmanager
    def refusing(self) -> Generator[None, None, None]:
        """Mark any error as fatal to the call, regardless of what has finished."""
        try:
            yield
        except Exception:
            self.is_refused = True
            raise


def _raise_mistake(first: FoldResult) -> None:
    error = first.error
    if error and (first.cause == "bug" or isinstance(error, TopicNumberError)):
        raise error
    raise InputError(
        "no fit gave a score, because the first fit failed in a way that all the others would. "
        f"{error if isinstance(error, InputError | UnsupportedModelError) else first.reason}"
    ) from error
