"""The result of ``monitor``."""

import os
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import extra
from tmr2._base.files import replace_file
from tmr2._base.notes import Note, quantity
from tmr2._base.stored import Versioned
from tmr2._fit.description import Description
from tmr2._report import news, notebook
from tmr2._report.text import renamed, summary_of
from tmr2._tables.labels import Axis
from tmr2._tables.per_document import DiagnosedDocuments

if TYPE_CHECKING:
    from pandas import DataFrame


class Changes(Versioned):
    """The result of `monitor`. A notebook displays it as a table.

    A topic's share is its mean share over the documents. "Now" is the last period, and "before" is
    all earlier periods together.

    Attributes
    ----------
    new_topics : pandas.DataFrame
        One row per subject that rose and that matches no topic of the model, with the most
        significant first. The columns are:

        - ``terms``: the subject's ten most distinctive words, including words that the model does
          not know. The first three form its ``label``.
        - ``share_before`` and ``share_now``: its estimated share of the documents. The estimate
          tends to be too low, because documents on the subject also contain other words.
        - ``typical_documents``: up to 20 documents of the last period, with the most typical first.
          They are identified by the corpus's labels, or else by row position.
    topics : pandas.DataFrame
        One row per topic of the model, with the columns ``label``, ``top_terms``, ``share_before``
        and ``share_now``. ``change`` is "rose" or "fell" if the change is significant, and
        otherwise "steady".
    shares : pandas.DataFrame
        The share of each topic in each period, as periods × topics.
    intervals : pandas.DataFrame
        The same shares with their 95% intervals, in the form of `Diagnostics.shares_by`.
    periods : pandas.DataFrame
        One row per period, in chronological order. ``n_documents`` is its size, and
        ``unknown_share`` is the share of its tokens that the model does not know.
    notes : tuple of Note
        Remarks and warnings about the result.

    Examples
    --------
    >>> import tmr2
    >>> sport, polls = [["bat", "ball", "run"]], [["vote", "poll", "seat"]]
    >>> model = tmr2.Fit.from_clusters(sport + polls, ["sport", "polls"])
    >>> corpus = sport * 50 + polls * 50 + sport * 20 + polls * 80
    >>> tmr2.monitor(model, corpus, [2024] * 100 + [2025] * 100).shares.round(1)
    topic   polls  sport
    period
    2024      0.5    0.5
    2025      0.8    0.2
    """

    new_topics: "DataFrame"
    topics: "DataFrame"
    intervals: "DataFrame"
    periods: "DataFrame"
    notes: tuple[Note, ...]
    _typical_rows: Sequence[Sequence[int]]  # positions, because labels may repeat
    _documents: "DataFrame"  # no columns; its index aligns the user's texts
    _is_numbered: bool
    _model: Description
    _version: str

    @property
    def shares(self) -> "DataFrame":
        """The share of each topic in each period, as periods × topics."""
        periods, topics = (self.intervals.index.unique(level) for level in (0, 1))
        return self.intervals["share"].unstack().reindex(index=periods, columns=topics)

    def summary(self) -> str:
        """Say which subjects are new, and which topics rose or fell.

        Returns
        -------
        str
            A few lines, followed by any warnings. ``notes`` has the other notes.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=200, n_terms=100, n_topics=3, seed=0)
        >>> changes = tmr2.monitor(fit, fit.counts, [2024] * 100 + [2025] * 100)
        >>> print(changes.summary().splitlines()[0])
        In 2025, no new subject was found, and no topic rose or fell significantly.
        """
        return summary_of(news.on_changes(self), self.notes)

    @with_shared_parameters
    def to_html(
        self,
        path: str | os.PathLike[str],
        *,
        title: str = "What has changed",
        texts: object = None,
        names: Mapping[Hashable, str] | None = None,
    ) -> None:
        """Write a self-contained HTML report for readers who are not specialists.

        This needs the ``report`` extra.

        Parameters
        ----------
        path : str or path-like
            The file to write.
        title : str, default "What has changed"
            The page's heading.
        texts : array-like of shape (n_documents,), optional
            A string or token list for each document. This adds excerpts from the typical documents
            of each new subject. Without it, the report quotes no document.
        $names

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=200, n_terms=100, n_topics=3, seed=0)
        >>> changes = tmr2.monitor(fit, fit.counts, [2024] * 100 + [2025] * 100)
        >>> changes.to_html("changes.html", names={0: "Sport"})
        """
        with extra("report"):
            from tmr2._report.excerpts import Excerpts
            from tmr2._report.page import render_changes

        index = self._documents.index
        given = DiagnosedDocuments.of(Axis.of(index), self._is_numbered, np.ones(len(index), bool))
        excerpts = Excerpts.of(texts, given, index)
        shown = self._replaced(topics=renamed(self.topics, names))
        replace_file(path, render_changes(title, shown, excerpts))

    def __repr__(self) -> str:
        n_changed = int((self.topics["change"] != "steady").sum())
        subjects = quantity(len(self.new_topics), "new subject")
        return f"<Changes: {subjects}, and {quantity(n_changed, 'topic')} changed>"

    def _repr_html_(self) -> str:
        headline, *others = news.on_changes(self)
        return notebook.with_table(
            self.topics.drop(columns="top_terms"), headline, others, self.notes
        )
