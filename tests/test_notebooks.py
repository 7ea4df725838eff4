"""Every notebook runs from top to bottom, and is stored with its results."""

import importlib.util
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
ABSOLUTE_PATH = re.compile(r"(?<![\w.:<])/(home|root|tmp|work|usr|opt|var|Users)/|site-packages")
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def outputs(notebook):
    return [output for cell in code_cells(notebook) for output in cell.outputs]


def count_pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def texts(notebook):
    for output in outputs(notebook):
        yield output.get("text", "")
        yield from (v for kind, v in output.get("data", {}).items() if kind.startswith("text/"))


def test_the_notebooks_are_found():
    assert len(NOTEBOOKS) >= 4


@each_notebook
def test_is_stored_with_its_pictures_and_without_local_paths(path):
    notebook = nbformat.read(path, as_version=4)
    cells = code_cells(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert count_pictures(notebook) > 0
    assert not ABSOLUTE_PATH.search("\n".join([*texts(notebook), *(c.source for c in cells)]))


@each_notebook
def test_runs_without_warnings_and_draws_the_stored_number_of_pictures(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    for module in notebook.metadata.get("needs", []):
        if not importlib.util.find_spec(module):
            pytest.skip(f"{module} is not installed")
    stored = count_pictures(notebook)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (folder := tmp_path / "notebooks").mkdir()
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    assert count_pictures(notebook) == stored
    assert not [text for text in texts(notebook) if "Warning:" in text]
