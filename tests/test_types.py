"""What a type checker tells those who use the library."""

import re
import shutil
from pathlib import Path

from mypy import api

import tmr2

MISSPELT = ["scoer", "gensm", "celing", "term_fols", "sede"]
PROGRAM = """\
import tmr2
figure: float = tmr2.score(1).ceiling
tmr2.io.read_counts, tmr2.plot.sweep, tmr2.adapters.gensim.train
tmr2.scoer(1)
tmr2.adapters.gensm
tmr2.score(1).celing
tmr2.predictive_score(1, 2, term_folds=5, seed=0, doc2author={})
tmr2.predictive_score(1, 2, term_fols=5)
tmr2.diagnose(1, sede=0)
"""


def test_misspelt_names_are_caught(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Reading the types of every toolkit would take a minute, and tell nothing of our names.
    shutil.copytree(Path(tmr2.__file__).parent, "tmr2", ignore=shutil.ignore_patterns("*.so"))
    only_ours = "--no-site-packages", "--follow-imports=silent", "--ignore-missing-imports"
    report, _, _ = api.run([*only_ours, "-c", PROGRAM])
    assert re.findall(f'error: .*?"({"|".join(MISSPELT)})"', report) == MISSPELT
    assert f"Found {len(MISSPELT)} errors" in report
