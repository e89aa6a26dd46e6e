"""The demo from other installs than this one. Slow, so each has a make target of its own."""

import json
import shutil
import subprocess
import sys

import pytest
import yaml

from mglasso.pipeline.project import PACKAGE, ROOT
from tests.workflow.projects import Project, read_table, run, write_chain_table


@pytest.mark.install
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_clean_install_runs_the_demo_and_a_fit(origin, tmp_path):
    run([sys.executable, "-m", "venv", tmp_path / "my env"])
    programs = tmp_path / "my env/bin"
    package = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        run([programs / "pip", "wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT])
        [package] = tmp_path.glob("*.whl")
    run([programs / "pip", "install", "--constraint", ROOT / "requirements.txt", package])

    outside = {"cwd": tmp_path, "env": {"PYTHONPATH": ""}}
    run([programs / "mglasso", "init", "study"], **outside)
    run([programs / "snakemake", "--cores", 8, "demo"], **outside | {"cwd": tmp_path / "study"})
    assert read_table(tmp_path / "study/results/demo/true_networks.tsv").found.all()
    assert (tmp_path / "study/profiles/generic/cancel.sh").stat().st_mode & 0o100

    write_chain_table(tmp_path / "table.csv")
    run([programs / "mglasso", "fit", "table.csv", "--group", "group", "--out", "fit"], **outside)
    assert len(read_table(tmp_path / "fit/edges.tsv")) == 7


@pytest.mark.conda
def test_the_demo_runs_in_the_conda_environment_with_nothing_borrowed(demo, tmp_path):
    assert shutil.which("conda"), "This test needs conda on the PATH."
    project = Project.create(tmp_path)
    project.snakemake("demo", "--sdm", "conda")

    pins = yaml.safe_load((ROOT / "envs/mglasso.yaml").read_bytes())["dependencies"]
    used = json.loads((project.results / "demo_series/provenance.json").read_bytes())["versions"]
    assert {f"{name}={used[name]}" for name in ("python", "numba", "pandas")} <= set(pins)
    for name in ("demo_series", "demo_corpus", "demo_breast_cancer"):
        ours, local = (read_table(p.results / name / "edges.tsv") for p in (project, demo))
        assert ours[["source", "target"]].equals(local[["source", "target"]])
        assert list(ours.theta) == pytest.approx(list(local.theta), abs=1e-5)

    # The launcher has the libraries that check a config. A job, started the same way, must not.
    [python] = tmp_path.glob(".snakemake/conda/*/bin/python")
    job = subprocess.run(
        [python, "-I", PACKAGE / "pipeline/launch.py", tmp_path / "job.log"],
        input=json.dumps({"step": "config.check_config", "files": {}, "settings": {}}),
        capture_output=True,
        text=True,
    )
    assert "ModuleNotFoundError" in job.stderr
