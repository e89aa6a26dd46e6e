"""A change rebuilds exactly the results that depend on it, and harms no file of the user's."""

import os
import shutil

import pytest

from mglasso.dataset import Dataset
from mglasso.pipeline import manifests
from mglasso.pipeline.config import check_config
from mglasso.pipeline.plan import Plan
from mglasso.pipeline.project import code_checksum
from tests.workflow.projects import SMALL, Project, read_table, tables_in, write_chain_table

FIGURES = {"draw_networks", "draw_recovery", "write_report"}
AFTER_BATCHES = {"gather_subsamples", "write_tables", "draw_recovery", "write_report"}
AFTER_FIT = {*AFTER_BATCHES, *FIGURES, "refit_subsamples", "test_differences"}
EVERYTHING = {*AFTER_FIT, "load_dataset", "fit_network"}


def digests(entry):
    jobs = Plan(check_config({"datasets": {"small": entry}})["datasets"]).jobs("small").values()
    return {(job.step, job.digest) for job in jobs}


@pytest.mark.parametrize(
    ("change", "rebuilt"),
    [
        ({"figures": {"seed": 1}}, FIGURES),
        ({"differences": {"seed": 1}}, {"test_differences", "write_tables", *FIGURES}),
        ({"differences": False}, {"write_tables", *FIGURES}),
        ({"subsampling": {"replications": 4, "seed": 1}}, {"refit_subsamples", *AFTER_BATCHES}),
        ({"subsampling": False}, {"write_tables", "write_report"}),
        ({"known_interactions": "known.tsv"}, {"write_tables", "write_report"}),
        ({"known_interactions": "known.tsv", "known_weight": 0.5}, {"fit_network", *AFTER_FIT}),
        ({"fit": {"ebic_gamma": 1}}, {"fit_network", *AFTER_FIT}),
        ({"ignore": ["v7"]}, EVERYTHING),
    ],
    ids=str,
)
def test_a_setting_reaches_only_the_steps_that_depend_on_it(change, rebuilt):
    assert {step for step, _ in digests(SMALL | change) - digests(SMALL)} == rebuilt


@pytest.mark.parametrize("keeps_snakemakes_records", [True, False])
def test_a_copied_project_reruns_what_changed_and_no_more(copied, keeps_snakemakes_records):
    if not keeps_snakemakes_records:
        shutil.rmtree(copied.folder / ".snakemake")
    copied.configure({"small": SMALL | {"figures": {"seed": 1}}})
    assert set(copied.plan()) == FIGURES
    copied.configure({"small": SMALL | {"groups": ["très malade", "healthy"]}})
    assert set(copied.plan("results/small/edges.tsv")) == EVERYTHING - FIGURES
    copied.configure({"small": SMALL})
    assert copied.plan() == {}


def test_the_order_of_the_groups_counts():
    first, second = ({"groups": {name: name for name in order}} for order in ("abc", "acb"))
    assert not digests(SMALL | first) & digests(SMALL | second)


def test_an_input_replaced_by_an_older_file(copied):
    shutil.rmtree(copied.folder / ".snakemake")
    table = copied.folder / SMALL["table"]
    write_chain_table(table, seed=1)
    os.utime(table, (0, 0))
    assert set(copied.plan()) == EVERYTHING


def test_results_that_no_longer_apply_go_and_the_users_files_stay(copied):
    folder = copied.results / "small"
    mine = [folder / name for name in ("notes.txt", "matrices/mine.tsv", "figures/groups/mine.png")]
    for file in mine:
        file.write_text("mine")
    (folder / ".partial.refit_subsamples-0-4").mkdir()
    groups = {"well": "healthy", "ill": "très malade"}
    copied.configure({"small": SMALL | {"groups": groups, "subsampling": False}})
    copied.snakemake()
    assert "selection_frequency" not in read_table(folder / "edges.tsv")
    left = " ".join(str(path.relative_to(folder)) for path in folder.rglob("*"))
    for word in ("subsampl", "replications", "recovery", "batches", "healthy", "partial"):
        assert word not in left
    assert [file.read_text() for file in mine] == ["mine"] * 3

    (folder / "figures/recovery.png").write_text("mine")
    copied.configure({"small": SMALL})
    assert "figures/recovery.png" in copied.snakemake(succeeds=False)
    assert (folder / "figures/recovery.png").read_text() == "mine"


def test_results_dated_in_the_future_hide_no_change(copied):
    """A zip file from another time zone unpacks so."""
    shutil.rmtree(copied.folder / ".snakemake")
    for file in copied.results.rglob("*"):
        os.utime(file, (file.stat().st_mtime + 7200,) * 2)
    copied.configure({"small": SMALL | {"ignore": ["v7"]}})
    assert set(copied.plan()) == EVERYTHING


def test_a_run_that_ends_halfway_leaves_no_old_result_beside_a_new_one(finished, copied):
    copied.configure({"small": SMALL | {"table": "absent.csv"}})
    copied.snakemake(succeeds=False)
    assert tables_in(copied.results) == tables_in(finished.results)

    copied.configure({"small": SMALL | {"ignore": ["v7"]}})
    copied.snakemake("results/small/pairs.tsv")
    left = {path.name for path in (copied.results / "small").iterdir() if path.is_file()}
    assert len(read_table(copied.results / "small/pairs.tsv").query("is_edge")) == 6
    assert not left & {"edges.tsv", "report.html", "summary.json", "provenance.json"}


def test_a_folder_that_cannot_be_used_holds_back_only_its_own_data_set(tmp_path):
    entry = SMALL | {"subsampling": False, "differences": False}
    project = Project.create(tmp_path, dict.fromkeys(["taken", "busy", "free"], entry))
    write_chain_table(tmp_path / SMALL["table"])
    (project.results / "taken").mkdir(parents=True)
    (project.results / "taken/edges.tsv").write_text("mine")
    targets = [f"results/{name}/edges.tsv" for name in ("taken", "busy", "free")]
    with manifests.locked(project.results / "busy"):  # as `mglasso fit` does
        printed = project.snakemake(*targets, succeeds=False)
    assert "holds edges.tsv" in printed
    assert "Another run" in printed
    assert (project.results / "taken/edges.tsv").read_text() == "mine"
    assert not (project.results / "busy").exists()
    assert len(read_table(project.results / "free/edges.tsv")) == 7


@pytest.mark.parametrize(
    ("file", "rebuilt"),
    [
        ("sources/load.py", EVERYTHING),
        ("presentation/page/report.css", {*FIGURES, "write_tables"}),
        ("solver/__pycache__/cached.nbi", set()),
    ],
)
def test_new_code_under_the_same_version_counts(tmp_path, monkeypatch, file, rebuilt):
    monkeypatch.setattr("mglasso.pipeline.project.PACKAGE", tmp_path)
    monkeypatch.setattr("mglasso.pipeline.plan.code_checksum", code_checksum.__wrapped__)
    before = digests(SMALL)
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text("new")
    assert {step for step, _ in digests(SMALL) - before} == rebuilt


def test_the_simulations_run_by_name_though_the_config_leaves_them_out(copied):
    assert copied.plan("simulations")["gather_simulations"] == 1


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
