"""Takes a scikit-learn estimator apart: text steps, vectorizer, weighting and topic model."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import decomposition
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from tmr2._base.errors import UnsupportedModelError

TOPIC_MODELS = (
    decomposition.LatentDirichletAllocation,
    decomposition.NMF,
    decomposition.MiniBatchNMF,
)
SIGNED_MODELS = (
    decomposition.TruncatedSVD,
    decomposition.PCA,
    decomposition.IncrementalPCA,
    decomposition.SparsePCA,
    decomposition.FastICA,
    decomposition.FactorAnalysis,
)


@dataclasses.dataclass
class PipelineParts:
    text_steps: list[Any]
    vectorizer: Any  # or None
    # What turns counts into the model's input.
    weighting: list[Any]
    model: Any

    @property
    def is_bare(self) -> bool:
        """Whether nothing tells what the model's input was."""
        return self.vectorizer is None and not self.weighting

    @property
    def is_binary(self) -> bool:
        return self.vectorizer is not None and bool(self.vectorizer.binary)


def is_wrapper(estimator: object) -> bool:
    return isinstance(estimator, Pipeline) or is_search(estimator)


def is_search(estimator: object) -> bool:
    """Whether this is a search such as GridSearchCV. They have no public base class."""
    return hasattr(estimator, "estimator") and hasattr(estimator, "refit")


def take_apart(estimator: Any) -> PipelineParts:
    steps = list(steps_of(estimator))
    at = next((at for at, step in enumerate(steps) if isinstance(step, TOPIC_MODELS)), None)
    if at is None:
        signed = [type(step).__name__ for step in steps if isinstance(step, SIGNED_MODELS)]
        raise UnsupportedModelError(
            f"{signed[0]} has signed factors, not probabilities, so it predicts no counts. Fit "
            "LatentDirichletAllocation or NMF, or pass its reconstruction to tmr2.r2."
            if signed
            else "this pipeline has no LatentDirichletAllocation, NMF or MiniBatchNMF step."
        )
    parts = PipelineParts([], None, steps[:at], steps[at])
    if not hasattr(parts.model, "components_"):
        raise UnsupportedModelError(f"this {type(parts.model).__name__} is not fitted. Call fit.")

    for position, step in enumerate(steps[:at]):
        if getattr(type(step), "transform", None) in _VECTORIZER_TRANSFORMS:
            weighting = weighting_in(step) + steps[position + 1 : at]
            parts = PipelineParts(steps[:position], step, weighting, parts.model)
    for step in parts.weighting:
        if not isinstance(step, TfidfTransformer | Normalizer):
            raise UnsupportedModelError(
                f"the step {type(step).__name__} changes the counts in a way that tmr2 cannot "
                "undo. If its output is still counts, score the topic model alone on that output."
            )
    return parts


# A subclass with its own `transform` may count in any way at all.
_VECTORIZER_TRANSFORMS = (CountVectorizer.transform, TfidfVectorizer.transform)


def steps_of(estimator: Any) -> Iterator[Any]:
    if is_search(estimator):
        if not hasattr(estimator, "best_estimator_"):
            raise UnsupportedModelError("this search holds no model. Fit it, with refit=True.")
        yield from steps_of(estimator.best_estimator_)
    elif isinstance(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from steps_of(step)
    elif estimator is not None and estimator != "passthrough":
        yield estimator


def weighting_in(vectorizer: Any) -> list[Any]:
    """The step that a TfidfVectorizer has inside."""
    if not hasattr(vectorizer, "vocabulary_"):
        raise UnsupportedModelError("this pipeline's vectorizer is not fitted. Call fit.")
    if not isinstance(vectorizer, TfidfVectorizer):
        return []
    settings = {name: getattr(vectorizer, name) for name in TfidfTransformer().get_params()}
    step = TfidfTransformer(**settings).fit(np.ones((1, len(vectorizer.vocabulary_))))
    if vectorizer.use_idf:
        step.idf_ = vectorizer.idf_
    return [step]
