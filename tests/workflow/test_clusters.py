import os
import shutil
import subprocess
from pathlib import Path

import pytest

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


def status_given(folder, scheduler, **stand_ins):
    """The status of job 7, which left no marker, when each command is the given shell code."""
    for command, code in stand_ins.items():
        (folder / command).write_text(f"#!/bin/sh\n{code}\n")
        (folder / command).chmod(0o755)
    environment = {"MGLASSO_SCHEDULER": scheduler, "MGLASSO_STATUS_PAUSE": "0"}
    return subprocess.check_output(
        ["bash", ROOT / "profiles/generic/scheduler.sh", "status", "7"],
        cwd=folder,
        env=environment | {"PATH": f"{folder}:{os.defpath}"},
        text=True,
    ).strip()


@pytest.mark.parametrize(
    ("scheduler", "reply", "code", "status"),
    [
        ("pbs", "    job_state = R", 0, "running"),
        ("pbs", "qstat: cannot connect to server pbs01 (errno=111)", 1, "running"),
        ("pbs", "    job_state = C", 0, "failed"),
        ("pbs", "qstat: Unknown Job Id 7.pbs01", 153, "failed"),
        ("pbs", "qstat: 7.pbs01 Job has finished, use -x or -H", 35, "failed"),
        ("sge", "error: commlib error: got select error (Connection refused)", 1, "running"),
        ("sge", "Following jobs do not exist: 7", 1, "failed"),
        ("lsf", "RUN", 0, "running"),
        ("lsf", "UNKWN", 0, "running"),
        ("lsf", "ZOMBI", 0, "running"),
        ("lsf", "LSF is down. Please wait ...", 255, "running"),
        ("lsf", "EXIT", 0, "failed"),
        ("lsf", "Job <7> is not found", 0, "failed"),
        ("slurm", "7 debug mglasso me R 0:01 1 node", 0, "running"),
        ("slurm", "slurm_load_jobs error: Unable to contact slurm controller", 1, "running"),
        ("slurm", "slurm_load_jobs error: Invalid job id specified", 1, "failed"),
        ("slurm", "", 0, "failed"),
    ],
)
def test_a_job_fails_only_when_its_scheduler_says_that_it_ended(
    tmp_path, scheduler, reply, code, status
):
    command = {"lsf": "bjobs", "slurm": "squeue"}.get(scheduler, "qstat")
    stand_in = f"echo '{reply}' >&{2 if code else 1}; exit {code}"
    assert status_given(tmp_path, scheduler, **{command: stand_in}) == status


@pytest.mark.parametrize(
    ("state", "qdel_code", "status"),
    [("Eqw", 0, "failed"), ("Eqw", 1, "running"), ("qw", 0, "running")],
)
def test_an_sge_job_in_error_is_deleted_before_it_fails(tmp_path, state, qdel_code, status):
    queue = f"echo '  7 0.5 mglasso me {state} 01/02/2027'; echo ' 77 0.5 other me Eqw 01/02/2027'"
    qstat = f'if [ "$1" = -j ]; then echo "job_number: 7"; else {queue}; fi'
    qdel = f'echo "deleted job $1" | tee deleted; exit {qdel_code}'
    assert status_given(tmp_path, "sge", qstat=qstat, qdel=qdel) == status
    assert (tmp_path / "deleted").exists() == (state == "Eqw")
