"""tmr2's own fit: compared with tomotopy's Gibbs sampler, and at ten times the size."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

import tmr2
from harness import DATA, THREADS, ms, race, table
from models import bbc, untrained_tomotopy
from tmr2._base.run import Run
from tmr2._fit.own_fit import TopicTokens, fit_topics

N_ITERATIONS = 500


def corpora() -> Iterator[tuple[str, list[str]]]:
    for path in sorted((DATA / "labelled").glob("*.tsv")):
        texts = pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False)["text"]
        yield path.stem, texts.drop_duplicates().tolist()
    yield "bbc", list(dict.fromkeys(map(" ".join, bbc())))


def fitted(counts: sparse.csr_array, n_topics: int) -> TopicTokens:
    return fit_topics(counts, tuple(map(str, range(counts.shape[1]))), n_topics, 0, Run(THREADS))


def beside_gibbs() -> None:
    rows = []
    for n_topics in (20, 200):
        found = {name: _both_fits(texts, n_topics) for name, texts in corpora()}
        for name, (theirs, alone, ours, *gains) in found.items():
            times = f"{theirs:.1f} s", ms(ours), f"{theirs / ours:.0f}", f"{alone / ours:.0f}"
            rows.append([n_topics, name, *times, *map("{:.3f}".format, gains)])
        means = np.mean(list(found.values()), axis=0)[-2:]
        rows.append([n_topics, "Mean", *[""] * 4, *map("{:.3f}".format, means)])
    header = ["Topics", "Corpus", "tomotopy", "tmr2", "Ratio", "To one worker"]
    table([*header, "tomotopy's gain", "tmr2's"], rows)


def _both_fits(texts: list[str], n_topics: int) -> list[float]:
    """Time tomotopy on two workers and on one, and tmr2. Then find the gains on a fifth."""
    test = texts[::5]
    texts = [text for at, text in enumerate(texts) if at % 5]
    words = CountVectorizer(stop_words="english", min_df=3).fit(texts)
    counts, analyze = sparse.csr_array(words.transform(texts)), words.build_analyzer()
    training, unseen = (
        [[word for word in analyze(text) if word in words.vocabulary_] for text in part]
        for part in (texts, test)
    )
    seconds = {}
    for workers in (1, THREADS):
        model = untrained_tomotopy(n_topics, list(filter(None, training)))
        start = time.perf_counter()
        model.train(N_ITERATIONS, workers=workers)
        seconds[workers] = time.perf_counter() - start
    [ours], [tokens] = race(partial(fitted, counts, n_topics), rounds=5)
    terms = words.get_feature_names_out()
    own = tmr2.Fit(counts, tokens.by_document, tokens.phi(), vocabulary=terms, normalize="rows")
    gains = [tmr2.predictive_score(each, unseen, documents="new").gain for each in (model, own)]
    return [seconds[THREADS], seconds[1], ours, *gains]


def growth() -> None:
    """Time fits to documents drawn from a model of BBC, which itself has too few documents."""
    model = untrained_tomotopy(100, bbc())
    model.train(100, workers=1)
    fit, rng = tmr2.extract(model), np.random.default_rng(0)

    def drawn(n_documents: int) -> sparse.csr_array:
        theta = fit.theta[rng.integers(len(fit.theta), size=n_documents)]
        return tmr2.sample(theta, fit.phi, [100] * n_documents, seed=0)

    sizes = {
        "2,000 → 20,000 documents, 50 topics": [(2000, 50), (20_000, 50)],
        "10,000 → 100,000 documents, 50 topics": [(10_000, 50), (100_000, 50)],
        "20 → 200 topics, 10,000 documents": [(10_000, 20), (10_000, 200)],
        "100 → 1,000 topics, 10,000 documents": [(10_000, 100), (10_000, 1000)],
    }
    rows = []
    for name, pair in sizes.items():
        (small, large), _ = race(*(partial(fitted, drawn(n), k) for n, k in pair), rounds=3)
        rows.append([name, f"{ms(small)} → {ms(large)}", f"{large / small:.1f}"])
    table(["Size", "Time", "Times as long"], rows)
