"""Where a model fits and where it does not: by topic, by document and by term."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tmr2._api.heldout import HeldoutLikelihood
from tmr2._api.scores import metric_from
from tmr2._base.arguments import one_of, random_seed, require_memory
from tmr2._base.errors import InputError
from tmr2._base.notes import Notes
from tmr2._base.run import Run, WhichDocuments
from tmr2._corpus.forms import Texts, rereadable
from tmr2._diagnostics.result import Diagnostics
from tmr2._diagnostics.tables import Findings, tabulate
from tmr2._fit.batch import Batch, Gathered, Topics, several_phis
from tmr2._fit.fit import Fit
from tmr2._fit.gather import gather_all, rows_of, tidied, topics_of, without_empty
from tmr2._metrics.likelihood import Excess, LogLikelihood
from tmr2._metrics.predictive import Predictive, weight_of
from tmr2._metrics.r_squared import spread_factor
from tmr2._metrics.residuals import (
    Margins,
    Residuals,
    SquaredErrors,
    no_topic_errors_by_term,
    residuals_of,
    squared_predictions,
)
from tmr2._models.built_in import BuiltInSource
from tmr2._models.registry import describe, resolve
from tmr2._models.source import Source, batches, require_unseen
from tmr2._tables.arrays import Csr, Floats, Matrix, stacked
from tmr2._tables.per_document import n_numbered
from tmr2._tables.rows import Rows, in_corpus_order
from tmr2._tables.shares import normalize_rows, proportions, row_sums, scale_rows, with_data


def diagnose(
    model: object,
    corpus: object = None,
    *,
    predictive: bool = False,
    c_v: object = False,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    **options: object,
) -> Diagnostics:
    """The score with a 95% interval, and tables of topics, documents and terms.

    The counts are held in memory, but never as a dense matrix.

    Args:
        predictive: Whether the score and every residual are those of ``predictive_score``, whose
            ``term_folds`` and ``seed`` it then takes too. The likelihood is then the held-out one.
        c_v: ``True`` adds gensim's coherence c_v to the topics. It needs words in their order, so
            beside counts or bags, give the token lists in place of ``True``.

    The other arguments are as for ``score``.
    """
    run = Run.of(threads, progress, drop_empty, documents)
    examine = _predicted if one_of("predictive", predictive, (True, False)) else _fitted
    is_switch = isinstance(c_v, bool | np.bool_ | None)
    if is_switch and c_v and isinstance(corpus, Iterator):
        corpus = rereadable(corpus)
    source, found = examine(model, corpus, options, run)
    texts = None
    if not is_switch or c_v:
        texts = _token_lists(corpus if is_switch else c_v, source, found, run.part())
    is_numbered = n_numbered(corpus) > 0
    if corpus is None and isinstance(model, Fit):
        is_numbered = model._is_numbered
    result = tabulate(found, describe(model, options), texts, is_numbered, run)
    run.notes.emit()
    return result


def _fitted(
    model: object, corpus: object, options: dict[str, object], run: Run
) -> tuple[Source, Findings]:
    source = resolve(model, options)
    source.require_one_phi()
    found = batches(source, corpus, run)
    # A Fit needs no gathering, unless that is to be shown as a bar.
    if (
        isinstance(model, Fit)
        and isinstance(source, BuiltInSource)
        and corpus is None
        and not run.progress
    ):
        whole = tidied(model, run)
    else:
        whole = gather_all(found, run)
    fit = without_empty(whole) if run.drop_empty else whole
    margins = Margins.of(fit.counts, run)
    residuals, metric, topics = residuals_of(fit, run, margins), LogLikelihood(), topics_of(fit)
    # Zero probabilities are normal for NMF and do not touch R², so they give no warning.
    aside = run.part()
    lengths = residuals.documents.length
    batch = Batch(rows_of(fit), fit._theta, topics, fit._kind, fit._left_out_from(0))
    sums, excess = metric.sums_and_excess(batch, lengths, aside)
    aside.notes.include(Notes(fit._notes))
    likelihood, tokens = metric.finish(sums, aside), scale_rows(fit._theta, lengths)
    squares = squared_predictions(tokens, normalize_rows(fit._phi), run)
    by_term = margins.term_squares + (squares - 2 * sums.cross)
    return source, Findings(
        whole, fit, margins, tokens, residuals, likelihood, by_term, excess.terms
    )


def _predicted(
    model: object, corpus: object, options: dict[str, object], run: Run
) -> tuple[Source, Findings]:
    seed = random_seed(options.get("seed", 0))
    metric, source = metric_from(options), resolve(model, options)
    require_unseen(corpus, run)
    source.require_one_phi()
    gathered = Gathered.of(batches(source.unseen(), corpus, run), run)
    likelihood = HeldoutLikelihood(seed).measure(gathered.batches, run.part())
    residuals, by_term, thetas, excess, n_folds = explain(metric, gathered, run)
    pairs = zip(gathered.batches, thetas, strict=True)
    fit = whole = gather_all((dataclasses.replace(b, theta=theta) for b, theta in pairs), run)
    if run.drop_empty:
        fit, excess = without_empty(whole), excess[np.diff(whole.counts.indptr) > 0]
    margins, tokens = (
        Margins.of(fit.counts, run),
        scale_rows(fit._theta, residuals.documents.length),
    )
    return source, Findings(
        whole, fit, margins, tokens, residuals, likelihood, by_term, excess, n_folds
    )


def _token_lists(given: object, source: Source, found: Findings, run: Run) -> list[list[str]]:
    """With the words that the model does not know, since they too fill c_v's window."""
    terms = source.terms if isinstance(source, BuiltInSource) else topics_of(found.fit).terms
    if terms.vocabulary is None:
        raise InputError("c_v needs the model's terms as words, but it has no vocabulary.")
    corpus = None if given is None else terms.parse(given)
    if corpus is None or not isinstance(corpus.form, Texts):
        raise InputError("c_v needs words in their order, which counts lack. Pass c_v=token_lists.")
    texts = (text for chunk in terms.count(corpus, run) for text in chunk.texts or ())
    return [list(map(str, terms.tokenize(text))) for text in texts if text]


class Explained(NamedTuple):
    residuals: Residuals
    by_term: Floats  # each term's calibrated residual
    thetas: list[Floats]  # for each batch, the mean over the folds
    excess_terms: NDArray[np.int32]
    n_folds: int


def explain(metric: Predictive, gathered: Gathered, run: Run) -> Explained:
    """For batches whose topics can stand in one Φ."""
    first = gathered.batches[0].topics
    if any(batch.topics.whole is not first.whole for batch in gathered.batches):
        raise several_phis(first.terms)
    folds = metric.kernel(first, run).folds
    n_folds, margins = int(folds.max()) + 1, Margins.of(gathered.counts, run)
    size = 8.0 * gathered.counts.shape[0] * first.phi.shape[0] * (n_folds + 2)
    require_memory(size, "theta for each fold of terms")
    prediction = metric.predict(gathered, run, keep_shares=True)
    residuals = metric.residuals_from(prediction, gathered.counts, run)
    weight, frequencies = weight_of(residuals.score), proportions(margins.totals)

    # For each term, Σ f² and Σ w·f.
    squares, overlaps, excess_terms = np.zeros(len(folds)), np.zeros(len(folds)), []
    phis = {
        topics: _Phis.of(topics, frequencies)
        for topics in {batch.topics for batch in gathered.batches}
    }
    own, blended = LogLikelihood(), LogLikelihood()
    for batch, shares in zip(gathered.batches, prediction.shares, strict=True):
        counts, (phi, with_no_topics) = batch.rows.tidy(run), phis[batch.topics]
        lengths, excesses = row_sums(counts), []
        for fold in range(n_folds):
            terms, theta = np.flatnonzero(folds == fold), shares[:, fold]
            observed = with_data(counts, counts.data * (folds[counts.indices] == fold))
            part = dataclasses.replace(batch, rows=Rows.of(observed), theta=theta)
            squares[terms] += squared_predictions(lengths[:, None] * theta, phi[:, terms], run)
            sums, excess = own.sums_and_excess(part, lengths, run)
            overlaps += sums.cross
            if weight < 1:
                blend = np.column_stack([weight * theta, np.full(len(theta), 1 - weight)])
                part = dataclasses.replace(part, theta=blend, topics=with_no_topics)
                excess = blended.sums_and_excess(part, lengths, run)[1]
            excesses.append(excess)
        excess_terms.append(Excess.over_folds(excesses).terms)

    factor = spread_factor("predictive", residuals.score.n_documents)
    plain = frequencies * (margins.weighted_totals - prediction.sums.weighted_predictions)
    by_term = SquaredErrors(
        margins.term_squares - 2 * overlaps + squares,
        factor * (margins.term_squares - overlaps - plain),
        factor * no_topic_errors_by_term(margins),
    )
    order = in_corpus_order(batch.rows.ids for batch in gathered.batches)
    thetas = [shares.mean(axis=1) for shares in prediction.shares]
    return Explained(
        residuals, by_term.calibrated(weight), thetas, np.vstack(excess_terms)[order], n_folds
    )


class _Phis(NamedTuple):
    normalized: Matrix
    with_no_topics: Topics  # the term frequencies stand as one more topic

    @classmethod
    def of(cls, topics: Topics, frequencies: Floats) -> "_Phis":
        phi, last = normalize_rows(topics.phi), frequencies[None, :]
        extended = stacked([phi, Csr(last) if isinstance(phi, Csr) else last])
        return cls(phi, Topics(topics.terms, extended))
