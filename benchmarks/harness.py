"""Time contestants in turn, and print Markdown tables."""

import re
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

THREADS = 2
DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
AP = DATA / "ap"


def race(*contestants: Callable[[], Any], rounds: int = 7) -> tuple[list[float], list[Any]]:
    """Run the contestants in turn, and return each one's median seconds and last result."""
    results = [contestant() for contestant in contestants]
    seconds: list[list[float]] = [[] for _ in contestants]
    for _ in range(rounds):
        for at, contestant in enumerate(contestants):
            time.sleep(0.3)  # BLAS threads keep spinning after a call
            start = time.perf_counter()
            result = contestant()
            seconds[at].append(time.perf_counter() - start)
            results[at] = result
    return [statistics.median(times) for times in seconds], results


def megabytes(field: str) -> float:
    """Read this process's peak from Linux, because ``getrusage`` includes the parent's peak."""
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def table(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    header = list(header)
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()


def ms(seconds: float) -> str:
    return f"{seconds * 1e3:,.{1 if seconds < 0.1 else 0}f} ms"


def scipy_r2(counts: sparse.csr_array, theta: np.ndarray, phi: np.ndarray) -> float:
    """Compute R² as fast as SciPy can: by the Gram identity with BLAS, without validation."""
    n_documents, n_terms = counts.shape
    expected = theta * (counts @ np.ones(n_terms))[:, None]
    squares = counts.data @ counts.data
    cross = np.vdot(counts @ phi.T, expected)
    quadratic = np.vdot(expected.T @ expected, phi @ phi.T)
    totals = np.ones(n_documents) @ counts
    return float(1 - (squares - 2 * cross + quadratic) / (squares - totals @ totals / n_documents))
