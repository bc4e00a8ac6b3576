"""Coherence against gensim's, and the table of many groups against the diagnosis itself."""

from functools import partial

import numpy as np
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel, LdaModel

import tmr2
from harness import THREADS, ms, race, table
from models import N_TOPICS, bbc

N_GROUPS = 10_000


def coherence() -> None:
    """Time gensim's c_v against all of tmr2's measures."""
    texts = bbc()
    words = Dictionary(texts)
    model = LdaModel(list(map(words.doc2bow, texts)), N_TOPICS, words, passes=5, random_state=0)
    lists = [[word for word, _ in model.show_topic(k, 20)] for k in range(N_TOPICS)]

    def with_gensim(topn: int) -> list[float]:
        given = {"texts": texts, "dictionary": words, "processes": THREADS}
        return CoherenceModel(topics=lists, topn=topn, **given).get_coherence_per_topic()

    def alone(topn: int) -> np.ndarray:
        top = [words[:topn] for words in lists]
        return tmr2.coherence(top, texts, topn=topn, threads=THREADS)["c_v"].to_numpy()

    def in_diagnose() -> np.ndarray:
        return tmr2.diagnose(model, texts, c_v=True, threads=THREADS).topics["c_v"].to_numpy()

    rows = []
    for topn in (10, 20):
        calls = {
            f"`CoherenceModel` on {THREADS} processes": partial(with_gensim, topn),
            "`tmr2.coherence`": partial(alone, topn),
        }
        if topn == 10:
            calls["`diagnose` with `c_v=True`"] = in_diagnose
        times, values = race(*calls.values(), rounds=5)
        for name, seconds, c_v in zip(calls, times, values, strict=True):
            difference = f"{abs(c_v - np.array(values[0])).max():.0e}"
            rows.append([str(topn), name, ms(seconds), f"{times[0] / seconds:.0f}", difference])
    table(["Words", "Call", "Time", "Ratio", "Largest difference in c_v"], rows)


def groups() -> None:
    rows = []
    for size in (2, 4, 10, 100):
        shape = {"n_documents": size * N_GROUPS, "n_terms": 5000, "n_topics": 20, "length": 40}
        diagnose = partial(tmr2.diagnose, tmr2.simulate(**shape, seed=0), threads=THREADS)
        by = partial(diagnose().by, np.arange(size * N_GROUPS) // size, threads=THREADS)
        (whole, grouped), _ = race(diagnose, by, rounds=5)
        rows.append([size, ms(whole), ms(grouped), f"{grouped / whole:.2f}"])
    table(["Documents in a group", "`diagnose`", "`by`", "Time ratio"], rows)
