"""How to fit a model to any rows of a corpus, from a template's settings or with a function.

A template is a model, fitted or not, whose settings are reused for new fits.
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
    """A way to fit a model, with its settings and corpus. Fitting never changes the user's model.

    ``fit(settings, inputs, seed, **values)`` returns a new model. It receives some rows of
    ``inputs``, and the same rows of the ``values`` that are named in ``takes``. Values that an
    adapter supplies are always passed.
    """

    fit: Callable[..., object]
    settings: Mapping[str, object]
    corpus: object  # the documents, in a form in which the new models can be scored
    inputs: object  # the same documents, in the toolkit's training format
    size: str | None  # the name of the setting for the number of topics, if any
    is_fitted: bool = True  # whether the template is fitted
    is_template: bool = True  # False for a user's function
    name: Hashable = None
    # These options have a row for each document.
    values: Mapping[str, object] = dataclasses.field(default_factory=dict)
    takes: Collection[str] = ()
    used_options: Collection[str] = ()  # other options that became settings
    of_training: Collection[str] = ()  # training settings that the model does not record
    options: Mapping[str, object] = dataclasses.field(default_factory=dict)  # for scoring
    n_cores: int = 1  # cores used by one fit
    # These fields are for comparing a fitted template with its refits.
    seed: int | None = None  # the template's seed, if it records one
    is_size_a_limit: bool = False  # whether a fit may find fewer topics
    is_of_same_toolkit: bool = True  # if so, volumes can be compared with the refits
    remedy: str = ""  # the source code of a function that fits such a model
    # This is the corpus in every term that a refit may have, if all refits count a term the same
    # way.
    counted: TermCounts | None = None
    # This is an unfitted scikit-learn vectorizer, if the refits count `inputs` with one.
    vectorizer: object = None
    # This is a clustering that cannot be refitted. Its labels are kept, and `inputs` are its
    # counts.
    clustering: WholeBatch | None = None
    texts: object = None  # the texts for c_v, if it was requested

    # The remaining fields are for `sweep`.
    steps: Steps | None = None
    # This is a faster `fit` that gives the same topics, for a model that is only scored.
    fit_to_score: Callable[..., object] | None = None
    other_names: Mapping[str, str] = dataclasses.field(default_factory=dict)  # setting aliases
    for_each_topic: Collection[str] = ()  # settings with one value per topic
    follow_size: Collection[str] = ()  # priors whose default depends on the number of topics
    n_extra_topics: int = 0  # topics that a model has in addition to its size setting

    def setting_for(self, name: str) -> str:
        """Return the full name of a setting. A pipeline step's prefix may be omitted."""
        name = self.other_names.get(name, name)
        if name in self.settings:
            return name
        found = [full for full in self.settings if full.rpartition("__")[2] == name]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"the setting {name!r} may mean {' or '.join(found)}. Use one of these full names."
            )
        raise InputError(f"the model has no setting {name!r}. It has {', '.join(self.settings)}.")

    def changed(self, name: Hashable, changes: Mapping[str, object]) -> Self:
        """Copy the candidate with a new name and some changed settings."""
        size = self.size or ""
        is_resized = size in changes and changes[size] != self.settings[size]
        if is_resized and (fixed := [each for each in self.for_each_topic if each not in changes]):
            raise InputError(
                f"the model's {' and '.join(fixed)} has a value for each topic, so it cannot be "
                "reused with a different number of topics. Pass a function train(k, documents, "
                "seed) that sets it."
            )
        return dataclasses.replace(self, name=name, settings={**self.settings, **changes})


def cannot_refit(model: object, reason: str, remedy: str) -> UnsupportedModelError:
    """Make the error for a model that cannot be reproduced from its settings."""
    return refusal(model, f"{reason}, so tmr2 cannot refit it. {how_to_refit(remedy)}")


def how_to_refit(remedy: str) -> str:
    return (
        "Instead of the model, pass a function that fits "
        f"one:\n\n{textwrap.indent(remedy, '    ')}\n\nFor sweep, the function's first argument "
        "is the value to try, as in train(k, documents, seed)."
    )


def training_function(*lines: str, takes: Collection[str] = ()) -> str:
    """Write the code of the function that an error suggests. Its lines build ``refit``."""
    body = [*lines, "# Repeat here whatever else you did to your model.", "return refit"]
    return "\n    ".join([f"def train({', '.join(['documents', 'seed', *takes])}):", *body])


def own_constructor(model: object, toolkit: str) -> str | None:
    """Return why a subclass with its own constructor cannot be refitted, or None."""
    method = own_method(model, toolkit, "__init__")
    return method and f"was made by {method}, whose arguments are unknown"


def construction_of(model: object, settings: Mapping[str, object], *first: str) -> str:
    """Write the line of code that constructs ``refit`` with the non-default settings."""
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
    """Capture the output of a toolkit that has no quiet mode.

    Threads take turns, because they share the output streams and any global random generator.
    """
    sink = io.StringIO()
    with _PROCESS_STATE, contextlib.redirect_stdout(sink), contextlib.redirect_stderr(sink):
        yield
