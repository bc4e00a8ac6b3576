"""Run the benchmarks that are named on the command line, or all of them."""

import sys
import warnings

from threadpoolctl import threadpool_limits

import arrays
import clusters
import diagnostics
import files
import own_fit
import refits
import scaling
import simulation
import spark_ml
import texts
import tmr2
import toolkits
from harness import DATA, THREADS

BENCHMARKS = {
    "inference": toolkits.inference,
    "pipeline": texts.pipelines,
    "bertopic": texts.bertopic,
    "tomotopy": toolkits.tomotopy_inference,
    "nmf": toolkits.gensim_nmf,
    "gibbs": arrays.gibbs,
    "score": arrays.shapes,
    "predictive": toolkits.predictive,
    "hooks": toolkits.hooks,
    "spark": spark_ml.beside_its_own,
    "simulation": simulation.speed,
    "diagnose": arrays.diagnose,
    "coherence": diagnostics.coherence,
    "groups": diagnostics.groups,
    "refits": refits.beside_the_fits,
    "clusters": clusters.many_clusters,
    "umap": clusters.shared_umap,
    "own-fit": own_fit.beside_gibbs,
    "own-fit-scaling": own_fit.growth,
    "scaling": scaling.growth,
    "interruption": scaling.interruption,
    "files": files.readers,
}
SELF_CONTAINED = (
    "bertopic",
    "nmf",
    "score",
    "simulation",
    "groups",
    "clusters",
    "scaling",
    "interruption",
    "files",
)

if __name__ == "__main__":
    # Random arrays give a negative R², and two workers make training irreproducible.
    warnings.simplefilter("ignore", tmr2.ScoreWarning.for_code("poor-fit"))
    warnings.filterwarnings("ignore", "The training result may differ")
    for name in sys.argv[1:] or BENCHMARKS:
        print(f"## {name}\n")
        if name not in SELF_CONTAINED and not DATA.exists():
            print(f"Skipped: needs the corpora in {DATA}.\n")
            continue
        with threadpool_limits(THREADS):
            BENCHMARKS[name]()
