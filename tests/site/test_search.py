"""The search: what it finds first, and where a result leads."""

import json
import re

import pytest

pytestmark = pytest.mark.site
expect = pytest.importorskip("playwright.sync_api").expect

SEARCH = """query => {
    const results = document.getElementById('search-results');
    results.replaceChildren();
    Search.performSearch(query);
    const all = (selector, read) => [...results.querySelectorAll(selector)].map(read);
    return {
        links: all('a', a => a.getAttribute('href')),
        marked: all('mark', mark => mark.textContent),
    };
}"""
FIRST = {
    "Gram matrix": "theory/parzen.html#parzen-kernel",
    "hadamard products": "theory/joint.html#def-hadamard-product",
    "joint entropy": "theory/joint.html#joint-definition",
    "joint_entropy": "api/measures.html#itlbook.joint_entropy",
    "P16": "theory/derivatives.html#eq-p16",
    "equation 16": "theory/derivatives.html#eq-p16",
    "(16)": "theory/derivatives.html#eq-p16",
    "Schur's product theorem": "theory/joint.html#joint-schur-product",
}


@pytest.fixture(scope="module")
def passages(site):
    page = (site / "search.html").read_text("utf-8")
    return json.loads(re.search(r"const PASSAGES = (.+);</script>", page)[1])


@pytest.fixture
def search(visit):
    page = visit("search.html", from_file=True)
    return lambda query: page.evaluate(SEARCH, query)


def test_each_passage_has_a_short_title_and_lies_at_its_address(passages, html):
    places = {}
    for page in {passage["address"].split(".html#")[0] for passage in passages}:
        elements = html(page).select("[id]")
        assert len({element["id"] for element in elements}) == len(elements), page
        places |= {f"{page}.html#{element['id']}": element for element in elements}
    for passage in passages:
        address, place = passage["address"], places[passage["address"]]
        assert 0 < len(passage["title"]) <= 90, address
        assert not re.search(r"\\[([]", passage["title"] + passage["text"]), address
        if not passage["title"].startswith("Equation"):  # its text is what leads to it
            there = (place.parent if place.name == "dt" else place).get_text()
            words = re.findall(r"[a-z]{4,}", passage["text"])
            assert [word for word in words if word not in there] == [], address
    boxes = {
        a
        for a, e in places.items()
        if {"proof", "exercise", "solution"} & {*e.get("class", [])}
    }
    assert boxes <= {passage["address"] for passage in passages}


def test_what_a_query_names_comes_first(search, html):
    joint = html("book/theory/joint")
    own = joint.select_one("div.math:has(.eqno)")
    theorem = joint.select("div.theorem")[1]
    wanted = FIRST | {
        own.select_one(".eqno").get_text().rstrip("#"): f"joint.html#{own['id']}",
        theorem.select_one(".caption-number").get_text(): f"joint.html#{theorem['id']}",
    }
    for query, address in wanted.items():
        assert search(query)["links"][0].endswith(address), query
    chapter, *others = search("entropy")["links"]
    assert "/theory/" in chapter
    assert others[0].endswith("#itlbook.entropy")


def test_either_spelling_finds_the_same(search):
    for first, second in [
        ("majorisation", "majorization"),
        ("neighbour", "neighbor"),
        ("centre", "center"),
        ("Renyi", "Rényi"),
        ("Loewner", "Löwner"),
    ]:
        found = search(first)
        assert found["marked"], first
        assert found == search(second)
    assert "Schoenberg" in search("Shoenberg")["marked"]


@pytest.mark.parametrize("browser", ["chromium", "firefox"])
def test_the_search_box_leads_into_a_folded_solution(visit, passages):
    solution = next(p for p in passages if "faces-solution" in p["address"])
    words = re.findall(r"(?<= )[a-z]{5,}(?= )", solution["text"])
    page = visit("book/reference/data.html", from_file=True)
    page.locator(".search-button__button:visible").first.click()
    page.locator("input[type=search]:visible").fill(" ".join(words[:8]))
    page.keyboard.press("Enter")
    page.locator("#search-results a").first.click()
    page.wait_for_url(f"**/{solution['address']}")
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")
    text = page.locator(":target section p").first
    expect(text).to_be_visible()
    expect(text).to_be_in_viewport()
    expect(page.locator(".solution section p").last).to_be_hidden()
