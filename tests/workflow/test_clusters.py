import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from mglasso.dataset import Dataset
from mglasso.pipeline import costs
from mglasso.pipeline.project import ROOT
from tests.workflow.projects import SNAKEMAKE, Project, run, tables_in

CLUSTER = Path(__file__).with_name("one_node_slurm.sh")
# Without an accounting database, Slurm's default status command hangs.
OPTIONS = {
    "slurm": ["--slurm-status-command", "squeue", "--slurm-init-seconds-before-status-checks", 1],
    "generic": ["--seconds-between-status-checks", 1],
}


def beside_slurm(state, command, **options):
    assert shutil.which("slurmctld", path=f"{os.defpath}:/usr/sbin") and os.geteuid() == 0, (
        "Run this as root, after: apt-get install slurmctld slurmd slurm-client munge iproute2"
    )
    return run(["timeout", "--signal", "KILL", 2400, CLUSTER, state, *command], **options)


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    """Even a local run waits for a controller once the Slurm plugin is installed."""
    project = Project.create(tmp_path_factory.mktemp("local"))
    command = [*SNAKEMAKE, "demo", "--cores", 2]
    beside_slurm(tmp_path_factory.mktemp("state"), command, cwd=project.folder)
    return project


@pytest.mark.slurm
@pytest.mark.parametrize("profile", OPTIONS)
def test_the_demo_on_slurm_gives_the_local_tables(local, profile, tmp_path):
    remote = Project.create(tmp_path / "remote")
    command = [*SNAKEMAKE, "demo", "--profile", f"profiles/{profile}", *OPTIONS[profile]]
    beside_slurm(tmp_path / "state", command, cwd=remote.folder)
    assert (tmp_path / "state/jobs.log").read_text().count("JobState=COMPLETED") >= 20
    assert tables_in(remote.results) == tables_in(local.results)


@pytest.mark.parametrize(
    ("scheduler", "command", "reply", "asked"),
    [
        ("pbs", "qsub", "7", ["walltime=600", "select=1:ncpus=2:mem=3000mb"]),
        ("sge", "qsub", "7", ["-pe smp 2", "h_rt=600,mem_free=1500M"]),
        ("lsf", "bsub", "Job <7> is submitted to queue <normal>.", ["-n 2 -W 10 -M 3000MB"]),
    ],
)
@pytest.mark.parametrize(("ending", "status"), [("true", "success"), ("kill -9 $$", "failed")])
def test_the_generic_profile_with_a_stand_in_scheduler(
    tmp_path, scheduler, command, reply, asked, ending, status
):
    """The stand-in runs the job at once, from its last argument or, as bsub does, its input."""
    runner = "sh" if command == "bsub" else 'sh "${@: -1}"'
    (tmp_path / command).write_text(f'#!/bin/bash\necho "$*" >asked\n{runner}\necho "{reply}"\n')
    (tmp_path / command).chmod(0o755)
    (tmp_path / "it's a job").write_text(ending)
    environment = {"MGLASSO_SCHEDULER": scheduler, "MGLASSO_STATUS_PAUSE": 0}
    options = {"cwd": tmp_path, "env": environment | {"PATH": f"{tmp_path}:{os.defpath}"}}
    script = ["bash", ROOT / "profiles/generic/scheduler.sh"]

    printed = run([*script, "submit", 2, 3000, 10, tmp_path / "it's a job"], **options)
    assert printed.splitlines()[-1] == "7"
    assert all(request in (tmp_path / "asked").read_text() for request in asked)
    assert run([*script, "status", 7], **options) == f"{status}\n"


def test_requests_grow_with_the_data_and_double_on_a_retry(tmp_path):
    def inputs(variables):
        names = [f"v{i}" for i in range(variables)]
        path = tmp_path / f"{variables}.npz"
        Dataset(np.zeros((2, variables)), ["a", "b"], names, ["A", "B"], np.arange(2)).save(path)
        return SimpleNamespace(dataset=str(path))

    small, large = inputs(50), inputs(10_000)
    requests = costs.needs(megabytes=costs.fit_megabytes, minutes=costs.fit_minutes)
    for request in requests.values():
        assert request(None, large, 1) > 5 * request(None, small, 1)
        assert request(None, large, 2) == pytest.approx(2 * request(None, large, 1), abs=1)
    assert requests["mem_mb"](None, large, 1) > 8 * 1600  # eight (L, p, p) arrays
    assert costs.needs(minutes=1e6)["runtime"](None, None, 1) == 24 * 60
    assert costs.threads_for(small.dataset) == 1
    assert costs.threads_for(large.dataset) >= 8
