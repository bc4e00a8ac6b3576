"""Where a model fits and where it does not: by topic, by document and by term."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Unpack, cast

import numpy as np
from numpy.typing import NDArray

from tmr2._api.heldout import HeldoutLikelihood
from tmr2._base.arguments import SEED, one_of, random_seed, require_memory
from tmr2._base.docstrings import with_shared_parameters
from tmr2._base.errors import InputError
from tmr2._base.run import Run, WhichDocuments
from tmr2._corpus.forms import Texts, rereadable
from tmr2._diagnostics.result import Diagnostics
from tmr2._diagnostics.tables import Findings, tabulate
from tmr2._fit.batch import Gathered, Topics
from tmr2._fit.fit import Fit, as_batch
from tmr2._metrics.likelihood import Excess, LogLikelihood
from tmr2._metrics.predictive import N_TERM_FOLDS, Predictive, TermFolds, weight_of
from tmr2._metrics.r_squared import spread_factor
from tmr2._metrics.residuals import (
    Margins,
    Residuals,
    SquaredErrors,
    no_topic_errors_by_term,
    residuals_of,
    squared_predictions,
)
from tmr2._models.adapter import Options, options_for_model
from tmr2._models.built_in import BuiltInSource
from tmr2._models.registry import describe, resolve
from tmr2._models.source import Source, batches, require_unseen
from tmr2._tables.arrays import Csr, Floats, Matrix, stacked
from tmr2._tables.per_document import n_numbered
from tmr2._tables.rows import Rows
from tmr2._tables.shares import normalize_rows, proportions, row_sums, scale_rows, with_data


@with_shared_parameters
def diagnose(
    model: object,
    corpus: object = None,
    *,
    predictive: bool = False,
    c_v: object = False,
    term_folds: object = N_TERM_FOLDS,
    seed: int = SEED,
    threads: int | None = None,
    progress: bool | None = None,
    drop_empty: bool = False,
    documents: WhichDocuments = "auto",
    model_options: Mapping[str, object] | None = None,
    **options: Unpack[Options],
) -> Diagnostics:
    """Find where a model fits and where it does not: by topic, by document and by term.

    The counts are held in memory, but never as a dense matrix.

    Parameters
    ----------
    $model
    $corpus
    predictive : bool, default False
        Whether the score and every residual are those of `predictive_score`, on unseen documents.
        The likelihood is then the held-out one.
    c_v : bool or iterable of token lists, default False
        ``True`` adds gensim's coherence c_v to the topics. That needs words in their order, so
        beside counts or bags of words, give the token lists here.
    $term_folds
    seed : int, default 0
        Fixes the deal of the terms. It and ``term_folds`` are taken only with ``predictive=True``.
    $threads
    $progress
    $drop_empty
    $documents
    $options

    Returns
    -------
    Diagnostics
        The score with its 95% interval, and the tables.

    Examples
    --------
    >>> import tmr2
    >>> fit = tmr2.simulate(n_documents=200, n_terms=300, n_topics=5, length=100, seed=0)
    >>> diagnostics = tmr2.diagnose(fit)
    >>> diagnostics.topics[["prevalence", "gain"]].nlargest(2, "gain").round(2)
           prevalence  gain
    topic
    4            0.19  0.77
    1            0.20  0.76
    """
    run = Run.of(threads, progress, drop_empty, documents)
    one_of("predictive", predictive, (True, False))
    is_switch = isinstance(c_v, bool | np.bool_ | None)
    if is_switch and c_v and isinstance(corpus, Iterator):
        corpus = rereadable(corpus)
    unused = {} if predictive else {"term_folds": term_folds, "seed": seed}
    all_options = options_for_model(model_options, options, **unused)
    source = resolve(model, all_options)
    source.require_one_phi()
    if predictive:
        findings = _predicted(source, corpus, term_folds, random_seed(seed), run)
    else:
        findings = _in_sample(model, source, corpus, run)
    texts = None
    if not is_switch or c_v:
        texts = _token_lists(corpus if is_switch else c_v, source, findings, run.part())
    is_numbered = n_numbered(corpus) > 0
    if corpus is None and isinstance(model, Fit):
        is_numbered = as_batch(model, run.part()).is_numbered
    result = tabulate(findings, describe(model, all_options), texts, is_numbered, run)
    run.notes.emit()
    return result


def _in_sample(model: object, source: Source, corpus: object, run: Run) -> Findings:
    given = batches(source, corpus, run)
    is_own_fit = isinstance(model, Fit) and isinstance(source, BuiltInSource) and corpus is None
    if is_own_fit and not run.progress:  # it needs no copy, unless that is to be shown as a bar
        whole = as_batch(cast(Fit, model), run).tidied(run)
    else:
        whole = Gathered.of(given, run).joined(run)
    # Zero probabilities are normal for NMF and do not touch R², so they give no warning.
    aside = run.part()
    aside.notes.include(run.notes)

    scored = whole.without_empty() if run.drop_empty else whole
    margins = Margins.of(scored.counts, run)
    residuals, metric = residuals_of(scored, run, margins), LogLikelihood()
    sums, excess = metric.sums_and_excess(scored, margins.lengths, aside)
    likelihood, tokens = metric.finish(sums, aside), scale_rows(scored.theta, margins.lengths)
    squares = squared_predictions(tokens, normalize_rows(scored.topics.phi), run)
    by_term = margins.term_squares + (squares - 2 * sums.cross)
    return Findings(whole, scored, margins, tokens, residuals, likelihood, by_term, excess.terms)


def _predicted(source: Source, corpus: object, term_folds: object, seed: int, run: Run) -> Findings:
    metric = Predictive(TermFolds(term_folds, seed))
    require_unseen(corpus, run)
    unseen = Gathered.of(batches(source.unseen(), corpus, run), run)
    likelihood = HeldoutLikelihood(seed).measure(unseen.batches, run.part())
    residuals, by_term, thetas, excess, n_folds = _explain(metric, unseen, run)
    pairs = zip(unseen.batches, thetas, strict=True)
    with_theta = Gathered([dataclasses.replace(batch, theta=theta) for batch, theta in pairs])
    scored = whole = with_theta.joined(run)
    if run.drop_empty:
        scored, excess = whole.without_empty(), excess[np.diff(whole.counts.indptr) > 0]
    margins = Margins.of(scored.counts, run)
    tokens = scale_rows(scored.theta, margins.lengths)
    return Findings(whole, scored, margins, tokens, residuals, likelihood, by_term, excess, n_folds)


def _token_lists(given: object, source: Source, findings: Findings, run: Run) -> list[list[str]]:
    """The texts for c_v, with the words that the model lacks, since those fill its window too."""
    terms = source.terms if isinstance(source, BuiltInSource) else findings.scored.topics.terms
    if terms.vocabulary is None:
        raise InputError("c_v needs the model's terms as words, but it has no vocabulary.")
    corpus = None if given is None else terms.parse(given)
    if corpus is None or not isinstance(corpus.form, Texts):
        raise InputError("c_v needs words in their order, which counts lack. Pass c_v=token_lists.")
    texts = (text for chunk in terms.count(corpus, run) for text in chunk.texts or ())
    return [list(map(str, terms.tokenize(text))) for text in texts if text]


class _Explained(NamedTuple):
    residuals: Residuals
    by_term: Floats  # each term's calibrated residual
    thetas: list[Floats]  # for each batch, the mean over the folds
    excess_terms: NDArray[np.int32]
    n_folds: int


def _explain(metric: Predictive, gathered: Gathered, run: Run) -> _Explained:
    """The predictive residuals by document and by term. All topics must stand in one Φ."""
    gathered.shared_topics()
    first = gathered.batches[0].topics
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
    thetas = [shares.mean(axis=1) for shares in prediction.shares]
    return _Explained(
        residuals,
        by_term.calibrated(weight),
        thetas,
        np.vstack(excess_terms)[gathered.order],
        n_folds,
    )


class _Phis(NamedTuple):
    normalized: Matrix
    with_no_topics: Topics  # the term frequencies stand as one more topic

    @classmethod
    def of(cls, topics: Topics, frequencies: Floats) -> "_Phis":
        phi, last = normalize_rows(topics.phi), frequencies[None, :]
        extended = stacked([phi, Csr(last) if isinstance(phi, Csr) else last])
        return cls(phi, Topics(topics.terms, extended))
