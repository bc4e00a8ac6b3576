"""Runs the studies of docs/study.md that are named on the command line, or all of them."""

import sys

import comparisons
import diagnostics
import intervals
import ranking
import topics
from fits import SHARED

STUDIES = {
    "labels": ranking.labels,
    "repeating": topics.repeating,
    "plain": topics.plain,
    "ap": topics.news,
    "memorising": comparisons.memorising,
    "itself": comparisons.itself,
    "bbc": comparisons.groups,
    "batches": comparisons.batches,
    "preprocessing": comparisons.preprocessing,
    "planted": diagnostics.planted,
    "outliers": diagnostics.outliers,
    "npmi": diagnostics.npmi,
    "groups": diagnostics.groups,
    "light": intervals.light,
    "heavy": intervals.heavy,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        print(f"\n## {name}\n", flush=True)
        if (
            name in ("labels", "ap", "bbc", "batches", "planted", "outliers")
            and not SHARED.exists()
        ):
            print(f"Skipped: needs the corpora in {SHARED}.")
        else:
            STUDIES[name]()
