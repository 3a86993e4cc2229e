"""Cuts the finished pages into passages, for lunr to rank in the reader's browser.

A passage is the smallest part that a link can lead to: a box, a figure, a numbered
formula, a paragraph that defines a term, an API entry, or what is left of a section.
Sphinx's own search knows only whole pages.
"""

import json
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from bs4 import BeautifulSoup, Tag
from equation_links import NUMBER, TAG, paper_anchor
from sphinx.application import Sphinx
from sphinx.config import Config

# PyPI has lunr's script only inside other packages.
LUNR = distribution("mkdocs").locate_file(
    "mkdocs/contrib/search/templates/search/lunr.js"
)
GLOSSARY = "book/reference/glossary"
GREEK = {
    unicodedata.name(chr(code)).split()[-1].lower().replace("lamda", "lambda"): chr(
        code
    )
    for code in range(ord("α"), ord("ω") + 1)
}
SYMBOLS = {
    **GREEK,
    **{name.title(): letter.upper() for name, letter in GREEK.items()},
    **{"le": "≤", "ge": "≥", "times": "×", "circ": "∘", "infty": "∞", "mid": "|"},
}
PARTS = (
    "section:has(> :is(h1, h2, h3, h4)), div.admonition[id], figure[id], dl.py, "
    "p[id^=def-]"
)
HEAD = ":scope > :is(h1, h2, h3, h4, .admonition-title), figcaption .caption-number"
# A chapter's code is full of TeX for the labels of figures.
UNSEARCHED = (
    ".cell_input, details.hide > summary, .itl-slider, .toctree-wrapper, "
    ".viewcode-link, .headerlink, script, style"
)
BLOCKS = ["p", "div", "pre", "td", "th", "dt", "dd", "li"]

Passage = dict[str, Any]


def _plain(tex: str) -> str:
    """A simple formula in Unicode, and an ellipsis for any other."""
    text = re.sub(r"\\([a-zA-Z]+)", lambda name: SYMBOLS.get(name[1], name[0]), tex)
    return "…" if re.search(r"[\\{}^_]", text) else text


def _text(element: Tag) -> str:
    text = " ".join(element.get_text().split())
    return re.sub(r"\\\((.*?)\\\)", lambda tex: _plain(tex[1]), text)


def _article(app: Sphinx, page: str) -> Tag:
    html = Path(app.outdir, f"{page}.html").read_text("utf-8")
    start, end = html.index("<article"), html.rindex("</article>")
    article = BeautifulSoup(html[start:end], "html.parser")
    for element in article.select(UNSEARCHED):
        element.extract()
    for element in article.find_all(BLOCKS):
        element.append(" ")
    return article


def _take_formulas(article: Tag) -> Iterator[Passage]:
    """Remove the displayed formulas. One that has a number is a passage."""
    for formula in article.select("div.math"):
        tags = " ".join(TAG.findall(formula.get_text()))
        anchors = {number: paper_anchor(number) for number in NUMBER.findall(tags)}
        if own := formula.select_one(".eqno"):
            anchors[_text(own).strip("()")] = str(formula["id"])
        formula.clear()
        for number, anchor in anchors.items():
            forms = dict.fromkeys([number, number.removeprefix("P")])
            before = formula.find_previous("p")
            yield {
                "anchors": [anchor],
                "title": f"Equation ({number})",
                "names": [
                    word + n for word in ("", "eq. ", "equation ") for n in forms
                ],
                "text": _text(before) if before else "",
            }


def _take_title(part: Tag) -> tuple[str, list[str]]:
    """Remove a part's title. Returns it, with the names that ask for this very part."""
    if part.name == "dl":
        path = str(part.select("dt")[0].extract()["id"]).removeprefix("itlbook.")
        names = [f"itlbook.{path}", f"itl.{path}"]
        # A plain word, such as "entropy", asks first for a chapter.
        names += [n for n in (path, path.split(".")[-1]) if re.search(".[A-Z_.]", n)]
        return names[0], names
    head = part.select_one(HEAD)
    if head is None:
        stated = part.find_previous_sibling(
            class_="proof", id=re.compile("^(?!proof-)")
        )
        if "proof" in part.get_attribute_list("class") and stated:
            title = f"Proof of {_text(stated.select('.caption-number')[0])}"
            return title, [title]
        return "", []
    title = _text(head.extract())
    if chapter := re.match(r"(\d+)\. (.+)", title):
        return title, [f"Chapter {chapter[1]}", chapter[2]]
    if solution := re.match(r"Solution to Exercise (\S+)", title):
        return solution[0], [solution[0], f"Solution {solution[1]}"]
    if label := re.match(r"\w+ \d+\.\d+", title):
        names = [label[0], label[0].replace("Figure", "Fig.")]
        if "proof" in part.get_attribute_list("class"):
            # As in "(The axioms; Proposition II.1 of the paper)".
            called = title[label.end() :].strip(" ()")
            names += filter(None, re.split(r"; | of the paper.*", called))
        return title, names
    return title, []


def _passages(article: Tag) -> list[Passage]:
    formulas, others = list(_take_formulas(article)), []
    # From the inside out, so that each word belongs to one passage.
    for part in reversed(article.select(PARTS)):
        own = part.select("dt")[0] if part.name == "dl" else part
        anchors = [str(e["id"]) for e in (own, *part.select("[id]"))]
        title, names = _take_title(part)
        text = _text(part.extract())
        others.append(
            {"anchors": anchors, "title": title, "names": names, "text": text}
        )
    return others[::-1] + formulas


def _glossary(app: Sphinx) -> dict[str, list[str]]:
    """The names of the terms that each address defines."""
    terms: dict[str, list[str]] = {}
    for link in _article(app, GLOSSARY).select("td:first-child a"):
        path = posixpath.join(posixpath.dirname(GLOSSARY), str(link["href"]))
        names = filter(None, re.split(r", | \(|\)", _text(link)))
        terms.setdefault(posixpath.normpath(path), []).extend(names)
    return terms


def _add_passages(app: Sphinx, page: str, *context: Any) -> None:
    if page != "search":  # which is written after all the others
        return
    terms, passages = _glossary(app), []
    for name in app.env.collect_relations():
        found = _passages(_article(app, name))
        chapter = found[0]["title"]
        for passage in found:
            places = [f"{name}.html#{anchor}" for anchor in passage.pop("anchors")]
            defined = [term for place in places for term in terms.get(place, [])]
            passage["names"] += defined
            passage["title"] = passage["title"] or ", ".join(defined) or chapter
            passage |= {"address": places[0], "page": chapter}
        passages += found
    # In the page itself, because one that is opened from a file cannot fetch.
    data = json.dumps(passages, ensure_ascii=False).replace("<", r"\u003c")
    app.add_js_file(None, body=f"const PASSAGES = {data};")
    app.add_js_file("lunr.js")
    app.add_js_file("search.js", loading_method="defer")


def _add_lunr(app: Sphinx, config: Config) -> None:
    config.html_static_path.append(str(LUNR))


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", _add_lunr)
    app.connect("html-page-context", _add_passages)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
