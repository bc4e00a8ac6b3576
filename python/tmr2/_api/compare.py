"""Several models in one table."""

import math
from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Documents, Run
from tmr2._metrics.r_squared import RSquared, SquareSums
from tmr2._metrics.score import Score
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import batches

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
_COLUMNS = (
    "r2",
    "baseline",
    "ceiling",
    "normalized_r2",
    "n_topics",
    "n_documents",
    "n_terms",
    "n_tokens",
    "kind",
    "notes",
)


def compare(
    models: Mapping[Name, object],
    corpus: object = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
) -> "DataFrame":
    """Scores several models, from any toolkits, and returns a row for each.

    Warns if their counts differ, because their R² then measure different things; the text is also
    in the table's ``attrs["notes"]``.

    Args:
        models: From a name to a model, or to ``(model, corpus)`` for one with its own corpus.
        corpus: For the models that have none. The other arguments are as for ``score``; an
            adapter's option goes to the models that have it.
    """
    import pandas as pd

    if not isinstance(models, Mapping) or not models:
        raise InputError('models must map names to models, as in {"lda": model}, and not be empty.')
    run = Run.of(threads, progress, drop_empty, documents)
    shared = list(corpus) if isinstance(corpus, Iterator) else corpus
    entries = {
        name: entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
        for name, entry in models.items()
    }
    own_options = {name: accepted_options(model, options) for name, (model, _) in entries.items()}
    if unused := set(options).difference(*own_options.values()):
        raise TypeError(f"unexpected keyword {min(unused)!r}: none of the models has this option")

    scores: dict[Name, Score] = {}
    fingerprints = {}
    for name, (model, own_corpus) in run.track(
        entries.items(), len(entries), "models", lambda _: 1
    ):
        part = run.part()
        try:
            found = batches(resolve(model, own_options[name]), own_corpus, part)
            metric = RSquared()
            sums = metric.total(found, part)
            scores[name] = metric.finish(sums, part)
        except (InputError, UnsupportedModelError) as error:
            raise type(error)(f"{name}: {error}") from error
        fingerprints[name] = _fingerprint(sums, scores[name])
        for text in part.notes.warnings():
            run.notes.warn(f"{name}: {text}")

    first, *others = fingerprints
    if differing := [
        name for name in others if not _alike(fingerprints[first], fingerprints[name])
    ]:
        sizes = "; ".join(
            f"{name}: {scores[name].n_documents:,} documents, {scores[name].n_tokens:,.0f} tokens"
            for name in (first, *differing)
        )
        run.notes.warn(
            f"The models were scored on different counts ({sizes}), so their R² measure different "
            "things. Give them the same documents, vocabulary and stop words."
        )

    rows = [[getattr(score, column) for column in _COLUMNS] for score in scores.values()]
    table = pd.DataFrame(rows, pd.Index(scores, name="model", tupleize_cols=False), _COLUMNS)
    table.attrs["notes"] = tuple(run.notes)
    run.notes.emit()
    return table


def _fingerprint(sums: SquareSums, score: Score) -> tuple[float, ...]:
    """Sums that depend on all the counts, but not on the order of documents or terms."""
    mixed = float((sums.terms * np.sqrt(sums.weighted_terms)).sum())
    return score.n_documents, score.n_tokens, score.ss_total, sums.squared_lengths, mixed


def _alike(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return all(math.isclose(a, b, rel_tol=1e-11) for a, b in zip(first, second, strict=True))
