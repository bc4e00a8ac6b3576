"""Whether `monitor` finds a subject that was withheld from the model, and its false alarms."""

import warnings
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer

import tmr2
from fits import LABELLED, QUIET, Documents, labelled
from improving import MODELS

N_RUNS, SMALL = 12, 200


def _clusters(k: int, documents: Documents, seed: int) -> tmr2.Fit:
    weights = TfidfVectorizer(analyzer=list).fit_transform(documents)
    return tmr2.Fit.from_clusters(documents, KMeans(2 * k, random_state=seed).fit_predict(weights))


TRAINERS = {name: MODELS[name] for name in ("gensim", "NMF", "Gibbs")} | {"k-means": _clusters}


def withheld() -> None:
    tasks = [(name, seed) for name in LABELLED for seed in range(N_RUNS)]
    with ProcessPoolExecutor() as pool:
        table = pd.DataFrame([row for rows in pool.map(_run, tasks) for row in rows])
    main = table[table["period"] == "quarter"]
    print(f"{len(main)} runs of each kind")
    for rows, by in (table, "period"), (main, "corpus"), (main, "model"), (main, "earlier"):
        print(rows.groupby(by, sort=False).mean(numeric_only=True).round(3).to_string(), end="\n\n")


def _run(task: tuple[str, int]) -> list[dict[str, object]]:
    """Train on half of the other documents. The last period and an earlier one get a quarter."""
    warnings.simplefilter("ignore")  # Some of these models are meant to be poor.
    name, seed = task
    (texts, subjects), rng = labelled(name), np.random.default_rng(seed)
    documents = list(map(CountVectorizer(stop_words="english").build_analyzer(), texts))
    sizes = pd.Series(subjects).value_counts()
    label = rng.choice(sizes.index[40 * sizes >= len(subjects) - sizes])
    own = rng.permutation(np.flatnonzero(subjects == label))
    others = rng.permutation([at for at in np.flatnonzero(subjects != label) if documents[at]])
    last, unseen, *halves = np.array_split(others, 4)
    training, k = np.concatenate(halves), int(np.clip(len(sizes), 10, 50))
    model_name = list(TRAINERS)[seed % len(TRAINERS)]
    model = TRAINERS[model_name](k, [documents[at] for at in training], seed)
    commonest = pd.Series(subjects[unseen]).value_counts().index[0]

    def monitor(earlier: np.ndarray, now: np.ndarray) -> tuple[tmr2.Changes, np.ndarray]:
        rows = np.concatenate([earlier, now])
        periods = np.repeat([1, 2], [len(earlier), len(now)])
        corpus = [documents[at] for at in rows]
        return tmr2.monitor(model, corpus, periods, seed=seed, **QUIET), subjects[rows]

    results = []
    for period, usual in ("quarter", last), (f"{SMALL} documents", last[:SMALL]):
        tenth = len(usual) // 10
        known = unseen[subjects[unseen] == commonest][:tenth]
        for source, earlier in ("training", training), ("unseen", unseen):
            found, of_rows = monitor(earlier, np.concatenate([own[:tenth], usual[tenth:]]))
            typical = found.new_topics["typical_documents"]
            n_hits = int((of_rows[typical[0]] == label).sum()) if len(typical) else 0
            is_named = len(typical) > 0 and 2 * n_hits >= len(typical[0])
            calm = monitor(earlier, usual)[0]
            has_shift = (calm.topics["change"] != "steady").any()
            with_more = np.concatenate([known, usual[len(known) :]])
            grown = monitor(np.setdiff1d(earlier, known), with_more)[0]
            results.append(
                {
                    "corpus": name,
                    "model": model_name,
                    "period": period,
                    "earlier": source,
                    "size": len(usual),
                    "named": is_named,
                    "of_20_if_named": n_hits if is_named else np.nan,
                    "of_20_in_all": n_hits,
                    "share_before": found.new_topics["share_before"][0] if is_named else np.nan,
                    "share_now": found.new_topics["share_now"][0] if is_named else np.nan,
                    "false_new": len(calm.new_topics) > 0,
                    "false_shift": has_shift,
                    "false_any": has_shift or len(calm.new_topics) > 0,
                    "known_rose": (grown.topics["change"] == "rose").any(),
                    "known_as_new": len(grown.new_topics) > 0,
                }
            )
    return results
