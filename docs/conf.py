"""Sphinx's settings for `make docs`."""

import sys
from pathlib import Path

import tmr2

sys.path.append(str(Path(__file__).parent))

project = "tmr2"
release = tmr2.__version__
html_title = "tmr2"
html_theme = "pydata_sphinx_theme"
html_show_copyright = False
html_theme_options = {"show_toc_level": 2, "header_links_before_dropdown": 6}

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "pictures"]
html_extra_path = ["samples"]  # so that the sample reports open as pages
myst_heading_anchors = 3
default_role = "py:obj"

# Docstrings give each parameter's type in words, and list the attributes themselves.
autodoc_typehints = "none"
autodoc_default_options = {"members": True}
numpydoc_show_class_members = False
numpydoc_attributes_as_param_list = True
templates_path = ["templates"]
exclude_patterns = ["templates"]
# A file system may not distinguish the page of `Score` from that of `score`.
autosummary_filename_map = {
    f"tmr2.{name}": f"tmr2.{name}-class" for name in ("Likelihood", "Score", "Sweep")
}


def is_attribute(app, what, name, member, is_skipped, options):
    return is_skipped or not (callable(member) or isinstance(member, classmethod))


def setup(app):
    app.connect("autodoc-skip-member", is_attribute)
