"""The real corpora, and the models of them that several benchmarks share."""

import itertools
from functools import cache

import numpy as np
import tomotopy
from gensim.matutils import Sparse2Corpus
from gensim.models import LdaModel
from scipy import sparse

import tmr2
from harness import AP, DATA, THREADS

N_TOPICS = 50


def bags_of(counts: sparse.csr_array) -> list[list[tuple[int, int]]]:
    documents = Sparse2Corpus(counts, documents_columns=False)
    return [[(int(term), int(count)) for term, count in bag] for bag in documents]


@cache
def ap() -> tuple[sparse.csr_array, list[list[tuple[int, int]]], dict[int, str]]:
    counts = tmr2.io.read_counts(AP / "ap.ldac").astype(np.float64)
    return counts, bags_of(counts), dict(enumerate(tmr2.io.read_vocabulary(AP / "vocabulary.txt")))


@cache
def tokens() -> list[list[str]]:
    _, bags, terms = ap()
    repeated = ((itertools.repeat(terms[term], n) for term, n in bag) for bag in bags)
    return [list(itertools.chain.from_iterable(runs)) for runs in repeated]


@cache
def bbc() -> list[list[str]]:
    lines = (DATA / "bbc" / "documents.txt").read_text(encoding="utf-8").splitlines()
    return [line.split() for line in lines]


def untrained_tomotopy(k: int, documents: list[list[str]]) -> tomotopy.LDAModel:
    model = tomotopy.LDAModel(k=k, seed=0)
    for document in documents:
        model.add_doc(document)
    return model


def train_gensim(passes: int, callbacks: list | None = None) -> LdaModel:
    _, bags, terms = ap()
    # Without eval_every=None, gensim also computes perplexity, which would make the hook look
    # cheaper.
    settings = {"passes": passes, "eval_every": None, "random_state": 0}
    return LdaModel(bags, N_TOPICS, terms, callbacks=callbacks, **settings)


@cache
def gibbs_arrays(
    k: int, learns_alpha: bool, corpus: str = "AP"
) -> tuple[sparse.csr_array, np.ndarray, np.ndarray]:
    """The counts, Θ and Φ of tomotopy's LDA, with the documents repeated 20 times."""
    model = untrained_tomotopy(k, {"AP": tokens, "BBC": bbc}[corpus]())
    model.optim_interval = 10 * learns_alpha
    model.train(300, workers=THREADS)
    fit = tmr2.extract(model)
    phi = fit.phi / fit.phi.sum(axis=1, keepdims=True, dtype=np.float64)
    return sparse.vstack([fit.counts] * 20, format="csr"), np.tile(fit.theta, (20, 1)), phi
