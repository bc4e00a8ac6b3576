"""What users stored with any release opens whole, and still works."""

import json
import pickle
import pickletools
import pkgutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import formulas
import noted
import poor_fit
import storing
import tmr2
from storing import COUNTS, PHI, THETA
from tmr2._base.stored import FORMAT_VERSION
from zoo.r_models import table

# A search holds an estimator of the scikit-learn that stored it.
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

if np.__version__.startswith("1."):  # the arrays were stored by NumPy 2, which moved their module
    for part in ("", ".multiarray", ".numeric"):
        sys.modules[f"numpy._core{part}"] = sys.modules[f"numpy.core{part}"]


@pytest.fixture(params=sorted(storing.FOLDER.iterdir()), ids=lambda folder: folder.name)
def folder(request):
    return request.param


def content(path):
    """Some hold objects of other libraries, whose own older versions cannot open them."""
    if path.stem == "search" and np.__version__.startswith("1."):
        pytest.skip("its estimator has a random state of NumPy 2")
    if b"StringDtype" in path.read_bytes() and pd.__version__.startswith("2."):
        pytest.skip("format 1 holds DataFrames, and these are of pandas 3")
    return path.read_bytes()


def opened(folder, name):
    return pickle.loads(content(folder / f"{name}.pickle"))[0]


def with_empty_gains(shown):
    """What diagnostics of format 1 showed, and all that their migration adds."""
    topics, documents, terms = (shown[name] for name in ("topics", "documents", "terms"))
    n_topics, n_documents = len(topics["top_terms"]), len(documents["length"])
    topics["label"] = [", ".join(map(str, top[:3])) for top in topics["top_terms"]]
    for name in ("gain", "exclusivity", "nearest_topic", "similarity"):
        topics[name] = [None] * n_topics
    topics["typical_documents"] = [[]] * n_topics
    documents.update(gain=[None] * n_documents, excess_terms=[[]] * n_documents)
    terms["gain"] = [None] * len(terms["count"])
    return {**shown, "unknown_terms": None, "diversity": None}


@pytest.mark.parametrize(
    "path", sorted(storing.FOLDER.glob("*/*")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_it_shows_what_it_showed(path):
    value, shown = pickle.loads(content(path))
    expected = json.loads(shown)
    if isinstance(value, tmr2.Sweep):
        expected = {"models": {}, "heldout_rows": None, **expected}  # format 1 had neither
    if isinstance(value, tmr2.Diagnostics) and path.parent.name == "format-1":
        expected = with_empty_gains(expected)
    assert storing.shown(value) == expected
    assert storing.shown(pickle.loads(pickle.dumps(value))) == expected


def test_a_fit_scores_with_its_labels_and_notes(folder):
    found = tmr2.diagnose(opened(folder, "fit"))
    assert found.score == approx(formulas.r2(COUNTS, THETA @ PHI), abs=1e-12)
    assert (found.topics.index[0], found.documents.index[0]) == ("a", "doc0")
    assert noted.has(found, "unknown-tokens", n_tokens=20)


def test_a_fit_keeps_its_vectorizer_and_diagnostics_their_agreement():
    fit, found = (
        opened(storing.FOLDER / "format-6", name)
        for name in ("clusters-of-texts", "labelled-diagnostics")
    )
    assert tmr2.score(fit, storing.TEXTS, documents="training") == approx(tmr2.score(fit))
    assert found.label_agreement == approx(storing.built("labelled-diagnostics").label_agreement)


def test_results_still_plot_and_report(folder, tmp_path):
    diagnostics, sweep = opened(folder, "diagnostics"), opened(folder, "sweep")
    diagnostics.to_html(tmp_path / "report.html")
    assert f"R² = {diagnostics.score:.3f}" in (tmp_path / "report.html").read_text("utf-8")
    drawn = sweep.table.get("predictive_r2", sweep.table["r2"])
    assert list(tmr2.plot.sweep(sweep).lines[0].get_ydata()) == drawn.dropna().tolist()
    assert f"Recommended number of topics: {sweep.recommended}" in repr(sweep)
    curve = opened(folder, "tomotopy-callback")
    assert list(tmr2.plot.training_curve(curve).lines[0].get_xdata()) == [0, 10, 20]


def test_diagnostics_give_groups_or_say_why_not(folder):
    diagnostics, groups = opened(folder, "diagnostics"), ["a", "b"] * 10
    assert "Jones" in diagnostics.methods()
    assert f"R² = {diagnostics.score:.3f}" in diagnostics.summary()
    assert "<table" in diagnostics._repr_html_()
    assert tmr2.plot.topics(diagnostics).patches
    assert ("An earlier version of tmr2" in diagnostics._repr_html_()) == (folder.name < "format-6")
    if folder.name != "format-1":
        assert diagnostics.by(groups)["ss_resid"].sum() == approx(diagnostics.score.ss_resid)
    else:
        with pytest.raises(tmr2.InputError, match="Run diagnose again"):
            diagnostics.by(groups)


@pytest.mark.parametrize("name", ["diagnostics", "sweep"])
def test_format_1_that_a_later_release_pickled_again(name, monkeypatch):
    expected, cls = opened(storing.FOLDER / "format-1", name), getattr(tmr2, name.capitalize())
    restore = cls.__setstate__
    monkeypatch.setattr(cls, "__setstate__", lambda self, s: restore(self, {**s, "version": 5}))
    assert opened(storing.FOLDER / "format-1", name)._repr_html_() == expected._repr_html_()


def test_an_r_model_still_knows_its_documents():
    for path in storing.FOLDER.glob("*/r-model.pickle"):
        found = tmr2.score(opened(path.parent, path.stem), table("counts")[::-1], drop_empty=True)
        assert found == approx(table("figures").loc["LDA_VEM", "r2"], abs=1e-12)
    assert found.kind == "stored"


def test_a_search_still_scores(folder):
    search = opened(folder, "search")
    assert search.scorer_(search, COUNTS) == tmr2.heldout_score(search.best_estimator_, COUNTS)


def test_functions_and_classes_are_todays(folder):
    for path, value in opened(folder, "public-names").items():
        assert value is pkgutil.resolve_name(path)


# Each pickle meets a process without tmr2. The toolkits, which are slow to import, stay.
BEFORE_ANY_IMPORT = """
import pickle, sys
for content in pickle.load(sys.stdin.buffer):
    for name in [name for name in sys.modules if name.startswith("tmr2") and name != "tmr2._core"]:
        del sys.modules[name]
    pickle.loads(content)
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", ["search", "public-names"])
def test_it_opens_before_tmr2_was_imported(name):
    contents = [content(path) for path in storing.FOLDER.glob(f"*/{name}.pickle")]
    contents.append(storing.stored(name))
    command = [sys.executable, "-c", BEFORE_ANY_IMPORT]
    subprocess.run(command, input=pickle.dumps(contents), check=True)


@pytest.mark.parametrize("name", storing.BUILDERS)
def test_new_pickles_name_only_public_paths(name):
    texts = [str(argument) for _, argument, _ in pickletools.genops(storing.stored(name))]
    paths = [text for text in texts if text.startswith("tmr2")]
    assert paths
    assert [path for path in paths if "._" in path] == []
    assert [text for text in texts if text.startswith("pandas")] == []


def test_todays_format_is_among_the_stored_ones():
    assert (storing.FOLDER / f"format-{FORMAT_VERSION}").is_dir()


@pytest.mark.parametrize("name", ["diagnostics", "unlabelled-diagnostics", "sweep"])
def test_tables_come_back_with_their_types(name):
    result = storing.built(name)
    reopened = pickle.loads(pickle.dumps(result))
    for field in ["table"] if name == "sweep" else ["topics", "documents", "terms"]:
        pd.testing.assert_frame_equal(
            getattr(reopened, field), getattr(result, field), check_exact=True
        )


def test_what_a_user_did_to_a_table_comes_back_too():
    result = tmr2.diagnose(storing.fit())
    table = result.topics
    table["verdict"] = pd.Categorical(
        ["good", None, "poor"], ["poor", "fair", "good"], ordered=True
    )
    table["read"] = pd.date_range("2020-01-01", periods=3, tz="UTC")
    table["remark"] = pd.Series(["fine", None, 3], table.index, object)
    table.attrs["study"] = "pilot"
    table.set_index("verdict", append=True, inplace=True)
    reopened = pickle.loads(pickle.dumps(result)).topics
    pd.testing.assert_frame_equal(reopened, table, check_exact=True)
    assert reopened.attrs == table.attrs


@pytest.mark.parametrize(
    "path", [("os", "system"), ("tmr2", "score"), ("tmr2._fit.fit", "Fit"), ("tmr2", "_public")]
)
def test_a_pickle_gets_only_public_classes_by_their_name(path):
    assert tmr2._public_class("tmr2.io", "RModel") is tmr2.io.RModel
    with pytest.raises(pickle.UnpicklingError, match="not a public class"):
        tmr2._public_class(*path)


@pytest.mark.parametrize(
    ("version", "words"), [(6, "nearest-neighbour search"), (FORMAT_VERSION, "well-fitted model")]
)
def test_an_evaluation_names_the_reference_that_it_had(version, words, tmp_path):
    found = pickle.loads(pickle.dumps(opened(storing.FOLDER / f"format-{version}", "evaluation")))
    found.to_html(tmp_path / "page.html")
    for text in found.summary(), (tmp_path / "page.html").read_text("utf-8"):
        assert words in text
        assert ("well-fitted" in text) != ("nearest-neighbour" in text)
    assert ("50 most similar training documents" in found.methods()) == (version == 6)


def test_an_improvement_still_counts_texts_and_is_refitted():
    for path in storing.FOLDER.glob("*/improvement.pickle"):
        found = opened(path.parent, path.stem)
        assert tmr2.score(found, storing.TEXTS) == approx(tmr2.score(found.fit))
        assert poor_fit.evaluate(found, folds=2).refitted
    assert found.summary().startswith("The 3 new topics")
