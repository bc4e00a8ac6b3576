"""gensim's topic models, and hooks that follow R² while an ``LdaModel`` trains."""

from tmr2._base.extras import require as _require
from tmr2._base.public import publish as _publish

_require("gensim", "gensim")

from tmr2.adapters.gensim._hooks import R2Callback, train  # noqa: E402
from tmr2.adapters.gensim._models import adapter_for as _adapter_for  # noqa: E402, F401

__all__ = ["R2Callback", "train"]
_publish(__name__)
