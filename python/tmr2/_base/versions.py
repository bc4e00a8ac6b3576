"""The versions of other packages, for reports and for the keys of a cache."""

import importlib.metadata
import sys
from pathlib import Path


def version_of(package: str) -> str:
    """That of a package which has been imported, or nothing if it states none."""
    try:
        module = sys.modules.get(package)
        return str(getattr(module, "__version__", "") or importlib.metadata.version(package))
    except importlib.metadata.PackageNotFoundError:
        return ""


def is_library(module: str) -> bool:
    """Test whether a module is installed, and so has a version. Any other is the user's."""
    package = module.partition(".")[0]
    if package == "tmr2" or package in sys.stdlib_module_names:
        return True
    file = Path(getattr(sys.modules.get(module), "__file__", None) or ".")
    is_installed = {"site-packages", "dist-packages"}.intersection(file.parts)
    return module != "__main__" and bool(is_installed)
