"""The paper's studies and the manual's examples, on real files."""

import json
import os
import re
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from mglasso.pipeline.config import check_config
from mglasso.pipeline.project import ROOT
from tests.sources.gse25066 import write_gse25066
from tests.sources.servers import serve_upstream
from tests.workflow.projects import Project, read_table, run

FEW = {"subsampling": {"replications": 2}}


def examples(page):
    """The page's code blocks, as (language, text)."""
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def provenance(folder):
    return json.loads((folder / "provenance.json").read_bytes())


def test_webkb_agrees_with_the_signs_of_table_2(mirror, tmp_path):
    project = Project.create(tmp_path)
    targets = ["results/webkb/paper_table.tsv", "results/webkb/provenance.json"]
    project.snakemake(*targets, cores=8, env={"MGLASSO_MIRROR": mirror})
    assert provenance(project.results / "webkb")["samples"] == {"student": 544, "faculty": 374}
    summary = read_table(project.results / "webkb/subsampling.tsv")
    assert list(summary.replications) == [100] * 6
    printed = [52, 67.4, 75.5, 79.4, 82.1, 88.8]
    assert list(summary.correct_signs_pct) == pytest.approx(printed, abs=4)


def test_gse25066_at_full_size_from_a_server_with_generated_values(mirror, tmp_path):
    write_gse25066(mirror, tmp_path / "server")
    project = Project.create(tmp_path / "project")
    (project.folder / "few.yaml").write_text(yaml.safe_dump({"datasets": {"gse25066": FEW}}))
    with serve_upstream(tmp_path / "server") as server:
        project.snakemake("gse25066", "--configfile", "few.yaml", env=server.env)

    record = provenance(project.results / "gse25066")
    assert record["generated_data"]
    assert record["samples"] == {"ER-positive": 297, "ER-negative": 205}
    in_probe_order = pd.read_csv(mirror / "hsa05224_GPL96_probe_order.tsv", sep="\t")
    assert set(record["variables"]) == set(in_probe_order.symbol[:50])
    table = read_table(project.results / "gse25066/paper_table.tsv")
    assert list(table) == ["measure", "source", "50", "75", "100", "125", "150", "175", "190"]
    assert list(table[table.source == "paper"]["125"]) == [47.05, 0.199, 0.188]
    assert table.notna().all(axis=None)


def test_the_tutorial(mirror, tmp_path):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    blocks = examples("docs/tutorial-geo.md")
    script = [
        f"cat > config/config.yaml <<'END'\n{text}END" if language == "yaml" else text
        for language, text in blocks
        if language != "text"
    ]
    environment = {"MGLASSO_MIRROR": mirror, "PATH": path}
    printed = run(["bash", "-euc", "\n".join(script)], cwd=tmp_path, env=environment)
    for language, text in blocks:
        assert language != "text" or text in printed
    results = tmp_path / "study/results/arthritis"
    assert provenance(results)["samples"] == {"RA": 13, "OA": 10, "control": 10}
    assert (results / "report.html").exists()


def test_the_references_examples_are_valid_as_overrides_of_the_shipped_config():
    from snakemake.utils import update_config

    for language, text in examples("config/README.md"):
        if language == "yaml":
            config = yaml.safe_load((ROOT / "config/config.yaml").read_bytes())
            update_config(config, yaml.safe_load(text))
            assert check_config(config)["datasets"]


def test_the_references_studies_each_reach_a_report(mirror, tmp_path):
    expected = {
        "liver": [22, 19],
        "covid": [9, 9],
        "tcga": [359, 110],
        "reuters": [1083, 696, 121],
    }
    entries = {}
    for language, text in examples("config/README.md"):
        if language == "yaml":
            assert len(text.splitlines()) <= 10
            entries |= yaml.safe_load(text).get("datasets", {})
    project = Project.create(tmp_path, {name: entries[name] | FEW for name in expected})
    (project.folder / "data").symlink_to(mirror)
    results = ("report.html", "provenance.json")
    targets = [f"results/{name}/{file}" for name in expected for file in results]
    project.snakemake(*targets, env={"MGLASSO_MIRROR": mirror})
    for name, sizes in expected.items():
        assert list(provenance(project.results / name)["samples"].values()) == sizes
        assert "q_value" in read_table(project.results / name / "edges.tsv")
