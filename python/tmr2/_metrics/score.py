"""The `Score` class: R² together with its baseline, gain and notes."""

import copyreg
import html
import math
from typing import Any, Literal, NamedTuple, TypeAlias

from tmr2._base.notes import Note, as_notes
from tmr2._base.stored import Versioned
from tmr2._fit.batch import Kind
from tmr2._metrics.intervals import NORMAL_95

_KINDS = {
    "stored": "the topic shares stored in the model",
    "inferred": "topic shares inferred from the same words",
    "heldout": "topic shares inferred from the other half of each document",
    "predictive": "each term predicted from the document's other terms",
}
_FIELDS = (
    "r2",
    "baseline",
    "gain",
    "gain_interval",
    "calibration",
    "reference_r2",
    "relative_gain",
    "ceiling",
    "normalized_r2",
    "standard_error",
    "interval",
    "ss_resid",
    "ss_total",
    "n_documents",
    "n_tokens",
    "n_terms",
    "n_topics",
    "unknown_share",
    "kind",
    "notes",
)
# These are valid only for simulated and long texts, so no summary shows them.
_NOT_SHOWN = ("ceiling", "normalized_r2")
# A smaller gain is shown as 0.0%.
NEGLIGIBLE_GAIN = 5e-4
_WELL_CALIBRATED = 0.9

ReferenceKind: TypeAlias = Literal["fit", "neighbours"]


class ReferenceWords(NamedTuple):
    label: str  # for charts and tables
    phrase: str  # for sentences
    method: str  # for the methods paragraph


REFERENCES: dict[ReferenceKind, ReferenceWords] = {
    "fit": ReferenceWords(
        "well-fitted model",
        "a well-fitted model of the same size",
        "by an LDA model with as many topics, fitted to the same training documents by collapsed "
        "variational Bayes (CVB0; Asuncion and others, 2009) with splits and merges",
    ),
    "neighbours": ReferenceWords(
        "similar documents",
        "a nearest-neighbour search over the training documents",
        "from the 50 most similar training documents, by the cosine of their TF-IDF",
    ),
}


def gain_of(r2: float, baseline: float) -> float:
    """Return the gain, or NaN if the baseline's error is only rounding error."""
    return (r2 - baseline) / (1 - baseline) if 1 - baseline > 1e-12 else math.nan


class Score(Versioned, float):
    """R² as a float, with its baseline, gain and notes as attributes.

    Attributes
    ----------
    r2 : float
        The same number as a plain float.
    baseline : float
        The R² of a model with no topics, which predicts from document length and overall term
        frequencies.
    gain : float
        The share of the baseline model's error that the topics remove.
    gain_interval : tuple of float or None
        The 95% interval of the gain. Only `evaluate` and `diagnose` with ``predictive=True``
        compute it.
    calibration : float
        The weight of the model's prediction when it is blended with the baseline's. A value below 1
        means that the model is overconfident. It is NaN unless the score is predictive.
    reference_r2 : float
        The predictive R² of the reference model: a well-fitted LDA with the same number of topics,
        which tmr2 fits to the same training documents. It is NaN except in `evaluate`.
    relative_gain : float
        The model's gain divided by the reference model's gain. It may exceed 1. It is NaN if there
        is no reference model, or if that model's gain is not significant.
    ceiling : float
        Advanced: the R² that the true model would have if words were independent draws. It is NaN
        for short texts, for binary or fractional counts, and if a predictive R² exceeds it.
    normalized_r2 : float
        Advanced: R² rescaled so that the baseline is 0 and the ceiling is 1.
    standard_error : float or None
        The standard error of R². `evaluate`, `diagnose` and `heldout_score` compute it. It is None
        for `score` and `predictive_score`, which keep no per-document errors.
    interval : tuple of float or None
        The 95% interval of R², if there is a standard error.
    ss_resid : float
        The residual sum of squares, between the counts and their predictions.
    ss_total : float
        The total sum of squares, between the counts and their mean.
    n_documents : int
        The number of documents that were scored.
    n_tokens : int or float
        The total count of the scored words.
    n_terms : int
        The size of the vocabulary.
    n_topics : int
        The number of topics.
    unknown_share : float
        The share of the tokens that were ignored because the model does not know them.
    kind : {"stored", "inferred", "heldout", "predictive"}
        How the topic shares were obtained: stored in training, inferred from the scored words,
        inferred from the other half of each document, or inferred from the other terms.
    notes : tuple of Note
        Remarks and warnings about the result.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> result = tmr2.score(fit)
    >>> result > result.baseline, result.n_documents, result.kind
    (True, 200, 'stored')
    """

    # Functions such as `statistics.mean` construct their result as a Score, which then has only
    # these defaults.
    baseline: float = math.nan
    gain_interval: tuple[float, float] | None = None
    calibration: float = math.nan
    reference_r2: float = math.nan
    relative_gain: float = math.nan
    ceiling: float = math.nan
    normalized_r2: float = math.nan
    standard_error: float | None = None
    ss_resid: float = math.nan
    ss_total: float = math.nan
    n_documents: int = 0
    n_tokens: float = 0
    n_terms: int = 0
    n_topics: int = 0
    unknown_share: float = math.nan
    kind: Kind = "stored"
    notes: tuple[Note, ...] = ()
    # This is set if the interval does not follow from the standard error, as for a bootstrap.
    _interval: tuple[float, float] | None = None
    _relative_interval: tuple[float, float] | None = None  # of the relative gain
    _reference: ReferenceKind = "fit"

    @classmethod
    def _of(cls, r2: float, **fields: object) -> "Score":
        score = cls(r2)
        score._set(**fields)
        return score

    @staticmethod
    def _migrate(fields: dict[str, Any], version: int) -> None:
        if "notes" in fields:
            fields["notes"] = as_notes(fields["notes"])
        if "reference_r2" in fields:  # Format 6 always used nearest neighbours.
            fields.setdefault("_reference", "neighbours")

    def _with(self, r2: float, **fields: object) -> "Score":
        return Score._of(r2, **{**vars(self), **fields})

    @property
    def r2(self) -> float:
        """R² as a plain float."""
        return float(self)

    @property
    def gain(self) -> float:
        """The share of the baseline model's error that the topics remove."""
        return gain_of(self.r2, self.baseline)

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of R², if there is a standard error."""
        if self._interval or self.standard_error is None:
            return self._interval
        margin = NORMAL_95 * self.standard_error
        return self - margin, min(self + margin, 1.0)

    def to_dict(self) -> dict[str, object]:
        """Return the recorded attributes as a dictionary.

        Returns
        -------
        dict
            Each attribute's name, mapped to a plain Python value.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, seed=0)
        >>> tmr2.score(fit).to_dict()["n_topics"]
        3
        """
        recorded = {"r2", "interval", *vars(self)}
        if "calibration" in recorded:  # older scores had neither calibration nor gain
            recorded.add("gain")
        values = {name: getattr(self, name) for name in _FIELDS if name in recorded}
        if "notes" in values:
            values["notes"] = tuple(map(str, self.notes))
        # Dicts treat two NaNs as equal only if they are the same object.
        return {name: math.nan if value != value else value for name, value in values.items()}

    def summary(self) -> str:
        """Explain the result in plain language.

        Returns
        -------
        str
            A few lines, followed by any notes.

        Examples
        --------
        >>> import tmr2
        >>> fit = tmr2.simulate(n_documents=50, n_terms=100, n_topics=3, seed=0)
        >>> print(tmr2.score(fit).summary().splitlines()[1])
        A model with no topics would score 0.011 (the baseline).
        """
        if not self.n_documents:
            return self._headline()
        scope = (
            f"Based on {self.n_documents:,} documents, {self.n_tokens:,.0f} words, "
            f"{self.n_terms:,} distinct terms and {self.n_topics:,} topics, "
            f"with {_KINDS[self.kind]}."
        )
        notes = [f"Note: {note}" for note in self.notes]
        return "\n".join([self._headline(), *self._context(), scope, *notes])

    def _headline(self) -> str:
        if math.isnan(self):
            return "R² is undefined: the documents do not differ from each other."
        figure, verb, documents = f"R² = {self:.3f}", "explains", "documents"
        if self.kind == "predictive":
            figure, verb, documents = f"Predictive {figure}", "predicts", "new documents"
        if self < 0:
            return f"{figure}: the model predicts word counts worse than the average document does."
        return (
            f"{figure}: the model {verb} {self:.1%} of the variation in word counts between "
            f"{documents}."
        )

    def _context(self) -> list[str]:
        if math.isnan(self):
            return []
        lines = [f"A model with no topics would score {self.baseline:.3f} (the baseline)."]
        if self.gain >= NEGLIGIBLE_GAIN:
            lines.append(f"The topics remove {self.gain:.1%} of that model's error (the gain).")
        elif not math.isnan(self.gain):
            lines.append(
                f"This model is no better than no topics at all: its gain is {self.gain:z.1%}."
            )
        if self.gain >= NEGLIGIBLE_GAIN and not math.isnan(self.relative_gain):
            lines.append(
                f"That is {self.relative_gain:.0%} of the gain of "
                f"{REFERENCES[self._reference].phrase} (the relative gain)."
            )
        if self.gain >= NEGLIGIBLE_GAIN and self.calibration < _WELL_CALIBRATED:
            lines.append(
                "The model is overconfident about single words, so its predictions were blended "
                f"with the baseline's, with a weight of {self.calibration:.2f} for the model (the "
                "calibration)."
            )
        if self.interval:
            lines.append("The 95% interval for R² is {:.3f} to {:.3f}.".format(*self.interval))
        if self.gain_interval:
            lines.append(
                "The 95% interval for the gain is {:.1%} to {:.1%}.".format(*self.gain_interval)
            )
        return lines

    def __repr__(self) -> str:
        if not self.n_documents:
            return f"Score(r2={self:.4f})"
        return (
            f"Score(r2={self:.4f}, baseline={self.baseline:.4f}, gain={self.gain:.4f}, "
            f"kind={self.kind!r})"
        )

    def __str__(self) -> str:
        return str(self.r2)

    def __reduce__(self) -> tuple[object, ...]:
        return copyreg.__newobj__, (type(self), self.r2), self.__getstate__()  # type: ignore[attr-defined]

    def _repr_html_(self) -> str:
        hidden = _NOT_SHOWN + (("calibration",) if math.isnan(self.calibration) else ())
        rows = (
            f"<tr><th>{name}</th><td>{html.escape(_shown(value))}</td></tr>"
            for name, value in self.to_dict().items()
            if value is not None and value != () and name not in hidden
        )
        return f"<table>{''.join(rows)}</table>"


def _shown(value: object) -> str:
    if isinstance(value, tuple):
        return (" " if isinstance(value[0], str) else " to ").join(map(_shown, value))
    if isinstance(value, float):
        return f"{value:,.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)
