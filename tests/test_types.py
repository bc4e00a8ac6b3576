"""What a type checker tells those who use the library."""

import re

from mypy import api

PROGRAM = """\
import tmr2
figure: float = tmr2.score(1).ceiling
tmr2.io.read_counts, tmr2.plot.sweep, tmr2.adapters.gensim.train
tmr2.scoer(1)
tmr2.adapters.gensm
tmr2.score(1).celing
"""


def test_misspelt_names_are_caught(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    report, _, _ = api.run(["--follow-imports=silent", "--ignore-missing-imports", "-c", PROGRAM])
    assert re.findall(r'error: .*? "(scoer|gensm|celing)"', report) == ["scoer", "gensm", "celing"]
    assert "Found 3 errors" in report
