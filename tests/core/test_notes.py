"""Notes are strings with a code, a severity and values."""

import ast
import copy
import json
import pickle
import warnings
from pathlib import Path

import pytest

import formulas
import noted
import tmr2
from tmr2._base.notes import merged, note_of
from tmr2._base.wording import WORDINGS

COUNTS, THETA, PHI = formulas.random_arrays()
SOURCE = Path(tmr2.__file__).parent


def test_every_code_is_used_and_every_used_code_has_a_wording():
    used = set()
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Call) and node.args and isinstance(node.args[0], ast.Constant):
                name = ast.unparse(node.func)
                if name.endswith(("note_of", "notes.add", "changes.add", "lag.add", ".warn")):
                    used.add(node.args[0].value)
    assert used == set(WORDINGS)


def test_a_warning_is_filtered_by_its_code_alone():
    fit = tmr2.Fit(COUNTS / 3, THETA[::-1], PHI)
    with warnings.catch_warnings(record=True, action="always") as caught:
        warnings.simplefilter("ignore", tmr2.ScoreWarning.for_code("poor-fit"))
        score = tmr2.score(fit)
    assert [each.message.code for each in caught] == ["fractional-counts"]
    assert noted.codes(score) == ["fractional-counts", "poor-fit"]
    assert str(caught[0].message) == score.notes[0]
    for code in ("empty-documents", "poor fit", None):
        with pytest.raises(tmr2.InputError, match=r"The codes are .*poor-fit"):
            tmr2.ScoreWarning.for_code(code)


def test_a_filter_and_its_error_can_travel_to_and_from_a_worker():
    category = tmr2.ScoreWarning.for_code("undefined-r2")
    assert pickle.loads(pickle.dumps(category)) is category
    with pytest.raises(category) as raised:
        tmr2.r2([1, 1], [1, 2])
    assert pickle.loads(pickle.dumps(raised.value)).code == "undefined-r2"


def test_notes_keep_their_data_in_a_pickle_and_are_plain_in_a_dict():
    counts = COUNTS.copy()
    counts[:2] = 0
    score = tmr2.score(tmr2.Fit(counts, THETA, PHI))
    for [note] in (pickle.loads(pickle.dumps(score)).notes, copy.deepcopy(score.notes)):
        assert (note, note.code, note.values) == (
            *score.notes,
            "empty-documents",
            {"n_documents": 2},
        )
    assert type(score.to_dict()["notes"][0]) is str
    assert json.loads(json.dumps(score.notes)) == list(score.notes)


def test_folds_merge_by_code_with_a_range_of_their_numbers():
    folds = [[note_of("unknown-tokens", n_tokens=n, share=n / 2000)] for n in (9, 1000, 1)]
    [note] = merged([*folds, []])
    assert note.values == {"n_tokens": (1, 1000), "share": (0.0005, 0.5)}
    assert note.startswith("In 3 of 4 folds: ")
    assert "1 to 1,000 tokens (0.1% to 50.0%" in note


def test_digits_in_a_name_are_not_merged_as_numbers():
    folds = [[note_of("misspelt-column", column=c, table="corpus", term="t")] for c in ("T1", "T2")]
    assert [note.values["column"] for note in merged(folds)] == ["T1", "T2"]


def test_braces_in_a_value_stay_text():
    assert "{0} {path}" in note_of("missing-label", path="labels.txt", label="{0} {path}")
