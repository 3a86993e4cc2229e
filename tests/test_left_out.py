"""A chapter that needs a package which this machine cannot have."""

import os
from pathlib import Path
from unittest import mock

import pytest

nbformat = pytest.importorskip("nbformat")
sphinx = pytest.importorskip("sphinx.cmd.build")
pytest.importorskip("myst_nb")

CONF = """\
extensions = ["myst_nb", "run_ahead"]
nb_execution_mode = "force"
"""


@pytest.mark.parametrize("required", ["", "1"])
def test_it_is_left_out_with_a_note_except_in_ci(
    required, tmp_path, monkeypatch, capsys
):
    source, v4 = tmp_path / "source", nbformat.v4
    source.mkdir()
    (source / "conf.py").write_text(CONF)
    cells = [
        v4.new_markdown_cell("(ch-x)=\n# A title\n\nSee {numref}`a-figure`."),
        v4.new_code_cell("import no_such_package"),
    ]
    kernel = {"name": "python3", "display_name": "Python 3"}
    metadata = {"needs": ["no_such_package"], "kernelspec": kernel}
    nbformat.write(
        v4.new_notebook(cells=cells, metadata=metadata), source / "index.ipynb"
    )
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "book/_ext")
    with mock.patch.dict(os.environ, ITLBOOK_REQUIRE_ALL=required):
        code = sphinx.main(["-Wn", str(source), str(tmp_path / "html")])
    errors = capsys.readouterr().err
    if required:
        assert code
        assert "index needs no_such_package" in errors
    else:
        assert code == 0, errors
        page = (tmp_path / "html/index.html").read_text("utf-8")
        assert "left out of this build" in page
        assert 'id="ch-x"' in page
