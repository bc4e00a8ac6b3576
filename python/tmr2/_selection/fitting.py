"""One fit, which touches no shared state: a model is trained on some documents, and scored."""

import contextlib
import copy
import dataclasses
import traceback
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Generic, Literal, NamedTuple, TypeVar

import numpy as np

from tmr2._base.errors import InputError, TopicNumberError, UnsupportedModelError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.columns import in_terms
from tmr2._corpus.forms import count_documents
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Gathered, Topics
from tmr2._fit.common_terms import CommonCounts
from tmr2._fit.fit import Fit
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.reference import MOST_TRAINING, neighbours_reference, sample_of
from tmr2._metrics.residuals import Reference
from tmr2._metrics.topics import top_topics_of
from tmr2._models.built_in import BuiltInSource
from tmr2._models.inference import MeanField
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import Source, batches
from tmr2._tables.arrays import Csr
from tmr2._tables.labels import positions
from tmr2._tables.per_document import rows_of
from tmr2._tables.rows import Positions

Result = TypeVar("Result")

# What a function raises for a slip in its code, whatever its documents are.
_SLIPS = AttributeError, ImportError, NameError, TypeError


@dataclasses.dataclass(frozen=True)
class Method:
    """A way to fit a model to any rows of a corpus: ``train(inputs, seed, **values)``."""

    train: Callable[..., object]
    documents: object  # as they are scored
    inputs: object  # the same documents, as `train` takes them
    values: Mapping[str, object]  # the options with a row for each document
    options: Mapping[str, object]  # the others. A model gets those of both kinds that it has.
    for_train: tuple[str, ...] = ()  # the values that `train` takes
    used_options: tuple[str, ...] = ()  # the options that are part of `train`
    is_template: bool = False
    n_cores: int = 1
    counted: CommonCounts | None = None  # the documents, if one count serves every fit


class Heldout(NamedTuple):
    """The held-out documents with a model's Φ, and a sample of its training ones in those terms."""

    documents: Gathered
    training: Csr | None

    def reference(
        self, metric: Predictive, run: Run, on_fewer_terms: Gathered | None = None
    ) -> Reference | None:
        """The errors of the neighbours, in the model's terms or in some of them."""
        documents = on_fewer_terms or self.documents
        terms, own = (each.batches[0].topics.terms for each in (documents, self.documents))
        folds, seed = metric.term_folds.of(terms), metric.term_folds.seed
        if (training := self.training) is None:
            run.notes.add("no-reference")
            return None
        with unless_out_of_memory("relative_gain", run):
            if own.vocabulary and terms.texts != own.texts:
                training = training[:, positions(terms.texts, own.texts)]
            return neighbours_reference(training, documents.counts, folds, seed, run)
        return None

    def agreement(self, labels: KnownLabels | None, run: Run) -> Agreement:
        """That of the documents' labels with their top topics.

        Θ is inferred from the words alone, in the same way for every model.
        """
        if labels is None:
            return Agreement()
        top_topics = np.full(len(labels.codes), -1)
        for batch in self.documents.batches:
            chunk = Chunk(batch.rows.tidy(run), batch.rows.ids)
            theta = MeanField.on(batch.topics)(chunk, run)
            top_topics[chunk.ids] = np.where(chunk.has_words, top_topics_of(theta, run), -1)
        counted = (top_topics >= 0) | (not run.drop_empty)
        return labels.at(counted).agreement(top_topics[counted], run.notes)


class Refit:
    """A model that has been fitted to some rows of a corpus."""

    def __init__(self, model: object, method: Method, rows: Positions, run: Run) -> None:
        self.model, self._method, self._rows = model, method, rows
        self.options = accepted_options(model, {**method.options, **method.values})
        # The documents are taken anew, since the function may have changed its own list.
        self._training = rows_of(method.documents, rows)
        self.source = self._resolve(rows).trained_on(self._training, run)
        self.unseen: Gathered | None = None

    def read(self, rows: Positions, run: Run) -> Gathered:
        """These documents with the model's Φ, and without a Θ."""
        source, has_values = self.source, self.options.keys() & self._method.values.keys()
        # A new source would have lost what the training documents showed, which may be Φ itself.
        if has_values and (not isinstance(source, BuiltInSource) or source.has_slices):
            source = self._resolve(rows)
        return Gathered.of(
            batches(source.unseen(), rows_of(self._method.documents, rows), run), run
        )

    def training_with_theta(self, run: Run) -> Gathered:
        # A Fit holds the Θ of the documents that it was trained on.
        corpus = None if isinstance(self.model, Fit) else self._training
        return Gathered.of(batches(self.source, corpus, run), run)

    def heldout(self, run: Run, seed: int) -> Heldout:
        """All that predictive R² and its reference need, without the model."""
        assert self.unseen is not None
        sample = self._rows[sample_of(len(self._rows), MOST_TRAINING, seed)]
        try:
            if counted := self._method.counted:
                terms = self.unseen.batches[0].topics.terms.texts
                training = Csr(in_terms(counted.counts[sample], counted.vocabulary, terms))
            else:
                unchecked = dataclasses.replace(run.part(), documents="new")
                training = self.read(sample, unchecked).counts
        except (InputError, MemoryError):  # which costs only the reference
            training = None
        return Heldout(_without_model(checked(self.unseen, run)), training)

    def _resolve(self, rows: Positions) -> Source:
        values = self._method.values
        return resolve(self.model, self.options | _at(rows, values, self.options.keys() & values))


@dataclasses.dataclass(frozen=True)
class Task(Generic[Result]):
    """One fit to all rows but the held-out ones, and what to measure of it."""

    name: Hashable  # which the tasks of one method share
    method: Method
    heldout_rows: Positions
    seed: int
    measure: Callable[[Refit, Run], Result]


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[Result]):
    """A task's result, or the error by which it failed. A task that was not run has neither."""

    result: Result | None = None
    error: Exception | None = None
    # A "mistake" in the call, or a "bug" in tmr2 or in a registered function, would recur in every
    # fit. Any other failure may be down to this one's setting, seed or documents.
    cause: Literal["mistake", "bug"] | None = None
    notes: Notes = dataclasses.field(default_factory=Notes)
    accepted_options: Collection[str] | None = None  # None if there was no model to ask


def fit_and_score(task: Task[Result], run: Run) -> Outcome[Result]:
    method, run = task.method, run.part()
    rows = np.delete(np.arange(count_documents(method.documents)), task.heldout_rows)
    values = _at(rows, method.values, method.for_train)
    try:
        model = method.train(rows_of(method.inputs, rows), task.seed, **values)
    except Exception as error:  # whatever the user's function raises
        is_slip = isinstance(error, _SLIPS) and not isinstance(error, ValueError)
        return _failed(error, "mistake" if is_slip else None)

    is_read = False
    try:
        refit = Refit(model, method, rows, run)
        if len(task.heldout_rows):
            # A user's function might train on more than it is given, but a recipe does not.
            is_known = method.is_template or run.documents == "new"
            reading = dataclasses.replace(run, documents="new" if is_known else "auto")
            refit.unseen = refit.read(task.heldout_rows, reading)
        is_read = True
        result = task.measure(refit, run)
    except (InputError, UnsupportedModelError) as error:
        is_mistake = not is_read or isinstance(error, UnsupportedModelError | TopicNumberError)
        return _failed(error, "mistake" if is_mistake else None)
    except Exception as error:
        return _failed(error, None if isinstance(error, MemoryError) else "bug")
    accepted = {*refit.options, *method.for_train, *method.used_options}
    return Outcome(result, notes=run.notes, accepted_options=accepted)


def checked(gathered: Gathered, run: Run) -> Gathered:
    """The documents, once their Θ and Φ are checked. Cutting to common terms would hide faults."""
    metric = RSquared()
    for batch in gathered.batches:
        if batch.theta is None:
            metric.kernel(batch.topics, run)
        else:
            metric.sums(batch, run)
    return gathered


@contextlib.contextmanager
def unless_out_of_memory(figure: str, run: Run) -> Iterator[None]:
    """Wraps the work for a figure that is not worth the loss of a fit."""
    try:
        yield
    except (MemoryError, InputError):  # which is how a size is refused in advance
        run.notes.add("out-of-memory", figure=figure)


def own_copy(topics: Topics) -> Topics:
    """The topics without any part of their model, which the next fit may change."""
    terms = Terms(None, topics.terms.n_terms, topics.terms.vocabulary, topics.terms.model_name)
    return dataclasses.replace(topics, terms=terms, phi=copy.deepcopy(topics.phi))


def _without_model(gathered: Gathered) -> Gathered:
    copies = {topics: own_copy(topics) for topics in {batch.topics for batch in gathered.batches}}
    return Gathered([dataclasses.replace(b, topics=copies[b.topics]) for b in gathered.batches])


def _at(rows: Positions, values: Mapping[str, object], names: Collection[str]) -> dict[str, object]:
    return {name: rows_of(values[name], rows) for name in names}


def _failed(error: Exception, cause: Literal["mistake", "bug"] | None) -> Outcome[Result]:
    traceback.clear_frames(error.__traceback__)  # whose locals would keep the model in memory
    return Outcome(error=error, cause=cause)
