"""Errors, notes, argument checks, progress bars and the pickle format, which every layer uses."""

# Other layers import the extension from here. The import checker cannot see compiled modules, so it
# would read a direct import as an import of the whole package.
from tmr2 import _core as core

__all__ = ["core"]
