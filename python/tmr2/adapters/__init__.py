"""One module for each toolkit, with its adapter and training hooks. Each loads on first use."""

import typing as _typing

import lazy_loader as _lazy

from tmr2._models.registry import TOOLKITS as _TOOLKITS

if _typing.TYPE_CHECKING:
    from tmr2.adapters import bertopic as bertopic
    from tmr2.adapters import fastopic as fastopic
    from tmr2.adapters import gensim as gensim
    from tmr2.adapters import lda as lda
    from tmr2.adapters import pyspark as pyspark
    from tmr2.adapters import sklearn as sklearn
    from tmr2.adapters import tomotopy as tomotopy
    from tmr2.adapters import topica as topica
    from tmr2.adapters import turftopic as turftopic
else:
    __getattr__, __dir__, _ = _lazy.attach(__name__, _TOOLKITS)
