"""The versions of other packages, for reports and for the keys of a cache."""

import importlib.metadata
import sys


def version_of(package: str) -> str:
    """That of a package which has been imported, or nothing if it states none."""
    try:
        module = sys.modules.get(package)
        return str(getattr(module, "__version__", "") or importlib.metadata.version(package))
    except importlib.metadata.PackageNotFoundError:
        return ""
