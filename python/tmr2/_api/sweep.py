"""Chooses the number of topics by held-out R²."""

import math
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np

from tmr2._api.heldout import completed
from tmr2._base.arguments import real_number, whole_number
from tmr2._base.errors import InputError
from tmr2._base.run import Documents, Run
from tmr2._base.stored import Versioned
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of
from tmr2._data.split import split
from tmr2._metrics.coherence import coherence_of
from tmr2._metrics.likelihood import LogLikelihood
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.residuals import residuals_of
from tmr2._metrics.score import Score
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import batches, fit_of

if TYPE_CHECKING:
    from pandas import DataFrame

_MEASURES = ("r2", "heldout_r2", "standard_error", "log_likelihood", "coherence")


class Sweep(Versioned):
    """What ``sweep`` finds.

    Attributes:
        table: For each number of topics: ``r2``, ``log_likelihood`` and mean ``coherence`` on the
            training documents; ``heldout_r2`` with its ``standard_error``; the ``seed`` of the
            kept restart; and the ``error`` of a fit that failed.
        recommended: The smallest number of topics within one standard error of the best.
        notes: What else the reader should know, warnings included.
    """

    table: "DataFrame"
    recommended: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        table = (
            self.table if self.table["error"].notna().any() else self.table.drop(columns="error")
        )
        lines = [table.to_string(float_format="{:.4f}".format)]
        lines.append(f"Recommended number of topics: {self.recommended}")
        return "\n".join(lines + [f"Note: {note}" for note in self.notes])


class _Candidate(NamedTuple):
    model: object
    fit: Fit
    score: Score
    seed: int
    run: Run


def sweep(
    train: Callable[[int, Any, int], object],
    corpus: object,
    n_topics: Iterable[int],
    *,
    restarts: int = 1,
    seed: int = 0,
    heldout_share: float = 0.2,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
) -> Sweep:
    """Trains a model for each number of topics, and recommends one by held-out R².

    A fit that fails is reported in the table and by a warning, and the others go on.

    Args:
        train: ``train(k, documents, seed)`` returns a model. ``documents`` is the training part
            of the corpus: rows of a matrix, otherwise a list.
        corpus: All documents.
        n_topics: The numbers of topics to try.
        restarts: Fits for each number; the one with the best training R² is kept.
        seed: Fixes the splits. Restarts get ``seed``, ``seed + 1`` and so on.
        heldout_share: The share of documents kept from training.

    The other arguments are as for ``score``.
    """
    import pandas as pd

    run = Run.of(threads, progress, drop_empty, documents)
    seed, restarts = whole_number("seed", seed, least=0), whole_number("restarts", restarts)
    if not callable(train):
        raise InputError(f"train must be a function of k, documents and seed, not {train!r}.")
    if not np.iterable(n_topics) or not (grid := [whole_number("n_topics", k) for k in n_topics]):
        raise InputError(f"n_topics must list numbers of topics, not {reprlib.repr(n_topics)}.")
    grid = sorted(set(grid))
    training, heldout = split(corpus, real_number("heldout_share", heldout_share, 0, 1), seed, run)

    rows: dict[int, dict[str, object]] = {k: {} for k in grid}
    failures: list[Exception] = []
    attempts = [(k, seed + restart) for k in grid for restart in range(restarts)]
    best = None
    for k, fit_seed in run.track(attempts, len(attempts), "fits", lambda _: 1):
        best = None if fit_seed == seed else best
        try:
            candidate = _candidate(train(k, training, fit_seed), training, fit_seed, options, run)
            if best is None or candidate.score > best:
                rows[k].update(_measures(candidate, heldout, seed, options, run))
                best = candidate.score
        except _UnknownOptionError as error:
            raise TypeError(str(error)) from None
        except Exception as error:  # whatever the user's function raises
            failures.append(error)
            rows[k]["error"] = f"{type(error).__name__}: {error}"
            run.notes.warn(
                f"The fit with {k} topics and seed {fit_seed} failed: {rows[k]['error']}"
            )

    table = pd.DataFrame(list(rows.values()), pd.Index(grid, name="n_topics"))
    table = table.reindex(columns=[*_MEASURES, "seed", "error"]).astype({"seed": "Int64"})
    if table["heldout_r2"].isna().all():
        cause = failures[0] if failures else None
        raise InputError(f"no fit gave a held-out score. {next(iter(run.notes), '')}") from cause
    result = Sweep()
    result._set(table=table, recommended=_recommend(table, run), notes=tuple(run.notes))
    run.notes.emit()
    return result


class _UnknownOptionError(Exception):
    """A mistake in the call, which no later fit can mend."""


def _candidate(
    model: object, training: object, seed: int, options: Mapping[str, object], run: Run
) -> _Candidate:
    source = resolve(model, accepted_options(model, options))
    if unknown := set(options) - set(accepted_options(model, options)):
        raise _UnknownOptionError(f"unexpected keyword {min(unknown)!r} for this model")
    part = run.part()
    # A Fit holds the Θ of the documents that it was trained on.
    fit = fit_of(source, None if isinstance(model, Fit) else training, part)
    score = RSquared().measure(batches_of(fit, part), part)
    return _Candidate(model, fit, score, seed, part)


def _measures(
    best: _Candidate, heldout: object, seed: int, options: Mapping[str, object], run: Run
) -> dict[str, object]:
    unseen, aside = run.part(), run.part()
    unseen.documents = "auto"
    found = batches(resolve(best.model, options).unseen(), heldout, unseen)
    score = residuals_of(completed(found, seed, unseen), unseen).score
    likelihood = LogLikelihood().measure(batches_of(best.fit, aside), aside)
    coherence = coherence_of(best.fit.counts, best.fit.phi).probabilistic
    for text in best.run.notes.warnings() + unseen.notes.warnings():
        run.notes.warn(f"With {best.score.n_topics} topics: {text}")
    return {
        "r2": best.score.r2,
        "heldout_r2": score.r2,
        "standard_error": score.standard_error,
        "log_likelihood": likelihood.log_likelihood,
        "coherence": math.nan if np.isnan(coherence).all() else float(np.nanmean(coherence)),
        "seed": best.seed,
    }


def _recommend(table: "DataFrame", run: Run) -> int:
    scores = table["heldout_r2"].dropna()
    best = cast(int, scores.idxmax())
    if best == scores.index[-1]:
        run.notes.add(
            f"Held-out R² is best at {best} topics, the upper edge of the grid, so more may fit "
            "better still. That is usual for real text; weigh fit against ease of reading."
        )
    elif best == scores.index[0]:
        run.notes.add(
            f"Held-out R² is best at {best} topics, the lower edge of the grid, so fewer may do."
        )
    return int(scores.index[scores >= scores[best] - table["standard_error"][best]][0])
