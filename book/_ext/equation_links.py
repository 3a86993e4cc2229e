"""Turn each "(P5)" in prose into a link to the formula that is tagged P5."""

import re
from typing import Any

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util.nodes import make_refnode

TAG = re.compile(r"\\tag\{([^}]*)\}")
NUMBER = re.compile(r"\bP\d+\b")
MENTION = re.compile(r"(\(P\d+\))")
NOT_PROSE = (nodes.FixedTextElement, nodes.literal, nodes.math, nodes.reference)


def paper_anchor(number: str) -> str:
    return f"eq-{number.lower()}"


def _mark_formulas(app: Sphinx, doctree: nodes.document) -> None:
    numbers = app.env.metadata[app.env.docname].setdefault("paper_equations", [])
    for formula in list(doctree.findall(nodes.math_block)):
        for number in NUMBER.findall(" ".join(TAG.findall(formula.astext()))):
            if number not in numbers:
                numbers.append(number)
                target = nodes.target(ids=[paper_anchor(number)])
                formula.parent.insert(formula.parent.index(formula), target)


def _is_prose(text: nodes.Text) -> bool:
    parent = text.parent
    while parent is not None:
        # A section's title is copied into the contents, where it is a link already.
        is_heading = isinstance(parent, nodes.title) and isinstance(
            parent.parent, nodes.section
        )
        if is_heading or isinstance(parent, NOT_PROSE):
            return False
        parent = parent.parent
    return True


class LinkMentions(SphinxPostTransform):
    default_priority = 20  # after cross-references and glued text are filled in

    def run(self, **kwargs: Any) -> None:
        # A number that is tagged twice leads to its first page in reading order.
        pages = {
            f"({number})": page
            for page in reversed(self.env.collect_relations())
            for number in self.env.metadata[page].get("paper_equations", [])
        }
        for text in list(self.document.findall(nodes.Text)):
            if MENTION.search(text) and _is_prose(text):
                parts = MENTION.split(text)
                text.parent.replace(text, [self._link(part, pages) for part in parts])

    def _link(self, text: str, pages: dict[str, str]) -> nodes.Node:
        if text not in pages:
            return nodes.Text(text)
        here, anchor = self.env.docname, paper_anchor(text[1:-1])
        return make_refnode(
            self.app.builder, here, pages[text], anchor, nodes.Text(text)
        )


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("doctree-read", _mark_formulas)
    app.add_post_transform(LinkMentions)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
