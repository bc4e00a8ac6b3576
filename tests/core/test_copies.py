"""No test document has a copy among its training documents."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.sparse.csgraph import connected_components
from sklearn.base import clone
from sklearn.decomposition import NMF
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.pipeline import make_pipeline

import formulas
import noted
import poor_fit
import tmr2
from tmr2._models.candidate import Candidate
from tmr2._selection.copies import copy_numbers

TERMS = np.array([f"w{at}" for at in range(300)])


def with_copies(seed):
    """Some are exact, and others have gained or lost a few words."""
    rng = np.random.default_rng(seed)
    originals = formulas.random_arrays(seed, 200, 300, 40, length=rng.choice([5, 15, 60]))[0]
    counts = originals[rng.integers(200, size=400)]
    changed = rng.integers(400, size=300), rng.integers(300, size=300)
    counts[changed] = counts[changed] == 0
    return counts


def sets_of_copies(corpus):
    return copy_numbers([Candidate(None, {}, corpus, corpus, None)])


def dense_sets(counts):
    shared = np.array([np.minimum(row, counts).sum(axis=1) for row in counts])
    either = counts.sum(1)[:, None] + counts.sum(1) - shared
    are_copies = (5 * shared >= 4 * either) & (shared > 0)
    for pair in np.argwhere(np.triu(are_copies, 1)):
        table = counts[pair][:, counts[pair].any(axis=0)]
        if table.sum() >= 4 * table.shape[1] > 4:
            statistic, _, freedom, _ = stats.chi2_contingency(table, correction=False)
            are_copies[*pair] = stats.chi2.cdf(statistic, freedom) <= 1e-6
    return connected_components(np.triu(are_copies))[1]


@pytest.mark.parametrize("seed", range(10))
def test_sets_equal_the_dense_computation(seed):
    counts = with_copies(seed)
    assert sets_of_copies(counts).tolist() == dense_sets(counts).tolist()


FORMS = {
    "sparse": sparse.csr_matrix,
    "table": lambda counts: pd.DataFrame(counts, columns=TERMS),
    "rows": lambda counts: counts.tolist(),
    "sparse rows": lambda counts: list(sparse.csr_matrix(counts)),
    "bags": formulas.bags,
    "tokens": lambda counts: [TERMS.repeat(row).tolist() for row in counts],
    "texts": lambda counts: [", ".join(TERMS.repeat(row)) for row in counts],
    "shouted": lambda counts: [
        text.upper() + "!" if at % 2 else text for at, text in enumerate(FORMS["texts"](counts))
    ],
    "a column": lambda counts: pd.DataFrame({"text": FORMS["texts"](counts), "year": 2020}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_corpus(form):
    counts = with_copies(0)
    counts[[5, 6]] = 0
    assert sets_of_copies(FORMS[form](counts)).tolist() == dense_sets(counts).tolist()


@pytest.mark.parametrize("length", [150, 1000, 20_000])
def test_independent_documents_over_a_small_vocabulary_are_no_copies(length):
    rng = np.random.default_rng(0)
    phi = np.kron(np.eye(20), np.full(40, 1 / 40))
    counts = rng.multinomial(length, phi[np.arange(100) % 20])
    counts[1], counts[2] = counts[0], counts[0] + rng.multinomial(length // 20, phi[0])
    assert sets_of_copies(counts).tolist() == [0, 0, *range(98)]


def n_copies(model, corpus):
    result, _ = poor_fit.recorded(tmr2.sweep, model, corpus, [2])
    return noted.values(result, "copies")["n_documents"] if noted.has(result, "copies") else 0


def nmf(vectorizer):
    return make_pipeline(vectorizer, NMF(2, max_iter=2000))


@pytest.mark.parametrize("has_tokenizer", [True, False])
def test_reposts_without_spaces(has_tokenizer):
    rng = np.random.default_rng(0)
    words = np.array([chr(0x4E00 + 2 * at) + chr(0x4E01 + 2 * at) for at in range(300)])
    posts = ["".join(rng.choice(words, 25)) for _ in range(60)]
    texts = posts + [word + post for word, post in zip(words, posts[:20], strict=False)]
    model = nmf(CountVectorizer(token_pattern=r"\w\w"))
    by_function = lambda k, documents, seed: clone(model).fit(documents)  # noqa: E731
    assert n_copies(model if has_tokenizer else by_function, texts) == 40


@pytest.mark.parametrize("is_fitted", [True, False])
def test_copies_go_by_the_words_that_the_model_counts(is_fitted):
    rng = np.random.default_rng(0)
    posts = [" ".join(rng.choice(TERMS[:100], 6, replace=False)) for _ in range(100)]
    # These share a long footer, which the model drops. Twenty recur with links, which it drops too.
    texts = posts + [f"{post} link{at} user{at}" for at, post in enumerate(posts[:20])]
    texts = [f"{text} {' '.join(TERMS[200:])}" for text in texts]
    model = nmf(TfidfVectorizer(min_df=2, stop_words=TERMS[200:].tolist(), ngram_range=(1, 2)))
    assert n_copies(model.fit(texts) if is_fitted else model, texts) == 40


def test_short_texts_that_a_filter_makes_equal_are_no_copies():
    texts = [f"{TERMS[at % 9]} {TERMS[at % 4 + 9]} rare{at} odd{at}" for at in range(100)]
    assert n_copies(nmf(CountVectorizer(min_df=2)), [*texts, texts[0]]) == 2


def test_copies_do_not_chain_groups():
    counts, authors, seen = with_copies(1), np.arange(400) % 20, []

    def recording(k, documents, seed):
        seen.append(documents.index)
        return train(k, documents, seed)

    result, _ = poor_fit.recorded(
        tmr2.sweep, recording, pd.DataFrame(counts), [2], folds=5, groups=authors
    )
    sets = dense_sets(counts)
    for training, test in zip(seen, result.heldout_rows, strict=True):
        assert (len(test), len(set(authors[test]))) == (80, 4)
        assert training.tolist() == np.flatnonzero(~np.isin(sets, sets[test])).tolist()
    assert noted.has(result, "left-out-of-training")


def train(k, documents, seed):
    return tmr2.Fit.from_clusters(documents, np.arange(len(documents)) % k)


@pytest.mark.parametrize("split", [{}, {"folds": 4}])
def test_no_split_parts_copies(split):
    counts = with_copies(1)
    with noted.warns("no-value-predicts"):
        result = tmr2.sweep(train, counts, [2], **split)
    sets = dense_sets(counts)
    for rows in result.heldout_rows if split else [result.heldout_rows]:
        assert 70 <= len(rows) <= 110
        assert set(sets[rows]).isdisjoint(np.delete(sets, rows))
    sizes = np.bincount(sets)
    assert noted.has(result, "copies", n_documents=sizes[sizes > 1].sum(), n_sets=(sizes > 1).sum())


def test_memorising_copies_earns_nothing():
    rng = np.random.default_rng(0)
    counts = rng.multinomial(15, np.full(300, 1 / 300), size=100).repeat(4, axis=0)
    methods = {"memory": lambda documents, seed: train(len(documents), documents, seed)}
    with noted.warns("poor-fit", finding="no gain"):
        table = tmr2.cross_validate(methods, counts, documents="new")
    assert noted.has(table, "copies", n_documents=400)


def test_too_many_copies_are_named_as_the_cause():
    with pytest.raises(
        tmr2.InputError, match=r"fewer folds.*30 duplicates or near-duplicates, in 2 sets"
    ):
        tmr2.sweep(train, np.eye(2).repeat(15, axis=0), [2], folds=3)


@pytest.mark.parametrize("ids", [[f"doc{at}" for at in range(30)], np.arange(30) * 100 + 7])
def test_a_column_of_ids_beside_counts_hides_no_copy(ids):
    counts = np.tile(np.kron(np.eye(15, dtype=int), [1, 2, 1]), (2, 1))
    table = pd.DataFrame(counts).add_prefix("w").assign(id=ids)
    assert sets_of_copies(table).tolist() == [*range(15)] * 2
