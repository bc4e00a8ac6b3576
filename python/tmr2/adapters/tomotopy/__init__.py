"""tomotopy's topic models, and hooks that follow R² while one trains."""

from ..._extras import require as _require
from ..._public import publish as _publish

_require("tomotopy", "tomotopy")

from ._hooks import R2Callback, train  # noqa: E402
from ._models import adapter_for as _adapter_for  # noqa: E402, F401

__all__ = ["R2Callback", "train"]
_publish(__name__)
