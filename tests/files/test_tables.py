"""CSV and TSV as people save them."""

import gzip

import numpy as np
import pandas as pd
import pytest

import noted
import tmr2
from tmr2.io import _cells

TERMS = ["NA", "null", "2020", "café"]
VALUES = [[0.5, 0.25, 0.25, 0.0], [0.125, 0.125, 0.25, 0.5], [0.0, 0.0, 0.75, 0.25]]
EXPECTED = pd.DataFrame(VALUES, ["t 1", "t 2", "t 3"], TERMS)
CLEAN = EXPECTED.to_csv(lineterminator="\n")
LINES = CLEAN.splitlines()
FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EXPECTED.to_csv(sep=";", decimal=","),
    "quoted decimal commas": EXPECTED.to_csv(decimal=","),
    "tabs": EXPECTED.to_csv(sep="\t"),
    "tabs and decimal commas": EXPECTED.to_csv(sep="\t", decimal=","),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16": EXPECTED.to_csv(sep="\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "blank rows": "\n" + "\n\n,,,,\n".join(LINES) + "\n,,,,\n",
    "title rows": "Topics; final run\nExported, today,,,\n\n" + CLEAN,
    "comments": "# made by hand\n" + CLEAN + "# the end\n",
    "Excel's hint": "sep=;\n" + EXPECTED.to_csv(sep=";"),
    "margins": "\n".join(f",{line},," for line in LINES),
    "spaces after commas": CLEAN.replace(",", ", "),
    "named index": "topic" + CLEAN,
    "bars": EXPECTED.to_csv(sep="|"),
    "spaces and decimal commas": EXPECTED.to_csv(quoting=2, sep=" ", decimal=","),
    "R's write.csv": EXPECTED.to_csv(quoting=2),
    "R's write.table": EXPECTED.to_csv(quoting=2, sep=" ", index_label=False),
}


@pytest.fixture(params=["whole", "in blocks"])
def write(request, tmp_path, monkeypatch):
    if request.param == "in blocks":
        monkeypatch.setattr(_cells, "_END_CHARACTERS", 100)
        monkeypatch.setattr(_cells, "_BLOCK_CHARACTERS", 200)

    def write(content):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_as_the_clean_one(write, form):
    pd.testing.assert_frame_equal(tmr2.io.read_phi(write(FORMS[form])), EXPECTED)


@pytest.mark.parametrize("header", [False, True])
@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("labelled", [False, True])
def test_with_and_without_labels(write, header, index, labelled):
    table = EXPECTED if labelled else pd.DataFrame(VALUES)
    found = tmr2.io.read_theta(write(table.to_csv(header=header, index=index)))
    np.testing.assert_array_equal(found, VALUES)


@pytest.mark.parametrize("label", ["Smith, J", "a; b", "a|b", "C:\\my files\\a", "'s", "1 2"])
@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ","), ("\t", ","), ("|", ".")])
@pytest.mark.parametrize("n_columns", [1, 2, 300])
def test_labels_may_hold_other_delimiters(write, label, delimiter, mark, n_columns):
    rows, columns = ([f"{label} {at}x" for at in range(n)] for n in (3, n_columns))
    table = pd.DataFrame(np.arange(3 * n_columns).reshape(3, -1) / 4, rows, columns)
    found = tmr2.io.read_theta(write(table.to_csv(sep=delimiter, decimal=mark)))
    pd.testing.assert_frame_equal(found, table)


@pytest.mark.parametrize("header", ["", " share\n", "share\n"])
@pytest.mark.parametrize("gap", [" ", "   "])
def test_spaces_between_a_label_and_its_one_number(write, header, gap):
    found = tmr2.io.read_theta(write(f"{header}first{gap}0.15\nsecond{gap}2\nthird{gap}1e-3\n"))
    assert found.index.tolist() == ["first", "second", "third"]
    assert found.to_numpy().tolist() == [[0.15], [2], [0.001]]


def test_a_number_in_the_title_does_not_choose_the_delimiter(write):
    found = tmr2.io.read_theta(write("Run 2\n\n0.75\n0.65\n"))
    assert np.asarray(found).tolist() == [[0.75], [0.65]]


def test_numeric_ids_are_labels_and_not_counts(write):
    for corner in ("", "doc_id"):
        found = tmr2.io.read_counts(write(f"{corner},a,b\n17,1,2\n4,0,3\n"))
        assert (found.index.tolist(), found.to_numpy().tolist()) == (["17", "4"], [[1, 2], [0, 3]])
    assert tmr2.io.read_counts(write("c,a,b\n17,1,2\n4,0,3\n")).shape == (2, 3)


def test_r_row_names_that_are_numbers(write):
    found = tmr2.io.read_counts(write('"a" "2020"\n"1" 5 2\n"2" 0 3\n'))
    assert (found.columns.tolist(), found.to_numpy().tolist()) == (["a", "2020"], [[5, 2], [0, 3]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN[:-6], "line 4: has 4 values.*truncated"),
        (CLEAN.replace("0.75", "NA"), "line 4: found 'NA'"),
        (CLEAN.replace("0.75", ""), "line 4: found ''"),
        (CLEAN.replace("0.75", "75%"), "line 4: found '75%'"),
        (CLEAN.replace("null", "NA"), "'NA' occurs more than once"),
        (CLEAN.replace("0.", "0,"), "values|decimal mark"),
        ('a,b\n"1,234",2\n3,4\n', "decimals or thousands"),
        ("a;b\n1.234;2\n3;4\n", "decimals or thousands"),
        ("a;b\n1,5;2\n3.5;4\n", "one decimal mark"),
        ("1,NA,3\n4,5,6\n", "header or a missing value"),
        ("a,b\n1,2\nNA,4\n5,6\n", "line 3: found 'NA' in a first column"),
        ('a,b\n1,"2\n', "stray quote"),
        ("a,b\n1,0\n2,\n3,\n", "line 3: found '', a blank cell"),
        ("a,b\n1,2\n3,\n", "line 3: found '', a blank cell"),
        ("a,b,c\n1,,2\n3,4,", "truncated"),
        ("a,x,1,2\nb,y,3,4\n", "columns of labels need a header"),
        ("\n \n", "is empty"),
        pytest.param(FORMS["gzip"][:-9], "truncated", id="cut gzip"),
    ],
)
def test_what_is_ambiguous_or_damaged_is_named(write, content, message):
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.io.read_counts(write(content))


RNG = np.random.default_rng(0)
LONG = pd.DataFrame(
    RNG.poisson(0.7, (300, 4)) * RNG.choice([1, 0.125, 1e-7], (300, 1)),
    [f'd{at} "x", é;\n' + "y" if at % 50 == 7 else f"d{at}" for at in range(300)],
    TERMS,
)


@pytest.mark.parametrize("read", [tmr2.io.read_counts, tmr2.io.read_theta])
@pytest.mark.parametrize("quoting", [0, 1, 2])
@pytest.mark.parametrize(
    ("delimiter", "mark"), [(",", "."), (",", ","), (";", "."), (";", ","), ("\t", "."), (" ", ".")]
)
def test_a_long_table(write, read, quoting, delimiter, mark):
    text = LONG.to_csv(sep=delimiter, decimal=mark, quoting=quoting, index_label="id")
    pd.testing.assert_frame_equal(read(write(text)), LONG, check_exact=True)


@pytest.mark.parametrize(
    ("row", "message"),
    [("d,1,2,3", "has 4 values"), ("d,1,2,3,4,5", "has 6 values"), ("d,1,nan,3,4", "found 'nan'")],
)
def test_a_fault_in_the_middle_is_named_by_its_line(write, row, message):
    lines = LONG.reset_index(drop=True).to_csv(lineterminator="\n").split("\n")
    with pytest.raises(tmr2.InputError, match=f"line 201: {message}"):
        tmr2.io.read_counts(write("\n".join([*lines[:200], row, *lines[200:]])))


@pytest.mark.parametrize("delimiter", [" ", ",", "\t"])
@pytest.mark.parametrize("joint", [None, ", ", " "])
@pytest.mark.parametrize("above", ["", "Topics of the final run of May 2020\n"])
def test_the_header_of_savetxt(tmp_path, delimiter, joint, above):
    header = above + (joint or delimiter).join(TERMS)
    np.savetxt(tmp_path / "a", VALUES, delimiter=delimiter, header=header, footer="made with NumPy")
    pd.testing.assert_frame_equal(tmr2.io.read_phi(tmp_path / "a"), EXPECTED.reset_index(drop=True))


@pytest.mark.parametrize("names", [None, ["year", "title"]])
def test_several_columns_of_labels(write, names):
    index = pd.MultiIndex.from_arrays([["2020", "2020", "2021"], ["a, b", "c", "d"]], names=names)
    table = EXPECTED.set_axis(index)
    pd.testing.assert_frame_equal(tmr2.io.read_theta(write(table.to_csv())), table)


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_labels_in_the_last_column(write, delimiter):
    text = EXPECTED.assign(topic=["one", "two", "three"]).to_csv(sep=delimiter, index=False)
    pd.testing.assert_frame_equal(
        tmr2.io.read_phi(write(text)), EXPECTED.set_axis(["one", "two", "three"])
    )


@pytest.mark.parametrize("index", [False, True])
def test_a_pivot_table_has_blanks_for_zeros(write, index):
    text = EXPECTED.replace(0, np.nan).to_csv(index=index)
    with noted.warns("blank-cells"):
        found = tmr2.io.read_phi(write(text))
    assert (list(found), found.to_numpy().tolist()) == (TERMS, VALUES)


@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_large_table_of_mostly_zeros_stays_sparse(tmp_path, factor):
    counts = np.random.default_rng(0).poisson(0.02, (400, 200)) * factor
    pd.DataFrame(counts).add_prefix("w").to_csv(tmp_path / "a.csv", index=False)
    found = tmr2.io.read_counts(tmp_path / "a.csv")
    assert found.sparse.density == pytest.approx(np.count_nonzero(counts) / counts.size)
    np.testing.assert_array_equal(found.to_numpy(), counts)
