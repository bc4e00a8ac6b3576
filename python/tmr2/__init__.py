"""R² for topic models, with the same meaning for every toolkit.

Start with ``tmr2.evaluate(model, corpus)``.
"""

import typing as _typing

import lazy_loader as _lazy

from tmr2._api.coherence import coherence
from tmr2._api.scores import extract, heldout_score, likelihood, predictive_score, score
from tmr2._api.simulate import sample, simulate, zipf_prior
from tmr2._base import public as _public
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.notes import Note, ScoreWarning
from tmr2._base.public import _public_class  # noqa: F401 (pickles name it here)
from tmr2._core import __version__
from tmr2._diagnostics.evaluation import evaluate
from tmr2._diagnostics.findings import diagnose
from tmr2._diagnostics.result import Diagnostics
from tmr2._fit.fit import Fit
from tmr2._improvement.improve import improve
from tmr2._improvement.result import Improvement
from tmr2._metrics.general_r2 import r2
from tmr2._metrics.likelihood import Likelihood
from tmr2._metrics.score import Score
from tmr2._models.registry import register
from tmr2._monitoring.monitor import monitor
from tmr2._monitoring.result import Changes
from tmr2._selection.compare import compare
from tmr2._selection.cross_validate import cross_validate
from tmr2._selection.sweep import sweep
from tmr2._selection.sweep_result import Sweep

__all__ = [
    "Changes",
    "Diagnostics",
    "Fit",
    "Improvement",
    "InputError",
    "Likelihood",
    "Note",
    "Score",
    "ScoreWarning",
    "Sweep",
    "UnsupportedModelError",
    "__version__",
    "coherence",
    "compare",
    "cross_validate",
    "diagnose",
    "evaluate",
    "extract",
    "heldout_score",
    "improve",
    "likelihood",
    "monitor",
    "predictive_score",
    "r2",
    "register",
    "sample",
    "score",
    "simulate",
    "sweep",
    "zipf_prior",
]
_public.publish(__name__)
_public.keep_former_paths()

# These subpackages load on first use, because they are slow or need optional packages. Type
# checkers must not see `__getattr__`, or they would accept every misspelt name.
if _typing.TYPE_CHECKING:
    from tmr2 import adapters as adapters
    from tmr2 import io as io
    from tmr2 import plot as plot
else:
    __getattr__, _, _LAZY = _lazy.attach(__name__, ["adapters", "io", "plot"])

    def __dir__() -> list[str]:
        return sorted([*__all__, *_LAZY])
