"""From two generated cohorts, through a scan, to validated findings."""

import json
import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from mglasso.cli import main
from tests.workflow.projects import Project, read_table, tables_in

GENES = [f"G{i}" for i in range(40)]
SETS = {"quiet": GENES[:10], "lost ../<module>": GENES[10:20], "安静": GENES[20:30]}
FIRST = {"table": "first.csv", "group_by": "state", "subsampling": False}
SECOND = {"table": "second.csv", "group_by": "state", "genes": {"first": 5}}
SCAN = FIRST | {"scan": {"gmt": "sets.gmt", "top": 2}, "validate_in": "second"}
RENAMED = {"validate_groups": {"well": "0", "ill": "1"}}


def write_cohort(path, seed, labels):
    """Each ten genes share a factor, which the second ten lose in the second group."""
    rng = np.random.default_rng(seed)
    factors = np.repeat(rng.normal(size=(300, 4)), 10, axis=1)
    factors[150:, 10:20] = 0
    table = pd.DataFrame(factors + rng.normal(size=(300, 40)), columns=GENES).round(3)
    table.assign(state=np.repeat(labels, 150)).to_csv(path, index=False)


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("scan"))
    project.configure({"first": SCAN | RENAMED, "second": SECOND})
    write_cohort(project.folder / "first.csv", 0, ["well", "ill"])
    write_cohort(project.folder / "second.csv", 1, [0, 1])
    lines = ("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items())
    (project.folder / "sets.gmt").write_text("".join(lines), encoding="utf-8")
    project.snakemake("first")
    return project


def test_the_planted_set_comes_first_and_holds_in_the_second_cohort(scanned):
    folder = scanned.results / "first"
    ranking = read_table(folder / "gene_sets.tsv")
    assert list(ranking.gene_set[ranking.q_value < 0.01]) == [ranking.gene_set[0]]
    links = sorted(set(re.findall(r'href="(sets/[^"#]+)', (folder / "report.html").read_text())))
    assert links[0] == "sets/1-lost_module/report.html"
    assert [(folder / link).is_file() for link in links] == [True, True]

    assert links[1] in ("sets/2-quiet/report.html", "sets/2/report.html")

    top = folder / "sets/1-lost_module"
    assert list(read_table(top / "nodes.tsv").variable) == GENES[10:20]
    assert read_table(top / "validation_pairs.tsv").confirmed.mean() > 0.9
    assert json.loads((top / "summary.json").read_bytes())["validation"]["data_set"] == "second"


def test_fewer_top_sets_refit_nothing_and_leave_no_stale_folder(scanned, tmp_path):
    project = scanned.copy(tmp_path / "copy")
    shutil.rmtree(project.folder / ".snakemake")
    assert project.plan("first") == {}
    project.configure({"first": FIRST | {"scan": {"gmt": "sets.gmt", "top": 1}}})
    assert not re.search("fit_network|load_dataset", project.snakemake("first"))
    assert [path.name for path in (project.results / "first/sets").iterdir()] == ["1-lost_module"]
    assert not list(project.results.rglob("valid*"))


def test_the_commands_give_the_workflows_tables(scanned, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(scanned.folder)
    first, second = tmp_path / "first", tmp_path / "second"
    common = ["--group", "state", "--replications", "0", "--out"]
    assert main(["scan", "first.csv", "--gmt", "sets.gmt", "--top", "2", *common, str(first)]) == 0
    expected = tables_in(scanned.results / "first")
    assert tables_in(first) == {name: t for name, t in expected.items() if "valid" not in name}

    assert main(["fit", "second.csv", *common, str(second)]) == 0
    top = first / "sets/1-lost_module"
    assert main(["validate", str(top), str(second)]) == 1
    assert "--groups" in capsys.readouterr().err
    assert main(["validate", str(top), str(second), "--groups", "well=0", "ill=1"]) == 0
    pairs = read_table(scanned.results / "first/sets/1-lost_module/validation_pairs.tsv")
    assert read_table(top / "validation_pairs.tsv").confirmed.equals(pairs.confirmed)
    assert json.loads((top / "provenance.json").read_bytes())["settings"]["validate_in"] == "second"
    assert json.loads((top / "summary.json").read_bytes())["validation"]["data_set"] == "second"

    assert main(["validate", str(top), str(second), "--out", str(second)]) == 1
    assert "another analysis" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("file", "first_to_rerun"), [("sets.gmt", "load_dataset"), ("second.csv", "load_cohort")]
)
def test_a_changed_file_with_its_old_date_is_noticed(scanned, tmp_path, file, first_to_rerun):
    project = scanned.copy(tmp_path / "copy")
    shutil.rmtree(project.folder / ".snakemake")
    path = project.folder / file
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    os.utime(path, (0, 0))
    assert {first_to_rerun, "write_scan_report"} <= set(project.plan("first"))


def test_a_scan_stopped_after_new_data_keeps_nothing_of_the_old(scanned, tmp_path):
    project = scanned.copy(tmp_path / "copy")
    write_cohort(project.folder / "first.csv", 2, ["well", "ill"])
    project.snakemake("results/first/archives/dataset.npz")
    assert [path.name for path in (project.results / "first").iterdir()] == ["archives"]
