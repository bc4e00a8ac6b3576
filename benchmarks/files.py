"""The file readers, compared with the libraries' own readers."""

import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.io

import tmr2
from harness import ms, race, table


def readers() -> None:
    header = "File", "Size", "Against", "Theirs", "tmr2", "Time ratio", "Peak memory over size"
    with tempfile.TemporaryDirectory() as folder:
        table(header, _rows(Path(folder)))


def _rows(folder: Path) -> Iterator[tuple[str, ...]]:
    fit = tmr2.simulate(seed=0)
    long = tmr2.simulate(n_documents=48_000, n_topics=20, alpha=1, length=50, seed=0)
    counts, theta, entries = folder / "counts.csv", folder / "theta.csv", folder / "counts.mtx"
    _labelled(fit.counts.toarray(), "doc", "term").to_csv(counts)
    _labelled(long.theta, "doc", "topic").to_csv(theta)
    scipy.io.mmwrite(entries, long.counts)

    def pandas(path: Path) -> object:
        return pd.read_csv(path, index_col=0)

    yield _row("Counts as CSV", counts, tmr2.io.read_counts, "pandas.read_csv", pandas)
    yield _row("Θ as CSV", theta, tmr2.io.read_theta, "pandas.read_csv", pandas)
    yield _row("Matrix Market", entries, tmr2.io.read_counts, "scipy.io.mmread", scipy.io.mmread)


def _labelled(values: np.ndarray, row: str, column: str) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix(row, axis=0).add_prefix(column)


def _row(name: str, path: Path, ours: Callable, rival: str, theirs: Callable) -> tuple[str, ...]:
    (their_time, our_time), _ = race(lambda: theirs(path), lambda: ours(path))
    size = path.stat().st_size
    tracemalloc.start()
    ours(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    ratios = f"{our_time / their_time:.1f}", f"{peak / size:.1f}"
    return name, f"{size / 1e6:.0f} MB", f"`{rival}`", ms(their_time), ms(our_time), *ratios
