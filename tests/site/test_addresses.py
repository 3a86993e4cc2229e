"""A miniature of the book, built with and without addresses."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
import yaml
from bs4 import BeautifulSoup
from nbformat import v4
from sphinx.errors import ConfigError

import itlbook as itl

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
SITE = "https://example.org/book/"
REPOSITORY = "https://github.com/OWNER/NAME"
WHEEL = f"itlbook-{itl.__version__}-py3-none-any.whl"
START = """# Start

See {ref}`later`.

```{of-this-build} installation
```

```{of-this-build} downloads
```
"""


@pytest.fixture(scope="module")
def miniature(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("miniature")
    real = yaml.safe_load((ROOT / "_config.yml").read_text(encoding="utf-8"))
    config = {
        "execute": {"execute_notebooks": "off"},
        "latex": real["latex"],
        "sphinx": {
            "local_extensions": {"takeaway": str(ROOT / "book/_ext")},
            "config": {"html_theme_options": {"use_download_button": False}},
        },
    }
    contents = {"format": "jb-book", "root": "start", "chapters": [{"file": "other"}]}
    (folder / "_config.yml").write_text(yaml.dump(config))
    (folder / "_toc.yml").write_text(yaml.dump(contents))
    (folder / "other.md").write_text("# Other\n\n(later)=\n## Later on\n")
    cells = [
        v4.new_markdown_cell(START),
        v4.new_code_cell("import sklearn\nimport yaml"),
    ]
    language = {"language_info": {"name": "python"}}
    notebook = v4.new_notebook(cells=cells, metadata=language)
    nbformat.write(notebook, folder / "start.ipynb")
    # The real build has made the wheel, which takes longer than all the rest.
    (folder / "_build/html/downloads").mkdir(parents=True)
    shutil.copy(site / "downloads" / WHEEL, folder / "_build/html/downloads")
    return folder


def built(folder, site="", repository=""):
    """The first page's links, and the text of its notebook."""
    command = shutil.which("jupyter-book", path=Path(sys.executable).parent)
    addresses = {"ITLBOOK_SITE": site, "ITLBOOK_REPOSITORY": repository}
    subprocess.run(
        [command, "build", folder, "-W"], env=os.environ | addresses, check=True
    )
    html = folder / "_build/html"
    page = BeautifulSoup((html / "start.html").read_bytes(), "html.parser")
    cells = nbformat.read(html / "notebooks/start.ipynb", as_version=4).cells
    return {a["href"] for a in page.select("a")}, "\n".join(c.source for c in cells)


def test_links_follow_the_addresses_and_the_pdf(miniature):
    links, notebook = built(miniature)
    assert {f"downloads/{WHEEL}", "notebooks/start.ipynb"} <= links
    assert not [link for link in links if "//" in link or link.endswith(".pdf")]
    assert "(other.ipynb#Later-on)" in notebook
    assert f"`pip install ./{WHEEL} pyyaml`" in notebook, "and scikit-learn comes too"

    (miniature / "_build/html/downloads/itlbook.pdf").touch()
    links, notebook = built(miniature, site=SITE, repository=REPOSITORY)
    assert {
        "downloads/itlbook.pdf",
        REPOSITORY,
        "https://colab.research.google.com/github/OWNER/NAME/blob/notebooks/start.ipynb",
        "https://mybinder.org/v2/gh/OWNER/NAME/notebooks?labpath=start.ipynb",
    } <= links
    assert f"({SITE}other.html#later)" in notebook
    assert f"pip install {SITE}downloads/{WHEEL}" in notebook


def test_a_malformed_address_is_refused(monkeypatch):
    monkeypatch.setenv("ITLBOOK_REPOSITORY", "OWNER/NAME")
    addresses = runpy.run_path(str(ROOT / "book/_ext/takeaway/addresses.py"))
    with pytest.raises(ConfigError, match="ITLBOOK_REPOSITORY is 'OWNER/NAME'"):
        addresses["repository"]()
