"""Choosing between models: splits of a corpus, the runner of fits, and the rankings."""
