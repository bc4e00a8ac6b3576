"""Fits and scores models for `compare`, `cross_validate` and `sweep`.

A `Task` says what to do for one model. `fit_and_score` does it and touches no shared state, and
`run_tasks` runs many. What needs several models at once, such as their common vocabulary, is left
to the caller.
"""

import copy
import dataclasses
import itertools
import re
import traceback
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._corpus.forms import rereadable
from tmr2._corpus.terms import Terms
from tmr2._fit.batch import Gathered
from tmr2._metrics.r_squared import RSquared
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import Source, batches
from tmr2._selection.splits import SplittableCorpus
from tmr2._tables.rows import Positions

Name = TypeVar("Name", bound=Hashable)
Result = TypeVar("Result")

# What scoring raises because of the model. Any other error there is a fault of tmr2's own.
_FAULTS_OF_A_MODEL = InputError, UnsupportedModelError, MemoryError
# A failure's message is kept up to this length, or up to where it quotes a document.
_MOST_CHARACTERS = 300
# Lengths of a quotation, in letters and digits. A shorter match is chance, unless it is in quotes.
_PHRASE, _SHORTEST_PHRASE, _SHORTEST_QUOTED = 15, 8, 2


class Fitted(NamedTuple):
    """A model, the documents on which to score it and, if it was fitted here, its training ones."""

    model: object
    corpus: object
    training: object = None


class Training(NamedTuple):
    """A model that is still to be fitted, by ``train(documents, seed)``, to a part of a corpus."""

    train: Callable[[Any, int], object]
    corpus: SplittableCorpus
    heldout_rows: Positions
    seed: int

    def documents(self) -> object:
        return self.corpus.without(self.heldout_rows)


@dataclasses.dataclass(frozen=True)
class Task(Generic[Result]):
    """One model to score, which may first have to be fitted."""

    subject: Fitted | Training
    score: Callable[[Source, Fitted, Run], Result]
    options: Mapping[str, object]  # the model gets those that it has


@dataclasses.dataclass(frozen=True)
class Outcome(Generic[Result]):
    """A task's result, or else the error by which it failed."""

    result: Result | None
    error: Exception | None
    notes: Notes
    accepted_options: Collection[str] | None  # None if there was no model to ask


def fit_and_score(task: Task[Result], run: Run) -> Outcome[Result]:
    """Does one task. It fails if the user's function raises, or if tmr2 refuses the model."""
    subject, run, options = task.subject, run.part(), None
    if isinstance(subject, Training):
        training = subject.documents()
        try:
            model = subject.train(training, subject.seed)
        except Exception as error:  # whatever the user's function raises
            return Outcome(None, _without_locals(error), run.notes, None)
        fitted = Fitted(model, subject.corpus.take(subject.heldout_rows), training)
    else:
        fitted = subject
    try:
        options = accepted_options(fitted.model, task.options)
        source = resolve(fitted.model, options)
        if isinstance(subject, Training):
            # The documents are taken anew, since the function may have changed its own list.
            source = source.trained_on(subject.documents(), run)
        return Outcome(task.score(source, fitted, run), None, run.notes, options)
    except _FAULTS_OF_A_MODEL as error:
        return Outcome(None, _without_locals(error), run.notes, options)


def run_tasks(
    groups: Sequence[Sequence[Task[Result]]], unit: str, run: Run
) -> Iterator[list[Outcome[Result]]]:
    """The outcomes of one group of tasks after another, under one progress bar."""
    tasks = list(itertools.chain.from_iterable(groups))
    outcomes = (fit_and_score(task, run) for task in run.track(tasks, len(tasks), unit))
    for group in groups[:-1]:
        yield list(itertools.islice(outcomes, len(group)))
    yield list(outcomes)  # to their end, which completes the bar


def checked_documents(source: Source, corpus: object, run: Run) -> Gathered:
    """A corpus in memory, with Θ and Φ checked. Cutting them to common terms would hide faults."""
    gathered, metric = Gathered.of(batches(source, corpus, run), run), RSquared()
    for batch in gathered.batches:
        if batch.theta is None:
            metric.kernel(batch.topics, run)
        else:
            metric.sums(batch, run)
    return gathered


def without_model(gathered: Gathered) -> Gathered:
    """The same batches with their own copy of Φ, since the next fit may change the same object."""
    copies = {}
    for topics in {batch.topics for batch in gathered.batches}:
        terms = Terms(None, topics.terms.n_terms, topics.terms.vocabulary, topics.terms.model_name)
        copies[topics] = dataclasses.replace(topics, terms=terms, phi=copy.deepcopy(topics.phi))
    return Gathered([dataclasses.replace(b, topics=copies[b.topics]) for b in gathered.batches])


def with_corpora(
    entries: Mapping[Name, object], corpus: object, argument: str, example: str
) -> dict[Name, tuple[object, object]]:
    """Each entry with its own corpus or else the shared one, which can be read more than once."""
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(
            f'{argument} must be a mapping such as {{"lda": {example}}}, and not empty.'
        )
    shared = rereadable(corpus) if isinstance(corpus, Iterator) else corpus
    return {
        name: entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
        for name, entry in entries.items()
    }


def require_accepted(options: Collection[str], accepted: Iterable[Collection[str] | None]) -> None:
    """Refuses an option that none of the models has. A model that is missing might have it."""
    each = [options if names is None else names for names in accepted]
    if unused := set(options).difference(*each):
        raise TypeError(f"unexpected keyword {min(unused)!r}: none of the models has this option")


class Failure(NamedTuple):
    """A fit that failed, in words that a result or a page may keep."""

    fit: str  # such as "The fit with 5 topics and seed 0"
    reason: str
    error: Exception

    @classmethod
    def report(cls, fit: str, error: Exception, corpus: SplittableCorpus, run: Run) -> "Failure":
        """Adds its warning to the run."""
        reason = f"{type(error).__name__}: {before_any_quotation(str(error), corpus.texts())}"
        run.notes.warn(str(failure := cls(fit, reason, error)))
        return failure

    def __str__(self) -> str:
        return f"{self.fit} failed: {self.reason}"


def refuse_without_scores(failures: Sequence[Failure], run: Run) -> NoReturn:
    """Raises for a call in which no fit has a score."""
    why = failures[0] if failures else next(iter(run.notes), "")
    cause = failures[0].error if failures else None
    raise InputError(f"no fit gave a score on the held-out documents. {why}") from cause


def _without_locals(error: Exception) -> Exception:
    """The error without its frames' locals, which would keep the failed model in memory."""
    traceback.clear_frames(error.__traceback__)
    return error


def before_any_quotation(message: str, documents: Iterable[object]) -> str:
    """The start of a message, up to where it quotes a document or its first line ends."""
    message = message.strip()
    line = message.partition("\n")[0][:_MOST_CHARACTERS]
    starts: dict[str, int] = {}
    for word in reversed(list(re.finditer(r"""(['"]?)(\w+)""", line))):
        if word[1] and len(quoted := _letters(word[2])) >= _SHORTEST_QUOTED:
            starts[quoted] = word.start()
        if len(phrase := _letters(line[word.start() :])[:_PHRASE]) >= _SHORTEST_PHRASE:
            starts[phrase] = word.start()
    end = len(line)
    for document in documents if starts else ():
        letters = _letters(str(document))
        end = min(
            [end, *(start for text, start in starts.items() if start < end and text in letters)]
        )
    return message if end == len(message) else f"{line[:end].rstrip()} …".lstrip()


def _letters(text: str) -> str:
    """The letters and digits of a text, which it has in common with the list of its tokens."""
    return re.sub(r"[\W_]+", "", text).casefold()
