"""Plots of scores and diagnostics. Each takes ``ax=`` and returns the axes that it drew on."""

from tmr2._base.errors import extra as _extra
from tmr2._base.public import publish as _publish

with _extra("plot"):
    from tmr2._report.charts import comparison, documents, groups, sweep, topics, training_curve
    from tmr2._report.share_chart import shares

__all__ = ["comparison", "documents", "groups", "shares", "sweep", "topics", "training_curve"]
_publish(__name__)
