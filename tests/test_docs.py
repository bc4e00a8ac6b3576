"""The docs' code runs, their links lead somewhere, and the reference is complete."""

import inspect
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import tmr2

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
MODULES = [
    tmr2,
    tmr2.io,
    tmr2.plot,
    *(getattr(tmr2.adapters, n) for n in tmr2._models.registry.TOOLKITS),
]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(encoding="utf-8"), re.M | re.S)


def python(*arguments, cwd):
    environment = {**os.environ, "MPLBACKEND": "Agg", "PYTHONUTF8": "1", "SCHEDULER": ""}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_code_blocks(page, tmp_path):
    code = {"python": "", "sh": "", "text": ""}
    for language, block in blocks(page):
        code[language] += block
    for program, *arguments in (
        shlex.split(line, comments=True) for line in code["sh"].splitlines()
    ):
        if program == "tmr2":
            python("-m", "tmr2", *arguments, cwd=tmp_path)
        elif program == "make":
            assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        else:
            assert (program, arguments[0]) == ("pip", "install")  # which tests/release runs
    (tmp_path / "page.py").write_text(code["python"], encoding="utf-8")
    output = python("page.py", cwd=tmp_path)
    # Training may differ in its last digits between machines.
    assert re.sub(r"\d+", "0", code["text"]) in re.sub(r"\d+", "0", output)


def test_demo(tmp_path):
    output = python(ROOT / "examples" / "demo.py", cwd=tmp_path)
    assert len(re.findall(r"^(?:gensim|tomotopy|scikit-learn) +0\.\d+", output, re.M)) == 3


def test_paper_script_on_an_exporter_file(tmp_path):
    texts = [
        f'{row},"Study of {topic}, and {topic}."'
        for row, topic in enumerate(["cells", "genes"] * 9)
    ]
    (tmp_path / "nih.csv").write_text("\n".join(["APPLICATION_ID,ABSTRACT_TEXT", *texts]))
    script = ROOT / "examples" / "paper" / "reproduce.py"
    assert "18 documents, 3 terms" in python(script, "nih.csv", "--iterations", "2", cwd=tmp_path)
    assert len(list((tmp_path / "build" / "paper").glob("*.png"))) == 8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\(([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_public_names_are_documented(module):
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert module.__doc__
    for name in module.__all__:
        value = getattr(module, name)
        assert f"`{module.__name__}.{name}" in reference
        assert value.__doc__
        if inspect.isclass(value):
            for member in (member for member in vars(value) if not member.startswith("_")):
                assert not callable(getattr(value, member)) or getattr(value, member).__doc__
            for attribute in vars(value).get("__annotations__", {}).keys() - {"logger"}:
                assert attribute.startswith("_") or f"`{attribute}`" in reference
