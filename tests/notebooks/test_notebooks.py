import re
import sys

import nbformat
import pytest
from nbclient import NotebookClient
from support.notebooks import NOTEBOOKS, read_notebook, set_up_cell

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def test_notebooks_are_numbered_without_gaps():
    assert [int(path.name[:2]) for path in NOTEBOOKS] == list(range(13))


def test_the_set_up_cell_has_its_three_form_fields():
    fields = dict(re.findall(r"^(\w+) = (.+?)  # @param", set_up_cell(), re.MULTILINE))
    assert fields == {"DATA": '"simulated"', "FULL_LENGTH": "False", "INSTALL_FROM": '""'}


@each_notebook
def test_a_notebook_is_valid_bare_and_sets_up_like_the_others(path):
    notebook = read_notebook(path)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert set_up_cell(path) == set_up_cell()


@pytest.fixture(scope="module")
def shared_folder(tmp_path_factory):
    """As for a reader who goes through them in turn, later notebooks find the earlier ones' runs."""
    return tmp_path_factory.mktemp("notebooks")


@pytest.mark.slow
@each_notebook
def test_a_notebook_runs_as_shipped(path, shared_folder, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    client = NotebookClient(
        read_notebook(path), timeout=1200, resources={"metadata": {"path": shared_folder}}
    )
    client.create_kernel_manager().kernel_spec.argv[0] = sys.executable
    try:
        notebook = client.execute(cleanup_kc=True)
    finally:
        nbformat.write(client.nb, shared_folder / path.name)  # to look at
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [output.text for output in outputs if "Warning" in output.get("text", "")]
