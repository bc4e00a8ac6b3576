from functools import partial

import numpy as np
import tomotopy as tp

import formulas
import lee

from .specimen import Reading, Specimen

SETTINGS = {
    "LDA": {"k": 8},
    "LLDA": {"k": 8},
    "PLDA": {"latent_topics": 4},
    "SLDA": {"k": 8, "vars": "l"},
    "DMR": {"k": 8},
    "GDMR": {"k": 8, "degrees": [2]},
    "CT": {"k": 8},
    "PT": {"k": 8, "p": 60},
    "HDP": {"initial_k": 8},
    "HLDA": {"depth": 3},
    "PA": {"k1": 3, "k2": 8},
    "HPA": {"k1": 3, "k2": 6},
    "MGLDA": {"k_g": 4, "k_l": 4},
    "DT": {"k": 4, "t": 3},
}


def fields(name, row):
    return {
        "LLDA": {"labels": [f"label{row % 3}"]},
        "PLDA": {"labels": [f"label{row % 3}"]},
        "SLDA": {"y": [row % 3]},
        "DMR": {"metadata": f"group{row % 2}"},
        "GDMR": {"numeric_metadata": [row / 150]},
        "DT": {"timepoint": row % 3},
    }.get(name, {})


def untrained(name="LDA", **options):
    model = getattr(tp, f"{name}Model")(min_df=3, rm_top=2, seed=0, **SETTINGS[name], **options)
    for row, tokens in enumerate(lee.TOKENS):
        model.add_doc(tokens, **fields(name, row))
    return model


def word_probabilities(name, model, document):
    distribution = document.get_sub_topic_dist if name == "PA" else document.get_topic_dist
    # The raw weights are tomotopy's shares, before it rounds them to 32 bits.
    theta = distribution(normalize=False)
    if not len(theta):  # PT, for a document with no known word
        return np.zeros(len(model.used_vocabs))
    np.testing.assert_allclose(*map(formulas.rows_to_one, ([theta], [distribution()])), atol=1e-6)
    topics = document._path.tolist() if name == "HLDA" else range(len(theta))
    shares = dict(zip(topics, theta, strict=True))
    time = [document.timepoint] if name == "DT" else []
    phi = np.array([model.get_topic_word_dist(k, *time) for k in shares], dtype=float)
    predicted = formulas.probabilities([list(shares.values())], phi)
    if model.tw == tp.TermWeight.IDF:
        predicted /= np.log(len(model.docs) / model.used_vocab_df)
    return formulas.rows_to_one(predicted)[0]


def reading(name, model, token_lists, documents, **options):
    counts = formulas.count(token_lists, model.used_vocabs)
    predicted = np.zeros_like(counts)
    rows = [row for row, tokens in enumerate(token_lists) if tokens]
    predicted[rows] = [word_probabilities(name, model, document) for document in documents]
    return Reading(token_lists, counts, predicted, options)


def reload(model, path):
    model.save(str(path))
    return type(model).load(str(path))


def slices(model, given):
    phis = [[model.get_topic_word_dist(k, time) for k in range(model.k)] for time in range(3)]
    return list(model.used_vocabs), 0.2 / model.k, [phis[extra["timepoint"]] for extra in given]


def build(name, **options):
    model = untrained(name, **options)
    if name in ("LLDA", "PLDA"):
        model.optim_interval = 0  # tomotopy resets their optimised α when it loads them
    model.train(100, workers=1)
    given = [fields(name, row) if name != "SLDA" else {} for row in range(len(lee.NEW_TOKENS))]
    pairs = zip(lee.NEW_TOKENS, given, strict=True)
    new = [model.make_doc(tokens, **extra) for tokens, extra in pairs if tokens]
    model.infer(new, workers=1)
    unseen = reading(name, model, lee.NEW_TOKENS, new, **({"fields": given} if given[0] else {}))
    if name in ("LDA", "SLDA") and not options:  # which by default are not sampled
        phi = formulas.rows_to_one([model.get_topic_word_dist(k) for k in range(model.k)])
        unseen.predicted = formulas.infer(unseen.counts, phi, model.alpha.astype(float)) @ phi
    return Specimen(
        model,
        reading(name, model, lee.TOKENS, list(model.docs)),
        unseen,
        "stored",
        slices=slices(model, given) if name == "DT" else None,
        # tomotopy adds up the weights again when it loads, in 32 bits.
        reload_tolerance=1e-6 if options else 0,
        snapshot=lambda model: model.saves(),
        reload=reload,
    )


BUILDERS = {f"tomotopy-{name}": partial(build, name) for name in SETTINGS}
BUILDERS["tomotopy-LDA-idf"] = partial(build, "LDA", tw=tp.TermWeight.IDF)
