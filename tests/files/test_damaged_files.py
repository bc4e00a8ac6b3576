"""Seeded damage to valid files: each reader gives a result or the library's own error."""

import contextlib
import gzip
import io

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse

import reference
import tmr2

COUNTS, THETA, _ = reference.random_arrays(n_documents=4, n_terms=6, n_topics=3)
PIECES = [b"-", b"9" * 12, b"9" * 30, b"1e400", b"nan", b"\n", b"\r", b"\t", b" ", b",", b";", b":"]
PIECES += [b'"', b"\0", b"\xff", b"#", b"%", b".", b"0", "²".encode(), "\u2028".encode()]


def saved(write, *arguments, **options):
    stream = io.BytesIO()
    write(stream, *arguments, **options)
    return stream.getvalue()


SAMPLES = {
    "mtx": saved(scipy.io.mmwrite, sparse.coo_array(COUNTS)),
    "dense mtx": saved(scipy.io.mmwrite, THETA),
    "symmetric mtx": saved(scipy.io.mmwrite, THETA @ THETA.T, symmetry="symmetric"),
    "npy": saved(np.save, THETA),
    "npz": saved(sparse.save_npz, sparse.csc_array(COUNTS), compressed=False),
    "csv": pd.DataFrame(THETA.round(3)).to_csv().encode(),
    "bare csv": pd.DataFrame(COUNTS).to_csv(sep=";", header=False, index=False).encode(),
    "gzip": gzip.compress(b"1,2\n3,4\n", mtime=0),
    "ldac": b"2 0:1 3:2\n0\n1 2:5\n",
    "uci": b"2\n3\n2\n1 1 4\n2 3 1\n",
    "state": b"#doc source pos typeindex type topic\n#alpha : 1 1 \n#beta : 0.5\n"
    b"0 f 0 0 a 0\n0 f 1 1 b 1\n2 g 0 0 a 1\n",
    "doc-topics": b"#doc name topic proportion\n0\ta\t1\t0.9\t0\t0.1\t\n1\tb\t0\t1.0\t\n",
    "weights": b"0\ta\t1.5\n0\tb\t0.5\n1\ta\t0.5\n1\tb\t2.5\n",
    "word-topics": b"0 a 1:3 0:1\n1 b 0:2\n",
}


def damage(content, rng):
    for _ in range(rng.integers(1, 3)):
        at, piece = rng.integers(len(content) + 1), PIECES[rng.integers(len(PIECES))]
        content = [
            content[:at],
            content[:at] + piece + content[at:],
            content[:at] + piece + content[at + len(piece) :],
            content[:at] + content[at + rng.integers(1, 9) :],
        ][rng.integers(4)]
    return content


@pytest.mark.filterwarnings("ignore::tmr2.ScoreWarning")
@pytest.mark.parametrize("sample", SAMPLES)
def test_damaged_files(tmp_path, sample):
    readers = [
        tmr2.io.read_counts,
        tmr2.io.read_theta,
        lambda path: tmr2.io.read_phi(path, beta=0.1),
        tmr2.io.read_vocabulary,
        lambda path: tmr2.score(tmr2.io.read_mallet_state(path)),
        lambda path: tmr2.score(tmr2.io.read_fit(path, path, path, normalize="rows")),
    ]
    rng, path, n_read = np.random.default_rng(0), tmp_path / "file", 0
    for _ in range(300):
        path.write_bytes(damage(SAMPLES[sample], rng))
        for read in readers:
            with contextlib.suppress(tmr2.InputError):
                read(path)
                n_read += 1
    assert 0 < n_read < 300 * len(readers)
