"""A Sphinx extension for what the theme's own options cannot change."""

from collections import Counter
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx

# Pages that are gone, and the page beside each that took over its subject.
_MOVED = {"book/using/diversity.html": "comparing.html"}
# The extensions give every box of a kind the same id.
_REPEATED = {"proof", "proof-content", "exercise-content", "solution-content"}


def _name_boxes(app: Sphinx, doctree: nodes.document, page: str) -> None:
    """Give each box an id of its own, so that a link can lead to it."""
    if app.builder.format != "html":
        return
    counts: Counter[str] = Counter()
    for node in doctree.findall(nodes.Element):
        if isinstance(node, nodes.admonition) and not node["ids"]:
            kind = "box"
        elif node["ids"] and node["ids"][0] in _REPEATED:
            kind = node["ids"][0]
        else:
            continue
        counts[kind] += 1
        node["ids"][:1] = [f"{kind}-{counts[kind]}"]


def _drop_thebe(
    app: Sphinx, page: str, template: str, context: dict[str, Any], doctree: Any
) -> None:
    """Thebe's scripts are added even when it is off, and then throw on every page."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes}".lower()
    ]


def _redirect(app: Sphinx, error: Exception | None) -> None:
    for old, new in _MOVED.items():
        if (page := Path(app.outdir, old)).with_name(new).is_file():
            page.write_text(
                '<!doctype html><html lang="en"><meta charset="utf-8">'
                f'<meta http-equiv="refresh" content="0; url={new}">'
                f'<title>Moved</title><a href="{new}">This page has moved.</a></html>'
            )


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-resolved", _name_boxes)
    app.connect("html-page-context", _drop_thebe, priority=900)
    app.connect("build-finished", _redirect)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
