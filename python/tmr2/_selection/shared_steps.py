"""Fit a model's first steps once for all candidates that have the same settings for them."""

import contextlib
import copy
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence

from tmr2._models.steps import FittedStep, FittedSteps
from tmr2._selection.fitting import Task
from tmr2._tables.per_document import rows_of


def sibling_sets(tasks: Iterable[tuple[int, Task]]) -> list[list[int]]:
    """List the sets of sibling tasks: those with the same template, split and seed."""
    by_key: dict[Hashable, list[int]] = {}
    for at, task in tasks:
        if (steps := task.candidate.steps) and steps.names:
            by_key.setdefault((id(steps), task.fold, task.seed), []).append(at)
    return [siblings for siblings in by_key.values() if len(siblings) > 1]


def plan_of(
    siblings: Sequence[int], tasks: Mapping[int, Task]
) -> tuple[list[Mapping[str, object]], list[list[Hashable]]]:
    """Return the arguments of `fit_shared_steps` for a set of siblings."""
    members = [tasks[at] for at in siblings]
    return [task.candidate.settings for task in members], _paths_of(members)


def _paths_of(siblings: Sequence[Task]) -> list[list[Hashable]]:
    """List, for each task, a key for each first step that it shares with a sibling.

    A key represents the settings of its step and of all earlier steps. Settings are compared by
    identity, because a grid's candidates hold the same objects, which may not be hashable.
    """
    paths = []
    for task in siblings:
        assert task.candidate.steps is not None
        path, key = list[Hashable](), tuple[Hashable, ...]()
        for name in task.candidate.steps.names:
            settings = task.candidate.settings.items()
            key += (name, *(id(v) for each, v in settings if f"{each}__".startswith(f"{name}__")))
            path.append(key)
        paths.append(path)
    n_users = Counter(key for path in paths for key in path)
    return [[key for key in path if n_users[key] > 1] for path in paths]


def fit_shared_steps(
    task: Task, all_settings: Sequence[Mapping[str, object]], paths: Sequence[Sequence[Hashable]]
) -> list[FittedSteps]:
    """Fit the steps along each path, with the split and seed of any one of the siblings."""
    candidate, steps = task.candidate, task.candidate.steps
    assert steps is not None
    given = candidate.values[steps.first_input] if steps.first_input else candidate.inputs
    fitted: dict[Hashable, FittedStep] = {}
    results: list[FittedSteps] = []
    for settings, path in zip(all_settings, paths, strict=True):
        own, earlier = dict[str, FittedStep](), None
        # If a step fails or its output cannot be copied, each fit runs the step itself, so that any
        # error is reported as that fit's error.
        with contextlib.suppress(Exception):
            for name, key in zip(steps.names, path, strict=False):
                if key not in fitted:
                    inputs = (
                        copy.deepcopy(earlier.output)
                        if earlier
                        else rows_of(given, task.split.train)
                    )
                    step = steps.fit(name, settings, inputs, task.seed, task.uses_model)
                    fitted[key] = step._replace(output=copy.deepcopy(step.output))
                own[name] = earlier = fitted[key]
        results.append(own)
    return results
