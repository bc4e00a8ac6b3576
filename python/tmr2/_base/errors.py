"""The library's exceptions and its warning."""

from tmr2._base.printable import printable


class InputError(ValueError):
    """An argument or file is malformed. The message says where, and how to mend it."""

    def __str__(self) -> str:
        return printable(super().__str__())  # it may quote a file


class VocabularyError(InputError):
    """The corpus is counted with another number of terms than the model has."""


class TrainingDocumentsError(InputError):
    """Documents that were given as unseen are the model's training documents."""


class WeightingError(InputError):
    """The model was trained on weights and is given counts, or the reverse."""


class UnsupportedModelError(TypeError):
    """The model cannot be scored. The message says why, and what to do instead."""


class ScoreWarning(UserWarning):
    """A result may not mean what it seems to. The same text is in the result's ``notes``."""


def no_documents() -> InputError:
    return InputError(
        "there are no documents to score. If the corpus is a generator, it may be used up; if "
        "drop_empty is set, every document may be empty."
    )


def refusal(model: object, reason: str) -> UnsupportedModelError:
    return UnsupportedModelError(f"this {type(model).__name__} {reason}")


def lost_name(toolkit: str, name: str, feature: str, remedy: str = "") -> UnsupportedModelError:
    """For a private name of a toolkit, which any of its releases may remove."""
    return UnsupportedModelError(
        f"this release of {toolkit} lacks {name}, which tmr2 needs {feature}. Upgrade tmr2, or "
        f"install an earlier {toolkit}. {remedy}".strip()
    )
