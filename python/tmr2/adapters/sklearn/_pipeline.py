"""Split a scikit-learn estimator into its text steps, vectorizer, weighting and model."""

import copy
import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import decomposition
from sklearn.base import ClusterMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._models.estimators import is_frozen
from tmr2._tables.arrays import Csr
from tmr2._tables.foreign import as_frame, is_frame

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
    # These steps turn counts into the model's input.
    weighting: list[Any]
    model: Any  # a topic model, or else a clusterer
    has_frozen_terms: bool = False  # whether the vectorizer was fitted separately

    @property
    def other_steps(self) -> list[Any]:
        """The steps after the vectorizer that do more than weight terms and scale documents."""
        return [s for s in self.weighting if not isinstance(s, TfidfTransformer | Normalizer)]

    @property
    def is_bare(self) -> bool:
        """Whether the model has no earlier steps that show what its input was."""
        return self.vectorizer is None and not self.weighting

    @property
    def is_binary(self) -> bool:
        return self.vectorizer is not None and bool(self.vectorizer.binary)


@dataclasses.dataclass(frozen=True)
class TextColumn:
    """The first step of a ColumnTransformer that reads one column of texts."""

    column: str | int

    def transform(self, corpus: Any) -> Any:
        """Select the column from a table. Any other corpus already consists of the texts."""
        if not is_frame(corpus):
            return corpus
        frame, column = as_frame(corpus), self.column
        if column not in (frame.columns if isinstance(column, str) else range(frame.shape[1])):
            raise InputError(f"the pipeline reads the column {column!r}, which corpus lacks.")
        return (frame[column] if isinstance(column, str) else frame.iloc[:, column]).fillna("")


def is_wrapper(estimator: object) -> bool:
    return isinstance(estimator, Pipeline) or is_search(estimator) or is_frozen(estimator)


def is_search(estimator: object) -> bool:
    """Return whether this is a search such as GridSearchCV. Searches have no public base class."""
    return {"estimator", "refit"} <= getattr(estimator, "__dict__", {}).keys()


def take_apart(estimator: Any) -> PipelineParts:
    """Split a fitted estimator into parts.

    A TfidfVectorizer's weighting becomes a separate step.
    """
    parts = outline_of(estimator)
    if not is_fitted(parts.model):
        raise UnsupportedModelError(f"this {type(parts.model).__name__} is not fitted. Call fit.")
    if parts.vectorizer is None:
        return parts
    return dataclasses.replace(parts, weighting=weighting_in(parts.vectorizer) + parts.weighting)


def outline_of(estimator: Any) -> PipelineParts:
    """Find the parts of an estimator, fitted or not, and reject one that could never be scored."""
    steps = list(steps_of(estimator))
    at = next((at for at, step in enumerate(steps) if isinstance(step, TOPIC_MODELS)), None)
    if at is None and steps and isinstance(steps[-1], ClusterMixin):
        at = len(steps) - 1
    if at is None:
        if steps and isinstance(steps[-1], SIGNED_MODELS):
            raise UnsupportedModelError(
                f"{type(steps[-1]).__name__} has signed factors, not probabilities, so it predicts "
                "no counts. Fit LatentDirichletAllocation or NMF, or pass its reconstruction to "
                "tmr2.r2."
            )
        raise UnsupportedModelError(
            "this pipeline has no LatentDirichletAllocation, NMF or MiniBatchNMF step, and does "
            f"not end in a clusterer that keeps its labels_. {_BY_SHARES}"
        )
    parts = PipelineParts([], None, steps[:at], steps[at])
    for position, step in enumerate(steps[:at]):
        if getattr(type(step), "transform", None) in _VECTORIZER_TRANSFORMS:
            parts = PipelineParts(steps[:position], step, steps[position + 1 : at], parts.model)
    if parts.vectorizer is None and not isinstance(parts.model, TOPIC_MODELS):
        raise UnsupportedModelError(f"this pipeline has no CountVectorizer. {_BY_SHARES}")
    if parts.vectorizer is None and parts.other_steps:
        raise UnsupportedModelError(
            f"the step {type(parts.other_steps[0]).__name__} changes the counts in a way that tmr2 "
            "cannot undo. If its output is still counts, score the topic model alone on that "
            f"output. {_BY_SHARES}"
        )
    refitted = list(steps_of(estimator, enters_frozen=False))
    parts.has_frozen_terms = parts.vectorizer is not None and parts.vectorizer not in refitted
    return parts


def is_fitted(model: object) -> bool:
    return hasattr(model, "components_" if isinstance(model, TOPIC_MODELS) else "labels_")


# A subclass with its own `transform` may count in any way at all.
_VECTORIZER_TRANSFORMS = (CountVectorizer.transform, TfidfVectorizer.transform)
_BY_SHARES = (
    "To evaluate its clusters or topic shares, pass tmr2.Fit.from_clusters(counts, labels)."
)


def steps_of(estimator: Any, enters_frozen: bool = True) -> Iterator[Any]:
    """Yield the steps that documents pass through, however they are nested."""
    inner: list[Any] = []
    if is_search(estimator):
        if not hasattr(estimator, "best_estimator_"):
            raise UnsupportedModelError("this search holds no model. Fit it, with refit=True.")
        inner = [estimator.best_estimator_]
    elif isinstance(estimator, Pipeline):
        inner = [step for _, step in estimator.steps]
    elif is_frozen(estimator) and enters_frozen:
        inner = [estimator.estimator]
    elif branch := only_branch(estimator):
        inner = [TextColumn(branch[2]), branch[1]]
    elif estimator is not None and estimator != "passthrough":
        yield estimator
    for step in inner:
        yield from steps_of(step, enters_frozen)


def only_branch(step: Any) -> tuple[str, Any, str | int] | None:
    """Return the name, transformer and column of a ColumnTransformer that reads one column."""
    if not isinstance(step, ColumnTransformer) or step.transformer_weights:
        return None
    branches = getattr(step, "transformers_", step.transformers)
    used = [branch for branch in branches if branch[1] != "drop"]
    keeps_rest = step.remainder != "drop" and not hasattr(step, "transformers_")
    is_one = len(used) == 1 and not keeps_rest and isinstance(used[0][2], str | int)
    return tuple(used[0]) if is_one else None


def weighting_in(vectorizer: Any) -> list[Any]:
    """Return the weighting step inside a TfidfVectorizer, or no step for other vectorizers."""
    if not hasattr(vectorizer, "vocabulary_"):
        raise UnsupportedModelError("this pipeline's vectorizer is not fitted. Call fit.")
    if not isinstance(vectorizer, TfidfVectorizer):
        return []
    settings = {name: getattr(vectorizer, name) for name in TfidfTransformer().get_params()}
    step = TfidfTransformer(**settings).fit(np.ones((1, len(vectorizer.vocabulary_))))
    if vectorizer.use_idf:
        step.idf_ = vectorizer.idf_
    return [step]


def features_of(steps: list[Any], is_binary: bool, counts: Csr) -> Any:
    """Pass counts through the steps that follow a vectorizer."""
    # Many estimators accept only 32-bit indices, which is what their vectorizer produces.
    arrays = counts.data, counts.indices.astype(np.int32), counts.indptr.astype(np.int32)
    features = sparse.csr_matrix(arrays, counts.shape)
    features = features.sign() if is_binary else features
    for step in steps:
        features = private_copy(step).transform(features)
    return features


def private_copy(step: Any) -> Any:
    """Make a shallow copy that accepts plain matrices, does not modify them and shares no state."""
    twin = copy.copy(step)
    vars(twin).pop("feature_names_in_", None)
    if hasattr(twin, "copy"):
        twin.copy = True
    if not isinstance(getattr(twin, "random_state", 0), int):
        twin.random_state = 0
    # `set_output` writes into a dict, which a shallow copy shares.
    vars(twin).update({n: dict(value) for n, value in vars(twin).items() if type(value) is dict})
    return twin.set_output(transform="default") if hasattr(twin, "set_output") else twin
