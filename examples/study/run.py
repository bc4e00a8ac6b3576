"""Runs the studies of docs/study.md that are named on the command line, or all of them."""

import sys

import comparisons
import intervals
import topics
from fits import SHARED

STUDIES = {
    "repeating": topics.repeating,
    "plain": topics.plain,
    "ap": topics.news,
    "memorising": comparisons.memorising,
    "itself": comparisons.itself,
    "bbc": comparisons.groups,
    "batches": comparisons.batches,
    "preprocessing": comparisons.preprocessing,
    "light": intervals.light,
    "heavy": intervals.heavy,
}

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        print(f"\n## {name}\n", flush=True)
        if name in ("ap", "bbc", "batches") and not SHARED.exists():
            print(f"Skipped: needs the corpora in {SHARED}.")
        else:
            STUDIES[name]()
