"""From bytes to text, in every reader and on the command line."""

import gzip
import json

import numpy as np
import pytest
from gensim.models import LdaModel

import noted
import tmr2
from tmr2._cli import main

STATE = "#doc source pos typeindex type topic\n#alpha : 1 1 \n#beta : 0.5\n"
STATE += "0 f 0 0 {0} 0\n0 f 1 0 {0} 0\n1 g 0 1 b 1\n"
TABLE = "{0},b\n1,0\n0,1\n"
# The content of a file with a term in it, and how to read that term back.
READERS = {
    "counts": (TABLE, lambda path, **given: tmr2.io.read_counts(path, **given).columns[0]),
    "theta": (TABLE, lambda path, **given: tmr2.io.read_theta(path, **given).columns[0]),
    "phi": (TABLE, lambda path, **given: tmr2.io.read_phi(path, **given).columns[0]),
    "vocabulary": ("{0}\nb\n", lambda path, **given: tmr2.io.read_vocabulary(path, **given)[0]),
    "state": (STATE, lambda path, **given: tmr2.io.read_mallet_state(path, **given).vocabulary[0]),
    "fit": (STATE, lambda path, **given: tmr2.io.read_fit(*[path] * 3, **given).vocabulary[0]),
}


@pytest.fixture(params=READERS)
def read(request, tmp_path):
    def read(term, saved_as, start="", **given):
        content, reader = READERS[request.param]
        (tmp_path / "file").write_bytes(
            gzip.compress((start + content.format(term)).encode(saved_as))
        )
        return reader(tmp_path / "file", **given)

    return read


@pytest.mark.parametrize("saved_as", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"])
def test_unicode_needs_no_word(read, saved_as):
    assert read("кот", saved_as, start="\ufeff") == "кот"
    assert read("кот", saved_as, start="\ufeff", encoding=saved_as) == "кот"
    assert read("кот", "utf-8") == "кот"


def test_windows_1252_reads_with_a_warning(read):
    with noted.warns("guessed-encoding", encoding="windows-1252"):
        assert read("café’s", "cp1252") == "café’s"


@pytest.mark.parametrize(
    ("term", "encoding"),
    [("café", "cp1252"), ("кот", "cp1251"), ("猫", "shift_jis"), ("кот", "utf-16-le")],
)
def test_a_named_encoding_is_used_in_silence(read, term, encoding):
    assert read(term, encoding, encoding=encoding) == term


def test_what_cannot_be_decoded_is_refused(read):
    with pytest.raises(tmr2.InputError, match="UTF-16 without a byte-order mark"):
        read("cat", "utf-16-le")
    with pytest.raises(tmr2.InputError, match="not in the encoding utf-8"):
        read("café", "cp1252", encoding="utf-8")
    for encoding in ("klingon", "base64", "", 8):
        with pytest.raises(tmr2.InputError, match="encoding must be the name of an encoding"):
            read("cat", "utf-8", encoding=encoding)


def test_a_guess_stays_in_the_notes_of_a_score(tmp_path):
    (tmp_path / "state").write_text(STATE.format("café"), encoding="cp1252")
    with noted.warns("guessed-encoding") as caught:
        fit = tmr2.io.read_mallet_state(tmp_path / "state")
    assert caught == [tmr2.score(fit).notes[0]]


@pytest.mark.parametrize(
    "inputs",
    [
        "state",
        "--counts state --theta state --phi state",
        "lda tokens.txt",
        "lda counts.npy --vocabulary terms.txt",
    ],
)
def test_the_command_line(tmp_path, monkeypatch, capsys, inputs):
    monkeypatch.chdir(tmp_path)
    LdaModel([[(0, 9)], [(1, 9)]], 2, {0: "кот", 1: "b"}, passes=9, random_state=0).save("lda")
    np.save("counts.npy", [[2, 0], [0, 1]])
    texts = {"state": STATE.format("кот"), "tokens.txt": "кот кот\nb\n", "terms.txt": "кот\nb\n"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="cp1251")

    assert main(["score", *inputs.split(), "--json", "--encoding", "cp1251"]) == 0
    output, errors = capsys.readouterr()
    assert (json.loads(output)["n_tokens"], errors) == (3, "")
    main(["score", *inputs.split()])
    assert capsys.readouterr().err.count("is not in a Unicode encoding") == 1
