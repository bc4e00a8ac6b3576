"""Charts and the page, drawn from tables."""
