"""The adapter for topica's topic models."""

from tmr2._base.errors import extra as _extra

with _extra("topica"):
    from tmr2.adapters.topica._models import ADAPTER as _ADAPTER  # noqa: F401

__all__: list[str] = []
