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

# These columns are displayed under a clearer name, or are the same in every row.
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
    """The result of `sweep`. A notebook displays it as a table.

    Attributes
    ----------
    table : pandas.DataFrame
        One row per value. With several settings, there is one row per combination, under a
        MultiIndex. If another setting was varied, ``n_topics`` is the resulting number of topics,
        averaged over the folds.

        These columns are as in `cross_validate`: ``predictive_r2``, ``predictive_standard_error``,
        ``baseline``, ``gain``, ``relative_gain``, ``calibration``, ``coverage``, ``refitted`` and,
        on request, ``label_agreement``, ``c_v`` and ``c_npmi``. ``difference`` is the difference
        from the best row, with a paired ``difference_standard_error`` and a 95% interval from
        ``difference_low`` to ``difference_high``.

        The held-out documents also give ``heldout_r2``, ``heldout_standard_error`` and
        ``heldout_perplexity``. The training documents give ``training_r2``, ``log_likelihood`` and
        the mean ``coherence``. With folds or restarts, ``stability`` is the mean similarity of the
        fits' topics, and ``n_stable_topics`` is the number of topics that reappear across fits.
        ``seed`` is the seed of the kept restart, and ``error`` says why a fit failed.

        In this table, ``r2`` equals ``training_r2``, and ``standard_error`` equals
        ``heldout_standard_error``. Other tables use those two names differently.
    setting : str or tuple of str
        The name of the setting that was varied. It is ``"n_topics"`` for a list of numbers.
    recommended : int, object or dict
        The recommended value or, with several settings, a dict of values. `summary` gives the
        reason.
    alternatives : tuple
        The other values that are not significantly worse, in the same form.
    interrupted : bool
        Whether fits are missing because the run was stopped, for example by Ctrl-C.
    models : dict
        With ``keep_models=True``, maps each value, or tuple of values, to its model. With
        ``folds``, each entry is a list of the folds' models, with ``None`` where a fit failed.
    heldout_rows : numpy.ndarray or list of numpy.ndarray
        The positions of the held-out documents. With ``folds``, there is one array per fold.
    notes : tuple of Note
        Remarks and warnings about the result.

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
        """The other values that are not significantly worse."""
        rows: list[Any] = self._recommendation["alternatives"] or []
        if isinstance(self.setting, str):
            return tuple(rows)
        return tuple(dict(zip(self.setting, row, strict=True)) for row in rows)

    def summary(self) -> str:
        """Explain the recommendation, its uncertainty, and the stability of its topics.

        Returns
        -------
        str
            A few lines, followed by any warnings. ``notes`` has the other notes.

        Examples
        --------
        >>> import tmr2
        >>> from sklearn.decomposition import NMF
        >>> fit = tmr2.simulate(n_documents=150, n_terms=300, n_topics=4, alpha=0.1, seed=0)
        >>> result = tmr2.sweep(NMF(max_iter=1000), fit.counts, [2, 4], folds=3)
        >>> print(result.summary().splitlines()[-1])
        All 4 topics of the recommended model are stable across the fits.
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
        """Return the table for display, with the deciding columns first and no empty columns."""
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
    """Recover the rule of a sweep of format 6 or earlier, which stored no alternatives."""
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
