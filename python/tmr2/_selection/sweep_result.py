"""The result of `sweep`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tmr2._base.errors import printable
from tmr2._base.notes import Note, as_notes
from tmr2._base.stored import Versioned
from tmr2._metrics.score import NEGLIGIBLE_GAIN
from tmr2._report import choices, notebook
from tmr2._report.contents import Recommendation, Rule
from tmr2._report.text import N_TOPICS, summary_of
from tmr2._tables.rows import Positions

if TYPE_CHECKING:
    from pandas import DataFrame

# Columns that are displayed under a clearer name, or that say the same of every row.
_NOT_SHOWN = "r2", "standard_error", "refitted"
_SHOWN_FIRST = (
    "n_topics",
    "predictive_r2",
    "predictive_standard_error",
    "difference",
    "difference_low",
    "difference_high",
    "gain",
    "relative_gain",
    "label_agreement",
    "c_v",
)


class Sweep(Versioned):
    """The result of `sweep`. In a notebook it shows as a table.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each value, or with several settings for each combination, under a MultiIndex.
        Unless the number of topics was given, ``n_topics`` is the number that the row gave, in
        the mean over any folds.

        These columns are as in `cross_validate`: ``predictive_r2`` with its
        ``predictive_standard_error``, ``baseline``, ``gain``, ``relative_gain``, ``calibration``,
        ``coverage``, ``refitted`` and, if they were asked for, ``label_agreement``, ``c_v`` and
        ``c_npmi``. So is the ``difference`` from the best, with its paired
        ``difference_standard_error`` and its 95% interval from ``difference_low`` to
        ``difference_high``.

        The held-out documents also give ``heldout_r2`` with its ``heldout_standard_error``, and
        ``heldout_perplexity``. The training ones give ``training_r2``, ``log_likelihood`` and the
        mean ``coherence``. With folds or restarts, ``stability`` tells how alike the topics of the
        fits are, and ``n_stable_topics`` how many come back. ``seed`` is that of the kept restart,
        and ``error`` says why a fit failed.

        ``r2`` equals ``training_r2`` here, and ``standard_error`` equals
        ``heldout_standard_error``. Other tables use those two names for other figures.
    setting : str or tuple of str
        The name of what was varied, which is ``"n_topics"`` for a list of numbers.
    recommended : int, object or dict
        The recommended value or, with several settings, a dict of them. `summary` gives the reason.
    alternatives : tuple
        The other values that these documents cannot rule out, in the same form.
    interrupted : bool
        Whether fits are missing because the run was stopped, as by Ctrl-C.
    models : dict
        With ``keep_models=True``, the kept model of each value, or of each tuple of values. With
        ``folds`` it is a list of each fold's model, with ``None`` where a fit failed.
    heldout_rows : numpy.ndarray or list of numpy.ndarray
        The positions of the held-out documents. With ``folds`` there is an array for each.
    notes : tuple of Note
        What else the reader should know, warnings included.

    Examples
    --------
    >>> import tmr2
    >>> from sklearn.decomposition import NMF
    >>> counts = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0).counts
    >>> result = tmr2.sweep(NMF(max_iter=1000), counts, [2, 4], keep_models=True)
    >>> result.models[result.recommended].n_components, len(result.heldout_rows)
    (4, 30)
    """

    table: "DataFrame"
    setting: str | tuple[str, ...]
    recommended: Any
    interrupted: bool
    notes: tuple[Note, ...]
    models: Mapping[Any, Any]
    heldout_rows: Positions | list[Positions] | None
    _recommendation: Recommendation

    @property
    def alternatives(self) -> tuple[Any, ...]:
        """The other values that these documents cannot rule out."""
        rows: list[Any] = self._recommendation["alternatives"] or []
        if isinstance(self.setting, str):
            return tuple(rows)
        return tuple(dict(zip(self.setting, row, strict=True)) for row in rows)

    def summary(self) -> str:
        """Say what is recommended and why, how sure that is, and whether its topics come back.

        Returns
        -------
        str
            A few lines. Any warnings follow them, and ``notes`` has the other notes.

        Examples
        --------
        >>> import tmr2
        >>> from sklearn.decomposition import NMF
        >>> fit = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0)
        >>> result = tmr2.sweep(NMF(max_iter=1000), fit.counts, [2, 4], folds=3)
        >>> print(result.summary().splitlines()[-1])
        All 4 of its topics come back in the other fits.
        """
        return summary_of(choices.on_sweep(self), self.notes)

    def __repr__(self) -> str:
        lines = [self._shown().to_string(float_format="{:.4f}".format), self._headline()]
        return printable("\n".join(lines + [f"Note: {note}" for note in self.notes]))

    def _repr_html_(self) -> str:
        reasons = choices.on_sweep(self)
        notes = [note for note in self.notes if note not in reasons]
        return notebook.with_table(self._shown(), self._headline(), reasons, notes)

    def _headline(self) -> str:
        names = {N_TOPICS: "number of topics"}
        subject = names.get(self.setting, self.setting) if isinstance(self.setting, str) else None
        return f"Recommended {subject or 'settings'}: {self.recommended}"

    def _shown(self) -> "DataFrame":
        """Give the table for display: the basis of the choice first, and no empty columns."""
        table = self.table.dropna(axis="columns", how="all")
        if "training_r2" in table:
            table = table.drop(columns=list(_NOT_SHOWN), errors="ignore")
        first = [name for name in _SHOWN_FIRST if name in table]
        return table[[*first, *table.columns.drop(first)]]

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        former = {"setting": N_TOPICS, "interrupted": False, "models": {}, "heldout_rows": None}
        fields.update(former | fields, notes=as_notes(fields["notes"]))
        if "_recommendation" not in fields:
            fields["_recommendation"] = _former_recommendation(fields)


def _former_recommendation(fields: dict[str, Any]) -> Recommendation:
    """Recover the rule by which a sweep of format 6 or earlier chose. It kept no doubts."""
    table, row = fields["table"], fields["recommended"]
    column, has_peak = fields.pop("_by", "heldout_r2"), fields.pop("_has_peak", True)
    sizes = table.get(N_TOPICS, table.index.to_series())
    rule: Rule = "peak" if has_peak else "plateau"
    if column == "heldout_r2":
        rule = "heldout"
    elif "gain" in table and not table["gain"].max() >= NEGLIGIBLE_GAIN:
        rule = "nothing"
    elif N_TOPICS in table and sizes.nunique() == 1:
        rule = "best"
    return Recommendation(
        rule=rule,
        row=row,
        best=table.index.tolist()[table.get("difference", table[column]).argmax()],
        n_topics=int(sizes.iloc[table.index.tolist().index(row)]),
        alternatives=None,
        n_scored=int(table[column].count()),
        n_splits=None,
        differ_in_preprocessing=False,
        stable_topics=None,
    )
