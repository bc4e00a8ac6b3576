"""Runs the benchmarks named on the command line, or all of them."""

import sys
import warnings

from threadpoolctl import threadpool_limits

import arrays
import files
import scaling
import simulation
import spark_ml
import toolkits
import tuning
from harness import AP, THREADS

BENCHMARKS = {
    "score": arrays.score,
    "inference": toolkits.inference,
    "predictive": toolkits.predictive,
    "hooks": toolkits.hooks,
    "spark": spark_ml.beside_its_own,
    "simulation": simulation.speed,
    "partial": arrays.partial_r2,
    "scaling": scaling.growth,
    "files": files.readers,
    "tuning": tuning.gains,
}

if __name__ == "__main__":
    # Random arrays make for a negative R², and two workers for irreproducible training.
    warnings.filterwarnings("ignore", "R² is (negative|below)|The training result may differ")
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"## {name}\n")
        if name in ("inference", "predictive", "hooks", "spark") and not AP.exists():
            print(f"Skipped: needs the AP corpus in {AP}.\n")
            continue
        with threadpool_limits(THREADS):
            BENCHMARKS[name]()
