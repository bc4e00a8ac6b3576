"""The result of ``improve``, and its summary."""

import math
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from tmr2._base.notes import Note, quantity
from tmr2._fit.fit import HasFit
from tmr2._report import notebook
from tmr2._report.text import is_outlier_bin, listing, short_label, summary_of

if TYPE_CHECKING:
    from pandas import DataFrame

_MOST_NAMED = 8


class Attempt(TypedDict):
    """The attempted improvement. Its scores are kept even if its topics were not returned."""

    method: Literal["repair", "merge"]
    is_returned: bool
    n_before: int  # topics, excluding outliers
    n_after: int
    gain: float
    interval: tuple[float, float]
    n_documents: int
    is_refitted: bool
    dropped: list[Hashable]  # old topics that no new topic is made from
    agreements: tuple[float, float]  # with the labels, before and after


class Improvement(HasFit):
    """The result of `improve`. It can be passed as a model, in which case ``fit`` is used.

    Attributes
    ----------
    fit : Fit
        The better topics or, if none were found, the model's original topics. It accepts new
        documents in the same form as the model.
    model : object or None
        For an LDA of gensim or scikit-learn, a copy of the model with those topics. A pipeline is
        copied up to and including its topic model. For any other model it is None.
    merges : list of list
        The sets of a clustering's topics that were merged, in the form that
        ``BERTopic.merge_topics`` takes. It is empty if nothing was merged.
    changes : pandas.DataFrame
        One row per topic of ``fit``, with these columns:

        - ``change``: "kept", "merged", "split" or "new". A kept topic's word weights may have
          changed.
        - ``from_topics``: the model's topics that it is made from.
        - ``label``: three distinctive terms.
        - ``prevalence``: the topic's share of all words.
    is_better : bool
        Whether the new topics predict significantly better. Merged topics also count as better if
        they predict no worse, and either are at least 25% fewer or have no near-duplicates left.
    gain_before : float
        The model's predictive gain on held-out documents.
    gain_after : float
        The gain of the topics in ``fit``, on the same documents.
    interval : tuple of float
        The paired 95% interval of ``gain_after - gain_before``. It is (0, 0) if nothing changed.
    notes : tuple of Note
        Remarks and warnings about the result.

    Examples
    --------
    >>> import tmr2
    >>> true = tmr2.simulate(n_documents=300, n_terms=300, n_topics=3, alpha=0.02, seed=0)
    >>> clusters = true.theta.argmax(axis=1)
    >>> clusters[:100][clusters[:100] == 1] = 3
    >>> tmr2.improve(tmr2.Fit.from_clusters(true.counts, clusters), n_topics=3).merges
    [[1, 3]]
    """

    model: Any
    merges: list[list[Hashable]]
    changes: "DataFrame"
    is_better: bool
    gain_before: float
    gain_after: float
    interval: tuple[float, float]
    notes: tuple[Note, ...]
    _attempt: Attempt

    def summary(self) -> str:
        """Explain whether better topics were found, how much better they are, and what changed.

        Returns
        -------
        str
            A few lines, followed by any warnings. ``notes`` has the other notes.

        Examples
        --------
        >>> import tmr2
        >>> true = tmr2.simulate(n_documents=300, n_terms=300, n_topics=3, alpha=0.02, seed=0)
        >>> clusters = tmr2.Fit.from_clusters(true.counts, true.theta.argmax(axis=1))
        >>> print(tmr2.improve(clusters).summary().splitlines()[0])
        No merge improves the model, so the model's 3 topics are returned unchanged.
        """
        return summary_of(self._sentences(), self.notes)

    def __repr__(self) -> str:
        return (
            f"<Improvement: {quantity(len(self.changes), 'topic')}, gain {self.gain_before:.4f} to "
            f"{self.gain_after:.4f}, is_better={self.is_better}>"
        )

    def _repr_html_(self) -> str:
        headline, *others = self._sentences()
        return notebook.with_table(self.changes, headline, others, self.notes)

    def _sentences(self) -> Iterator[str]:
        attempt = self._attempt
        yield self._headline()
        if attempt["is_returned"] or attempt["n_after"] > 0:
            subject = "The new topics remove"
            if not attempt["is_returned"]:
                subject = "The best merge would remove"
                subject = "The repair would remove" if attempt["method"] == "repair" else subject
            low, high = (100 * end for end in attempt["interval"])
            yield (
                f"{subject} {attempt['gain']:z.1%} of the error of a model with no topics, and "
                f"the original topics remove {self.gain_before:z.1%}. The 95% interval of the "
                f"difference is {low:+z.1f} to {high:+z.1f} percentage points."
            )
            yield self._on_test()
        if attempt["method"] == "merge" and attempt["n_after"] and not attempt["is_returned"]:
            yield f"To merge topics anyway, pass n_topics={attempt['n_after']} or fewer."
        if attempt["is_returned"]:
            yield from self._on_changes()
            if not math.isnan(sum(attempt["agreements"])):
                before, after = attempt["agreements"]
                yield f"Agreement with the given labels goes from {before:z.2f} to {after:z.2f}."

    def _headline(self) -> str:
        attempt, (low, high) = self._attempt, self.interval
        before = f"the model's {quantity(attempt['n_before'], 'topic')}"
        if not attempt["is_returned"]:
            finding = "No merge improves the model"
            if attempt["method"] == "repair":
                finding = "No significant improvement was found"
            verb = "is" if attempt["n_before"] == 1 else "are"
            return f"{finding}, so {before} {verb} returned unchanged."
        verdict = "better than" if low > 0 else "worse than" if high < 0 else "about as well as"
        n_after, is_merged = attempt["n_after"], attempt["method"] == "merge"
        subject = f"The {quantity(n_after, 'new topic')}"
        subject = f"After merging, {quantity(n_after, 'topic')}" if is_merged else subject
        return f"{subject} predict{'s' * (n_after == 1)} {verdict} {before}."

    def _on_test(self) -> str:
        documents = quantity(self._attempt["n_documents"], "document")
        if self._attempt["is_refitted"]:
            return (
                f"Both sets of topics were tested on {documents}, each predicted by fits that had "
                "not seen it."
            )
        return (
            f"Both sets of topics were tested on {documents}. The cluster labels were kept, and "
            "were made from those documents, so both gains are upper bounds."
        )

    def _on_changes(self) -> Iterator[str]:
        table = self.changes[~self.changes.index.map(is_outlier_bin).to_numpy(bool)]
        for change in ("merged", "split", "new"):
            rows = table[table["change"] == change]
            names = [
                f"“{short_label(topic)}: {label}”" + (f" (from {_ids(sources)})" if sources else "")
                for topic, label, sources in rows[["label", "from_topics"]].itertuples()
            ]
            if names:
                yield f"{change.capitalize()}: {listing(names, _MOST_NAMED)}."
        if n_kept := int((table["change"] == "kept").sum()):
            yield f"Kept: {quantity(n_kept, 'topic')}."
        if dropped := self._attempt["dropped"]:
            yield f"Original topics that no new topic resembles: {_ids(dropped)}."


def _ids(topics: list[Hashable]) -> str:
    return listing(list(map(short_label, topics)), _MOST_NAMED)
