"""After a fault, nothing partial counts as finished, and a second run gives the right tables."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import time
from base64 import b64encode

import numpy as np
import pytest

from tests.sources.servers import reply, serve
from tests.workflow.projects import (
    SMALL,
    SNAKEMAKE,
    Project,
    heed_ctrl_c,
    run,
    tables_in,
    write_chain_table,
)

WITH_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def files_that_hold(secret, folder):
    return [f.name for f in folder.rglob("*") if f.is_file() and secret in f.read_bytes()]


@pytest.fixture
def fresh(tmp_path):
    project = Project.create(tmp_path / "fresh", {"small": SMALL})
    write_chain_table(project.folder / SMALL["table"])
    return project


@pytest.fixture(scope="session")
def own_mounts():
    probe = [*WITH_OWN_MOUNTS, "mount", "-t", "tmpfs", "tmpfs", "/mnt"]
    if not shutil.which("unshare") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs Linux mount namespaces")
    return [*WITH_OWN_MOUNTS, "bash", "-euc"]


def test_a_read_only_folder_for_new_results(fresh, own_mounts):
    snakemake = shlex.join([*SNAKEMAKE, "--cores", "2"])
    script = f"mkdir results; mount -t tmpfs -o ro tmpfs results; {snakemake}"
    printed = run([*own_mounts, script], cwd=fresh.folder, succeeds=False)
    assert "Read-only file system" in printed


def test_broken_data_sets_leave_the_others_to_finish(finished, copied):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{unused.getsockname()[1]}/pages.txt"
    datasets = {
        "small": SMALL,
        "offline": {"corpus": [address.replace("//", "//me:hunter2@")]},
        "too_few": SMALL | {"subsampling": {"sizes": [301]}},
        "absent": SMALL | {"table": "absent.csv"},
        "misspelt": SMALL | {"group_by": "gruop"},
    }
    copied.configure(datasets)
    (copied.results / "small/edges.tsv").unlink()
    printed = copied.snakemake(succeeds=False)
    assert tables_in(copied.results) == tables_in(finished.results)
    assert "hunter2" not in printed
    assert files_that_hold(b"hunter2", copied.folder) == ["config.yaml"]
    for name, step, cause in [
        ("offline", "fetch_inputs", address),
        ("too_few", "fit_network", "at most 300"),
        ("offline", "fetch_inputs", "as downloads/"),
        ("absent", "load_dataset", "absent.csv"),
        ("misspelt", "load_dataset", "gruop"),
    ]:
        message = (copied.folder / f"logs/{name}/{step}.log").read_text().split("error in")[1]
        assert cause in message
        assert message.strip() in printed.split("Exiting because a job execution failed")[-1]


def test_a_password_reaches_its_server_and_no_result(tmp_path):
    rng, words = np.random.default_rng(0), ["alpha", "beta", "gamma", "delta", "omega"]
    lines = [f"{label}\t{' '.join(rng.choice(words, 9))}\n" for label in "ab" * 30]

    def answer(handler):
        known = handler.headers["Authorization"] == f"Basic {b64encode(b'me:hunter2').decode()}"
        reply(handler, "".join(lines).encode() * known, 200 if known else 401)

    with serve(answer) as server:
        address = f"{server.url}/generated.txt".replace("//", "//me:hunter2@")
        entry = {"corpus": [address], "terms": 4, "subsampling": False, "differences": False}
        project = Project.create(tmp_path, {"private": entry})
        assert "hunter2" not in project.snakemake()
    assert server.url in (project.results / "private/provenance.json").read_text()
    assert files_that_hold(b"hunter2", tmp_path) == ["config.yaml"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_job_stopped_while_it_updates_a_folder_loses_nothing(finished, copied, ending):
    (copied.results / "small/matrices/mine.tsv").write_text("mine")
    staging = copied.results / "small/.partial.write_tables"
    command = [*SNAKEMAKE, "--forcerun", "write_tables", "--cores", "1"]
    with subprocess.Popen(
        command,
        cwd=copied.folder,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
        preexec_fn=heed_ctrl_c,
    ) as snakemake:
        while not staging.exists():
            assert snakemake.poll() is None
            time.sleep(0.01)
        os.killpg(snakemake.pid, ending)
    copied.snakemake("--unlock")
    copied.snakemake()
    assert not staging.exists()
    mine = {"small/matrices/mine.tsv": b"mine"}
    assert tables_in(copied.results) == tables_in(finished.results) | mine


def test_a_killed_run_keeps_its_finished_batches(finished, fresh):
    fresh.configure({"small": SMALL}, batch_size=1)
    batches = fresh.results / "small/archives/batches"
    logs = fresh.folder / "logs/small/refit_subsamples"
    command = [*SNAKEMAKE, "results/small/subsampling.tsv", "--cores", "1"]
    with subprocess.Popen(
        command, cwd=fresh.folder, start_new_session=True, stderr=subprocess.DEVNULL
    ) as snakemake:
        while len(list(logs.glob("*.log"))) < 3:  # two are done and the third has begun
            assert snakemake.poll() is None
            time.sleep(0.01)
        os.killpg(snakemake.pid, signal.SIGKILL)
    kept = {path: path.stat().st_mtime_ns for path in batches.glob("[0-9]*.npz")}
    assert len(kept) == 2
    assert not (fresh.results / "small/subsampling.tsv").exists()

    assert "--unlock" in fresh.snakemake(succeeds=False)
    fresh.snakemake("--unlock")
    fresh.snakemake("results/small/edges.tsv")
    assert not list(fresh.results.rglob("*partial*"))
    assert kept == {path: path.stat().st_mtime_ns for path in kept}
    assert tables_in(fresh.results) == tables_in(finished.results)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cat /dev/zero > results/filler || true", "No space left on device"),
        ("mount -o remount,ro results", "Write-protected output files"),
    ],
    ids=["full", "read-only"],
)
def test_a_disk_that_cannot_be_written(finished, copied, own_mounts, fault, cause):
    snakemake = shlex.join([*SNAKEMAKE, "results/small/edges.tsv", "results/small/matrices", "-c2"])
    script = f"""
        rm -r results/small/matrices results/small/edges.tsv
        mv results before && mkdir results
        mount -t tmpfs -o size=20m tmpfs results
        cp -a before/. results
        {fault}
        if {snakemake}; then exit 1; fi
        test ! -e results/small/edges.tsv
        mount -o remount,rw results && rm -f results/filler
        {snakemake}
        cp -a results after
    """
    assert cause in run([*own_mounts, script], cwd=copied.folder)
    assert tables_in(copied.folder / "after") == tables_in(finished.results)
