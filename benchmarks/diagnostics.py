"""Coherence against gensim's, and the table of many groups against the diagnosis itself."""

from functools import partial

import numpy as np
from gensim.corpora import Dictionary
from gensim.models import CoherenceModel, LdaModel

import tmr2
from harness import THREADS, ms, race, table
from models import N_TOPICS, bbc
from tmr2._base.run import Run
from tmr2._corpus.forms import Texts
from tmr2._metrics.coherence import coherence_in_texts, top_terms_of
from tmr2._models.registry import resolve

N_GROUPS = 10_000


def coherence() -> None:
    """gensim works out c_v alone, and tmr2 all three measures."""
    texts = bbc()
    words = Dictionary(texts)
    model = LdaModel(list(map(words.doc2bow, texts)), N_TOPICS, words, passes=5, random_state=0)
    top_terms, terms = top_terms_of(model.get_topics()).terms, resolve(model, {}).terms

    def with_gensim() -> list[float]:
        given = {"texts": texts, "dictionary": words, "processes": THREADS}
        return CoherenceModel(topics=top_terms.tolist(), **given).get_coherence_per_topic()

    def alone() -> np.ndarray:
        sequences = terms.sequences(Texts(iter(texts)))
        return coherence_in_texts(sequences, top_terms, Run(THREADS))["c_v"]

    diagnose = partial(tmr2.diagnose, model, texts, c_v=True, threads=THREADS)
    calls = {
        f"`CoherenceModel` on {THREADS} processes": with_gensim,
        "`diagnose` with `c_v=True`": lambda: diagnose().topics["c_v"].to_numpy(),
        "Its coherences alone, from the token lists": alone,
    }
    times, values = race(*calls.values(), rounds=5)
    rows = (
        [
            name,
            ms(seconds),
            f"{times[0] / seconds:.0f}",
            f"{abs(c_v - np.array(values[0])).max():.0e}",
        ]
        for name, seconds, c_v in zip(calls, times, values, strict=True)
    )
    table(["Call", "Time", "Ratio", "Largest difference in c_v"], rows)


def groups() -> None:
    rows = []
    for size in (2, 4, 10, 100):
        shape = {"n_documents": size * N_GROUPS, "n_terms": 5000, "n_topics": 20, "length": 40}
        diagnose = partial(tmr2.diagnose, tmr2.simulate(**shape, seed=0), threads=THREADS)
        by = partial(diagnose().by, np.arange(size * N_GROUPS) // size, threads=THREADS)
        (whole, grouped), _ = race(diagnose, by, rounds=5)
        rows.append([size, ms(whole), ms(grouped), f"{grouped / whole:.2f}"])
    table(["Documents in a group", "`diagnose`", "`by`", "Time ratio"], rows)
