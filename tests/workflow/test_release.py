"""What version 0.1.0 saved or documented keeps working. release_0_1/ holds its files."""

import shutil
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from mglasso import Dataset, Network, cli
from mglasso.cli import main
from mglasso.files import load_frame
from mglasso.inference.differences import Differences
from mglasso.pipeline.config import check_config
from mglasso.pipeline.plan import Plan
from mglasso.presentation.layout import Layout
from tests.workflow.projects import Project, read_table

RELEASE = Path(__file__).with_name("release_0_1")
ARCHIVES = RELEASE / "small/archives"
FILES = (RELEASE / "files.txt").read_text().splitlines()
VARIABLES = [f"v{i}" for i in range(5)]
*EXAMPLES, SHIPPED = yaml.safe_load_all((RELEASE / "configs.yaml").read_bytes())


def test_a_format_1_data_set_opens_whole():
    data, table = Dataset.load(ARCHIVES / "dataset.npz"), pd.read_csv(RELEASE / "generated.csv")
    np.testing.assert_array_equal(data.values, table[VARIABLES])
    assert [data.groups[l] for l in data.group_index] == list(table.group)
    assert data.variables == VARIABLES
    assert [(change.name, change.action) for change in data.changes] == [("flat", "dropped")]


def test_a_format_1_network_opens_whole_and_survives_saving(tmp_path):
    Network.load(ARCHIVES / "network.npz").save(tmp_path / "again.npz")
    written = read_table(RELEASE / "small/edges.tsv")
    omega = read_table(RELEASE / "small/matrices/omega_1-healthy.tsv").set_index("variable")
    for network in map(Network.load, (ARCHIVES / "network.npz", tmp_path / "again.npz")):
        edges = network.edges()
        pd.testing.assert_frame_equal(edges, written[edges.columns], check_dtype=False, rtol=1e-9)
        np.testing.assert_allclose(network.precision[0], omega, rtol=1e-9)
        assert network.sample_sizes == [80, 80]
        assert network.settings["tuning"] == "refit_ebic"
        assert sum(row["selected"] for row in network.path) == 1
    assert Network.load(ARCHIVES / "example.npz").sample_sizes == [72, 72]


def test_format_1_tables_and_layouts_open_whole():
    for archive, table in [("findings", "edges"), ("recovery", "subsampling")]:
        saved, written = load_frame(ARCHIVES / f"{archive}.npz")[0], f"small/{table}.tsv"
        pd.testing.assert_frame_equal(saved, read_table(RELEASE / written), check_dtype=False)
    differences = Differences.load(ARCHIVES / "differences.npz")
    edges = read_table(RELEASE / "small/edges.tsv")
    np.testing.assert_allclose(differences.edges.q_value, edges.q_value)
    layout = Layout.load(ARCHIVES / "layout.npz")
    with np.load(ARCHIVES / "layout.npz") as arrays:
        for name in set(arrays) - {"header"}:
            np.testing.assert_array_equal(getattr(layout, name), arrays[name])


@pytest.mark.parametrize("example", [{}, *EXAMPLES], ids=lambda c: ",".join(c.get("datasets", c)))
def test_its_config_examples_pass_and_can_be_planned(example):
    from snakemake.utils import update_config

    config = deepcopy(SHIPPED)
    update_config(config, example)
    datasets = check_config(config)["datasets"]
    for name in datasets:
        assert Path(name, "report.html") in Plan(datasets).results(name)


def run_example(page):
    names = {}
    exec((RELEASE / f"examples/{page}.py.txt").read_text(encoding="utf-8"), names)
    return names


@pytest.mark.parametrize("page", ["readme", "inference", "method", "simulations"])
def test_its_python_examples_run(page, capsys):
    run_example(page)
    assert capsys.readouterr().out


def test_its_python_tutorial_prints_what_it_printed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    edges = run_example("tutorial-python")["model"].edges_
    assert list(edges.source + edges.target) == ["AB", "AF", "BC", "CD", "DE"]
    assert capsys.readouterr().out.splitlines()[6:] == [
        "['control' 'treated'] (2, 6, 6) True",
        "['B', 'F']",
        "5",
        "cross-validated: A-F found = True",
        "the paper's: A-F found = False",
        "group graphical lasso: A-F found = True",
        "{'lam': 0.03}",
        "True",
        "True True",
    ]


def test_its_example_redraws_a_figure_from_its_archives(tmp_path, monkeypatch):
    shutil.copytree(ARCHIVES, tmp_path / "results/webkb/archives")
    monkeypatch.chdir(tmp_path)
    run_example("report")
    assert "<svg" in (tmp_path / "network.svg").read_text(encoding="utf-8")


def test_every_option_of_its_fit_command_means_what_it_meant():
    arguments = """fit t.csv --group-by g --out o --test-differences --replications 5 --cores 2
        --genes a.txt --most-variable 9 --groups a b --sample-sheet s.csv --id-column id
        --ignore x y --subject s --covariates c d --worksheet w --decimal , --counts --log2
        --normal-scores --tuning cv --penalty group --weights equal --lam 1 --mu 2 --c1 3 --c2 4
    """.split()  # noqa: SIM905
    entry = cli._entry(cli._parser(arguments).parse_args(arguments))
    expected = yaml.safe_load("""
        {table: t.csv, group_by: g, genes: {list: a.txt, most_variable: 9}, groups: [a, b],
        sample_sheet: s.csv, id_column: id, ignore: [x, y], subject: s, covariates: [c, d],
        worksheet: w, decimal: ",", counts: true, log2: true, normal_scores: true,
        subsampling: {replications: 5, seed: null}, differences: {seed: null},
        fit: {tuning: cv, penalty: group, weights: equal, lam: 1, mu: 2, c1: 3, c2: 4, seed: null}}
    """)
    assert {key: entry[key] for key in expected} == expected


def earlier_results(folder):
    """That run's folder. The files that are not kept here hold a word instead."""
    shutil.copytree(RELEASE / "small", folder)
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not (folder / name).exists():
            (folder / name).write_text("old")
    (folder / "figures/poster.png").write_text("mine")


def assert_replaced_without_subsampling(folder):
    assert "direct_link_healthy" in read_table(folder / "edges.tsv")
    left = {name for name in FILES if (folder / name).exists()}
    assert left >= {"report.html", "matrices/theta.tsv", "figures/groups/1-healthy.png"}
    assert not [name for name in left if "recovery" in name or "subsampl" in name]
    assert not [name for name in left if (folder / name).read_bytes() == b"old"]
    assert (folder / "figures/poster.png").read_text() == "mine"


def test_the_workflow_reruns_its_results_folder(tmp_path):
    entry = {"table": str(RELEASE / "generated.csv"), "group_by": "group", "subsampling": False}
    project = Project.create(tmp_path, {"small": entry})
    earlier_results(project.results / "small")
    project.snakemake()
    assert_replaced_without_subsampling(project.results / "small")


def test_fit_reruns_its_results_folder(tmp_path):
    earlier_results(tmp_path / "out")
    (tmp_path / "out/.mglasso-files").write_text("\n".join(FILES))
    options = ["--group", "group", "--out", str(tmp_path / "out"), "--replications", "0"]
    assert main(["fit", str(RELEASE / "generated.csv"), *options]) == 0
    assert_replaced_without_subsampling(tmp_path / "out")


def test_its_results_can_be_validated_in_a_new_cohort(tmp_path):
    first = Dataset.load(ARCHIVES / "dataset.npz")
    noise = np.random.default_rng(0).normal(scale=0.01, size=first.values.shape)
    replace(first, values=first.values + noise).save(tmp_path / "archives/dataset.npz")
    assert main(["validate", str(RELEASE / "small"), str(tmp_path), "--out", str(tmp_path)]) == 0
    assert list(read_table(tmp_path / "validation_edges.tsv").confirmed) == [True] * 4
