"""gensim's topic models, and hooks that follow R² while an ``LdaModel`` trains."""

from ..._extras import require as _require
from ..._public import publish as _publish

_require("gensim", "gensim")

from ._hooks import R2Callback, train  # noqa: E402
from ._models import adapter_for as _adapter_for  # noqa: E402, F401

__all__ = ["R2Callback", "train"]
_publish(__name__)
