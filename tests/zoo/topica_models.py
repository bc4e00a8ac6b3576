"""topica's models, trained on a `Corpus` that has pruned terms and dropped the empty documents."""

import dataclasses
import pickle
import tempfile
from pathlib import Path

import numpy as np
import topica
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer

import formulas
import lee

from .specimen import Reading, Specimen

CORPUS = topica.Corpus.from_documents(lee.TOKENS, min_doc_freq=4)
KEPT = np.array(CORPUS.kept_indices)
TIMES, NEW_TIMES = (np.arange(len(tokens)) % 3 for tokens in (lee.TOKENS, lee.NEW_TOKENS))
GROUPS, NEW_GROUPS = (np.array(["south", "north", "east"])[times] for times in (TIMES, NEW_TIMES))
LISTED = [[group] for group in GROUPS[KEPT].tolist()]
SEEDS = {"war": ["israeli", "palestinian"], "fire": ["fires", "sydney"]}


def in_place(theta):
    placed = np.zeros((len(lee.TOKENS), theta.shape[1]))
    placed[KEPT] = theta
    return placed


def saved(model):
    with tempfile.TemporaryDirectory() as folder:
        model.save(str(path := Path(folder) / "model"))
        return path.read_bytes()


def reloaded(model, path):
    model.save(str(path))
    return type(model).load(str(path))


def counts_of(model):
    return (formulas.count(tokens, model.vocabulary) for tokens in (lee.TOKENS, lee.NEW_TOKENS))


def specimen(model, training, unseen, **options):
    options = {"snapshot": saved, "reload": reloaded, **options}
    return Specimen(model, training, unseen, "stored", **options)


def plain(model, **options):
    (counts, new_counts), phi = counts_of(model), model.topic_word
    if hasattr(model, "transform"):
        theta = model.transform(lee.NEW_TOKENS)
    else:
        theta = formulas.infer(new_counts, phi, getattr(model, "alpha", formulas.prior(phi)))
    training = Reading(lee.TOKENS, counts, in_place(model.doc_topic) @ phi)
    return specimen(model, training, Reading(lee.NEW_TOKENS, new_counts, theta @ phi), **options)


def key_atm():
    model = topica.KeyATM(SEEDS, num_topics=4).fit(CORPUS, iters=40)
    found = plain(model)
    surprisals = -np.log2(formulas.frequencies(found.training.counts))
    for reading in (found.training, found.unseen):
        reading.predicted = formulas.rows_to_one(reading.predicted / surprisals)
    return found


def anchor():
    """Tempering changes Φ alone, so the same fit without it shows the right one."""
    tempered, exact = (topica.AnchorLDA(5, frequency_temper=t).fit(CORPUS) for t in (0.5, 1))
    return dataclasses.replace(plain(exact, snapshot=pickle.dumps), model=tempered)


def sliced(model, option, phi_of, given=(GROUPS, NEW_GROUPS), **options):
    (counts, new_counts), alpha = counts_of(model), getattr(model, "alpha", 0.2 / model.num_topics)
    phis, new_phis = ([phi_of(model, value) for value in values] for values in given)
    stored = [theta @ phi for theta, phi in zip(in_place(model.doc_topic), phis, strict=True)]
    pairs = zip(new_counts, new_phis, strict=True)
    inferred = [formulas.infer([y], phi, alpha)[0] @ phi for y, phi in pairs]
    training = Reading(lee.TOKENS, counts, np.array(stored), {option: given[0]})
    unseen = Reading(lee.NEW_TOKENS, new_counts, np.array(inferred), {option: given[1]})
    return specimen(model, training, unseen, slices=(model.vocabulary, alpha, new_phis), **options)


def stm_content():
    model = topica.STM(5).fit(CORPUS, content=GROUPS[KEPT].tolist(), iters=10)
    return sliced(
        model, "content", lambda m, g: m.topic_word_by_group[:, m.groups.index(g)], n_groups=3
    )


def sage():
    model = topica.SAGE(5).fit(CORPUS, GROUPS[KEPT].tolist(), iters=60)
    return sliced(model, "groups", lambda m, g: m.topic_word[:, m.groups.index(g)], n_groups=3)


def dtm():
    model = topica.DTM(4).fit(CORPUS, TIMES[KEPT].tolist(), iters=3)
    return sliced(model, "times", topica.DTM.topic_word, (TIMES, NEW_TIMES))


def etm():
    embeddings = np.random.default_rng(0).normal(size=(len(lee.VOCABULARY), 10))
    return topica.ETM(5).fit(CORPUS, embeddings, lee.VOCABULARY, iters=20)


def clusters(cls):
    features = TfidfTransformer().fit_transform(lee.COUNTS[KEPT])
    embeddings = TruncatedSVD(10, random_state=0).fit_transform(features)
    return cls(min_cluster_size=6, reducer="pca").fit(CORPUS, embeddings)


def fitted(model, *arguments):
    return plain(model.fit(CORPUS, *arguments, iters=40))


COVARIATE = (TIMES[KEPT, None] == 1).astype(float)
BUILDERS = {
    "topica-LDA": lambda: fitted(topica.LDA(5)),
    "topica-OnlineLDA": lambda: fitted(topica.OnlineLDA(5)),
    "topica-CTM": lambda: fitted(topica.CTM(5)),
    "topica-STM": lambda: fitted(topica.STM(5), COVARIATE),
    "topica-DMR": lambda: fitted(topica.DMR(5), COVARIATE),
    "topica-HDP": lambda: fitted(topica.HDP()),
    "topica-KeyATM": key_atm,
    "topica-SeededLDA": lambda: fitted(topica.SeededLDA(SEEDS, residual=3)),
    "topica-LabeledLDA": lambda: fitted(topica.LabeledLDA(), LISTED),
    "topica-GSDMM": lambda: fitted(topica.GSDMM(5)),
    "topica-PT": lambda: fitted(topica.PT(5, num_pseudo=20)),
    "topica-BTM": lambda: fitted(topica.BTM(5)),
    "topica-PA": lambda: fitted(topica.PA(2, 5)),
    "topica-ETM": lambda: plain(etm()),
    "topica-AuthorTopic": lambda: fitted(topica.AuthorTopic(5), LISTED),
    "topica-AnchorLDA": anchor,
    "topica-NMF-counts": lambda: fitted(topica.NMF(5, weighting="count")),
    "topica-STM-content": stm_content,
    "topica-SAGE": sage,
    "topica-DTM": dtm,
}
