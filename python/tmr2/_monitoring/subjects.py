"""Find the subjects that have risen in the last period and that the model has no topic for.

New topics are fitted to documents from both the last and the earlier periods. These fits see
neither the periods nor the user's model, so a test of their shares is valid even if the earlier
periods are the training corpus.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tmr2._base.run import Run
from tmr2._corpus.columns import in_terms
from tmr2._fit.batch import Topics
from tmr2._fit.common_terms import TermCounts
from tmr2._fit.own_fit import FLOOR, fit_topics
from tmr2._fit.top_terms import as_words, distinctive_terms
from tmr2._metrics.baseline import frequencies_of
from tmr2._metrics.cap import capped
from tmr2._metrics.topic_shares import GroupShares, membership_of
from tmr2._report.text import are_real
from tmr2._tables.arrays import Csr, Floats, Matrix, as_matrix
from tmr2._tables.labels import positions
from tmr2._tables.rows import Positions
from tmr2._tables.shares import mixture_of, normalize_rows, proportions, row_sums, with_data

# A subject's breadth is unknown, and it stands out only in a fit of the right size, so several
# sizes are fitted.
_SIZES, _DOCUMENTS_A_TOPIC = (20, 40, 80), 10
# More earlier documents make the test more powerful, but make a new subject a smaller part of the
# fit.
_EARLIER_FOR_EACH, _MOST_OF_LAST = 3, 20_000
# This is the family-wise error rate over all fitted topics.
_LEVEL = 0.05
# The model covers a subject if one of its topics is this similar. docs/study.md tests the
# threshold.
_LEAST_SIMILARITY = 0.3
# Two fitted topics are the same subject if they share this much of the smaller topic's documents.
_LEAST_OVERLAP = 0.5
# Two topics of one fit are parts of one subject if their documents are this similar.
_LEAST_OF_PART = 0.5
_N_TYPICAL = 20


class Subject(NamedTuple):
    terms: list[str]
    share_before: float
    share_now: float
    typical_rows: Positions  # among the documents that were searched


class _Risen(NamedTuple):
    """A fitted topic whose share has risen, with the other parts of its subject."""

    z: float
    shares: tuple[float, float]  # before and now
    phi: Floats
    theta: Floats  # of the last period's documents


def rows_to_search(
    is_last: NDArray[np.bool_], is_earlier: NDArray[np.bool_], seed: int
) -> Positions:
    """Choose the documents of the last period, and a sample of the earlier ones."""
    rng = np.random.default_rng(seed)
    last = rng.permutation(np.flatnonzero(is_last))[:_MOST_OF_LAST]
    earlier = rng.permutation(np.flatnonzero(is_earlier))[: _EARLIER_FOR_EACH * len(last)]
    return np.sort(np.concatenate([earlier, last]))


def new_subjects(
    words: TermCounts, is_last: NDArray[np.bool_], model: Topics, seed: int, run: Run
) -> list[Subject]:
    """List the new subjects, with the most significant rise first."""
    counts = capped(words.counts)
    frequencies, last = frequencies_of(counts), np.flatnonzero(is_last)
    distinct: list[_Risen] = []
    risen = _risen(words._replace(counts=counts), is_last, seed, run)
    for topic in sorted(risen, key=lambda topic: -topic.z):
        if not any(_overlap(topic.theta, other.theta) >= _LEAST_OVERLAP for other in distinct):
            distinct.append(topic)
    if not distinct:
        return []
    of_documents = _words_of_documents(np.array([topic.theta for topic in distinct]), counts[last])
    similarities = _similarity_to(model, of_documents, words, frequencies)
    phi = np.array([topic.phi for topic in distinct])
    terms = as_words(distinctive_terms(phi, frequencies), words.vocabulary)
    return [
        Subject(own, *topic.shares, last[_typical(topic, counts[last], frequencies)])
        for topic, own, similarity in zip(distinct, terms, similarities, strict=True)
        if similarity < _LEAST_SIMILARITY
    ]


def _risen(words: TermCounts, is_last: NDArray[np.bool_], seed: int, run: Run) -> Iterator[_Risen]:
    n_documents, most = len(is_last), len(is_last) // _DOCUMENTS_A_TOPIC
    sizes = [size for size in _SIZES if size <= most] or [max(most, 2)]
    least_z = -special.ndtri(_LEVEL / sum(sizes))
    members = membership_of(is_last.astype(np.intp), np.arange(n_documents), (2, n_documents))
    frequencies = frequencies_of(words.counts)
    for size in run.track(sizes if words.counts.nnz else [], len(sizes), "fits"):
        tokens = fit_topics(words.counts, words.vocabulary, size, seed, run.part())
        theta = normalize_rows(tokens.by_document)
        shares = GroupShares.of(theta, members)
        if not (is_risen := (z := shares.z_of_last()) > least_z).any():
            continue
        # A fit with too many topics splits a subject into parts, whose documents are similar.
        units = _distinctiveness(_words_of_documents(theta.T.tocsr(), words.counts), frequencies)
        are_parts = (as_matrix(Csr(units @ units.T), "phi") >= _LEAST_OF_PART) & (z > 0)
        for k in np.flatnonzero(is_risen):
            parts = np.maximum(are_parts[k], np.arange(size) == k).astype(np.float64)
            before, now = (shares.means * parts).sum(axis=1).tolist()
            phi = proportions(mixture_of(tokens.by_term, parts) + FLOOR)
            yield _Risen(float(z[k]), (before, now), phi, (theta @ parts)[is_last])


def _words_of_documents(theta_by_topic: Matrix, counts: Csr) -> Csr:
    """Pool the documents that belong mostly to each topic, to get all the words of its subject."""
    return normalize_rows(Csr(Csr(theta_by_topic).power(2) @ normalize_rows(counts)))


def _overlap(first: Floats, second: Floats) -> float:
    return float(np.minimum(first, second).sum() / min(first.sum(), second.sum()))


def _similarity_to(model: Topics, phi: Csr, words: TermCounts, frequencies: Floats) -> Floats:
    """Return each subject's similarity to the model's closest topic, based on distinctive words.

    A plain cosine would be dominated by frequent words, which a new subject shares with related
    topics.
    """
    theirs = in_terms(
        model.phi[np.flatnonzero(are_real(model))], model.terms.texts, words.vocabulary
    )
    is_known = positions(words.vocabulary, model.terms.texts) >= 0
    topics = _distinctiveness(normalize_rows(theirs), proportions(frequencies * is_known))
    cosines = as_matrix(Csr(_distinctiveness(phi, frequencies) @ topics.T), "phi")
    return np.asarray(cosines.max(axis=1, initial=0))


def _distinctiveness(phi: Matrix, frequencies: Floats) -> Csr:
    """Weigh each term by φ ln(φ / p) where that is positive, with each row at unit length."""
    rows = Csr(phi)
    scores = with_data(rows, np.maximum(special.rel_entr(rows.data, frequencies[rows.indices]), 0))
    return Csr(normalize_rows(scores.power(2)).sqrt())


def _typical(topic: _Risen, counts: Csr, frequencies: Floats) -> Positions:
    """Rank documents by their share of a topic, and by how clearly their words show that topic."""
    evidence = counts @ np.log(topic.phi / frequencies)
    scores = topic.theta * evidence / np.sqrt(row_sums(counts) + 1)
    ranked = np.argsort(-scores, kind="stable")[:_N_TYPICAL]
    return np.asarray(ranked[scores[ranked] > 0])
