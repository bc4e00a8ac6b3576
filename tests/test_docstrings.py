"""Every public name has a numpydoc docstring that is complete, and an example that runs."""

import doctest
import inspect
import re
import shutil
from pathlib import Path

import pytest
from matplotlib import pyplot
from numpydoc.docscrape import NumpyDocString

import tmr2
from tmr2._models.registry import TOOLKITS

ROOT = Path(__file__).resolve().parents[1]
# Nor can they be imported here, without Spark and torch.
WITHOUT_PUBLIC_NAMES = "pyspark", "fastopic", "turftopic"
MODULES = [
    tmr2,
    tmr2.io,
    tmr2.plot,
    *(getattr(tmr2.adapters, n) for n in TOOLKITS if n not in WITHOUT_PUBLIC_NAMES),
]
EXPORTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if name != "__version__"
}
METHODS = {
    f"{path}.{name}": getattr(cls, name)
    for path, cls in EXPORTS.items()
    if inspect.isclass(cls)
    for name in vars(cls)
    # Only gensim calls `get_value`.
    if callable(getattr(cls, name)) and not name.startswith("_") and name != "get_value"
}
PUBLIC = EXPORTS | METHODS
# What the examples read, but only R and MALLET can write.
FILES = {
    "state.gz": "mallet/state.gz",
    "lda.rds": "r/LDA_VEM.rds",
    "dtm.rds": "r/corpus-dtm.rds",
    "fits.rds": "r/fits.rds",
}


def sections(value):
    return NumpyDocString(inspect.getdoc(value))


def parameters_of(value):
    if inspect.isclass(value) and "__init__" not in vars(value):
        return []  # a result or an error, which users do not make
    parameters = inspect.signature(value).parameters.values()
    return ["**" * (p.kind is p.VAR_KEYWORD) + p.name for p in parameters if p.name != "self"]


@pytest.mark.parametrize("path", PUBLIC)
def test_it_describes_its_parameters_and_its_result(path):
    value, described = PUBLIC[path], sections(PUBLIC[path])
    assert [entry.name for entry in described["Parameters"]] == parameters_of(value)
    assert all(entry.desc for entry in described["Parameters"])
    if inspect.isclass(value):
        fields = {*vars(value).get("__annotations__", ()), *vars(value)} - {"logger", "get_value"}
        public = {name for name in fields if name[0] != "_" and f"{path}.{name}" not in METHODS}
        assert public <= {entry.name for entry in described["Attributes"]}
    else:
        has_result = inspect.signature(value).return_annotation is not None
        assert bool(described["Returns"]) == has_result


@pytest.mark.slow
@pytest.mark.parametrize("path", PUBLIC)
def test_its_example_prints_what_it_shows(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in FILES.items():
        shutil.copy(ROOT / "tests" / "files" / source, name)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[path]), {}, path, None, 0)
    outcome = doctest.DocTestRunner(False, optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    pyplot.close("all")
    assert outcome.attempted > 1
    assert not outcome.failed


def test_every_column_of_a_table_is_described():
    fit = tmr2.simulate(n_documents=60, n_terms=100, n_topics=3, alpha=0.1, seed=0)
    model, unseen = tmr2.Fit(fit.counts[:30], fit.theta[:30], fit.phi), fit.counts[30:]
    diagnostics = tmr2.diagnose(fit)
    tables = [
        *((tmr2.Diagnostics, getattr(diagnostics, n)) for n in ("topics", "documents", "terms")),
        (tmr2.Diagnostics.by, diagnostics.by([0, 1] * 30)),
        (tmr2.compare, tmr2.compare({"model": model}, unseen, predictive=True)),
        (tmr2.Sweep, tmr2.sweep(lambda k, documents, seed: model, unseen, [3]).table),
    ]
    for owner, table in tables:
        assert [column for column in table if f"``{column}``" not in owner.__doc__] == []


def test_the_reference_lists_every_public_name():
    page = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert sorted(re.findall(r"^ +(tmr2\.[\w.]+)$", page, re.M)) == sorted(EXPORTS)


@pytest.mark.parametrize("path", EXPORTS)
def test_its_source_can_be_found(path):
    name = path.rpartition(".")[2]
    assert re.search(rf"^(def|class) {name}\b", inspect.getsource(EXPORTS[path]), re.M)


def test_dir_shows_the_public_names_and_modules():
    assert set(dir(tmr2)) == {*tmr2.__all__, "adapters", "io", "plot"}
