"""A Sphinx extension that makes the plots and reports which the pages show.

A page's examples save their files under plain names. They run here in the folder ``samples/PAGE``,
so that each picture comes from exactly the code above it.
"""

import contextlib
import io
import re
import shutil
from pathlib import Path

import matplotlib
from matplotlib import pyplot

PYTHON_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def make_samples(app):
    matplotlib.use("Agg")
    samples = Path(app.srcdir) / "samples"
    shutil.rmtree(samples, ignore_errors=True)
    for page in sorted(Path(app.srcdir).glob("*.md")):
        text = page.read_text(encoding="utf-8")
        if f"(samples/{page.stem}/" in text:
            (folder := samples / page.stem).mkdir(parents=True)
            with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()):
                exec("".join(PYTHON_BLOCK.findall(text)), {"__name__": "page"})
            pyplot.close("all")


def setup(app):
    # This must run before Sphinx checks that the folders of `html_extra_path` exist.
    app.connect("config-inited", lambda app, config: make_samples(app), priority=100)
