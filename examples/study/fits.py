"""The corpora and the ways to fit them that the studies share."""

from pathlib import Path

import numpy as np
import pandas as pd
import tomotopy
from gensim.parsing.preprocessing import STOPWORDS
from gensim.test.utils import datapath
from gensim.utils import simple_preprocess
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import tmr2

SHARED = Path(__file__).resolve().parents[3] / "shared" / "data"
LABELLED = "m10", "dblp", "bills", "tweets", "reuters8", "bbc"
Documents = list[list[str]]
# Studies run side by side, a process on each core.
QUIET = {"threads": 1, "progress": False}


def lee() -> Documents:
    texts = Path(datapath("lee_background.cor")).read_text(encoding="utf-8").splitlines()
    return [[word for word in simple_preprocess(text) if word not in STOPWORDS] for text in texts]


def bbc() -> Documents:
    lines = (SHARED / "bbc" / "documents.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines]


def labelled(name: str) -> tuple[list[str], np.ndarray]:
    if name == "bbc":
        texts, subjects = (
            (SHARED / "bbc" / file).read_text(encoding="utf-8").splitlines()
            for file in ("documents.txt", "labels.txt")
        )
        return texts, np.array(subjects)
    path = SHARED / "labelled" / f"{name}.tsv"
    table = pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False)
    return table["text"].tolist(), table["label"].to_numpy()


def ap() -> Documents:
    return tokens_of(tmr2.io.read_counts(SHARED / "ap" / "ap.ldac"))


def tokens_of(counts: sparse.csr_array) -> Documents:
    rows = counts.toarray().astype(int)
    return [np.repeat(np.arange(len(row)), row).astype(str).tolist() for row in rows]


def gibbs(
    k: int,
    documents: Documents,
    seed: int,
    min_df: int = 0,
    learns_alpha: bool = True,
    n_iterations: int = 500,
) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=k, seed=seed, min_df=min_df)
    if not learns_alpha:
        model.optim_interval = 0
    for words in documents:
        model.add_doc(words)
    model.train(n_iterations, workers=1)
    return model


def random_groups(k: int, documents: Documents, seed: int) -> tmr2.Fit:
    """A model that has learnt nothing: each topic pools the words of some random documents."""
    vectorizer = CountVectorizer(analyzer=list)
    counts = vectorizer.fit_transform(documents)
    theta = np.eye(k)[np.random.default_rng(seed).permutation(len(documents)) % k]
    terms = vectorizer.get_feature_names_out()
    return tmr2.Fit(counts, theta, theta.T @ counts, vocabulary=terms, normalize="rows")
