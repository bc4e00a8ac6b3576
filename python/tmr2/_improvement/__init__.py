"""`improve`, which finds better topics for a model and tests that they are better."""
