"""No model of the zoo refuses ordinary input, or casts a doubt on it, for long texts or short."""

import os
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import noted
import poor_fit
import tmr2
import zoo

# Models with zeros in their topics, such as NMF, truly cannot give some words.
IMPOSSIBLE = "zero-probability"


def check(name, *expected):
    specimen = zoo.specimen(name)
    with warnings.catch_warnings():
        warnings.simplefilter("error", tmr2.ScoreWarning)
        noted.ignore(IMPOSSIBLE, *expected)
        for reading, measures in (
            (specimen.training, [tmr2.score, tmr2.likelihood]),
            (specimen.unseen, [tmr2.score, tmr2.likelihood, tmr2.predictive_score]),
        ):
            for measure in measures:
                found = poor_fit.judged(measure)(specimen.model, reading.corpus, **reading.options)
                assert found.n_tokens == reading.counts.sum()


@pytest.mark.slow
@pytest.mark.parametrize("name", zoo.BUILDERS)
def test_whole_articles(name):
    check(name)


@pytest.mark.slow
def test_their_first_words():
    """The zoo reads its corpus on import, so this takes a process of its own."""
    folders = (str(Path(file).parents[1]) for file in (__file__, tmr2.__file__))
    environment = {"TMR2_TEST_WORDS": "14", "PYTHONPATH": os.pathsep.join(folders)}
    done = subprocess.run(
        [sys.executable, __file__], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("passed") == len(zoo.BUILDERS)


if __name__ == "__main__":
    for name in zoo.BUILDERS:
        print(name, end=" ", flush=True)
        # So few words leave a vocabulary so small that it truly lacks most of a new text.
        check(name, "mostly-unknown")
        print("passed")
