"""Where a model fits and where it does not: `diagnose`, its tables and its result."""
