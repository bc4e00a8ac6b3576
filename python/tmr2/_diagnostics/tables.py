"""Turn the kernels' results into the tables of a `Diagnostics`."""

import contextlib
import gc
from collections.abc import Hashable, Iterator, Mapping
from types import MappingProxyType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._base import core
from tmr2._base.run import Run
from tmr2._corpus.left_out import shared_words
from tmr2._diagnostics.result import Diagnostics
from tmr2._fit.batch import WholeBatch
from tmr2._fit.description import Description
from tmr2._fit.memberships import one_hot
from tmr2._fit.top_terms import as_words, distinctive_terms, top_terms_of
from tmr2._metrics import topics
from tmr2._metrics.agreement import Agreement, KnownLabels
from tmr2._metrics.coherence import TextCoherence, coherence_of
from tmr2._metrics.likelihood import Likelihood
from tmr2._metrics.residuals import (
    Residuals,
    document_baselines,
    document_gains,
    gain,
)
from tmr2._report.contents import (
    MOST_ON_MAP,
    Procedure,
    Provenance,
    Similarities,
    largest,
    real_topics,
)
from tmr2._report.text import listing, listing_of_sets, topic_labels
from tmr2._tables.arrays import Csr, Floats, Matrix
from tmr2._tables.labels import Axis, Labels, named
from tmr2._tables.rows import Positions
from tmr2._tables.shares import proportions

if TYPE_CHECKING:
    from pandas import DataFrame, Index
    from pandas.api.extensions import ExtensionArray

# Below this weight, a document is named in the verdict.
_DOMINANT_WEIGHT = 0.25


class TermErrors(NamedTuple):
    """The squared errors of each term, summed over documents."""

    counts: Floats
    residuals: Floats
    baselines: Floats


class Findings(NamedTuple):
    """The kernels' results for a diagnosis, before they are tabulated."""

    whole: WholeBatch  # every document that was given
    unknown: Floats  # each of those documents' unknown tokens
    shares: Matrix  # their Θ, or zeros where it is unknown
    is_scored: NDArray[np.bool_]
    scored: WholeBatch  # the documents to which the fields below refer
    frequencies: Floats  # p, in the model's terms
    residuals: Residuals
    likelihood: Likelihood
    by_term: TermErrors
    excess_terms: NDArray[np.int32]
    n_term_folds: int | None = None
    weights: Floats | None = None  # under the cap, of every document that was given
    labels: KnownLabels | None = None  # of every document that was given
    of_topics: Mapping[str, Floats] = MappingProxyType({})  # extra or replacement topic columns
    in_texts: TextCoherence | None = None
    # Only an evaluation sets the following fields.
    terms: Labels | None = None  # the model's terms, then any others that its refits know
    agreement: Agreement | None = None
    procedure: Procedure | None = None


class _Indexes(NamedTuple):
    topics: "Index"
    documents: "Index"
    terms: "Index"


def tabulate(findings: Findings, model: Description, is_numbered: bool, run: Run) -> Diagnostics:
    """Build the result. ``is_numbered`` says whether the corpus has pandas's default index."""
    scored, score = findings.scored, findings.residuals.score
    terms = scored.topics.terms.vocabulary and (findings.terms or scored.topics.terms.vocabulary)
    labels = _Indexes(
        _index(Axis(scored.topics.labels or ()), score.n_topics, "topic"),
        _index(scored.labels, score.n_documents, "document"),
        _index(Axis(terms or ()), score.n_terms, "term"),
    )
    is_in_sample = score.kind != "predictive"
    usage = topics.Usage.of(scored.theta, findings.residuals.documents, is_in_sample, run)
    top_topics = topics.top_topics_of(findings.shares, run)
    by_topic, diversity, near_duplicates, cosines = _topic_table(
        findings, labels, usage, top_topics, run
    )
    by_topic.insert(5, "label", Axis(tuple(topic_labels(scored.topics, model))).to_index())
    agreement = _add_known_labels(by_topic, findings, run)

    result = Diagnostics()
    result._set(
        score=score._with(score.r2, notes=tuple(run.notes)),
        likelihood=findings.likelihood,
        topics=by_topic,
        documents=_document_table(findings, labels, top_topics[findings.is_scored]),
        terms=_term_table(findings, labels),
        unknown_terms=_unknown_table(findings.whole),
        diversity=diversity,
        label_agreement=agreement.value,
        _gain_interval=score.gain_interval,
        _n_labelled=agreement.n_documents,
        _near_duplicates=near_duplicates,
        _dominant_documents=_dominant_documents(findings),
        _given=_given_documents(findings),
        _shares=_compact(findings.shares),
        _topic_ids=(ids := tuple(labels.topics.tolist())),
        _typical_rows={k: rows.tolist() for k, rows in zip(ids, usage.typical, strict=True)},
        _similarities=_similarities(by_topic, cosines),
        _has_index=is_numbered or named(findings.whole.labels) is not None,
        _is_numbered=is_numbered,
        _provenance=Provenance(
            model=model,
            version=core.__version__,
            revision=2,
            n_term_folds=findings.n_term_folds,
            n_groups=scored.topics.n_slices,
            warnings=run.notes.warnings(),
            procedure=findings.procedure,
            caveats=[],
        ),
    )
    return result


def _document_table(findings: Findings, labels: _Indexes, top_topics: Positions) -> "DataFrame":
    import pandas as pd

    table = findings.residuals.documents
    with _without_collection():
        excess = labels.terms.to_numpy(object)[findings.excess_terms].tolist()
    for row in np.flatnonzero(findings.excess_terms[:, -1] < 0).tolist():
        del excess[row][np.count_nonzero(findings.excess_terms[row] >= 0) :]
    columns = {
        "length": table.length,
        "top_topic": _topics_at(top_topics, labels),
        "residual": table.residual,
        "residual_share": proportions(table.residual),
        "gain": document_gains(table),
        "excess_terms": pd.Series(excess, labels.documents, object).array,
    }
    if findings.weights is not None:
        columns["weight"] = table.weight
    return pd.DataFrame(columns, labels.documents)


def _dominant_documents(findings: Findings) -> list[Hashable]:
    """List the documents that the cap reduces strongly, with the largest first."""
    if (weights := findings.weights) is None:
        return []
    rows = np.flatnonzero(weights < _DOMINANT_WEIGHT)
    labels = _index(findings.whole.labels, len(weights), "document")
    return labels[rows[np.argsort(weights[rows], kind="stable")]].tolist()


@contextlib.contextmanager
def _without_collection() -> Iterator[None]:
    """Pause garbage collection, which creating a list per document would trigger repeatedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _topic_table(
    findings: Findings, labels: _Indexes, usage: topics.Usage, top_topics: Positions, run: Run
) -> tuple["DataFrame", float, list[list[Hashable]], Floats]:
    import pandas as pd

    scored, phi = findings.scored, findings.scored.topics.phi
    top, names = top_terms_of(scored.topics), labels.terms.tolist()
    coherence = coherence_of(scored.counts, top, run)
    # A nonparametric model's slot for a dead topic is never similar to another topic.
    is_live = (usage.tokens > 0) | (scored.topics.prior > 0)
    frequencies = findings.frequencies
    neighbours = topics.neighbours(phi, frequencies, is_live, run)
    # A topic is expected to resemble itself in another slice.
    n_in_slice = len(is_live) // scored.topics.n_slices
    sets = [s for s in neighbours.near_duplicates if len({topic % n_in_slice for topic in s}) > 1]
    if near_duplicates := [labels.topics[alike].tolist() for alike in sets]:
        listed = listing_of_sets([listing(alike, 6) for alike in near_duplicates])
        run.notes.add("near-duplicate-topics", topics=listed)
    columns = {
        "top_terms": as_words(top, names),
        "prevalence": proportions(usage.tokens),
        "partial_r2": findings.residuals.partial_r2,
        "coherence": coherence.probabilistic,
        "npmi": coherence.npmi,
        "gain": usage.gains,
        "exclusivity": topics.exclusivity(phi, top, is_live),
        "nearest_topic": _topics_at(neighbours.nearest, labels),
        "similarity": neighbours.similarity,
        "typical_documents": [labels.documents[rows].tolist() for rows in usage.typical],
        "n_documents": np.bincount(top_topics[top_topics >= 0], minlength=len(top)),
        "share": proportions(np.ravel(findings.shares.sum(axis=0))),
        "distinctive_terms": as_words(distinctive_terms(phi, frequencies), names),
        "u_mass": coherence.u_mass,
        "readability": coherence.readability,
    }
    table = pd.DataFrame(columns | dict(findings.of_topics), labels.topics)
    if in_texts := findings.in_texts:  # readability, and so the verdict, still uses the corpus
        table = table.assign(c_v=in_texts.c_v, c_npmi=in_texts.c_npmi, u_mass=in_texts.u_mass)
    return table, topics.diversity(top[is_live]), near_duplicates, neighbours.cosines


def _similarities(table: "DataFrame", cosines: Floats) -> Similarities:
    on_map = largest(real_topics(table), MOST_ON_MAP).index
    rows = table.index.get_indexer(on_map)
    return Similarities(topics=on_map.tolist(), cosines=np.maximum(cosines[np.ix_(rows, rows)], 0))


def _add_known_labels(by_topic: "DataFrame", findings: Findings, run: Run) -> Agreement:
    """Add the columns that come from the user's labels, and return the label agreement."""
    import pandas as pd

    if findings.labels is None:
        return Agreement()
    labels = findings.labels
    by_topic["purity"], commonest = labels.by_topic(findings.shares)
    by_topic["commonest_label"] = pd.Series(commonest, by_topic.index, object)
    if labels.are_numbers:
        by_topic["mean_label"], by_topic.attrs["mean_label"] = labels.means(findings.shares)
    if findings.agreement is not None:
        return findings.agreement
    return labels.at(findings.is_scored).agreement_with(findings.scored, run)


def _term_table(findings: Findings, labels: _Indexes) -> "DataFrame":
    import pandas as pd

    counts, residual, baseline = findings.by_term
    residual = np.maximum(residual, 0.0)
    columns = {
        "count": counts,
        "residual": residual,
        "residual_share": proportions(residual),
        "gain": gain(residual, baseline),
    }
    return pd.DataFrame(columns, labels.terms)


def _unknown_table(whole: WholeBatch) -> "DataFrame":
    import pandas as pd

    words = shared_words(whole.left_out.details)
    pairs = sorted((-n, str(word)) for word, n in words.items())
    counts = -np.array([n for n, _ in pairs], np.float64)
    column = counts if (counts % 1).any() else counts.astype(np.int64)
    return pd.DataFrame({"count": column}, Axis(tuple(word for _, word in pairs)).to_index("term"))


def _given_documents(findings: Findings) -> "DataFrame":
    """Tabulate the per-document sums for groups.

    A dropped document may still have unknown words.
    """
    import pandas as pd

    whole, table, is_scored = findings.whole, findings.residuals.documents, findings.is_scored
    size = len(is_scored)
    placing = one_hot(np.flatnonzero(is_scored), np.arange(size)).T

    def spread_out(scored: Floats) -> Floats:
        return scored if whole is findings.scored else placing @ scored

    columns = {
        "is_scored": is_scored,
        "length": spread_out(table.length),
        "residual": spread_out(table.residual),
        "spread": spread_out(table.spread * (not np.isnan(findings.residuals.score))),
        "baseline": spread_out(document_baselines(table)),
        "unknown": findings.unknown,
    }
    return pd.DataFrame(columns, _index(whole.labels, size, "document"))


def _compact(shares: Matrix) -> Matrix:
    is_sparse = not isinstance(shares, np.ndarray) or 2 * np.count_nonzero(shares) < shares.size
    return Csr(shares) if is_sparse else shares


def _index(labels: Axis | None, size: int, name: str) -> "Index":
    import pandas as pd

    return labels.to_index(name) if labels else pd.RangeIndex(size, name=name)


def _topics_at(places: NDArray[np.integer], labels: _Indexes) -> "ExtensionArray":
    """Look up the topics at these positions. The position -1 gives a missing value."""
    import pandas as pd

    topic_labels: ExtensionArray = (
        pd.Series(labels.topics[places]).convert_dtypes().where(places >= 0).array
    )
    return topic_labels
