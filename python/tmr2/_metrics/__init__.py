"""Compute metrics from batches. This package knows nothing about toolkits."""
