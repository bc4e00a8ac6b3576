"""Model selection: splitting a corpus, running fits, and ranking the results."""
