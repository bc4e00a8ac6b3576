"""Runs the studies of docs/study.md that are named on the command line, or all of them."""

import sys

import comparisons
import controls
import diagnostics
import improving
import intervals
import likeness
import monitoring
import ranking
import readability
import topics
import verdicts
import vocabularies
from fits import SHARED

STUDIES = {
    "controls": controls.controls,
    "likeness": likeness.likeness,
    "labels": ranking.labels,
    "relative": verdicts.relative_gains,
    "repairs": improving.repairs,
    "merges": improving.merges,
    "repair-controls": improving.controls,
    "stability": verdicts.stability,
    "ratings": readability.ratings,
    "readability-controls": readability.controls,
    "monitoring": monitoring.withheld,
    "repeating": topics.repeating,
    "plain": topics.plain,
    "ap": topics.news,
    "memorising": comparisons.memorising,
    "itself": comparisons.itself,
    "bbc": comparisons.groups,
    "batches": comparisons.batches,
    "preprocessing": comparisons.preprocessing,
    "vocabularies": vocabularies.rules,
    "planted": diagnostics.planted,
    "outliers": diagnostics.outliers,
    "npmi": diagnostics.npmi,
    "groups": diagnostics.groups,
    "light": intervals.light,
    "heavy": intervals.heavy,
}
NEED_CORPORA = (
    "controls",
    "likeness",
    "labels",
    "relative",
    "repairs",
    "merges",
    "repair-controls",
    "stability",
    "ratings",
    "readability-controls",
    "monitoring",
    "ap",
    "bbc",
    "batches",
    "vocabularies",
    "planted",
    "outliers",
)

if __name__ == "__main__":
    for name in sys.argv[1:] or STUDIES:
        print(f"\n## {name}\n", flush=True)
        if name in NEED_CORPORA and not SHARED.exists():
            print(f"Skipped: needs the corpora in {SHARED}.")
        else:
            STUDIES[name]()
