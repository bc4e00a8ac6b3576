"""The adapter for Spark ML's LDA, alone or in a fitted pipeline."""

import dataclasses
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from tmr2._base.errors import InputError, extra, refusal
from tmr2._corpus.forms import Corpus, first_of
from tmr2._corpus.terms import Terms
from tmr2._corpus.vectorizers import PRUNED_SHARE
from tmr2._corpus.weighting import Weighting
from tmr2._fit.batch import Topics
from tmr2._fit.description import Description, description_of
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource, from_arrays
from tmr2._models.inference import MeanField
from tmr2._models.registry import weighting_policy
from tmr2._models.weights import WeightingEvidence, WeightingPolicy
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.foreign import as_frame, is_frame, is_missing, is_spark_row
from tmr2._tables.ids import index_of
from tmr2._tables.labels import as_labels, spelt_like
from tmr2._tables.shares import normalize_rows

with extra("spark"):
    from pyspark.errors import PySparkException
    from pyspark.ml import Estimator, PipelineModel
    from pyspark.ml.clustering import LDAModel
    from pyspark.ml.feature import CountVectorizerModel, HashingTF, IDFModel
    from pyspark.ml.tuning import CrossValidatorModel, TrainValidationSplitModel
    from pyspark.sql import SparkSession, functions

__all__: list[str] = []

# These are Spark's own tolerance and ε. Spark does not limit the iterations.
_STOPPING = 100_000, 1e-3, 1e-100
_SEARCHES = CrossValidatorModel, TrainValidationSplitModel
_SETTINGS = "optimizer", "maxIter", "subsamplingRate", "seed"


class _Parts(NamedTuple):
    """The stages that lead to the model's features."""

    before: list[Any]
    counter: Any  # None if the user's frame has the counts
    idfs: list[Any]
    model: Any


def _maker_for(model: object) -> SourceMaker | None:
    if isinstance(model, Estimator):
        raise refusal(model, "is not fitted. Pass the model that its fit method returns.")
    if isinstance(model, LDAModel):
        return _bare
    return _pipeline if isinstance(model, (PipelineModel, *_SEARCHES)) else None


def _weigher_for(step: Any, n_terms: int) -> Callable[[Csr], Csr] | None:
    """Return a function that weights counts like this ``IDFModel``, for the option ``tfidf``."""
    is_fitting = isinstance(step, IDFModel) and len(step.idf) == n_terms
    return partial(_features, step.idf.toArray(), 1, False) if is_fitting else None


def _describe(model: object) -> Description:
    _, counter, idfs, lda = _take_apart(model)
    settings = {name: lda.getOrDefault(name) for name in _SETTINGS}
    for stage in filter(None, (lda, counter, *idfs)):
        changed = (p.name for p in stage.params if stage.isSet(p) and not p.name.endswith("Col"))
        settings |= {name: stage.getOrDefault(name) for name in changed}
    return description_of(lda, settings)


def _bare(model: Any, *, tfidf: object = None) -> BuiltInSource:
    idfs = [tfidf] if isinstance(tfidf, IDFModel) else []  # its input column has the counts
    counts = _topic_counts(model)
    policy = weighting_policy(tfidf, model.vocabSize(), _evidence(model, counts))
    return _source(_Parts([], None, idfs, model), counts, policy)


def _pipeline(given: object) -> BuiltInSource:
    parts = _take_apart(given)
    policy = WeightingPolicy(_weighting(parts, parts.model.vocabSize()))
    return _source(parts, _topic_counts(parts.model), policy)


def _topic_counts(model: Any) -> Floats:
    """Fetch topics × terms from the JVM. They are not normalised, despite Spark's docs."""
    return np.asarray(model.topicsMatrix().toArray().T)


def _evidence(model: Any, counts: Floats) -> WeightingEvidence:
    """Recover each term's training total, which the model's matrix divides among the topics."""
    totals = counts.sum(axis=0)
    if model.getOptimizer() == "em":
        return WeightingEvidence(
            totals, were_whole=bool(np.median(abs(totals - totals.round())) < 1e-3)
        )
    # Online training adds the prior, and retains a fraction of its initial values, which are near
    # 1.
    steps = model.getLearningOffset() + np.arange(1.0, model.getMaxIter() + 1)
    start, k = np.prod(1 - steps ** -model.getLearningDecay()), len(counts)
    prior = _param(model, "topicConcentration") or 1 / k
    return WeightingEvidence(totals - k * (start + (1 - start) * prior), idf=_idf)


def _idf(n_documents: int, document_counts: Floats) -> Floats:
    return np.log((1 + n_documents) / (1 + document_counts))


def _source(parts: _Parts, counts: Floats, policy: WeightingPolicy) -> BuiltInSource:
    alpha = parts.model.estimatedDocConcentration().toArray()
    weights = np.exp(special.digamma(counts) - special.digamma(counts.sum(axis=1))[:, None])
    topics = Topics(_Terms(parts, counts.shape[1]), normalize_rows(counts), alpha)
    return from_arrays(topics, MeanField(weights, alpha, *_STOPPING), policy=policy)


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
        if column not in _columns(stage, "outputCol"):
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
            "drops counts in a way that tmr2 cannot reproduce. Fit it with binary=False and "
            "minTF=1.",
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

    def parse(self, given: Any) -> Corpus:
        """Run texts or collected rows through the first stages, and detect the corpus's form."""
        if self._parts is None or (column := self._column_of(given)) is None:
            return super().parse(given)
        name, documents = column
        if name not in self._final_columns:
            cells = [(None if is_missing(cell) else cell,) for cell in documents]
            kind = "string" if isinstance(first_of(documents), str) else "array<string>"
            frame = SparkSession.active().createDataFrame(cells, f"`{name}` {kind}")
            documents = [row[0] for row in self.select(frame).collect()]
        return dataclasses.replace(super().parse(documents), index=index_of(given))

    def select(self, frame: Any) -> Any:
        """Select the column to score.

        Tokens are preferred, because counts lack the unknown words.
        """
        given, inputs = frame.columns, self._input_columns
        frame = frame.toDF(*spelt_like(given, inputs))  # Spark ignores case in column names
        for stage in self._stages:
            frame = _through(stage, frame)
        if column := next((name for name in self._final_columns if name in frame.columns), None):
            return frame.select(f"`{column}`")
        raise InputError(f"corpus has the columns {given}, but the model needs one of {inputs}.")

    def _column_of(self, given: Any) -> tuple[str, list[Any]] | None:
        """Return the name and cells of the latest column from which the pipeline can continue."""
        first, inputs = first_of(given), self._input_columns
        if isinstance(first, str) and self._stages and _columns(self._stages[0], "inputCol"):
            return inputs[0], list(given)
        columns: list[Any]
        if is_spark_row(first):
            names, columns = first.__fields__, list(zip(*given, strict=True))
        elif is_frame(given):
            texts = as_frame(given).select_dtypes(exclude="number")
            names, columns = as_labels(texts.columns), [column for _, column in texts.items()]
        else:
            return None
        names = spelt_like(names, inputs)
        name = next((n for n in (*self._final_columns, *reversed(inputs)) if n in names), None)
        return None if name is None else (name, list(columns[names.index(name)]))

    @property
    def _stages(self) -> list[Any]:
        before, counter, _, _ = self._parts
        is_hashed = counter is not None and self.vocabulary is None
        return [*before, counter] if is_hashed else before

    @property
    def _final_columns(self) -> list[str]:
        """The columns that tmr2 can score, in order of preference."""
        _, counter, idfs, model = self._parts
        if counter is None:
            return [*(idf.getInputCol() for idf in idfs[:1]), model.getFeaturesCol()]
        if self.vocabulary is None:
            return [counter.getOutputCol()]
        gives_counts = not counter.getBinary() and counter.getMinTF() <= 1
        return [counter.getInputCol(), *([counter.getOutputCol()] if gives_counts else [])]

    @property
    def _input_columns(self) -> list[str]:
        inputs = (name for stage in self._stages for name in _columns(stage, "inputCol"))
        return list(dict.fromkeys([*inputs, *self._final_columns]))


def _through(stage: Any, frame: Any) -> Any:
    """Apply a stage, unless the frame is already past it. Nulls become empty documents."""
    kinds = dict(frame.dtypes)
    stage = _for_columns(stage, kinds.keys())
    if not kinds.keys() >= set(inputs := _columns(stage, "inputCol")):
        return frame
    empties = {"string": functions.lit(""), "array<string>": functions.array()}
    filled = {
        n: functions.coalesce(f"`{n}`", empties[kinds[n]]) for n in inputs if kinds[n] in empties
    }
    try:
        done = stage.transform(frame.withColumns(filled).drop(*_columns(stage, "outputCol")))
        is_repeated = any(done.columns.count(n) > frame.columns.count(n) for n in kinds)
    except PySparkException as error:
        if not inputs:  # an SQLTransformer names its columns only in its statement
            return frame
        raise InputError(
            f"the pipeline's {type(stage).__name__} cannot take the columns "
            f"{ {name: kinds[name] for name in inputs} }: {str(error).splitlines()[0]}"
        ) from None
    return frame if is_repeated else done


def _for_columns(stage: Any, present: Collection[str]) -> Any:
    """Restrict a multi-column stage to the input columns that are present."""
    inputs, outputs = _columns(stage, "inputCol"), _columns(stage, "outputCol")
    pairs = [pair for pair in zip(inputs, outputs, strict=False) if pair[0] in present]
    if len(inputs) != len(outputs) or len(pairs) in (0, len(inputs)):
        return stage
    inputs, outputs = map(list, zip(*pairs, strict=True))
    return stage.copy().setInputCols(inputs).setOutputCols(outputs)


def _columns(stage: Any, name: str) -> list[str]:
    """Return a stage's input or output columns, from either "inputCol" or "inputCols"."""
    return list(filter(None, _param(stage, f"{name}s") or [_param(stage, name)]))


def _param(stage: Any, name: str) -> Any:
    has_it = stage is not None and stage.hasParam(name) and stage.isDefined(name)
    return stage.getOrDefault(name) if has_it else None


_ADAPTER = Adapter(_maker_for, _describe, _weigher_for)
