"""Look up the versions of other packages, for reports and cache keys."""

import importlib.metadata
import sys
from pathlib import Path


def version_of(package: str) -> str:
    """Return the version of an imported package, or an empty string if it has none."""
    try:
        module = sys.modules.get(package)
        return str(getattr(module, "__version__", "") or importlib.metadata.version(package))
    except importlib.metadata.PackageNotFoundError:
        return ""


def is_library(module: str) -> bool:
    """Return whether a module belongs to an installed package and not to the user's own code."""
    package = module.partition(".")[0]
    if package == "tmr2" or package in sys.stdlib_module_names:
        return True
    file = Path(getattr(sys.modules.get(module), "__file__", None) or ".")
    is_installed = {"site-packages", "dist-packages"}.intersection(file.parts)
    return module != "__main__" and bool(is_installed)
