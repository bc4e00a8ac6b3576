"""The result of ``diagnose`` and ``evaluate``."""

import math
import os
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError, extra
from tmr2._base.files import replace_file
from tmr2._base.notes import Notes
from tmr2._base.run import Run
from tmr2._base.stored import Versioned
from tmr2._diagnostics.groups import group_table
from tmr2._diagnostics.migration import migrate
from tmr2._metrics.likelihood import Likelihood
from tmr2._metrics.score import Score
from tmr2._metrics.topic_shares import GroupShares, membership_of
from tmr2._report import notebook, verdict
from tmr2._report.contents import Provenance, Similarities
from tmr2._report.methods import paragraph
from tmr2._report.text import are_times, renamed, require_comparison, summary_of
from tmr2._selection.sweep_result import Sweep
from tmr2._tables.arrays import Csr, Matrix
from tmr2._tables.labels import Axis
from tmr2._tables.per_document import DiagnosedDocuments, keys_of, numbered_groups
from tmr2._tables.rows import Positions

if TYPE_CHECKING:
    from pandas import DataFrame, Index

# So many groups fit below a topic on the page.
_MOST_GROUPS = 36


class Diagnostics(Versioned):
    """The result of `diagnose` and `evaluate`. In a notebook it shows as tables.

    Rank by ``gain``, the share of the no-topic model's error that the topics remove. Residuals and
    partial R² merely put the largest first.

    Attributes
    ----------
    score : Score
        R² with its standard error, its 95% interval and every note.
    likelihood : Likelihood
        The likelihood of the same counts. Beside a predictive score it is the held-out one.
    topics : pandas.DataFrame
        A row for each topic, with these columns:

        - ``label``: the toolkit's own, or else your name for that row of Φ, or else the three
          terms that most set it apart from the model's other topics. Topic -1 is "Outliers".
        - ``top_terms``: the ten terms that its toolkit shows, such as those of BERTopic's
          ``get_topic``, or else its most probable terms. Coherence and diversity are of these.
        - ``distinctive_terms``: the ten that most set it apart from the corpus.
        - ``gain``: the gain in the documents that use it. In-sample, what a topic gains by chance
          is taken off.
        - ``n_documents``: how many documents have it as their top topic. For a cluster, that
          includes its documents without a known word.
        - ``share``: its mean share of a document.
        - ``prevalence``: its share of all the words.
        - ``partial_r2``: the share of the whole corpus's error that it prevents.
        - ``exclusivity``: how far it has its top terms to itself, up to 1.
        - ``nearest_topic`` and ``similarity``: the most similar topic, and their cosine once the
          corpus's term frequencies are taken off.
        - ``typical_documents``: the three with the largest share of it. Within a cluster, they
          are those of most gain.
        - ``readability``: how much more often than by chance its top terms meet in a document,
          from 0 to 1. Below 0.1, the summary names the topic as hard to read.
        - ``coherence`` and ``npmi``: two other measures of the same, which can be negative.
        - ``u_mass`` and, if you asked for them, ``c_v`` and ``c_npmi``: the coherences
          of those names in gensim's ``CoherenceModel``, for the top ten terms.
        - ``predictive_z``: beside a predictive score, the evidence that the topic predicts words
          from other words, in standard errors. Below 1.96 that could be chance, as is usual for a
          topic that is a single word.
        - ``commonest_label`` and ``purity``: with ``labels``, the one that has most of its Θ over
          the labelled documents, and the share that it has.
        - ``mean_label``: with ``labels`` that are numbers, such as stars, their mean in the topic.

        `evaluate` matches each topic with the closest of each refit. ``partial_r2`` and
        ``predictive_z`` are then those of the matches, and there are two more columns:

        - ``stability``: the mean similarity to its matches. Where labels were kept, it tells only
          how far a cluster's words depend on a few of its documents.
        - ``own_gain``: the gain that its match alone gives its held-out documents, less what
          chance may give. It is about 0 for a random group, whose documents other topics may well
          predict. It rests on the model's own Θ, so it is no figure to compare models by.
    documents : pandas.DataFrame
        A row for each document, with its ``length``, ``top_topic``, ``gain``, ``residual`` and
        ``residual_share``. Its ``excess_terms`` are up to five that it uses most beyond its
        prediction. Beside a predictive score, ``weight`` is below 1 where its errors were scaled
        down, because the document is very large or has very many copies.
    terms : pandas.DataFrame
        A row for each term, with its ``count``, ``gain``, ``residual`` and ``residual_share``.
    unknown_terms : pandas.DataFrame
        The ``count`` of each word that the model does not know and that two or more documents
        have, the commonest first.
    diversity : float
        The share of distinct terms among the top ten of all topics.
    label_agreement : float
        The adjusted mutual information of ``labels`` and the documents' top topics: 0 by chance,
        and 1 at most. For a supervised model, `evaluate` takes the refits' topics for held-out
        documents instead, inferred from their words. It is NaN without labels.
    refitted : bool
        Whether `evaluate` refitted the model. It is false for a clustering whose labels it kept.
    interrupted : bool
        Whether folds of `evaluate` are missing because the run was stopped, as by Ctrl-C.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> diagnostics = tmr2.diagnose(fit)
    >>> [round(end, 2) for end in diagnostics.score.interval]
    [0.74, 0.79]
    """

    score: Score
    likelihood: Likelihood
    topics: "DataFrame"
    documents: "DataFrame"
    terms: "DataFrame"
    unknown_terms: "DataFrame | None"
    diversity: float
    label_agreement: float = math.nan
    interrupted: bool = False
    _n_labelled: int = 0
    _gain_interval: tuple[float, float] | None = None  # which the verdict gives
    _near_duplicates: Sequence[Sequence[Hashable]] | None = None
    _dominant_documents: Sequence[Hashable] = ()
    _provenance: Provenance
    # For groups: a row for each document, dropped or not, that no change to a public table moves.
    _given: "DataFrame"
    _shares: Matrix  # Θ, with zeros where it is unknown
    _topic_ids: tuple[Hashable, ...]
    _has_index: bool
    _is_numbered: bool = False  # by pandas, even if a column of ids labels the documents
    _typical_rows: Mapping[Hashable, Sequence[int]]  # positions, since labels may repeat
    _similarities: Similarities | None = None

    @property
    def refitted(self) -> bool:
        """Whether `evaluate` refitted the model."""
        procedure = self._provenance["procedure"]
        return bool(procedure and procedure["is_refitted"])

    def summary(self) -> str:
        """Give the verdict, for someone who does not know the method.

        Returns
        -------
        str
            A few lines on how well the model predicts, and on its doubtful topics. Any warnings
            follow them, and ``score.notes`` has the other notes.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
        >>> print(tmr2.diagnose(fit).summary().splitlines()[-1])
        Every topic helps to explain its documents, and no two are near-duplicates.
        """
        lines = *verdict.on_model(self), *verdict.on_labels(self), *verdict.on_coherence(self)
        return summary_of([*lines, *verdict.on_topics(self)], self._provenance["warnings"])

    @with_shared_parameters
    def by(self, groups: object, *, threads: int | None = None) -> "DataFrame":
        """Measure the fit of each group of documents, such as a source or a month.

        Parameters
        ----------
        groups : array-like of shape (n_documents,)
            A label for each document. It is paired by index if both it and the corpus have one,
            and otherwise by position. Documents whose label is missing form a group too.
        $threads

        Returns
        -------
        pandas.DataFrame
            A row for each group, with these columns:

            - ``n_documents`` and ``n_tokens``: its size.
            - ``r2``: R² about the mean of the whole corpus, so that no group suffers for being
              small.
            - ``gain``, with its 95% interval from ``gain_low`` to ``gain_high``. The interval
              needs two documents.
            - ``unknown_share``: the share of its tokens that the model does not know.
            - ``leading_topics``: the three topics with most of its words.
            - ``ss_resid`` and ``ss_total``, which add up to those of the score.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
        >>> table = tmr2.diagnose(fit).by(["north"] * 60 + ["south"] * 40)
        >>> table[["n_documents", "gain"]].round(2)
               n_documents  gain
        group
        north           60  0.95
        south           40  0.96
        """
        run = Run.of(threads)
        return self._fit_by(*self._groups(groups, run.notes), run)

    def shares_by(self, groups: object) -> "DataFrame":
        """Measure the share of each topic in each group of documents, such as a region or a month.

        A share is the mean of the documents' topic shares. For a clustering, it is the share of the
        group's documents that are in the cluster.

        Parameters
        ----------
        groups : array-like of shape (n_documents,)
            A label for each document, as for `by`.

        Returns
        -------
        pandas.DataFrame
            A row for each group and topic, which `tmr2.plot.shares` draws. It has these columns:

            - ``label``: the topic's label.
            - ``share``, with its 95% interval from ``share_low`` to ``share_high``.
            - ``n_documents``: how many of the group's documents have topic shares. A document
              without a known word has none, unless it is in a cluster.

        See Also
        --------
        monitor : Tests which topics rose or fell, and finds new subjects.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
        >>> table = tmr2.diagnose(fit).shares_by(["north"] * 60 + ["south"] * 40)
        >>> table["share"].unstack().shape
        (2, 3)
        """
        table = self._shares_by(*self._groups(groups, notes := Notes()))
        table.attrs["notes"] = tuple(notes)
        notes.emit()
        return table

    def methods(self, sweep: Sweep | None = None) -> str:
        """Write a paragraph for the methods section of a paper.

        Parameters
        ----------
        sweep : Sweep, optional
            The result of `sweep`. The paragraph then says how the number of topics, or the other
            settings, were chosen.

        Returns
        -------
        str
            The paragraph, followed by its references. Any warning of the run stands between them
            in brackets, to be resolved first.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
        >>> tmr2.diagnose(fit).methods()[:28]
        'The topic model has 3 topics'
        """
        return paragraph(self, _checked(sweep))

    @with_shared_parameters
    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        title: str = "Topic model fit",
        comparison: "DataFrame | None" = None,
        sweep: Sweep | None = None,
        groups: object = None,
        texts: object = None,
        names: Mapping[Hashable, str] | None = None,
    ) -> None:
        """Write one self-contained page for readers who are not specialists.

        It needs the extra ``report``.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        title : str, default "Topic model fit"
            The page's heading.
        comparison : pandas.DataFrame, optional
            The table of `compare` or `cross_validate`, to show on the page.
        sweep : Sweep, optional
            The result of `sweep`, to show on the page.
        groups : array-like of shape (n_documents,), optional
            A label for each document, which adds the figures of `shares_by` and `by`.
        texts : array-like of shape (n_documents,), optional
            A string or token list for each document, which adds excerpts of the typical and the
            worst ones. Without it, the page quotes no document.
        $names

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=100, n_terms=100, n_topics=3, seed=0)
        >>> tmr2.diagnose(fit).to_html("report.html", title="Three simulated topics")
        """
        with extra("report"):
            from tmr2._report.excerpts import Excerpts
            from tmr2._report.page import Groups, render

        if comparison is not None:
            require_comparison(comparison, "a comparison")
        shown = self._replaced(topics=renamed(self.topics, names))
        by_group = None
        if groups is not None:
            run = Run.of()
            members, labels = self._groups(groups, run.notes)
            kept = _groups_to_show(members, labels)
            shares = shown._shares_by(members[kept], labels[kept])
            by_group = Groups(self._fit_by(members, labels, run), shares)
        excerpts = Excerpts.of(texts, self._documents(), self._given.index)
        replace_file(path, render(title, shown, by_group, comparison, _checked(sweep), excerpts))

    def __repr__(self) -> str:
        return f"<Diagnostics of {len(self.topics):,} topics: {self.score!r}>"

    def _repr_html_(self) -> str:
        return notebook.diagnostics(self)

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        migrate(fields)

    def _fit_by(self, members: Csr, labels: "Index", run: Run) -> "DataFrame":
        table = group_table(self._given, self._shares, self._topic_ids, members, labels, run)
        table.attrs.update(kind=self.score.kind, notes=tuple(run.notes))
        run.notes.emit()
        return table

    def _shares_by(self, members: Csr, labels: "Index") -> "DataFrame":
        known = self.topics["label"]  # The user may have sorted this table, or removed rows.
        names = [str(known.get(topic, topic)) for topic in self._topic_ids]
        return GroupShares.of(self._shares, members).table(labels, self._topic_ids, names)

    def _groups(self, groups: object, notes: Notes) -> tuple[Csr, "Index"]:
        """Give the membership of the documents in the user's groups, and the groups' labels."""
        if "baseline" not in self._given:
            raise InputError(
                "an earlier tmr2 stored these diagnostics, without what groups need. Run diagnose "
                "again."
            )
        rows, values = self._documents().pair(groups, "groups", notes)
        group_of, labels = numbered_groups(values, "groups", notes)
        if len(labels) > 2 and len(labels) == len(rows):
            notes.add("single-documents")
        return membership_of(group_of, rows, (len(labels), len(self._given))), labels

    def _documents(self) -> DiagnosedDocuments:
        table = self._given
        labels, size = Axis.of(table.index), len(table)
        keys = keys_of(labels, size if self._is_numbered or not labels else 0)
        is_scored = table["is_scored"].to_numpy()
        return DiagnosedDocuments(keys if self._has_index else (), is_scored)


def _groups_to_show(members: Csr, labels: "Index") -> Positions:
    """Choose the latest periods, or else the largest groups."""
    ranks = np.arange(len(labels)) if are_times(labels) else members.sum(axis=1)
    return np.sort(np.argsort(-ranks, kind="stable")[:_MOST_GROUPS])


def _checked(sweep: object) -> Sweep | None:
    if not isinstance(sweep, Sweep | None):
        raise InputError(f"sweep must be the result of tmr2.sweep, not a {type(sweep).__name__}.")
    return sweep
