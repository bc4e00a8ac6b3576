"""Checks that the refits of a fitted template are the user's model, whichever setting may be lost.

One fold's refit is compared with the model, at little cost. If they differ, a smaller corpus or the
seed may be the cause. So fits to all the documents decide. docs/study.md has the error rates.
"""

import dataclasses
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from tmr2._base.errors import InputError, OtherDocumentsError, UnsupportedModelError, refusal
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._fit.batch import Batch, Gathered
from tmr2._models.candidate import Candidate, how_to_refit
from tmr2._models.embeddings import as_array, share_astray
from tmr2._models.registry import accepted_options, resolve
from tmr2._models.source import batches
from tmr2._selection.fitting import FoldResult, Task, checked
from tmr2._selection.splits import Split
from tmr2._selection.traits import Traits
from tmr2._tables.rows import Positions, Rows, csr_of

# Two gains differ if the larger exceeds the smaller by this factor, and by this much besides.
GAIN_FACTOR, GAIN_MARGIN = 1.2, 0.005
# Two vocabularies differ if one lacks terms with this share of the other's tokens.
MOST_LACKING = 0.1
# A model is of other documents if it has so much more of its probability on terms that these lack.
MOST_UNUSED = 0.02
# Two numbers of topics that the fits have found for themselves differ by more than this factor.
SIZE_FACTOR = 2
# So many fits to all documents must differ from the model. More are needed if they vary.
_N_FITS, _N_VARYING_FITS, _STEADY_FACTOR = 2, 5, 1.05
# Half of all embeddings point away from those of similar documents once they are shuffled.
_MOST_ASTRAY = 0.35


def documents_of(model: object, candidate: Candidate, run: Run) -> Gathered:
    """Read the corpus with the Θ of the user's model. The refits repeat any notes."""
    source = resolve(model, accepted_options(model, {**candidate.options, **candidate.values}))
    run = dataclasses.replace(run.part(), documents="auto")
    documents = checked(Gathered.of(batches(source, candidate.corpus, run), run), run)
    embeddings = candidate.values.get("embeddings")
    is_in_doubt = embeddings is not None and run.notes.has("other-documents")
    if is_in_doubt and share_astray(as_array(embeddings), documents.counts) > _MOST_ASTRAY:
        raise InputError(
            "the corpus is not the model's training documents in their order, and embeddings do "
            "not belong to it either. Pass both in the order of training."
        )
    return documents


class Likeness:
    """The comparison of one fitted template with its refits."""

    def __init__(
        self,
        model: object,
        documents: Gathered,
        task: Task,
        fit: Callable[[Task], FoldResult],
        run: Run,
        may_lend: bool = False,
    ) -> None:
        """``task`` is the fold to compare. With ``may_lend``, the corpus may be another one."""
        self.task = task._replace(measures_traits=True)
        self._model, self._candidate, self._fit = model, task.candidate, fit
        self._n_documents = documents.counts.shape[0]
        self._on_fold = Traits.of([*_only(documents, task.split.train)], run.part())
        self._on_all = Traits.of(documents.batches, run.part())
        self._is_training = documents.batches[0].kind == "stored"
        self.notes = Notes()
        self._may_lend, self._is_in_doubt = may_lend, False

    @classmethod
    def unless_unreadable(
        cls, model: object, task: Task, fit: Callable[[Task], FoldResult], run: Run
    ) -> "Likeness | None":
        """Make the comparison for a verb in which a model may lend its settings to any corpus."""
        if not task.candidate.is_fitted or task.candidate.clustering:
            return None
        try:
            documents = documents_of(model, task.candidate, run)
        except OtherDocumentsError:
            return None
        return cls(model, documents, task, fit, run, may_lend=True)

    def accept(self, result: FoldResult) -> None:
        """Take the result of `task`, and raise if the refits are not the model."""
        if self._is_in_doubt:  # Ctrl-C has cut the comparison short, so no result can be trusted.
            raise KeyboardInterrupt
        if result.traits and self._differences(self._on_fold, [result.traits]):
            self._is_in_doubt = True
            self._decide()
            self._is_in_doubt = False

    def _decide(self) -> None:
        refits, split = list[Traits](), Split.of_all(self._n_documents)
        first_seed = self.task.seed if self._candidate.seed is None else self._candidate.seed
        while len(refits) < (_N_VARYING_FITS if _vary(refits) else _N_FITS):
            seed = self.task.seed + len(refits) if refits else first_seed
            task = Task(self._candidate, -1, split, seed, family=self.task.family)
            result = self._fit(task._replace(measures_traits=True))
            if result.traits is None:
                raise InputError(
                    f"the fit to all documents failed. {result.reason}"
                ) from result.error
            refits.append(result.traits)
            if not (differences := self._differences(self._on_all, refits)):
                return
        difference = "; ".join(differences.values())
        # On another corpus, a model has other terms than its refits, and is no better than they.
        is_better = "gain" in differences and self._on_all.gain > refits[0].gain
        may_be_other = not (self._is_training or is_better or "size" in differences)
        if may_be_other and self._may_lend:
            self.notes.add("unlike-refits", difference=difference)
        else:
            raise self._refusal(difference)

    def _differences(self, own: Traits, refits: Sequence[Traits]) -> dict[str, str]:
        """Say in which traits the model lies outside the range of its refits, by their names."""
        found, gains, sizes = {}, [r.gain for r in refits], [r.n_topics for r in refits]
        if _is_beyond(own.gain, gains, GAIN_FACTOR, GAIN_MARGIN):
            found["gain"] = (
                f"its in-sample gain is {own.gain:.3f}, and theirs {_span(gains, '.3f')}"
            )
        size = self._candidate.settings.get(self._candidate.size or "")
        is_fixed = not self._candidate.is_size_a_limit and all(n == size for n in sizes)
        if _is_beyond(own.n_topics, sizes, 1 if is_fixed else SIZE_FACTOR):
            found["size"] = f"it has {own.n_topics:,} topics, and they have {_span(sizes, ',')}"
        for who, pairs in (
            ("it lacks terms that are {:.0%} of their tokens", [(r, own) for r in refits]),
            ("they lack terms that are {:.0%} of its tokens", [(own, r) for r in refits]),
        ):
            if (share := min(one.share_lacked_by(other) for one, other in pairs)) > MOST_LACKING:
                found[who] = who.format(share)
        if (share := self._on_all.unused_share) > max(r.unused_share for r in refits) + MOST_UNUSED:
            found["unused"] = f"{share:.0%} of the words that it predicts never occur in the corpus"
        return found

    def _refusal(self, difference: str) -> UnsupportedModelError:
        unseen = (
            "If it was trained on other documents, pass those as the corpus, or judge it on these "
            "with tmr2.diagnose(model, documents, predictive=True). "
        )
        order = ", or the embeddings are in another order" * ("embeddings" in self._candidate.takes)
        return refusal(
            self._model,
            f"differs from the models that its settings give from this corpus: {difference}. So "
            f"their figures would not be its own. {unseen * (not self._is_training)}"
            f"{'Probably' if self._is_training else 'Otherwise'} its training had a step that it "
            f"does not record, such as an update, a merge or a weighting{order}. "
            f"{how_to_refit(self._candidate.remedy)}",
        )


def _only(documents: Gathered, rows: Positions) -> Iterator[Batch]:
    for batch in documents.batches:
        assert batch.theta is not None
        if len(kept := np.flatnonzero(np.isin(batch.rows.ids, rows))):
            counts = csr_of(batch.rows[:3], batch.rows.n_terms)[kept]
            yield Batch(Rows.of(counts), batch.theta[kept], batch.topics, batch.kind)


def _is_beyond(own: float, others: Sequence[float], factor: float, margin: float = 0.0) -> bool:
    """Test whether a value lies outside a widened range. A negative gain counts as none."""
    own, low, high = max(own, 0), max(min(others), 0), max(*others, 0)
    return own > factor * high + margin or factor * own + margin < low


def _vary(refits: Sequence[Traits]) -> bool:
    gains, sizes = [refit.gain for refit in refits], {refit.n_topics for refit in refits}
    return len(sizes) > 1 or any(_is_beyond(gain, gains[:1], _STEADY_FACTOR) for gain in gains)


def _span(values: Sequence[float], spec: str) -> str:
    return " to ".join(dict.fromkeys(format(value, spec) for value in (min(values), max(values))))
