"""Packed files, and the limit on what they unpack to."""

import bz2
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import tmr2

TABLE = b"a,b\n" + b"1,0\n0,2\n" * 20_000


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", content)
    return stream.getvalue()


PACKERS = {"gzip": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": zipped}


@pytest.mark.parametrize("name", PACKERS)
def test_whole_and_cut(tmp_path, name):
    (path := tmp_path / "file").write_bytes(PACKERS[name](TABLE))
    assert tmr2.io.read_counts(path).sum().tolist() == [20_000, 40_000]
    path.write_bytes(PACKERS[name](TABLE)[:-12])
    with pytest.raises(tmr2.InputError, match=f"truncated or damaged {name}"):
        tmr2.io.read_counts(path)


@pytest.mark.parametrize("name", [*PACKERS, "npz", "xlsx", "parquet"])
def test_the_limit_and_the_way_to_raise_it(tmp_path, monkeypatch, name):
    path, ones = tmp_path / f"file.{name}", pd.DataFrame(np.ones((1000, 20))).add_prefix("w")
    writers = {
        "npz": lambda: np.savez_compressed(path, ones),
        "xlsx": lambda: ones.to_excel(path, index=False),
        "parquet": lambda: ones.to_parquet(path),
    }
    writers.get(name, lambda: path.write_bytes(PACKERS[name](TABLE)))()
    monkeypatch.setenv("TMR2_MAX_UNPACKED_GB", "0.0001")
    with pytest.raises(tmr2.InputError, match=r"limit of 0\.0001 GB.*TMR2_MAX_UNPACKED_GB"):
        tmr2.io.read_counts(path)
    monkeypatch.setenv("TMR2_MAX_UNPACKED_GB", "0.01")
    assert tmr2.io.read_counts(path).shape in [(40_000, 2), (1000, 20)]
    monkeypatch.setenv("TMR2_MAX_UNPACKED_GB", "lots")
    with pytest.raises(tmr2.InputError, match="number of gigabytes"):
        tmr2.io.read_counts(path)


CAPPED = """
import resource, sys, tmr2.io
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, [used + 1_500_000_000] * 2)
tmr2.io.read_counts(sys.argv[1])
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize(
    ("unit", "n_pieces"), [(b"0,0\n", 3000), (b"0\n", 100), (b"0,", 100), (b"1 0:1\n", 100)]
)
def test_what_cannot_fit_is_refused_before_it_is_parsed(tmp_path, unit, n_pieces):
    piece = gzip.compress(unit * (1_000_000 // len(unit)))
    (tmp_path / "file").write_bytes(piece * n_pieces)
    command = [sys.executable, "-c", CAPPED, tmp_path / "file"]
    last_line = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()[-1]
    assert "InputError" in last_line
    assert "of memory" in last_line
