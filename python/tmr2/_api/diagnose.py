"""Where a model fits and where it does not: by topic, by document and by term."""

import os
from typing import TYPE_CHECKING

import numpy as np

from tmr2._base.extras import extra
from tmr2._base.files import replace_file
from tmr2._base.run import Documents, Run
from tmr2._base.stored import Versioned
from tmr2._data.arrays import Floats
from tmr2._data.gather import batches_of
from tmr2._data.shares import normalize_rows
from tmr2._metrics.coherence import coherence_of
from tmr2._metrics.likelihood import Likelihood, LogLikelihood
from tmr2._metrics.residuals import residuals_of, term_residuals
from tmr2._metrics.score import Score
from tmr2._models.registry import resolve
from tmr2._models.source import fit_of

if TYPE_CHECKING:
    from pandas import DataFrame


class Diagnostics(Versioned):
    """What ``diagnose`` finds.

    Attributes:
        score: With its standard error and 95% interval.
        likelihood: For the same counts, Θ and Φ.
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
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: Documents = "auto",
    **options: object,
) -> Diagnostics:
    """The score with a 95% interval, and tables of topics, documents and terms.

    Arguments are as for ``score``. The counts are held in memory, but never as a dense matrix.
    """
    import pandas as pd

    run = Run.of(threads, progress, drop_empty, documents)
    fit = fit_of(resolve(model, options), corpus, run)
    score, table, partial_r2 = residuals_of(fit, run)
    # Zero probabilities are normal for NMF and do not touch R², so they get a note but no warning.
    metric, aside = LogLikelihood(), run.part()
    sums = metric.total(batches_of(fit, aside), aside)
    likelihood = metric.finish(sums, aside)

    lengths = table.length
    shares = normalize_rows(np.where(lengths[:, None] > 0, fit.theta, 0.0))
    expected = shares * lengths[:, None]
    by_term = term_residuals(fit.counts, expected, normalize_rows(fit.phi), sums.cross)
    coherence = coherence_of(fit.counts, fit.phi)
    topics = pd.Index(fit._topic_labels or range(score.n_topics), name="topic")
    terms = pd.Index(fit.vocabulary or range(score.n_terms), name="term")
    rows = pd.Index(fit._document_labels or range(len(lengths)), name="document")
    top_topic = pd.Series(topics[shares.argmax(axis=1)], rows).convert_dtypes()

    result = Diagnostics()
    result._set(
        score=score,
        likelihood=likelihood,
        topics=pd.DataFrame(
            {
                "top_terms": [terms[top].tolist() for top in coherence.top_terms],
                "prevalence": _shares(expected.sum(axis=0)),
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
            {"count": sums.terms, "residual": by_term, "residual_share": _shares(by_term)},
            terms,
        ),
    )
    run.notes.emit()
    return result


def _shares(values: Floats) -> Floats:
    return values / float(values.sum() or 1.0)
