"""Where a model fits and where it does not: `diagnose`, its tables and its result."""

from tmr2._diagnostics.findings import diagnose

__all__ = ["diagnose"]  # pickles of format 1 name it by this package
