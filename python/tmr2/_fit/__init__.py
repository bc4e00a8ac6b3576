"""Documents with their Θ and Φ: `Batch` inside the library, and `Fit` for users."""
