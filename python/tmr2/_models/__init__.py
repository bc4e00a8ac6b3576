"""Turn models into batches. This package computes no metrics."""
