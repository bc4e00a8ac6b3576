"""What users store, in small. Run this to add today's format to the folder `stored`.

Each pickle holds an object and, as JSON, what it showed when it was stored.
"""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import tomotopy
from gensim.models import LdaModel
from scipy import sparse
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import formulas
import noted
import tmr2

FOLDER = Path(__file__).parent / "stored"
COUNTS, THETA, PHI = formulas.random_arrays(n_documents=20, n_terms=12, n_topics=3)
COUNTS[4] = 0
TERMS = [f"term{at}" for at in range(12)]
TEXTS = [" ".join(np.repeat(TERMS, row)) for row in COUNTS]
MODULES = [
    tmr2,
    tmr2.io,
    tmr2.plot,
    *(getattr(tmr2.adapters, n) for n in ("gensim", "sklearn", "tomotopy")),
]


def fit():
    counts = pd.DataFrame(COUNTS, [f"doc{at}" for at in range(20)], TERMS).assign(unknown=1)
    return tmr2.Fit(counts, THETA, pd.DataFrame(PHI, list("abc"), TERMS), alpha=0.2)


def sweep():
    def train(k, documents, seed):
        if k > len(PHI):
            raise ValueError("too many topics")
        return tmr2.Fit(documents, formulas.infer(documents, PHI[:k], 0.1), PHI[:k])

    return tmr2.sweep(train, COUNTS, [2, 3, 4], keep_models=True)


def improvement():
    """Of a pipeline, so that its Fit keeps a way to count texts."""
    model = make_pipeline(CountVectorizer(), NMF(2, max_iter=2000, random_state=0))
    return tmr2.improve(model, TEXTS, n_topics=3, folds=2)


def changes():
    """With periods of pandas, and a new subject."""
    corpus = [text.split() for text in TEXTS] * 4 + [["flood", "rain", "river"]] * 15
    dates = ["2025-01-05"] * 60 + ["2025-02-05"] * 35
    return tmr2.monitor(tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS), corpus, dates)


def tomotopy_callback():
    model, hook = tomotopy.LDAModel(k=3, seed=0), tmr2.adapters.tomotopy.R2Callback()
    for row in COUNTS:
        model.add_doc(np.repeat(TERMS, row).tolist())
    model.train(20, workers=1, callback=hook)
    return hook


def gensim_callback():
    bags = formulas.bags(COUNTS)
    hook = tmr2.adapters.gensim.R2Callback(bags, heldout=True, label="mine")
    LdaModel(bags, 3, dict(enumerate(TERMS)), passes=2, callbacks=[hook], random_state=0)
    return hook


def search():
    lda = LatentDirichletAllocation(max_iter=5, random_state=0)
    return GridSearchCV(lda, {"n_components": [2, 3]}, scoring=tmr2.heldout_score, cv=2).fit(COUNTS)


def public_names():
    found = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}
    return {path: value for path, value in found.items() if callable(value)}


BUILDERS = {
    "fit": fit,
    "clusters": lambda: tmr2.Fit.from_clusters(np.diag(np.arange(1, 13)), np.arange(12) // 2),
    "clusters-of-texts": lambda: tmr2.Fit.from_clusters(TEXTS, THETA, vectorizer=CountVectorizer()),
    "diagnostics": lambda: tmr2.diagnose(fit()),
    "unlabelled-diagnostics": lambda: tmr2.diagnose(tmr2.Fit(COUNTS, THETA, PHI)),
    "predictive-diagnostics": lambda: tmr2.diagnose(fit(), 2 * COUNTS, predictive=True),
    "evaluation": lambda: tmr2.evaluate(tmr2.Fit.from_clusters(COUNTS, THETA.argmax(1)), folds=2),
    "labelled-diagnostics": lambda: tmr2.diagnose(fit(), labels=[*"abc" * 6, None, None]),
    "sweep": sweep,
    "improvement": improvement,
    "changes": changes,
    "tomotopy-callback": tomotopy_callback,
    "gensim-callback": gensim_callback,
    "search": search,
    "r-model": lambda: tmr2.io.read_r_model(FOLDER.parent / "files" / "r" / "LDA_VEM.rds"),
    "public-names": public_names,
}
ATTRIBUTES = {
    "Fit": ("counts", "theta", "phi", "vocabulary", "alpha"),
    "Diagnostics": (
        "score",
        "likelihood",
        "topics",
        "documents",
        "terms",
        "unknown_terms",
        "diversity",
    ),
    "Improvement": ("fit", "merges", "changes", "is_better", "gain_after", "interval", "notes"),
    "Changes": ("new_topics", "topics", "shares", "intervals", "periods", "notes"),
    "Sweep": ("table", "recommended", "notes", "models", "heldout_rows"),
    "R2Callback": ("history",),
    "GridSearchCV": ("scoring", "best_params_", "best_score_"),
}


def shown(value):
    """All that a user can see of it, as plain values."""
    if names := ATTRIBUTES.get(type(value).__name__):
        return {name: shown(getattr(value, name)) for name in names}
    if isinstance(value, tmr2.io.RModel | pd.Period):
        return repr(value)
    if isinstance(value, tmr2.Score | tmr2.Likelihood):
        return shown(value.to_dict())
    if isinstance(value, pd.DataFrame):
        return {str(name): shown(column.tolist()) for name, column in value.reset_index().items()}
    if isinstance(value, np.ndarray) or sparse.issparse(value):
        return formulas.dense(value).tolist()
    if isinstance(value, Mapping):
        return {str(name): shown(entry) for name, entry in value.items()}
    if isinstance(value, list | tuple):
        return list(map(shown, value))
    return value.__name__ if callable(value) else None if pd.isna(value) else value


def built(name):
    """The sweep has a failed fit on purpose, and the first steps of a callback may be poor."""
    with noted.ignoring("fit-failed", "poor-fit"):
        return BUILDERS[name]()


def stored(name):
    value = built(name)
    return pickle.dumps((value, json.dumps(shown(value))), protocol=5)


if __name__ == "__main__":
    folder = FOLDER / f"format-{fit().__getstate__()['version']}"
    folder.mkdir()
    for name in BUILDERS:
        (folder / f"{name}.pickle").write_bytes(stored(name))
