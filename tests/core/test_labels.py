"""A label on any side of counts, Θ or Φ aligns it or is reported, in a table of any library."""

import pickle

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import formulas
import noted
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays(n_topics=12)
RIGHT = approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)
DOCUMENTS, TOPICS = [f"{at}d" for at in range(40)], [f"{at}k" for at in range(12)]
TERMS = [f"{at}w" for at in range(60)]
IDS = np.arange(8001, 8041)
ORDERS = {n: np.random.default_rng(0).permutation(n) for n in (40, 12, 60)}
FIT = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=TERMS)
SIDES = [(name, axis) for name in ("counts", "theta", "phi") for axis in (0, 1)]
LIBRARIES = {
    "pandas": lambda table: table,
    "polars": lambda table: pl.DataFrame(table.to_dict("list")),
    "pyarrow": lambda table: pa.table(table.to_dict("list")),
    "a record batch": lambda table: pa.RecordBatch.from_pydict(table.to_dict("list")),
}


def shuffled(table, *axes):
    for axis in axes or (0, 1):
        table = table.take(ORDERS[table.shape[axis]], axis)
    return table


def arrays(**changed):
    return {"counts": COUNTS, "theta": THETA, "phi": PHI, **changed}


@pytest.fixture(params=LIBRARIES.values(), ids=LIBRARIES)
def library(request):
    return request.param


@pytest.mark.parametrize(("name", "axis"), SIDES)
@pytest.mark.parametrize(
    "label", [int, str, "Topic {}".format, lambda at: at + 1, lambda at: at - 1]
)
def test_numbers_out_of_order_align_with_a_plain_array(name, axis, label):
    table = shuffled(pd.DataFrame(arrays()[name]).rename(label, axis=axis), axis)
    score = tmr2.score(tmr2.Fit(**arrays(**{name: table})))
    assert score == RIGHT
    assert noted.has(score, "paired-by-fit", way="number")


def test_numbers_written_in_two_ways():
    theta = pd.DataFrame(THETA, IDS.astype(float)).add_prefix("topic_").sort_index(axis=1)[::-1]
    phi = pd.DataFrame(PHI, [f"Topic {at}" for at in range(1, 13)])
    assert tmr2.score(tmr2.Fit(pd.DataFrame(COUNTS, IDS), theta, phi)) == RIGHT


def test_a_shuffled_table_keeps_its_place_beside_arrays_made_from_it():
    counts = shuffled(pd.DataFrame(COUNTS))
    score = tmr2.score(tmr2.Fit(counts, THETA[ORDERS[40]], PHI[:, ORDERS[60]]))
    assert score == RIGHT
    assert [note.values["way"] for note in score.notes[:2]] == ["position"] * 2


@pytest.mark.parametrize(("name", "axis"), SIDES)
def test_names_with_no_counterpart_are_reported(name, axis):
    table = pd.DataFrame(arrays()[name]).rename("{}x".format, axis=axis)
    side = f"The {('rows', 'columns')[axis]} of {name}"
    assert noted.has(
        tmr2.score(tmr2.Fit(**arrays(**{name: table}))), "paired-by-position", labelled=side
    )


@pytest.mark.parametrize("ids", [DOCUMENTS, IDS], ids=["names", "numbers"])
def test_every_library_aligns_by_a_column_of_labels(library, ids):
    counts = pd.DataFrame(COUNTS, pd.Index(ids, name="speech"), TERMS)
    theta = shuffled(pd.DataFrame(THETA, counts.index, TOPICS))
    phi = shuffled(pd.DataFrame(PHI, pd.Index(TOPICS, name="theme"), TERMS))
    found = tmr2.diagnose(tmr2.Fit(*(library(t.reset_index()) for t in (counts, theta, phi))))
    assert (found.score, found.score.unknown_share) == (RIGHT, 0)
    assert (found.documents.index.name, list(found.documents.index)) == ("speech", list(ids))

    corpus = library(shuffled(counts, 1).reset_index())
    assert tmr2.score(FIT, corpus) == approx(tmr2.score(FIT, COUNTS), abs=1e-12)


def test_the_index_that_pandas_left_in_an_arrow_table():
    counts, theta = pd.DataFrame(COUNTS, IDS, TERMS), pd.DataFrame(THETA, IDS, TOPICS)
    assert tmr2.score(tmr2.Fit(pa.table(counts), pa.table(shuffled(theta, 0)), PHI)) == RIGHT


def test_unnamed_and_lazy_polars_tables():
    score = tmr2.score(tmr2.Fit(*map(pl.DataFrame, (COUNTS, THETA, PHI)), vocabulary=TERMS))
    assert (score, score.notes) == (RIGHT, tmr2.score(FIT).notes)
    with pytest.raises(tmr2.InputError, match="collect"):
        tmr2.score(FIT, pl.DataFrame(COUNTS).lazy())


def test_topic_numbers_among_the_values_of_phi():
    phi = shuffled(pd.DataFrame(PHI, columns=TERMS), 0).reset_index(names="cluster")
    assert tmr2.score(tmr2.Fit(COUNTS, THETA, phi, vocabulary=TERMS)) == RIGHT


def test_one_table_with_more_levels_than_the_other():
    levels = pd.MultiIndex.from_arrays([np.arange(40) // 5, DOCUMENTS])
    theta = shuffled(pd.DataFrame(THETA, DOCUMENTS), 0)
    assert tmr2.score(tmr2.Fit(pd.DataFrame(COUNTS, levels), theta, PHI)) == RIGHT


def test_terms_that_are_digits():
    digits = [str(at) for at in ORDERS[60]]
    model = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=digits)
    table = pd.DataFrame(COUNTS, columns=digits)[list(map(str, range(60)))]
    assert tmr2.score(model, table) == approx(tmr2.score(FIT, COUNTS), abs=1e-12)
    fit = tmr2.Fit(table, THETA, pd.DataFrame(PHI, columns=digits))
    assert tmr2.score(fit) == RIGHT
    assert fit.phi[:, fit.vocabulary.index(digits[7])] == approx(PHI[:, 7])


@pytest.mark.parametrize("vocabulary", [None, TERMS])
def test_columns_that_are_term_ids(vocabulary):
    table = pd.DataFrame(map(dict, formulas.bags(COUNTS[:30]))).fillna(0)
    assert list(table) != sorted(table)
    model = tmr2.Fit(COUNTS, THETA, PHI, vocabulary=vocabulary)
    found, expected = (tmr2.heldout_score(model, c, documents="new") for c in (table, COUNTS[:30]))
    assert found == expected


def test_term_ids_beside_theta_and_phi():
    bags = formulas.bags(COUNTS)
    assert tmr2.score(tmr2.Fit(bags, THETA, shuffled(pd.DataFrame(PHI), 1))) == RIGHT
    table = pd.DataFrame(map(dict, bags[:9])).fillna(0)
    assert table.shape[1] < 60
    expected = formulas.r2(COUNTS[:9], THETA[:9] @ PHI)
    assert tmr2.score(tmr2.Fit(table, THETA[:9], PHI)) == approx(expected, abs=1e-12)


def test_a_table_for_a_model_without_a_vocabulary():
    model = tmr2.Fit(COUNTS, THETA, PHI)
    assert noted.has(
        tmr2.score(model, pd.DataFrame(COUNTS, columns=TERMS)),
        "paired-by-position",
        reason="no vocabulary",
    )
    as_trained = tmr2.score(model, pd.DataFrame(COUNTS, columns=ORDERS[60]))
    assert as_trained == tmr2.score(model, COUNTS)
    assert noted.has(as_trained, "paired-by-fit", way="position")


@pytest.mark.parametrize(
    "index",
    [
        pd.Index(IDS[::-1], name="id"),
        pd.date_range("2020-01-01", periods=40, tz="UTC", name="day"),
        pd.MultiIndex.from_arrays([np.arange(40) // 5, DOCUMENTS], names=["shelf", "title"]),
    ],
    ids=["numbers", "dates", "levels"],
)
def test_results_keep_the_users_index(index):
    table = pd.DataFrame(COUNTS, index, TERMS)
    tokens = pd.Series([np.repeat(TERMS, row).tolist() for row in COUNTS], index)
    fit = pickle.loads(pickle.dumps(tmr2.Fit(table, THETA, PHI)))
    for arguments in ([fit], [FIT, table], [FIT, tokens], [tmr2.extract(FIT, tokens.to_frame())]):
        found = pickle.loads(pickle.dumps(tmr2.diagnose(*arguments))).documents.index
        assert (found.tolist(), found.names) == (index.tolist(), index.names)


def test_alpha_samples_and_the_general_r2_align_too():
    alpha, phi = pd.Series(np.arange(1.0, 13), TOPICS), pd.DataFrame(PHI, TOPICS)
    assert tmr2.Fit(COUNTS, THETA, phi, alpha=alpha[::-1]).alpha.tolist() == alpha.tolist()
    theta = shuffled(pd.DataFrame(THETA, columns=TOPICS), 1)
    assert (tmr2.sample(theta, phi, 9, seed=0) != tmr2.sample(THETA, PHI, 9, seed=0)).nnz == 0
    assert tmr2.r2(alpha, alpha[::-1]) == 1
    with noted.warns("doubtful-pairing"):
        assert tmr2.r2(alpha.reset_index(drop=True)[::-1], alpha[::-1].to_numpy()) == 1
    with noted.warns("doubtful-pairing"):
        tmr2.score(tmr2.Fit(COUNTS, THETA, PHI, vocabulary=pd.Series(TERMS)[::-1]))


@pytest.mark.parametrize("native", [pd.DataFrame, pl.DataFrame])
def test_a_narwhals_frame_is_matched_by_its_labels(native):
    counts, theta, phi = formulas.random_arrays()
    terms = [f"w{at}" for at in range(counts.shape[1])]
    wrapped = nw.from_native(native(dict(zip(terms[::-1], counts.T[::-1], strict=True))))
    found = tmr2.score(tmr2.Fit(wrapped, theta, pd.DataFrame(phi, columns=terms)))
    assert found == approx(tmr2.score(tmr2.Fit(counts, theta, phi)))
