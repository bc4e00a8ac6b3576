"""The tutorial in a real kernel, and what the saved notebook then holds."""

import nbformat
import pytest
from nbclient import NotebookClient

from test_docs import ROOT, examples


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    cells = [code for code, _, _ in examples(ROOT / "docs" / "tutorial.md", "python")]
    cells += ["choice", "tmr2.score(model, documents, progress=True);"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    folder = tmp_path_factory.mktemp("notebook")
    NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    return [output for cell in notebook.cells for output in cell.outputs]


def test_results_are_tables(outputs):
    diagnostics, sweep = (o.data["text/html"] for o in outputs if o.output_type == "execute_result")
    assert "In-sample R² = " in diagnostics
    assert diagnostics.count("<table") == 2
    assert "<th>predictive_r2</th>" in sweep


def test_progress_bars_leave_no_litter(outputs):
    assert [o.text for o in outputs if o.get("name") == "stderr"] == []
    shown = [o.data for o in outputs if o.output_type == "display_data"]
    assert [data for data in shown if "image/png" not in data and any(data.values())] == []
