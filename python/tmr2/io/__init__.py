"""Readers for counts, Θ and Φ in files, gzipped or not. None of them unpickles anything."""

from .._public import publish as _publish
from ._readers import (
    read_counts,
    read_fit,
    read_mallet_state,
    read_phi,
    read_theta,
    read_vocabulary,
)

__all__ = [
    "read_counts",
    "read_fit",
    "read_mallet_state",
    "read_phi",
    "read_theta",
    "read_vocabulary",
]
_publish(__name__)
