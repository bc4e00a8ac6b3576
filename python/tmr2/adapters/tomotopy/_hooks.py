"""Record R² every few iterations of a tomotopy model's training."""

import contextlib
from collections.abc import Callable
from typing import Any

from tmr2._api.training import History, Plateau, PlateauReached, Recorder
from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import UnsupportedModelError
from tmr2._models.built_in import BuiltInSource
from tmr2.adapters.tomotopy._models import follow, maker_for


@with_shared_parameters
class R2Callback(Recorder):
    """A callback that records R² while a tomotopy model trains.

    Leave tomotopy's ``show_progress`` off, because version 0.14 then drops the callback.

    Parameters
    ----------
    corpus : object, optional
        Validation documents, which are read once. By default, the training documents are scored.
    $hook_modes
    $hook_seed
    $threads
    $drop_empty

    Attributes
    ----------
    history : list of (int, Score)
        Each ``global_step`` of the model with its score.

    Examples
    --------
    >>> import tmr2
    >>> import tomotopy
    >>> model = tomotopy.LDAModel(k=2, seed=0)
    >>> for text in ["bat ball run bat ball", "vote poll seat vote poll"] * 10:
    ...     _ = model.add_doc(text.split())
    >>> hook = tmr2.adapters.tomotopy.R2Callback()
    >>> model.train(20, workers=1, callback=hook, callback_interval=10)
    >>> [step for step, score in hook.history]
    [0, 10, 20]
    """

    def __init__(
        self,
        corpus: object = None,
        *,
        heldout: bool = False,
        predictive: bool = False,
        seed: int = 0,
        threads: int | None = None,
        drop_empty: bool = False,
    ) -> None:
        super().__init__(corpus, heldout, predictive, seed, threads, drop_empty)

    def __call__(self, model: Any, step: int, total: int) -> None:
        """Score the model. tomotopy calls this at each ``callback_interval``."""
        # `step` restarts with each `train`, whose first callback repeats the last one of the
        # previous call.
        if not self.history or self.history[-1][0] != model.global_step:
            self._record(model, model.global_step)

    def _follow(self, model: object, tfidf: object) -> Callable[[], BuiltInSource]:
        _require_tomotopy(model)
        return follow(model)


@with_shared_parameters
def train(
    model: Any,
    iterations: int = 1000,
    *,
    interval: int = 10,
    validation: object = None,
    heldout: bool = False,
    predictive: bool = False,
    patience: int | None = 3,
    min_delta: float = 1e-3,
    workers: int = 0,
    seed: int = 0,
    threads: int | None = None,
    drop_empty: bool = False,
) -> History:
    """Train a tomotopy model that has its documents, record its scores, and stop on a plateau.

    Parameters
    ----------
    model : tomotopy.LDAModel
        A model of any of tomotopy's classes. It can be used or trained further afterwards.
    iterations : int, default 1000
        The maximum number of iterations.
    interval : int, default 10
        The number of iterations between two scores.
    validation : object, optional
        Documents to score instead of the training documents.
    $hook_modes
    $plateau
    workers : int, default 0
        The number of tomotopy's own workers. With 1, training is reproducible.
    $hook_seed
    $threads
    $drop_empty

    Returns
    -------
    list of (int, Score)
        Each ``global_step`` that was scored, with its score.

    Examples
    --------
    >>> import tmr2
    >>> import tomotopy
    >>> model = tomotopy.LDAModel(k=2, seed=0)
    >>> for text in ["bat ball run bat ball", "vote poll seat vote poll"] * 10:
    ...     _ = model.add_doc(text.split())
    >>> history = tmr2.adapters.tomotopy.train(model, 1000, workers=1)
    >>> history[-1][0] == model.global_step < 1000
    True
    """
    _require_tomotopy(model)
    if len(model.docs) == 0:
        raise UnsupportedModelError("this model has no documents. Add them with add_doc first.")
    plateau = Plateau(patience, min_delta)
    curve = R2Callback(
        validation,
        heldout=heldout,
        predictive=predictive,
        seed=seed,
        threads=threads,
        drop_empty=drop_empty,
    )

    def watch(model: object, step: int, total: int) -> None:
        curve(model, step, total)
        plateau.check(curve.history[-1][1])

    with contextlib.suppress(PlateauReached):
        model.train(
            whole_number("iterations", iterations, most=2**31 - 1),
            workers=whole_number("workers", workers, least=0, most=2**16),
            callback_interval=whole_number("interval", interval, most=2**31 - 1),
            callback=watch,
        )
    return curve.history


def _require_tomotopy(model: object) -> None:
    if maker_for(model) is None:
        raise UnsupportedModelError(
            f"this hook supports tomotopy models, not {type(model).__name__}."
        )
