"""The adapter for tomotopy, and hooks that record R² while a model trains."""

from tmr2._base.errors import extra as _extra
from tmr2._base.public import publish as _publish

with _extra("tomotopy"):
    from tmr2.adapters.tomotopy._hooks import R2Callback, train
    from tmr2.adapters.tomotopy._models import ADAPTER as _ADAPTER  # noqa: F401

__all__ = ["R2Callback", "train"]
_publish(__name__)
