"""How well prediction ranks choices of preprocessing, under each rule for vocabularies."""

import itertools
import warnings

import pandas as pd
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import tmr2
from fits import labelled

CORPORA = "bills", "m10", "reuters8", "tweets"
MOST_TOPICS = 30


def rules() -> None:
    warnings.simplefilter("ignore")  # few terms are common to all, and some fits do not converge
    table = pd.DataFrame({name: _correlations(name) for name in CORPORA})
    print(f"Spearman with label_agreement\n{table.assign(mean=table.mean(axis=1)).round(2)}")


def _correlations(name: str) -> dict[str, float]:
    texts, subjects = labelled(name)
    model = NMF(min(len(set(subjects)), MOST_TOPICS))
    choices = itertools.product((CountVectorizer, TfidfVectorizer), (None, "english"), (1, 5, 30))
    methods = {
        (cls.__name__, stop_words, min_df): make_pipeline(
            cls(stop_words=stop_words, min_df=min_df), model
        )
        for cls, stop_words, min_df in choices
    }
    correlations = {}
    for rule in ("union", "common"):
        table = tmr2.cross_validate(methods, texts, folds=3, labels=subjects, vocabulary=rule)
        correlations[rule] = table["predictive_r2"].corr(table["label_agreement"], "spearman")
    return correlations
