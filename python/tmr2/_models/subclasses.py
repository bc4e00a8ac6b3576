"""Users' subclasses of a toolkit's classes, which may transform counts in any way at all."""

from tmr2._base.notes import Notes


def own_method(instance: object, toolkit: str, *methods: str) -> str | None:
    """The first of these that comes from outside the toolkit's package, as "Class.method"."""
    for method in methods:
        owner = next((cls for cls in type(instance).__mro__ if method in vars(cls)), None)
        if owner and owner.__module__.partition(".")[0] != toolkit:
            return f"{owner.__name__}.{method}"
    return None


def warn_of(method: str, notes: Notes) -> None:
    notes.warn(
        f"{method} is not the toolkit's own. If it weights the counts, tmr2 cannot undo that, and "
        "R² is too low. Leave weighting to the toolkit's own classes, or give the class a reading "
        "with tmr2.register."
    )
