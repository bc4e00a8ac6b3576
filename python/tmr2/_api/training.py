"""Shared code of all toolkits' training callbacks: the score history and early stopping."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from typing import TypeAlias

from tmr2._api.heldout import completed
from tmr2._base.arguments import one_of, random_seed, real_number, whole_number
from tmr2._base.errors import InputError
from tmr2._base.notes import Note, emit, note_of
from tmr2._base.public import Public
from tmr2._base.run import Run
from tmr2._base.stored import State, pack, unpack
from tmr2._corpus.chunk import Chunk
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._metrics.term_folds import TermFolds
from tmr2._models.built_in import BuiltInSource

History: TypeAlias = list[tuple[int, Score]]


def mode_of(heldout: bool, predictive: bool, validation: object) -> str | None:
    """Return "heldout" or "predictive" if that keyword is set, or else None."""
    given = {"heldout": heldout, "predictive": predictive}
    modes = [name for name, is_set in given.items() if one_of(name, is_set, (True, False))]
    if len(modes) > 1:
        raise InputError(
            "heldout and predictive are different scores. Choose one for each callback."
        )
    if modes and validation is None:
        raise InputError(
            f"{modes[0]}=True needs a corpus of validation documents that are not used for "
            "training."
        )
    return modes[0] if modes else None


class Recorder(metaclass=Public):
    """Scores one model repeatedly while it trains, and reads the corpus only once."""

    def __init__(
        self,
        corpus: object,
        heldout: bool,
        predictive: bool,
        seed: int,
        threads: int | None,
        drop_empty: bool,
        tfidf: object = None,
    ) -> None:
        self.history: History = []
        mode, run = mode_of(heldout, predictive, corpus), Run.of(threads, drop_empty=drop_empty)
        self._live: _Live | None = _Live(corpus, mode, random_seed(seed), run, tfidf)

    def __getstate__(self) -> State:
        # A toolkit may pickle its callbacks with the model, and the corpus must not be saved with
        # them.
        return pack({name: value for name, value in vars(self).items() if name != "_live"})

    def __setstate__(self, state: State) -> None:
        vars(self).update(unpack(state), _live=None)

    def _follow(self, model: object, tfidf: object) -> Callable[[], BuiltInSource]:
        """Return a function that makes a source from the model's current state."""
        raise NotImplementedError

    def _watch(self, model: object) -> BuiltInSource:
        """Return the model's current source.

        The first call reads the corpus and then releases it.
        """
        live = self._live
        assert live is not None
        if live.source_now is None:
            source_now = self._follow(model, live.tfidf)
            if live.corpus is not None:
                live.chunks = list(source_now().read(live.corpus, live.run))
            live.model, live.source_now, live.corpus = model, source_now, None
        if live.model is not model:
            raise InputError(
                "an R2Callback monitors only one model. Create a new callback for each model."
            )
        return live.source_now()

    def _record(self, model: object, step: int, notes: Iterable[Note] = ()) -> float:
        if self._live is None:
            emit(note_of("callback-without-corpus"))
            return math.nan
        live, source = self._live, self._watch(model)
        run = live.run.part()
        run.notes.include(live.run.notes)  # from reading the corpus
        run.notes.include(notes)
        if live.chunks is None:
            score = RSquared().measure(source.own(run), run)
        elif live.mode == "heldout":
            halves = completed(source.unseen().pair(live.chunks, run), live.seed, run)
            score = residuals_of(halves, run).score
        elif live.mode == "predictive":
            metric = Predictive(TermFolds(seed=live.seed))
            score = metric.measure(source.unseen().pair(live.chunks, run), run)
        else:
            score = RSquared().measure(source.pair(live.chunks, run), run)
        is_first = not self.history
        self.history.append((step, score))
        # A poor first score is normal, and each warning is issued only once.
        for note in (run.notes.except_for("poor-fit") if is_first else run.notes).warnings():
            if note not in live.warned:
                live.warned.add(note)
                emit(note)
        return score.r2


@dataclasses.dataclass
class _Live:
    """The part of a `Recorder` that is never saved."""

    corpus: object
    mode: str | None
    seed: int
    run: Run
    tfidf: object
    model: object = None
    source_now: Callable[[], BuiltInSource] | None = None
    chunks: list[Chunk] | None = None
    warned: set[str] = dataclasses.field(default_factory=set)


class Plateau:
    """Detects when ``patience`` values in a row have failed to beat the best by ``min_delta``."""

    def __init__(self, patience: int | None, min_delta: float) -> None:
        self._patience = math.inf if patience is None else whole_number("patience", patience)
        self._min_delta = real_number("min_delta", min_delta, 0)
        self._best, self._waited = -math.inf, 0

    def check(self, value: float) -> None:
        """Raise `PlateauReached` on a plateau, because toolkits offer no other way to stop."""
        if value > self._best + self._min_delta:
            self._best, self._waited = value, 0
        else:
            self._waited += 1
        if self._waited >= self._patience:
            raise PlateauReached


class PlateauReached(Exception):
    """Raised to exit a toolkit's training loop."""
