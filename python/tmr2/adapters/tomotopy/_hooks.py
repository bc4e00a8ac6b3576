"""R² every few iterations of a tomotopy model's training."""

import contextlib
from collections.abc import Callable
from typing import Any

from tmr2._api.training import History, Plateau, PlateauReached, Recorder
from tmr2._base.arguments import whole_number
from tmr2._base.errors import UnsupportedModelError
from tmr2._models.built_in import BuiltInSource
from tmr2.adapters.tomotopy._models import follow, maker_for


class R2Callback(Recorder):
    """Records R² during ``model.train(n, callback=R2Callback(), callback_interval=10)``.

    Values go to ``history``, as ``(global_step, Score)``. Leave ``show_progress`` off: tomotopy
    0.14 then drops the callback.

    Args:
        corpus: Validation documents, read once; by default the model's own are scored.
        heldout: Whether to record ``heldout_score`` of ``corpus`` instead, which is also faster.
        predictive: Whether to record ``predictive_score`` of ``corpus`` instead.
        seed: Fixes the held-out split, or the folds of terms.
        threads, drop_empty: As for ``tmr2.score``.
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
        """Called by tomotopy."""
        # `step` restarts with each `train`, whose first call repeats the last of the one before.
        if not self.history or self.history[-1][0] != model.global_step:
            self._record(model, model.global_step)

    def _follow(self, model: object, tfidf: object) -> Callable[[], BuiltInSource]:
        _require_tomotopy(model)
        return follow(model)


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
    """Trains a model that has its documents, and returns ``(global_step, Score)`` along the way.

    Args:
        model: Any tomotopy model. It can be used, or trained further, afterwards.
        iterations: The most to make.
        interval: Iterations between scores.
        validation: Documents to score instead of the training ones.
        heldout, predictive: Whether to take that score of ``validation``.
        patience: Stop when this many scores in a row gain no more than ``min_delta`` on the best
            so far; ``None`` never stops early.
        workers: tomotopy's own; 1 makes training reproducible.
        seed, threads, drop_empty: As for ``R2Callback``.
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
        raise UnsupportedModelError(f"this hook serves tomotopy, not {type(model).__name__}.")
