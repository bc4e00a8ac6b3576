"""Where sums run. An engine totals any metric over any source."""
