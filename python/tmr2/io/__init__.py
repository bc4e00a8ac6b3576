"""Readers for counts, Θ, Φ and models in files, compressed or not. No reader unpickles anything."""

from tmr2._base.public import publish as _publish
from tmr2._models.r import RModel
from tmr2.io._readers import (
    read_counts,
    read_fit,
    read_mallet_state,
    read_phi,
    read_r_model,
    read_r_models,
    read_theta,
    read_vocabulary,
)

__all__ = [
    "RModel",
    "read_counts",
    "read_fit",
    "read_mallet_state",
    "read_phi",
    "read_r_model",
    "read_r_models",
    "read_theta",
    "read_vocabulary",
]
_publish(__name__)
