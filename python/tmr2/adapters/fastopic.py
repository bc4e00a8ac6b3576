"""The adapter for FASTopic. It uses only Θ, because ``get_beta()`` predicts counts poorly."""

import math
from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any

import numpy as np

from tmr2._base.arguments import real_number, whole_number
from tmr2._base.errors import InputError, extra, refusal
from tmr2._base.run import Run
from tmr2._corpus.forms import raw_texts
from tmr2._corpus.terms import Terms
from tmr2._corpus.vectorizers import VectorizerTerms
from tmr2._fit.description import Description, attributes, description_of
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource
from tmr2._models.candidate import (
    Candidate,
    cannot_refit,
    own_constructor,
    require_corpus,
    silenced,
    training_function,
)
from tmr2._models.clusters import BY_THETA, Clustering, without_counts
from tmr2._models.embeddings import are_embeddings_of, as_array
from tmr2._tables.arrays import Floats
from tmr2._tables.labels import as_labels

with extra("fastopic"):
    import torch
    from fastopic import FASTopic
    from sklearn.feature_extraction.text import CountVectorizer

__all__: list[str] = []

_EPOCHS, _LEARNING_RATE = 200, 0.002  # the defaults of its fit
_REMEDY = training_function(
    "refit = type(model)(model.model.num_topics, model.preprocess, doc_embed_model=None)",
    "refit.fit(list(documents), preset_doc_embeddings=embeddings)",
    takes=["embeddings"],
)
_BY_THETA_ALONE = training_function(
    "theta = FASTopic(...).fit_transform(list(documents))[1]",
    "refit = tmr2.Fit.from_clusters(documents, theta, vectorizer=CountVectorizer(...))",
)


def _maker_for(model: object) -> SourceMaker | None:
    return _source if isinstance(model, FASTopic) else None


def _describe(model: Any) -> Description:
    words = enumerate(model.top_words)
    names: dict[Hashable, str] = {k: "_".join([str(k), *top.split()[:3]]) for k, top in words}
    return description_of(model, _settings(model) | BY_THETA, names)


def _settings(model: Any) -> dict[str, object]:
    network = attributes(model.model, "num_topics", "DT_alpha", "TW_alpha", "theta_temp")
    return network | attributes(model, "low_memory", "low_memory_batch_size")


def _source(model: Any, *, embeddings: object = None) -> BuiltInSource:
    if model.train_theta is None:
        raise refusal(model, "is not fitted. Call fit first.")
    terms = Terms(model, len(model.vocab), as_labels(model.vocab))
    if tokenizer := getattr(model.preprocess, "tokenizer", None):
        vectorizer = CountVectorizer(analyzer=tokenizer, vocabulary=model.vocab)
        terms = VectorizerTerms(model, vectorizer.fit([]))
    is_training = partial(are_embeddings_of, model.train_doc_embeddings.cpu().numpy())
    shown = dict(enumerate(map(str.split, model.top_words)))
    columns = {term: column for column, term in enumerate(model.vocab)}
    clustering = Clustering.of_shares(terms, model.train_theta).showing(shown, columns)
    return without_counts(clustering, is_training, embeddings)


def _candidate_for(
    model: Any, corpus: object, options: Mapping[str, Any], run: Run
) -> Candidate | None:
    if not isinstance(model, FASTopic):
        return None
    require_corpus(model, corpus)
    if reason := own_constructor(model, "fastopic"):
        raise cannot_refit(model, reason, _REMEDY)
    if not hasattr(model.preprocess, "tokenizer"):
        reason = "has a preprocess without a tokenizer for other texts"
        raise cannot_refit(model, reason, _BY_THETA_ALONE)
    texts, is_fitted = raw_texts(corpus, "a FASTopic"), model.train_theta is not None
    rate = real_number("learning_rate", options.get("learning_rate", _LEARNING_RATE), 1e-9)
    epochs = options.get("epochs")
    if epochs is None:
        epochs = _epochs_behind(model, rate, run) if is_fitted else _EPOCHS
    training = {"epochs": whole_number("epochs", epochs), "learning_rate": rate}
    is_given = options.get("embeddings") is not None
    return Candidate(
        partial(_fit, type(model), model.preprocess, model.device),
        _settings(model) | training,
        corpus,
        texts,
        size="num_topics",
        is_fitted=is_fitted,
        values={} if is_given else {"embeddings": _embeddings(model, texts, run)},
        takes=["embeddings"] * is_given,
        used_options=options.keys() & training.keys(),
        of_training=tuple(training),
        remedy=_REMEDY,
    )


def _epochs_behind(model: Any, learning_rate: float, run: Run) -> int:
    """Estimate the number of epochs that a model was trained for, which it does not record.

    Adam moves a weight by about the learning rate in each step, until it nears its optimum. All
    word weights start at 1 / V, and many are still moving after hundreds of steps.
    """
    weights = model.model.word_weights.detach().cpu().numpy()
    distance, furthest = np.quantile(abs(weights - 1 / len(weights)), [0.9, 1]).tolist()
    if furthest > 1.25:  # most weights have converged by then
        raise refusal(
            model,
            "was trained far beyond the default, and does not record its training settings. Pass "
            'the arguments of its fit, as in model_options={"epochs": 1000, "learning_rate": '
            "0.01}.",
        )
    n_batches = math.ceil(len(model.train_theta) / model.batch_size)
    epochs = max(round(distance / learning_rate / n_batches), 1)
    epochs = _EPOCHS if 0.8 * _EPOCHS < epochs < 1.25 * _EPOCHS else epochs
    run.notes.add("estimated-epochs", n_epochs=epochs, learning_rate=learning_rate)
    return epochs


def _embeddings(model: Any, texts: list[str], run: Run) -> Floats:
    if model.train_theta is None or not _source(model).was_trained_on(texts, run):
        raise InputError("this FASTopic keeps no embeddings of these documents. Pass embeddings=.")
    return np.asarray(model.train_doc_embeddings.cpu())


def _fit(
    cls: type,
    preprocess: object,
    device: str,
    settings: Mapping[str, object],
    texts: list[str],
    seed: int,
    embeddings: object,
) -> object:
    arguments = dict(settings)
    training = arguments.pop("epochs"), arguments.pop("learning_rate")
    model = cls(**arguments, preprocess=preprocess, device=device, doc_embed_model=None)
    # FASTopic has no seed. It draws from torch's global generator, and reseeds NumPy's.
    with silenced(), torch.random.fork_rng():
        state = np.random.get_state()  # noqa: NPY002
        torch.manual_seed(seed)
        try:
            return model.fit(texts, *training, as_array(embeddings).astype(np.float32))
        finally:
            np.random.set_state(state)  # noqa: NPY002


_ADAPTER = Adapter(_maker_for, _describe, candidate_for=_candidate_for)
