"""A value for each document is paired by index if the corpus has one, and otherwise by position."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import formulas
import noted
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays()
TERMS = [f"t{at}" for at in range(60)]
TOKENS = [np.repeat(TERMS, row).tolist() for row in COUNTS]
LABELS = THETA.argmax(axis=1)
MODEL = tmr2.Fit(2 * COUNTS, THETA, PHI, vocabulary=TERMS)
ORDER = np.random.default_rng(0).permutation(40)
IDS = {"names": [f"{at}d" for at in range(40)], "numbers": list(range(700, 780, 2))}
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


def held_out(corpus, groups):
    def train(k, documents, seed):
        return MODEL

    return tmr2.sweep(train, corpus, [5], groups=groups, heldout_share=0.6).heldout_rows.tolist()


USES = {
    "by": lambda corpus, labels: tmr2.diagnose(MODEL, corpus).by(labels)["gain"].tolist(),
    "clusters": lambda corpus, labels: tmr2.score(tmr2.Fit.from_clusters(corpus, labels)).r2,
    "splits": held_out,
}


@pytest.fixture(params=USES.values(), ids=USES)
def use(request):
    return request.param


@pytest.fixture(params=LIBRARIES.values(), ids=LIBRARIES)
def frame(request):
    return request.param


def shuffled(values):
    return [values[at] for at in ORDER]


@pytest.mark.parametrize(
    "index", [range(40), ORDER, *IDS.values()], ids=["default", "sorted", *IDS]
)
def test_by_index_if_the_corpus_has_one(use, index):
    corpus, labels = pd.Series(TOKENS, index), pd.Series(LABELS, index)
    assert use(corpus, labels[::-1]) == use(corpus, LABELS) == use(TOKENS, LABELS)
    with pytest.raises(tmr2.InputError, match="does not name each of the 40 documents"):
        use(corpus, labels.set_axis(range(1000, 1040)))


@pytest.mark.parametrize("index", [range(40), range(0, 80, 2), 3 * ORDER, IDS["names"][::-1]])
def test_otherwise_by_position(use, index):
    assert use(TOKENS, pd.Series(LABELS, index)) == use(TOKENS, LABELS)


def test_numbers_out_of_order_could_mean_either(use):
    with pytest.raises(tmr2.InputError, match=r"index .* out of order.*to_numpy.*sort_index"):
        use(TOKENS, pd.Series(LABELS, ORDER))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["doc_id", "speech"])
@pytest.mark.parametrize("ids", IDS.values(), ids=IDS)
def test_ids_beside_texts_and_beside_labels(use, frame, ids, name):
    corpus = frame({"tokens": TOKENS, name: ids})
    labels = frame({name: shuffled(ids), "cluster": shuffled(LABELS.tolist())})
    expected = use(TOKENS, LABELS)
    assert use(corpus, labels) == use(corpus, pd.Series(LABELS, ids)[::-1]) == expected
    counts = frame({name: ids, **dict(zip(TERMS, COUNTS.T, strict=True))})
    assert use(counts, labels) == approx(expected, abs=1e-12)


@pytest.mark.parametrize("ids", [*IDS.values(), ORDER], ids=[*IDS, "positions"])
@pytest.mark.parametrize("index", [range(40), ORDER[::-1]], ids=["default", "sorted"])
def test_columns_of_one_table_go_together(use, ids, index):
    table = pd.DataFrame({"doc_id": ids, "tokens": TOKENS, "cluster": LABELS}, index)
    expected = use(TOKENS, LABELS)
    assert use(table[["doc_id", "tokens"]], table["cluster"]) == expected
    assert use(table[["doc_id", "tokens"]], table[["doc_id", "cluster"]][::-1]) == expected


def test_a_column_of_ids_goes_before_the_index_of_pandas():
    counts = pd.DataFrame(COUNTS, ORDER).assign(doc_id=IDS["names"])
    theta = pd.DataFrame(THETA, ORDER[::-1]).assign(doc_id=IDS["names"])[::-1]
    assert tmr2.score(tmr2.Fit(counts, theta, PHI)) == approx(formulas.r2(COUNTS, THETA @ PHI))


def test_ids_beside_tokens_align_theta(frame):
    corpus = frame({"speech": shuffled(IDS["names"]), "tokens": shuffled(TOKENS)})
    fit = tmr2.Fit(corpus, pd.DataFrame(THETA, IDS["names"]), PHI, vocabulary=TERMS)
    assert tmr2.score(fit) == approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)


def test_cluster_numbers_are_not_taken_for_memberships():
    expected = tmr2.score(tmr2.Fit.from_clusters(COUNTS, LABELS))
    table = pd.DataFrame({"title": [f"a long title, number {at}" for at in range(40)], "k": LABELS})
    assert tmr2.score(tmr2.Fit.from_clusters(COUNTS, table)) == expected
    for labels in (pd.DataFrame({"year": 2020, "Topic": LABELS}), np.c_[range(700, 740), LABELS]):
        assert tmr2.score(tmr2.Fit.from_clusters(COUNTS, labels)) == expected
    with pytest.raises(tmr2.InputError, match="If that column holds the clusters"):
        tmr2.Fit.from_clusters(COUNTS, table.assign(probability=THETA.max(axis=1) / 2))


def test_lengths_go_with_their_documents():
    theta, lengths = pd.DataFrame(THETA, IDS["names"]), pd.Series(range(40), IDS["names"])
    assert tmr2.sample(theta, PHI, lengths[::-1]).sum(axis=1).tolist() == list(range(40))


@pytest.mark.parametrize("twins", [["North", "NORTH"], ["North", "North. "], ["é", "e\u0301"]])
def test_groups_that_differ_only_in_their_writing_warn(twins):
    for use in (USES["by"], USES["splits"]):
        with noted.warns("similar-labels"):
            use(TOKENS, [*twins, "South", "West", "East"] * 8)


def test_dates_stay_dates(frame):
    days = pd.date_range("2020-01-30", periods=4).repeat(10)
    table = tmr2.diagnose(MODEL, TOKENS).by(frame({"day": days.to_pydatetime().tolist()}))
    assert table.index.tolist() == days.unique().tolist()


@pytest.mark.parametrize("value", ["gamma", "Probability"])
def test_long_tables(frame, value):
    def long(matrix, rows, columns, names):
        cells = [
            (rows[r], columns[c], matrix[r, c]) for c, r in zip(*matrix.T.nonzero(), strict=True)
        ]
        return frame(dict(zip(names, map(list, zip(*cells, strict=True)), strict=True)))

    counts = long(COUNTS, IDS["names"], TERMS, ["book", "word", "n"])
    theta = long(THETA, IDS["names"], range(1, 6), ["document", "topic", value])
    phi = long(PHI, range(1, 6), TERMS, ["topic", "term", "beta"])
    assert tmr2.score(tmr2.Fit(counts, theta, phi)) == approx(formulas.r2(COUNTS, THETA @ PHI))
    assert tmr2.score(MODEL, counts) == approx(tmr2.score(MODEL, COUNTS), abs=1e-12)
    clusters = tmr2.Fit.from_clusters(counts, theta)
    assert tmr2.score(clusters) == approx(tmr2.score(tmr2.Fit.from_clusters(COUNTS, THETA)))
    with pytest.raises(tmr2.InputError, match="cannot be split as documents"):
        held_out(counts, None)
    with pytest.raises(tmr2.InputError, match="long table, so they have no order"):
        tmr2.Fit(counts, THETA, phi)
    with pytest.raises(tmr2.InputError, match="long table, so its terms have no order"):
        tmr2.score(
            tmr2.Fit(COUNTS, THETA, PHI), long(COUNTS.T, TERMS, range(40), ["term", "doc", "n"])
        )


def test_a_wide_table_with_the_terms_of_a_long_ones_header():
    terms = ["document", "word", "count", *TERMS[3:]]
    fit = tmr2.Fit(pd.DataFrame(COUNTS, columns=terms), THETA, pd.DataFrame(PHI, columns=terms))
    assert tmr2.score(fit) == approx(formulas.r2(COUNTS, THETA @ PHI))


def test_a_header_in_another_case_matches_only_where_that_is_beyond_doubt():
    shouted = pd.DataFrame(COUNTS, columns=TERMS).rename(columns=str.upper).iloc[:, ::-1]
    found = tmr2.score(MODEL, shouted)
    assert found == approx(tmr2.score(MODEL, COUNTS), abs=1e-12)
    assert noted.has(found, "respelt-columns")
    composed, apart = ([form, *TERMS[1:]] for form in ("é", "e\u0301"))
    fit = tmr2.Fit(pd.DataFrame(COUNTS, columns=apart), THETA, PHI, vocabulary=composed)
    assert tmr2.score(fit) == approx(formulas.r2(COUNTS, THETA @ PHI))
    with noted.warns("misspelt-column", column="T0", table="corpus"):
        both = tmr2.diagnose(MODEL, pd.DataFrame(COUNTS, columns=TERMS).assign(T0=1))
    assert both.unknown_terms["count"].to_dict() == {"T0": 40}


@pytest.mark.parametrize("sorted_side", ["corpus", "labels"])
def test_a_column_of_ids_from_zero_is_an_index_too(use, frame, sorted_side):
    rows = {"corpus": range(40), "labels": range(40), sorted_side: ORDER.tolist()}
    tokens = [TOKENS[row] for row in rows["corpus"]]
    corpus = frame({"doc_id": list(rows["corpus"]), "tokens": tokens})
    labels = frame({"doc_id": list(rows["labels"]), "cluster": LABELS[list(rows["labels"])]})
    assert use(corpus, labels) == use(tokens, LABELS[list(rows["corpus"])])


def test_a_fit_remembers_the_index_that_pandas_gave_its_counts():
    table = pd.DataFrame(COUNTS, columns=TERMS).assign(doc_id=IDS["names"])
    for fit in (tmr2.Fit(table, THETA, PHI), tmr2.extract(MODEL, pd.Series(TOKENS))):
        found = tmr2.diagnose(fit)
        assert found.by(pd.Series(LABELS)[::-1])["gain"].equals(found.by(LABELS)["gain"])


def test_polars_names_no_terms_and_may_hold_theta_in_one_column():
    counts = pl.DataFrame(COUNTS).with_columns(id=np.array(IDS["names"]))[ORDER.tolist()]
    theta = pl.DataFrame({"id": IDS["names"], "theta": THETA})
    fit = tmr2.Fit(counts, theta, PHI, vocabulary=TERMS)
    assert tmr2.score(fit) == approx(formulas.r2(COUNTS, THETA @ PHI))
