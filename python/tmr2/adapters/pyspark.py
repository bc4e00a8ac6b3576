"""Spark ML's LDA, alone or in a fitted pipeline."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from tmr2._base.errors import InputError, refusal
from tmr2._base.extras import extra
from tmr2._data.arrays import Csr, Floats
from tmr2._data.batch import Topics
from tmr2._data.description import Description, described
from tmr2._data.shares import normalize_rows
from tmr2._data.terms import Terms
from tmr2._data.weighting import Weighting
from tmr2._models.arrays import from_arrays
from tmr2._models.composed import Composed
from tmr2._models.mean_field import MeanField
from tmr2._models.registry import Adapter, weighing_from
from tmr2._models.vectorizers import PRUNED_SHARE
from tmr2._models.weighing import Weighing

with extra("spark"):
    from pyspark.ml import Estimator, PipelineModel
    from pyspark.ml.clustering import LDAModel
    from pyspark.ml.feature import CountVectorizerModel, HashingTF, IDFModel
    from pyspark.ml.tuning import CrossValidatorModel, TrainValidationSplitModel
    from pyspark.sql import functions

__all__: list[str] = []

# Spark's own tolerance and ε. It sets no limit to the iterations.
_STOPPING = 100_000, 1e-3, 1e-100
_SEARCHES = CrossValidatorModel, TrainValidationSplitModel
_SETTINGS = "optimizer", "maxIter", "subsamplingRate", "seed"


class _Parts(NamedTuple):
    """The stages that lead to the model's features."""

    before: list[Any]
    counter: Any  # None if the user's frame has the counts
    idfs: list[Any]
    model: Any


def _adapter_for(model: object) -> Adapter | None:
    if isinstance(model, Estimator):
        raise refusal(model, "is not fitted. Pass what its fit returns.")
    if isinstance(model, LDAModel):
        return _bare
    return _pipeline if isinstance(model, (PipelineModel, *_SEARCHES)) else None


def _weigher_for(step: Any, n_terms: int) -> Callable[[Csr], Csr] | None:
    """For the option ``tfidf``."""
    is_fitting = isinstance(step, IDFModel) and len(step.idf) == n_terms
    return partial(_features, step.idf.toArray(), 1, False) if is_fitting else None


def _describe(model: object) -> Description:
    _, counter, idfs, lda = _take_apart(model)
    settings = {name: lda.getOrDefault(name) for name in _SETTINGS}
    for stage in filter(None, (lda, counter, *idfs)):
        changed = (p.name for p in stage.params if stage.isSet(p) and not p.name.endswith("Col"))
        settings |= {name: stage.getOrDefault(name) for name in changed}
    return described(lda, settings)


def _bare(model: Any, *, tfidf: object = None) -> Composed:
    idfs = [tfidf] if isinstance(tfidf, IDFModel) else []  # whose input column has the counts
    return _source(_Parts([], None, idfs, model), weighing_from(tfidf, model.vocabSize()))


def _pipeline(given: object) -> Composed:
    parts = _take_apart(given)
    return _source(parts, Weighing(_weighting(parts, parts.model.vocabSize())))


def _source(parts: _Parts, weighing: Weighing) -> Composed:
    counts = parts.model.topicsMatrix().toArray().T  # not normalised, whatever its docs say
    alpha = parts.model.estimatedDocConcentration().toArray()
    weights = np.exp(special.digamma(counts) - special.digamma(counts.sum(axis=1))[:, None])
    topics = Topics(_Terms(parts, counts.shape[1]), normalize_rows(counts), alpha)
    return from_arrays(topics, MeanField(weights, alpha, *_STOPPING), weighing=weighing)


def _stages(model: Any) -> Iterator[Any]:
    if isinstance(model, (PipelineModel, *_SEARCHES)):
        for stage in model.stages if isinstance(model, PipelineModel) else [model.bestModel]:
            yield from _stages(stage)
    else:
        yield model


def _take_apart(given: object) -> _Parts:
    stages = list(_stages(given))
    places = [at for at, stage in enumerate(stages) if isinstance(stage, LDAModel)]
    if len(places) != 1:
        raise refusal(given, f"has {len(places)} LDA stages. Pass a pipeline with one.")
    model, before, idfs = stages[places[0]], stages[: places[0]], list[Any]()
    column = model.getFeaturesCol()
    for at, stage in reversed(list(enumerate(before))):
        if _param(stage, "outputCol") != column:
            continue
        if isinstance(stage, CountVectorizerModel | HashingTF):
            return _Parts(before[:at], stage, idfs, model)
        if not isinstance(stage, IDFModel):
            raise refusal(
                given,
                f"gives LDA the output of a {type(stage).__name__}, which tmr2 cannot trace back "
                "to counts. Between the vectorizer and LDA there may be only IDF.",
            )
        before, idfs, column = before[:at], [stage, *idfs], stage.getInputCol()
    return _Parts(before, None, idfs, model)


def _weighting(parts: _Parts, n_terms: int) -> Weighting | None:
    is_binary, least = _param(parts.counter, "binary"), _param(parts.counter, "minTF") or 1
    if least < 1 or (is_binary and isinstance(parts.counter, HashingTF)):
        raise refusal(
            parts.counter,
            "drops counts in a way that tmr2 cannot repeat. Fit it with binary=False and minTF=1.",
        )
    if not (parts.idfs or is_binary or least > 1):
        return None
    idf = np.prod([np.ones(n_terms), *(stage.idf.toArray() for stage in parts.idfs)], axis=0)
    is_linear = not is_binary and least <= 1
    return Weighting(idf, partial(_features, idf, least, is_binary), is_linear=is_linear)


def _features(idf: Floats, least: float, is_binary: bool, counts: Csr) -> Csr:
    kept = np.where(counts.data >= least, 1 if is_binary else counts.data, 0)
    entries = kept * idf[counts.indices], counts.indices, counts.indptr
    return sparse.csr_array(entries, shape=counts.shape)


class _Terms(Terms):
    remedy = "Pass the vectorizer's counts, or a pipeline of a CountVectorizer and the model."

    def __init__(self, parts: _Parts, n_terms: int) -> None:
        vocabulary = tuple(getattr(parts.counter, "vocabulary", ())) or None
        super().__init__(parts.model, n_terms, vocabulary)
        self._parts = parts
        if vocabulary and _param(parts.counter, "vocabSize") == n_terms:
            self.pruned_share = PRUNED_SHARE

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_parts": None}  # the stages live in the driver's JVM

    def select(self, frame: Any) -> Any:
        """Tokens where the pipeline has them, since its counts lack the unknown words."""
        before, counter, idfs, model = self._parts
        if counter is None:
            columns = [*(idf.getInputCol() for idf in idfs[:1]), model.getFeaturesCol()]
        elif self.vocabulary is None:
            before, columns = [*before, counter], [counter.getOutputCol()]
        else:
            gives_counts = not counter.getBinary() and counter.getMinTF() <= 1
            columns = [counter.getInputCol(), *([counter.getOutputCol()] if gives_counts else [])]
        for stage in before:
            frame = _through(stage, frame)
        if found := next((name for name in columns if name in frame.columns), None):
            return frame.select(f"`{found}`")
        inputs = [*filter(None, (_param(stage, "inputCol") for stage in before)), *columns]
        raise InputError(
            f"corpus has the columns {frame.columns}, but the model needs one of {inputs}."
        )


def _through(stage: Any, frame: Any) -> Any:
    """The frame may have been through this stage, or begin after it. Null is an empty document."""
    column, kinds = _param(stage, "inputCol"), dict(frame.dtypes)
    if column is None:
        return stage.transform(frame)
    if column not in kinds:
        return frame
    empty = {"string": functions.lit(""), "array<string>": functions.array()}.get(kinds[column])
    if empty is not None:
        frame = frame.withColumn(column, functions.coalesce(f"`{column}`", empty))
    return stage.transform(frame.drop(_param(stage, "outputCol") or ""))


def _param(stage: Any, name: str) -> Any:
    has_it = stage is not None and stage.hasParam(name) and stage.isDefined(name)
    return stage.getOrDefault(name) if has_it else None
