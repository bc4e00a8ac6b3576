"""Read R's saved objects without R."""
