"""Splits keep copies together."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.sparse.csgraph import connected_components

import noted
import reference
import tmr2
from tmr2._selection.copies import sets_of_copies

TERMS = np.array([f"w{at}" for at in range(300)])


def with_copies(seed):
    """Some are exact, and others have gained or lost a few words."""
    rng = np.random.default_rng(seed)
    originals = reference.random_arrays(seed, 200, 300, 40, length=rng.choice([5, 15, 60]))[0]
    counts = originals[rng.integers(200, size=400)]
    changed = rng.integers(400, size=300), rng.integers(300, size=300)
    counts[changed] = counts[changed] == 0
    return counts


def dense_sets(counts):
    sets = (counts > 0).astype(int)
    shared = sets @ sets.T
    either = sets.sum(1)[:, None] + sets.sum(1) - shared
    return connected_components((5 * shared >= 4 * either) & (shared > 0))[1]


@pytest.mark.parametrize("seed", range(10))
def test_sets_equal_the_dense_computation(seed):
    counts = with_copies(seed)
    assert sets_of_copies(counts).tolist() == dense_sets(counts).tolist()


FORMS = {
    "sparse": sparse.csr_matrix,
    "table": lambda counts: pd.DataFrame(counts, columns=TERMS),
    "rows": lambda counts: counts.tolist(),
    "sparse rows": lambda counts: list(sparse.csr_matrix(counts)),
    "bags": reference.bags,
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


def test_long_documents_that_use_a_whole_small_vocabulary_are_no_copies():
    counts = np.random.default_rng(0).multinomial(150, np.full(30, 1 / 30), size=100)
    counts[1] = counts[0]
    assert len(set(dense_sets(counts))) == 1
    assert sets_of_copies(counts).tolist() == [0, *range(99)]


def train(k, documents, seed):
    return tmr2.Fit.from_clusters(documents, np.arange(len(documents)) % k)


@pytest.mark.parametrize("split", [{}, {"folds": 4}])
@pytest.mark.parametrize("groups", [None, np.maximum(np.arange(400), 20)], ids=["alone", "groups"])
def test_no_split_parts_copies_or_groups(split, groups):
    counts = with_copies(1)
    with noted.warns("no-value-predicts"):
        result = tmr2.sweep(train, counts, [2], groups=groups, **split)
    sets = dense_sets(counts)
    for rows in result.heldout_rows if split else [result.heldout_rows]:
        assert 70 <= len(rows) <= 110
        for labels in (sets, np.arange(400) if groups is None else groups):
            assert set(labels[rows]).isdisjoint(np.delete(labels, rows))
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
    with pytest.raises(tmr2.InputError, match=r"fewer folds.*30 copies or near-copies, in 2 sets"):
        tmr2.sweep(train, np.eye(2).repeat(15, axis=0), [2], folds=3)


@pytest.mark.parametrize("ids", [[f"doc{at}" for at in range(30)], np.arange(30) * 100 + 7])
def test_a_column_of_ids_beside_counts_hides_no_copy(ids):
    counts = np.tile(np.kron(np.eye(15, dtype=int), [1, 2, 1]), (2, 1))
    table = pd.DataFrame(counts).add_prefix("w").assign(id=ids)
    assert sets_of_copies(table).tolist() == [*range(15)] * 2
