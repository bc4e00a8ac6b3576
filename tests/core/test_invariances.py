"""What must not change any metric: order, format, threads and batches."""

import copy
import operator
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import formulas
import noted
import tmr2
from tmr2._corpus import terms
from tmr2._fit import batch as batching
from tmr2._fit.fit import as_batch

COUNTS, THETA, PHI = formulas.random_arrays(length=70)
TERMS = [f"term{at}" for at in range(PHI.shape[1])]
METRICS = {
    "score": lambda *args, **options: operator.attrgetter("r2", "baseline", "ceiling")(
        tmr2.score(*args, **options)
    ),
    "likelihood": lambda *args, **options: [tmr2.likelihood(*args, **options).mcfadden_r2],
    "partial_r2": lambda *args, **options: sorted(
        tmr2.diagnose(*args, **options).topics["partial_r2"]
    ),
}


@pytest.fixture(params=METRICS.values(), ids=METRICS)
def metric(request):
    return request.param


def with_indices(dtype):
    matrix = sparse.csr_array(COUNTS)
    matrix.indices, matrix.indptr = matrix.indices.astype(dtype), matrix.indptr.astype(dtype)
    return matrix


def untidy():
    """Unsorted, with every token an entry of its own, and an explicit zero in each row."""
    rng = np.random.default_rng(0)
    rows = [[*rng.permutation(np.repeat(np.arange(len(y)), y)), 0] for y in COUNTS]
    indptr = np.cumsum([0, *map(len, rows)])
    data = np.ones(indptr[-1])
    data[indptr[1:] - 1] = 0
    return sparse.csr_matrix((data, np.concatenate(rows), indptr), shape=COUNTS.shape)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


COUNT_FORMS = {
    **{form: sparse.csr_array(COUNTS).asformat(form) for form in ("csc", "coo", "lil", "dok")},
    "bsr": sparse.bsr_array(COUNTS, blocksize=(2, 3)),
    "dia": sparse.dia_array(COUNTS),
    "matrix": sparse.csr_matrix(COUNTS),
    **{str(t): sparse.csr_array(COUNTS.astype(t)) for t in ("u1", "i2", "i4", "u8", "f4", "f8")},
    "int32 indices": with_indices(np.int32),
    "int64 indices": with_indices(np.int64),
    "untidy": untidy(),
    "untidy coo": untidy().tocoo(),
    "fortran": np.asfortranarray(COUNTS),
    "big-endian": COUNTS.astype(">f8"),
    "half": COUNTS.astype(np.float16),
    "read-only": read_only(COUNTS),
    "lists": COUNTS.tolist(),
    "table": pd.DataFrame(COUNTS),
    "nullable table": pd.DataFrame(COUNTS).astype("Int64"),
    "sparse table": pd.DataFrame.sparse.from_spmatrix(sparse.csr_array(COUNTS.astype(float))),
}
MATRIX_FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda matrix: np.repeat(matrix, 2, axis=1)[:, ::2],
    "reversed": lambda matrix: matrix[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": lambda m: np.frombuffer(b"x" + m.tobytes(), offset=1).reshape(m.shape),
    "big-endian": lambda matrix: matrix.astype(">f8"),
    "read-only": read_only,
    "sparse": sparse.csr_array,
    "lists": np.ndarray.tolist,
    "table": pd.DataFrame,
}


@pytest.mark.parametrize("form", COUNT_FORMS)
def test_form_of_counts(metric, form):
    fit = tmr2.Fit(COUNTS, THETA, PHI)
    assert metric(tmr2.Fit(COUNT_FORMS[form], THETA, PHI)) == metric(fit)
    assert metric(fit, COUNT_FORMS[form]) == metric(fit, COUNTS)


@pytest.mark.parametrize("form", MATRIX_FORMS.values(), ids=MATRIX_FORMS)
def test_form_of_theta_and_phi(metric, form):
    assert metric(tmr2.Fit(COUNTS, form(THETA), form(PHI))) == metric(tmr2.Fit(COUNTS, THETA, PHI))


def reusing_one_list(documents):
    reused = []
    for document in documents:
        reused[:] = document
        yield reused


def test_form_of_corpus(metric):
    counts = COUNTS.copy()
    counts[[0, 1, 7]] = 0
    fit, bags = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS), formulas.bags(counts)
    tokens = [np.repeat(TERMS, y).tolist() for y in counts]
    corpora = [
        bags,
        iter(bags),
        (iter(bag) for bag in bags),
        reusing_one_list(bags),
        [np.array(bag, dtype=float) for bag in bags],
        [[[term, 1] for term, n in bag[::-1] for _ in range(n)] for bag in bags],
        iter(counts),
        reusing_one_list(counts.tolist()),
        tokens,
        reusing_one_list(tokens),
        pd.Series(tokens),
        [[*document, "unknown"] for document in tokens],
        pd.DataFrame(counts, columns=TERMS).iloc[:, ::-1],
    ]
    for corpus in corpora:
        assert metric(fit, corpus) == metric(fit, counts)


def test_order_of_documents_terms_and_topics(metric):
    rng = np.random.default_rng(1)
    d, v, k = (rng.permutation(n) for n in (*COUNTS.shape, len(PHI)))
    shuffled = tmr2.Fit(COUNTS[d][:, v], THETA[d][:, k], PHI[k][:, v])
    assert metric(shuffled) == approx(metric(tmr2.Fit(COUNTS, THETA, PHI)), abs=1e-12)


@pytest.mark.parametrize("named", [True, False])
def test_tables_align_by_label(metric, named):
    d, v, k = ([f"x{at}" for at in range(n)] if named else None for n in (*COUNTS.shape, len(PHI)))
    tables = pd.DataFrame(COUNTS, d, v), pd.DataFrame(THETA, d, k), pd.DataFrame(PHI, k, v)
    shuffled = (
        table.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=9 - seed)
        for seed, table in enumerate(tables)
    )
    assert metric(tmr2.Fit(*shuffled)) == approx(metric(tmr2.Fit(COUNTS, THETA, PHI)), abs=1e-12)


def test_size_of_batches(metric, monkeypatch):
    fit = tmr2.Fit(COUNTS, THETA, PHI)
    stored, inferred = metric(fit), metric(fit, COUNTS)
    monkeypatch.setattr(batching, "_BATCH_WORK", 300)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 3)
    assert metric(fit) == approx(stored, abs=1e-12)
    assert metric(fit, COUNTS) == approx(inferred, abs=1e-12)
    assert metric(fit, iter(formulas.bags(COUNTS))) == approx(inferred, abs=1e-12)


@noted.ignoring("fractional-counts")  # so that the order of sums matters
def test_number_of_threads_changes_no_bit(metric):
    drawn = tmr2.simulate(n_documents=4000, n_terms=9000, n_topics=70, length=200, seed=0)
    fit = tmr2.Fit(drawn.counts * 1.1, drawn.theta, drawn.phi)
    for corpus in (None, drawn.counts[:300]):
        first, *others = (metric(fit, corpus, threads=threads) for threads in (1, 2, 7))
        for other in others:
            np.testing.assert_array_equal(other, first)


def test_inputs_and_random_state_are_left_alone(metric):
    arrays = untidy(), THETA * 1.005, PHI * 0.995
    before, state = copy.deepcopy(arrays), np.random.get_state()[1].copy()  # noqa: NPY002
    fit = tmr2.Fit(*arrays)
    assert metric(fit) == approx(metric(tmr2.Fit(COUNTS, THETA, PHI)), abs=1e-12)
    metric(fit, arrays[0])
    for part in ("data", "indices", "indptr"):
        np.testing.assert_array_equal(getattr(arrays[0], part), getattr(before[0], part))
    np.testing.assert_array_equal(arrays[1], before[1])
    np.testing.assert_array_equal(arrays[2], before[2])
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_well_formed_arrays_are_not_copied():
    counts = sparse.csr_array(COUNTS)
    fit = tmr2.Fit(counts, THETA, PHI)
    (batch,) = as_batch(fit, tmr2._base.run.Run(1)).cut()
    held = batch.rows.data, batch.rows.indices, batch.theta, batch.topics.phi
    assert all(map(np.shares_memory, held, (counts.data, counts.indices, THETA, PHI)))


@pytest.mark.parametrize(
    "form", [np.array, lambda row: formulas.bags([row])[0]], ids=["rows", "bags"]
)
def test_a_stream_is_not_held_whole(form, monkeypatch):
    def peak(n_documents):
        tracemalloc.start()
        stream = (form(COUNTS[row % 40]) for row in range(n_documents))
        assert tmr2.score(fit, stream).n_documents == n_documents
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    fit = tmr2.Fit(COUNTS, THETA, PHI)
    monkeypatch.setattr(terms, "MAX_DOCUMENTS", 500)
    # The least of three, since a run that refills Python's free lists may double so small a peak.
    assert min(map(peak, [10_000] * 3)) < 1.5 * min(map(peak, [1000] * 3))
