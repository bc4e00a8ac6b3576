"""Optional dependencies."""

import importlib
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    """Imports an optional module, or says how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = module.partition(".")[0].replace("sklearn", "scikit-learn")
        raise ModuleNotFoundError(
            f"this needs {package}: run `pip install {package}`, or "
            f'`pip install ".[{extra}]"` in a clone of tmr2.',
            name=module,
        ) from error
