"""A way to fit a model to any rows of a corpus: by a template's settings, or by a function.

A template is a model, fitted or not, that lends its settings.
"""

import contextlib
import dataclasses
import inspect
import io
import textwrap
import threading
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping
from typing import Self

from tmr2._base.errors import InputError, UnsupportedModelError, needs_corpus, refusal
from tmr2._corpus.subclasses import own_method
from tmr2._fit.batch import WholeBatch
from tmr2._fit.common_terms import TermCounts
from tmr2._models.steps import Steps

_PROCESS_STATE = threading.Lock()


@dataclasses.dataclass(frozen=True)
class Candidate:
    """A way to fit a model, with its settings and its corpus. No fit changes the user's template.

    ``fit(settings, inputs, seed, **values)`` gives a new model. It gets some rows of ``inputs``,
    and the same rows of the ``values`` that are named in ``takes``. An adapter's own values are
    always taken.
    """

    fit: Callable[..., object]
    settings: Mapping[str, object]
    corpus: object  # the documents, in a form in which the new models can be scored
    inputs: object  # the same documents, as the toolkit trains on them
    size: str | None  # the setting for the number of topics, if there is one
    is_fitted: bool = True  # whether the template is
    is_template: bool = True  # and no function
    name: Hashable = None
    # The options with a row for each document.
    values: Mapping[str, object] = dataclasses.field(default_factory=dict)
    takes: Collection[str] = ()
    used_options: Collection[str] = ()  # the user's other options that went into the settings
    of_training: Collection[str] = ()  # the settings that the model does not keep as its own
    options: Mapping[str, object] = dataclasses.field(default_factory=dict)  # for scoring
    n_cores: int = 1  # that one fit uses
    # What the comparison of a fitted template with its refits must know.
    seed: int | None = None  # the template's own, if it keeps one
    is_size_a_limit: bool = False  # so that a fit may find fewer topics
    is_of_same_toolkit: bool = True  # as the new models, so that their volumes can be compared
    remedy: str = ""  # the code of a function that fits such a model
    # The corpus in every term that a new model may have, if all such models count a term alike.
    counted: TermCounts | None = None
    # An unfitted vectorizer of scikit-learn, if the new models count `inputs` with one.
    vectorizer: object = None
    # A clustering that cannot be refitted. Its labels are kept, and `inputs` are its counts.
    clustering: WholeBatch | None = None
    texts: object = None  # in which the c_v of each fit is measured, if it is wanted

    # What a sweep must know.
    steps: Steps | None = None
    # A quicker `fit` with the same topics, for a model that is only scored.
    fit_to_score: Callable[..., object] | None = None
    other_names: Mapping[str, str] = dataclasses.field(default_factory=dict)  # of settings
    for_each_topic: Collection[str] = ()  # the settings with a value for each topic
    follow_size: Collection[str] = ()  # the priors at a default that depends on that number
    n_extra_topics: int = 0  # that a model has beyond its setting for the size

    def setting_for(self, name: str) -> str:
        """The full name of a setting. That of a step's may be given without the step."""
        name = self.other_names.get(name, name)
        if name in self.settings:
            return name
        found = [full for full in self.settings if full.rpartition("__")[2] == name]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"the setting {name!r} may mean {' or '.join(found)}. Name one.")
        raise InputError(f"the model has no setting {name!r}. It has {', '.join(self.settings)}.")

    def changed(self, name: Hashable, changes: Mapping[str, object]) -> Self:
        """Make another candidate of this name, with some settings changed."""
        size = self.size or ""
        is_resized = size in changes and changes[size] != self.settings[size]
        if is_resized and (fixed := [each for each in self.for_each_topic if each not in changes]):
            raise InputError(
                f"the model's {' and '.join(fixed)} has a value for each topic, "
                "which means nothing for another number of topics. Pass a function "
                "train(k, documents, seed) that sets it."
            )
        return dataclasses.replace(self, name=name, settings={**self.settings, **changes})


def cannot_refit(model: object, reason: str, remedy: str) -> UnsupportedModelError:
    """Make the error for a template that its settings cannot give again."""
    return refusal(model, f"{reason}, so tmr2 cannot refit it. {how_to_refit(remedy)}")


def how_to_refit(remedy: str) -> str:
    return (
        f"In its place, pass a function that fits one:\n\n{textwrap.indent(remedy, '    ')}\n\n"
        "For sweep, the function takes the value to try first, as in train(k, documents, seed)."
    )


def training_function(*lines: str, takes: Collection[str] = ()) -> str:
    """Write the function that an error suggests. Its lines make ``refit`` from ``model``."""
    body = [*lines, "# Repeat here whatever else you did to your model.", "return refit"]
    return "\n    ".join([f"def train({', '.join(['documents', 'seed', *takes])}):", *body])


def own_constructor(model: object, toolkit: str) -> str | None:
    """The reason to refuse a subclass that takes other arguments than the toolkit's class."""
    method = own_method(model, toolkit, "__init__")
    return method and f"was made by {method}, whose arguments are unknown"


def construction_of(model: object, settings: Mapping[str, object], *first: str) -> str:
    """Write the line that makes ``refit`` with those of the settings that are not defaults."""
    parameters, arguments = inspect.signature(type(model)).parameters, list(first)
    for name, value in settings.items():
        is_plain = type(value) in (int, float, bool, str, list, type(None))
        if name not in parameters or repr(value) != repr(parameters[name].default):
            arguments.append(f"{name}={value!r}" if is_plain else f"{name}=model.{name}")
    return f"refit = type(model)({', '.join(arguments)})"


def require_corpus(model: object, corpus: object) -> None:
    if corpus is None:
        raise needs_corpus(type(model).__name__)


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """Wraps the fit of a toolkit that cannot be told to be quiet.

    Threads take turns, since they share the streams, as they do any global generator.
    """
    sink = io.StringIO()
    with _PROCESS_STATE, contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        yield
