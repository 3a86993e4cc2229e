"""The controls around the text: sliders, folds, links and menus.

A test does a whole job on one page, since opening a page is what takes the time.
"""

import re

import numpy as np
import pytest

from itlbook.experiments import _figures, paper_methods

pytestmark = pytest.mark.site
expect = pytest.importorskip("playwright.sync_api").expect

in_both = pytest.mark.parametrize("browser", ["chromium", "firefox"])
PHONE = 390
FINGER = 44  # pixels: the target size of WCAG 2.5.5


@in_both
def test_figures_and_sliders_enlarge_on_a_phone(visit):
    page = visit("book/theory/divisibility.html", PHONE)
    address, dialog = page.url, page.locator("dialog.enlarged")
    pictures = page.locator("article .itl-slider, article img:not(.itl-slider img)")
    assert page.locator(".enlarge").count() == pictures.count()
    image = page.locator("article img:not(.itl-slider img)").first
    source = image.get_attribute("src")
    image.click()
    assert dialog.locator("img").bounding_box()["width"] >= 700
    page.get_by_role("button", name="Close").click()
    expect(image).to_have_attribute("src", source)
    page.wait_for_function("history.state === null")

    image.click()
    expect(dialog).to_be_visible()
    page.evaluate("history.back()")
    expect(dialog).to_be_hidden()
    assert page.url == address
    expect(image).to_be_in_viewport()

    slider = page.locator("article .itl-slider").first
    box = slider.locator("input").bounding_box()
    assert box["height"] >= FINGER
    assert box["width"] >= 0.75 * PHONE
    page.locator(".itl-slider + .enlarge").first.press("Enter")
    expect(dialog.locator("input")).to_be_in_viewport(ratio=1)
    dialog.locator("input").press("End")
    assert dialog.locator("img").last.bounding_box()["width"] >= 700
    page.keyboard.press("Escape")
    expect(slider.locator("img").last).to_be_visible()


@in_both
def test_the_drawers_lead_to_a_section_and_a_page_on_a_phone(visit):
    page = visit("book/reference/data.html", PHONE)
    page.locator(".secondary-toggle:visible").click()
    link = page.locator("dialog[open] .toc-h2 > a").last
    section = page.locator(link.get_attribute("href"))
    link.click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(section.locator("h2")).to_be_in_viewport()

    page.locator(".primary-toggle:visible").click()
    expect(page.locator("dialog[open] a.current")).to_be_in_viewport()
    page.locator("dialog[open] a[href*='changelog']").click()
    page.wait_for_url("**/changelog.html")
    expect(page.locator("article h1")).to_be_visible()


@in_both
def test_a_solution_opens_the_contents_follow_and_a_number_leads_to_its_formula(visit):
    page = visit("book/experiments/faces.html")
    solution = page.locator(".solution").first
    text = solution.locator("section p").first
    expect(text).to_be_hidden()
    solution.get_by_text("Solution to").click()
    expect(text).to_be_visible()
    solution.locator(".toggle-button").press("Enter")
    expect(text).to_be_hidden()

    for index in (3, 1):
        section = page.locator("article section:has(> h2)").nth(index)
        section.evaluate(
            "s => scrollTo(0, scrollY + s.getBoundingClientRect().top + 50)"
        )
        current = page.locator("#pst-page-toc-nav .toc-h2.active > a")
        expect(current).to_have_attribute("href", f"#{section.get_attribute('id')}")
        expect(current).to_be_in_viewport()

    page.get_by_role("link", name="(P17)", exact=True).first.click()
    page.wait_for_url("**/metric-learning.html#eq-p17")
    expect(page.locator(".eqno", has_text="(P17)")).to_be_in_viewport()


def test_the_front_page_has_lighter_subheadings_and_cites_by_label(visit):
    page = visit("book/index.html")
    font = """heading => {
        const { fontSize, fontWeight } = getComputedStyle(heading);
        return [fontSize, fontWeight].map(parseFloat);
    }"""
    size2, weight2 = page.locator("article h2").first.evaluate(font)
    size3, weight3 = page.locator("article h3").first.evaluate(font)
    assert size2 > size3
    assert weight2 >= weight3

    page.locator("article a[href*='bibliography.html#']", has_text="2005").first.click()
    expect(page.locator(":target .label")).to_contain_text("Lafferty and Lebanon, 2005")
    # The sidebar was at its top on the last page, and this one is at its foot.
    expect(page.locator(".bd-sidebar-primary a.current")).to_be_in_viewport()
    labels = page.locator(".citation .label").all_text_contents()
    assert [x for x in labels if not re.fullmatch(r"\[[^\\{]+, \d{4}\w?\]", x)] == []


def test_the_methods_of_fig2a_can_be_read_on_a_phone(visit):
    page = visit("book/experiments/metric-learning.html", PHONE)
    methods = list(paper_methods())
    errors = np.full((4, len(methods)), 0.1)
    figure = _figures.errors(list("ABCD"), methods, errors, errors)
    points = figure.axes[0].get_yticklabels()[0].get_fontsize()
    pixels = page.locator("#fig-2a img").bounding_box()["width"]
    assert points / 72 * pixels / figure.get_figwidth() >= 11.5


def test_the_address_of_a_merged_chapter_leads_to_the_new_one(site):
    assert "url=comparing.html" in (site / "book/using/diversity.html").read_text()
    assert (site / "book/using/comparing.html").is_file()
