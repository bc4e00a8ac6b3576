"""scikit-learn's models, and the lda package's, which has the same interface."""

import lda
import numpy as np
from scipy import sparse
from sklearn.decomposition import NMF, LatentDirichletAllocation, MiniBatchNMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import formulas
import lee

from .specimen import Reading, Specimen

WORDS = {"stop_words": "english", "min_df": 4}


def new_lda():
    return LatentDirichletAllocation(8, max_iter=5, random_state=0)


def new_nmf(cls=NMF, **options):
    return cls(8, init="nndsvda", max_iter=500, random_state=0, **options)


def predict(model, features, idf=1):
    weights, components = model.transform(features), model.components_.astype(float)
    if isinstance(model, LatentDirichletAllocation):
        components = formulas.rows_to_one(components)
    return formulas.rows_to_one(weights @ components / idf)


def bare(model, dtype=float, tolerance=1e-8):
    matrices = [sparse.csr_array(counts.astype(dtype)) for counts in (lee.COUNTS, lee.NEW_COUNTS)]
    model.fit(matrices[0])
    readings = [Reading(X.astype(int), X, predict(model, X)) for X in matrices]
    if not isinstance(model, LatentDirichletAllocation):
        readings[1].options["tfidf"] = False
    return Specimen(model, *readings, tolerance=tolerance)


def on_texts(model, pipeline=None, topic_step=-1):
    model.fit(lee.TEXTS, np.arange(len(lee.TEXTS)) % 2)
    pipeline = pipeline(model) if pipeline else model
    vectorizer = next(step for step in pipeline if isinstance(step, CountVectorizer))
    idf = next((step.idf_ for step in pipeline if getattr(step, "use_idf", False)), 1)
    counter = CountVectorizer(vocabulary=vectorizer.vocabulary_)
    readings = (
        Reading(
            texts,
            counter.transform(texts),
            predict(pipeline[topic_step], pipeline[:topic_step].transform(texts), idf),
        )
        for texts in (lee.TEXTS, lee.NEW_TEXTS)
    )
    return Specimen(model, *readings, tolerance=1e-8)


def lower(texts):
    return [text.lower() for text in texts]


def search():
    pipeline = make_pipeline(CountVectorizer(**WORDS), new_lda())
    grid = {"latentdirichletallocation__n_components": [4, 6]}
    return on_texts(GridSearchCV(pipeline, grid, cv=2), lambda model: model.best_estimator_)


def gibbs():
    model = lda.LDA(8, n_iter=60, random_state=0).fit(lee.COUNTS)
    theta, has_words = np.zeros((len(lee.NEW_COUNTS), 8)), lee.NEW_COUNTS.any(axis=1)
    theta[has_words] = model.transform(lee.NEW_COUNTS[has_words])
    training = Reading(lee.COUNTS, lee.COUNTS, model.doc_topic_ @ model.topic_word_)
    unseen = Reading(lee.NEW_COUNTS, lee.NEW_COUNTS, theta @ model.topic_word_)
    return Specimen(model, training, unseen, "stored")


def steps(*steps, **options):
    return on_texts(make_pipeline(*steps), **options)


BUILDERS = {
    "sklearn-LDA": lambda: bare(new_lda()),
    "sklearn-LDA-float32": lambda: bare(new_lda(), np.float32, 1e-5),
    "sklearn-NMF": lambda: bare(new_nmf()),
    "sklearn-NMF-float32": lambda: bare(new_nmf(), np.float32),
    "sklearn-NMF-l1": lambda: bare(new_nmf(alpha_W=0.008, l1_ratio=1)),
    "sklearn-MiniBatchNMF": lambda: bare(new_nmf(MiniBatchNMF)),
    "sklearn-counts-LDA": lambda: steps(CountVectorizer(**WORDS), new_lda()),
    "sklearn-tfidf-LDA": lambda: steps(TfidfVectorizer(**WORDS), new_lda()),
    "sklearn-tfidf-NMF": lambda: steps(TfidfVectorizer(**WORDS), new_nmf()),
    "sklearn-tf-NMF": lambda: steps(TfidfVectorizer(use_idf=False, **WORDS), new_nmf()),
    "sklearn-binary-NMF": lambda: steps(TfidfVectorizer(binary=True, **WORDS), new_nmf()),
    "sklearn-long-pipeline": lambda: steps(
        FunctionTransformer(lower),
        CountVectorizer(lowercase=False, **WORDS),
        "passthrough",
        TfidfTransformer(),
        new_nmf(),
        LogisticRegression(),
        topic_step=-2,
    ),
    "sklearn-search": search,
    "lda-LDA": gibbs,
}
