"""What the pages say."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from mglasso.dataset import Change, Components, Dataset
from mglasso.estimation.fitting import fit_dataset
from mglasso.estimation.settings import FitSettings
from mglasso.inference.communities import assess_modules
from mglasso.inference.differences import find_differences
from mglasso.inference.scan import scan_dataset
from mglasso.inference.validation import validate_findings
from mglasso.presentation import page_data
from mglasso.presentation.findings import Findings
from mglasso.presentation.layout import arrange
from mglasso.presentation.report import write_report, write_scan_report
from tests.presentation.examples import (
    AWKWARD_NAMES,
    dataset_of,
    evidence_for,
    network_of,
    random_network,
    recovery_of,
)

NETWORK = network_of(
    {(0, 1): [0.4, 0.3], (0, 2): [-0.15, -0.001], (0, 3): [0.3, -0.3]},
    ["ESR1", "FGF1", "FGF10", "FGF2", "alone"],
    path=[{"edges": 3, "score": -9.0, "converged": True, "selected": True}],
)
FINDINGS = Findings(
    evidence_for(NETWORK, [0.3, 0.050004, 0.0003], selection_frequency=[0.9, np.nan, 1.0]),
    network_test={"p_value": 0.002},
    recovery=recovery_of(NETWORK.groups),
)


def cells(page, table, number=1):
    return page.locator(f"{table} tbody td:nth-child({number})").all_inner_texts()


def cohort(seed, names=tuple("abcdefgh"), groups="XYZ"):
    """In the first group a, b and c form a chain. In all, d and e are linked."""
    values = np.random.default_rng(seed).normal(size=(450, len(names)))
    values[:150, 1] += 2 * values[:150, 0]
    values[:150, 2] += values[:150, 1]
    values[:, 4] += values[:, 3]
    samples, index = [f"sample{k}" for k in range(450)], np.repeat([0, 1, 2], 150)
    modules = {name: names[k // 3] for k, name in enumerate(names[:6])}
    return Dataset(values, samples, list(names), list(groups), index, modules=modules)


def analyse(dataset, second):
    network = fit_dataset(dataset, FitSettings())
    found = find_differences(dataset, network)
    return network, Findings(
        pd.concat([network.edges(), found.edges], axis=1),
        found.nodes,
        found.pairs,
        found.contrasts,
        found.summary,
        communities=assess_modules(dataset, dataset.modules),
        validation=validate_findings(
            dataset, network, second, pairs=found.pairs, nodes=found.nodes
        ),
        validated_in=second.variables[2],
        methods=found.methods,
    )


@pytest.fixture(scope="module")
def study():
    return cohort(0), *analyse(cohort(0), cohort(1))


@pytest.fixture
def study_page(study, open_report):
    dataset, network, findings = study
    return open_report(network, findings, modules=dataset.modules)


def test_the_first_screen_holds_the_finding_and_links_to_it(study_page):
    page = study_page
    verdict = page.inner_text("#verdict")
    assert "networks differ" in verdict and "X differs from Y" in verdict
    assert "Y differs from Z" not in verdict
    assert set(page.locator("#top [data-variable]").all_inner_texts()) == set("abc")
    correlations, direct = (page.locator("#top > div").nth(k).locator("a") for k in (1, 2))
    assert set(correlations.all_inner_texts()) == {"a – b", "b – c", "a – c"}
    assert set(direct.all_inner_texts()) == {"a – b", "b – c"}
    box = page.locator("#trust").bounding_box()
    assert box["y"] + box["height"] < 720 and "picked at random" in page.inner_text("#trust")


def test_the_first_screen_says_what_the_second_cohort_confirms(study, study_page):
    summary = study[2].validation.summary.set_index("finding").loc[["variables", "pairs"]]
    assert study_page.locator("#top .confirmed").all_inner_texts() == [
        f"{row.share_confirmed:.0%} confirmed in c (random picks: {row.share_by_chance:.0%})."
        for row in summary.itertuples()
    ]


def test_a_second_cohort_that_shares_samples_is_flagged_beside_the_verdict(open_report):
    page = open_report(*analyse(cohort(0), cohort(0)))
    assert "share 450 samples" in page.inner_text("#summary #cautions")


def test_methods_cite_every_test_that_ran(study_page):
    text = study_page.inner_text("#methods")
    for author in ("Benjamini Y", "Genovese", "Foygel", "Brown MB", "Simes RJ"):
        assert author in text
    assert text.count("checked in a second cohort") == 1


def test_a_pair_shows_its_correlation_apart_from_its_direct_link(study, study_page):
    dataset, _, findings = study
    study_page.fill("#search", "nothing")
    study_page.click("#top >> text=a – c")
    assert study_page.inner_text("#status") == ""
    ordinary, direct = study_page.inner_text("#details").split("Direct link")  # what differs first
    assert "Not shown to differ" in direct and "Differs" in ordinary and "Confirmed" in ordinary
    truth = np.corrcoef(dataset.values[:150, [0, 2]].T)[0, 1]
    assert float(re.search(r"X\t(\S+)", ordinary)[1]) == pytest.approx(truth, abs=0.02)
    rows = findings.contrasts.query("level == 'pair' and source == 'a' and target == 'c'")
    for row in rows.itertuples():
        line = re.search(rf"{row.group_a} minus {row.group_b}\t(\S+)\tq = (\S+)", ordinary)
        difference, q = (float(text.replace("−", "-")) for text in line.groups())
        assert difference == pytest.approx(row.difference, abs=0.006)
        assert q == pytest.approx(row.q_value, rel=0.06)
    assert len(rows) == 3


def test_modules_and_the_second_cohort_have_their_tests(study, study_page):
    assert study_page.locator("#modules tbody tr:has(b) a").all_inner_texts() == ["a"]
    summary = study[2].validation.summary
    assert cells(study_page, "#validation", 5) == list(map(str, summary["confirmed"]))
    assert cells(study_page, "#validation", 7) == [f"{x:.0%}" for x in summary["share_by_chance"]]
    study_page.click("#modules a >> nth=0")
    assert set(study_page.locator(".found text").all_text_contents()) == set("abc")
    assert study_page.inner_text("#status").startswith("3 variables")


def test_the_page_keeps_the_clearest_pairs_when_there_are_too_many(monkeypatch):
    monkeypatch.setattr(page_data, "MAX_OTHER_PAIRS", 2)
    ends = pd.DataFrame(combinations(NETWORK.variables[1:], 2), columns=["target", "source"])
    q = [0.04, 0.001, 0.03, 0.002, 0.9, 0.9]
    pairs = ends.assign(p_value=q, q_value=q, direct_p_value=q[::-1], direct_q_value=[1] * 5 + [0])
    findings = replace(FINDINGS, pairs=pairs)
    links = page_data.page_data(dataset_of(NETWORK), NETWORK, arrange(NETWORK), findings)["links"]
    assert list(zip(links["source"], links["target"], strict=True))[3:] == [(1, 3), (2, 3), (3, 4)]
    assert links["correlation"]["test"]["q"][3:] == [0.001, 0.002, 0.9]
    assert links["direct"]["test"]["q"][3:] == [1, 1, 0]


def test_the_page_depends_on_no_samples_values_or_name(study, tmp_path):
    dataset, network, findings = study
    scores = dataset.values[:, :2].tolist()
    picture = Components(
        dataset.samples, dataset.group_index.tolist(), [False] * 450, scores, [1, 0]
    )
    other = replace(dataset, values=0 * dataset.values, samples=["other"] * 450)
    shuffled = Components(
        ["other"] * 450, picture.group_index[::-1], picture.dropped, scores[::-1], [1, 0]
    )
    for name, data, components in [("first", dataset, picture), ("second", other, shuffled)]:
        data = replace(data, components=components)
        write_report(tmp_path / name, "study", data, network, arrange(network), findings)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


def test_the_edge_table_shows_sorts_and_filters(open_report):
    page = open_report(NETWORK, FINDINGS)
    first = page.locator("#edge-table tbody tr").first.locator("td").all_inner_texts()
    assert [" ".join(cell.split()) for cell in first] == [
        *("ESR1 – FGF1", "0.40", "0.30", "0.35", "0.40 0.30 to 0.50", "0.30 0.20 to 0.40"),
        *("0.150", "0.300", "90%"),
    ]
    for heading, partners in [
        ("q", ["FGF2", "FGF10", "FGF1"]),
        ("B", ["FGF1", "FGF10", "FGF2"]),
        ("B", ["FGF2", "FGF10", "FGF1"]),
        ("Pair", ["FGF1", "FGF2", "FGF10"]),
        ("Found again", ["FGF2", "FGF1", "FGF10"]),
        ("Found again", ["FGF1", "FGF2", "FGF10"]),  # the missing one stays last
    ]:
        page.locator("#edge-table").get_by_role("button", name=heading, exact=True).first.click()
        assert cells(page, "#edge-table") == [f"ESR1 – {name}" for name in partners]
    assert "−0.00" not in page.inner_text("body") and "0.00" in cells(page, "#edge-table", 3)
    page.check("#only-differing")
    assert cells(page, "#edge-table") == ["ESR1 – FGF2"]
    assert "1 of the 3 edges" in page.inner_text("#top")


def test_the_box_and_the_table_agree_after_going_back(open_report, tmp_path):
    page = open_report(NETWORK, FINDINGS)
    page.check("#only-differing")
    (tmp_path / "elsewhere.html").write_text("<link rel=icon href=data:,>")
    page.goto((tmp_path / "elsewhere.html").as_uri())
    page.go_back()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    assert len(cells(page, "#edge-table")) == (1 if page.is_checked("#only-differing") else 3)


@pytest.mark.parametrize(("length", "rows", "remark"), [(14, 12, ""), (40, 0, "38 variables are")])
def test_tied_hubs_are_shown_whole_or_counted(open_report, length, rows, remark):
    chain = {(k, k + 1): [0.3, 0.3] for k in range(length - 1)}
    page = open_report(network_of(chain, [f"x{k}" for k in range(length)]))
    assert len(cells(page, "#hubs")) == rows and remark in page.inner_text("#hubs")


def test_a_hub_needs_edges_that_recur(open_report):
    page = open_report(NETWORK, FINDINGS)
    assert page.locator("#hubs tbody td").all_inner_texts() == ["ESR1", "3", "2", "0.85", "0.60"]
    page = open_report(NETWORK, Findings(NETWORK.edges().assign(selection_frequency=0.03)))
    assert cells(page, "#hubs") == [] and "only 3%" in page.inner_text("#trust")


def test_the_page_says_what_went_in_and_what_to_mind(open_report):
    changes = [Change("sample", name, "has no group") for name in ("GSM1", "GSM2")]
    network = replace(NETWORK, converged=False, notes=["Group B is small."])
    scores = [[0, 0], [1, 1], [9, 2]]
    page = open_report(
        network,
        replace(FINDINGS, notes=["Tests are weak."]),
        changes=changes,
        generated=True,
        notes=["<b>Logged."],
        source="GEO series GSE1",
        components=Components(["s1", "s2", "GSM2"], [0, 1, 1], [0, 0, 1], scores, [0.6, 0.1]),
    )
    assert page.inner_text("#steps") == "<b>Logged." and "GSE1" in page.inner_text("#source")
    assert "2 samples dropped: has no group" in page.inner_text("#changes")
    assert "GSM1, GSM2" in page.inner_text("#changes")
    assert page.locator("#samples circle").count() == 2 and "60%" in page.text_content("#samples")
    assert page.locator("#samples .dropped").all_text_contents() == ["GSM2"]
    for warning in ("Generated data", "did not converge", "Group B is small.", "Tests are weak."):
        assert warning in page.inner_text("#summary")
    assert cells(page, "#subsamples") == ["20 of 40", "30 of 40"]
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 2


@pytest.mark.parametrize("marginal", [False, True])
def test_edges_are_called_conditional_only_if_they_are(open_report, marginal):
    page = open_report(replace(NETWORK, settings=NETWORK.settings | {"nearly_marginal": marginal}))
    assert ("accounted for" in page.inner_text("#meaning")) != marginal
    assert "not tested" in page.inner_text("#verdict")


def test_results_that_tested_only_the_edges_still_get_a_page(open_report):
    nodes = pd.DataFrame(columns=["variable", "module", "p_value", "q_value"])
    page = open_report(NETWORK, replace(FINDINGS, nodes=nodes, pairs=pd.DataFrame()))
    assert page.locator("#top h3").all_inner_texts() == ["1 direct link differs"]


def test_an_empty_network_is_explained(open_report):
    page = open_report(random_network(20, 0))
    assert "Why the network is empty" in page.inner_text("#few-edges")
    assert page.locator(".node circle").count() == 20
    assert page.is_hidden("#edges") and page.is_hidden("#views")


def test_one_group_has_nothing_to_compare(open_report):
    page = open_report(random_network(8, 9, ["only"]))
    assert page.is_hidden("#views") and page.locator("#verdict").count() == 0
    assert page.locator("#edge-table th button").all_inner_texts() == ["Pair", "only"]


@pytest.mark.parametrize("screen", ["desktop", "phone"])
def test_users_names_stay_text(open_report, screen):
    first, second = (cohort(seed, AWKWARD_NAMES, AWKWARD_NAMES[1:4]) for seed in (0, 1))
    network, findings = analyse(first, second)
    page = open_report(
        replace(network, notes=AWKWARD_NAMES),
        findings,
        name=AWKWARD_NAMES[2],
        screen=screen,
        modules=first.modules,
        notes=AWKWARD_NAMES,
        source=AWKWARD_NAMES[3],
        checksums=dict.fromkeys(AWKWARD_NAMES, "0"),
        changes=[Change("variable", name, name) for name in AWKWARD_NAMES],
        components=Components(AWKWARD_NAMES[2:4], [0, 1], [1, 1], [[0, 0], [0, 0]], [0, 0]),
    )
    page.click("#top [data-link]")
    page.click("[data-view=difference]")
    page.select_option("#first", index=2)
    page.fill("#search", AWKWARD_NAMES[3])
    assert page.inner_text("#status").startswith(AWKWARD_NAMES[3])
    assert page.inner_text("h1") == AWKWARD_NAMES[2]
    assert page.evaluate("[...byId('names').options].map(o => o.value)") == AWKWARD_NAMES
    assert page.evaluate("[window.injected, document.images.length]") == [None, 1]
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler")
@pytest.mark.parametrize("groups", [2, 3, 8])
def test_printing_to_a4_keeps_every_column_row_and_list(open_report, tmp_path, groups):
    network = random_network(20, 40, [f"rheumatoid arthritis {l}" for l in range(groups)])
    edges = evidence_for(network, [0.777] * 40, selection_frequency=0.63, known=True)
    changes = [Change("sample", f"GSM{k}", "has no group") for k in range(400)]
    page = open_report(network, Findings(edges, network_test={"p_value": 1}), changes=changes)
    page.pdf(path=tmp_path / "report.pdf", format="A4")
    words = subprocess.check_output(["pdftotext", tmp_path / "report.pdf", "-"], text=True).split()
    assert words.count("0.777") == words.count("yes") == 40 and "GSM399" in words
    assert words.count("Known") > 2  # in the glossary, and above the rows on each page
    assert len(cells(page, "#edge-table")) == 15 and page.locator("details[open]").count() == 0


def test_the_scan_ranks_the_sets_and_links_to_their_reports(open_page, tmp_path):
    dataset, chain = cohort(0), AWKWARD_NAMES[2]
    ranking = scan_dataset(dataset, {"calm": list("fgh"), chain: list("abc"), "lone": ["d"]})
    report = tmp_path / "sets" / "1 #β?" / "report.html"
    write_report(report, "top set", dataset_of(NETWORK), NETWORK, arrange(NETWORK))
    write_scan_report(tmp_path / "scan.html", "scan", dataset, ranking, {chain: report}, ["How."])
    page = open_page(tmp_path / "scan.html", "phone")
    assert cells(page, "#sets", 2) == [chain, "calm", "lone"]
    assert cells(page, "#sets", 7)[2] == "–" and "How." in page.inner_text("#methods")
    assert "1 of 2 gene sets differs" in page.inner_text("#verdict")
    assert page.evaluate("[window.injected, document.documentElement.scrollWidth]") == [None, 390]
    page.click("#sets a")
    assert page.inner_text("h1") == "top set"


@pytest.mark.skipif(not shutil.which("firefox-esr"), reason="needs Firefox")
def test_the_page_works_in_firefox(study, tmp_path):
    """Playwright cannot drive a stock Firefox, so an added script prints what it sees."""
    dataset, network, findings = study
    path, profile = tmp_path / "report.html", tmp_path / "profile"
    write_report(path, "study", dataset, network, arrange(network), findings)
    steps = """
        document.querySelector("[data-view=difference]").click();
        byId("search").value = "A";
        byId("search").dispatchEvent(new Event("input"));
        byId("zoom-in").click();
        const [node, frame] = [".found circle", "#frame"].map(
            (part) => document.querySelector(part).getBoundingClientRect());
        const inside = frame.top < node.top && node.bottom < Math.min(frame.bottom, innerHeight);
        const seen = [byId("status").textContent, byId("edge-key").innerText, inside];
        dump(`SEEN ${JSON.stringify(seen)}\\n`);
    """
    path.write_text(f"{path.read_text('utf-8')}<script>{steps}</script>", "utf-8")
    preferences = {
        "browser.dom.window.dump.enabled": True,
        "network.dns.disabled": True,
        "network.connectivity-service.enabled": False,
        "network.captive-portal-service.enabled": False,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
    }
    profile.mkdir()
    lines = [f'user_pref("{key}", {json.dumps(value)});' for key, value in preferences.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = ["firefox-esr", "--headless", "--offline", "--no-remote", "--profile", profile]
    command += ["--window-size=1280,720", "--screenshot", tmp_path / "seen.png", path.as_uri()]
    output = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    status, key, inside = json.loads(re.search("SEEN (.*)", output)[1])
    assert status.startswith("a (a) has") and "Stronger in X" in key and inside
