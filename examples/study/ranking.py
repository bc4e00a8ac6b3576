"""Which metric ranks models in the same order as labels that no model has seen."""

import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import tomotopy
from gensim.corpora import Dictionary
from gensim.models import LdaModel
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import normalized_mutual_info_score
from sklearn.pipeline import make_pipeline

import tmr2
from fits import LABELLED, Documents, labelled

N_SPLITS = 3
FIGURES = ["predictive_r2", "perplexity", "npmi", "c_v"]


def labels() -> None:
    tasks = [(name, seed) for name in LABELLED for seed in range(N_SPLITS)]
    with ProcessPoolExecutor() as pool:
        tables = pd.concat(dict(zip(tasks, pool.map(_judge, tasks), strict=True)))
    tables.index.names = ["corpus", "split", "model"]

    def agreement(table: pd.DataFrame) -> pd.Series:
        better_when_higher = table[FIGURES].assign(perplexity=-table["perplexity"])
        return better_when_higher.corrwith(table["nmi"], method="spearman")

    by_split = tables.groupby(["corpus", "split"], sort=False).apply(agreement)
    means = by_split.groupby("corpus", sort=False).mean()
    means.loc["mean"] = means.mean()
    print(f"Spearman with the NMI of held-out labels\n{by_split.round(2)}\n{means.round(2).T}")
    by_model = tables.groupby(["corpus", "model"], sort=False).mean()
    print(by_model.round(3).to_string())


def _judge(task: tuple[str, int]) -> pd.DataFrame:
    """Each model has a topic for each label, and all have the same terms."""
    name, seed = task
    texts, subjects = labelled(name)
    order = np.random.default_rng(seed).permutation(len(texts))
    parts = np.split(order, [round(0.7 * len(order))])
    words = CountVectorizer(stop_words="english", min_df=3).fit([texts[row] for row in parts[0]])
    analyze = words.build_analyzer()
    tokens = [[word for word in analyze(text) if word in words.vocabulary_] for text in texts]
    kept = [[row for row in rows if tokens[row]] for rows in parts]
    training, unseen = ([tokens[row] for row in rows] for rows in kept)

    warnings.simplefilter("ignore")  # some of these models are meant to be poor
    rows = {}
    for model_name, train in MODELS.items():
        model = train(len(set(subjects)), training, seed)
        own = None if isinstance(model, tmr2.Fit) else training
        fit, score = tmr2.extract(model, own), tmr2.predictive_score(model, unseen, threads=1)
        topics = tmr2.diagnose(fit, c_v=training, threads=1).topics
        # Every model places the held-out documents by the same inference.
        top_topics = tmr2.extract(fit, unseen).theta.argmax(axis=1)
        rows[model_name] = {
            "nmi": normalized_mutual_info_score(subjects[kept[1]], top_topics),
            "predictive_r2": score.r2,
            "calibration": score.calibration,
            "perplexity": _perplexity(fit, unseen),
            **topics[["npmi", "c_v"]].mean(),
        }
    return pd.DataFrame(rows).T


def _perplexity(fit: tmr2.Fit, unseen: Documents) -> float:
    """NMF and clusters give some words no probability, so each Φ gets 1% of the corpus's terms."""
    frequencies = fit.counts.sum(axis=0) / fit.counts.sum()
    phi = 0.99 * fit.phi + 0.01 * frequencies
    alpha = 0.1 if fit.alpha is None else fit.alpha  # which serves perplexity better than 0.2 / K
    smoothed = tmr2.Fit(
        fit.counts, fit.theta, phi, vocabulary=fit.vocabulary, alpha=alpha, normalize="rows"
    )
    return tmr2.likelihood(smoothed, unseen, heldout=True, threads=1).perplexity


def _gibbs(
    n_iterations: int, k: int, documents: Documents, seed: int, **settings: object
) -> object:
    model = tomotopy.LDAModel(k=k, seed=seed, **settings)
    if "alpha" in settings:
        model.optim_interval = 0
    for words in documents:
        model.add_doc(words)
    model.train(n_iterations, workers=1)
    return model


def _gensim(passes: int, k: int, documents: Documents, seed: int) -> LdaModel:
    words = Dictionary(documents)
    bags = list(map(words.doc2bow, documents))
    return LdaModel(bags, k, words, passes=passes, eval_every=None, random_state=seed)


def _nmf(is_weighted: bool, loss: str, k: int, documents: Documents, seed: int) -> object:
    solver = "cd" if loss == "frobenius" else "mu"
    model = NMF(k, init="nndsvda", solver=solver, beta_loss=loss, max_iter=400, random_state=seed)
    weighting = TfidfTransformer() if is_weighted else "passthrough"
    return make_pipeline(CountVectorizer(analyzer=list), weighting, model).fit(documents)


def _clusters(is_random: bool, k: int, documents: Documents, seed: int) -> tmr2.Fit:
    words = CountVectorizer(analyzer=list)
    counts = words.fit_transform(documents)
    groups = np.random.default_rng(seed).integers(k, size=len(documents))
    if not is_random:
        features = TfidfTransformer().fit_transform(counts)
        groups = KMeans(k, n_init=3, random_state=seed).fit_predict(features)
    return tmr2.Fit.from_clusters(counts, groups, vocabulary=words.get_feature_names_out())


MODELS: dict[str, Callable[[int, Documents, int], object]] = {
    **{f"Gibbs, {n} iterations": partial(_gibbs, n) for n in (3, 10, 50, 500)},
    "Gibbs, alpha 5": partial(_gibbs, 500, alpha=5.0),
    "Gibbs, alpha 0.01": partial(_gibbs, 500, alpha=0.01),
    "Gibbs, eta 1": partial(_gibbs, 500, eta=1.0),
    "Gibbs, IDF": partial(_gibbs, 500, tw=tomotopy.TermWeight.IDF),
    "gensim, 1 pass": partial(_gensim, 1),
    "gensim, 10 passes": partial(_gensim, 10),
    "NMF of counts": partial(_nmf, False, "frobenius"),
    "NMF of TF-IDF": partial(_nmf, True, "frobenius"),
    "NMF by KL": partial(_nmf, False, "kullback-leibler"),
    "KMeans": partial(_clusters, False),
    "random groups": partial(_clusters, True),
}
