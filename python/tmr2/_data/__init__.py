"""Containers: a corpus, its labels, batches and `Fit`."""
