import gzip
import io
import pickle

import numpy as np
import pytest
import scipy.io
from gensim import corpora
from pytest import approx
from scipy import sparse

import formulas
import tmr2

COUNTS, THETA, PHI = formulas.random_arrays(n_documents=12, n_terms=20)
COUNTS[[0, 11]] = 0
COUNTS[:, -1] = 0
BAGS, TERMS = formulas.bags(COUNTS), {at: f"w{at}" for at in range(20)}
WRITERS = {
    "sparse.mtx": lambda path: scipy.io.mmwrite(path, sparse.coo_array(COUNTS)),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, COUNTS),
    "gensim.mm": lambda path: corpora.MmCorpus.serialize(str(path), BAGS, TERMS),
    "counts.npy": lambda path: np.save(path, COUNTS),
    "sparse.npz": lambda path: sparse.save_npz(path, sparse.csc_array(COUNTS)),
    "dense.npz": lambda path: np.savez_compressed(path, counts=COUNTS),
    "counts.dat": lambda path: corpora.BleiCorpus.serialize(str(path), BAGS, TERMS),
    "docword.txt": lambda path: corpora.UciCorpus.serialize(str(path), BAGS, TERMS),
    "counts.txt": lambda path: np.savetxt(path, COUNTS),
}
BANNER = "%%MatrixMarket matrix coordinate integer general\n"
STATE = "#doc source pos typeindex type topic\n#alpha : 1 1 \n#beta : 0.5\n"


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_counts_in_every_format(tmp_path, name, zipped):
    path = tmp_path / name
    WRITERS[name](path)
    if zipped:
        path.write_bytes(gzip.compress(path.read_bytes()))
    np.save(tmp_path / "theta.npy", THETA)
    scipy.io.mmwrite(tmp_path / "phi.mtx", PHI)
    fit = tmr2.io.read_fit(path, tmp_path / "theta.npy", tmp_path / "phi.mtx")
    np.testing.assert_array_equal(fit.counts.toarray(), COUNTS)
    assert tmr2.score(fit) == approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)


@pytest.mark.parametrize("name", WRITERS)
def test_a_truncated_file_is_refused(tmp_path, name):
    path = tmp_path / name
    WRITERS[name](path)
    content = path.read_bytes()
    path.write_bytes(content[: content.rindex(b" ", 0, len(content) * 2 // 3)])
    with pytest.raises(tmr2.InputError, match="truncated"):
        tmr2.io.read_counts(path)


def npy_header(shape):
    stream = io.BytesIO()
    header = {"descr": "<f8", "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BANNER + "3 3 99999999999\n1 1 1\n", "truncated"),
        (BANNER + "99999999999 3 1\n1 1 1\n", "absurd"),
        (BANNER + "3 3 1\n4 1 1\n", "out of bounds"),
        (BANNER + "3 3 1\n1 1 2,5\n", "line 3: ','"),
        (BANNER + "3 3 1\n1 1 2 5\n", "line 3: .*'1 1 2 5' is not one entry"),
        (BANNER + "3 3 1\n1 1 2.5.1\n", "line 3: .*not one entry"),
        ("%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", "truncated: it has 2 values"),
        (BANNER.replace("coordinate", "array") + "900000 900000\n1\n", "truncated"),
        ("99999999999\n3\n1\n1 1 1\n", "absurd"),
        ("3\n3\n99999999999\n1 1 1\n", "truncated"),
        ("3\n3\n1\n0 1 1\n", "count from 1"),
        ("1 99999999999:1\n", "absurd"),
        (npy_header((10**6, 10**6)), "truncated"),
        (STATE + "99999999999 NA 0 0 a 0\n", "absurd"),
        (STATE + "0 NA 0 0 a 0\n0 NA 2 0 a 0\n", "line 5: .*missing"),
        (STATE + "0 NA 0 0 a 2\n", "line 4: .*out of range"),
    ],
)
def test_absurd_or_damaged_files(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(tmr2.InputError, match=message):
        tmr2.io.read_counts(tmp_path / "file")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("coordinate pattern general\n% made by hand\n\n1 2 1\n 1\t2 \n\n", [[0, 1]]),
        ("coordinate real general\n1 3 3\n1 1 2.\n1 2 .5\n1 3 1E+1\n", [[2, 0.5, 10]]),
        ("coordinate real general\n1 3 2\n1.0 1e+00 +2\n% more\n1 3 1e-400 ", [[2, 0, 0]]),
        ("coordinate real general\n1 2 1\n1 2 3 ", [[0, 3]]),
        ("coordinate real symmetric\n2 2 2\n1 1 1\n2 1 3\n", [[1, 3], [3, 0]]),
        ("array real general\n0 3\n", []),
        ("array real symmetric\n2 2\n1\n2\n3\n", [[1, 2], [2, 3]]),
        ("array real skew-symmetric\n2 2\n1\n", [[0, -1], [1, 0]]),
    ],
)
def test_rarer_forms_of_matrix_market(tmp_path, content, expected):
    (tmp_path / "file").write_text(f"%%MatrixMarket matrix {content}")
    assert tmr2.io.read_theta(tmp_path / "file").tolist() == expected


def test_a_fraction_under_an_integer_banner_is_not_cut_off(tmp_path):
    (tmp_path / "file").write_text(BANNER + "1 1 1\n1 1 2.5")
    assert tmr2.io.read_counts(tmp_path / "file").toarray() == 2.5


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a file was unpickled",)


@pytest.mark.parametrize("reader", ["read_counts", "read_theta", "read_phi"])
def test_nothing_is_unpickled(tmp_path, reader):
    np.save(tmp_path / "a.npy", np.array([[Trap()]]))
    np.savez(tmp_path / "b.npz", np.array([[Trap()]]))
    (tmp_path / "c.npy").write_bytes(pickle.dumps(Trap()))
    for path in tmp_path.iterdir():
        with pytest.raises(tmr2.InputError, match=r"[pP]ickle"):
            getattr(tmr2.io, reader)(path)


def test_vocabulary(tmp_path):
    (tmp_path / "terms").write_bytes("\ufeffNA \r\nnew york\r\n \r\n".encode())
    assert tmr2.io.read_vocabulary(tmp_path / "terms") == ["NA", "new york"]
    (tmp_path / "terms").write_text("a\n\nb\n")
    with pytest.raises(tmr2.InputError, match="line 2: is blank"):
        tmr2.io.read_vocabulary(tmp_path / "terms")
