"""Other installs than this one. Their demos are slow, so each has a make target of its own."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from mglasso.pipeline.project import PACKAGE, ROOT
from tests.test_architecture import ORDER, imports_of
from tests.workflow.projects import Project, dead_links, read_table, run, write_chain_table

PIP_NAMES = {"matplotlib-base": "matplotlib", "pyarrow-core": "pyarrow", "python-isal": "isal"}
LAUNCHERS = {"filelock", "joblib", "jsonschema", "pyyaml"}  # which no job imports


def conda_pins():
    pins = yaml.safe_load((ROOT / "envs/mglasso.yaml").read_bytes())["dependencies"]
    return dict(pin.split("=") for pin in pins if isinstance(pin, str) and "=" in pin)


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
    for options in (["--cores", 8], ["--report", "report.zip"]):
        run([programs / "snakemake", "demo", *options], **outside | {"cwd": tmp_path / "study"})
    assert read_table(tmp_path / "study/results/demo/true_networks.tsv").found.all()
    assert (tmp_path / "study/profiles/generic/cancel.sh").stat().st_mode & 0o100
    assert dead_links((tmp_path / "study").rglob("*.md")) == []

    write_chain_table(tmp_path / "table.csv")
    run([programs / "mglasso", "fit", "table.csv", "--group", "group", "--out", "fit"], **outside)
    assert len(read_table(tmp_path / "fit/edges.tsv")) == 7


def test_no_conda_pin_is_newer_than_pips():
    pip = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE))
    for name, version in conda_pins().items():
        if name not in ("python", "libparquet"):
            assert Version(version) <= Version(pip[PIP_NAMES.get(name, name)]), name


def test_every_library_that_the_package_imports_is_declared():
    imported = {path[0] for part in ORDER for path in imports_of(part)}
    libraries = imported - {*sys.stdlib_module_names, "mglasso"}
    providers = packages_distributions()
    needed = {canonicalize_name(providers[library][0]) for library in libraries}
    assert "numpy" in needed

    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = [*project["dependencies"], *project["optional-dependencies"]["anndata"]]
    assert needed <= {canonicalize_name(Requirement(line).name) for line in declared}
    in_conda = re.findall(r"- ([\w-]+)=", (ROOT / "envs/mglasso.yaml").read_text())
    assert needed - LAUNCHERS <= {PIP_NAMES.get(name, name) for name in in_conda}


def test_a_job_imports_none_of_the_launchers_libraries():
    printed = run([sys.executable, "-X", "importtime", "-P", PACKAGE / "__main__.py", "step", "-h"])
    printed += run([sys.executable, "-X", "importtime", "-c", "import mglasso.pipeline.jobs"])
    imported = {line.split("|")[-1].strip() for line in printed.splitlines()}
    assert "mglasso.pipeline.steps" in imported
    assert not imported & {"yaml", "jsonschema", "snakemake", "filelock", "pandas", "numba"}


@pytest.mark.conda
def test_the_demo_runs_in_the_conda_environment_with_nothing_borrowed(demo, tmp_path):
    assert shutil.which("conda"), "This test needs conda on the PATH."
    project = Project.create(tmp_path)
    project.snakemake("demo", "--sdm", "conda")

    used = json.loads((project.results / "demo_series/provenance.json").read_bytes())["versions"]
    assert all(used[name] == conda_pins()[name] for name in ("python", "numba", "pandas"))
    for name in ("demo_series", "demo_corpus", "demo_breast_cancer"):
        ours, local = (read_table(p.results / name / "edges.tsv") for p in (project, demo))
        assert ours[["source", "target"]].equals(local[["source", "target"]])
        assert list(ours.theta) == pytest.approx(list(local.theta), abs=1e-5)

    # The launcher has the libraries that check a config. A job, started the same way, must not.
    [python] = tmp_path.glob(".snakemake/conda/*/bin/python")
    fit = ["fit", "t.csv", "--group", "g", "--out", tmp_path / "out"]
    job = subprocess.run([python, "-I", PACKAGE / "__main__.py", *fit], capture_output=True)
    assert b"No module named 'jsonschema'" in job.stderr
