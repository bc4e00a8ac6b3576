"""Seeded damage to valid files: a reader refuses the file, or gives just what it now says."""

import contextlib
import csv
import gzip
import io
import math

import numpy as np
import pandas as pd
import pytest
import scipy.io
from pytest import approx
from scipy import sparse

import by_hand
import formulas
import noted
import poor_fit
import tmr2

COUNTS, THETA, _ = formulas.random_arrays(n_documents=4, n_terms=6, n_topics=3)
PIECES = [b"-", b"9" * 12, b"9" * 30, b"1e400", b"nan", b"\n", b"\r", b"\t", b" ", b",", b";", b":"]
PIECES += [b'"', b"\0", b"\xff", b"#", b"%", b".", b"0", "²".encode(), "\u2028".encode()]

# Damage can make a file look like one in an older encoding, or with blank cells.


@pytest.fixture(autouse=True)
def damage_may_look_like_another_encoding_or_like_blanks():
    with noted.ignoring("guessed-encoding", "blank-lines", "blank-cells"):
        yield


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


def as_text(reader):
    return lambda content: reader(content.decode("utf-8" if is_utf8(content) else "cp1252"))


def is_utf8(content):
    return content.decode("utf-8", "ignore").encode() == content


def read_phi(path):
    return tmr2.io.read_phi(path, beta=0.1)


# The library's reader of each sample, and an independent one.
READERS = {
    "mtx": (tmr2.io.read_counts, as_text(by_hand.matrix_market)),
    "dense mtx": (tmr2.io.read_theta, as_text(by_hand.matrix_market)),
    "symmetric mtx": (tmr2.io.read_theta, as_text(by_hand.matrix_market)),
    "npy": (tmr2.io.read_theta, lambda content: np.load(io.BytesIO(content))),
    "npz": (tmr2.io.read_counts, lambda content: COUNTS),  # which has checksums, as gzip has
    "gzip": (tmr2.io.read_counts, lambda content: [[1, 2], [3, 4]]),
    "csv": (tmr2.io.read_theta, None),
    "bare csv": (tmr2.io.read_counts, None),
    "ldac": (tmr2.io.read_counts, as_text(by_hand.ldac)),
    "uci": (tmr2.io.read_counts, as_text(by_hand.uci)),
    "state": (tmr2.io.read_counts, as_text(by_hand.state)),
    "doc-topics": (tmr2.io.read_theta, as_text(by_hand.doc_topics)),
    "weights": (read_phi, as_text(by_hand.weights)),
    "word-topics": (read_phi, as_text(by_hand.word_topics)),
}


def meanings(content, reader):
    """In its own format, and as a table, which damage can make of any text."""
    with contextlib.suppress(Exception):
        yield np.asarray(reader(content))
    with contextlib.suppress(UnicodeDecodeError, csv.Error):
        yield from as_text(by_hand.tables)(content)


def is_same(found, meant):
    return found.shape == meant.shape and np.allclose(found, meant, 1e-12, 0, equal_nan=True)


@pytest.mark.parametrize("sample", ["csv", "bare csv"])
def test_a_table_that_lost_a_row_or_a_column_would_be_noticed(sample):
    table = THETA.round(3) if sample == "csv" else COUNTS
    allowed = list(meanings(SAMPLES[sample], None))
    assert any(is_same(table, meant) for meant in allowed)
    for part in (table[1:], table[:-1], table[:, 1:], table[:, :-1]):
        assert not any(is_same(part, meant) for meant in allowed)


@pytest.mark.parametrize("sample", SAMPLES)
def test_what_is_read_is_what_the_file_says(tmp_path, sample):
    (read, independent), rng, path = READERS[sample], np.random.default_rng(0), tmp_path / "file"
    misread = []
    for content in [SAMPLES[sample], *(damage(SAMPLES[sample], rng) for _ in range(300))]:
        path.write_bytes(content)
        try:
            found = read(path)
        except tmr2.InputError:
            assert content != SAMPLES[sample]
            continue
        found = formulas.dense(found)
        if not any(is_same(found, meant) for meant in meanings(content, independent)):
            misread.append(content)
    assert not misread, misread[:12]


def dense_r2(fit):
    counts, theta, phi = map(formulas.dense, (fit.counts, fit.theta, fit.phi))
    if not formulas.squared_spread(counts).any():
        return math.nan
    return formulas.r2(counts, formulas.rows_to_one(theta) @ formulas.rows_to_one(phi))


@pytest.mark.slow
@noted.ignoring("fractional-counts")  # a Θ serves as counts
@pytest.mark.parametrize("sample", SAMPLES)
def test_any_reader_refuses_by_the_librarys_error_with_the_files_name(tmp_path, sample):
    readers = [
        tmr2.io.read_counts,
        tmr2.io.read_theta,
        read_phi,
        tmr2.io.read_vocabulary,
        tmr2.io.read_mallet_state,
    ]
    scorers = [
        tmr2.io.read_mallet_state,
        lambda path: tmr2.io.read_fit(path, path, path, normalize="rows"),
    ]
    rng, path, messages = np.random.default_rng(0), tmp_path / "file", []
    for _ in range(300):
        path.write_bytes(damage(SAMPLES[sample], rng))
        for read in readers:
            try:
                read(path)
            except tmr2.InputError as error:
                messages.append(str(error))
        for read in scorers:
            with contextlib.suppress(tmr2.InputError):
                fit = read(path)
                assert poor_fit.score(fit) == approx(dense_r2(fit), nan_ok=True)
    assert messages
    assert [message for message in messages if not message.startswith(str(path))] == []


def test_a_parquet_label_that_is_no_utf_8(tmp_path):
    table = pd.DataFrame({"id": ["docA", "docB"], "cat": [3, 7], "dog": [2, 0]})
    table.to_parquet(path := tmp_path / "counts.parquet", compression=None)
    path.write_bytes(path.read_bytes().replace(b"docB", b"do\xe3B"))
    with pytest.raises(tmr2.InputError, match="not a valid Parquet file"):
        tmr2.io.read_counts(path)
