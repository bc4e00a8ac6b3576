"""Record R² after each pass of an LdaModel's training."""

import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from multiprocessing.pool import Pool
from typing import Any

from gensim import models

from tmr2._api.training import History, Plateau, PlateauReached, Recorder, mode_of
from tmr2._base.arguments import whole_number
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, UnsupportedModelError, no_documents
from tmr2._base.notes import Notes, emit, note_of
from tmr2._base.run import Run
from tmr2._corpus.forms import Bags, parse
from tmr2._models.built_in import BuiltInSource
from tmr2.adapters.gensim._plain import lda_in_training
from tmr2.adapters.gensim._weighting import bags_of


@with_shared_parameters
class R2Callback(Recorder):
    """A callback that records R² after each pass of an ``LdaModel``'s training.

    gensim runs callbacks before a pending update. So with ``update_every=0`` each value is a whole
    pass behind, and above 1 it can be a few chunks behind. The score's notes then say so. `train`
    has no such lag. A saved model keeps the history but not the corpus.

    Parameters
    ----------
    corpus : object
        The training documents, or validation documents. They are read once.
    $hook_modes
    label : str, optional
        The key of the values in ``model.metrics``. The default is ``"r2"``, ``"heldout_r2"`` or
        ``"predictive_r2"``.
    $hook_seed
    $threads
    $drop_empty
    tfidf : object, optional
        The fitted weighting that the model is trained on, if ``corpus`` has raw counts. ``False``
        declares that the model is trained on unweighted counts.

    Attributes
    ----------
    history : list of (int, Score)
        Each pass with its score.

    Examples
    --------
    >>> import tmr2
    >>> from gensim.matutils import Sparse2Corpus
    >>> from gensim.models import LdaModel
    >>> counts = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, alpha=0.1, seed=0).counts
    >>> bags = list(Sparse2Corpus(counts, documents_columns=False))
    >>> hook = tmr2.adapters.gensim.R2Callback(bags)
    >>> model = LdaModel(bags, num_topics=3, passes=3, callbacks=[hook], random_state=0)
    >>> [step for step, score in hook.history], len(model.metrics["r2"])
    ([1, 2, 3], 3)
    """

    # gensim reads this; "shell" logs each value.
    logger: str | None = None

    def __init__(
        self,
        corpus: object,
        *,
        heldout: bool = False,
        predictive: bool = False,
        label: str | None = None,
        seed: int = 0,
        threads: int | None = None,
        drop_empty: bool = False,
        tfidf: object = None,
    ) -> None:
        if corpus is None:
            raise InputError(
                "R2Callback needs a corpus, because gensim's models do not keep their documents."
            )
        super().__init__(corpus, heldout, predictive, seed, threads, drop_empty, tfidf)
        mode = mode_of(heldout, predictive, corpus)
        self._label = str(label or (f"{mode}_r2" if mode else "r2"))

    def __str__(self) -> str:
        return self._label

    def get_value(self, *, model: Any, **_: object) -> float:
        """Score the model. gensim calls this after each pass."""
        if not self.history and [str(hook) for hook in model.callbacks or ()].count(str(self)) > 1:
            emit(note_of("callbacks-share-label", label=self._label))
        lag = Notes()
        if not model.update_every or model.update_every > 1:
            lag.add("lagging-callback", update="online" if model.update_every else "batch")
        return self._record(model, len(self.history) + 1, lag)

    def _follow(self, model: object, tfidf: object) -> Callable[[], BuiltInSource]:
        return partial(_source_in_training, model, tfidf)


@with_shared_parameters
def train(
    model: Any,
    corpus: object,
    *,
    passes: int | None = None,
    validation: object = None,
    heldout: bool = False,
    predictive: bool = False,
    patience: int | None = 3,
    min_delta: float = 1e-3,
    seed: int = 0,
    threads: int | None = None,
    drop_empty: bool = False,
    tfidf: object = None,
) -> History:
    """Train an ``LdaModel`` or ``LdaMulticore``, score each pass, and stop on a plateau.

    The model ends in the state that ``model.update(corpus)`` would give after the same number of
    passes.

    Parameters
    ----------
    model : gensim.models.LdaModel
        A model that was built with ``id2word`` and no corpus, or a model that is already trained.
    corpus : object
        The training documents.
    passes : int, optional
        The maximum number of passes. The default is the model's own ``passes``.
    validation : object, optional
        Documents to score instead of the training documents.
    $hook_modes
    $plateau
    $hook_seed
    $threads
    $drop_empty
    tfidf : object, optional
        The fitted weighting that the model is trained on, if ``validation`` has raw counts.
        ``False`` declares that the model is trained on unweighted counts.

    Returns
    -------
    list of (int, Score)
        Each pass with its score.

    Examples
    --------
    >>> import tmr2
    >>> from gensim.models import LdaModel
    >>> counts = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, alpha=0.1, seed=0).counts
    >>> model = LdaModel(num_topics=3, id2word=dict(enumerate(range(100))), random_state=0)
    >>> history = tmr2.adapters.gensim.train(model, counts, passes=100)
    >>> len(history) < 100, history[-1][1] > history[0][1]
    (True, True)
    """
    source = _source_in_training(model, tfidf=False)  # it trains on any values
    plateau = Plateau(patience, min_delta)
    passes = whole_number("passes", model.passes if passes is None else passes)
    mode_of(heldout, predictive, validation)  # checks that there is validation data
    bags, n_documents = _as_bags(corpus, source, Run.of(threads))
    watched = bags if validation is None else validation
    curve = R2Callback(
        watched,
        heldout=heldout,
        predictive=predictive,
        seed=seed,
        threads=threads,
        drop_empty=drop_empty,
        tfidf=tfidf,
    )
    curve._watch(model)  # rejects invalid documents before the model changes

    def record() -> float:
        return curve._record(model, len(curve.history) + 1)

    own_passes, model.passes = model.passes, passes
    try:
        model.update(_BetweenPasses(bags, n_documents, lambda: plateau.check(record())))
    except BaseException as stop:
        _end_workers(stop)
        if not isinstance(stop, PlateauReached):
            raise
    else:
        record()
    finally:
        model.passes = own_passes
    return curve.history


class _BetweenPasses:
    """A corpus that calls a function between passes, when no update is pending.

    Calling ``update`` once per pass instead would change the learning rate, and so the model.
    """

    def __init__(self, bags: Iterable[object], n_documents: int, act: Callable[[], None]) -> None:
        self._bags, self._n_documents, self._act = bags, n_documents, act
        self._has_begun = False

    def __len__(self) -> int:
        return self._n_documents

    def __iter__(self) -> Iterator[object]:
        if self._has_begun:
            self._act()
        self._has_begun = True
        return iter(self._bags)


def _source_in_training(model: object, tfidf: object) -> BuiltInSource:
    if not isinstance(model, models.LdaModel) or isinstance(model, models.AuthorTopicModel):
        raise UnsupportedModelError(
            f"the training hooks support LdaModel and LdaMulticore, not {type(model).__name__}. "
            "Train it with gensim, then call tmr2.score."
        )
    return lda_in_training(model, tfidf=tfidf)


def _as_bags(corpus: Any, source: BuiltInSource, run: Run) -> tuple[Iterable[object], int]:
    """Return rereadable bags of words and their number, validated before training starts."""
    if not isinstance(corpus, Iterator) and isinstance(parse(corpus).form, Bags):
        n_documents = sum(map(len, source.read(corpus, run)))
    else:
        corpus = [bag for chunk in source.read(corpus, run) for bag in bags_of(chunk.counts)]
        n_documents = len(corpus)
    if n_documents == 0:
        raise no_documents()
    return corpus, n_documents


def _end_workers(stop: BaseException) -> None:
    """Terminate LdaMulticore's processes, which it leaves running after an exception."""
    for frame, _ in traceback.walk_tb(stop.__traceback__):
        if frame.f_code is models.LdaMulticore.update.__code__:
            for value in frame.f_locals.values():
                if isinstance(value, Pool):
                    value.terminate()
