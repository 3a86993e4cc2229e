"""The notebooks that a reader downloads."""

import json
import os
import re
import subprocess
import sys
import zipfile
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
import numpy as np
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient
from scipy.spatial.distance import pdist, squareform
from sklearn.model_selection import RepeatedKFold, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import itlbook as itl
from itlbook.experiments import faces, order

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
each_page = pytest.mark.parametrize("page", PAGES)
CHEAP = ["getting-started", "parzen", "axioms"]
MYST = (
    r"\{[\w:-]+\}`|^[> ]*(```+|:::+)\{|^:::|^\([\w-]+\)=$|^:[\w-]+:|\[@|\\\(|\\\[|\x02"
)


@pytest.fixture(scope="module")
def offered(site, html):
    def notebook_of(page):
        [button] = html(page).select(".btn-download-notebook-button")
        return ((site / page).parent / button["href"]).resolve()

    return notebook_of


@cache
def read(path):
    return nbformat.read(path, as_version=4)


def sources(notebook, kind):
    return [cell.source for cell in notebook.cells if cell.cell_type == kind]


def prose(notebook):
    """Its Markdown, with that of the tables that its cells show."""
    outputs = (output for cell in notebook.cells for output in cell.get("outputs", []))
    tables = [output.get("data", {}).get("text/markdown", "") for output in outputs]
    text = "\n\n".join(sources(notebook, "markdown") + tables)
    return re.sub(r"\(data:[^)]+\)", "", text)


def letters(text):
    return re.sub(r"[^\w.%]|_", "", text)


def printed(notebook):
    return [
        output.get("text") or output.data["text/markdown"]
        for cell in notebook.cells
        for output in cell.get("outputs", [])
        if output.get("name") == "stdout" or "text/markdown" in output.get("data", {})
    ]


@each_page
def test_the_button_gives_a_plain_notebook_that_says_what_it_needs(site, offered, page):
    path = offered(page)
    assert path.parent == (site / "notebooks").resolve()
    notebook = read(path)
    nbformat.validate(notebook)
    assert re.search(r"pip install \S+/itlbook-\S+\.whl", notebook.cells[0].source)
    text = re.sub(r"\$\$.+?\$\$|\$.+?\$", "", prose(notebook))
    assert [line for line in text.split("\n") if re.search(MYST, line)] == []
    assert not re.search("papermill|mystnb|itl-slider", path.read_text("utf-8"))


def test_it_installs_what_the_library_does_not_bring(offered):
    words, setup, *_ = read(offered("book/using/dependence")).cells
    assert re.search(r"pip install \S+\.whl pandas`", words.source)
    assert re.findall(r'name="(\w+)', setup.source) == ["itlbook", "pandas"]


@each_page
def test_it_holds_what_its_page_shows(offered, html, page):
    notebook, article = read(offered(page)), html(page).article
    text = letters(re.sub(r"\]\([^)]*\)", "", prose(notebook)))
    shown = ".pasted-text, figcaption, :not(summary) > .admonition-title, span.math"
    missing = [
        words
        for element in article.select(shown)
        if not element.find_parent("table")
        for part in element.find_all(string=True)
        if (words := letters(part)) not in text
    ]
    assert missing == []
    assert prose(notebook).count("$$") == 2 * len(article.select("div.math"))

    pictures = json.dumps(notebook).count("iVBORw0KGgo")  # how a PNG file opens
    assert pictures >= len(article.select("figure"))
    code = sources(notebook, "code")[1:]
    on_page = [pre.get_text().strip() for pre in article.select(".cell_input pre")]
    assert [source for source in code if source in on_page] == on_page


@each_page
def test_no_reader_meets_the_books_checks_of_its_prose(offered, page):
    code = sources(read(offered(page)), "code")
    assert not re.search(r"\bassert\b|glue|\.publish\(", "\n".join(code))
    if code:
        assert "settings as published" in read(offered(page)).cells[0].source


@each_page
def test_its_links_lead_somewhere(site, offered, page):
    path, broken = offered(page), []
    address = os.environ.get("ITLBOOK_SITE", "").rstrip("/")
    code_and_maths = r"(?s:```.+?```)|`[^`\n]*`|\$\$.+?\$\$|\$.+?\$"
    text = re.sub(code_and_maths, "", prose(read(path)))
    for link in set(re.findall(r"\]\(([^)\s]+)\)", text)):
        parts = urlsplit(link)
        if address and link.startswith(f"{address}/"):
            found = (site / urlsplit(link.removeprefix(f"{address}/")).path).is_file()
        elif parts.scheme:
            continue
        else:
            target = path.parent / parts.path if parts.path else path
            found = target.is_file()
            if not parts.path:
                found = f'<a id="{parts.fragment}"' in text
            elif found and parts.fragment:
                headings = re.findall(r"^#+ (.+)", prose(read(target)), re.MULTILINE)
                found = letters(unquote(parts.fragment)) in map(letters, headings)
        if not found:
            broken.append(link)
    assert broken == []


@pytest.fixture(scope="module")
def unpacked(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    with zipfile.ZipFile(site / "downloads/itlbook-notebooks.zip") as archive:
        archive.extractall(folder)
    return folder / "notebooks"


def test_the_archive_holds_them_all(offered, unpacked):
    for page in PAGES:
        path = offered(page)
        assert (unpacked / path.name).read_bytes() == path.read_bytes()


@pytest.fixture(scope="module")
def installed(unpacked):
    [wheel] = unpacked.glob("*.whl")
    target = unpacked.parent / "installed"
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-deps"]
    subprocess.run([*pip, "--target", target, wheel], check=True)
    return target


@pytest.fixture(scope="module")
def execute(installed, tmp_path_factory):
    """Run a notebook in a folder. All share a kernel, since imports are slow."""
    settings = {
        "PYTHONPATH": str(installed),
        "ITLBOOK_DATA": str(tmp_path_factory.mktemp("data")),  # ORL is quicker
        "OMP_NUM_THREADS": "1",
        "LOKY_MAX_CPU_COUNT": "1",
    }
    kernel = KernelManager()
    kernel.start_kernel(env=os.environ | settings, cwd=installed)

    def run(notebook, folder):
        afresh = f"%reset -f\n__import__('os').chdir({str(folder)!r})"
        notebook.cells.insert(0, nbformat.v4.new_code_cell(afresh))
        client = NotebookClient(notebook, km=kernel, timeout=600, coalesce_streams=True)
        client.execute()
        client.kc.stop_channels()

    yield run
    kernel.shutdown_kernel(now=True)


@pytest.mark.parametrize("name", CHEAP)
def test_it_runs_outside_the_checkout(name, unpacked, installed, execute):
    notebook = nbformat.read(unpacked / f"{name}.ipynb", as_version=4)
    stored = printed(notebook)
    where = "import itlbook; print(itlbook.__path__[0], end='')"
    notebook.cells.append(nbformat.v4.new_code_cell(where))
    execute(notebook, unpacked)
    assert "".join(printed(notebook)) == "".join([*stored, str(installed / "itlbook")])
    assert "papermill" not in json.dumps(notebook)


def test_a_notebook_alone_can_get_its_library(site, offered, html, tmp_path):
    """From the site's address if that is known, and otherwise from the same menu."""
    page = "book/experiments/order"
    setup = read(offered(page)).cells[1].source
    wheel = re.search(r"pip install -q (\S+)", setup)[1]
    if address := os.environ.get("ITLBOOK_SITE"):
        assert (site / wheel.removeprefix(address).lstrip("/")).is_file()
        return
    [button] = html(page).select(".btn-download-wheel-button")
    file = (site / page).parent / button["href"]
    assert (file.is_file(), f"./{file.name}") == (True, wheel)
    # Without site-packages there is no library, and in this folder no wheel.
    command = [sys.executable, "-IS", "-c", setup.replace("%pip", "pass  #")]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert f"Save {wheel} beside this notebook" in run.stderr


@pytest.fixture
def run_with(unpacked, execute, tmp_path):
    """Run a notebook alone with other settings, and give the tables that it prints."""

    def run(name, **settings):
        notebook = nbformat.read(unpacked / f"{name}.ipynb", as_version=4)
        [cell] = (c for c in notebook.cells if c.metadata.get("tags") == ["parameters"])
        assert set(re.findall(r"^(\w+) =", cell.source, re.MULTILINE)) == set(settings)
        cell.source = "\n".join(f"{key} = {value}" for key, value in settings.items())
        execute(notebook, tmp_path)
        outputs = [out for cell in notebook.cells for out in cell.get("outputs", [])]
        assert [out.text for out in outputs if out.get("name") == "stderr"] == []
        return [
            {row[0]: row[1:] for row in map(table_cells, rows)}
            for text in printed(notebook)
            if (rows := re.findall(r"^\|(.+)\|$", text, re.MULTILINE))
        ]

    return run


def table_cells(row):
    return [cell.strip() for cell in row.split("|")]


def test_table1_follows_its_settings(run_with):
    table, *_ = run_with("order", seed=1, orders=[3, 1.5], n_starts=4, n_seeds=1)
    X, y = itl.datasets.make_stripes(200, random_state=1)
    counts = [0, 0]
    for start in np.random.SeedSequence(1).generate_state(4).tolist():
        for column, alpha in enumerate([3, 1.5]):
            A = order.paper_learner(alpha=alpha, random_state=start).fit(X, y)
            across, up = abs(np.linalg.svd(A.components_)[2][0])
            counts[column] += int(across > up)
    assert table["Order"] == ["3", "1.5"]
    assert table["Horizontal"] == [str(count) for count in counts]
    assert table["Vertical"] == [str(4 - count) for count in counts]
    assert not any("Published" in name for name in table)


def test_fig2a_follows_its_settings(run_with):
    table, own, _ = run_with("metric-learning", seed=3, n_runs=1, n_seeds=1)
    scores = cross_val_score(
        make_pipeline(StandardScaler(), KNeighborsClassifier(4)),
        *itl.datasets.load_wine(return_X_y=True),
        cv=RepeatedKFold(n_splits=2, n_repeats=1, random_state=3),
    )
    assert table["Method"][1] == "Wine"
    assert table["Euclidean"][1].split()[0] == f"{100 * (1 - scores.mean()):.1f}"
    assert "LDA" in own


def test_fig2b_follows_its_settings(run_with):
    shown, _, held_out, *_ = run_with("faces", seed=2, n_seeds=1)
    X, y = itl.datasets.load_orl_faces(return_X_y=True)
    distances = squareform(pdist(faces.paper_model(seed=2).fit_transform(X, y)))
    nearest = np.argsort(distances, axis=1)[:, 1]
    assert shown["ORL"][0] == f"{np.mean(y[nearest] == y):.1%}"
    halves = StratifiedKFold(2, shuffle=True, random_state=2)
    pixels = cross_val_score(KNeighborsClassifier(1), X, y, cv=halves).mean()
    assert held_out["All the pixels"][0] == f"{pixels:.1%}"
