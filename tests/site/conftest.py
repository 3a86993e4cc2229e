import os
import shutil
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

SITE = Path(__file__).parents[2] / "_build" / "html"
EXECUTABLES = {
    # The first has no interface of its own, and opens a page in half the time.
    "chromium": "chromium-headless-shell chromium chromium-browser google-chrome",
    "firefox": "firefox-esr firefox",
}
# Neither browser may look up a host, for a page or for itself.
LAUNCH = {
    "chromium": {"args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]},
    "firefox": {
        "channel": "moz-firefox",  # a stock Firefox, driven by WebDriver BiDi
        "firefox_user_prefs": {
            "network.dns.disabled": True,
            "network.proxy.type": 0,
            "network.trr.mode": 5,
            "network.captive-portal-service.enabled": False,
            "security.fileuri.strict_origin_policy": True,  # as a reader has it
            "ui.prefersReducedMotion": 1,
            # One process for the pages, and no spare ones.
            "dom.ipc.processPrelaunch.enabled": False,
            "fission.autostart": False,
        },
    },
}


def cannot_run(reason):
    give_up = pytest.fail if os.environ.get("ITLBOOK_REQUIRE_ALL") else pytest.skip
    give_up(f"THE BROWSER TESTS DID NOT RUN: {reason}")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass

    def end_headers(self):
        self.send_header("Cache-Control", "max-age=3600")
        super().end_headers()


@pytest.fixture(scope="session")
def site():
    if not (SITE / "index.html").exists():
        cannot_run("there is no built site. Run `make book` first.")
    return SITE


@pytest.fixture(scope="session")
def html(site):
    """The main part of a page, parsed once."""
    from bs4 import BeautifulSoup

    @cache
    def parse(page):
        text = (site / f"{page}.html").read_text("utf-8")
        return BeautifulSoup(text[text.index("<main") :], "html.parser")

    return parse


@pytest.fixture(scope="session")
def origin(site):
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(QuietHandler, directory=site)
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/"
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="session")
def faults():
    return []


@pytest.fixture(scope="session")
def tabs(site, origin, faults):
    """One tab for each browser and pointer, since a new one is slow to warm up."""
    from playwright.sync_api import sync_playwright

    def note_if_outside(request):
        if not request.url.startswith((origin, site.as_uri(), "data:")):
            faults.append(f"outside request: {request.url}")

    @cache
    def launch(browser):
        setting = f"ITLBOOK_{browser.upper()}"
        names = os.environ.get(setting, ""), *EXECUTABLES[browser].split()
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            cannot_run(
                f"{browser.title()} was not found. Install it, or set {setting}."
            )
        return playwright[browser].launch(executable_path=path, **LAUNCH[browser])

    @cache
    def tab(browser, touch):
        context = launch(browser).new_context(has_touch=touch, reduced_motion="reduce")
        context.set_default_timeout(20_000)
        context.on("request", note_if_outside)
        context.on("weberror", lambda error: faults.append(f"script: {error.error}"))
        context.on("response", lambda r: r.status < 400 or faults.append(r.url))
        return context.new_page()

    with sync_playwright() as playwright:
        yield tab


@pytest.fixture
def browser():
    """A test that takes other values of this runs in other browsers."""
    return "chromium"


@pytest.fixture
def visit(browser, tabs, origin, site, faults):
    """Open a page; the test then fails on any script error or bad request."""

    def open_page(path, width=1280, *, touch=False, from_file=False):
        page = tabs(browser, touch)
        page.goto("about:blank")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((f"{site.as_uri()}/" if from_file else origin) + path)
        page.evaluate("async () => { await window.MathJax?.startup?.promise }")
        return page

    faults.clear()
    yield open_page
    assert faults == []
