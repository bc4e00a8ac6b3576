"""The adapter for gensim, and hooks that record R² while an ``LdaModel`` trains."""

from tmr2._base.errors import extra as _extra
from tmr2._base.public import publish as _publish

with _extra("gensim"):
    from tmr2.adapters.gensim._hooks import R2Callback, train
    from tmr2.adapters.gensim._models import ADAPTER as _ADAPTER  # noqa: F401

__all__ = ["R2Callback", "train"]
_publish(__name__)
