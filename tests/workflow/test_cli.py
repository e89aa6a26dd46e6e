import json
import re
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

from mglasso import cli
from mglasso.cli import main
from mglasso.pipeline.config import check_entry
from tests.workflow.projects import (
    SMALL,
    dead_links,
    heed_ctrl_c,
    read_table,
    run,
    tables_in,
    write_chain_table,
)

MGLASSO = [sys.executable, "-m", "mglasso"]


@pytest.fixture
def table(tmp_path):
    write_chain_table(tmp_path / "table.csv")
    return str(tmp_path / "table.csv")


def visible_files(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()]
    return {path for path in paths if not re.search("batches|refit_subsamples", str(path))}


def test_help_imports_no_library_that_takes_time():
    printed = run([sys.executable, "-X", "importtime", *MGLASSO[1:], "fit", "--help"])
    imported = {line.split("|")[-1].strip() for line in printed.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "numba", "sklearn", "snakemake", "jsonschema"}


def test_fit_writes_what_the_workflow_writes(finished, tmp_path):
    options = ["--group", "group", "--out", tmp_path, "--replications", 4, "--test-differences"]
    run([*MGLASSO, "fit", SMALL["table"], *options], cwd=finished.folder)
    assert visible_files(tmp_path) == visible_files(finished.results / "small")
    assert tables_in(tmp_path) == tables_in(finished.results / "small")


def test_fit_passes_its_options_on(table, tmp_path):
    out = tmp_path / "out"
    options = ["--replications", "0", "--ignore", "v0", "v1", "--lam", "0", "--mu", "0"]
    assert main(["fit", table, "--group", "group", "--out", str(out), *options]) == 0
    edges = read_table(out / "edges.tsv")
    assert len(edges) == 6 * 5 / 2
    assert not {"q_value", "selection_frequency"} & set(edges)


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ("--kegg hsa05224 --only a.txt", {"genes": {"kegg": ["hsa05224"], "only": "a.txt"}}),
        ("--genes a.txt --first 9", {"genes": {"list": "a.txt", "first": 9}}),
        ("--annotation GPL96 --no-counts", {"annotation": "GPL96", "counts": False}),
        ("--annotation false --log2", {"annotation": False, "log2": True}),
        ("--keep sex=F age=1 --keep sex=a=b", {"keep": {"sex": ["F", "a=b"], "age": ["1"]}}),
        ("--missing-values 0 -999", {"missing_values": [0, -999]}),
        ("--missing-values", {"missing_values": []}),
        ("--detection-limit lowest", {"detection_limit": "lowest"}),
        ("--groups 1 --worksheet 2020", {"groups": ["1"], "worksheet": "2020"}),
        ("--penalty fused --no-refit", {"fit": {"penalty": "fused", "refit": False}}),
        ("--seed 3", {"seed": 3, "fit": {"seed": 3}, "subsampling": {"seed": 3}}),
    ],
    ids=str,
)
def test_an_option_is_the_config_key_of_its_name(options, keys):
    arguments = ["fit", "t.csv", "--group", "g", "--out", "out", *options.split()]
    entry = check_entry(cli._entry(cli._parser(arguments).parse_args(arguments)))
    assert {key: entry[key] for key in keys} == keys


def test_known_interactions_are_marked_and_change_the_fit_only_if_weighted(table, tmp_path):
    def fit(*options):
        known = ["--known-interactions", str(tmp_path / "known.tsv"), "--c1", "3", "--c2", "1"]
        common = ["--group", "group", "--out", str(tmp_path / "out"), "--replications", "0"]
        assert main(["fit", table, *common, *known, *options]) == 0
        summary = json.loads((tmp_path / "out/summary.json").read_bytes())
        edges = read_table(tmp_path / "out/edges.tsv").set_index(["source", "target"])
        return edges, summary["known_interactions"]

    (tmp_path / "known.tsv").write_text("a\tb\nv1\tv0\nv3\tv4\n")
    (plain, enrichment), (favoured, untested) = fit(), fit("--known-weight", "0.2")
    known = [("v0", "v1"), ("v3", "v4")]
    assert list(plain.index[plain.known]) == known
    assert (favoured.theta[known].abs() > 1.2 * plain.theta[known].abs()).all()
    assert enrichment["p_value"] < 0.2
    assert untested["p_value"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--group", "gruop"], "'group'"),
        (["--group", "group", "--groups", "healthy", "sick"], "très malade"),
        (["--group", "group", "--lam", "-1"], "lam"),
        (["--group", "group", "--lam", "1", "--c1", "1"], "Give only one"),
        (["--group", "group", "--replications", "1"], "replications"),
        (["--group", "group", "--sample-sheet", "absent.csv"], "absent.csv"),
    ],
    ids=str,
)
def test_a_mistake_is_explained_and_leaves_nothing(table, tmp_path, capsys, options, cause):
    assert main(["fit", table, "--out", str(tmp_path / "out"), *options]) == 1
    assert cause in capsys.readouterr().err.split("mglasso: error:")[1]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("option", ["gmt", "genes", "sample-sheet", "known-interactions"])
def test_an_address_in_place_of_a_file_is_refused(table, tmp_path, capsys, closed_port, option):
    address = closed_port.replace("//", "//me:hunter2@")
    assert fit(table, tmp_path / "out", f"--{option}", f"{address}/a.tsv") == 1
    printed = capsys.readouterr().err
    assert f"{closed_port}/a.tsv is an address" in printed
    assert "hunter2" not in printed


def test_unreadable_known_interactions_stop_a_run_before_the_fit(table, tmp_path):
    options = ["--group", "group", "--out", tmp_path / "out", "--known-interactions", "absent.tsv"]
    printed = run([*MGLASSO, "fit", table, *options], succeeds=False)
    assert "absent.tsv" in printed
    assert "Edges:" not in printed


def test_groups_are_not_fused_in_an_order_that_nobody_gave(table, tmp_path, capsys):
    pd.read_csv(table).assign(group=["early", "mid", "late"] * 200).to_csv(table, index=False)
    assert fit(table, tmp_path / "out", "--penalty", "fused") == 1
    assert "needs the groups' order" in capsys.readouterr().err


def test_out_must_be_a_folder(table, capsys):
    assert main(["fit", table, "--group", "group", "--out", table]) == 1
    assert "is a file" in capsys.readouterr().err


def test_what_is_dropped_is_reported_by_name(table, tmp_path):
    pd.read_csv(table).assign(flat=1).to_csv(table, index=False)
    options = ["--group", "group", "--out", tmp_path / "out", "--replications", 0]
    assert re.search(r"Dropped 1 variable \(.+\): flat", run([*MGLASSO, "fit", table, *options]))


def test_inspect_writes_any_name_whatever_the_locale(table):
    pd.read_csv(table).replace({"healthy": "TGF-β"}).to_csv(table, index=False)
    assert "TGF-β" in run([*MGLASSO, "inspect", table], env={"PYTHONIOENCODING": "cp1252"})


def test_inspect_lists_the_groups(table, capsys):
    assert main(["inspect", table]) == 0
    assert "très malade" in capsys.readouterr().out


def test_init_overwrites_nothing(tmp_path, capsys):
    (tmp_path / "Snakefile").write_text("mine")
    assert main(["init", str(tmp_path)]) == 1
    assert "Snakefile" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_new_project_has_the_manual_with_no_dead_link(tmp_path):
    assert main(["init", str(tmp_path)]) == 0
    assert (tmp_path / "config/README.md").exists()
    assert dead_links(tmp_path.rglob("*.md")) == []


def fit(table, out, *options):
    return main(["fit", table, "--group", "group", "--out", str(out), *options])


def test_new_results_replace_old_ones_whole_and_spare_the_users_files(table, tmp_path, capsys):
    out = tmp_path / "out"
    assert fit(table, out, "--replications", "2", "--test-differences") == 0
    mine = [out / "figures/groups/poster.png", out / "figures/recovery.png"]
    for file in mine:
        file.write_text("mine")
    before = tables_in(out)
    assert fit(table, out, "--replications", "2") == 1
    assert "figures/recovery.png" in capsys.readouterr().err
    assert fit(table, out, "--replications", "0", "--groups", "absent", "healthy") == 1
    assert tables_in(out) == before

    assert fit(table, out, "--replications", "0") == 0
    assert {name for name in tables_in(out) if "/" not in name} == {"edges.tsv", "nodes.tsv"}
    assert [file.read_text() for file in mine] == ["mine", "mine"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_running_fit_keeps_others_out_and_leaves_no_trace(table, tmp_path, capsys, ending):
    out = tmp_path / "out"
    command = [*MGLASSO, "fit", table, "--group", "group", "--out", out, "--replications", "9999"]
    with subprocess.Popen(
        [*command, "--cores", "1"], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as first:
        try:
            while not list(out.glob(".partial.*/archives/dataset.npz")):
                assert first.poll() is None
                time.sleep(0.02)
            assert fit(table, out, "--replications", "0") == 1
            assert "Another run" in capsys.readouterr().err
        finally:
            first.send_signal(ending)
        assert "Traceback" not in first.stderr.read()  # which ends when its workers have
    assert first.returncode == (130 if ending == signal.SIGINT else -ending)
    assert fit(table, out, "--replications", "0") == 0
    assert [path.name for path in out.rglob(".*")] == []
