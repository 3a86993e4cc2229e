"""A directive that lists public names once, as a table and as full entries."""

from importlib import import_module
from inspect import isclass, unwrap
from pkgutil import resolve_name
from typing import ClassVar

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective


class Api(SphinxDirective):
    """``{api} MODULE``, with lines ``NAME [MEMBER ...] | CHAPTER | SUMMARY``."""

    required_arguments: ClassVar[int] = 1
    has_content: ClassVar[bool] = True

    def run(self) -> list[nodes.Node]:
        (module,) = self.arguments
        table = ["| Name | What it gives | Chapter |", "|---|---|---|"]
        entries: list[nodes.Node] = []
        for line in self.content:
            names, chapter, summary = (part.strip() for part in line.split("|"))
            name, *members = names.split()
            link = f"{{ref}}`{chapter}`"
            table.append(f"| {{py:obj}}`~{module}.{name}` | {summary} | {link} |")
            entries += self._entry(module, name, members, link)
        return [*self.parse_text_to_nodes("\n".join(table)), *entries]

    def _entry(
        self, module: str, name: str, members: list[str], link: str
    ) -> list[nodes.Node]:
        target = getattr(import_module(module), name)
        kind = "class" if isclass(target) else "function"
        lines = [f".. currentmodule:: {module}", f".. auto{kind}:: {module}.{name}", ""]
        for member in members:
            kind = "method" if callable(getattr(target, member)) else "property"
            lines.append(f"   .. auto{kind}:: {member}")
        entry = self.parse_text_to_nodes("\n".join(["```{eval-rst}", *lines, "```"]))
        (chapter,) = self.parse_text_to_nodes(f"In the book: {link}.")
        chapter["classes"].append("api-chapter")
        description = next(node for node in entry if isinstance(node, addnodes.desc))
        description[-1].insert(1, chapter)  # after the docstring's first sentence
        # The source link misses what is inherited, unless it is told the base class.
        _, *signatures = description.findall(addnodes.desc_signature)
        for signature, member in zip(signatures, members, strict=True):
            value = getattr(target, member)
            code = unwrap(getattr(value, "fget", None) or getattr(value, "func", value))
            signature["module"], signature["fullname"] = (
                code.__module__,
                code.__qualname__,
            )
        for kind_of_value in description.findall(nodes.classifier):
            kind_of_value["support_smartquotes"] = False  # default="gaussian" is code
        return entry


def _module_of_property(app: Sphinx, module: str, name: str) -> str | None:
    """Sphinx asks an object for its module, which a property does not know."""
    value = resolve_name(f"{module}:{name}")
    return value.fget.__module__ if isinstance(value, property) else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("viewcode-follow-imported", _module_of_property)
    app.add_directive("api", Api)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
