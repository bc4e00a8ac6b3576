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
from tmr2._tables.per_document import DiagnosedDocuments, keys_of, label_codes
from tmr2._tables.rows import Positions

if TYPE_CHECKING:
    from pandas import DataFrame, Index

# This many groups fit below a topic in the report.
_MOST_GROUPS = 36


class Diagnostics(Versioned):
    """The result of `diagnose` and `evaluate`. A notebook displays it as tables.

    To rank topics, documents or terms, use ``gain``: the share of the baseline model's error that
    the topics remove. Residuals and partial R² mostly reflect size.

    Attributes
    ----------
    score : Score
        R², with its standard error, its 95% interval and all notes.
    likelihood : Likelihood
        The likelihood of the same counts. If the score is predictive, this is the held-out
        likelihood.
    topics : pandas.DataFrame
        One row per topic, with these columns:

        - ``label``: the toolkit's label, or else your label for that row of Φ, or else the three
          terms that best distinguish the topic from the other topics. Topic -1 is "Outliers".
        - ``top_terms``: the ten terms that the toolkit shows, such as those of BERTopic's
          ``get_topic``, or else the ten most probable terms. Coherence and diversity use these
          terms.
        - ``distinctive_terms``: the ten terms that best distinguish the topic from the corpus.
        - ``gain``: the gain in the documents that use the topic. An in-sample gain is corrected for
          chance.
        - ``n_documents``: the number of documents in which it is the top topic. For a cluster, this
          includes documents without a known word.
        - ``share``: the topic's mean share of a document.
        - ``prevalence``: the topic's share of all words.
        - ``partial_r2``: the share of the corpus's error without the topic that the topic removes.
        - ``exclusivity``: how specific its top terms are to this topic, up to 1.
        - ``nearest_topic`` and ``similarity``: the most similar topic, and the cosine of the two
          after the corpus's term frequencies are subtracted.
        - ``typical_documents``: the three documents with the largest share of the topic. In a
          cluster, they are the three with the highest gain.
        - ``readability``: how much more often than by chance its top terms occur in the same
          document, from 0 to 1. Below 0.1, the summary calls the topic hard to read.
        - ``coherence`` and ``npmi``: two other co-occurrence measures, which can be negative.
        - ``u_mass`` and, on request, ``c_v`` and ``c_npmi``: the coherence measures of gensim's
          ``CoherenceModel``, for the top ten terms.
        - ``predictive_z``: for a predictive score, the z statistic of the test that the topic's
          words predict its other words. A value below 1.96 is not significant, which is typical of
          a topic that is a single word.
        - ``commonest_label`` and ``purity``: with ``labels``, the label that has the largest share
          of the topic's Θ among labelled documents, and that share.
        - ``mean_label``: with numeric ``labels``, such as star ratings, their mean in the topic.

        `evaluate` matches each topic with the closest topic of each refit. ``partial_r2`` and
        ``predictive_z`` then describe the matches, and there are two more columns:

        - ``stability``: the mean similarity to the matches. If the labels were kept, it shows only
          how much a cluster's words depend on a few of its documents.
        - ``own_gain``: the gain of the match alone on the topic's held-out documents, corrected for
          chance. It is about 0 for a random cluster, even if other topics predict those documents
          well. It depends on the model's own Θ, so do not use it to compare models.
    documents : pandas.DataFrame
        One row per document, with the columns ``length``, ``top_topic``, ``gain``, ``residual`` and
        ``residual_share``. ``excess_terms`` lists up to five terms that the document uses much more
        than predicted. For a predictive score, ``weight`` is below 1 if the document's errors were
        scaled down, because it is very large or has very many duplicates.
    terms : pandas.DataFrame
        One row per term, with the columns ``count``, ``gain``, ``residual`` and ``residual_share``.
    unknown_terms : pandas.DataFrame
        The ``count`` of each word that the model does not know and that occurs in at least two
        documents, with the most frequent first.
    diversity : float
        The share of distinct terms among the top ten terms of all topics.
    label_agreement : float
        The adjusted mutual information between ``labels`` and the documents' top topics: 0 is
        chance, and 1 is a perfect match. For a supervised model, `evaluate` instead uses the topics
        that the refits infer for held-out documents. It is NaN without labels.
    refitted : bool
        Whether `evaluate` refitted the model. It is false for a clustering whose labels were kept.
    interrupted : bool
        Whether folds of `evaluate` are missing because the run was stopped, for example by Ctrl-C.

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
    _gain_interval: tuple[float, float] | None = None  # as shown in the verdict
    _near_duplicates: Sequence[Sequence[Hashable]] | None = None
    _dominant_documents: Sequence[Hashable] = ()
    _provenance: Provenance
    # This has a row for every document, including dropped ones. It is private, so that editing a
    # public table cannot change the results for groups.
    _given: "DataFrame"
    _shares: Matrix  # Θ, with zeros where it is unknown
    _topic_ids: tuple[Hashable, ...]
    _has_index: bool
    _is_numbered: bool = False  # pandas's default index, even next to a column of ids
    _typical_rows: Mapping[Hashable, Sequence[int]]  # positions, since labels may repeat
    _similarities: Similarities | None = None

    @property
    def refitted(self) -> bool:
        """Whether `evaluate` refitted the model."""
        procedure = self._provenance["procedure"]
        return bool(procedure and procedure["is_refitted"])

    def summary(self) -> str:
        """Return the verdict in plain language.

        Returns
        -------
        str
            A few lines on how well the model predicts and which topics are doubtful, followed by
            any warnings. ``score.notes`` has the other notes.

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
            A group label for each document. It is aligned by index if both it and the corpus have
            an index, and otherwise by position. Documents with a missing label form one more group.
        $threads

        Returns
        -------
        pandas.DataFrame
            One row per group, with these columns:

            - ``n_documents`` and ``n_tokens``: the size of the group.
            - ``r2``: R² relative to the mean of the whole corpus, so that small groups are not
              penalised.
            - ``gain``, with a 95% interval from ``gain_low`` to ``gain_high``. The interval needs
              at least two documents.
            - ``unknown_share``: the share of the group's tokens that the model does not know.
            - ``leading_topics``: the three topics with the most words in the group.
            - ``ss_resid`` and ``ss_total``: the sums of squares, which add up to the score's.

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
            A group label for each document, as for `by`.

        Returns
        -------
        pandas.DataFrame
            One row per group and topic, which `tmr2.plot.shares` draws. The columns are:

            - ``label``: the topic's label.
            - ``share``, with its 95% interval from ``share_low`` to ``share_high``.
            - ``n_documents``: the number of the group's documents that have topic shares. A
              document without a known word has no shares, unless it is in a cluster.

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
            The paragraph, followed by its references. Any warnings appear between them in brackets,
            and should be resolved before publication.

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
        """Write a self-contained HTML report for readers who are not specialists.

        This needs the ``report`` extra.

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
            A group label for each document. This adds the results of `shares_by` and `by`.
        texts : array-like of shape (n_documents,), optional
            A string or token list for each document. This adds excerpts from the most typical and
            the worst-fitted documents. Without it, the report quotes no document.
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
        """Return the membership of the documents in the user's groups, and the groups' labels."""
        if "baseline" not in self._given:
            raise InputError(
                "an earlier version of tmr2 stored these diagnostics, without the data that "
                "groups need. Run diagnose again."
            )
        rows, values = self._documents().pair(groups, "groups", notes)
        group_of, labels = label_codes(values, "groups", notes)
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
