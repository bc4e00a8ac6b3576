"""The tutorial in a real kernel, and what the saved notebook then holds."""

import nbformat
import pytest
from nbclient import NotebookClient

from test_docs import TUTORIAL, assert_shows, examples

EXAMPLES = examples(TUTORIAL, "python")


@pytest.fixture
def cells(tmp_path):
    sources = [code for code, _, _ in EXAMPLES]
    sources += ["choice", "tmr2.score(model, news.text, progress=True);"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    return notebook.cells


@pytest.mark.slow
def test_the_tutorial_holds_what_a_user_would_see(cells):
    """One test, so that the tutorial runs once however the tests are shared out."""
    for cell, (_, shown, within) in zip(cells, EXAMPLES, strict=False):
        assert not within
        assert_shows("".join(o.text for o in cell.outputs if o.get("name") == "stdout"), shown, 0)

    outputs = [output for cell in cells for output in cell.outputs]
    diagnostics, sweep = (o.data["text/html"] for o in outputs if o.output_type == "execute_result")
    assert "as well as a well-fitted model of the same size" in diagnostics
    assert diagnostics.count("<table") == 2
    assert "<th>predictive_r2</th>" in sweep

    # There is no warning, and the progress bars leave no litter.
    assert [o.text for o in outputs if o.get("name") == "stderr"] == []
    shown = [o.data for o in outputs if o.output_type == "display_data"]
    assert [data for data in shown if "image/png" not in data and any(data.values())] == []
