"""Run fits with joblib, and explain the failures of its backends."""

import contextlib
import dataclasses
import errno
import os
import pickle
import re
import traceback
from collections.abc import Collection, Generator, Hashable, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from typing import Any

from tmr2._base import core
from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._models.registry import Extractor, register, registrations
from tmr2._models.steps import FittedSteps
from tmr2._selection.fitting import FoldResult, Task, run_task
from tmr2._selection.modules import UserModules, renew_local_workers
from tmr2._selection.parcels import Parcel, Parcels
from tmr2._selection.shared_steps import fit_shared_steps, plan_of, sibling_sets

_NO_ROOM = errno.ENOSPC, errno.EFBIG, errno.EDQUOT
_IN_A_DAEMON = (
    "the model starts its own processes, as LdaMulticore does, but this backend's workers cannot "
    'do that. In Dask, set "distributed.worker.daemon" to False before the workers start, or '
    "use LdaModel."
)


def fitted_by_workers(
    tasks: Mapping[int, Task], abandoned: Collection[Hashable], n_jobs: int | None, run: Run
) -> Generator[tuple[int, FoldResult], None, None]:
    import joblib  # slow to load

    backend, modules = joblib.parallel.get_active_backend()[0], UserModules.now()
    n_cores = max(task.candidate.n_cores for task in tasks.values())
    n_workers = joblib.effective_n_jobs(n_jobs)
    if not backend.supports_return_generator:
        raise InputError(
            f"joblib's backend {type(backend).__name__} cannot return each fit as it finishes. "
            'Use the backend "loky", which is the default, or "threading" or "dask".'
        )
    if isinstance(backend, joblib.parallel.LokyBackend) and n_workers > 1:
        renew_local_workers(modules)
        modules = UserModules()
    if n_cores > 1:  # the toolkit has its own workers
        n_workers = min(n_workers, max(core.available_cores() // n_cores, 1))
    # joblib divides the threads of BLAS and OpenMP in the same way.
    run = dataclasses.replace(run.part(), threads=max(run.threads // n_workers, 1))
    registered = [pair for pair in registrations().items() if _can_travel(pair)]
    parcels, steps = Parcels(), dict[int, Parcel]()
    # Dask consumes the jobs in its event loop, where parcels cannot be scattered.
    packed = {at: parcels.take_from(task) for at, task in tasks.items()}
    with _explaining():
        if all_siblings := sibling_sets(tasks.items()):
            steps_in_worker = joblib.delayed(_steps_in_worker)
            by_set = joblib.Parallel(n_workers, batch_size=1)(
                steps_in_worker(*packed[siblings[0]], *plan_of(siblings, tasks))
                for siblings in all_siblings
            )
            for siblings, fitted in zip(all_siblings, by_set, strict=True):
                steps |= zip(siblings, map(parcels.of, fitted), strict=False)
        parallel = joblib.Parallel(n_workers, return_as="generator_unordered", batch_size=1)
        in_worker = joblib.delayed(_in_worker)
        arrivals = parallel(
            in_worker(at, *packed[at], steps.get(at), registered, modules, run)
            for at, task in tasks.items()
            if task.family not in abandoned
        )
        try:
            for arrival in arrivals:  # noqa: UP028 (closed by `yield from`, joblib would warn)
                yield arrival
        except GeneratorExit:
            with contextlib.suppress(KeyboardInterrupt):
                arrivals.throw(KeyboardInterrupt)


@contextlib.contextmanager
def _explaining() -> Iterator[None]:
    """Explain why a task could not be sent to a worker. joblib keeps the cause only as text."""
    try:
        yield
    except (pickle.PicklingError, BrokenExecutor) as error:
        if isinstance(error, BrokenExecutor) and "un-serialize" not in str(error):
            raise  # A worker has died.
        cause = [str(error), *re.findall(r"^[\w.]+Error: .*", str(error.__cause__), re.M)][-1]
        if code := next((code for code in _NO_ROOM if f"[Errno {code}]" in cause), None):
            raise OSError(
                code,
                "the disk has no space for the workers' temporary copy of the corpus "
                f"({os.strerror(code)}). Set the environment variable JOBLIB_TEMP_FOLDER to "
                "another folder, or use n_jobs=1.",
            ) from error
        raise InputError(
            f"the model, function or corpus cannot be sent to workers ({cause}). Wrap that part in "
            "a function of a module that the workers can import, or use n_jobs=1."
        ) from error


def _steps_in_worker(task: Task, corpus: Parcel, *plan: Any) -> list[FittedSteps]:
    fitted = fit_shared_steps(corpus.put_into(task), *plan)
    return fitted if _can_travel(fitted) else []


def _in_worker(
    at: int,
    task: Task,
    corpus: Parcel,
    steps: Parcel | None,
    registered: list[tuple[type, Extractor]],
    modules: UserModules,
    run: Run,
) -> tuple[int, FoldResult]:
    for cls, extract in registered:
        register(cls, extract)
    with modules.required():
        result = run_task(corpus.put_into(task), steps.values if steps else {}, run)
    if (error := result.error) is None:
        return at, result
    if "daemonic processes" in str(error):
        return at, result.failing(InputError(_IN_A_DAEMON), "mistake")
    where = "".join(traceback.format_tb(error.__traceback__))
    if not _can_travel(error):
        error = type(type(error).__name__, (Exception,), {})(str(error))
    error.add_note(f"In the worker:\n{where}")
    return at, dataclasses.replace(result, error=error)


def _can_travel(value: object) -> bool:
    """Return whether a value survives pickling. A value that does not would break all workers."""
    import cloudpickle

    try:
        cloudpickle.loads(cloudpickle.dumps(value))
    except Exception:  # a user's object may raise anything
        return False
    return True
