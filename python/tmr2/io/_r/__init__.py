"""R's saved objects, read without R. Only `objects` knows rdata, and it loads that on first use."""
