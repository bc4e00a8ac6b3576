"""R² for topic models, with one meaning for every toolkit: ``tmr2.score(model, corpus)``."""

import importlib as _importlib
import typing as _typing

from . import _public
from ._compare import compare
from ._core import __version__
from ._diagnostics import Diagnostics, diagnose
from ._errors import InputError, ScoreWarning, UnsupportedModelError
from ._extract import extract
from ._fit import Fit
from ._heldout import heldout_score
from ._likelihood import Likelihood
from ._measure import likelihood, score
from ._r2 import r2
from ._registry import register
from ._score import Score
from ._simulate import sample, simulate, zipf_prior
from ._sweep import Sweep, sweep

__all__ = [
    "Diagnostics",
    "Fit",
    "InputError",
    "Likelihood",
    "Score",
    "ScoreWarning",
    "Sweep",
    "UnsupportedModelError",
    "__version__",
    "compare",
    "diagnose",
    "extract",
    "heldout_score",
    "likelihood",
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


def __getattr__(name: str) -> _typing.Any:
    if name in ("adapters", "io", "plot"):
        return _importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
