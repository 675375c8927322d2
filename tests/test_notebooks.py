"""Every notebook runs from top to bottom, on generated data and on real."""

import ast
from importlib.util import find_spec
from pathlib import Path

import pytest

nbformat = pytest.importorskip("nbformat")
nbclient = pytest.importorskip("nbclient")

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
every_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def nodes(notebook):
    return [node for cell in code_cells(notebook) for node in ast.walk(ast.parse(cell.source))]


def imports(notebook):
    plain = [a.name for n in nodes(notebook) if isinstance(n, ast.Import) for a in n.names]
    return {*plain, *(n.module for n in nodes(notebook) if isinstance(n, ast.ImportFrom))}


def attributes(notebook):
    return {node.attr for node in nodes(notebook) if isinstance(node, ast.Attribute)}


@every_notebook
def test_a_notebook_has_no_outputs_and_keeps_to_the_public_api(path):
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))
    assert not [name for name in imports(notebook) if name.startswith("flag.")]
    assert not [name for name in attributes(notebook) if name[0] == "_" and name[-1] != "_"]


@every_notebook
@pytest.mark.parametrize("kind", ["generated", "real"])
def test_a_notebook_runs_and_says_which_data_it_used(path, kind, request, tmp_path, monkeypatch):
    notebook = nbformat.read(path, 4)
    needed = {name.partition(".")[0] for name in imports(notebook)} | {"ipykernel"}
    needed |= {"torch", "torch_geometric"} if "classify" in attributes(notebook) else set()
    if missing := [name for name in sorted(needed) if not find_spec(name)]:
        pytest.skip(f"this notebook needs {', '.join(missing)}")
    if kind == "real":
        monkeypatch.setenv("FLAG_TEST_DATA", str(request.getfixturevalue("data")))
    else:
        monkeypatch.delenv("FLAG_TEST_DATA", raising=False)
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "1")  # this environment's kernel

    nbclient.execute(notebook, cwd=str(tmp_path), timeout=600)

    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    printed = "".join(o.text for o in outputs if o.get("name") == "stdout")
    assert ("generated" in printed.lower()) == (kind == "generated"), printed
    assert not [o.text for o in outputs if o.get("name") == "stderr" and "flag" in o.text]
    assert any("text/html" in output.get("data", ()) for output in outputs)
    for cell in code_cells(notebook):
        if ".plot(" in cell.source.splitlines()[-1]:
            assert sum("image/png" in o.get("data", ()) for o in cell.outputs) == 1, cell.source
