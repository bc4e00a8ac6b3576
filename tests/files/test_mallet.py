"""Files that MALLET wrote: a tiny model in the folder `mallet`, and a larger one if it is there.

MALLET 2.0.8 made the tiny one from `documents.txt`:

    mallet import-file --input documents.txt --output corpus --keep-sequence
        --line-regex '^([^\\t]*)\\t([^\\t]*)\\t(.*)$' --token-regex '[^,]+'
    mallet train-topics --input corpus --num-topics 3 --random-seed 1 --num-iterations 300
        --alpha 1.5 --beta 0.1 --optimize-interval 20, with each --output-... and ...-file option
    mallet infer-topics --inferencer inferencer --input corpus --random-seed 1

The pairs come from the same training with --doc-topics-threshold 1e-9.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import formulas
import tmr2
from tmr2._cli import main

TINY = Path(__file__).parent / "mallet"
STATE = "#doc source pos typeindex type topic\n#alpha : 1 1 \n#beta : 0.5\n"


def cells(name):
    lines = (TINY / name).read_text(encoding="utf-8").splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#doc")]


TERMS = [term for topic, term, _ in cells("topic-word-weights.txt") if topic == "0"]
COUNTS = formulas.count([text.split(",") for _, _, text in cells("documents.txt")], TERMS)


def dense_r2(doc_topics):
    theta = np.array([row[2:] for row in cells(doc_topics)], dtype=float)
    weights = np.array([row[2] for row in cells("topic-word-weights.txt")], dtype=float)
    predicted = formulas.probabilities(theta, weights.reshape(3, -1))
    return approx(formulas.r2(COUNTS, predicted), abs=1e-12)


def test_the_state_file_alone(capsys):
    fit = tmr2.io.read_mallet_state(TINY / "state.gz")
    assert fit.vocabulary == tuple(TERMS)
    assert {"new york", "café", "#night", "2020"} < set(TERMS)
    np.testing.assert_array_equal(fit.counts.toarray(), COUNTS)
    assert main(["score", "--json", str(TINY / "state.gz")]) == 0
    assert json.loads(capsys.readouterr().out)["r2"] == dense_r2("doc-topics.txt")


@pytest.mark.parametrize("phi", ["state.gz", "topic-word-weights.txt", "word-topic-counts.txt"])
@pytest.mark.parametrize(
    "theta", ["state.gz", "doc-topics.txt", "doc-topics-pairs.txt", "doc-topics-inferred.txt"]
)
def test_every_pair_of_files(theta, phi):
    fit = tmr2.io.read_fit(TINY / "state.gz", TINY / theta, TINY / phi)
    assert tmr2.score(fit) == dense_r2(theta if "inferred" in theta else "doc-topics.txt")


@pytest.mark.parametrize(
    ("theta", "phi", "expected"),
    [
        ("state.gz", "state.gz", 0.1449299969068728),
        ("doc-topics.txt", "topic-word-weights.txt.gz", 0.1449299969068728),
        ("doc-topics-sparse.txt", "topic-word-weights.txt.gz", 0.1449299969068728),
        ("doc-topics.txt", "word-topic-counts.txt", 0.1449299969068728),
        ("doc-topics-inferred.txt", "topic-word-weights.txt.gz", 0.14619494003430933),
    ],
)
def test_mallet_files(shared, theta, phi, expected):
    fit = tmr2.io.read_fit(*(shared / "mallet" / name for name in ("state.gz", theta, phi)))
    assert tmr2.score(fit) == approx(expected, abs=1e-12)


def test_mallet_escapes_nothing(shared):
    odd = tmr2.io.read_mallet_state(shared / "mallet" / "state-odd-terms.gz")
    assert odd.vocabulary[:6] == ("new york", "café", "#tag", "a\tb", " lead", "trail ")
    assert odd.vocabulary[-1] == "ls\u2028x"
    assert odd.counts.sum(axis=1).tolist() == [0, 7, 0, 7]
    spaces = tmr2.io.read_mallet_state(shared / "mallet" / "state-spaces-in-source.gz")
    assert spaces.counts.toarray().tolist() == [[2, 1, 1, 0], [0, 0, 1, 2]]


def test_mallet_state_with_priors_gaps_and_a_last_empty_document(tmp_path):
    (tmp_path / "state").write_text(STATE + "0 f 0 0 a 0\n0 f 1 0 a 0\n1 g 0 2 c 1\n")
    fit = tmr2.io.read_mallet_state(tmp_path / "state")
    assert fit.theta == approx(np.array([[3 / 4, 1 / 4], [1 / 3, 2 / 3]]))
    assert fit.phi == approx(np.array([[5 / 7, 1 / 7, 1 / 7], [1 / 5, 1 / 5, 3 / 5]]))
    (tmp_path / "topics").write_text("0\tf\t0.75\t0.25\n1\tg\t0.25\t0.75\n2\th\t0.5\t0.5\n")
    fit = tmr2.io.read_fit(tmp_path / "state", tmp_path / "topics", tmp_path / "state")
    assert fit.counts.toarray().tolist() == [[2, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_word_topic_counts_need_beta(tmp_path):
    (tmp_path / "counts").write_text("0 new york 1:3\n1 x:1 0:1\n")
    with pytest.raises(tmr2.InputError, match="beta"):
        tmr2.io.read_phi(tmp_path / "counts")
    phi = tmr2.io.read_phi(tmp_path / "counts", beta=1)
    assert phi.to_dict("list") == {"new york": [1 / 3, 4 / 5], "x:1": [2 / 3, 1 / 5]}


@pytest.mark.parametrize("name", ["doc-topics.txt", "doc-topics-pairs.txt"])
def test_older_versions_separate_by_spaces(tmp_path, name):
    rows = [" ".join([row[0], f"my file {row[0]}", *row[2:]]) for row in cells(name)]
    (tmp_path / "old").write_text("\n".join(["#doc source topic proportion ...", *rows]))
    np.testing.assert_array_equal(*map(tmr2.io.read_theta, (tmp_path / "old", TINY / name)))


def test_the_input_text_beside_theta_and_phi(tmp_path):
    """A label is no token even if it is a term, and MALLET's default tokens are in lower case."""
    counts, theta, phi = formulas.random_arrays(n_terms=4)
    terms = ["sport", "don't", "café", "news"]
    files = [tmp_path / name for name in ("text", "theta", "phi")]
    texts = (", a ".join(np.repeat(terms, row)).upper() for row in counts)
    shares = ("\t".join(map("{:.17f}".format, row)) for row in theta)
    lines = (
        (f"n{at} sport {text}!\n" for at, text in enumerate(texts)),
        (f"{at}\tn{at}\t{row}\n" for at, row in enumerate(shares)),
        (f"{k}\t{terms[v]}\t{9 * p:.17f}\n" for (k, v), p in np.ndenumerate(phi)),
    )
    for path, content in zip(files, lines, strict=True):
        path.write_text("".join(content), "utf-8")
    right = approx(formulas.r2(counts, theta @ phi), abs=1e-12)
    assert tmr2.score(tmr2.io.read_fit(*files)) == right

    names = [f"n{at}" for at in range(len(counts))]
    pd.DataFrame(counts, names, terms)[::-1].to_csv(files[0])
    assert tmr2.score(tmr2.io.read_fit(*files)) == right
