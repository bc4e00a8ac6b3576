"""R's files: our own, which r/make.R wrote, and those of the shared data."""

import gzip
import json
import warnings

import numpy as np
import pytest
from pytest import approx

import formulas
import noted
import poor_fit
import tmr2
from tmr2._cli import main
from tmr2.io import read_counts, read_r_model, read_r_models
from tmr2.io._file import File
from tmr2.io._r.matrices import read_frame
from tmr2.io._r.objects import reading
from zoo.r_models import FOLDER, table

COUNTS, NEW_COUNTS, FIGURES = map(table, ("counts", "new-counts", "figures"))
SHARED_MODELS = (
    *("topicmodels_lda_vem", "topicmodels_lda_gibbs", "topicmodels_ctm", "stm_prevalence"),
    *("stm_content", "keyatm_base", "seededlda_lda", "textminer_lda", "tidylda"),
)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).sample(frac=1, axis=1, random_state=0)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("corpus-*")), ids=lambda path: path.stem)
def test_corpora_keep_their_labels_and_stay_sparse(path):
    found = read_counts(path)
    assert found.sparse.to_dense().equals(COUNTS)
    assert found.sparse.density == approx((COUNTS > 0).to_numpy().mean())


def test_stms_list_keeps_documents_of_one_name():
    expected = COUNTS.drop("text8")
    assert read_counts(FOLDER / "stm-list.rds").sparse.to_dense()[COUNTS.columns].equals(expected)
    twins = read_counts(FOLDER / "stm-same-names.rds")
    assert twins.index.tolist() == ["text1", "text1", *expected.index[2:]]
    assert tmr2.score(read_r_model(FOLDER / "LDA_VEM.rds"), twins) == approx(FIGURES["r2"].iloc[0])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("symmetric", [[1, 2, 0], [2, 0, 3], [0, 3, 4]]),
        ("pattern", [[1, 1, 0], [1, 0, 1], [0, 1, 1]]),
        ("unit-triangle", [[1, 2, 0], [0, 1, 3], [0, 0, 1]]),
        ("missing", [[1, 2], [np.nan, 3]]),
    ],
)
def test_entries_that_are_not_stored(name, expected):
    np.testing.assert_equal(read_counts(FOLDER / f"{name}.rds").toarray(), expected)


def test_strings_in_latin_1_and_a_matrix_as_theta():
    assert read_counts(FOLDER / "latin1.rds").columns.tolist() == ["zèbre", "été"]
    assert read_counts(FOLDER / "unmarked.rds", encoding="cp1252").columns[0] == "zèbre"
    assert tmr2.io.read_theta(FOLDER / "corpus-matrix.rds").equals(COUNTS.astype(float))


@pytest.mark.parametrize("name", FIGURES.index)
@pytest.mark.parametrize("corpus", ["corpus-dfm", "corpus-tdm", "stm-list"])
def test_rs_own_figure_in_any_order(name, corpus):
    model, counts = read_r_model(FOLDER / f"{name}.rds"), read_counts(FOLDER / f"{corpus}.rds")
    for given in (counts, shuffled(counts), shuffled(counts).rename_axis("doc_id").reset_index()):
        found = tmr2.score(model, given, drop_empty=True)
        assert (found, found.kind) == (approx(FIGURES.loc[name, "r2"], abs=1e-12), "stored")


def test_names_pair_a_part_of_the_training_documents_but_not_their_namesakes():
    model, part = read_r_model(FOLDER / "LDA_Gibbs.rds"), COUNTS.iloc[40:10:-1]
    predicted = (
        table("LDA_Gibbs-theta").loc[part.index].to_numpy() @ table("LDA_Gibbs-phi").to_numpy()
    )
    assert tmr2.score(model, part) == approx(formulas.r2(part.to_numpy(), predicted), abs=1e-12)
    assert tmr2.score(model, NEW_COUNTS).kind == "inferred"
    with pytest.raises(tmr2.InputError, match="training documents"):
        tmr2.predictive_score(model, part)
    with noted.warns("other-documents"):
        assert tmr2.score(model, COUNTS.to_numpy()[::-1]).kind == "inferred"


def test_topics_are_numbered_as_in_r():
    found = tmr2.diagnose(read_r_model(FOLDER / "LDA_VEM.rds"), COUNTS)
    assert found.topics.index.tolist() == [1, 2, 3]
    assert "LDA_VEM of R's topicmodels" in found.methods()


def test_workspaces():
    one, two = FOLDER / "one-of-each.RData", FOLDER / "two-of-each.RData"
    found = tmr2.score(read_r_model(one), read_counts(one), drop_empty=True)
    assert found == approx(FIGURES.loc["LDA_VEM", "r2"], abs=1e-12)
    model, counts = read_r_model(two, name="gibbs"), read_counts(two, name="dtm")
    assert tmr2.score(model, counts, drop_empty=True) == approx(FIGURES.loc["LDA_Gibbs", "r2"])


@pytest.mark.parametrize(
    ("read", "file", "name", "message"),
    [
        (read_r_model, "two-of-each.RData", None, "more than one topic model: vem, gibbs.*name="),
        (read_counts, "two-of-each.RData", None, "more than one corpus: dfm, dtm"),
        (read_counts, "one-of-each.RData", "x", "no object named 'x', only.*'vem'"),
        (read_counts, "one-of-each.RData", "k", "holds a plain value"),
        (read_counts, "corpus-dfm.rds", "dfm", "has no name"),
        (read_counts, "counts.csv", "dfm", "is not an R or Parquet file"),
        (read_counts, "LDA_VEM.rds", None, "class 'LDA_VEM'.*read_r_model"),
        (read_r_model, "corpus-dfm.rds", None, "class 'dfm'.*read_counts"),
        (read_r_model, "counts.csv", None, "not written by R"),
        (read_counts, "unmarked.rds", None, "not in utf-8.*encoding="),
        (read_counts, "ids-from-0.rds", None, "counts its terms from 0"),
        (read_counts, "zstd.rds", None, "zstd"),
        *((read_counts, path.name, None, "holds weights") for path in FOLDER.glob("weighted-*")),
    ],
)
def test_refusals(read, file, name, message):
    with pytest.raises(tmr2.InputError, match=f"{file}: .*{message}"):
        read(FOLDER / file, name=name)


# What a changed count, share or term can rightly be warned of.
EFFECTS_OF_DAMAGE = *poor_fit.CODES, "fractional-counts", "other-documents"


@pytest.mark.parametrize("name", ["LDA_VEM", "corpus-dfm", "corpus-tdm", "stm-list"])
def test_damaged_files(name, tmp_path):
    packed, path = (FOLDER / f"{name}.rds").read_bytes(), tmp_path / "damaged.rds"
    content, rng = gzip.decompress(packed), np.random.default_rng(0)
    read = read_r_model if name == "LDA_VEM" else read_counts
    for whole in (packed, content):
        for end in (*rng.integers(20, len(whole), 40), len(whole) - 1):
            path.write_bytes(whole[:end])
            with pytest.raises(tmr2.InputError, match=r"damaged\.rds: is (a )?(truncated|damaged)"):
                read(path)

    # Nothing can tell a changed count in a file without a checksum, but no other error may escape.
    model, n_refused = read_r_model(FOLDER / "LDA_VEM.rds"), 0
    for at in rng.integers(0, len(content), 150):
        path.write_bytes(content[:at] + rng.bytes(1) + content[at + 1 :])
        try:
            with warnings.catch_warnings():
                noted.ignore(*EFFECTS_OF_DAMAGE)
                tmr2.score(*((read(path), COUNTS) if name == "LDA_VEM" else (model, read(path))))
        except tmr2.InputError:
            n_refused += 1
    assert n_refused > 20


VEM = approx(FIGURES.loc["LDA_VEM", "r2"], abs=1e-12)


@pytest.mark.parametrize(
    "name", ["baggage.rds", "baggage-ascii.rds", "bundle.rds", "clutter.RData"]
)
def test_whatever_else_the_file_holds_is_passed_over(name):
    assert tmr2.score(read_r_model(FOLDER / name), COUNTS, drop_empty=True) == VEM


@pytest.mark.parametrize(
    "name", ["bundle.rds", "clutter.RData", "loose-stm.RData", "long-counts.rds"]
)
def test_the_corpus_of_a_bundle(name):
    found = read_counts(FOLDER / name).sparse.to_dense()
    assert found[COUNTS.columns].equals(COUNTS.drop("text8"))


def test_a_list_with_raw_bytes():
    assert (
        read_counts(FOLDER / "raw.rds").to_numpy().tolist() == COUNTS.iloc[:2, :2].values.tolist()
    )


def test_three_matrices_in_one_list():
    assert tmr2.score(tmr2.io.read_fit(*[FOLDER / "matrices.rds"] * 3)) == VEM
    terms = tmr2.io.read_theta(FOLDER / "matrices.rds", name="terms")
    assert terms.to_numpy() == approx(table("LDA_VEM-phi").to_numpy())


@pytest.mark.parametrize("suffix", ["csv", "rds"])
def test_the_long_tables_of_tidytext(suffix):
    files = (FOLDER / f"long-{name}.{suffix}" for name in ("counts", "gamma", "beta"))
    assert tmr2.score(tmr2.io.read_fit(*files)) == VEM


def test_a_data_frame_of_tokens_with_ids():
    files = FOLDER / "documents.rds", FOLDER / "long-gamma.csv", FOLDER / "long-beta.csv"
    assert tmr2.score(tmr2.io.read_fit(*files, text_column="tokens")) == VEM


def test_a_list_of_fits(capsys):
    path, names = FOLDER / "fits.rds", ["named$vem", "named$gibbs", "table$model[[1]]"]
    models = read_r_models(path)
    assert list(models) == names
    expected = FIGURES.loc[["LDA_VEM", "LDA_Gibbs", "LDA_VEM"], "r2"].tolist()
    assert tmr2.compare(models, COUNTS, drop_empty=True)["r2"].tolist() == approx(expected)
    for name in ("vem", "named$vem", "table$model[[1]]", 1):
        assert tmr2.score(read_r_model(path, name=name), COUNTS, drop_empty=True) == VEM
    with pytest.raises(tmr2.InputError, match=r"more than one topic model: named\$vem, named"):
        read_r_model(path)

    corpus = [str(FOLDER / "counts.csv"), "--drop-empty", "--json"]
    assert main(["compare", str(path), "--corpus", *corpus]) == 0
    rows = json.loads(capsys.readouterr().out)["models"]
    assert {row["model"]: row["r2"] for row in rows} == approx(
        {f"{path}:{name}": r2 for name, r2 in zip(names, expected, strict=True)}
    )
    assert main(["score", str(path), *corpus, "--name", "gibbs"]) == 0
    assert json.loads(capsys.readouterr().out)["r2"] == approx(expected[1])


@pytest.mark.slow
def test_any_cut_or_changed_byte_in_code_and_environments_is_an_input_error(tmp_path):
    content, path = gzip.decompress((FOLDER / "baggage.rds").read_bytes()), tmp_path / "cut.rds"
    rng, n_refused = np.random.default_rng(0), 0
    for at in rng.integers(20, len(content), 100):
        path.write_bytes(content[:at])
        with pytest.raises(tmr2.InputError, match="is truncated"):
            read_r_model(path)
        path.write_bytes(content[:at] + rng.bytes(1) + content[at + 1 :])
        try:
            read_r_model(path)
        except tmr2.InputError:
            n_refused += 1
    assert n_refused > 10


def test_the_command_line(capsys, tmp_path):
    def run(*arguments):
        assert main(list(map(str, arguments))) == 0
        return capsys.readouterr().out

    vem, gibbs, workspace = (
        FOLDER / n for n in ("LDA_VEM.rds", "LDA_Gibbs.rds", "one-of-each.RData")
    )
    for files in ((vem, FOLDER / "corpus-dtm.rds"), (workspace, workspace)):
        found = json.loads(run("score", "--json", "--drop-empty", *files))
        assert found["r2"] == approx(FIGURES.loc["LDA_VEM", "r2"], abs=1e-12)
    ranked = run("compare", vem, gibbs, "--predictive", "--corpus", FOLDER / "new-counts.csv")
    assert f"{tmr2.predictive_score(read_r_model(gibbs), NEW_COUNTS):.3f}" in ranked
    run("report", vem, FOLDER / "corpus-dfm.rds", "-o", tmp_path / "report.html")
    assert "日本" in (tmp_path / "report.html").read_text("utf-8")


@pytest.fixture
def case(shared, request):
    expected = json.loads((shared / "r" / "expected.json").read_text())[f"{request.param}.rds"]
    model = read_r_model(shared / "r" / f"{request.param}.rds")
    return model, read_counts(shared / "r" / expected["corpus"]), expected


@pytest.fixture(scope="module")
def corpora(shared):
    paths = set((shared / "r").glob("corpus_*")) - set((shared / "r").glob("*tfidf*"))
    return list(map(read_counts, paths))


@pytest.mark.parametrize("case", SHARED_MODELS, indirect=True)
def test_every_package_gives_rs_figure_on_every_corpus(case, corpora):
    model, counts, expected = case
    for corpus in corpora:
        assert tmr2.score(model, corpus) == approx(expected["r2"], abs=1e-10)
    found = tmr2.diagnose(model, counts)
    assert found.score == approx(expected["r2"], abs=1e-10)
    assert found.documents.index.equals(counts.index)
    assert tmr2.score(tmr2.extract(model, counts)) == approx(expected["r2"], abs=1e-10)


@pytest.mark.parametrize(
    ("case", "has_content"), [(n, n == "stm_content") for n in SHARED_MODELS], indirect=["case"]
)
def test_reordered_documents_are_paired_by_name_or_noticed(case, has_content):
    model, counts, expected = case
    if "stm" in expected["package"] or "keyATM" in expected["package"]:  # which keep no names
        options = {"content": ["home"] * 300} if has_content else {}
        with noted.warns("other-documents"):
            assert tmr2.score(model, shuffled(counts), **options).kind == "inferred"
    else:
        assert tmr2.score(model, shuffled(counts)) == approx(expected["r2"], abs=1e-10)


@pytest.mark.parametrize("case", ["textminer_lda", "seededlda_lda"], indirect=True)
def test_models_that_hold_their_corpus(case):
    model, _, expected = case
    found = tmr2.diagnose(model)
    assert found.score == approx(expected["r2"], abs=1e-10)
    if coherence := expected.get("own_coherence"):
        assert found.topics["coherence"].tolist() == approx(coherence, abs=1e-10)


@pytest.mark.parametrize("case", ["keyatm_base"], indirect=True)
def test_keyatms_alpha_is_the_one_that_gave_its_theta(case):
    fit = tmr2.extract(*case[:2])
    tokens = fit.theta * (fit.counts.sum(axis=1)[:, None] + fit.alpha.sum()) - fit.alpha
    assert tokens == approx(tokens.round(), abs=1e-9)
    assert tmr2.diagnose(fit).topics["label"].tolist()[:2] == ["1_mideast", "2_fire"]


@pytest.mark.parametrize("case", ["stm_content"], indirect=True)
def test_stms_content_for_other_documents(case):
    model, counts, expected = case
    with pytest.raises(tmr2.InputError, match="pass content="):
        tmr2.score(model, counts.iloc[:100])
    levels = tmr2.diagnose(model, counts).documents["top_topic"].str.extract(r"\((.*)\)")[0]
    assert set(levels) == {"abroad", "home"}
    assert tmr2.score(model, counts, content=levels) == approx(expected["r2"], abs=1e-10)
    inferred = tmr2.score(model, counts, content=levels, documents="new")
    assert inferred == approx(expected["r2"], abs=0.01)
    with noted.warns("poor-fit", finding="below baseline"):
        tmr2.score(
            model, counts, content=np.where(levels == "home", "abroad", "home"), documents="new"
        )


def test_lsa_and_weighted_corpora_are_refused(shared):
    with pytest.raises(tmr2.UnsupportedModelError, match="LSA"):
        read_r_model(shared / "r" / "textminer_lsa.rds")
    for name in ("dfm", "DocumentTermMatrix"):
        with pytest.raises(tmr2.InputError, match="holds weights"):
            read_counts(shared / "r" / f"corpus_{name}_tfidf.rds")


def test_numbers_that_r_has_not_yet_spelt_out():
    """r/make-compact.R wrote the files of this test and the next two."""
    found = read_counts(FOLDER / "deferred-ids.rds")
    assert (list(found.index), list(found)) == (["101", "102", "103", "104"], ["bat", "vote"])
    with reading(File(FOLDER / "deferred-numbers.rds")) as root:
        spelt = [text for vector in root.elements() for text in vector.strings()]
    assert spelt == (FOLDER / "deferred-numbers.txt").read_text().split()


def test_integer_row_names_are_labels_as_in_the_csv_file():
    found, expected = (read_counts(FOLDER / f"integer-row-names.{end}") for end in ("rds", "csv"))
    assert list(found.index) == list(expected.index) == ["102", "101", "104", "100000"]
    assert np.array_equal(found, expected)


def test_columns_that_arrow_has_read():
    found = read_counts(FOLDER / "arrow-counts.rds")
    assert found.T.to_dict("list") == {"a": [9, 0], "b": [0, 7], "c": [1, 1], "d": [0, 9]}
    frame = read_frame(File(FOLDER / "arrow-columns.rds"), "text").fillna("")
    assert frame[["text", "desk"]].to_numpy().T.tolist() == [
        ["bat bat", "vote", "café", ""],
        [*"xyxy"],
    ]
