"""Users' text cannot recolour, retitle or overwrite a terminal."""

import numpy as np
import pandas as pd
import pytest

import formulas
import tmr2
from tmr2._cli import main

COUNTS, THETA, PHI = formulas.random_arrays()
pytestmark = pytest.mark.parametrize(
    "odd", ["\x1b]0;title\x07", "\x1b[2J", "\x9b31m", "\x08", "\u202e"], ids=ascii
)


def assert_inert(text, odd):
    assert ascii(odd)[1:-1] in text
    assert odd[0] not in text


def test_the_command_line(odd, tmp_path, capsys):
    arguments = ["score", "--groups", str(tmp_path / "groups.txt")]
    for name, matrix in {"counts": COUNTS, "theta": THETA, "phi": PHI}.items():
        np.save(tmp_path / name, matrix)
        arguments += [f"--{name}", str(tmp_path / f"{name}.npy")]
    (tmp_path / "groups.txt").write_text(f"a{odd}b\nplain\n" * 20, "utf-8")
    assert main(arguments) == 0
    assert_inert(capsys.readouterr().out, odd)
    with pytest.raises(SystemExit):
        main(["score", f"--{odd}"])
    assert_inert(capsys.readouterr().err, odd)


def test_warnings_errors_and_summaries(odd):
    def train(k, documents, seed):
        if k == 4:
            raise ValueError(f"a{odd}b")
        return tmr2.Fit(documents, formulas.infer(documents, PHI, 0.1), PHI)

    with pytest.warns(tmr2.ScoreWarning) as caught:
        assert_inert(repr(tmr2.sweep(train, COUNTS, [4, 5])), odd)
    assert_inert(str(caught[0].message), odd)

    counts = pd.DataFrame(COUNTS, [f"d{at}" for at in range(40)])
    with pytest.raises(tmr2.InputError) as error:
        tmr2.compare({odd: (tmr2.Fit(counts, THETA, PHI), COUNTS.T)})
    assert_inert(str(error.value), odd)
