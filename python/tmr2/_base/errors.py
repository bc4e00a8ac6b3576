"""The library's exceptions, whose messages are safe to print."""

import contextlib
import re
from collections.abc import Iterator

from tmr2._base.public import Public

# This matches control characters other than tab and line feed, marks that reverse the text
# direction, and characters that XML forbids, such as half of a surrogate pair.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """Replace each character that cannot be shown with an escape such as ``\\x1b``."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


class InputError(ValueError, metaclass=Public):
    """An argument or file is malformed. The message says what is wrong and how to fix it.

    It is a `ValueError`.

    Examples
    --------
    >>> import tmr2
    >>> try:
    ...     tmr2.r2([1, 2, 3], [1, 2])
    ... except tmr2.InputError as error:
    ...     print(error)
    observed (3, 1) and predicted (2, 1) must have the same shape, and must not be empty.
    """

    def __str__(self) -> str:
        return printable(super().__str__())  # the message may quote a file


class VocabularyError(InputError):
    """The corpus and the model have different numbers of terms."""


class TrainingDocumentsError(InputError):
    """Documents that were given as unseen are the model's training documents."""


class WeightingError(InputError):
    """The model was trained on weighted counts but is given raw counts, or the reverse."""


class TopicNumberError(InputError):
    """A fit does not have the number of topics that was requested."""

    result: object = None  # the part of the sweep that had finished


class UnsupportedModelError(TypeError, metaclass=Public):
    """The model cannot be scored. The message says why, and what to do instead.

    It is a `TypeError`.

    Examples
    --------
    >>> import tmr2
    >>> try:
    ...     tmr2.score("lda.model")
    ... except tmr2.UnsupportedModelError as error:
    ...     print(str(error).partition(".")[0])
    tmr2 does not recognise str as a topic model
    """


def no_documents() -> InputError:
    return InputError(
        "there are no documents to score. If the corpus is a generator, it may already be "
        "exhausted. If drop_empty is set, every document may be empty."
    )


def needs_corpus(model_name: str) -> InputError:
    return InputError(f"this {model_name} does not keep its documents, so pass a corpus.")


@contextlib.contextmanager
def naming(name: object) -> Iterator[None]:
    """Put the name of a model before any error about it, in a call that has several models.

    If the call has only one model, ``name`` is None and errors are unchanged.
    """
    try:
        yield
    except (InputError, UnsupportedModelError) as error:
        if name is None:
            raise
        raise type(error)(f"{name}: {error}") from error


def refusal(model: object, reason: str) -> UnsupportedModelError:
    """Make the error for a model that cannot be scored. ``reason`` follows "this LdaModel"."""
    return UnsupportedModelError(f"this {type(model).__name__} {reason}")


def lost_name(toolkit: str, name: str, feature: str, remedy: str = "") -> UnsupportedModelError:
    """Make the error for a private attribute that a new release of a toolkit has removed."""
    return UnsupportedModelError(
        f"this release of {toolkit} lacks {name}, which tmr2 needs {feature}. Upgrade tmr2, or "
        f"install an earlier {toolkit}. {remedy}".strip()
    )


@contextlib.contextmanager
def extra(name: str) -> Iterator[None]:
    """Wrap the imports of an extra, so that a missing package gives installation instructions."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name is None:
            raise
        package = error.name.partition(".")[0].replace("sklearn", "scikit-learn")
        raise ModuleNotFoundError(
            f"this needs {package}: run `pip install {package}`, or "
            f'`pip install ".[{name}]"` in a clone of tmr2.',
            name=error.name,
        ) from error
