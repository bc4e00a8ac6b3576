"""What the models of the zoo need for their refits."""

import numpy as np

import lee

from . import bertopic_models, specimen, topica_models


def in_corpus(values):
    """The values of the documents that topica kept, among those of all."""
    kept = dict(zip(topica_models.KEPT, values, strict=True))
    return [kept.get(row, values[0]) for row in range(len(lee.TOKENS))]


ARGUMENTS_OF_FIT = {
    "topica-STM": {"prevalence": np.array(in_corpus(topica_models.COVARIATE))},
    "topica-DMR": {"features": np.array(in_corpus(topica_models.COVARIATE))},
    "topica-LabeledLDA": {"labels": in_corpus(topica_models.LISTED)},
    "topica-AuthorTopic": {"authors": in_corpus(topica_models.LISTED)},
    "topica-BTM": {"iters": 40},
    "topica-DTM": {"iters": 3},
}
REFUSED = "EnsembleLda|AuthorTopicModel|LdaSeqModel|topicmodels|KeyATM|SeededLDA|ETM"


def options_for_refits(name):
    options = specimen(name).training.options | ARGUMENTS_OF_FIT.get(name, {})
    if name.startswith("bertopic"):
        options["embeddings"] = bertopic_models.embeddings()[0]
    return options
