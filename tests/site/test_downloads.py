"""The library, the results and the PDF that the site carries."""

import csv
import json
import re
import subprocess
import tarfile
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from pybtex.database import parse_string

import itlbook as itl

pytestmark = pytest.mark.site

ROOT = Path(__file__).parents[2]
PAGES = re.findall(r"(?:root|file): (\S+)", (ROOT / "_toc.yml").read_text())
RESULTS = {
    "fig2a": "experiments/metric-learning",
    "fig2b": "experiments/faces",
    "fig3": "experiments/order",
    "table1": "experiments/order",
    "text": "diffusion/text",
}


@pytest.fixture
def article(html):
    return lambda page: html(page).article


def rows(site, name):
    with (site / "results" / f"{name}.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def table_rows(article):
    return [
        [cell.get_text().strip() for cell in row.select("td")]
        for row in article.select("tr")
    ]


def test_the_wheel_and_the_source_hold_the_library(site):
    release = f"itlbook-{itl.__version__}"
    modules = {p.relative_to(ROOT).as_posix() for p in ROOT.glob("itlbook/**/*.py")}
    with zipfile.ZipFile(site / f"downloads/{release}-py3-none-any.whl") as wheel:
        assert {name for name in wheel.namelist() if name.endswith(".py")} == modules
    with tarfile.open(site / f"downloads/{release}.tar.gz") as source:
        assert {f"{release}/{name}" for name in modules} <= set(source.getnames())
        for name in ("Makefile", "examples/losses.py", "book/index.ipynb"):
            assert f"{release}/{name}" in source.getnames()


def test_the_wheel_declares_the_terms_of_each_bundled_file(site):
    [path] = site.glob("downloads/*.whl")
    with zipfile.ZipFile(path) as wheel:
        record = f"itlbook-{itl.__version__}.dist-info/METADATA"
        declared = message_from_bytes(wheel.read(record))["License-Expression"]
        notice = wheel.read("itlbook/datasets/data/NOTICE").decode()
        files = {Path(n).name for n in wheel.namelist() if "/datasets/data/" in n}
    terms = dict(re.findall(r"^(\S+) \((\S+)\)$", notice, re.MULTILINE))
    assert set(terms) == files - {"NOTICE"}
    assert set(declared.split(" AND ")) == {"MIT", *terms.values()}


def test_the_citation_is_bibtex_for_this_version(article):
    [entry] = article("book/getting-started").select(".highlight-bibtex")
    fields = parse_string(entry.get_text(), "bibtex").entries["itlbook"].fields
    assert fields["note"] == f"Version {itl.__version__}"


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_links_to_its_numbers_and_their_record(site, article, name):
    links = article(f"book/{RESULTS[name]}").select(".result-files a")
    assert {f"{name}.csv", f"{name}.json"} <= {Path(a["href"]).name for a in links}
    record = json.loads((site / "results" / f"{name}.json").read_bytes())
    assert list(rows(site, name)[0]) == list(record["columns"])
    assert (record["seed"], record["versions"]["itlbook"]) == (0, itl.__version__)
    assert record["units"]


def test_the_saved_numbers_are_those_on_the_page(site, article):
    counts = [row["horizontal"] for row in rows(site, "table1")]
    assert ["Horizontal", *counts] in table_rows(article("book/experiments/order"))


def test_the_saved_errors_are_those_of_the_default_experiment(site):
    saved = [float(r["error"]) for r in rows(site, "fig2a") if r["method"] == "CEML"]
    again = itl.experiments.fig2a({"CEML": itl.experiments.paper_methods()["CEML"]})
    assert saved == pytest.approx(again.mean[:, 0], abs=5e-4)


def test_every_number_in_the_report_is_in_a_file_that_its_section_links_to(
    site, article
):
    number, checked = r"[+−]?\d[\d.]*%?(?: \[.+?\])?", 0
    for section in article("book/reference/replication").select("section section"):
        quoted = set()
        for link in section.select(".result-files a[href*='report-'][href$='.csv']"):
            name = Path(link["href"]).stem
            record = json.loads((site / "results" / f"{name}.json").read_bytes())
            assert record["settings"]
            for row in rows(site, name):
                quoted |= {row["quoted"], row["quoted"].split(" [")[0]}
        for pasted in section.select(".pasted-text"):
            text = pasted.get_text().replace("32 × 32", "")
            assert set(re.findall(number, text)) <= quoted
            checked += len(re.findall(number, text))
    assert checked > 50


def test_the_pdf_has_every_statement_figure_and_solution(site, article):
    pdf = site / "downloads/itlbook.pdf"
    if not pdf.exists():
        pytest.skip("THE PDF WAS NOT TESTED: run `make pdf` first.")
    assert article("book/getting-started").select("a[href$='itlbook.pdf']")
    text = subprocess.check_output(["pdftotext", pdf, "-"], encoding="utf-8")
    lines = [line.strip() for line in text.splitlines()]
    pages = [article(page) for page in PAGES]

    numbers = [n.get_text().strip() for p in pages for n in p.select(".caption-number")]
    in_chapters = [n for n in numbers if re.fullmatch(r"\w+ \d+\.\d+", n)]
    assert len(in_chapters) > 100
    assert [n for n in in_chapters if not any(x.startswith(n) for x in lines)] == []
    assert lines.count("Solution") == sum(len(p.select("div.solution")) for p in pages)
    assert "<Slider" not in text
    assert "<Figure" not in text
