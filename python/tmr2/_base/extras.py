"""Optional dependencies."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def extra(name: str) -> Iterator[None]:
    """Around the imports that need this extra; if one is missing, it says how to install it."""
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
