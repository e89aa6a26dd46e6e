"""A change rebuilds exactly the results that depend on it."""

import os

import pytest

from mglasso.dataset import Dataset
from tests.workflow.projects import SMALL, Project, tables_in, write_chain_table

AFTER_BATCHES = {"gather_subsamples", "write_edges", "draw_recovery", "write_report"}
AFTER_FIT = {
    *AFTER_BATCHES,
    *("refit_subsamples", "test_differences", "write_matrices", "draw_networks"),
}
EVERYTHING = {*AFTER_FIT, "load_dataset", "fit_network", "record_provenance"}


def test_a_moved_project_is_still_finished(copied):
    assert copied.plan() == {}


def test_the_simulations_run_by_name_though_the_config_leaves_them_out(copied):
    assert copied.plan("simulations")["gather_simulations"] == 1


@pytest.mark.parametrize(
    ("change", "rebuilt"),
    [
        ({"figures": {"seed": 1}}, {"draw_networks", "draw_recovery", "write_report"}),
        ({"differences": {"seed": 1}}, {"test_differences", "write_edges", "write_report"}),
        ({"differences": False}, {"write_edges", "write_report"}),
        ({"subsampling": {"replications": 4, "seed": 1}}, {"refit_subsamples", *AFTER_BATCHES}),
        ({"fit": {"ebic_gamma": 1}}, {"fit_network", *AFTER_FIT}),
        ({"ignore": ["v7"]}, EVERYTHING),
    ],
    ids=str,
)
def test_a_changed_setting(copied, change, rebuilt):
    copied.configure({"small": SMALL | change})
    assert set(copied.plan()) == {*rebuilt, "record_provenance"}


def test_an_input_replaced_by_an_older_file(copied):
    table = copied.folder / SMALL["table"]
    write_chain_table(table, seed=1)
    os.utime(table, (0, 0))
    assert set(copied.plan()) == EVERYTHING


def test_names_from_the_user_are_only_text(tmp_path):
    name = "{x} <results> $(touch run) `touch run` '\".csv"
    by_pattern = {"field": "group", "pattern": r"(?P<start>\w{2})"}
    project = Project.create(tmp_path, {"odd": {"table": name, "group_by": by_pattern}})
    write_chain_table(tmp_path / name)
    target = "results/odd/archives/dataset.npz"
    project.snakemake(target)
    assert Dataset.load(tmp_path / target).groups == ["he", "tr"]
    assert not (tmp_path / "run").exists()
    write_chain_table(tmp_path / name, seed=1)
    assert project.plan(target) == {"load_dataset": 1}


def test_a_new_data_set_leaves_the_old_one_alone(copied):
    copied.configure({"small": SMALL, "other": SMALL})
    assert copied.plan() == dict.fromkeys(EVERYTHING, 1)


def test_a_new_compilation_hides_no_other_change(copied):
    copied.configure({"small": SMALL | {"ignore": ["v7"]}})
    assert set(copied.plan("--forcerun", "compile_kernels")) == {"compile_kernels", *EVERYTHING}


def test_batches_and_cores_do_not_change_a_result(finished, copied):
    copied.configure({"small": SMALL}, batch_size=3)
    copied.snakemake("results/small/edges.tsv", cores=1)
    assert (copied.results / "small/archives/batches/3-4.npz").exists()
    assert tables_in(copied.results) == tables_in(finished.results)


def test_many_replications_and_data_sets_make_few_jobs(tmp_path):
    entry = SMALL | {"subsampling": {"replications": 10_000}}
    jobs = Project.create(tmp_path, {f"set{i}": entry for i in range(5)}).plan()
    assert jobs["refit_subsamples"] == 5 * 20
    assert jobs["compile_kernels"] == 1
