"""The docs' code prints what they show, and their links work."""

import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from matplotlib import pyplot

import tmr2
from tmr2._base.wording import WORDINGS

ROOT = Path(__file__).resolve().parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
SPARK_PAGE = ROOT / "docs" / "spark.md"  # which needs Java, so tests/spark runs it
NEURAL_PAGE = ROOT / "docs" / "neural.md"  # which needs torch, so tests/neural runs it
TUTORIAL = ROOT / "docs" / "tutorial.md"  # which test_notebook.py runs
NUMBER = re.compile(r"(-?\d[\d,]*(?:\.\d+)?%?)")
# Code, and the output that follows it. A comment between them allows for a Gibbs sampler, whose
# draws can differ between processors.
EXAMPLE = re.compile(
    r"^```(python|sh)\n(.*?)^```\n(?:\n(?:<!-- within ([\d.]+) -->\n)?```text\n(.*?)^```$)?",
    re.M | re.S,
)


def examples(page, language):
    found = EXAMPLE.findall(page.read_text(encoding="utf-8"))
    return [
        (code, shown, float(within or 0)) for kind, code, within, shown in found if kind == language
    ]


def assert_shows(printed, shown, within):
    """The same words and whole numbers. A decimal or a percentage may be off in its last digit."""
    found, expected = (NUMBER.split(" ".join(text.split())) for text in (printed, shown))
    assert found[::2] == expected[::2]
    for number, documented in zip(found[1::2], expected[1::2], strict=True):
        if not {".", "%"} & set(documented):
            assert number == documented
            continue
        unit = 0.01 if documented.endswith("%") else 1
        values = [float(text.strip("%,").replace(",", "")) * unit for text in (number, documented)]
        last_digit = unit / 10 ** len(documented.strip("%,").partition(".")[2])
        assert abs(values[0] - values[1]) <= max(within, 1.01 * last_digit), printed


def python(*arguments, cwd, may_warn=False):
    environment = {**os.environ, "MPLBACKEND": "Agg", "PYTHONUTF8": "1", "SCHEDULER": ""}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    assert may_warn or not re.search("ScoreWarning|tmr2: warning", done.stderr), done.stderr
    return done.stdout


def run(program, folder):
    """Only a program that starts workers needs a process of its own, which takes seconds."""
    if re.search("__main__|SparkSession", program):
        (folder / "page.py").write_text(program, "utf-8")
        return python("page.py", cwd=folder)
    with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(program, {"__name__": "page"})
    pyplot.close("all")
    return printed.getvalue()


def shell(code, cwd):
    printed = ""
    for program, *arguments in (shlex.split(line, comments=True) for line in code.splitlines()):
        if program == "tmr2":
            printed += python("-m", "tmr2", *arguments, cwd=cwd)
        elif program == "make":
            assert f"\n{arguments[0]}:" in (ROOT / "Makefile").read_text()
        else:
            assert (program, arguments[0]) == ("pip", "install")  # which tests/release runs
    return printed


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if examples(p, "python") and p not in (SPARK_PAGE, NEURAL_PAGE, TUTORIAL)],
    ids=lambda p: p.name,
)
def test_code_prints_what_the_page_shows(page, tmp_path):
    check_page(page, tmp_path)


def check_page(page, tmp_path):
    for code, shown, within in examples(page, "sh"):
        printed = shell(code, tmp_path)
        if shown:
            assert_shows(printed, shown, within)
    program = examples(page, "python")
    outputs = run("print('<next>')\n".join(code for code, _, _ in program), tmp_path).split(
        "<next>"
    )
    for printed, (_, shown, within) in zip(outputs, program, strict=True):
        assert_shows(printed, shown, within)


@pytest.mark.parametrize(
    "printed", ["R² = 0.152 for 300", "R² = 0.150 for 301", "R = 0.150 for 300", ""]
)
def test_other_output_is_noticed(printed):
    assert_shows("R² = 0.151  for 300", "R² = 0.150 for 300", 0)
    with pytest.raises(AssertionError):
        assert_shows(printed, "R² = 0.150 for 300", 0)


@pytest.mark.slow
def test_demo(tmp_path):
    output = python(ROOT / "examples" / "demo.py", cwd=tmp_path)
    before, after = map(int, re.findall(r"predict (\d+)% as well as", output))
    assert before < 50 < 90 < after
    assert "new topics predict better than" in output
    assert f"predict {after}% as well" in (tmp_path / "build" / "demo.html").read_text("utf-8")


@pytest.mark.slow
def test_paper_script_on_an_exporter_file(tmp_path):
    texts = [
        f'{row},"Study of {topic}, and {topic}."'
        for row, topic in enumerate(["cells", "genes"] * 9)
    ]
    (tmp_path / "nih.csv").write_text("\n".join(["APPLICATION_ID,ABSTRACT_TEXT", *texts]))
    script = ROOT / "examples" / "paper" / "reproduce.py"
    quickly = "--iterations=2", "--seeds=1", "--corpora=20"
    printed = python(script, "nih.csv", *quickly, cwd=tmp_path, may_warn=True)
    assert "18 documents, 3 terms" in printed
    assert len(list((tmp_path / "build" / "paper").glob("*.png"))) == 8


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    targets = re.findall(r"\]\((?!samples/)([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_sample_is_saved_by_an_example_and_every_plot_is_shown():
    code = {page.stem: "".join(code for code, _, _ in examples(page, "python")) for page in PAGES}
    text = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    pictures = re.findall(r"\]\(samples/([^/]+)/([^)]+)\)", text)
    reports = re.findall(r'<a href="([^/"]+)/([^"]+)"', text)
    assert reports
    assert [
        (stem, name) for stem, name in pictures + reports if f'"{name}"' not in code[stem]
    ] == []
    drawn = (re.search(rf'plot\.(\w+).*savefig\("{name}"', code[stem]) for stem, name in pictures)
    assert {call[1] for call in drawn} == set(tmr2.plot.__all__)


def test_the_findings_explain_every_code():
    text = (ROOT / "docs" / "findings.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `([\w-]+)` \| (\w+) \| .+ \| .+ \|$", text, re.M)
    assert sorted(rows) == sorted((code, wording.severity) for code, wording in WORDINGS.items())
