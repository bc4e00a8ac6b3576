"""Ways to fit a model, and the dense predictive R² of what they return."""

import numpy as np
import tomotopy as tp
from gensim.corpora import Dictionary
from gensim.models import LdaModel

import formulas
import tmr2


def gibbs(k, documents, seed):
    model = tp.LDAModel(k=k, seed=seed)
    for tokens in documents:
        model.add_doc(tokens)
    model.train(100, workers=1)
    return model


def variational(k, documents, seed):
    words = Dictionary(documents)
    words.filter_extremes(no_below=3)
    return LdaModel(list(map(words.doc2bow, documents)), k, words, passes=2, random_state=seed)


def clusters(k, documents, seed):
    """A quick clustering of dense counts, by their commonest terms."""
    order = np.argsort(np.argsort(np.argmax(documents, axis=1), kind="stable"))
    return tmr2.Fit.from_clusters(documents, order * k // len(order))


def logging_to(calls):
    def train(k, documents, seed):
        calls.append(k)
        return clusters(k, documents, seed)

    return train


def arrays(model):
    """Φ by term, straight from the toolkit."""
    if isinstance(model, LdaModel):
        return dict(zip(model.id2word.values(), model.get_topics().T, strict=True))
    phi = np.array([model.get_topic_word_dist(k) for k in range(model.k)])
    return dict(zip(model.used_vocabs, phi.T, strict=True))


def predictions(models, documents, seed=0, test=None, is_only=False):
    """The counts of the terms that all know, what each model predicts of them, and the split.

    With ``test``, only those rows are predicted, and the others are the training documents.
    """
    read = list(map(arrays, models))
    terms = sorted(set.intersection(*(set(columns) for columns in read)))
    counts, folds = formulas.count(documents, terms), formulas.term_folds(terms, seed=seed)
    split = None if test is None else formulas.Split.without(counts, test, is_only)
    counts = counts if test is None else counts[test]
    phis = [np.array([columns[term] for term in terms]).T for columns in read]
    return [(counts, formulas.predict(counts, phi, folds), split) for phi in phis]


def predictive_parts(models, documents, seed=0, test=None):
    """r_d and t_d of each model."""
    found = predictions(models, documents, seed, test, is_only=True)
    return [np.array(formulas.predictive_parts(*each)) for each in found]


def pooled_parts(folds):
    """r_d and t_d for each fold's counts and prediction, with one calibration for all."""
    weight = formulas.best_weight(*(formulas.three_errors(*fold) for fold in folds))
    return [np.array(formulas.predictive_parts(*fold, weight)) for fold in folds]


def r2(parts):
    return 1 - parts[0].sum() / parts[1].sum()
