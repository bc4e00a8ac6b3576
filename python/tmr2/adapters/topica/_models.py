"""The sources of topica's models. The classes share no base class, so each is listed by name."""

import dataclasses
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np
import topica

from tmr2._base.arguments import one_of, require_memory
from tmr2._base.errors import InputError, lost_name, refusal
from tmr2._base.run import Run
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.forms import Corpus, parse
from tmr2._corpus.terms import KeptCounter, Terms
from tmr2._corpus.weighting import TermTotals, Unweighted, Weighting, smooth_idf
from tmr2._fit.batch import Batch, Topics
from tmr2._fit.description import Description, description_of
from tmr2._fit.top_terms import N_TOP_TERMS, shown_from_words
from tmr2._models.adapter import Adapter, SourceMaker
from tmr2._models.built_in import BuiltInSource, from_arrays
from tmr2._models.candidate import Candidate
from tmr2._models.clusters import Clustering
from tmr2._models.inference import NoInference, NotSentToWorkers
from tmr2._models.leakage import KeptCountsCheck, RareTermsCheck
from tmr2._models.records import RecordCheck, TrainingClues, matched_record, with_topics
from tmr2._models.slices import from_slices, slice_option, sliced_topics
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix
from tmr2._tables.labels import as_labels
from tmr2._tables.rows import Positions
from tmr2._tables.shares import normalize_rows, row_sums
from tmr2.adapters.topica._refit import candidate_for, is_supervised, kept, reduced

_PLAIN = (
    *("LDA", "OnlineLDA", "CTM", "STM", "DMR", "HDP", "SeededLDA", "LabeledLDA"),
    *("GSDMM", "PT", "BTM", "PA", "ETM", "AuthorTopic", "NMF"),
)
_WITHOUT_COUNTS = ("ProdLDA", "SemanticSignalSeparation", "KeyNMF", "LSA", "CorEx", "HLDA")
_BY_ITS_SHARES = (
    "To evaluate its topic shares, pass tmr2.Fit.from_clusters(corpus.documents(), "
    "model.doc_topic)."
)
_NEEDS = (
    "this {} has topics for each {}, but does not record that value for its documents. Pass "
    "{}=[one value per document]."
)
# KeyATM's weighting schemes, as functions of each term's share of the training tokens.
_TOKEN_WEIGHTS: dict[str, Callable[[Floats], Floats]] = {
    "none": np.ones_like,
    "information-theory": lambda shares: -np.log2(shares),
    "inv-freq": np.reciprocal,
}


def _maker_for(model: Any) -> SourceMaker:
    name, make_source = _reading_of(model)
    if kept(model, "doc_topic") is None:
        raise refusal(model, "is not fitted. Call fit first.")
    if name == "NMF" and model.settings["weighting"] != "count":
        return _tfidf_nmf
    return _stm if name == "STM" and kept(model, "groups") else make_source


def _candidate_for(model: Any, *arguments: Any) -> Candidate | None:
    _reading_of(model)  # Reject an unsupported class before a fit, which may cost money.
    return candidate_for(model, *arguments)


def _reading_of(model: Any) -> tuple[str, SourceMaker]:
    # Use the nearest class of topica's own, because its subclasses may define their arrays
    # differently.
    own = next(cls for cls in type(model).__mro__ if cls.__module__.partition(".")[0] == "topica")
    readings: dict[str, SourceMaker] = dict.fromkeys(_PLAIN, _plain)
    readings |= {"SAGE": _sage, "DTM": _dtm, "BERTopic": _clusters, "Top2Vec": _clusters}
    readings |= {"KeyATM": _key_atm, "AnchorLDA": _anchor}
    # STM.load gives the class that topica.STM wraps.
    present = (n for n in (*readings, *_WITHOUT_COUNTS) if hasattr(topica, n))
    names = (n for n in present if issubclass(getattr(topica, n), own))
    name = next(names, None)
    if name in _WITHOUT_COUNTS:
        remedy = _BY_ITS_SHARES if name == "ProdLDA" else "Fit LDA or NMF."
        raise refusal(model, f"does not predict counts as doc_topic @ topic_word. {remedy}")
    if name is None:
        raise refusal(
            model,
            "is not a class of topica that tmr2 can read. If its doc_topic @ topic_word are word "
            "probabilities, pass them as tmr2.Fit(counts, theta, phi).",
        )
    return name, readings[name]


def _describe(model: Any) -> Description:
    names = enumerate(kept(model, "topic_names") or ())
    labels: dict[Hashable, str] = {k: name for k, name in names if name != f"topic_{k}"}
    return description_of(model, model.settings, labels)


def _plain(model: Any, *, inference: str = "toolkit") -> BuiltInSource:
    rare_terms = partial(_clues(model).rare_terms, model.doc_topic, model.topic_word)
    return _source(model, Unweighted(model.topic_word), inference, rare_terms)


def _source(
    model: Any,
    unweighted: Unweighted,
    inference: str,
    rare_terms: Callable[[], RareTermsCheck | None] | None = None,
) -> BuiltInSource:
    topics = Topics(_Terms(model), unweighted.phi, _alpha(model), shown=unweighted.shown)
    record = matched_record(unweighted.theta(model.doc_topic), _clues(model), with_topics(topics))
    is_asked_for = one_of("inference", inference, ("toolkit", "rust")) == "toolkit"
    transform = None
    if is_asked_for and hasattr(model, "transform"):
        transform = NotSentToWorkers(partial(_transform, model, topics.terms, unweighted), topics)
    return from_arrays(
        topics, transform, record, leak_check=RecordCheck(record), rare_terms=rare_terms
    )


def _anchor(model: Any, *, inference: str = "toolkit") -> BuiltInSource:
    """Make the source of an AnchorLDA, with its tempering undone.

    Its topics are p(topic | term) times a power of p(term), whereas Bayes's rule has p(term)
    itself.
    """
    if (documents := getattr(model, "_texts", None)) is None:
        raise lost_name("topica", "_texts", "to undo an AnchorLDA's tempering")
    counts = Chunk.join(list(_Terms(model).count(parse(documents), Run.of()))).counts
    shares = normalize_rows(counts[row_sums(counts) >= 2].astype(np.float64)).mean(axis=0)
    tempering = np.where(shares > 0, shares, 1.0) ** (model.settings["frequency_temper"] - 1)
    # AnchorLDA also ranks its displayed terms by exclusivity.
    columns = {term: column for column, term in enumerate(model.vocabulary)}
    shown = shown_from_words(model.top_words(N_TOP_TERMS), columns)
    untempered = Unweighted(normalize_rows(model.topic_word / tempering), shown=shown)
    source = _source(model, untempered, inference)
    return dataclasses.replace(source, leak_check=KeptCountsCheck(lambda run: counts))


def _key_atm(model: Any, *, inference: str = "toolkit") -> BuiltInSource:
    """Make the source of a KeyATM, with its token weights recovered and undone.

    KeyATM weights each token by its term's share of the corpus, and records neither the shares nor
    the scheme.
    """
    phi, lengths = model.topic_word, np.asarray(model.doc_lengths, dtype=np.float64)
    # A topic's smallest entry is the prior alone, so it gives the scale of the other entries.
    weighted = model.settings["beta"] * (phi / phi.min(axis=1)[:, None] - 1).sum(axis=0)
    n_tokens = float(lengths.sum())
    possible = np.geomspace(1, max(n_tokens / np.e, 2), 10_000)  # weighted totals fall beyond this
    for scheme in ("none", "information-theory"):
        each = possible * _TOKEN_WEIGHTS[scheme](possible / n_tokens)
        totals = np.interp(weighted, each, possible).round()
        if abs(totals.sum() - n_tokens) < 0.02 * n_tokens:
            unweighted = Weighting(_TOKEN_WEIGHTS[scheme](totals / n_tokens)).undo(phi)
            return _source(model, unweighted, inference, partial(RareTermsCheck, totals))

    # With inverse-frequency weights, every term has the same total, so only the corpus reveals the
    # weights.
    predicted = np.einsum("k,kv->v", np.einsum("d,dk->k", lengths, model.doc_topic), phi)

    def weights_of(corpus: Chunk) -> Floats:
        shares = np.maximum(corpus.counts.sum(axis=0), 1) / n_tokens
        schemes = (weigh(shares) for weigh in _TOKEN_WEIGHTS.values())
        return min(schemes, key=lambda weights: float(np.log(predicted / shares / weights).std()))

    return _weighted_by_its_corpus(model, weights_of, "the weights of its terms")


def _stm(model: Any, *, content: object = None) -> BuiltInSource:
    return _sliced(model, model.topic_word_by_group, "content", content)


def _sage(model: Any, *, groups: object = None) -> BuiltInSource:
    return _sliced(model, model.topic_word, "groups", groups)


def _sliced(model: Any, phis: Floats, name: str, given: object) -> BuiltInSource:
    terms, slices = _Terms(model), as_labels(model.groups)
    topics = sliced_topics(
        terms, list(phis.swapaxes(0, 1)), slices, range(len(phis)), _alpha(model)
    )
    needs = _NEEDS.format(terms.model_name, "group", name)
    option = slice_option(name, given, slices)
    return from_slices(topics, model.doc_topic, _clues(model), option, needs)


def _dtm(model: Any, *, times: object = None) -> BuiltInSource:
    terms, needs = _Terms(model), _NEEDS.format("DTM", "time slice", "times")
    topics = [Topics(terms, model.topic_word(time)) for time in range(model.num_times)]
    option = slice_option("times", times, as_labels(range(len(topics))))
    return from_slices(topics, model.doc_topic, _clues(model), option, needs)


def _tfidf_nmf(model: Any) -> BuiltInSource:
    n_documents, n_terms = len(model.doc_topic), len(model.vocabulary)

    def idf_of(corpus: Chunk) -> Floats:
        return smooth_idf(n_documents, TermTotals.of([corpus.counts], n_terms).documents)

    return _weighted_by_its_corpus(model, idf_of, "its idf")


def _weighted_by_its_corpus(
    model: Any, weights_of: Callable[[Chunk], Floats], lacking: str
) -> BuiltInSource:
    terms, phi = _Terms(model), model.topic_word

    def batching(corpus: Chunk, rows: Positions, shares: Matrix) -> Iterable[Batch]:
        unweighted = Weighting(weights_of(corpus)).undo(phi)
        shares = unweighted.theta(as_matrix(shares, "theta"))
        topics = Topics(terms, unweighted.phi, _alpha(model), shown=unweighted.shown)
        return [Batch.of(corpus, shares, topics, "stored")]

    record = matched_record(model.doc_topic, _clues(model), batching)
    return BuiltInSource(terms, NoInference(terms, phi, lacking), record)


def _clusters(model: Any) -> BuiltInSource:
    terms, weights = _Terms(model), model.topic_word
    clustering = Clustering.of_labels(terms, model.labels).showing_rows(weights)

    def has_the_words(batches: Iterable[Batch]) -> bool:
        """Return whether each topic's weights use only its documents' words. Outliers have none."""
        names = clustering.names[is_topic := clustering.names >= 0]
        (phi,) = (Csr(batch.topics.phi)[is_topic] for batch in batches)
        used = Csr(weights)[names]
        return bool(used.multiply(phi.sign()).count_nonzero() == used.count_nonzero())

    record = matched_record(
        clustering.members, TrainingClues(), clustering.training_batches, has_the_words
    )
    return BuiltInSource(terms, NoInference(terms, weights, "the counts of its topics"), record)


class _Terms(Terms):
    def __init__(self, model: Any) -> None:
        vocabulary = as_labels(model.vocabulary)
        super().__init__(model, len(vocabulary), vocabulary)

    def counter(self) -> KeptCounter:
        return "topica", None

    def parse(self, given: Any) -> Corpus:
        return super().parse(given.documents() if isinstance(given, topica.Corpus) else given)


def _transform(model: Any, terms: Terms, unweighted: Unweighted, chunk: Chunk, run: Run) -> Floats:
    """Infer Θ with topica. Word order is kept if known, because a sampler's draws depend on it."""
    if chunk.texts is not None:
        return unweighted.theta(np.asarray(model.transform([text or [] for text in chunk.texts])))
    counts, words = chunk.counts, np.array(terms.texts, object)
    if (counts.data % 1).any():
        raise InputError("topica infers topics only from integer counts. Pass raw counts.")
    require_memory(100 * counts.data.sum(), "inference on every token of the documents")
    tokens = np.repeat(words[counts.indices], counts.data.astype(np.intp))
    ends = np.cumsum(row_sums(counts), dtype=np.intp)[:-1]
    documents = [part.tolist() for part in np.split(tokens, ends)]
    return unweighted.theta(np.asarray(model.transform(documents)))


def _clues(model: Any) -> TrainingClues:
    lengths = kept(model, "doc_lengths")
    names = as_labels(kept(model, "doc_names") or ()) or None
    return TrainingClues(names, None if lengths is None else np.asarray(lengths, dtype=np.float64))


def _alpha(model: Any) -> Floats | None:
    """Return the per-topic prior, if the model has one. HDP's single number does not count."""
    alpha = kept(model, "alpha")
    return np.asarray(alpha) if np.shape(alpha) == model.doc_topic.shape[1:] else None


ADAPTER = Adapter(
    _maker_for,
    _describe,
    candidate_for=_candidate_for,
    reduced=reduced,
    is_supervised=is_supervised,
    terms_for=lambda fit, _: _Terms(fit),
)
