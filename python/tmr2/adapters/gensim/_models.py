"""Θ and Φ of each gensim model."""

import copy
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from gensim import models
from gensim.models import hdpmodel

from tmr2._base.arguments import one_of, require_memory, whole_number
from tmr2._base.errors import InputError, UnsupportedModelError
from tmr2._base.run import Run
from tmr2._data.arrays import Floats
from tmr2._data.batch import Batch, Topics
from tmr2._data.chunk import Chunk
from tmr2._data.shares import normalize_rows, row_sums, weigh_topics
from tmr2._models.adapter import Adapter, Match, same_counts, time_slices
from tmr2._models.mean_field import MeanField
from tmr2.adapters.gensim._base import GensimAdapter, bags_of

_UNTRAINED = "is not trained. Train it on a corpus first."


def adapter_for(model: Any) -> type[Adapter] | None:
    if isinstance(model, models.LsiModel):
        raise UnsupportedModelError(
            "an LsiModel has signed factors, not probabilities, so it predicts no counts. Fit an "
            "LdaModel or Nmf, or pass its reconstruction to tmr2.r2."
        )
    adapters: dict[type, type[Adapter]] = {
        models.AuthorTopicModel: AuthorTopic,  # before LdaModel, of which it is a subclass
        models.LdaModel: Lda,
        models.EnsembleLda: Ensemble,
        models.HdpModel: Hdp,
        models.Nmf: Nmf,
        models.LdaSeqModel: LdaSeq,
    }
    return next((adapter for cls, adapter in adapters.items() if isinstance(model, cls)), None)


class Variational(GensimAdapter):
    """A model whose own inference is the one that the core has."""

    def __init__(self, model: Any, *, inference: str = "rust") -> None:
        super().__init__(model)
        self._uses_toolkit = one_of("inference", inference, ("rust", "toolkit")) == "toolkit"

    def topics(self) -> Any:
        return self.model.get_topics()

    def infer(self, chunk: Chunk, run: Run) -> Floats:
        if self._uses_toolkit:
            return normalize_rows(self.toolkit_gamma(bags_of(chunk)))
        return super().infer(chunk, run)

    def toolkit_gamma(self, bags: list[Any]) -> Any:
        raise NotImplementedError


class LdaInTraining(Variational):
    """An LdaModel, which may not have had its first update yet."""

    @property
    def alpha(self) -> Floats:
        return np.asarray(self.model.alpha, dtype=np.float64)

    def mean_field(self) -> MeanField:
        model = self.model
        epsilon = np.finfo(model.dtype).eps
        return MeanField(
            model.expElogbeta, self.alpha, model.iterations, model.gamma_threshold, epsilon
        )

    def toolkit_gamma(self, bags: list[Any]) -> Any:
        return _with_own_random_state(self.model).inference(bags)[0]


class Lda(LdaInTraining):
    def __init__(self, model: Any, *, inference: str = "rust") -> None:
        super().__init__(model, inference=inference)
        _require_trained(self)


class Ensemble(LdaInTraining):
    def __init__(self, model: Any, *, inference: str = "rust") -> None:
        super().__init__(model, inference=inference)
        if getattr(model, "classic_model_representation", None) is None:
            raise self.refuse(
                "has no stable topic. Train it on a corpus with more models, or call "
                "recluster(eps=...) with a larger eps."
            )
        self.model = model.classic_model_representation


class Hdp(Variational):
    def __init__(self, model: Any, *, inference: str = "rust") -> None:
        super().__init__(model, inference=inference)
        if model.lda_beta is None:
            raise self.refuse(_UNTRAINED)

    @property
    def alpha(self) -> Floats:
        return np.asarray(self.model.lda_alpha, dtype=np.float64)

    def mean_field(self) -> MeanField:
        return MeanField(self.model.lda_beta, self.alpha, 100, hdpmodel.meanchangethresh, 1e-100)

    def toolkit_gamma(self, bags: list[Any]) -> Any:
        return self.model.inference(bags)


class Nmf(GensimAdapter):
    def __init__(self, model: Any) -> None:
        super().__init__(model)
        if model._W is None:
            raise self.refuse(_UNTRAINED)

    def topics(self) -> Any:
        return normalize_rows(self.model.get_topics(normalize=False))

    def infer(self, chunk: Chunk, run: Run) -> Floats:
        model = _with_own_random_state(self.model)
        weights = np.zeros((len(chunk), model.num_topics))
        # One at a time, because a whole corpus ignores `normalize`.
        for row, bag in enumerate(bags_of(chunk)):
            model.random_state.seed(0)  # so that no document depends on those before it
            for topic, weight in model.get_document_topics(bag, 0, normalize=False) if bag else ():
                weights[row, topic] = weight
        return weigh_topics(weights, row_sums(model.get_topics(normalize=False)))


class AuthorTopic(GensimAdapter):
    def __init__(self, model: Any, *, doc2author: Any = None) -> None:
        super().__init__(model)
        _require_trained(self)
        if doc2author is None:
            self.n_stored = len(model.doc2author)
        elif isinstance(doc2author, Mapping):
            self.per_document["doc2author"] = [doc2author.get(d) for d in range(len(doc2author))]
        elif isinstance(doc2author, list | tuple):
            self.per_document["doc2author"] = doc2author
        else:
            raise InputError("doc2author must map each document's number to a list of its authors.")

    def topics(self) -> Any:
        return self.model.get_topics()

    @property
    def alpha(self) -> Floats:
        return np.asarray(self.model.alpha, dtype=np.float64)

    def infer(self, chunk: Chunk, run: Run) -> Floats:
        if not self.per_document:
            raise InputError(
                "an AuthorTopicModel predicts a document from its authors. For other than the "
                "training documents, pass doc2author={document number: [authors]}."
            )
        return self._mean_of_authors(self.option_for("doc2author", chunk), chunk.ids[0])

    def own(self, run: Run) -> Iterable[Batch]:
        chunk = self._training_documents(run)
        return super().own(run) if chunk is None else self.stored(chunk, run)

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        if len(chunk) != self.n_stored:
            return Match.OTHER
        training = self._training_documents(run)
        is_same = training is not None and same_counts(chunk.counts, training.counts)
        return Match.SAME if is_same else Match.SAME_SIZE

    def stored(self, chunk: Chunk, run: Run) -> Iterable[Batch]:
        authors = [self.model.doc2author.get(row) for row in range(len(chunk))]
        return [self.batch(chunk, self._mean_of_authors(authors, 0), "stored")]

    def _training_documents(self, run: Run) -> Chunk | None:
        corpus = self.model.corpus
        return Chunk.join(list(self.read(corpus, run))) if corpus and self.n_stored else None

    def _mean_of_authors(self, doc2author: Any, first_row: int) -> Floats:
        # The model's `inference` would overwrite these, even on a shallow copy.
        by_author, known = normalize_rows(self.model.state.gamma), self.model.author2id
        theta = np.zeros((len(doc2author), by_author.shape[1]))
        for row, authors in enumerate(doc2author):
            if not isinstance(authors, list | tuple | set) or not set(authors) <= known.keys():
                raise InputError(
                    f"doc2author, row {first_row + row}: found {authors!r}, but needs a list of "
                    "authors that the model was trained with."
                )
            if authors:
                theta[row] = by_author[[known[author] for author in authors]].mean(axis=0)
        return theta


class LdaSeq(GensimAdapter):
    is_time_sliced = True

    def __init__(self, model: Any, *, time_slice: Any = None) -> None:
        super().__init__(model)
        if getattr(model, "gammas", None) is None:
            raise self.refuse(_UNTRAINED)
        if time_slice is None or np.array_equal(time_slice, model.time_slice):
            self.n_stored = len(model.gammas)
        if time_slice is not None:
            is_list = isinstance(time_slice, list | tuple) or np.ndim(time_slice) == 1
            if not is_list or len(time_slice) != model.num_time_slices:
                raise InputError(
                    f"time_slice must list the number of documents in each of the model's "
                    f"{model.num_time_slices} slices."
                )
            sizes = [whole_number("time_slice", size, least=0) for size in time_slice]
            require_memory(4.0 * sum(sizes), f"a time_slice of {sum(sizes):,} documents")
            self.per_document["time_slice"] = _times(sizes)

    @property
    def n_terms(self) -> int:  # type: ignore[override]
        return int(self.model.vocab_len)

    def inferred(self, chunk: Chunk, run: Run) -> Iterator[Batch]:
        if not self.per_document:
            raise InputError(
                "an LdaSeqModel has topics for each time slice. For other than the training "
                "documents, order them by time and pass time_slice=[documents in each slice]."
            )
        for time, _, part in time_slices(chunk, self.option_for("time_slice", chunk)):
            topics = Topics(self, self._topics_at(time), self.model.alphas)
            yield Batch.of(part, MeanField.on(topics)(part, run), topics, "inferred")

    def recognise(self, chunk: Chunk, run: Run) -> Match:
        if len(chunk) != self.n_stored:
            return Match.OTHER
        lengths = row_sums(self.model.gammas) - self.model.alphas.sum()
        return Match.SAME if np.allclose(lengths, row_sums(chunk.counts)) else Match.SAME_SIZE

    def stored(self, chunk: Chunk, run: Run) -> Iterator[Batch]:
        if sum(self.model.time_slice) != len(chunk):
            raise self.refuse("has a time_slice that does not add up to its documents. Refit it.")
        for time, rows, part in time_slices(chunk, _times(self.model.time_slice)):
            theta = normalize_rows(self.model.gammas[rows])
            yield Batch.of(part, theta, Topics(self, self._topics_at(time)), "stored")

    def _topics_at(self, time: int) -> Floats:
        logs = np.array([chain.e_log_prob[:, time] for chain in self.model.topic_chains])
        return normalize_rows(np.exp(logs))


def _times(sizes: Any) -> Any:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def _require_trained(adapter: Adapter) -> None:
    if adapter.model.state is None or adapter.model.expElogbeta is None:
        raise adapter.refuse(
            "was loaded without its state. Put the .state and .npy files that save() wrote "
            "beside the model's file, and load it again."
        )
    if adapter.model.num_updates == 0:
        raise adapter.refuse(_UNTRAINED)


def _with_own_random_state(model: Any) -> Any:
    """A shallow copy, since inference draws from a state that may even be NumPy's global one."""
    twin = copy.copy(model)
    twin.random_state = np.random.RandomState(0)
    return twin
