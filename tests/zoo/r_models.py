"""Models of R's topicmodels, beside the matrices that R itself wrote of them."""

from pathlib import Path

import numpy as np
import pandas as pd

import formulas
import tmr2

from .specimen import Reading, Specimen

FOLDER = Path(__file__).parents[1] / "files" / "r"


def table(name):
    return pd.read_csv(FOLDER / f"{name}.csv", index_col=0)


def topicmodels(name):
    counts, new_counts, phi = (table(n).to_numpy() for n in ("counts", "new-counts", f"{name}-phi"))
    theta = table(f"{name}-theta").reindex(table("counts").index, fill_value=0).to_numpy()
    alpha = np.nan_to_num(table("figures").loc[name, "alpha"], nan=0.2 / len(phi))
    unseen = Reading(new_counts, new_counts, formulas.infer(new_counts, phi, alpha) @ phi)
    model = tmr2.io.read_r_model(FOLDER / f"{name}.rds")
    return Specimen(model, Reading(counts, counts, theta @ phi), unseen, "stored")


BUILDERS = {
    f"topicmodels-{name}": lambda name=name: topicmodels(name)
    for name in ("LDA_VEM", "LDA_Gibbs", "CTM_VEM")
}
