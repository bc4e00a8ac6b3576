"""The public functions on one model: scores, simulation, and the curve of its training."""
