"""`improve`: better topics for a model, with the test that shows them to be better."""
