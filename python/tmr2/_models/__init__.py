"""From models to batches. Nothing here computes a metric."""
