"""The ``tmr2`` command."""

from tmr2._cli.commands import main

__all__ = ["main"]
