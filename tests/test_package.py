"""The shape of the package as a whole."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import itlbook as itl
from itlbook import differentiable


def test_importing_the_library_loads_no_framework_or_drawing_or_book_tools():
    script = "import sys, itlbook, itlbook.differentiable; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {
        "matplotlib",
        "IPython",
        "sphinx",
        "dask",
        "torch",
        "jax",
        "polars",
    } & set(loaded)


@pytest.mark.parametrize(
    "module",
    [itl, itl.datasets, itl.normal, itl.simplex, differentiable, itl.experiments],
)
def test_every_public_name_has_an_example(module):
    names = set(module.__all__) - {"datasets", "normal", "simplex"}
    assert [name for name in names if ">>>" not in getattr(module, name).__doc__] == []


def test_no_private_module_of_another_library_is_imported_at_the_top_of_a_file():
    names = []
    for path in Path(itl.__file__).parent.rglob("*.py"):
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                parent = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                names += [parent + alias.name for alias in node.names]
    assert "numpy" in names
    assert [n for n in names if "._" in n and not n.startswith("itlbook")] == []
