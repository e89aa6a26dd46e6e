"""The report's picture of the network: its views, its search, and moving about in it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from mglasso.dataset import Change
from mglasso.presentation import layout as layouts
from tests.presentation.examples import findings_for, network_of, random_network

ORANGE, BLUE, SLATE = "#d55e00", "#0072b2", "#3e4c59"
PURPLE, GREEN, PALE_PURPLE, PALE_GREEN = "#762a83", "#1b7837", "#cfb0d8", "#a6d39f"
NETWORK = network_of(
    {(0, 1): [0.4, 0.3], (0, 2): [-0.45, -0.05], (0, 3): [0.2, -0.3]},
    ["ESR1", "FGF1", "FGF10", "FGF2", "alone"],
)
LARGER = random_network(50, 80)


def attributes(page, selector, name):
    return page.eval_on_selector_all(selector, f"all => all.map(e => e.getAttribute('{name}'))")


def colours(page):
    return attributes(page, ".lines line", "stroke")


def listed_edges(page):
    return page.locator("#edge-table tbody td:first-child").all_inner_texts()


def settle(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")


def view_box(page):
    settle(page)
    return np.array(attributes(page, "#picture", "viewBox")[0].split(), dtype=float)


def corners(page, selector):
    box = page.locator(selector).first.bounding_box()
    return np.array([[box["x"], box["y"]], [box["x"] + box["width"], box["y"] + box["height"]]])


def middle(page, selector):
    return corners(page, selector).mean(axis=0).tolist()


def is_inside(inner, outer):
    return (inner[0] >= outer[0] - 1).all() and (inner[1] <= outer[1] + 1).all()


def label_boxes(page):
    script = (
        "all => all.map(e => e.getBoundingClientRect()).map(b => [b.x, b.y, b.right, b.bottom])"
    )
    return np.array(page.eval_on_selector_all(".node text:not(.absent)", script))


def touch(page, *steps):
    """Put fingers down at the first step's points, move them through the rest, and lift them."""
    session = page.context.new_cdp_session(page)
    for k, points in enumerate([*steps, []]):
        kind = "touchMove" if k and len(points) else "touchEnd" if k else "touchStart"
        fingers = [{"x": float(x), "y": float(y), "id": n} for n, (x, y) in enumerate(points)]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        settle(page)


def test_views_restyle_the_edges_and_move_nothing(open_report):
    page = open_report(NETWORK, findings_for(NETWORK, [0.3, 0.01, 0.01]))
    places = attributes(page, ".node circle", "cx")
    for view, expected in [
        ("A", [ORANGE, BLUE, ORANGE]),
        ("B", [ORANGE, BLUE, BLUE]),
        ("Difference", [PALE_PURPLE, PURPLE, SLATE]),  # the negative edge is stronger in A
        ("Shared", [ORANGE, BLUE, SLATE]),
    ]:
        page.get_by_role("group").get_by_role("button", name=view, exact=True).click()
        assert colours(page) == expected
        assert attributes(page, ".node circle", "cx") == places
    widths = [float(width) for width in attributes(page, ".lines line", "stroke-width")]
    assert widths[0] > widths[1] == widths[2]


def test_untested_edges_get_no_strong_colour_and_no_change_of_sign(open_report):
    page = open_report(NETWORK)
    assert colours(page) == [ORANGE, BLUE, BLUE]
    page.click("[data-view=difference]")
    assert colours(page) == [PALE_PURPLE, PALE_PURPLE, PALE_GREEN]
    assert "not tested" in page.inner_text("#caption") and "0.50" in page.inner_text("#caption")


def test_of_three_groups_only_the_two_that_differ_get_a_strong_colour(open_report):
    network = network_of({(0, 1): [0.2, 0.1, 0.6]}, ["a", "b"], "ABC")
    contrasts = pd.DataFrame(combinations("ABC", 2), columns=["group_a", "group_b"])
    contrasts = contrasts.assign(level="edge", source="a", target="b", q_value=[0.8, 0.01, 0.01])
    page = open_report(network, findings_for(network, [0.01], contrasts=contrasts))
    page.click("[data-view=difference]")
    assert colours(page) == [PALE_PURPLE]
    page.select_option("#second", "C")
    assert colours(page) == [GREEN] and page.inner_text("#edge-key") == "Stronger in C"

    page.select_option("#first", "C")  # the same group twice swaps the two
    assert [page.input_value(menu) for menu in ("#first", "#second")] == ["C", "A"]
    assert colours(page) == [PURPLE] and page.inner_text("#edge-key") == "Stronger in C"


def test_search_finds_a_name_a_part_or_an_alias_or_says_why_not(open_report):
    changes = [Change("variable", "FGF", "too few reads")]
    page = open_report(
        NETWORK,
        changes=changes,
        unselected={"it varies little": ["TP53"]},
        aliases={"FGF2": ["BFGF"]},
    )
    for query, partners, status in [
        (" fgf1 ", ["FGF1"], "FGF1 has 1 edge."),
        ("gf1", ["FGF1", "FGF10"], "2 variables match, with 2 edges."),
        ("bfgf", ["FGF2"], "FGF2 has 1 edge."),
        ("alone", [], "alone has 0 edges."),
        ("fgf", [], "FGF was left out: too few reads."),
        ("tp53", [], "TP53 was left out: it varies little."),
        ("(", [], "“(” is not among the 5 variables"),
        ("", ["FGF1", "FGF10", "FGF2"], "Click a node"),
    ]:
        page.fill("#search", query)
        assert listed_edges(page) == [f"ESR1 – {name}" for name in partners]
        assert page.inner_text("#status").startswith(status)
        if partners:
            assert page.locator(".lines line:not(.faded)").count() == len(partners)


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_a_search_from_the_top_shows_the_node_the_switch_and_the_legend(open_report, screen):
    page = open_report(LARGER, findings_for(LARGER, [0.01, 1] * 40), screen=screen)
    window = np.array([[0, corners(page, "header")[1, 1]], list(page.viewport_size.values())])
    page.fill("#search", "GENE7")
    for view in ("shared", "difference", "0"):
        page.click(f"[data-view='{view}']")
        settle(page)
        assert is_inside(corners(page, ".found circle"), corners(page, "#frame"))
        for part in ("#frame", "#views", "#edge-key", "#status"):
            assert is_inside(corners(page, part), window)


def test_a_found_variable_stays_in_the_frame_as_it_grows_and_keys_pan(open_report):
    page = open_report(LARGER)
    for name in LARGER.variables[::10]:
        page.fill("#search", name)
        before = np.ptp(corners(page, ".found text"), axis=0)
        page.click("#zoom-in")
        page.keyboard.press("+")
        assert is_inside(corners(page, ".found circle"), corners(page, "#frame"))
        assert (np.ptp(corners(page, ".found text"), axis=0) > 1.3 * before).all()
    for key in "0++":
        page.keyboard.press(key)
    page.keyboard.press("Escape")
    before = view_box(page)
    for key in ("ArrowRight", "ArrowUp"):
        page.keyboard.press(key)
    assert np.sign((view_box(page) - before).round(3)).tolist() == [1, -1, 0, 0]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_selecting_an_edge_or_a_node_shows_its_values_and_keeps_the_zoom(open_report, screen):
    page = open_report(NETWORK, findings_for(NETWORK, [0.3, 0.01, 0.02]), screen=screen)
    press = page.touchscreen.tap if screen == "phone" else page.mouse.click
    page.fill("#search", "ESR1")
    page.click("#zoom-in")
    zoomed = view_box(page)
    press(*middle(page, ".lines line:nth-child(2)"))
    values = " ".join(page.inner_text("#details").split())
    assert values.startswith("ESR1 – FGF10") and "A −0.45 −0.55 to −0.35" in values
    assert "q = 0.010" in values and page.input_value("#search") == "ESR1"
    assert view_box(page) == pytest.approx(zoomed)
    press(*middle(page, ".node[data-variable='3'] circle"))
    assert listed_edges(page) == ["ESR1 – FGF2"] and view_box(page) == pytest.approx(zoomed)


def test_dragging_moves_the_view_and_selects_nothing(open_report):
    page = open_report(LARGER)
    page.click("nav >> text=Network")
    whole = view_box(page)
    page.click("#zoom-in")
    zoomed = view_box(page)
    assert zoomed[2:] == pytest.approx(whole[2:] / 1.5)
    x, y = middle(page, ".node circle")
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=3)
    page.mouse.up()
    assert middle(page, ".node circle") == pytest.approx([x + 60, y], abs=1)
    assert page.input_value("#search") == ""
    page.click("#zoom-fit")
    assert view_box(page) == pytest.approx(whole)


def test_on_a_phone_labels_are_legible_and_a_pinch_zooms_about_the_fingers(open_report):
    page = open_report(LARGER, screen="phone")
    page.click("nav >> text=Network")
    boxes, whole = label_boxes(page), view_box(page)
    assert len(boxes) > 15 and (boxes[:, 3] - boxes[:, 1]).min() >= 11
    x, y = middle(page, ".node circle")
    touch(page, *([(x - gap, y), (x + gap, y)] for gap in range(20, 61, 10)))
    assert view_box(page)[2] == pytest.approx(whole[2] / 3, rel=0.02)
    assert middle(page, ".node circle") == pytest.approx([x, y], abs=3)
    assert len(label_boxes(page)) == 50 and page.evaluate("visualViewport.scale") == 1

    touch(page, *([(x, y + step)] for step in (0, 20, 40)))
    assert middle(page, ".node circle") == pytest.approx([x, y + 40], abs=3)
    page.click("#zoom-fit")
    top = page.evaluate("scrollY")
    touch(page, *([(x, y - step)] for step in (0, 30, 60)))
    assert page.evaluate("scrollY") > top  # the whole picture does not trap the reader


def test_a_large_network_can_be_read_by_searching(open_report):
    page = open_report(random_network(500, 700))
    boxes = label_boxes(page)
    before = boxes[:, None, :2] < boxes[:, 2:] - 1
    assert (before & before.transpose(1, 0, 2)).all(axis=2).sum() == len(boxes) > 40
    assert len(set(attributes(page, ".lines line", "stroke-width"))) < 100  # many stall Chromium
    assert len(listed_edges(page)) == 15
    page.click("#edge-table .more")
    assert len(listed_edges(page)) == 60
    page.fill("#search", "GENE7")
    label = corners(page, ".found text")
    assert np.ptp(label[:, 1]) >= 11 and is_inside(label, corners(page, "#frame"))


def test_variables_that_are_not_drawn_stay_in_the_table(open_report, monkeypatch):
    monkeypatch.setattr(layouts, "MAX_DRAWN", 2)
    page = open_report(NETWORK)
    assert "Only the 2 best connected of 5" in page.inner_text("#network")
    page.fill("#search", "FGF2")
    assert listed_edges(page) == ["ESR1 – FGF2"] and "not among" in page.inner_text("#status")
    page.click("#edge-table a")
    assert page.inner_text("#details h3") == "ESR1 – FGF2"
