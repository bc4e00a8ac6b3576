"""Whether readability agrees with people's ratings of topics, and fails where it should."""

import gzip
import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

import tmr2
from fits import LABELLED, QUIET, SHARED, gibbs, random_groups
from improving import prepared

THRESHOLD = 0.1


def ratings() -> None:
    rated = pd.read_csv(SHARED / "ratings" / "topics.tsv", sep="\t", quoting=3)
    with gzip.open(SHARED / "ratings" / "wikipedia.txt.gz", "rt", encoding="utf-8") as lines:
        # The raters saw ten words, so no later word may take the place of an absent one.
        table = tmr2.coherence(rated["words"].str.split().str[:10], map(str.split, lines))
    print(*table.attrs["notes"], f"{table['readability'].count()} of {len(table)} have a figure")
    parts = {"all": table} | {model: table[rated["model"] == model] for model in rated["model"]}
    by_part = {
        name: part.corrwith(rated["rating"], method="spearman") for name, part in parts.items()
    }
    print(f"Spearman with the rating:\n{pd.DataFrame(by_part).T.round(2)}")
    is_named = table["readability"] < THRESHOLD
    for band in "rating < 2", "2 <= rating < 2.5", "rating >= 2.5":
        named = is_named[rated.eval(band)]
        print(f"Named as hard to read, with {band}: {named.sum()} of {len(named)}")


def controls() -> None:
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame(pool.map(_named, LABELLED), LABELLED)
    print(f"The share of topics that are named:\n{table.round(2)}\n{table.mean().round(2)}")


def _named(name: str) -> dict[str, float]:
    warnings.simplefilter("ignore")  # Some of these models are meant to be poor.
    documents, _ = prepared(name)
    words = np.random.default_rng(0).permutation(np.concatenate(documents))
    shuffled = [
        part.tolist() for part in np.split(words, np.cumsum(list(map(len, documents)))[:-1])
    ]
    models = {
        "Gibbs": gibbs(20, documents, 0),
        "Gibbs, words shuffled": gibbs(20, shuffled, 0),
        "random groups": random_groups(20, documents, 0),
    }
    return {
        kind: (tmr2.diagnose(model, **QUIET).topics["readability"] < THRESHOLD).mean()
        for kind, model in models.items()
    }
