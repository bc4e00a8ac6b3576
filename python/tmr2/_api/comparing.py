"""What `compare`, `cross_validate` and `sweep` share: steps for each model, and their table."""

import itertools
import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, NoReturn, TypeVar

from tmr2._base.errors import InputError
from tmr2._base.run import Run
from tmr2._base.tables import is_dataframe
from tmr2._data.corpus import rereadable
from tmr2._data.held import Gathered
from tmr2._data.quotations import before_any_quotation
from tmr2._data.split import SplittableCorpus
from tmr2._metrics.differences import (
    ByFold,
    Difference,
    calibrated_together,
    differences,
    score_over_folds,
)
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.score import Score
from tmr2._models.source import Source, batches

if TYPE_CHECKING:
    from pandas import DataFrame

Name = TypeVar("Name", bound=Hashable)
Item = TypeVar("Item")
_COLUMNS = (
    "r2",
    "baseline",
    "gain",
    "ceiling",
    "normalized_r2",
    "n_topics",
    "n_documents",
    "n_terms",
    "n_tokens",
    "kind",
    "notes",
)


def with_corpora(
    entries: Mapping[Name, object], corpus: object, argument: str, example: str
) -> dict[Name, tuple[object, object]]:
    """Each entry with its own corpus or else the shared one, which can be read more than once."""
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(
            f'{argument} must be a mapping such as {{"lda": {example}}}, and not empty.'
        )
    shared = rereadable(corpus) if isinstance(corpus, Iterator) else corpus
    return {
        name: entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, shared)
        for name, entry in entries.items()
    }


def require_comparison(table: object, subject: str) -> None:
    if not (is_dataframe(table) and len(table) and {"r2", "baseline"} <= set(table.columns)):
        raise InputError(f"{subject} needs the table of tmr2.compare or tmr2.cross_validate.")


def require_accepted(options: Collection[str], accepted: Iterable[Collection[str]]) -> None:
    if unused := set(options).difference(*accepted):
        raise TypeError(f"unexpected keyword {min(unused)!r}: none of the models has this option")


def checked(source: Source, corpus: object, run: Run) -> Gathered:
    """Cutting Θ and Φ to common terms rescales them, which would hide their faults."""
    gathered, metric = Gathered.of(batches(source, corpus, run), run), RSquared()
    for batch in gathered.batches:
        if batch.theta is None:
            metric.kernel(batch.topics, run)
        else:
            metric.sums(batch, run)
    return gathered


def fits(
    outer: Iterable[int], inner: Collection[Item], run: Run
) -> Iterator[tuple[int, Iterator[Item]]]:
    """Two nested loops under one progress bar."""
    pairs = list(itertools.product(outer, inner))
    for key, group in itertools.groupby(run.track(pairs, len(pairs), "fits"), lambda pair: pair[0]):
        yield key, (item for _, item in group)


class Failures:
    """Keeps one fit's failure from ending the others."""

    def __init__(self, corpora: Iterable[SplittableCorpus], run: Run) -> None:
        self._corpora, self._run = set(corpora), run
        self._first: list[tuple[str, Exception]] = []

    def note(self, fit: str, error: Exception) -> str:
        """Warns, and returns the error as text that a result or a page may keep."""
        documents = (text for corpus in self._corpora for text in corpus.texts())
        text = f"{type(error).__name__}: {before_any_quotation(str(error), documents)}"
        self._run.notes.warn(warning := f"{fit} failed: {text}")
        # An error holds on to its model, so only one is kept.
        self._first = self._first or [(warning, error)]
        return text

    def refuse(self) -> NoReturn:
        """For when no fit has a score."""
        why, cause = self._first[0] if self._first else (next(iter(self._run.notes), ""), None)
        raise InputError(f"no fit gave a score on the held-out documents. {why}") from cause


def score_table(scores: Mapping[Name, Score]) -> "DataFrame":
    import pandas as pd

    rows = [[getattr(score, column) for column in _COLUMNS] for score in scores.values()]
    return pd.DataFrame(rows, pd.Index(scores, name="model", tupleize_cols=False), _COLUMNS)


def ranked_table(results: Mapping[Name, ByFold], coverage: Mapping[Name, float]) -> "DataFrame":
    """The best first. One with no result comes last, with no rank."""
    import pandas as pd

    results = {name: calibrated_together(folds) for name, folds in results.items()}
    scores = {name: score_over_folds(folds) for name, folds in results.items() if folds}
    table = score_table(scores)
    table["standard_error"] = [score.standard_error for score in scores.values()]
    table["calibration"] = [score.calibration for score in scores.values()]
    table = table.reindex(pd.Index(results, name="model", tupleize_cols=False))
    gaps = difference_columns(differences(results).values())
    table = table.assign(**gaps)
    table["coverage"] = [coverage.get(name, math.nan) for name in results]
    ranks = table["difference"].rank(method="min", ascending=False).astype("Int64")
    columns = ["rank", "r2", "standard_error", *gaps, "coverage", *_COLUMNS[1:], "calibration"]
    return table.assign(rank=ranks)[columns].sort_values("rank", kind="stable")


def difference_columns(found: Iterable[Difference]) -> dict[str, tuple[float, ...]]:
    values, _, lows, highs = zip(*found, strict=True)
    return {"difference": values, "difference_low": lows, "difference_high": highs}
