"""Whether the diagnostics find planted faults, and how reliable the scores of groups are."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

import tmr2
from fits import Documents, bbc, gibbs, lee
from topics import PLAIN

N_SEEDS = 3


def planted() -> None:
    clean = bbc()
    for k, is_seen in ((10, False), (20, False), (50, False), (50, True)):
        found = []
        for seed in range(N_SEEDS):
            documents, rows = _with_nonsense(clean, np.random.default_rng(seed))
            model = gibbs(k, documents if is_seen else clean, seed)
            table = tmr2.diagnose(
                model, documents, documents="auto" if is_seen else "new"
            ).documents
            worst = table.nsmallest(60, "gain"), table.nlargest(60, "residual")
            found.append([int(part.index.isin(rows).sum()) for part in worst])
        by_gain, by_residual = zip(*found, strict=True)
        print(f"{k} topics, trained on them: {is_seen}. Gain {by_gain}, residual {by_residual}")


def _with_nonsense(clean: Documents, rng: np.random.Generator) -> tuple[Documents, np.ndarray]:
    """Thirty documents keep their counts, but on randomly drawn terms."""
    documents, rows = list(clean), rng.choice(len(clean), 30, replace=False)
    terms = sorted({word for words in clean for word in words})
    for row in rows:
        swap = dict(zip(terms, rng.permutation(terms).tolist(), strict=True))
        documents[row] = [swap[word] for word in clean[row]]
    return documents, rows


def outliers() -> None:
    counts = CountVectorizer(analyzer=list).fit_transform(bbc())
    labels = KMeans(20, random_state=0).fit_predict(TfidfTransformer().fit_transform(counts))
    labels[np.random.default_rng(0).random(len(labels)) < 0.3] = 20
    theta = np.eye(21)[labels]
    topics = tmr2.diagnose(tmr2.Fit(counts, theta, theta.T @ counts, normalize="rows")).topics
    print(
        f"Gain of the bin: {topics['gain'][20]:.3f}. Lowest other: {topics['gain'][:20].min():.3f}"
    )


def npmi() -> None:
    documents = lee()
    topics = tmr2.diagnose(gibbs(20, documents, 0), documents, c_v=True).topics
    print(f"npmi {topics['npmi'].mean():.3f}, c_npmi {topics['c_npmi'].mean():.3f}")


def groups() -> None:
    n_documents = 200_000
    found = tmr2.diagnose(tmr2.simulate(**{**PLAIN, "n_documents": n_documents}, seed=0))
    whole = found.by(np.zeros(n_documents)).iloc[0]
    print(f"All: R² {whole['r2']:.3f}, gain {whole['gain']:.3f}")
    for size in (5, 20, 100, 500):
        table = found.by(np.minimum(np.arange(n_documents) // size, 2000)).iloc[:2000]
        covered = (table["gain_low"] <= whole["gain"]) & (whole["gain"] <= table["gain_high"])
        means = f"R² {table['r2'].mean():.3f}, gain {table['gain'].mean():.3f}"
        print(f"{len(table):,} groups of {size}: {means}, covered {covered.mean():.1%}")
