"""What each kind of odd or bad input leads to."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import sparse

import formulas
import noted
import poor_fit
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()
TERMS = [f"term{at}" for at in range(PHI.shape[1])]
FIT = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS)
MEASURES = [tmr2.score, tmr2.likelihood, tmr2.extract, tmr2.diagnose]


def changed(array, index, value):
    array = array.astype(float)
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ((COUNTS, THETA, PHI.T), "phi looks transposed"),
        ((COUNTS, THETA.T, PHI), "theta looks transposed"),
        ((COUNTS.T, THETA, PHI), "counts looks transposed"),
        ((COUNTS, PHI, THETA), "swapped"),
        ((COUNTS[1:], THETA, PHI), "have different numbers of documents"),
        ((COUNTS, THETA[:, 1:], PHI), "have different numbers of topics"),
        ((COUNTS[:, 1:], THETA, PHI), "have different numbers of terms"),
        ((COUNTS[0], THETA, PHI), "counts must be a matrix"),
        ((COUNTS, THETA[:, :0], PHI[:0]), "at least one topic"),
        ((COUNTS, THETA.astype(str), PHI), "theta must hold real numbers"),
        ((COUNTS, THETA, PHI.astype(complex)), "phi must hold real numbers"),
        (([[1, 2], [3]], THETA, PHI), "counts is not a regular array"),
    ],
)
def test_shapes_and_types(arrays, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.Fit(*arrays)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize("value", [np.nan, np.inf, -1e-9])
@pytest.mark.parametrize("name", ["counts", "theta", "phi"])
def test_bad_values_are_named_with_their_first_row(measure, name, value):
    arrays = {"counts": COUNTS, "theta": THETA, "phi": PHI}
    arrays[name] = changed(arrays[name], (slice(3, None), 2), value)
    with pytest.raises(tmr2.InputError, match=f"{name}, row 3: "):
        measure(tmr2.Fit(**arrays))


@pytest.mark.parametrize("normalize", ["rows", "factors"])
def test_normalising_hides_no_negative_row(normalize):
    with pytest.raises(tmr2.InputError, match="theta, row 2"):
        tmr2.score(tmr2.Fit(COUNTS, changed(THETA, 2, -THETA[2]), PHI, normalize=normalize))
    with pytest.raises(tmr2.InputError, match="phi, row 2"):
        tmr2.score(tmr2.Fit(COUNTS, THETA, changed(PHI, 2, -PHI[2]), normalize=normalize))


def test_masked_values_are_missing():
    with pytest.raises(tmr2.InputError, match="counts, row 0"):
        tmr2.score(tmr2.Fit(np.ma.masked_equal(COUNTS, 0), THETA, PHI))


def test_values_are_checked_at_each_computation():
    theta = THETA.copy()
    fit = tmr2.Fit(COUNTS, theta, PHI)
    theta[4] = np.nan
    with pytest.raises(tmr2.InputError, match="theta, row 4"):
        tmr2.score(fit)


def test_counts_resized_after_the_fit_was_made():
    fit = tmr2.Fit(sparse.csr_array(COUNTS), THETA, PHI)
    fit.counts.resize(39, 60)
    with pytest.raises(tmr2.InputError, match="resized"):
        tmr2.score(fit)


@pytest.mark.parametrize("form", ["csr", "csc", "bsr"])
@pytest.mark.parametrize(
    ("part", "at", "value"),
    [("indices", 5, 10**6), ("indices", 5, -1), ("indptr", 3, 10**6), ("indptr", 3, -5)],
)
def test_malformed_sparse_matrix(form, part, at, value):
    matrix = sparse.csr_array(COUNTS).asformat(form)
    getattr(matrix, part)[at] = value
    for call in (
        lambda: tmr2.score(tmr2.Fit(matrix, THETA, PHI)),
        lambda: tmr2.score(FIT, matrix),
        lambda: tmr2.r2(matrix, COUNTS),
    ):
        with pytest.raises(tmr2.InputError, match=r"malformed|out of range"):
            call()


def test_repeated_entries_do_not_overflow_a_narrow_type():
    entries = np.full(3, 100, np.int8), ([0, 0, 1], [0, 0, 1])
    fit = tmr2.Fit(sparse.coo_array(entries), np.eye(2), np.eye(2))
    assert tmr2.score(fit).n_tokens == 300


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([[(0, 1)], [(60, 1)]], "corpus, row 1: term id 60 is out of range"),
        ([[(0, 1)], [(-1, 1)]], "corpus, row 1: term id -1"),
        ([[(0, 1)], [(2**32, 1)]], "corpus, row 1: term id 4294967296"),
        ([[(0, 1)], [(1.5, 1)]], "corpus, row 1: found"),
        ([[(0, 1)], [(1, -2)]], "corpus, row 1: term 1 has the count -2"),
        ([[(0, 1)], [(1, 2, 3)]], "corpus, row 1: found"),
        ([[(0, 1)], None], "corpus, row 1: found None"),
        ([[(0, 1)], ["term1"]], "corpus, row 1: found 'term1'"),
        ([["term1"], [(0, 1)]], "corpus, row 1: found"),
        ([{"term1": 3}], "corpus, row 0: found"),
        ([(0, 1), (1, 2)], "the model has 60 terms"),
        (iter([COUNTS[0], COUNTS[1, 1:]]), "corpus, row 1: has the shape .*60 terms"),
        (iter([COUNTS[0], -COUNTS[1]]), "corpus, row 1: term .* has the count -"),
        (["term1 term2"], "raw strings"),
        ("corpus.mm", "To read a file, use tmr2.io"),
        (COUNTS.T, "looks transposed"),
        ([], "no documents"),
        (COUNTS[:0], "no documents"),
        ([[(0, 1)]] * 20_000 + [[(99, 1)]], "corpus, row 20000: "),
    ],
)
def test_bad_corpus(corpus, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.score(FIT, corpus)


def test_an_error_in_a_stream_is_the_users_own():
    def stream():
        yield [(0, 1)]
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        tmr2.score(FIT, stream())


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"threads": 1.5}, {"documents": "old"}, {"drop_empty": "no"}]
)
def test_bad_keyword_values(options):
    with pytest.raises(tmr2.InputError, match=next(iter(options))):
        tmr2.score(FIT, **options)


@pytest.mark.parametrize("function", [*MEASURES, tmr2.heldout_score])
def test_unknown_keywords_and_models(function):
    with pytest.raises(TypeError, match="unexpected keyword 'thread'"):
        function(FIT, COUNTS, thread=2)
    with pytest.raises(tmr2.UnsupportedModelError, match=r"tmr2\.register"):
        function(object(), COUNTS)


def test_rows_far_from_one_point_to_normalize():
    with pytest.raises(tmr2.InputError, match=r"theta, row 0: sums to 1\.0[12].*normalize"):
        tmr2.score(tmr2.Fit(COUNTS, THETA * 1.02, PHI))
    tables = tmr2.Fit(COUNTS, THETA * 30, PHI * np.arange(1, 6)[:, None], normalize="rows")
    assert tmr2.score(tables) == approx(tmr2.score(FIT), abs=1e-12)


def test_factors_are_rescaled_jointly():
    scale = np.array([1, 10, 100, 0.1, 5])
    factors = tmr2.Fit(COUNTS, 7 * THETA / scale, PHI * scale[:, None], normalize="factors")
    assert tmr2.score(factors) == approx(tmr2.score(FIT), abs=1e-12)


def test_zero_row_of_theta_predicts_zero():
    theta = changed(THETA, 3, 0)
    score = tmr2.score(tmr2.Fit(COUNTS, theta, PHI))
    assert score == approx(formulas.r2(COUNTS, theta @ PHI), abs=1e-12)
    assert noted.has(score, "zero-theta", n_documents=1)
    with noted.warns("zero-probability", n_tokens=COUNTS[3].sum()):
        found = tmr2.likelihood(tmr2.Fit(COUNTS, theta, PHI))
    assert (found.log_likelihood, found.perplexity) == (-math.inf, math.inf)


def test_zero_row_of_phi_must_be_unused():
    phi = np.vstack([PHI, np.zeros(60)])
    unused = tmr2.Fit(COUNTS, np.pad(THETA, ((0, 0), (0, 1))), phi)
    assert tmr2.score(unused) == approx(tmr2.score(FIT), abs=1e-12)
    assert tmr2.score(unused, COUNTS) == approx(tmr2.score(FIT, COUNTS), abs=1e-4)
    with pytest.raises(tmr2.InputError, match="phi, row 5: is all zero"):
        tmr2.score(tmr2.Fit(COUNTS, np.full((40, 6), 1 / 6), phi))


def test_empty_documents_are_kept_unless_dropped_and_their_theta_is_not_read():
    counts = changed(COUNTS, slice(0, 4), 0)
    fit = tmr2.Fit(counts, changed(THETA, slice(0, 4), np.nan), PHI)
    kept, dropped = tmr2.score(fit), tmr2.score(fit, drop_empty=True)
    assert kept == approx(formulas.r2(counts, THETA @ PHI), abs=1e-12)
    assert noted.has(kept, "empty-documents", n_documents=4)
    assert dropped == approx(formulas.r2(COUNTS[4:], THETA[4:] @ PHI), abs=1e-12)
    assert (dropped.n_documents, dropped.notes) == (36, ())
    assert tmr2.diagnose(fit).score == approx(kept, abs=1e-12)
    assert tmr2.diagnose(fit, drop_empty=True).documents.index[0] == 4


def test_fractional_counts_warn_at_the_callers_line():
    with pytest.warns(tmr2.ScoreWarning.for_code("fractional-counts")) as caught:
        score = tmr2.score(tmr2.Fit(COUNTS / 3, THETA, PHI))
    assert caught[0].filename == __file__
    assert str(caught[0].message) in score.notes
    assert score == approx(formulas.r2(COUNTS / 3, THETA @ PHI), abs=1e-12)
    assert math.isnan(score.ceiling)


def test_binary_counts_have_no_ceiling():
    counts, theta, phi = formulas.random_arrays(n_terms=900, length=300)
    score = poor_fit.score(tmr2.Fit(counts > 0, theta, phi))
    assert score.n_tokens > 60 * score.n_documents
    assert math.isnan(score.ceiling)


def test_no_normalized_r2_without_structure():
    score = poor_fit.score(tmr2.Fit(*formulas.random_arrays(n_topics=1, length=80)))
    assert math.isnan(score.normalized_r2)
    assert score.ceiling == approx(score.baseline, abs=0.1)


@pytest.mark.parametrize("counts", [COUNTS[:1], COUNTS[[2, 2, 2]], 0 * COUNTS[:3]])
def test_no_variation_gives_nan(counts):
    fit = tmr2.Fit(counts, THETA[: len(counts)], PHI)
    for measure in (tmr2.score, lambda fit: tmr2.diagnose(fit).score):
        with noted.warns("undefined-r2"):
            assert math.isnan(measure(fit))


def test_negative_r2_names_its_causes():
    with noted.warns("poor-fit", kind="stored"):
        assert tmr2.score(tmr2.Fit(COUNTS, THETA[::-1], PHI)) < 0


def test_unknown_terms_are_left_out_with_their_share():
    counts = pd.DataFrame(COUNTS, columns=TERMS).assign(other=COUNTS.sum(axis=1))
    stored = tmr2.score(tmr2.Fit(counts, THETA, pd.DataFrame(PHI, columns=TERMS)))
    assert stored == tmr2.score(FIT)
    assert noted.has(stored, "unknown-tokens", share=0.5)
    assert tmr2.score(FIT, counts).notes[0] == stored.notes[0]


@pytest.mark.parametrize(
    ("spelling", "term"),
    [("Cafe", "café"), ("X2020", "2020"), ("a.b", "a b")],
)
def test_a_term_spelt_in_two_ways_warns(spelling, term):
    counts = pd.DataFrame(COUNTS, columns=[spelling, *TERMS[1:]])
    phi = pd.DataFrame(PHI, columns=[term, *TERMS[1:]])
    for arguments in ([tmr2.Fit(counts, THETA, phi)], [tmr2.Fit(COUNTS, THETA, phi), counts]):
        with noted.warns("misspelt-column"):
            tmr2.score(*arguments)


def test_labels_that_disagree():
    names = [f"doc{at}" for at in range(40)]
    counts = pd.DataFrame(COUNTS, names, TERMS)
    with pytest.raises(tmr2.InputError, match="different labels"):
        tmr2.Fit(counts, pd.DataFrame(THETA, ["other", *names[1:]]), PHI)
    with pytest.raises(tmr2.InputError, match="none of the model's terms"):
        tmr2.Fit(counts, THETA, pd.DataFrame(PHI, columns=[f"x{term}" for term in TERMS]))
    with pytest.raises(tmr2.InputError, match="more than once"):
        tmr2.Fit(COUNTS, THETA, PHI, vocabulary=["a"] * 60)
    with pytest.raises(tmr2.InputError, match="vocabulary has 59 terms"):
        tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS[1:])
    with pytest.raises(tmr2.InputError, match=r"share no label.*remove the labels"):
        tmr2.Fit(counts, pd.DataFrame(THETA, range(1, 41)), PHI)
    with pytest.raises(tmr2.InputError, match="share no label"):
        tmr2.Fit(COUNTS, pd.DataFrame(THETA, columns=[*"abcde"]), pd.DataFrame(PHI, [*"vwxyz"]))
    numbered = pd.DataFrame(THETA).add_prefix("V"), pd.DataFrame(PHI, range(1, 6))
    assert tmr2.score(tmr2.Fit(COUNTS, *numbered)) == tmr2.score(tmr2.Fit(COUNTS, THETA, PHI))


def test_a_fit_with_a_corpus_infers_theta_with_its_alpha():
    for alpha in (None, 0.7):
        score = tmr2.score(tmr2.Fit(COUNTS, THETA, PHI, alpha=alpha), COUNTS)
        theta = formulas.infer(COUNTS, PHI, alpha or formulas.prior(PHI))
        assert score == approx(formulas.r2(COUNTS, theta @ PHI), abs=1e-9)
        assert score.kind == "inferred"
    assert tmr2.score(FIT, COUNTS, documents="training") == tmr2.score(FIT)


def test_absurdly_many_topics_are_refused():
    n = 10**6
    with pytest.raises(tmr2.InputError, match="GB of memory"):
        tmr2.score(tmr2.Fit(np.eye(2), np.full((2, n), 1 / n), np.full((n, 2), 0.5)))
