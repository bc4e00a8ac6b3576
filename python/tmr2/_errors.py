"""The library's exceptions and its warning."""


class InputError(ValueError):
    """An argument or file is malformed. The message says where, and how to mend it."""

    __module__ = "tmr2"


class UnsupportedModelError(TypeError):
    """The model cannot be scored. The message says why, and what to do instead."""

    __module__ = "tmr2"


class ScoreWarning(UserWarning):
    """A result may not mean what it seems to. The same text is in the result's ``notes``."""

    __module__ = "tmr2"
