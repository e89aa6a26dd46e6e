"""What a run leaves behind."""

import hashlib
import json
import re
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from mglasso.network import Network
from mglasso.pipeline import project, steps
from mglasso.pipeline.paths import ResultPaths
from tests.workflow.projects import SMALL, SNAKEMAKE, read_table, run, tables_in

GROUPS = ["healthy", "très malade"]


def test_the_edges_are_the_true_chain_with_all_their_evidence(finished):
    edges = read_table(finished.results / "small/edges.tsv")
    assert list(zip(edges.source, edges.target, strict=True)) == [
        (f"v{i}", f"v{i + 1}") for i in range(7)
    ]
    for group, strength in zip(GROUPS, (0.35, 0.45), strict=True):
        partial = edges[f"partial_correlation_{group}"]
        assert partial.mean() == pytest.approx(-strength, abs=0.05)
        link = edges[f"direct_link_{group}"]
        assert link.between(edges[f"ci_low_{group}"], edges[f"ci_high_{group}"]).all()
    assert edges.selection_frequency.between(0.5, 1).all()
    assert (edges.q_value >= edges.p_value).all()
    assert "warning" not in edges


def test_each_omega_is_theta_times_its_gamma(finished):
    matrices = {
        path.stem: read_table(path).set_index("variable")
        for path in (finished.results / "small/matrices").glob("*.tsv")
    }
    omegas = [name for name in matrices if name.startswith("omega_")]
    assert len(omegas) == 2
    for name in omegas:
        product = matrices["theta"] * matrices[name.replace("omega", "gamma")]
        np.testing.assert_allclose(matrices[name], product, rtol=1e-8)
        assert list(product.index) == list(product.columns) == [f"v{i}" for i in range(8)]


def test_the_subsampling_table_summarises_the_replications(finished):
    summary = read_table(finished.results / "small/subsampling.tsv")
    by_size = read_table(finished.results / "small/replications.tsv").groupby("n_healthy")
    assert list(summary.n_healthy) == [150, 200, 225, 240, 250, 270]
    assert (by_size.size() == 4).all()
    np.testing.assert_allclose(summary.supnorm_healthy, by_size.supnorm_healthy.mean())
    np.testing.assert_allclose(summary.supnorm_healthy_se, by_size.supnorm_healthy.std() / 2, 1e-6)


def test_provenance_records_the_input_and_the_settings(finished):
    record = json.loads((finished.results / "small/provenance.json").read_bytes())
    checksum = hashlib.sha256((finished.folder / SMALL["table"]).read_bytes()).hexdigest()
    assert list(record["input_sha256"].values()) == [checksum]
    assert record["settings"]["subsampling"]["replications"] == 4
    assert record["samples"] == dict.fromkeys(GROUPS, 300)
    assert record["versions"]["numpy"] == np.__version__


def test_the_summary_and_the_variables_agree_with_the_edges(finished):
    folder = finished.results / "small"
    summary = json.loads((folder / "summary.json").read_bytes())
    nodes, pairs = read_table(folder / "nodes.tsv"), read_table(folder / "pairs.tsv")
    assert list(nodes.degree) == [1, 2, 2, 2, 2, 2, 2, 1]
    assert summary["edges"] == pairs.is_edge.sum() == 7
    assert summary["differing"]["variables"] == (nodes.q_value <= 0.05).sum()
    assert summary["differing"]["pairs"] == (pairs.q_value <= 0.05).sum() > 0
    assert summary["p_value"] < 0.01
    assert set(read_table(folder / "modules.tsv").module) == set(nodes.module.dropna())


def write_tables(finished, folder, changes, **settings):
    """The tables of the finished run, from a network with these changes."""
    done = ResultPaths(finished.results / "small")
    replace(Network.load(done.network), **changes).save(folder / "network.npz")
    saved = steps.Saved([done.dataset, folder / "network.npz"])
    steps.write_tables(saved, ResultPaths(folder), **settings)


@pytest.mark.parametrize(("asked", "written"), [(None, False), (True, True)])
def test_large_matrices_are_written_on_request(finished, tmp_path, monkeypatch, asked, written):
    monkeypatch.setattr(steps, "_MOST_MATRIX_VARIABLES", 7)
    write_tables(finished, tmp_path, {}, matrices=asked)
    assert (tmp_path / "matrices/theta.tsv").exists() == written
    assert (tmp_path / "matrices/README.txt").exists() != written


def test_an_unconverged_fit_is_marked_in_the_tables(finished, tmp_path):
    write_tables(finished, tmp_path, {"converged": False, "kkt_residual": 0.02})
    assert len(tables_in(tmp_path)) == 7
    for path in tmp_path.rglob("*.tsv"):
        assert read_table(path).warning.str.contains("not converge (KKT", regex=False).all()


def test_names_in_a_matrix_stay_text(finished, tmp_path):
    names = ["=1+1", 'a\t"b"', *"éfghij"]
    write_tables(finished, tmp_path, {"variables": names, "groups": ["../up", "b"]})
    table = read_table(tmp_path / "matrices/omega_1-up.tsv").set_index("variable")
    assert list(table.index) == list(table.columns) == ["'=1+1", *names[1:]]


def test_snakemakes_report_holds_every_result(finished, tmp_path):
    finished.snakemake("--report", tmp_path / "report.zip")
    reported = {name.split("/")[-1] for name in zipfile.ZipFile(tmp_path / "report.zip").namelist()}
    files = [path for path in (finished.results / "small").rglob("[!.]*") if path.is_file()]
    assert {path.name for path in files if "archives" not in path.parts} <= reported
    page = zipfile.ZipFile(tmp_path / "report.zip").read("report/report.html").decode()
    labels = re.findall(r'"Result": "([^"]+)"', page)
    assert min(labels) == "Analysis report (start here)"


def test_another_workflow_can_use_ours_as_a_module(finished, tmp_path):
    entry = SMALL | {"table": "prepared.csv"}
    (tmp_path / "Snakefile").write_text(
        f"""
module networks:
    snakefile: {str(project.SNAKEFILE)!r}
    config: {{"datasets": {{"small": {entry!r}}}}}
    pathvars:
        results="networks"

use rule * from networks as networks_*

rule prepare:
    input: {str(finished.folder / SMALL["table"])!r}
    output: "prepared.csv"
    shell: "cp {{input:q}} {{output}}"

rule all:
    default_target: True
    input: "networks/small/matrices"
""",
        encoding="utf-8",
    )
    run([*SNAKEMAKE, "--cores", 2], cwd=tmp_path)
    assert tables_in(tmp_path / "networks/small/matrices") == tables_in(
        finished.results / "small/matrices"
    )


def test_the_demo_recovers_its_true_networks_and_says_that_they_are_generated(demo):
    scores = read_table(demo.results / "demo/true_networks.tsv")
    assert list(scores.generated_data_set) == ["demo_series", "demo_corpus"]
    assert (scores.found >= 0.9 * scores.true_edges).all()
    assert (scores.false <= 0.1 * scores.true_edges).all()
    generated = {
        path.parent.name: json.loads(path.read_bytes())["generated_data"]
        for path in demo.results.glob("*/provenance.json")
    }
    assert generated == {"demo_series": True, "demo_corpus": True, "demo_breast_cancer": False}


def test_a_finished_demo_has_nothing_left_to_do(demo):
    assert "Nothing to be done" in demo.snakemake("demo")
