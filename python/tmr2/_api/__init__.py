"""The public functions for one model: scores, coherence, simulation and training curves."""
