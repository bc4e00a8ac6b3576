import copy

import numpy as np
from gensim import models

import formulas
import lee

from .specimen import Reading, Specimen


def reload(model, path):
    copy.deepcopy(model).save(str(path))
    return type(model).load(str(path))


def specimen(model, predict, **fields):
    readings = (
        Reading(bags, counts, predict(copy.deepcopy(model), bags))
        for bags, counts in ((lee.BAGS, lee.COUNTS), (lee.NEW_BAGS, lee.NEW_COUNTS))
    )
    return Specimen(model, *readings, reload=reload, **fields)


def predict_lda(model, bags):
    # gensim starts at a random γ near one; this stand-in for its generator makes it exactly one.
    model.random_state = type("Ones", (), {"gamma": lambda self, a, b, size: np.ones(size)})()
    return formulas.probabilities(model.inference(bags)[0], model.get_topics())


def lda(cls=models.LdaModel, tolerance=1e-6, **options):
    model = cls(lee.BAGS, 8, lee.ID2WORD, passes=3, random_state=0, **options)
    return specimen(model, predict_lda, tolerance=tolerance)


def ensemble():
    model = models.EnsembleLda(
        corpus=lee.BAGS,
        id2word=lee.ID2WORD,
        num_topics=5,
        num_models=4,
        passes=3,
        epsilon=0.5,
        random_state=0,
    )
    predict = lambda twin, bags: predict_lda(twin.classic_model_representation, bags)  # noqa: E731
    return specimen(model, predict, tolerance=1e-6)


def hdp():
    def predict(model, bags):
        return formulas.probabilities(model.inference(bags), model.get_topics())

    return specimen(models.HdpModel(lee.BAGS, lee.ID2WORD, T=20, random_state=0), predict)


def nmf():
    def predict(model, bags):
        weights = np.zeros((len(bags), model.num_topics))
        for row, bag in zip(weights, bags, strict=True):
            model.random_state = np.random.RandomState(0)
            for topic, weight in model.get_document_topics(bag, 0, normalize=False) if bag else []:
                row[topic] = weight
        return formulas.rows_to_one(weights @ model.get_topics(normalize=False))

    return specimen(models.Nmf(lee.BAGS, 8, lee.ID2WORD, passes=3, random_state=0), predict)


def author_topic():
    # Each document is by the author of its most frequent common term; some have a second.
    common = np.argsort(-lee.COUNTS.sum(axis=0))[1:9]

    def authors(counts):
        best = counts[:, common].argmax(axis=1)
        return {d: [f"a{a}", "editor"][: 1 + (d % 5 == 0)] for d, a in enumerate(best)}

    known, new = authors(lee.COUNTS), authors(lee.NEW_COUNTS)
    model = models.AuthorTopicModel(
        lee.BAGS, 6, lee.ID2WORD, doc2author=known, passes=3, random_state=0
    )

    def predict(doc2author):
        shares = {a: dict(model.get_author_topics(a, 0)) for a in model.author2id}
        theta = [
            [np.mean([shares[a].get(k, 0) for a in names]) for k in range(6)]
            for names in doc2author.values()
        ]
        return formulas.probabilities(theta, model.get_topics())

    training = Reading(lee.BAGS, lee.COUNTS, predict(known))
    unseen = Reading(lee.NEW_BAGS, lee.NEW_COUNTS, predict(new), {"doc2author": new})
    return Specimen(model, training, unseen, "stored", 1e-7, reload=reload)


def lda_seq():
    # It trains in pure Python, and cannot take an empty document.
    terms = np.argsort(-lee.COUNTS.sum(axis=0))[:60]
    counts = lee.COUNTS[:, terms][lee.COUNTS[:, terms].any(axis=1)][:60]
    model = models.LdaSeqModel(
        formulas.bags(counts),
        [20, 25, 15],
        dict(enumerate(np.array(lee.VOCABULARY)[terms])),
        num_topics=3,
        random_state=0,
        em_min_iter=1,
        em_max_iter=1,
    )
    phis = [
        formulas.rows_to_one([np.exp(chain.e_log_prob[:, t]) for chain in model.topic_chains])
        for t in range(3)
    ]
    times, new = np.repeat(range(3), [20, 25, 15]), lee.NEW_COUNTS[:50, terms]
    stored = [model.doc_topics(d) @ phis[t] for d, t in enumerate(times)]
    inferred = [
        formulas.infer(new[[d]], phis[t], model.alphas)[0] @ phis[t]
        for d, t in enumerate(np.repeat(range(3), [30, 0, 20]))
    ]
    training = Reading(formulas.bags(counts), counts, np.array(stored))
    unseen = Reading(formulas.bags(new), new, np.array(inferred), {"time_slice": [30, 0, 20]})
    slices = np.array(lee.VOCABULARY)[terms], model.alphas, [phis[0]] * 30 + [phis[2]] * 20
    return Specimen(model, training, unseen, "stored", slices=slices, reload=reload)


BUILDERS = {
    "gensim-LdaModel": lda,
    "gensim-LdaModel-float64": lambda: lda(dtype=np.float64, alpha="auto", tolerance=1e-9),
    "gensim-LdaMulticore": lambda: lda(models.LdaMulticore, workers=1),
    "gensim-EnsembleLda": ensemble,
    "gensim-HdpModel": hdp,
    "gensim-Nmf": nmf,
    "gensim-AuthorTopicModel": author_topic,
    "gensim-LdaSeqModel": lda_seq,
}
