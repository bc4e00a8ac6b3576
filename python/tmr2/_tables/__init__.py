"""Arrays, their labels, and the alignment of two tables by label."""
