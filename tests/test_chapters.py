"""What nbval and the build would let through in silence."""

import ast
import json
import re
import runpy
import symtable
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("book/*.ipynb")) + sorted(ROOT.glob("book/[!.]*/*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
AVAILABLE = {"itlbook", "numpy", "scipy", "sklearn", "matplotlib", "mpl_toolkits"}
# What that notebook's first cell installs.
EXTRAS = {"learning": {"jax", "optax"}, "dependence": {"pandas"}}
FOLDED = {"hide-input", "hide-cell", "remove-input", "remove-cell"}


def cells(path, kind):
    notebook = json.loads(path.read_text(encoding="utf-8"))
    return [cell for cell in notebook["cells"] if cell["cell_type"] == kind]


def source_of(cell):
    return "".join(cell["source"])


def is_for_readers(cell):
    return "remove-cell" not in cell["metadata"].get("tags", [])


def global_names(scope):
    """The global names that a scope defines, and those that it or any within uses."""
    symbols = [symbol for symbol in scope.get_symbols() if symbol.is_global()]
    defined = {s.get_name() for s in symbols if s.is_assigned() or s.is_imported()}
    used = {s.get_name() for s in symbols if s.is_referenced()}
    return defined, used.union(*(global_names(s)[1] for s in scope.get_children()))


@each_notebook
def test_every_cell_was_executed_in_order(path):
    counts = [cell["execution_count"] for cell in cells(path, "code")]
    assert counts == list(range(1, len(counts) + 1)), "run `make refresh`"


@each_notebook
def test_figures_have_captions_and_no_stored_pixels(path):
    for cell in cells(path, "code"):
        for data in (output.get("data", {}) for output in cell["outputs"]):
            assert not {"image/png", "text/html"} & set(data), "run `make refresh`"
            if "".join(data.get("text/plain", "")).startswith(("<Figure", "<Slider")):
                assert cell["metadata"]["mystnb"]["figure"]["caption"]


@each_notebook
def test_an_exempt_cell_is_checked_unless_it_only_presents(path):
    code = cells(path, "code")
    for cell, following in zip(code, code[1:] + code[-1:], strict=True):
        tags = set(cell["metadata"].get("tags", []))
        if "nbval-ignore-output" in tags and not tags & FOLDED:
            assert "assert" in source_of(cell) + source_of(following)


@each_notebook
def test_a_downloaded_notebook_needs_only_the_library(path):
    source = "\n".join("".join(cell["source"]) for cell in cells(path, "code"))
    imported = set(re.findall(r"^\s*(?:import|from) (\w+)", source, re.MULTILINE))
    allowed = AVAILABLE | {"joblib", "threadpoolctl"} | EXTRAS.get(path.stem, set())
    assert imported - sys.stdlib_module_names <= allowed
    assert not re.search(r"(itl|itlbook)(\.\w+)*\._[a-z]", source), "a private name"


@each_notebook
def test_a_visible_cell_uses_no_name_defined_only_in_a_folded_one(path):
    shown, folded = set(), set()
    for cell in cells(path, "code"):
        source = "".join(cell["source"])
        defined, used = global_names(symtable.symtable(source, path.name, "exec"))
        if FOLDED & set(cell["metadata"].get("tags", [])):
            folded |= defined
        else:
            shown |= defined
            assert not used & (folded - shown), source


@pytest.fixture(scope="module")
def without_checks():
    pytest.importorskip("nbformat")
    return runpy.run_path(ROOT / "book/_ext/reader_code.py")["without_checks"]


def test_checks_are_taken_out_with_their_comments_and_loops(without_checks):
    source = """\
x = f()  # kept
# About the check.
assert (
    x > 0
)
for key in x:
    if key:
        plotting.glue(key, "text")
for key in x:
    assert key
    print("assert", key)"""
    kept = 'x = f()  # kept\nfor key in x:\n    print("assert", key)'
    assert without_checks(source) == kept


@each_notebook
def test_the_readers_code_stands_without_the_builds_own_cells(path):
    the_builds = set()  # the names that such a cell was the last to define
    for cell in cells(path, "code"):
        defined, used = global_names(symtable.symtable(source_of(cell), "", "exec"))
        if is_for_readers(cell):
            assert not used & (the_builds - defined), source_of(cell)
            the_builds -= defined
        else:
            the_builds |= defined


@each_notebook
def test_the_reader_gets_no_variable_that_only_a_check_uses(path, without_checks):
    def used(sources):
        trees = (ast.walk(ast.parse(source)) for source in sources)
        names = (n for tree in trees for n in tree if isinstance(n, ast.Name))
        return {name.id for name in names if isinstance(name.ctx, ast.Load)}

    code = cells(path, "code")
    kept = [without_checks(source_of(c)) if is_for_readers(c) else "" for c in code]
    for i, source in enumerate(kept):
        needed = used(kept[i:])
        for statement in ast.parse(source).body:
            code_alone = ast.unparse(statement)
            shows_a_table = re.search(r"= (report|held_out)\(", code_alone)
            if (
                isinstance(statement, ast.Assign | ast.FunctionDef)
                and not shows_a_table
            ):
                defined, _ = global_names(symtable.symtable(code_alone, "", "exec"))
                assert not defined or defined & needed, code_alone


@pytest.mark.parametrize("name", ["metric-learning", "faces", "order", "text"])
def test_an_experiment_has_one_visible_cell_of_settings(name):
    [path] = (path for path in NOTEBOOKS if path.stem == name)
    code = cells(path, "code")
    [settings] = (c for c in code if "parameters" in c["metadata"].get("tags", []))
    assert settings["metadata"]["tags"] == ["parameters"]
    others = (source_of(c) for c in code if c is not settings and is_for_readers(c))
    assert not re.search(r"\bseed=\d", "\n".join(others))


def test_every_chapter_is_in_the_contents():
    listed = set(re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text()))
    names = {path.relative_to(ROOT).with_suffix("").as_posix() for path in NOTEBOOKS}
    assert names
    assert names <= listed


def test_the_glossary_links_to_every_defined_term():
    prose = "\n".join(source_of(c) for p in NOTEBOOKS for c in cells(p, "markdown"))
    defined = re.findall(r"^\((def-[\w-]+)\)=", prose, re.MULTILINE)
    glossary = (ROOT / "book/reference/glossary.md").read_text(encoding="utf-8")
    assert sorted(defined) == sorted(set(re.findall(r"<(def-[\w-]+)>", glossary)))


def test_the_teachers_map_has_a_row_for_every_chapter():
    chapters = (p for p in NOTEBOOKS if p.parent.name not in ("book", "reference"))
    page = (ROOT / "book/teaching.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| \{numref\}`%s <ch-([\w-]+)>`", page, re.MULTILINE)
    assert sorted(rows) == sorted(path.stem for path in chapters)
