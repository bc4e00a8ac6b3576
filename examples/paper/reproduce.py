"""Redraws Figs. 1 to 7 and the appendix of Jones's paper, and prints their numbers."""

import argparse
from pathlib import Path

import numpy as np
from gensim.test.utils import datapath

import corpora
import experiments
import figures
import tmr2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus",
        nargs="?",
        type=Path,
        default=Path(datapath("lee_background.cor")),
        help="for Fig. 7: a document a line, or an NIH ExPORTER CSV; by default the Lee corpus",
    )
    parser.add_argument("--name", help="what Fig. 7 calls the corpus; by default its file name")
    parser.add_argument("--output", type=Path, default=Path("build/paper"), help="for the figures")
    parser.add_argument("--iterations", type=int, default=500, help="of Gibbs sampling")
    parser.add_argument("--seeds", type=int, default=5, help="for each point of Figs. 2 to 5")
    parser.add_argument("--corpora", type=int, default=200, help="summed in the appendix")
    options = parser.parse_args()
    real = corpora.tokenize(corpora.read_texts(options.corpus))
    options.output.mkdir(parents=True, exist_ok=True)

    drawn = {"fig1": figures.geometry(*experiments.points())}
    for number, (varied, (label, _)) in enumerate(experiments.GRIDS.items(), 2):
        table = experiments.true_models(varied, options.seeds)
        print(f"Fig. {number}\n{table.round(3)}\n", flush=True)
        drawn[f"fig{number}"] = figures.true_models(table, number, label)

    simulated = corpora.tokens_of(tmr2.simulate(seed=0))
    fitted = (6, "a simulated corpus", simulated), (7, options.name or options.corpus.name, real)
    for number, name, documents in fitted:
        table = experiments.fitted_models(documents, options.iterations)
        n_terms, median = len(set().union(*documents)), np.median(list(map(len, documents)))
        print(
            f"Fig. {number}: {name}; {len(documents)} documents, {n_terms} terms, "
            f"median length {median:g}"
        )
        print(f"{table.round(3)}\n", flush=True)
        drawn[f"fig{number}"] = figures.fitted_models(table, number, name)

    table = experiments.term_frequencies(options.corpora)
    slope = np.polyfit(np.log(table["beta"]), np.log(table["many"]), 1)[0]
    print(f"Appendix: log frequency against log β has the slope {slope:.3f}")
    drawn["appendix"] = figures.term_frequencies(table)

    for name, figure in drawn.items():
        figure.savefig(options.output / f"{name}.png", dpi=100)
    print(f"The figures are in {options.output}")


if __name__ == "__main__":
    main()
