"""Arrays, their labels, and how two tables are aligned by them."""
