"""`monitor` and its result: which topics changed in the last period, and which subjects are new."""
