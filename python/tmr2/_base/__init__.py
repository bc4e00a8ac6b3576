"""What every layer needs: errors, notes, arguments, progress and the stored format."""

# The layers take the extension from here. To the import checker, which cannot see it, importing it
# looks like importing the whole package.
from tmr2 import _core as core

__all__ = ["core"]
