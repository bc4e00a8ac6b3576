"""Summaries, charts and the HTML report, made from the tables of a result."""
