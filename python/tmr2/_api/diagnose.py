"""Where a model fits and where it does not: by topic, by document and by term."""

import dataclasses
import os
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tmr2._api.heldout import HeldoutLikelihood
from tmr2._api.predictive import metric_from
from tmr2._base.arguments import one_of, random_seed
from tmr2._base.extras import extra
from tmr2._base.files import replace_file
from tmr2._base.run import Documents, Run
from tmr2._base.stored import Versioned
from tmr2._data.arrays import Floats
from tmr2._data.axis import Axis
from tmr2._data.fit import Fit
from tmr2._data.gather import batches_of, gather
from tmr2._data.held import Held
from tmr2._data.shares import normalize_rows
from tmr2._metrics.coherence import coherence_of
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.residuals import Residuals, residuals_of, term_residuals
from tmr2._metrics.score import Score
from tmr2._models.registry import resolve
from tmr2._models.source import batches, fit_of, require_unseen

if TYPE_CHECKING:
    from pandas import DataFrame, Index


class Diagnostics(Versioned):
    """What ``diagnose`` finds.

    Attributes:
        score: With its standard error and 95% interval.
        likelihood: For the same counts, Θ and Φ; beside a predictive score, the held-out one.
        topics: ``top_terms``, ``prevalence``, ``partial_r2``, ``coherence`` and ``npmi``.
        documents: ``length``, ``top_topic``, ``residual`` and ``residual_share``.
        terms: ``count``, ``residual`` and ``residual_share``.
    """

    score: Score
    likelihood: Likelihood
    topics: "DataFrame"
    documents: "DataFrame"
    terms: "DataFrame"

    def to_html(self, path: str | os.PathLike[str], *, title: str = "Topic model fit") -> None:
        """Writes one self-contained page for readers who are not specialists."""
        with extra("report"):
            from tmr2._report.page import render

        tables = self.topics, self.documents, self.terms
        replace_file(path, render(title, self.score, self.likelihood, *tables))

    def __repr__(self) -> str:
        return f"<Diagnostics of {len(self.topics):,} topics: {self.score!r}>"


def diagnose(
    model: object,
    corpus: object = None,
    *,
    predictive: bool = False,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
) -> Diagnostics:
    """The score with a 95% interval, and tables of topics, documents and terms.

    Arguments are as for ``score``. The counts are held in memory, but never as a dense matrix.

    With ``predictive=True`` the score and every residual are those of ``predictive_score``, whose
    ``term_folds`` and ``seed`` it then takes too, and the likelihood is the held-out one.
    """
    import pandas as pd

    run = Run.of(threads, progress, drop_empty, documents)
    examine = _predicted if one_of("predictive", predictive, (True, False)) else _fitted
    fit, (score, table, partial_r2), likelihood, by_term = examine(model, corpus, options, run)

    lengths = table.length
    shares = _topic_shares(fit, lengths)
    coherence = coherence_of(fit.counts, fit.phi)
    topics = _index(Axis(fit._topic_labels or ()), score.n_topics, "topic")
    terms = _index(Axis(fit.vocabulary or ()), score.n_terms, "term")
    rows = _index(fit._documents, len(lengths), "document")
    top_topic = pd.Series(topics[shares.argmax(axis=1)]).convert_dtypes()

    result = Diagnostics()
    result._set(
        score=score,
        likelihood=likelihood,
        topics=pd.DataFrame(
            {
                "top_terms": [terms[top].tolist() for top in coherence.top_terms],
                "prevalence": _shares((shares * lengths[:, None]).sum(axis=0)),
                "partial_r2": partial_r2,
                "coherence": coherence.probabilistic,
                "npmi": coherence.npmi,
            },
            topics,
        ),
        documents=pd.DataFrame(
            {
                "length": lengths,
                "top_topic": top_topic.where(np.asarray(shares.any(axis=1))).array,
                "residual": table.residual,
                "residual_share": _shares(table.residual),
            },
            rows,
        ),
        terms=pd.DataFrame(
            {
                "count": fit.counts.sum(axis=0),
                "residual": by_term,
                "residual_share": _shares(by_term),
            },
            terms,
        ),
    )
    run.notes.emit()
    return result


class _Findings(NamedTuple):
    fit: Fit
    residuals: Residuals
    # Zero probabilities are normal for NMF and do not touch R², so its notes give no warning.
    likelihood: Likelihood
    by_term: Floats


def _fitted(model: object, corpus: object, options: dict[str, object], run: Run) -> _Findings:
    fit = fit_of(resolve(model, options), corpus, run)
    residuals, metric, aside = residuals_of(fit, run), LogLikelihood(), run.part()
    sums, lengths = metric.total(batches_of(fit, aside), aside), residuals.documents.length
    expected = _topic_shares(fit, lengths) * lengths[:, None]
    by_term = term_residuals(fit.counts, expected, normalize_rows(fit.phi), sums.cross)
    return _Findings(fit, residuals, metric.finish(sums, aside), by_term)


def _predicted(model: object, corpus: object, options: dict[str, object], run: Run) -> _Findings:
    seed = random_seed(options.get("seed", 0))
    metric, source = metric_from(options), resolve(model, options)
    require_unseen(corpus, run)
    source.require_one_phi()
    held = Held.of(batches(source.unseen(), corpus, run), run)
    likelihood = HeldoutLikelihood(seed).measure(held.batches, run.part())
    residuals, by_term, thetas = metric.explain(held, run)
    pairs = zip(held.batches, thetas, strict=True)
    fit = gather((dataclasses.replace(batch, theta=theta) for batch, theta in pairs), run)
    return _Findings(fit, residuals, likelihood, by_term)


def _index(labels: Axis | None, size: int, name: str) -> "Index":
    import pandas as pd

    return labels.to_index(name) if labels else pd.RangeIndex(size, name=name)


def _topic_shares(fit: Fit, lengths: Floats) -> Floats:
    return normalize_rows(np.where(lengths[:, None] > 0, fit.theta, 0.0))


def _shares(values: Floats) -> Floats:
    return values / float(values.sum() or 1.0)
