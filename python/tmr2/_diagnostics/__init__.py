"""`diagnose` and `evaluate`, with their tables and their result."""

from tmr2._diagnostics.findings import diagnose

__all__ = ["diagnose"]  # pickles of format 1 look for it here
