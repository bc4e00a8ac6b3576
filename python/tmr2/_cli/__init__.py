"""The ``tmr2`` command."""

from tmr2._cli.running import main

__all__ = ["main"]
