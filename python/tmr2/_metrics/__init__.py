"""From batches to figures. Nothing here knows a model."""
