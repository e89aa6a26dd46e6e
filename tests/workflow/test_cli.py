import re
import sys

import pandas as pd
import pytest

from mglasso.cli import main
from mglasso.errors import InputError
from mglasso.pipeline.delivery import delivery
from mglasso.pipeline.loading import load
from tests.workflow.projects import SMALL, dead_links, read_table, run, tables_in, write_chain_table

MGLASSO = [sys.executable, "-m", "mglasso"]


@pytest.fixture
def table(tmp_path):
    write_chain_table(tmp_path / "table.csv")
    return str(tmp_path / "table.csv")


def visible_files(folder):
    paths = [path.relative_to(folder) for path in folder.rglob("[!.]*") if path.is_file()]
    return {path for path in paths if "batches" not in path.parts}


def test_help_imports_no_library_that_takes_time():
    printed = run([sys.executable, "-X", "importtime", *MGLASSO[1:], "fit", "--help"])
    imported = {line.split("|")[-1].strip() for line in printed.splitlines()}
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "numba", "sklearn", "snakemake", "yaml"}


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


def test_out_must_be_a_folder(table, capsys):
    assert main(["fit", table, "--group", "group", "--out", table]) == 1
    assert "is a file" in capsys.readouterr().err


def test_what_is_dropped_is_reported_by_name(table, tmp_path, caplog):
    pd.read_csv(table).assign(flat=1).to_csv(table, index=False)
    source = {"table": table, "group_by": "group"}
    load(dataset=tmp_path / "dataset.npz", source=source, downloads=str(tmp_path))
    assert re.search(r"Dropped 1 variable \(.+\): flat", caplog.text)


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


def deliver(out, files, fails=False):
    with delivery(out) as folder:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        if fails:
            raise KeyboardInterrupt


def contents(folder):
    return {str(path): (folder / path).read_text() for path in visible_files(folder)}


def test_new_results_replace_old_ones_whole_and_spare_the_users_files(tmp_path):
    deliver(tmp_path, {"edges.tsv": "old", "figures/recovery.png": "old"})
    (tmp_path / "figures/poster.png").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        deliver(tmp_path, {"edges.tsv": "half"}, fails=True)
    assert contents(tmp_path) == before
    deliver(tmp_path, {"edges.tsv": "new"})
    assert contents(tmp_path) == {"edges.tsv": "new", "figures/poster.png": "mine"}


def test_a_users_file_with_the_name_of_a_result_is_not_overwritten(tmp_path):
    (tmp_path / "edges.tsv").write_text("mine")
    with pytest.raises(InputError, match=r"edges\.tsv"):
        deliver(tmp_path, {"edges.tsv": "new"})
    assert contents(tmp_path) == {"edges.tsv": "mine"}
