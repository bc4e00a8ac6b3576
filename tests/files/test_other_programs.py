"""Tables as Excel, Spark, Dask, polars and pandas write them."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook
from pytest import approx

import formulas
import noted
import tmr2
from tmr2.io import read_counts, read_fit, read_phi, read_theta

COUNTS, THETA, PHI = formulas.random_arrays()
COUNTS[5] = 0
RIGHT = approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)
TERMS = ["true", "false", "it's", 'a"b', "c\\d", "é", "😀", *(f"w{at}" for at in range(53))]
TOKENS = [np.repeat(TERMS, row).tolist() for row in COUNTS]
TABLE = pd.DataFrame(COUNTS, columns=TERMS)
WRITERS = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}


@pytest.fixture(autouse=True)
def model_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("theta.npy", THETA)
    pd.DataFrame(PHI, columns=TERMS).to_parquet("phi.parquet")


def saved(table, name, **options):
    getattr(table, WRITERS[name.rpartition(".")[2]])(name, **options)
    return name


def score(counts, theta="theta.npy", phi="phi.parquet", **options):
    return tmr2.score(read_fit(counts, theta, phi, **options))


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("name", ["doc_id", "speech", None])
@pytest.mark.parametrize(
    "ids", [[f"{at}d" for at in range(40)], list(range(700, 780, 2))], ids=["names", "numbers"]
)
def test_ids_beside_the_texts_align_them(suffix, name, ids):
    index = pd.Index(ids, name=name)
    texts = pd.DataFrame({"Text": map(" ".join, TOKENS), "desk": "home"}, index)[::-1]
    theta = saved(pd.DataFrame(THETA, index, list("abcde")), "theta.csv")
    assert score(saved(texts, f"texts.{suffix}"), theta, text_column="text") == RIGHT


def test_ids_among_the_values_of_theta_and_ids_that_differ():
    ids = np.arange(101, 141)
    texts = pd.DataFrame({"speech": ids, "text": map(" ".join, TOKENS), "year": 2020})[::-1]
    theta = pd.DataFrame(THETA, columns=list("abcde"))
    files = saved(texts, "texts.csv", index=False), "theta.parquet"
    theta.assign(speech=ids).to_parquet("theta.parquet")
    assert score(*files, text_column="text") == RIGHT
    theta.assign(speech=ids + 1).to_parquet("theta.parquet")
    with pytest.raises(tmr2.InputError, match="different labels"):
        score(*files, text_column="text")


def test_a_sorted_table_that_was_saved_with_its_index_and_its_ids():
    texts = pd.DataFrame({"id": [f"{at}d" for at in range(40)], "text": map(" ".join, TOKENS)})
    assert score(saved(texts[::-1], "texts.csv"), text_column="text") == RIGHT


def test_texts_that_only_begin_like_a_list():
    texts = pd.DataFrame({"text": ['("sic") ' + " ".join(tokens) for tokens in TOKENS]})
    assert score(saved(texts, "texts.csv"), text_column="text") == RIGHT


def test_the_row_numbers_that_r_writes_say_nothing_against_ids():
    texts = pd.DataFrame({"id": [f"{at}d" for at in range(40)], "text": map(" ".join, TOKENS)})
    theta = saved(pd.DataFrame(THETA, range(1, 41), list("abcde")), "theta.csv")
    assert score(saved(texts, "texts.csv", index=False), theta, text_column="text") == RIGHT


def test_texts_beside_ids_and_counts_are_no_labels():
    table = TABLE.assign(id=[f"{at}d" for at in range(40)], text=list(map(" ".join, TOKENS)))
    for suffix in WRITERS:
        fit = read_fit(saved(table, f"counts.{suffix}", index=False), "theta.npy", "phi.parquet")
        assert tmr2.diagnose(fit).documents.index.tolist() == table["id"].tolist()


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_a_header_of_term_ids(suffix):
    ids = 100 + 3 * np.arange(60)
    counts = saved(pd.DataFrame(COUNTS, columns=ids), f"counts.{suffix}", index=False)
    phi = saved(pd.DataFrame(PHI, columns=ids).iloc[:, ::-1], f"phi.{suffix}", index=False)
    assert score(counts, phi=phi) == RIGHT
    assert read_counts(counts, header=False).shape == (41, 60)


@pytest.mark.parametrize(
    "ids", [np.random.default_rng(0).permutation(900)[:60], [310, 207, 555], [1990, 1991]]
)
def test_what_may_be_a_header_or_a_document_is_settled_by_a_keyword(ids):
    name = saved(
        pd.DataFrame(np.minimum(COUNTS[:, : len(ids)], 1), columns=ids), "a.csv", index=False
    )
    with pytest.raises(tmr2.InputError, match=r"line 1: .* may be a header.*header=True"):
        read_counts(name)
    assert read_counts(name, header=True).columns.tolist() == list(map(str, ids))
    assert read_counts(name, header=False).shape == (41, len(ids))


@pytest.mark.parametrize("n_terms", [2, 3, 5, 12, 60])
def test_counts_without_a_header_are_not_in_doubt(n_terms):
    for seed in range(30):
        counts = formulas.random_arrays(seed, n_terms=n_terms)[0]
        np.savetxt("counts.csv", counts, "%d", ",")
        assert (read_counts("counts.csv").toarray() == counts).all()


@pytest.mark.parametrize(
    "printed",
    [
        str,
        json.dumps,
        lambda tokens: str(list(np.array(tokens))),
        lambda tokens: str(tuple(tokens)),
        lambda tokens: str(np.array(tokens, object)),
        lambda tokens: (
            f"c({json.dumps(tokens, ensure_ascii=False)[1:-1]})" if tokens else "character(0)"
        ),
        lambda tokens: f"[{', '.join(tokens)}]",
    ],
    ids=["Python", "JSON", "NumPy's strings", "a tuple", "NumPy", "R", "Spark"],
)
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_lists_of_tokens_in_cells(printed, suffix):
    table = pd.DataFrame({"desk": "home", "tokens": map(printed, TOKENS)})
    found = score(saved(table, f"texts.{suffix}", index=False), text_column="tokens")
    assert (found, found.unknown_share) == (RIGHT, 0)


def test_lists_of_tokens_in_parquet_in_lines_and_cut_short():
    assert (
        score(saved(pd.DataFrame({"tokens": TOKENS}), "a.parquet"), text_column="tokens") == RIGHT
    )
    Path("lines").write_text("\n".join(map(json.dumps, TOKENS)))
    assert score("lines") == RIGHT
    cells = [str(tokens)[: -9 if row == 7 else None] for row, tokens in enumerate(TOKENS)]
    with pytest.raises(tmr2.InputError, match="document 8 is cut short"):
        score(saved(pd.DataFrame({"tokens": cells}), "a.csv"), text_column="tokens")


@pytest.mark.parametrize("written", [b"&#13;", b"_x000D_", b"_x000D_\n", b"&#9;"])
def test_a_carriage_return_in_a_cell(written):
    texts = pd.DataFrame({"text": ["MARK".join(tokens) for tokens in TOKENS], "desk": "home"})
    with zipfile.ZipFile(saved(texts, "marked.xlsx")) as old, zipfile.ZipFile("a.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"MARK", written))
    assert score("a.xlsx", text_column="text") == RIGHT


def test_a_carriage_return_that_a_csv_file_does_not_quote():
    rows = "".join("home;" + "\r".join(["", *tokens]) + "\n" for tokens in TOKENS)
    Path("a.csv").write_bytes(f"desk;text\n{rows}".replace(';\ra"b', ';\r\ta"b').encode())
    assert score("a.csv", text_column="text") == RIGHT


def test_booleans_and_hidden_sheets():
    book = Workbook()
    for row in [[True, False, *TERMS[2:]], *COUNTS.tolist()]:
        book.active.append(row)
    for state in ("hidden", "veryHidden"):
        (old := book.create_sheet(state, 0)).sheet_state = state
        for _ in range(30):
            old.append([1] * 90)
    book.active = 2
    book.save("counts.xlsx")
    assert read_counts("counts.xlsx").columns.tolist() == TERMS
    members = pd.get_dummies(THETA.argmax(axis=1))
    assert (read_theta(saved(members, "theta.xlsx")).to_numpy() == members.to_numpy()).all()


@pytest.mark.parametrize("suffix", WRITERS)
def test_long_tables(suffix):
    def long(matrix, name, rows, columns, value):
        table = pd.DataFrame(
            matrix, pd.Index(rows[1], name=rows[0]), pd.Index(columns[1], name=columns[0])
        )
        cells = table.stack().rename(value).reset_index().sample(frac=1, random_state=0)
        return saved(cells[cells[value] > 0], f"{name}.{suffix}", index=False)

    kept = COUNTS.any(axis=1)
    documents, topics, terms = (
        ("Document", np.flatnonzero(kept)),
        ("topic", range(1, 6)),
        ("term", TERMS),
    )
    files = (
        long(COUNTS[kept], "counts", documents, terms, "count"),
        long(THETA[kept], "theta", documents, topics, "gamma"),
        long(PHI, "phi", topics, terms, "beta"),
    )
    assert score(*files) == approx(formulas.r2(COUNTS[kept], THETA[kept] @ PHI), abs=1e-12)
    assert read_phi(files[2])[TERMS].to_numpy() == approx(PHI)


def test_a_long_table_with_a_cell_twice():
    Path("a.csv").write_text("document,term,count\n1,war,2\n2,war,1\n1,war,3\n")
    with pytest.raises(tmr2.InputError, match="more than one row for '1' and 'war'"):
        read_counts("a.csv")


@pytest.mark.parametrize("name", ["part.{}.parquet", "part-{:05}-c000.snappy.parquet"])
def test_a_folder_of_parts(name):
    (folder := Path("counts.parquet")).mkdir()
    for at in range(20):
        TABLE[2 * at : 2 * at + 2].reset_index(drop=True).to_parquet(folder / name.format(at))
    for other in ("_SUCCESS", ".part-00000.parquet.crc"):
        (folder / other).write_text("")
    assert read_counts(folder).index.tolist() == list(range(40))
    assert score(folder) == RIGHT
    for other, said in {"_temporary": "still being written", "_delta_log": "Delta"}.items():
        (folder / other).mkdir()
        with pytest.raises(tmr2.InputError, match=said):
            read_counts(folder)
        (folder / other).rmdir()


def test_a_folder_that_is_split_by_a_column():
    ids = [f"{at}d" for at in range(40)]
    TABLE.assign(id=ids, year=[2021, 2020] * 20).to_parquet(
        "counts", partition_cols=["year"], index=False
    )
    theta = saved(pd.DataFrame(THETA, ids, list("abcde")), "theta.csv")
    with noted.warns("partitioned-folder"):
        assert score("counts", theta) == RIGHT


def test_a_folder_of_other_files():
    for read in (
        read_counts,
        tmr2.io.read_vocabulary,
        tmr2.io.read_mallet_state,
        tmr2.io.read_r_model,
    ):
        with pytest.raises(tmr2.InputError, match="folder"):
            read(".")


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_csv])
def test_the_columns_that_polars_names_are_no_terms(write):
    write(pl.DataFrame(COUNTS), "counts")
    assert score("counts") == RIGHT


def test_the_vectors_of_spark():
    def sparse(row):
        return {"type": 0, "size": 60, "indices": row.nonzero()[0], "values": row[row > 0] * 1.0}

    def dense(row):
        return {"type": 1, "size": None, "indices": None, "values": row}

    columns = {"features": list(map(sparse, COUNTS)), "topicDistribution": list(map(dense, THETA))}
    pq.write_table(pa.table({"id": np.arange(700, 740), **columns}), "done")
    assert score("done", "done") == RIGHT
    assert read_counts("done", name="topicDistribution").shape == (40, 5)
    with pytest.raises(tmr2.InputError, match=r"columns of vectors.*name="):
        read_phi("done")


def test_a_changed_value_fails_its_checksum():
    marker = np.float64(1234.5).tobytes()
    table = pa.table({"a": [1234.5, 1.0], "b": [2.0, 3.0]})
    options = {"compression": None, "use_dictionary": False, "write_statistics": False}
    pq.write_table(table, "a.parquet", write_page_checksum=True, **options)
    np.savez("a.npz", table.to_pandas().to_numpy())
    with (
        zipfile.ZipFile(saved(table.to_pandas(), "b.xlsx")) as old,
        zipfile.ZipFile("a.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name))
    for path in map(Path, ("a.parquet", "a.npz", "a.xlsx")):
        assert read_counts(path).shape == (2, 2)
        path.write_bytes(path.read_bytes().replace(marker, bytes(8)).replace(b"1234.5", b"1234.6"))
        with pytest.raises(tmr2.InputError, match="checksum"):
            read_counts(path)
