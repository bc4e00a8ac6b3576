"""The first steps of a model, such as a vectorizer or UMAP, which several fits can share."""

import copy
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

from tmr2._models.embeddings import as_array
from tmr2._models.estimators import arguments_from, fitted_copy


class FittedStep(NamedTuple):
    estimator: Any
    output: Any  # for the training documents


FittedSteps: TypeAlias = Mapping[str, FittedStep]
NO_STEPS: FittedSteps = MappingProxyType({})


def copies_of(steps: FittedSteps) -> FittedSteps:
    return {
        name: FittedStep(fitted_copy(step.estimator), copy.deepcopy(step.output))
        for name, step in steps.items()
    }


class Steps(NamedTuple):
    """How to fit shared steps in advance. A candidate's ``fit`` takes them as ``fitted_steps``."""

    names: tuple[str, ...]  # in order; a step's settings start with its name
    # This receives a step's name, all settings, the step's input, the seed, and whether the model
    # will transform documents after fitting.
    fit: Callable[[str, Mapping[str, object], Any, int, bool], FittedStep]
    first_input: str | None = None  # the first step's input, if it is not `inputs`


def fit_reducer(
    parts: Mapping[str, object],
    name: str,
    settings: Mapping[str, object],
    embeddings: object,
    seed: int,
    uses_model: bool,
    reduce: Callable[[Any, Any], object] = lambda reducer, values: reducer.fit_transform(values),
) -> FittedStep:
    """Fit a clustering model's dimensionality reduction, as its toolkit would."""
    reducer: Any = arguments_from(parts, settings, seed)[name]
    reduced = reduce(reducer, as_array(embeddings))
    # Scoring does not need the fitted reducer. Pickling UMAP for a worker first compiles a search
    # index, which can take longer than the fit.
    return FittedStep(
        reducer if uses_model else arguments_from(parts, settings, seed)[name], reduced
    )


def fit_around(model: Any, fitted_steps: FittedSteps, fit: Callable[[], object]) -> None:
    """Call a toolkit's ``fit`` while the fitted steps only replay their earlier output."""
    for name, step in fitted_steps.items():
        setattr(model, name, _replaying(step))
    fit()
    for name, step in fitted_steps.items():
        setattr(model, name, step.estimator)


def _replaying(step: FittedStep) -> object:
    twin = copy.copy(step.estimator)

    def output(*_: object, **__: object) -> object:
        return copy.copy(step.output)

    vars(twin).update(fit=lambda *_, **__: twin, fit_transform=output, transform=output)
    return twin
