"""Compare the last period of a corpus with the earlier periods."""

from collections.abc import Hashable, Iterator, Mapping
from typing import TYPE_CHECKING, Unpack

import numpy as np

from tmr2._base import core
from tmr2._base.arguments import one_of, random_seed
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError
from tmr2._base.run import Run, WhichDocuments
from tmr2._corpus.forms import rereadable
from tmr2._corpus.left_out import tokens_by_document
from tmr2._fit.batch import WholeBatch
from tmr2._fit.top_terms import as_words, top_terms_of
from tmr2._metrics.r_squared import RSquared
from tmr2._metrics.topic_shares import GroupShares, membership_of, shares_of
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.registry import describe, gives_only_theta, is_numbered, resolve
from tmr2._models.source import whole_batch
from tmr2._monitoring.periods import FREQUENCIES, Every, periods_of
from tmr2._monitoring.result import Changes
from tmr2._monitoring.shifts import shifts_of
from tmr2._monitoring.subjects import Subject, new_subjects, rows_to_search
from tmr2._monitoring.words import shared_words_in
from tmr2._report.text import default_label, short_label, topic_labels
from tmr2._tables.arrays import Csr, Floats
from tmr2._tables.labels import Axis
from tmr2._tables.per_document import DiagnosedDocuments, are_given
from tmr2._tables.rows import Positions
from tmr2._tables.shares import row_sums

if TYPE_CHECKING:
    from pandas import DataFrame, Index

# With fewer documents in the last period, or in all earlier periods, no test could detect a change.
_LEAST_DOCUMENTS = 20
_CHANGES = {1: "rose", -1: "fell", 0: "steady"}


@with_shared_parameters
def monitor(
    model: object,
    corpus: object,
    periods: object,
    *,
    every: Every | None = None,
    seed: int = 0,
    threads: int | None = None,
    progress: bool | None = None,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Changes:
    """Find the topics that rose or fell in the last period, and the subjects that are new.

    The last period is compared with all earlier periods together, which may be the model's training
    corpus. The model does not change.

    Parameters
    ----------
    $model
    corpus : object
        The documents of all periods, in any form that `score` accepts. Texts and token lists are
        best, because counts lack the words that the model does not know.
    periods : array-like of shape (n_documents,)
        Each document's date, or the label of its period. Numbers, pandas periods, ordered
        categories and labels such as "2025-Q1" or "week 9" are sorted by time. With any other
        labels, the corpus must run from the earliest period to the latest.
    every : {"day", "week", "month", "quarter", "year"}, optional
        The length of a period, if ``periods`` has dates. The default is a month, or a week or a
        day if all dates fall within one month or week.
    seed : int, default 0
        The seed for the sample of earlier documents, and for the fits that search for new subjects.
    $threads
    $progress
    $documents
    $options

    Returns
    -------
    Changes
        The share of each topic in each period, the topics that changed, and the new subjects.

    See Also
    --------
    Diagnostics.shares_by : Gives the topics' shares in any groups of documents.

    Examples
    --------
    >>> import tmr2
    >>> old = [["bat", "ball", "run"], ["vote", "poll", "seat"]] * 50
    >>> model = tmr2.Fit.from_clusters(old, ["sport", "polls"] * 50)
    >>> new = old[:80] + [["flood", "rain", "river"]] * 20
    >>> changes = tmr2.monitor(model, old + new, ["2025-01"] * 100 + ["2025-02"] * 100)
    >>> [subject] = changes.new_topics.itertuples()
    >>> sorted(subject.terms), round(subject.share_before, 2), round(subject.share_now, 2)
    (['flood', 'rain', 'river'], 0.0, 0.2)
    """
    import pandas as pd

    run, seed = Run.of(threads, progress, documents=documents), random_seed(seed)
    one_of("every", every, (None, *FREQUENCIES))
    all_options = options_for_model(model_options, options)
    corpus = rereadable(corpus) if isinstance(corpus, Iterator) else corpus
    whole = whole_batch(source := resolve(model, all_options), corpus, run)
    RSquared().total(whole.cut(), run)  # validates Θ and Φ
    whole.left_out.remark(float(whole.counts.sum()), run.notes)
    n_documents, has_numbers = whole.rows.n_documents, is_numbered(model, corpus)
    given = DiagnosedDocuments.of(whole.labels, has_numbers, np.ones(n_documents, bool))
    members, labels = _in_periods(periods, every, given, run)

    theta = shares_of(whole.theta, whole.counts, gives_only_theta(model, source))
    unknown = tokens_by_document(whole.left_out.details, n_documents)
    _require_documents(members @ (row_sums(theta) + unknown > 0), labels)
    shares, description = GroupShares.of(theta, members), describe(model, all_options)
    names = topic_labels(whole.topics, description)
    intervals = shares.table(labels, whole.topics.ids, names)
    intervals.attrs["is_ordered"] = True
    topics = _topic_table(whole, names, shares, shifts_of(whole, shares, members, run))

    is_last, is_earlier = (members[part].sum(axis=0) > 0 for part in (np.s_[-1:], np.s_[:-1]))
    rows = rows_to_search(is_last, is_earlier, seed)
    words = shared_words_in(source, corpus, whole, rows, run)
    subjects = new_subjects(words, is_last[rows], whole.topics, seed, run)
    typical_rows = [rows[subject.typical_rows] for subject in subjects]

    index = whole.labels.to_index("document") if whole.labels else pd.RangeIndex(n_documents)
    result = Changes()
    result._set(
        topics=topics,
        new_topics=_subject_table(subjects, typical_rows, whole.labels),
        periods=_period_table(whole, unknown, members, labels),
        intervals=intervals,
        notes=tuple(run.notes),
        _typical_rows=[each.tolist() for each in typical_rows],
        _documents=pd.DataFrame(index=index),
        _is_numbered=has_numbers,
        _model=description,
        _version=core.__version__,
    )
    run.notes.emit()
    return result


def _in_periods(
    periods: object, every: Every | None, documents: DiagnosedDocuments, run: Run
) -> tuple[Csr, "Index"]:
    """Return the membership of the documents in the periods, and the periods' labels."""
    rows, values = documents.pair(periods, "periods", run.notes)
    has_period = are_given(values)
    if not has_period.all():
        run.notes.add("without-period", n_documents=int((~has_period).sum()))
    numbers, labels = periods_of(values[has_period], every, run.notes)
    return membership_of(numbers, rows[has_period], (len(labels), len(rows))), labels


def _require_documents(sizes: Floats, labels: "Index") -> None:
    """Check the number of documents with words in each period."""
    if min(sizes[-1], sizes[:-1].sum()) < _LEAST_DOCUMENTS:
        raise InputError(
            f"the last period, {short_label(labels[-1])}, has {sizes[-1]:,.0f} of the "
            f"{sizes.sum():,.0f} non-empty documents, but the last period and the earlier periods "
            f"each need at least {_LEAST_DOCUMENTS}. Leave out a period that has only just begun, "
            "or use longer periods. Dates such as 2025-01-31 can be grouped, for example with "
            'every="quarter".'
        )


def _topic_table(
    whole: WholeBatch, names: list[str], shares: GroupShares, shifts: Positions
) -> "DataFrame":
    import pandas as pd

    columns = {
        "label": Axis(tuple(names)).to_index(),
        "change": [_CHANGES[shift] for shift in shifts.tolist()],
        "share_before": shares.merged(slice(-1)).means[0],
        "share_now": shares.means[-1],
        "top_terms": as_words(top_terms_of(whole.topics), whole.topics.terms.texts),
    }
    return pd.DataFrame(columns, Axis(tuple(whole.topics.ids)).to_index("topic"))


def _subject_table(
    subjects: list[Subject], typical_rows: list[Positions], labels: Axis | None
) -> "DataFrame":
    import pandas as pd

    def labelled(rows: Positions) -> list[Hashable]:
        return list(labels[rows].values if labels else rows.tolist())

    names = Axis(tuple(default_label(None, subject.terms) for subject in subjects))
    columns = {
        "label": names.to_index(),
        "terms": pd.Series([subject.terms for subject in subjects], dtype=object),
        "share_before": np.array([subject.share_before for subject in subjects]),
        "share_now": np.array([subject.share_now for subject in subjects]),
        "typical_documents": pd.Series(list(map(labelled, typical_rows)), dtype=object),
    }
    return pd.DataFrame(columns, pd.RangeIndex(len(subjects), name="subject"))


def _period_table(whole: WholeBatch, unknown: Floats, members: Csr, labels: "Index") -> "DataFrame":
    import pandas as pd

    with np.errstate(invalid="ignore"):
        unknown_share = (members @ unknown) / (members @ (unknown + row_sums(whole.counts)))
    sizes = row_sums(members).astype(np.int64)
    return pd.DataFrame({"n_documents": sizes, "unknown_share": unknown_share}, labels)
