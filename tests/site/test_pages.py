import ast
import builtins
import doctest
import pkgutil
import re
from functools import cache
from html import unescape
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

pytestmark = pytest.mark.site

CONTENTS = (Path(__file__).parents[2] / "_toc.yml").read_text()
PAGES = [f"{name}.html" for name in re.findall(r"(?:root|file): (\S+)", CONTENTS)]
PHONE, DESKTOP = 390, 1280
LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
BAD_MATHS = (
    "mjx-merror, mjx-container [style*='color: red'], .math:not(:has(mjx-container))"
)
PROSE = """article => {
    const copy = article.cloneNode(true);
    copy.querySelectorAll('pre, code, .math, script').forEach(e => e.remove());
    return copy.textContent;
}"""
UNLINKED_EQUATIONS = r"""() => {
    const copy = document.querySelector('article').cloneNode(true);
    copy.querySelectorAll('a, pre, code, .math, h2, h3').forEach(e => e.remove());
    return copy.textContent.match(/.{0,30}\(P\d+\)/g) ?? [];
}"""
UNFOLD = """() => {
    document.head.insertAdjacentHTML('beforeend', `<style>
        * { transition: none !important }
        .sd-tab-content { display: block !important }
    </style>`);
    document.querySelectorAll('article details').forEach(d => d.open = true);
    document.querySelectorAll('.toggle-hidden .toggle-button').forEach(b => b.click());
}"""
COPY_ALL = """() => {
    let copied;
    addEventListener('copy', () => copied = document.activeElement.value);
    const copy = button => (copied = null, button.click(), copied);
    const entries = [...document.querySelectorAll('section > dl.py')];
    return Object.fromEntries(entries.map(
        e => [e.firstElementChild.id, [...e.querySelectorAll('.copybtn')].map(copy)]
    ));
}"""
# Between them, these have nearly every kind of content.
IN_FIREFOX = ["book/theory/divisibility.html", "book/reference/api.html"]


@pytest.mark.parametrize(
    ("browser", "path"),
    [("chromium", path) for path in PAGES] + [("firefox", path) for path in IN_FIREFOX],
)
def test_page_renders_whole_at_both_widths_in_both_themes(visit, path):
    page = visit(path, PHONE)
    assert page.locator(BAD_MATHS).all_text_contents() == []
    prose = page.locator("article.bd-article").evaluate(PROSE)
    assert re.findall(r".{0,30}(?:\$|\\[a-z]{2,}|\{[a-z:]+\}|`).{0,30}", prose) == []
    bad_images = page.locator("article img").evaluate_all(
        """images => images
            .filter(i => !i.naturalWidth || !i.alt.includes(' '))
            .map(i => i.src.slice(0, 100))"""
    )
    assert bad_images == [], "broken, or without alt text"
    assert page.evaluate(UNLINKED_EQUATIONS) == []

    for slider in page.locator(".itl-slider").all():
        check_that_it_moves_by_keyboard(slider)
    for name, copied in page.evaluate(COPY_ALL).items():
        check_that_they_are_its_doctests_and_stand_alone(name, copied)

    page.evaluate(UNFOLD)
    assert page.evaluate(LAYOUT_FAULTS) == [], "on a phone, in the light theme"
    # The theme changes colours and the width changes places, so two views show all.
    page.set_viewport_size({"width": DESKTOP, "height": 800})
    page.evaluate("document.documentElement.dataset.theme = 'dark'")
    assert page.evaluate(LAYOUT_FAULTS) == [], "on a desktop, in the dark theme"
    if path == "book/reference/api.html":
        assert page.locator("table.stacked").count() == 0


def check_that_it_moves_by_keyboard(slider):
    seen = set()
    for key in ("Home", "ArrowRight", "End"):
        slider.locator("input").press(key)
        [(value, picture)] = slider.locator("img:visible").evaluate_all(
            "frames => frames.map(frame => [frame.dataset.value, frame.src])"
        )
        assert value == slider.locator("output").inner_text()
        seen.add(picture)
    assert len(seen) == 3


def check_that_they_are_its_doctests_and_stand_alone(name, copied):
    assert [code for code in copied if undefined_names(code)] == [], name
    tests = doctest.DocTestFinder().find(pkgutil.resolve_name(name), name)
    tested = "".join(example.source for test in tests for example in test.examples)
    assert ast.dump(ast.parse("\n".join(copied))) == ast.dump(ast.parse(tested)), name


def undefined_names(code):
    used, bound = set(), set(dir(builtins))
    for node in ast.walk(ast.parse(code)):
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.Name(name) | ast.arg(name) | ast.FunctionDef(name):
                bound.add(name)
            case ast.alias(name, short):
                bound.add(short or name.partition(".")[0])
    return used - bound


@cache
def anchors(file):
    return set(re.findall(r'\bid="([^"]+)"', file.read_text()))


@pytest.mark.parametrize("path", PAGES)
def test_links_lead_somewhere(site, path):
    source, broken = site / path, []
    for link in set(re.findall(r'<a\b[^>]*\bhref="([^"]+)"', source.read_text())):
        parts = urlsplit(unescape(link))
        if parts.scheme:
            continue
        target = source.parent / unquote(parts.path) if parts.path else source
        if not target.is_file() or (
            parts.fragment and unquote(parts.fragment) not in anchors(target.resolve())
        ):
            broken.append(link)
    assert broken == []
