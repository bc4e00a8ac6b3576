"""Run one fit without shared state: train a candidate on one split, and read the model."""

import contextlib
import copy
import dataclasses
import math
import time
import traceback
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from tmr2._api.coherence import coherence_of_model
from tmr2._base.errors import InputError, TopicNumberError, UnsupportedModelError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.columns import in_terms
from tmr2._corpus.forms import count_documents
from tmr2._corpus.phrases import without_columns
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Gathered, Topics
from tmr2._fit.fit import Fit, fit_in
from tmr2._fit.top_terms import copy_of_shown
from tmr2._metrics.agreement import Agreement, top_topics_in
from tmr2._metrics.coherence import row_means
from tmr2._metrics.predictive import Prediction
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import Residuals
from tmr2._metrics.topics import CentredTopics
from tmr2._models.built_in import BuiltInSource
from tmr2._models.candidate import Candidate
from tmr2._models.registry import accepted_options, is_supervised, resolve, volume_of
from tmr2._models.source import Source, batches
from tmr2._models.steps import FittedSteps, copies_of
from tmr2._report.text import are_real
from tmr2._selection.failures import reason_for
from tmr2._selection.ignoring import Sketch
from tmr2._selection.splits import Split
from tmr2._selection.traits import Traits
from tmr2._tables.arrays import Csr
from tmr2._tables.per_document import rows_of
from tmr2._tables.rows import Positions
from tmr2._tables.shares import row_sums

# A "mistake" in the call, or a "bug" in tmr2 or a registered function, would recur in every fit.
# Any other failure may be specific to one fit's setting, seed or documents.
Cause: TypeAlias = Literal["mistake", "bug"]

# These exceptions indicate a programming error in a function, whatever its documents are.
_SLIPS = AttributeError, ImportError, NameError, TypeError


@dataclasses.dataclass(frozen=True)
class FoldResult:
    """The result of one fit on one split. A fit that was not run has only its seed."""

    seed: int
    notes: Notes = dataclasses.field(default_factory=Notes)
    accepted_options: Collection[str] | None = None  # None if there was no model to ask
    seconds: float = math.nan

    error: Exception | None = None
    reason: str = ""  # the error, without quotations from documents
    cause: Cause | None = None

    # Scoring needs these fields. They are dropped afterwards, unless predictions are kept.
    unseen: Gathered | None = None  # the test documents, with Φ and without Θ
    corpus: Csr | None = None  # the counts of all documents in the same terms, without phrases

    traits: Traits | None = None  # on the training documents, if the task measures them
    sketch: Sketch | None = None  # of a function's fit

    coherence: Mapping[str, float] | None = None  # if the candidate has texts

    # This is true if top topics must be inferred for the test documents, because the fit's own Θ
    # would mislead.
    needs_inference: bool = False

    # A task's `inspect` may add these fields.
    training_r2: float = math.nan  # used to choose among restarts
    top_topics: Positions | None = None  # for each document of the corpus, to compare with labels
    topics: CentredTopics | None = None
    extra: Any = None

    # Scoring adds these fields.
    residuals: Residuals | None = None
    prediction: Prediction | None = None
    coverage: float = math.nan
    agreement: Agreement = Agreement()  # noqa: RUF009 (it is immutable)

    def failing(
        self, error: Exception, cause: Cause | None = None, of: Candidate | None = None
    ) -> Self:
        traceback.clear_frames(error.__traceback__)  # frames would keep the model in memory
        reason = reason_for(error, of.corpus, of.settings) if of else reason_for(error, ())
        return type(self)(self.seed, error=error, reason=reason, cause=cause)


def mean_coherence(source: Source, topics: Topics, texts: object, run: Run) -> dict[str, float]:
    """Average c_v and c_npmi over the real topics of one fit."""
    found = coherence_of_model(source, topics, texts, run)
    values = np.array([found.c_v, found.c_npmi])
    c_v, c_npmi = row_means(values, are_real(topics) & ~np.isnan(values)).tolist()
    return {"c_v": c_v, "c_npmi": c_npmi}


def options_of(model: object, candidate: Candidate) -> dict[str, object]:
    """Select the options of a candidate that apply to this model."""
    return accepted_options(model, {**candidate.options, **candidate.values})


class Refit:
    """A model that has been fitted to some rows of a candidate's corpus."""

    def __init__(self, model: object, candidate: Candidate, split: Split, run: Run) -> None:
        self.model, self.split, self.candidate = model, split, candidate
        self.options = options_of(model, candidate)
        # Select the documents again, because the function may have modified its list.
        self._training = rows_of(candidate.corpus, split.train)
        self.source = self._resolve(split.train).trained_on(self._training, run)

    def read(self, rows: Positions, run: Run) -> Gathered:
        """Count these documents in the model's terms, with its Φ and without a Θ."""
        source, has_values = self.source, self.options.keys() & self.candidate.values.keys()
        # Reuse the source if possible. A new source would lose what the training documents
        # revealed, which may be Φ itself.
        if has_values and (not isinstance(source, BuiltInSource) or source.has_slices):
            source = self._resolve(rows)
        documents = rows_of(self.candidate.corpus, rows)
        return Gathered.of(batches(source.unseen(), documents, run), run)

    def count_corpus(self, terms: Terms, run: Run) -> Csr:
        """Count every document in the model's terms, for the baseline and the reference model."""
        if counted := self.candidate.counted:
            return Csr(in_terms(counted.counts, counted.vocabulary, terms.texts))
        rows = np.arange(count_documents(self.candidate.corpus))
        counts = self.read(rows, dataclasses.replace(run.part(), documents="new")).counts
        if counts.shape[0] != len(rows):
            raise InputError(
                f"the model returned counts for {counts.shape[0]:,} of {len(rows):,} documents. "
                "Its Fit must have a row for every document, including empty ones."
            )
        return counts

    def training_with_theta(self, run: Run) -> Gathered:
        # A Fit holds the Θ of the documents that it was trained on.
        if isinstance(self.model, Fit):
            return Gathered.of(self.source.own(run), run)
        return Gathered.of(batches(self.source, self._training, run), run)

    def _resolve(self, rows: Positions) -> Source:
        values = self.candidate.values
        return resolve(self.model, self.options | _at(rows, values, self.options.keys() & values))


class Task(NamedTuple):
    """One fit of a candidate."""

    candidate: Candidate
    fold: int  # the number of the split
    split: Split
    seed: int
    # This adds anything else that needs the model to the result, because the model is discarded
    # with the task.
    inspect: Callable[[Refit, FoldResult, Run], FoldResult] | None = None
    # Tasks of one family run the same code, so a mistake in the first of them stops the others.
    family: Hashable = None
    uses_model: bool = False  # whether the model is used afterwards, as by the user
    measures_traits: bool = False


def run_task(task: Task, fitted_steps: FittedSteps, run: Run) -> FoldResult:
    candidate, (train, test), run, start = task.candidate, task.split, run.part(), time.monotonic()
    result, values = FoldResult(task.seed, run.notes), _at(train, candidate.values, candidate.takes)
    try:
        if fitted_steps:  # Copy them, so that a change to one model does not affect others.
            values["fitted_steps"] = copies_of(fitted_steps) if task.uses_model else fitted_steps
        inputs = rows_of(candidate.inputs, train)
        fit = candidate.fit if task.uses_model else candidate.fit_to_score or candidate.fit
        model = fit_in(fit(candidate.settings, inputs, task.seed, **values))
    except Exception as error:  # the user's function may raise anything
        is_slip = isinstance(error, _SLIPS) and not isinstance(error, ValueError)
        return result.failing(error, "mistake" if is_slip else None, candidate)

    is_read = False
    try:
        refit = Refit(model, candidate, task.split, run)
        # A user's function might train on more than it is given, but a template's refit does not.
        is_known = candidate.is_template or run.documents == "new"
        reading = dataclasses.replace(run, documents="new" if is_known else "auto")
        unseen = refit.read(test, reading) if len(test) else None
        if unseen and candidate.texts is not None and unseen.has_one_phi:
            found = mean_coherence(refit.source, unseen.shared_topics(), candidate.texts, run)
            result = dataclasses.replace(result, coherence=found)
        is_read = True
        if unseen:
            unseen.terms.require_single_words()
            corpus = without_columns(refit.count_corpus(unseen.terms, run), unseen.terms.phrases)
            unseen = _without_model(checked(unseen, run))
            result = dataclasses.replace(
                result, unseen=unseen, corpus=corpus, needs_inference=is_supervised(model)
            )
            if not is_known:
                sketch = Sketch.of(unseen.batches[0].topics, corpus, task.split)
                result = dataclasses.replace(result, sketch=sketch)
        if task.measures_traits:
            aside = dataclasses.replace(run.part(), documents="auto")
            training = refit.training_with_theta(aside).batches
            traits = Traits.of(training, aside, volume_of(model, refit.source))
            result = dataclasses.replace(result, traits=traits)
        result = task.inspect(refit, result, run) if task.inspect else result
    except (InputError, UnsupportedModelError) as error:
        is_mistake = not is_read or isinstance(error, UnsupportedModelError | TopicNumberError)
        return result.failing(error, "mistake" if is_mistake else None, candidate)
    except Exception as error:
        cause: Cause | None = None if isinstance(error, MemoryError) else "bug"
        return result.failing(error, cause, candidate)
    accepted = {*refit.options, *candidate.takes, *candidate.used_options}
    return dataclasses.replace(result, accepted_options=accepted, seconds=time.monotonic() - start)


def with_top_topics(
    refit: Refit, result: FoldResult, run: Run, training: Gathered | None = None
) -> FoldResult:
    """Add the model's own top topics of its training documents, unless it has seen labels."""
    if result.needs_inference:
        return result
    assert result.corpus is not None
    training, rows = training or refit.training_with_theta(run.part()), refit.split.train
    if isinstance(refit.model, Fit):  # its author may have dropped or reordered documents
        lengths = row_sums(without_columns(training.counts, training.terms.phrases))
        if not np.array_equal(lengths, row_sums(result.corpus)[rows]):
            return dataclasses.replace(result, needs_inference=True)
    top_topics = top_topics_in(training.batches, rows, result.corpus.shape[0], run)
    return dataclasses.replace(result, top_topics=top_topics)


def checked(gathered: Gathered, run: Run) -> Gathered:
    """Validate Θ and Φ now, because restricting them to fewer terms would hide invalid values."""
    metric = RSquared()
    for batch in gathered.batches:
        if batch.theta is None:
            metric.kernel(batch.topics, run)
        else:
            metric.sums(batch, run)
    return gathered


@contextlib.contextmanager
def unless_out_of_memory(figure: str, run: Run) -> Iterator[None]:
    """Turn a lack of memory into a warning, for a metric that is not worth losing a fit over."""
    try:
        yield
    except (MemoryError, InputError):  # `require_memory` raises InputError
        run.notes.add("out-of-memory", figure=figure)


def own_copy(topics: Topics) -> Topics:
    """Copy the topics without any reference to their model, which the next fit may change."""
    terms = Terms(None, topics.terms.n_terms, topics.terms.vocabulary, topics.terms.model_name)
    terms.phrases = topics.terms.phrases
    phi = copy.deepcopy(topics.phi)
    return dataclasses.replace(topics, terms=terms, phi=phi, shown=copy_of_shown(topics))


def _without_model(gathered: Gathered) -> Gathered:
    copies = {topics: own_copy(topics) for topics in {batch.topics for batch in gathered.batches}}
    return Gathered([dataclasses.replace(b, topics=copies[b.topics]) for b in gathered.batches])


def _at(rows: Positions, values: Mapping[str, object], names: Collection[str]) -> dict[str, object]:
    return {name: rows_of(values[name], rows) for name in names}
