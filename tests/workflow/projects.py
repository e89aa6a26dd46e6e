"""Projects to run the workflow in, as a user would."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from mglasso.pipeline import project
from mglasso.simulation import designs

SNAKEMAKE = [sys.executable, "-m", "snakemake"]
SMALL = {"table": "my data.csv", "group_by": "group", "subsampling": {"replications": 4}}


def write_chain_table(path, seed=0):
    """Two generated groups whose true network is the chain v0 - v1 - ... - v7."""
    blocks = designs.draw(designs.chain(8, strengths=(0.35, 0.45)), 300, seed)
    table = pd.DataFrame(np.vstack(blocks), columns=[f"v{i}" for i in range(8)]).round(4)
    table.insert(0, "group", np.repeat(["healthy", "très malade"], 300))
    table.to_csv(path, index=False)


def read_table(path):
    return pd.read_csv(path, sep="\t", dtype={"subsample": str})


def tables_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.tsv")}


def dead_links(pages):
    """The links from these Markdown pages to a file, or a heading in one, that does not exist."""
    dead = []
    for page in pages:
        for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / (name or page.name)
            if not target.is_file() or (anchor and anchor not in _anchors(target)):
                dead.append(f"{page}: {link}")
    return dead


def _anchors(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def run(command, *, cwd=None, env=None, succeeds=True):
    """Run a command with no mirror unless `env` names one, and return all that it printed."""
    inherited = {key: value for key, value in os.environ.items() if key != "MGLASSO_MIRROR"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=inherited | {key: str(value) for key, value in (env or {}).items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
    )
    assert (done.returncode == 0) == succeeds, done.stdout[-6000:]
    assert "Traceback" not in done.stdout, done.stdout[-6000:]
    return done.stdout


def heed_ctrl_c():
    """For `preexec_fn`. Tests that run in a shell's background would pass on its deafness to it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class Project:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.results = self.folder / "results"

    @classmethod
    def create(cls, folder, datasets=None):
        """A new project with the shipped config, or with these data sets alone."""
        project.create(folder)
        new = cls(folder)
        if datasets is not None:
            new.configure(datasets)
        return new

    def copy(self, folder):
        return Project(shutil.copytree(self.folder, folder))

    def configure(self, datasets, **more):
        config = yaml.safe_dump({"datasets": datasets, **more}, sort_keys=False)
        (self.folder / "config/config.yaml").write_text(config)

    def snakemake(self, *arguments, cores=2, **options):
        return run([*SNAKEMAKE, *arguments, "--cores", cores], cwd=self.folder, **options)

    def plan(self, *arguments):
        """How many jobs of each rule would run, leaving out the targets."""
        printed = self.snakemake(*arguments, "--dry-run", "--quiet", "rules")
        counts = dict(re.findall(r"^(\w+_\w+) +(\d+)$", printed, re.MULTILINE))
        return {rule: int(count) for rule, count in counts.items()}
