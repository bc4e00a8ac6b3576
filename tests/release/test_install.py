"""Installs the package as users do, into clean environments outside the checkout."""

import os
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# Sharing cargo's output spares the builds from compiling every dependency again.
ENVIRONMENT = {**os.environ, "CARGO_TARGET_DIR": str(ROOT / "target")}

ARRAYS = """
import tmr2
assert "site-packages" in tmr2.__file__
print(tmr2.score(tmr2.Fit([[3, 1], [1, 3]], [[1, 0], [0, 1]], [[5/8, 3/8], [3/8, 5/8]])))
"""
GENSIM = """
import gensim, tmr2
bags = [[(0, 9), (1, 9)], [(2, 9), (3, 9)]] * 20
print(tmr2.score(gensim.models.LdaModel(bags, 2, passes=20, random_state=0), bags))
"""


def run(*command, cwd=ROOT, check=True):
    done = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout + done.stderr


class Environment:
    def __init__(self, folder):
        venv.create(folder, with_pip=True)
        self.folder, self.bin = folder, folder / ("Scripts" if os.name == "nt" else "bin")

    def install(self, *arguments):
        run(self.bin / "python", "-m", "pip", "install", "--quiet", *arguments, cwd=self.folder)

    def python(self, code, check=True):
        return run(self.bin / "python", "-I", "-c", code, cwd=self.folder, check=check)


@pytest.fixture
def clean(tmp_path):
    return Environment(tmp_path / "environment")


def build(folder, *command):
    run(sys.executable, "-m", "maturin", *command, "--out", folder)
    (built,) = folder.iterdir()
    return built


def test_wheel(tmp_path, clean):
    wheel = build(tmp_path / "dist", "build", "--release", "--locked")
    assert "abi3" in wheel.name
    package = ROOT / "python"
    sources = {
        path
        for kind in ("py", "pyi", "html", "css", "typed")
        for path in package.rglob(f"*.{kind}")
    }
    names = {path.relative_to(package).as_posix() for path in sources}
    assert names <= set(zipfile.ZipFile(wheel).namelist())

    clean.install(wheel)
    assert float(clean.python(ARRAYS)) == 0.75
    assert run(clean.bin / "tmr2", "--version").startswith("tmr2 ")
    for extra, use in {
        "plot": "tmr2.plot",
        "gensim": "tmr2.adapters.gensim",
        "tomotopy": "tmr2.adapters.tomotopy",
        "sklearn": "tmr2.adapters.sklearn",
        "topica": "tmr2.adapters.topica",
        "turftopic": "tmr2.adapters.turftopic",
        "fastopic": "tmr2.adapters.fastopic",
        "spark": "tmr2.adapters.pyspark",
        "report": "tmr2.diagnose(tmr2.simulate(seed=0)).to_html('report.html')",
    }.items():
        assert f'pip install ".[{extra}]"' in clean.python(f"import tmr2; {use}", check=False)

    clean.install(f"{wheel}[gensim]")
    assert 0.99 < float(clean.python(GENSIM)) <= 1

    # All that the GitHub workflow installs before it runs these tests.
    clean.install("pip>=25.1")
    clean.install("--group", f"{ROOT / 'pyproject.toml'}:wheel")
    run(clean.bin / "python", "-m", "pytest", "--collect-only", "tests/core")


def test_sdist(tmp_path, clean):
    clean.install(build(tmp_path / "dist", "sdist"))
    assert float(clean.python(ARRAYS)) == 0.75


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy is not a git clone")
def test_git_url(clean):
    clean.install(f"git+{ROOT.as_uri()}")
    assert float(clean.python(ARRAYS)) == 0.75
