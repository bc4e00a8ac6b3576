"""Documents and vocabularies: how a corpus is counted, and what is left out of it."""
