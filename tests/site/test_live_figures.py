"""The live figures, driven as a reader drives them, against the library's numbers."""

import numpy as np
import pytest

import itlbook as itl
from itlbook.experiments import order

pytestmark = pytest.mark.site

FRONT, TABLE_I = "book/index.html", "book/experiments/order.html"
NEXT_FRAME = "() => new Promise(requestAnimationFrame)"
DRAWN = """live => {
    const all = (query, read) => [...live.querySelectorAll(query)].map(read);
    const canvas = live.querySelector('canvas'), n = canvas.width;
    const pixels = canvas.getContext('2d').getImageData(0, 0, n, n).data;
    return {
        points: all('.point', p => ['cx', 'cy'].map(name => +p.getAttribute(name))),
        matrix: [...pixels].filter((_, i) => i % 4 === 3),
        bars: all('[data-part=bars] rect', bar => +bar.getAttribute('height')),
    };
}"""


class Mouse:
    def __init__(self, visit, path):
        self.page = visit(path, from_file=True)
        self.press = self.page.mouse.click

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=4)
        self.page.mouse.up()


class Finger:
    def __init__(self, visit, path):
        self.page = visit(path, 390, touch=True)
        self.press = self.page.touchscreen.tap

    def drag(self, start, end):
        screen = self.page.context.new_cdp_session(self.page)
        kinds = ["touchStart", *["touchMove"] * 6, "touchEnd"]
        touches = [[{"x": x, "y": y}] for x, y in np.linspace(start, end, 7)]
        for kind, points in zip(kinds, [*touches, []], strict=True):
            screen.send(
                "Input.dispatchTouchEvent", {"type": kind, "touchPoints": points}
            )


def part(page, name):
    return page.locator(f".live [data-part={name}]")


def slider(page, name):
    return page.locator(".live").get_by_role("slider", name=name)


def place(locator, across=0.5, down=0.5):
    box = locator.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def setting(page, name):
    text = slider(page, name).get_attribute("aria-valuetext")
    return float(text.replace("∞", "inf").replace("−", "-").rstrip("°"))


def show(page):
    page.evaluate(NEXT_FRAME)
    page.locator(".live").evaluate("live => live.scrollIntoView({block: 'center'})")
    assert not page.locator(".is-live img").is_visible()


def checked_points(page):
    """The front page's points, once all that follows from them is checked."""
    page.evaluate(NEXT_FRAME)
    drawn = page.locator(".live").evaluate(DRAWN)
    X = np.array(drawn["points"])
    K = itl.gram(X, sigma=setting(page, "Bandwidth"))
    bits = itl.entropy(K, alpha=setting(page, "Order"))
    assert drawn["matrix"] == pytest.approx(255 * np.ravel(K), abs=0.51)
    assert drawn["bars"] == pytest.approx(
        itl.spectrum(K)[: len(drawn["bars"])], abs=1e-9
    )
    assert sum(drawn["bars"]) == pytest.approx(itl.spectrum(K)[:12].sum())
    assert float(part(page, "bits").inner_text()) == pytest.approx(bits, abs=6e-4)
    assert float(part(page, "number").inner_text()) == pytest.approx(2**bits, abs=6e-3)
    return X


POINTERS = pytest.mark.parametrize(
    ("browser", "Pointer"),
    [("chromium", Mouse), ("chromium", Finger), ("firefox", Mouse)],
)


@POINTERS
def test_points_follow_a_pointer(visit, Pointer):
    pointer = Pointer(visit, FRONT)
    page = pointer.page
    show(page)
    plane, first = part(page, "plane"), checked_points(page)

    target = place(plane, 0.1, 0.1)
    pointer.drag(place(page.locator(".live .point").nth(20)), target)
    assert np.any(checked_points(page) != first, axis=1).sum() == 1
    assert place(page.locator(".live .marker")) == pytest.approx(target, abs=2)

    target = place(plane, 0.9, 0.1)
    pointer.press(*target)
    assert len(checked_points(page)) == len(first) + 1
    assert place(page.locator(".live .marker")) == pytest.approx(target, abs=2)

    for name in ("Bandwidth", "Order"):
        before = setting(page, name)
        pointer.press(*place(slider(page, name), 0.8))
        assert setting(page, name) > before
        checked_points(page)

    for button, count in ("remove", 0), ("ring", 0), ("add", 1), ("reset", 0):
        pointer.press(*place(part(page, button)))
        assert len(checked_points(page)) == len(first) + count
    assert np.array_equal(checked_points(page), first)


def test_a_finger_on_an_empty_place_scrolls_the_page(visit):
    finger = Finger(visit, FRONT)
    page = finger.page
    first, plane = checked_points(page), part(page, "plane")
    finger.drag(place(plane, 0.05, 0.5), place(plane, 0.05, 0))
    page.wait_for_function("scrollY > 0")
    assert np.array_equal(checked_points(page), first)


def test_points_follow_the_keyboard(visit):
    page = visit(FRONT)
    plane, first = part(page, "plane"), checked_points(page)
    for key in ("n", "n", "p", "ArrowRight", "ArrowUp", "ArrowUp"):
        plane.press(key)
    moved = checked_points(page) - first
    assert moved[1] == pytest.approx([0.2, 0.4])
    assert np.count_nonzero(moved) == 2

    for _ in range(40):
        page.keyboard.press("Enter")
    for sigma in ("Home", "End"):
        slider(page, "Bandwidth").press(sigma)
        for alpha in ("Home", "ArrowRight", "End"):
            slider(page, "Order").press(alpha)
            assert len(checked_points(page)) == 80
    plane.focus()
    for _ in range(85):
        page.keyboard.press("Delete")
    assert len(checked_points(page)) == 1


def checked_winner(page):
    """The direction that wins, once the curve and its readings have been checked."""
    X, y = itl.datasets.make_stripes(200, random_state=0)
    pairs = part(page, "curve").get_attribute("points").split()
    curve = dict(np.array([pair.split(",") for pair in pairs], dtype=float))
    best = float(part(page, "best").inner_text().replace("−", "-"))
    angles = [setting(page, "Angle"), best, *range(-45, 136, 15)]
    bits = order.landscape(X, y, [setting(page, "Order")], [1], np.radians(angles))
    bits = bits.ravel()
    assert [curve[angle] for angle in angles] == pytest.approx(bits, abs=1e-5)
    assert curve[best] == min(curve.values())
    shown = [float(part(page, name).inner_text()) for name in ("bits", "least")]
    assert shown == pytest.approx(bits[:2], abs=6e-4)
    axes = part(page, "curve").locator("..").get_attribute("viewBox").split()
    top, height = -float(axes[1]), float(axes[3])
    assert top - height < curve[best] < max(curve.values()) <= top, "off the axes"
    plane = part(page, "plane").locator("svg").get_attribute("viewBox").split()
    assert np.abs(X).max() < -float(plane[0]), "a point is outside the frame"
    return part(page, "winner").inner_text()


@POINTERS
def test_the_projection_follows_a_pointer(visit, Pointer):
    pointer = Pointer(visit, TABLE_I)
    page = pointer.page
    show(page)
    handle = part(page, "line").locator(".handle").first
    pointer.drag(place(handle), place(part(page, "plane"), 0.5, 0.05))
    assert setting(page, "Angle") == pytest.approx(90, abs=1)
    assert checked_winner(page) == "Horizontal"

    pointer.press(*place(part(page, "graph"), 0.25))
    assert setting(page, "Angle") == pytest.approx(0, abs=1)
    pointer.press(*place(slider(page, "Order"), 0.85))
    assert checked_winner(page) == "Vertical"


def test_the_projection_follows_the_keyboard(visit):
    page = visit(TABLE_I)
    slider(page, "Angle").press("ArrowRight")
    assert setting(page, "Angle") == 31
    page.keyboard.press("Tab")
    page.keyboard.press("Home")
    winners = {}
    while np.inf not in winners:
        assert setting(page, "Order") not in winners
        winners[setting(page, "Order")] = checked_winner(page)
        page.keyboard.press("ArrowRight")
    by_order = [winners[alpha] for alpha in order.PUBLISHED]
    assert by_order == ["Horizontal", "Vertical", "Vertical", "Vertical"]
