"""Determine whether a model was trained on counts or on weights such as TF-IDF."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from tmr2._base.errors import InputError, WeightingError
from tmr2._base.run import Run
from tmr2._base.wording import HOW_TO_UNDO_WEIGHTS
from tmr2._corpus.chunk import Chunk
from tmr2._corpus.left_out import LeftOut
from tmr2._corpus.weighting import TermTotals, Weighting, smooth_idf
from tmr2._models.leakage import LeakCheck, is_training
from tmr2._tables.arrays import Floats
from tmr2._tables.shares import proportions, with_data

# A function that counts the whole corpus again.
Reread: TypeAlias = Callable[[], Iterator[Chunk]]


# The slope of `_Tilt` is about 1 after training on TF-IDF, and about 0 after training on counts.
_WEIGHTED, _UNWEIGHTED = 0.65, 0.3

_LEAST_DOCUMENTS = 100

# The slope is measured on the most frequent terms, if enough of them occur often enough.
_N_TERMS, _LEAST_TERMS, _LEAST_COUNT = 200, 50, 5

# Documents on an unusual subject give any model a slope, so this share of their 100 most frequent
# terms must be among the model's. The evidence is conclusive only if the log totals also correlate.
_LEAST_OVERLAP, _LEAST_CORRELATION = 0.45, 0.65


@dataclasses.dataclass(frozen=True)
class WeightingEvidence:
    """What a model reveals about the values that it was trained on."""

    totals: Floats | None = None  # for each term, up to a factor
    mean_length: float = math.nan  # the sum of a training document's values
    were_whole: bool | None = None  # whether the values were integers, if known
    # These are the counts of the documents that its vocabulary was built from, if it keeps them.
    dictionary: TermTotals | None = None
    # It had at least this many training documents, if they were scaled to unit length.
    least_documents: float = 0.0
    # This check recognises the training counts, for a model whose weighting shows only on those.
    training_check: LeakCheck | None = None
    # This computes the idf from the number of documents and the document frequencies, if the
    # toolkit has only one formula.
    idf: Callable[[int, Floats], Floats] | None = None


@dataclasses.dataclass(frozen=True)
class WeightingPolicy:
    """What is known about a model's weighting: it is ``given``, or there is ``evidence``."""

    given: Weighting | None = None
    evidence: WeightingEvidence | None = None
    takes_as_given: bool = False  # set by tfidf=False
    takes_fractions: bool = False  # True for arrays, whose training input is unknown

    def checked(
        self,
        chunks: Iterator[Chunk],
        reread: Reread | None,
        leak_check: LeakCheck | None,
        run: Run,
    ) -> Iterator[Chunk]:
        """Yield the chunks with their weighting. ``reread`` is available for a corpus in memory."""
        if (first := next(chunks, None)) is None:
            return
        self._require_whole(first, run)
        ahead, weighting = [first], first.weighting or self.given
        if self.evidence and not self.takes_as_given:
            ahead += itertools.islice(chunks, 1)
            reread = reread if ahead[1:] else ahead.__iter__
            weighting = WeightingInquiry(self.evidence, first, reread, leak_check, run).settle(
                weighting
            )
        if weighting and not weighting.is_linear:
            run.notes.add("nonlinear-weights")
        for chunk in itertools.chain(ahead, chunks):
            if chunk is not first:
                self._require_whole(chunk, run)
            yield _weighted_by(chunk, weighting) if weighting else chunk

    def _require_whole(self, chunk: Chunk, run: Run) -> None:
        if self.takes_fractions and not self.takes_as_given:
            return
        values = chunk.counts.data
        if values.dtype.kind != "f" or (is_whole := values == np.floor(values)).all():
            return
        if not self.takes_as_given:
            row = np.searchsorted(chunk.counts.indptr, at := is_whole.argmin(), "right") - 1
            raise InputError(
                f"corpus, row {chunk.ids[row]}: the count {values[at]:.3g} is not an integer. "
                f"Topic models predict counts, not weights such as TF-IDF. {HOW_TO_UNDO_WEIGHTS}"
            )
        run.notes.add("fractions-as-given")


def _weighted_by(chunk: Chunk, weighting: Weighting) -> Chunk:
    """Attach a weighting to a chunk.

    A term with weight zero never reached the model, so it is dropped unless its frequency is known.
    """
    counts, left_out = chunk.counts, chunk.left_out
    if weighting.frequencies is None and not weighting.weights.all():
        counts = with_data(counts, counts.data * (weighting.weights[counts.indices] > 0)).copy()
        counts.eliminate_zeros()
        left_out += LeftOut(removed=float(chunk.counts.sum() - counts.sum()))
    return dataclasses.replace(chunk, counts=counts, left_out=left_out, weighting=weighting)


class _Tilt(NamedTuple):
    """How strongly the model favours rare terms, which is a sign of training on TF-IDF."""

    slope: float = math.nan  # of ln(predicted total / observed total) on ln idf
    is_tight: bool = False


def _slope(y: Floats, x: Floats) -> float:
    centred = x - x.mean()
    return float((centred * y).sum()) / (float(np.square(centred).sum()) or math.nan)


def _correlate(x: Floats, y: Floats) -> bool:
    there, back = _slope(y, x), _slope(x, y)  # their product is r²
    return there > 0 and there * back >= _LEAST_CORRELATION**2


class WeightingInquiry:
    """Tests the evidence against the first documents, or against all if they can be reread."""

    def __init__(
        self,
        evidence: WeightingEvidence,
        first: Chunk,
        reread: Reread | None,
        leak_check: LeakCheck | None,
        run: Run,
    ) -> None:
        self._evidence, self._first, self._reread = evidence, first, reread
        self._leak_check, self._run = leak_check, run

    def settle(self, weighting: Weighting | None) -> Weighting | None:
        """Return the weighting to undo.

        Raise an error if the evidence contradicts the given one.
        """
        if weighting is None:
            weighting = None if self._evidence.were_whole else self._hidden_weighting()
        elif not weighting.is_uniform:
            self._require_weighted(weighting)
        if weighting is None:
            return None
        self._run.notes.add("weights-undone")
        if (known := self._evidence.dictionary) is None:
            return weighting
        return dataclasses.replace(weighting, frequencies=proportions(known.tokens))

    def _hidden_weighting(self) -> Weighting | None:
        evidence, words = self._evidence, self._words
        if self._has_usual_length:
            return None
        if weighting := self._standard_tfidf():
            return weighting
        if evidence.training_check and not self._is_training_corpus(None, evidence.training_check):
            raise WeightingError(
                "an NMF without a pipeline does not record whether it was trained on TF-IDF, and "
                "tmr2 can detect that only from its training counts, which these are not. If it "
                "was trained on TF-IDF, pass its fitted TfidfVectorizer or TfidfTransformer as "
                "tfidf=, or pass the whole pipeline. If it was trained on raw counts, pass "
                "tfidf=False."
            )
        slope, is_tight = self._tilt()
        is_tilted = slope > _WEIGHTED and not self._is_training_corpus(None)
        knows_length = not math.isnan(evidence.mean_length)
        # The weights of a unit-length document sum to a little under the square root of its number
        # of terms.
        root = math.sqrt(words.documents.sum() / max(words.n_documents, 1))
        had_unit_length = root / 3 < evidence.mean_length < 1.2 * root
        had_fractions = evidence.were_whole is False and (had_unit_length or not knows_length)
        if had_fractions or (is_tilted and (is_tight or knows_length)):
            raise WeightingError(
                "the model's term totals show that it was trained on weights such as TF-IDF, so "
                f"its topics do not describe counts. {HOW_TO_UNDO_WEIGHTS}"
            )
        if is_tilted or (had_unit_length and not slope < _UNWEIGHTED):
            self._run.notes.add("maybe-weighted")
        return None

    def _require_weighted(self, weighting: Weighting) -> None:
        were_counts = self._evidence.were_whole or (
            self._is_training_corpus(None) and not self._is_training_corpus(weighting)
        )
        is_level = not were_counts and self._tilt().slope < _UNWEIGHTED
        if were_counts or (is_level and self._has_usual_length):
            raise WeightingError(
                "the model was trained on raw counts, not on weights. Pass the counts without a "
                "weighting."
            )
        if is_level and self._evidence.dictionary and math.isnan(self._evidence.mean_length):
            self._run.notes.add("maybe-unweighted")

    @cached_property
    def _words(self) -> TermTotals:
        counts = self._first.counts
        return self._evidence.dictionary or TermTotals.of([counts], counts.shape[1])

    @property
    def _has_usual_length(self) -> bool:
        return 2 / 3 < self._evidence.mean_length / (self._words.mean_length or math.nan) < 3 / 2

    def _standard_tfidf(self) -> Weighting | None:
        """Return a toolkit's default TF-IDF, if the model was trained on this corpus with it."""
        if not (self._reread and self._leak_check):
            return None
        whole = TermTotals.of(
            (chunk.counts for chunk in self._reread()), self._first.counts.shape[1]
        )
        if whole.n_documents < self._evidence.least_documents:
            return None
        gensims = np.log2(whole.n_documents / np.maximum(whole.documents, 1))
        for idf in (smooth_idf(whole.n_documents, whole.documents), gensims):
            weighting = Weighting.tfidf(idf, proportions(whole.tokens))
            if self._is_training_corpus(weighting):
                # If all terms are about equally frequent, raw counts match too, and there is
                # nothing to undo.
                return None if self._is_training_corpus(None) else weighting
        return None

    def _is_training_corpus(
        self, weighting: Weighting | None, check: LeakCheck | None = None
    ) -> bool:
        if not (self._reread and (check := check or self._leak_check)):
            return False
        chunks = (dataclasses.replace(chunk, weighting=weighting) for chunk in self._reread())
        return is_training(check, chunks, self._run)

    def _tilt(self) -> _Tilt:
        """Measure the model's preference for rare terms.

        The slope is NaN if it is uninformative.
        """
        words, totals = self._words, self._evidence.totals
        terms = np.argsort(-words.tokens, kind="stable")[:_N_TERMS]
        terms = terms[words.tokens[terms] >= _LEAST_COUNT]
        is_enough = words.n_documents >= _LEAST_DOCUMENTS and len(terms) >= _LEAST_TERMS
        if totals is None or not is_enough:
            return _Tilt()
        ours, its = (np.argsort(-each, kind="stable")[:100] for each in (words.tokens, totals))
        if np.isin(ours, its).mean() < _LEAST_OVERLAP:
            return _Tilt()
        terms = terms[totals[terms] > 0]
        log_idf = np.log(smooth_idf(words.n_documents, words.documents[terms]))
        if len(terms) < _LEAST_TERMS or log_idf.std() < 0.05:
            return _Tilt()
        log_predicted, log_observed = np.log(totals[terms]), np.log(words.tokens[terms])
        is_tight = _correlate(log_predicted, log_observed)
        if idf := self._evidence.idf:
            weights = np.maximum(idf(words.n_documents, words.documents[terms]), 1e-3)
            is_tight = is_tight or _correlate(log_predicted, log_observed + np.log(weights))
        return _Tilt(_slope(log_predicted - log_observed, log_idf), is_tight)
