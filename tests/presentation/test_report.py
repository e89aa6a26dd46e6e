"""The report as a reader meets it: opened from a file, offline, in Chromium."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from mglasso.dataset import Change
from mglasso.presentation import layout as layouts
from mglasso.presentation.findings import Findings
from mglasso.presentation.layout import arrange
from mglasso.presentation.report import write_report
from tests.presentation.examples import (
    AWKWARD_NAMES,
    dataset_of,
    network_of,
    random_network,
    recovery_of,
)

ORANGE, BLUE, SLATE = "#d55e00", "#0072b2", "#3e4c59"
PURPLE, GREEN, PALE_PURPLE, PALE_GREEN = "#762a83", "#1b7837", "#d9bfe0", "#b5ddb0"
NETWORK = network_of(
    {(0, 1): [0.4, 0.3], (0, 2): [-0.15, -0.05], (0, 3): [0.3, -0.3]},
    ["ESR1", "FGF1", "FGF10", "FGF2", "alone"],
    path=[{"edges": 3, "score": -9.0, "converged": True, "selected": True}],
)
FINDINGS = Findings(
    edges=NETWORK.edges().assign(
        selection_frequency=[0.9, np.nan, 1.0],
        ci_low_A=[0.31, -0.3, 0.2],
        ci_high_A=[0.52, 0.01, 0.4],
        ci_low_B=[0.1, -0.2, -0.4],
        ci_high_B=[0.5, 0.1, -0.2],
        p_value=[0.2, 0.6, 0.0001],
        q_value=[0.3, 0.6, 0.0003],
    ),
    recovery=recovery_of(NETWORK.groups),
    network_test={"p_value": 0.002, "permutations": 999, "notes": []},
)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        no_lookups = "--host-resolver-rules=MAP * ~NOTFOUND"
        yield driver.chromium.launch(executable_path=chromium, args=[no_lookups])


@pytest.fixture
def open_report(browser, tmp_path):
    """Open a report. The test fails if the page logs an error or asks for anything else."""
    path, troubles = tmp_path / "report.html", []
    page = browser.new_page(offline=True)
    page.on("pageerror", troubles.append)
    page.on("console", troubles.append)
    page.on("request", lambda asked: asked.url == path.as_uri() or troubles.append(asked.url))

    def write_and_open(network=NETWORK, findings=None, name="study", **dataset):
        write_report(
            path, name, dataset_of(network, **dataset), network, arrange(network), findings
        )
        page.goto(path.as_uri())
        return page

    yield write_and_open
    page.close()
    assert troubles == []


def attributes(page, selector, name):
    return page.eval_on_selector_all(selector, f"all => all.map(e => e.getAttribute('{name}'))")


def column(page, number):
    return page.locator(f"#edge-table td:nth-child({number})").all_inner_texts()


def test_views_restyle_the_edges_and_move_nothing(open_report):
    page = open_report(findings=FINDINGS)
    places = attributes(page, ".node circle", "cx")
    for view, colours in [
        ("A", [ORANGE, BLUE, ORANGE]),
        ("B", [ORANGE, BLUE, BLUE]),
        ("Difference", [PALE_PURPLE, PALE_GREEN, PURPLE]),
        ("Shared", [ORANGE, BLUE, SLATE]),
    ]:
        page.get_by_role("group").get_by_role("button", name=view, exact=True).click()
        assert attributes(page, ".lines line", "stroke") == colours
        assert attributes(page, ".node circle", "cx") == places
    widths = [float(width) for width in attributes(page, ".lines line", "stroke-width")]
    assert widths[0] > widths[2] > widths[1]


def test_any_two_groups_can_be_compared(open_report):
    page = open_report(network_of({(0, 1): [0.2, 0.1, 0.4]}, ["a", "b"], "ABC"))
    page.click("[data-view=difference]")
    assert attributes(page, ".lines line", "stroke") == [PURPLE]
    page.select_option("#second", "C")
    assert attributes(page, ".lines line", "stroke") == [GREEN]
    assert page.inner_text("#edge-key") == "More positive in C"
    assert "not tested" in page.inner_text("#caption") and "0.20" in page.inner_text("#caption")
    assert "not tested" in page.inner_text("#verdict")


def test_search_finds_a_name_or_part_of_one(open_report):
    page = open_report()
    for query, partners, status in [
        (" fgf1 ", ["FGF1"], "FGF1 has 1 edge."),
        ("gf1", ["FGF1", "FGF10"], "2 variables match, with 2 edges."),
        ("alone", [], "alone has 0 edges."),
        ("(", [], "No analysed variable matches"),
        ("", ["FGF1", "FGF2", "FGF10"], "Click a node"),
    ]:
        page.fill("#search", query)
        assert column(page, 2) == partners
        assert page.locator(".lines line:not(.faded)").count() == len(partners)
        assert page.inner_text("#status").startswith(status)


def test_a_click_on_a_node_or_hub_selects_it(open_report):
    page = open_report()
    page.click(".node[data-variable='3'] circle")
    assert column(page, 2) == ["FGF2"]
    assert page.locator("#hubs tbody td").all_inner_texts() == ["ESR1", "3", "0.85", "0.65"]
    page.click("#hubs .name")
    assert page.input_value("#search") == "ESR1" and len(column(page, 2)) == 3


def test_the_table_shows_sorts_and_filters_the_findings(open_report):
    page = open_report(findings=FINDINGS)
    first = page.locator("#edge-table tbody tr").first
    assert first.locator("small").all_inner_texts() == ["0.31 to 0.52", "0.10 to 0.50"]
    assert first.locator("td").all_inner_texts()[4:] == ["0.35", "90%", "0.200", "0.300"]
    for heading, partners in [
        ("q", ["FGF2", "FGF1", "FGF10"]),
        ("B", ["FGF1", "FGF10", "FGF2"]),
        ("B", ["FGF2", "FGF10", "FGF1"]),
        ("Partner", ["FGF1", "FGF2", "FGF10"]),
        ("Found again", ["FGF2", "FGF1", "FGF10"]),
        ("Found again", ["FGF1", "FGF2", "FGF10"]),  # the missing one stays last
    ]:
        page.locator("#edge-table").get_by_role("button", name=heading, exact=True).click()
        assert column(page, 2) == partners
    page.check("#only-differing")
    assert column(page, 2) == ["FGF2"]
    verdict = page.inner_text("#verdict")
    assert "1 edge of 3 differs" in verdict and "do differ" in verdict and "0.002" in verdict


def test_the_page_says_what_went_in_and_what_to_mind(open_report):
    changes = [Change("sample", name, "has no group") for name in ("GSM1", "GSM2")]
    network = replace(NETWORK, converged=False, notes=["Group B is small."])
    page = open_report(network, FINDINGS, changes=changes, generated=True, notes=["<b>Logged."])
    assert page.inner_text("#steps") == "<b>Logged."
    assert "2 samples dropped: has no group" in page.inner_text("#changes")
    assert "GSM1, GSM2" in page.inner_text("#changes")
    for warning in ("Generated data", "did not converge", "Group B is small."):
        assert warning in page.inner_text("#summary")
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2


def test_an_empty_network_is_explained(open_report):
    page = open_report(random_network(20, 0))
    assert "Why the network is empty" in page.inner_text("#few-edges")
    assert page.locator(".node").count() == 20
    assert page.is_hidden("#edges") and page.is_hidden("#views")


def test_one_group_has_nothing_to_compare(open_report):
    page = open_report(random_network(8, 9, ["only"]))
    assert page.is_hidden("#views") and page.locator("#verdict").count() == 0
    assert page.locator("#edge-table th").all_inner_texts() == ["Variable", "Partner", "only"]


def test_users_names_stay_text(open_report):
    network = random_network(11, 30, AWKWARD_NAMES[:10], AWKWARD_NAMES, notes=AWKWARD_NAMES)
    page = open_report(
        network,
        name=AWKWARD_NAMES[2],
        modules=dict(zip(AWKWARD_NAMES, AWKWARD_NAMES, strict=True)),
        notes=AWKWARD_NAMES,
        checksums=dict.fromkeys(AWKWARD_NAMES, "0"),
        changes=[Change("sample", name, name) for name in AWKWARD_NAMES],
    )
    page.click("[data-view=difference]")
    page.select_option("#first", index=3)
    page.fill("#search", AWKWARD_NAMES[3])
    assert page.inner_text("#status").startswith(AWKWARD_NAMES[3])
    assert page.inner_text("h1") == AWKWARD_NAMES[2]
    assert attributes(page, "datalist option", "value") == AWKWARD_NAMES
    assert page.evaluate("[window.injected, document.images.length]") == [None, 0]
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_a_large_network_can_be_read_by_searching(open_report):
    page = open_report(random_network(500, 700))
    boxes = np.array(
        page.eval_on_selector_all(
            ".node text", "all => all.map(e => e.getBBox()).map(b => [b.x, b.y, b.width, b.height])"
        )
    )
    before = boxes[:, None, :2] < boxes[:, :2] + boxes[:, 2:]
    assert (before & before.transpose(1, 0, 2)).all(axis=2).sum() == len(boxes) == 500

    assert len(set(attributes(page, ".lines line", "stroke-width"))) < 100  # many stall Chromium
    assert len(column(page, 1)) == 15
    page.click("#more")
    assert len(column(page, 1)) == 60
    page.fill("#search", "GENE7")
    label, frame = (page.locator(part).bounding_box() for part in (".found text", "#picture"))
    assert label["height"] > 8
    assert 0 < label["x"] - frame["x"] < frame["width"]
    assert 0 < label["y"] - frame["y"] < frame["height"]


def test_variables_that_are_not_drawn_stay_in_the_table(open_report, monkeypatch):
    monkeypatch.setattr(layouts, "MAX_DRAWN", 2)
    page = open_report()
    assert "Only the 2 best connected of 5" in page.inner_text("#network")
    page.fill("#search", "FGF2")
    assert column(page, 2) == ["FGF2"] and "not among" in page.inner_text("#status")


def test_zooming_and_dragging_move_the_view_and_select_nothing(open_report):
    page = open_report(random_network(30, 40))

    def view():
        return np.array(attributes(page, "#picture", "viewBox")[0].split(), dtype=float)

    whole = view()
    page.click("#zoom-in")
    zoomed = view()
    assert zoomed[2:] == pytest.approx(whole[2:] / 1.5)
    page.locator(".node circle").first.hover()
    node = page.locator(".node circle").first.bounding_box()
    page.mouse.down()
    page.mouse.move(node["x"] + 60, node["y"], steps=3)
    page.mouse.up()
    assert view()[0] < zoomed[0] - 10 and page.input_value("#search") == ""
    page.click("#zoom-fit")
    assert view() == pytest.approx(whole)
