"""Documents and vocabularies: how a corpus is counted, and which tokens are left out."""
