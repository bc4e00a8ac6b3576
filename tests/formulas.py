"""Plain dense statements of every definition, written apart from the library."""

import itertools
import zlib
from typing import NamedTuple

import numpy as np
from scipy import sparse, special


def dense(counts):
    return np.asarray(counts.toarray() if sparse.issparse(counts) else counts, dtype=float)


def rows_to_one(matrix):
    matrix = np.asarray(matrix, dtype=float)
    sums = matrix.sum(axis=1, keepdims=True)
    return np.divide(matrix, sums, out=np.zeros_like(matrix), where=sums > 0)


def probabilities(theta, phi):
    return rows_to_one(theta) @ rows_to_one(phi)


def squared_errors(counts, predicted):
    """Equation 11: each document's prediction is its length times its word probabilities."""
    y = dense(counts)
    return (y - y.sum(axis=1, keepdims=True) * predicted) ** 2


def squared_spread(counts):
    y = dense(counts)
    return (y - y.mean(axis=0)) ** 2


def r2(counts, predicted):
    """Equations 12 to 15."""
    return 1 - squared_errors(counts, predicted).sum() / squared_spread(counts).sum()


def frequencies(counts):
    return dense(counts).sum(axis=0) / dense(counts).sum()


def baseline(counts):
    return r2(counts, frequencies(counts))


def noise(counts):
    lone = 1 - (frequencies(counts) ** 2).sum()
    rows = ((y.sum(), y @ y) for y in dense(counts))
    return np.array([(n * n - squares) / (n - 1) if n >= 2 else n * lone for n, squares in rows])


def ceiling(counts):
    if dense(counts).sum(axis=1).mean() < 60:
        return np.nan
    return 1 - noise(counts).sum() / squared_spread(counts).sum()


def log_likelihood(counts, predicted):
    y = dense(counts)
    coefficients = special.gammaln(y.sum(axis=1) + 1).sum() - special.gammaln(y + 1).sum()
    return coefficients + special.xlogy(y, predicted).sum()


def partial_r2(counts, theta, phi):
    full = squared_errors(counts, probabilities(theta, phi)).sum()
    reduced = (probabilities(np.delete(theta, k, 1), np.delete(phi, k, 0)) for k in range(len(phi)))
    return np.array([1 - full / squared_errors(counts, predicted).sum() for predicted in reduced])


def standard_error(counts, predicted):
    return ratio_error(squared_errors(counts, predicted).sum(1), squared_spread(counts).sum(1))


def prior(phi):
    """0.2 / K, for the K topics that have words."""
    has_words = np.any(phi, axis=1)
    return 0.2 * has_words / has_words.sum()


def infer(counts, phi, alpha, iterations=100, tolerance=1e-3, epsilon=1e-100):
    """LDA's mean-field update, a document at a time."""
    theta = []
    for y in dense(counts):
        gamma = np.ones(len(phi))
        for _ in range(iterations):
            e = np.exp(special.digamma(gamma) - special.digamma(gamma.sum()))
            previous, gamma = gamma, alpha + e * (phi @ (y / (e @ phi + epsilon)))
            if np.abs(gamma - previous).mean() < tolerance:
                break
        theta.append(gamma / gamma.sum())
    return np.array(theta)


def top_topics(theta):
    """The earliest of those whose share is the largest but for rounding."""
    return np.isclose(theta, theta.max(axis=1, keepdims=True), rtol=1e-9, atol=0).argmax(axis=1)


def likeliest_phi(counts, members):
    """Pooling, and 20 steps of EM with Θ held fixed."""
    counts, theta = dense(counts), rows_to_one(members)
    phi = rows_to_one(theta.T @ counts)
    for _ in range(20):
        predicted = theta @ phi
        phi = rows_to_one(phi * (theta.T @ (counts / np.where(predicted > 0, predicted, np.inf))))
    return phi


def fold_shares(counts, phi, folds, alpha=None):
    """For each fold: which terms it has, and Θ from the other terms."""
    y, phi, folds = dense(counts), rows_to_one(phi), np.asarray(folds)
    alpha = prior(phi) if alpha is None else alpha
    for fold in np.unique(folds):
        inside = folds == fold
        mass = np.maximum(phi[:, ~inside].sum(axis=1), 0.5)
        gamma = infer(y[:, ~inside], phi[:, ~inside] / mass[:, None], alpha)
        yield inside, rows_to_one(gamma / mass)


def predict(counts, phi, folds, without_topic=(), alpha=None):
    """The probability of each term, as the document's terms in other folds foretell it."""
    predicted = np.zeros(np.shape(counts))
    for inside, theta in fold_shares(counts, phi, folds, alpha):
        others = np.delete(theta, without_topic, 1), np.delete(phi, without_topic, 0)
        predicted[:, inside] = probabilities(*others)[:, inside]
    return predicted


def evidence(counts, phi, folds, split=None):
    """Σ s_d for each topic, and its variance."""
    y, p, _, _ = no_topics(counts, split)
    lengths, s = y.sum(axis=1, keepdims=True), 0
    for inside, theta in fold_shares(counts, phi, folds):
        centred = theta - (lengths * theta).sum(axis=0) / lengths.sum()
        s += (
            lengths * centred * ((y - lengths * p)[:, inside] @ (rows_to_one(phi) - p)[:, inside].T)
        )
    s = s[y.any(axis=1)]
    return np.array([s.sum(axis=0), len(s) * s.var(axis=0, ddof=1)])


def cvb0_sweep(counts, tokens):
    """One sweep of tmr2's own fit. ``tokens`` is documents × terms × topics."""
    tokens, by_term = tokens.copy(), tokens.sum(axis=0)
    eta = np.clip(0.4 * by_term.mean(), 0.01, 0.1)
    sizes = by_term.sum(axis=0) + eta * len(by_term)
    for y, own in zip(counts, tokens, strict=True):
        terms, alpha = np.flatnonzero(y), 0.03 + 0.002 * y.sum()
        for run in np.split(terms, range(0, len(terms), len(terms) // 12 + 1)):
            weights = (own.sum(axis=0) - own[run] + alpha) * (by_term[run] - own[run] + eta) / sizes
            own[run] = y[run, None] * rows_to_one(weights)
    return tokens


def merge_costs(by_document, by_term):
    """The cost of merging each two topics, from the tokens that they have."""
    sizes, roots = by_document.sum(axis=0), np.sqrt(rows_to_one(by_term))
    theta, costs = rows_to_one(by_document), np.full((len(roots),) * 2, np.inf)
    for i, j in zip(*np.triu_indices(len(roots), 1), strict=True):
        gaps = (theta[:, j] * sizes[i] - theta[:, i] * sizes[j]) / (sizes[i] + sizes[j])
        costs[i, j] = np.square(roots[i] - roots[j]).sum() * (by_document.sum(axis=1) @ gaps**2)
    return costs


def predictive_r2_within(counts, terms, phi_by_term, split=None):
    """For a model that lacks some terms. On those, its errors are those of no topics."""
    known = [at for at, term in enumerate(terms) if term in phi_by_term]
    phi, folds = np.array([phi_by_term[terms[at]] for at in known]).T, term_folds(terms)[known]
    predicted = np.tile(p := no_topics(counts, split)[1], (len(counts), 1))
    predicted[:, known] = p[known].sum() * predict(counts[:, known], phi, folds)
    errors = three_errors(counts, predicted, split)
    lacking = np.delete(np.arange(len(terms)), known)
    errors[0][:, lacking] = errors[2][:, lacking]
    return 1 - blended(errors, best_weight(errors)).sum() / spreads(counts, split).sum()


def cap(counts):
    """m, found by bisection."""
    q = (dense(counts) ** 2).sum(axis=1)
    share, low, high = max(0.01, 10 / max(np.count_nonzero(q), 1)), 0, 10 * q.sum() + 1
    for _ in range(200):
        m = (low + high) / 2
        held = np.minimum(q, m)
        low, high = (m, high) if m <= share * held.sum() else (low, m)
    return low


def weights(counts, m=None):
    q = (dense(counts) ** 2).sum(axis=1)
    return np.minimum(1, (cap(counts) if m is None else m) / np.maximum(q, 1e-100))


def capped(counts, m=None):
    return dense(counts) * np.sqrt(weights(counts, m))[:, None]


class Split(NamedTuple):
    """The counts of a whole corpus, its training rows, and the rows that any split tests."""

    corpus: np.ndarray
    train: np.ndarray
    tested: np.ndarray | slice = slice(None)

    @classmethod
    def without(cls, corpus, test, is_only=False):
        return cls(
            corpus, np.delete(np.arange(len(corpus)), test), test if is_only else slice(None)
        )


def no_topics(counts, split=None):
    """The capped test documents, p, the mean document, and c."""
    if split is None:
        y = capped(counts)
        return y, frequencies(y), y.mean(axis=0), len(y) / (len(y) - 1)
    m = min(cap(split.corpus), cap(split.corpus[split.tested]))
    corpus = capped(split.corpus, m)
    return capped(counts, m), frequencies(corpus[split.train]), corpus.mean(axis=0), 1


def three_errors(counts, predicted, split=None):
    """r, x and b, for each document and term."""
    y, p, _, c = no_topics(counts, split)
    lengths = y.sum(axis=1, keepdims=True)
    own, plain = y - lengths * predicted, y - lengths * p
    return np.array([own**2, c * own * plain, c * plain**2])


def spreads(counts, split=None):
    y, _, mean, c = no_topics(counts, split)
    return c * ((y - mean) ** 2).sum(axis=1)


def blended(errors, weight):
    r, x, b = errors
    return weight**2 * r + 2 * weight * (1 - weight) * x + (1 - weight) ** 2 * b


def best_weight(*errors):
    """The λ of these folds together: where the parabola turns, or else at one of its ends."""
    r, x, b = totals = sum(each.sum(axis=(1, 2)) for each in errors)
    turn = np.clip((b - x) / (r + b - 2 * x or 1), 0, 1)
    return min([turn, 0.0, 1.0], key=lambda weight: blended(totals, weight))


def calibration(counts, predicted):
    return best_weight(three_errors(counts, predicted))


def calibrated_errors(counts, predicted, weight=None):
    weight = calibration(counts, predicted) if weight is None else weight
    return blended(three_errors(counts, predicted), weight)


def predictive_parts(counts, predicted, split=None, weight=None):
    """r_d, calibrated, and t_d."""
    errors = three_errors(counts, predicted, split)
    residuals = blended(errors, best_weight(errors) if weight is None else weight)
    return residuals.sum(axis=1), spreads(counts, split)


def predictive_r2(counts, predicted):
    r, t = predictive_parts(counts, predicted)
    return 1 - r.sum() / t.sum()


def term_folds(terms, n_folds=5, seed=0):
    def mix(x):
        x = (x + 0x9E3779B97F4A7C15) % 2**64
        x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        x = (x ^ x >> 27) * 0x94D049BB133111EB % 2**64
        return x ^ x >> 31

    return np.array([mix(zlib.crc32(str(term).encode()) ^ mix(seed)) % n_folds for term in terms])


def ratio_error(r, t):
    return np.sqrt(len(r) / (len(r) - 1) * ((r - r.sum() / t.sum() * t) ** 2).sum()) / t.sum()


def jackknife_error(r, t):
    without_each = (r.sum() - r) / (t.sum() - t)
    return np.sqrt((len(r) - 1) * without_each.var())


def ratio_interval(r, t, n_resamples=20_000):
    """For Σr / Σt: the normal interval, or the studentised bootstrap's for heavy tails."""
    ratio = r.sum() / t.sum()
    if t.max() <= 0.04 * t.sum():
        return ratio + np.array([-1.959964, 1.959964]) * ratio_error(r, t)
    resamples = np.random.default_rng(1).integers(len(r), size=(n_resamples, len(r)))
    return bootstrap_interval(r, t, resamples)


def bootstrap_interval(r, t, resamples):
    ratio = r.sum() / t.sum()

    def pivot(drawn):
        distance = r[drawn].sum() / t[drawn].sum() - ratio
        is_one_document = len(set(drawn)) == 1
        return (
            distance * np.inf if is_one_document else distance / jackknife_error(r[drawn], t[drawn])
        )

    ends = np.quantile(list(map(pivot, resamples)), [0.975, 0.025], method="nearest")
    return ratio - ends * jackknife_error(r, t)


def count(documents, vocabulary):
    column = {term: at for at, term in enumerate(vocabulary)}
    counts = np.zeros((len(documents), len(column)))
    for row, tokens in enumerate(documents):
        for token in tokens:
            if token in column:
                counts[row, column[token]] += 1
    return counts


def bags(counts):
    return [[(int(term), int(y[term])) for term in np.flatnonzero(y)] for y in dense(counts)]


def random_arrays(seed=0, n_documents=40, n_terms=60, n_topics=5, length=50):
    """Dense counts drawn with NumPy, and the Θ and Φ that they came from."""
    rng = np.random.default_rng(seed)
    theta = rng.dirichlet(np.full(n_topics, 0.3 / np.sqrt(n_topics)), n_documents)
    phi = rng.dirichlet(np.full(n_terms, 0.1), n_topics)
    return rng.multinomial(rng.poisson(length, n_documents), theta @ phi), theta, phi


def no_topic_errors(counts, is_predictive=False):
    n, counts = len(dense(counts)), capped(counts) if is_predictive else counts
    return squared_errors(counts, frequencies(counts)) * (n / (n - 1) if is_predictive else 1)


def gain(errors, baselines):
    with np.errstate(all="ignore"):
        return np.where(baselines > 0, 1 - errors / baselines, np.nan)


def excesses(counts, predicted):
    y = dense(counts)
    return np.where(y > 0, y - y.sum(axis=1, keepdims=True) * predicted, -np.inf)


def centred_units(phi, counts):
    centred = rows_to_one(phi) - frequencies(counts)
    return centred / np.linalg.norm(centred, axis=1, keepdims=True)


def cosines(phi, counts):
    """Each topic's with itself is lowered out of the way."""
    unit = centred_units(phi, counts)
    return unit @ unit.T - 3 * np.eye(len(phi))


def chance_gain(counts, theta):
    tokens = dense(counts).sum(axis=1, keepdims=True) * theta
    return (tokens**2).sum(axis=0) / tokens.sum(axis=0) ** 2


def distinctive_terms(phi, counts, power=1):
    p = frequencies(counts)
    with np.errstate(all="ignore"):
        scores = np.where((phi > p) & (p > 0), phi * np.log(phi / p) ** power, 0)
    return [[v for v in np.argsort(-row, kind="stable")[:10] if row[v] > 0] for row in scores]


def readability(words, texts):
    """The mean over pairs of max(NPMI, 0), by the texts that are not empty."""
    sets, values = [set(text) for text in texts if len(text)], []
    for pair in itertools.combinations(words, 2):
        first, second = (np.mean([word in each for each in sets]) for word in pair)
        both = np.mean([each.issuperset(pair) for each in sets])
        if first and second:
            values.append(
                max(np.log(both / first / second) / -np.log(both), 0) if 0 < both < 1 else 0
            )
    return np.mean(values) if values else np.nan


def gensim_coherence(top_terms, texts, topn=10, window=None):
    """c_v, c_npmi and u_mass by gensim itself, with a row for each topic."""
    from gensim.corpora import Dictionary
    from gensim.models import CoherenceModel

    given = {"topics": list(top_terms), "texts": texts, "dictionary": Dictionary(texts)}
    given |= {"topn": topn, "window_size": window}
    models = (
        CoherenceModel(**given, coherence=m, processes=1) for m in ("c_v", "c_npmi", "u_mass")
    )
    return np.column_stack([model.get_coherence_per_topic() for model in models])
