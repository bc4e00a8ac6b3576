"""Check that refits reproduce the user's fitted model, in case a setting has been lost.

First, one fold's refit is compared with the model, which is cheap. A difference may be due to the
smaller corpus or the seed, so fits to all documents then decide. docs/study.md has the error rates.
"""

import dataclasses
import math
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from tmr2._base.errors import InputError, UnsupportedModelError, refusal
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._base.wording import HOW_TO_JUDGE_UNSEEN
from tmr2._fit.batch import Batch, Gathered
from tmr2._metrics.predictive import Predictive
from tmr2._metrics.term_folds import TermFolds
from tmr2._models.candidate import Candidate, how_to_refit
from tmr2._models.embeddings import as_array, share_astray
from tmr2._models.registry import resolve, volume_of
from tmr2._models.source import Source, batches
from tmr2._selection.fitting import FoldResult, Task, checked, options_of
from tmr2._selection.splits import Split
from tmr2._selection.traits import Traits
from tmr2._tables.rows import Positions, Rows, csr_of

# Two gains differ if the larger exceeds the smaller by this factor plus this margin.
_GAIN_FACTOR, _GAIN_MARGIN = 1.2, 0.005
# Two vocabularies differ if one lacks terms that make up this share of the other's tokens.
_MOST_LACKING = 0.1
# A model comes from another corpus if it puts this much more probability on terms that these
# documents lack.
_MOST_UNUSED = 0.02
# If fits choose their own number of topics, two numbers differ beyond this factor.
_SIZE_FACTOR = 2
# A corpus is small for a model that was trained on this many times as many documents.
_VOLUME_FACTOR = 2
# This many fits to all documents must differ from the model. More are needed if the fits vary.
_N_FITS, _N_VARYING_FITS, _STEADY_FACTOR = 2, 5, 1.05
# With an unknown seed, the model may be a rare local optimum. Below this many tokens, the gains of
# local optima differ by up to this factor, and this many fits are needed to find them.
_SMALL_CORPUS, _FAR_FACTOR, _N_SMALL_FITS = 50_000, 3, 30
# After shuffling, half of all embeddings point away from the embeddings of similar documents.
_MOST_ASTRAY = 0.35


def documents_of(source: Source, candidate: Candidate, run: Run) -> Gathered:
    """Read the corpus with the Θ of the user's model.

    Notes are dropped, as the refits repeat them.
    """
    run = dataclasses.replace(run.part(), documents="auto")
    documents = checked(Gathered.of(batches(source, candidate.corpus, run), run), run)
    embeddings = candidate.values.get("embeddings")
    is_in_doubt = embeddings is not None and run.notes.has("other-documents")
    if is_in_doubt and share_astray(as_array(embeddings), documents.counts) > _MOST_ASTRAY:
        raise _OutOfOrderError(
            "the corpus is not the model's training documents in their original order, and "
            "embeddings do not match the corpus either. Pass both in the order of training."
        )
    return documents


class _OutOfOrderError(InputError):
    """The embeddings do not match the corpus, so every refit would be wrong too."""


class Likeness:
    """The comparison of one fitted template with its refits."""

    def __init__(
        self,
        model: object,
        source: Source,
        documents: Gathered,
        task: Task,
        fit: Callable[[Task], FoldResult],
        run: Run,
        may_lend: bool = False,
    ) -> None:
        """Prepare to compare the fold ``task``. ``may_lend`` allows a model of another corpus."""
        self.task = task._replace(measures_traits=True)
        self._model, self._candidate, self._fit = model, task.candidate, fit
        self._n_documents, self._n_tokens = documents.counts.shape[0], documents.counts.sum()
        self._on_fold = Traits.of([*_only(documents, task.split.train)], run.part())
        self._on_all, self._run = Traits.of(documents.batches, run.part()), run
        self._volume = volume_of(model, source) if task.candidate.is_of_same_toolkit else math.nan
        self._test = [] if may_lend else [*_only(documents, task.split.test)]
        self._lead = ""  # how much better the model predicts than a refit to far fewer documents
        self._is_training = documents.batches[0].kind == "stored"
        self.notes = Notes()
        self._may_lend, self._is_in_doubt = may_lend, False

    @classmethod
    def unless_unreadable(
        cls, model: object, task: Task, fit: Callable[[Task], FoldResult], run: Run
    ) -> "Likeness | None":
        """Make the comparison for a call in which a model's settings may be used on any corpus."""
        if not task.candidate.is_fitted or task.candidate.clustering:
            return None
        try:
            source = resolve(model, options_of(model, task.candidate))
            documents = documents_of(source, task.candidate, run)
        except _OutOfOrderError:
            raise
        except InputError:  # its refits may still be able to score the corpus
            return None
        return cls(model, source, documents, task, fit, run, may_lend=True)

    def accept(self, result: FoldResult) -> None:
        """Accept the result of `task`, and raise an error if the refits differ from the model."""
        if self._is_in_doubt:  # Ctrl-C interrupted the comparison, so no result can be trusted.
            raise KeyboardInterrupt
        self._measure_lead(result)
        has_failed = result.error and not result.cause  # the other folds may still succeed
        if has_failed or (result.traits and self._differences(self._on_fold, [result.traits])):
            self._is_in_doubt = True
            self._decide()
            self._is_in_doubt = False

    def _measure_lead(self, result: FoldResult) -> None:
        """Compare predictions, if the model was trained on far more documents than the corpus has.

        Refits to a few documents overfit, so their in-sample gain can match the model's.
        """
        share = len(self.task.split.train) / self._n_documents
        if not (self._test and result.traits and result.unseen):
            return
        if self._volume * share >= _VOLUME_FACTOR * result.traits.volume:
            unseen = [dataclasses.replace(b, theta=None, kind="predictive") for b in self._test]
            own, refit = (
                Predictive(TermFolds()).measure(Gathered(each).cut(), self._run.part()).gain
                for each in (unseen, result.unseen.batches)
            )
            if own > refit and _is_beyond(own, [refit], _GAIN_FACTOR, _GAIN_MARGIN):
                self._lead = f"its predictive gain is {own:.3f}, and a refit's is {refit:.3f}"

    def _decide(self) -> None:
        refits, split = list[Traits](), Split.of_all(self._n_documents)
        first_seed = self.task.seed if self._candidate.seed is None else self._candidate.seed
        differences: dict[str, str] = {}
        while len(refits) < self._n_fits_needed(refits, differences):
            seed = self.task.seed + len(refits) if refits else first_seed
            task = Task(self._candidate, -1, split, seed, family=self.task.family)
            result = self._fit(task._replace(measures_traits=True))
            if result.traits is None:
                raise InputError(
                    "the refits may differ from the model, and the fit to all documents that "
                    f"would check this has failed. {result.reason}"
                ) from result.error
            refits.append(result.traits)
            if not (differences := self._differences(self._on_all, refits)):
                return
        difference = "; ".join(differences.values())
        # A model of another corpus has different terms from its refits, and fits no better than
        # they do.
        is_better = "gain" in differences and self._on_all.gain > refits[0].gain
        is_faulty = self._is_training or is_better or "size" in differences
        may_be_other = "unused" in differences or not is_faulty
        if may_be_other and self._may_lend:
            self.notes.add("unlike-refits", difference=difference)
        else:
            raise self._refusal(difference)

    def _n_fits_needed(self, refits: Sequence[Traits], differences: Collection[str]) -> int:
        if self._candidate.seed is None and [*differences] == ["gain"]:
            is_far = _is_beyond(self._on_all.gain, [r.gain for r in refits], _FAR_FACTOR)
            return _N_VARYING_FITS if is_far or self._n_tokens > _SMALL_CORPUS else _N_SMALL_FITS
        return _N_VARYING_FITS if _vary(refits) else _N_FITS

    def _differences(self, own: Traits, refits: Sequence[Traits]) -> dict[str, str]:
        """Describe each trait in which the model lies outside the range of its refits."""
        found, gains, sizes = {}, [r.gain for r in refits], [r.n_topics for r in refits]
        if _is_beyond(own.gain, gains, _GAIN_FACTOR, _GAIN_MARGIN):
            found["gain"] = (
                f"its in-sample gain is {own.gain:.3f}, and theirs is {_span(gains, '.3f')}"
            )
        size = self._candidate.settings.get(self._candidate.size or "")
        is_fixed = not self._candidate.is_size_a_limit and all(n == size for n in sizes)
        if _is_beyond(own.n_topics, sizes, 1 if is_fixed else _SIZE_FACTOR):
            found["size"] = f"it has {own.n_topics:,} topics, and they have {_span(sizes, ',')}"
        for who, pairs in (
            ("it lacks terms that are {:.0%} of their tokens", [(r, own) for r in refits]),
            ("they lack terms that are {:.0%} of its tokens", [(own, r) for r in refits]),
        ):
            if (share := min(one.share_lacked_by(other) for one, other in pairs)) > _MOST_LACKING:
                found[who] = who.format(share)
        share = self._on_all.unused_share
        if share > max(refit.unused_share for refit in refits) + _MOST_UNUSED:
            found["unused"] = f"{share:.0%} of the words that it predicts never occur in the corpus"
        if self._lead and self._volume >= _VOLUME_FACTOR * max(r.volume for r in refits):
            found["volume"] = f"it was trained on far more documents, and {self._lead}"
        return found

    def _refusal(self, difference: str) -> UnsupportedModelError:
        unseen = (
            f"If it was trained on other documents, pass those documents. {HOW_TO_JUDGE_UNSEEN} "
        )
        order = ", or the embeddings are in a different order" * (
            "embeddings" in self._candidate.takes
        )
        return refusal(
            self._model,
            f"differs from the models that its settings give from this corpus: {difference}. The "
            "scores of those refits would therefore not describe it. "
            f"{unseen * (not self._is_training)}{'Probably' if self._is_training else 'Otherwise'} "
            "its training had a step that it does not record, such as an update, a merge or a "
            f"weighting{order}. {how_to_refit(self._candidate.remedy)}",
        )


def _only(documents: Gathered, rows: Positions) -> Iterator[Batch]:
    for batch in documents.batches:
        assert batch.theta is not None
        if len(kept := np.flatnonzero(np.isin(batch.rows.ids, rows))):
            counts = csr_of(batch.rows[:3], batch.rows.n_terms)[kept]
            yield Batch(Rows.of(counts), batch.theta[kept], batch.topics, batch.kind)


def _is_beyond(own: float, others: Sequence[float], factor: float, margin: float = 0.0) -> bool:
    """Return whether a value lies outside a widened range. Negative gains count as zero."""
    own, low, high = max(own, 0), max(min(others), 0), max(*others, 0)
    return own > factor * high + margin or factor * own + margin < low


def _vary(refits: Sequence[Traits]) -> bool:
    gains, sizes = [refit.gain for refit in refits], {refit.n_topics for refit in refits}
    return len(sizes) > 1 or any(_is_beyond(gain, gains[:1], _STEADY_FACTOR) for gain in gains)


def _span(values: Sequence[float], spec: str) -> str:
    return " to ".join(dict.fromkeys(format(value, spec) for value in (min(values), max(values))))
