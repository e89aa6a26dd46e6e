"""What users wait for, in this copy and in the first release, each in processes of its own."""

import os
import pickle
import shutil
import subprocess
import sys
import timeit
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import cases
from benchmarks.timing import Row

RELEASE = "be57422"
ROOT = Path(__file__).resolve().parents[1]
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_FIRST_FITS = {
    "A first Mglasso fit": "mglasso.multiplicative_graphical_lasso(S, 0.1, 0.1)",
    "A first default estimator": "mglasso.MultiplicativeGraphicalLasso().fit(X, y)",
}
_DATA = (
    "import mglasso, numpy as np; y = np.arange(200) % 2; "
    "X = np.random.default_rng(0).normal(size=(200, 20)).cumsum(axis=1); "
    "S = [np.corrcoef(X[y == k].T) for k in (0, 1)]; "
)

Call = tuple[str, tuple, dict[str, Any]]  # a public name, its arguments and its options


@dataclass(frozen=True)
class Copy:
    """A source tree, the Python that runs it, and a folder to work in."""

    source: Path
    python: str
    folder: Path

    @classmethod
    def current(cls, folder: Path) -> "Copy":
        folder.mkdir()
        return cls(ROOT, sys.executable, folder)

    @classmethod
    def released(cls, folder: Path, python: str) -> "Copy":
        (source := folder / "source").mkdir(parents=True)
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=source, check=True)
        return cls(source, python, folder)

    def environment(self, cache: str = "cache") -> dict[str, str]:
        """Each copy compiles into a cache of its own, which starts empty."""
        inherited = {name: value for name, value in os.environ.items() if name not in _ONE_THREAD}
        return inherited | {
            "PYTHONPATH": str(self.source),
            "NUMBA_CACHE_DIR": str(self.folder / cache),
            "MGLASSO_MIRROR": str(cases.MIRROR.resolve()),
        }

    def run(self, *arguments: object, cache: str = "cache") -> tuple[float, float]:
        """Run Python. Return the wall time, and the peak memory of its largest process in GB."""
        command, log = [self.python, *map(str, arguments)], self.folder / "log"
        begun = timeit.default_timer()
        with log.open("w") as out:
            options: Any = {"cwd": self.folder, "env": self.environment(cache)}
            process = subprocess.Popen(command, stdout=out, stderr=out, **options)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            raise RuntimeError(f"{command} failed:\n{log.read_text()}")
        return timeit.default_timer() - begun, usage.ru_maxrss * 1024 / 1e9

    def time(self, calls: list[Call]) -> list[float]:
        """Time calls on one thread, once a first round of small ones has loaded the kernels."""
        values, labels = cases.stacked(cases.walks(2, 60, 150))
        small = cases.correlations(cases.walks(2, 60, 150))
        warm_up: list[Call] = [("MultiplicativeGraphicalLasso", (values, labels), {})]
        for name in "group_graphical_lasso", "multiplicative_graphical_lasso":
            warm_up += [(name, (small, 0.8, 0.1), {"max_iter": n}) for n in (2, 200)]
        printed = subprocess.check_output(
            [self.python, "-P", "-W", "ignore", Path(__file__).with_name("worker.py")],
            input=pickle.dumps(warm_up + calls),
            env=self.environment() | _ONE_THREAD,
        )
        return list(map(float, printed.split()))[len(warm_up) :]

    def fit(self, table: pd.DataFrame, *options: object) -> tuple[float, float]:
        """Run `mglasso fit` on two cores, on a table with a column named group."""
        name = f"table{len(list(self.folder.iterdir()))}"
        table.to_csv(self.folder / f"{name}.tsv", sep="\t")
        where = [f"{name}.tsv", "--group", "group", "--out", name, "--cores", 2]
        return self.run("-m", "mglasso", "fit", *where, *options)

    def snakemake(self, *arguments: object) -> float:
        where = "--snakefile", self.source / "Snakefile", "--cores", 2
        return self.run("-m", "snakemake", *where, *arguments)[0]


def first_fits(ours: Copy, theirs: Copy) -> Iterator[Row]:
    """Start-up included. The later parts go on with the cache that the estimator leaves."""
    for cache, (work, code) in zip(("once", "cache"), _FIRST_FITS.items(), strict=True):
        for when in "compiling", "compiled":
            times = (copy.run("-c", _DATA + code, cache=cache)[0] for copy in (ours, theirs))
            yield row(f"{work}, {when}", 20, *times)


def solver(ours: Copy, theirs: Copy, chosen: Iterable[cases.Loaded]) -> Iterator[Row]:
    """Single fits at the same penalties and at tol = 1e-5."""
    labels, calls = [], []
    for case, covariances in chosen:
        groups, p, _ = covariances.shape
        for alpha in case.alphas:
            for fit, name, arguments in (
                ("GGL", "group", (covariances, alpha / 2, alpha / 2 * groups**0.5)),
                ("One group", "group", (covariances[:1], alpha, 0.0)),
                ("Mglasso", "multiplicative", (covariances, 0.85 * groups * alpha, 0.1)),
            ):
                labels.append((fit, p, {"case": case.name, "alpha": alpha}))
                calls.append((f"{name}_graphical_lasso", arguments, {"tol": 1e-5}))
    for (fit, p, more), *times in zip(labels, ours.time(calls), theirs.time(calls), strict=True):
        yield more | row(fit, p, *times)


def estimator(ours: Copy, theirs: Copy, sizes: Iterable[int], terms: int) -> Iterator[Row]:
    """The default on real genes, and on R8's many duplicated columns beside WebKB."""

    def call(blocks: cases.Blocks) -> Call:
        return "MultiplicativeGraphicalLasso", cases.stacked(blocks), {}

    calls = [call(cases.genes(p)) for p in sizes]
    for p, *times in zip(sizes, ours.time(calls), theirs.time(calls), strict=True):
        yield row("The default estimator, GSE96058", p, *times)
    corpora = cases.corpus("r8", cases.TOPICS[:2], terms), cases.corpus("webkb", cases.PAGES, terms)
    times = ours.time([call(blocks()) for blocks in corpora])
    yield row("The default estimator, R8", terms, *times) | {"against": "ours on WebKB"}


def commands(ours: Copy, theirs: Copy, sizes: Iterable[int]) -> Iterator[Row]:
    for copy in ours, theirs:
        copy.fit(cases.gene_table(10), "--test-differences", "--replications", 2)  # compiles
    yield row(
        "mglasso --help", 0, *(copy.run("-m", "mglasso", "--help")[0] for copy in (ours, theirs))
    )
    for p in sizes:
        times = (copy.fit(cases.gene_table(p), "--test-differences")[0] for copy in (ours, theirs))
        yield row("mglasso fit --test-differences, GSE96058", p, *times)


def workflow(ours: Copy, theirs: Copy) -> Iterator[Row]:
    (cases.MIRROR / "webkb-test-stemmed.txt").resolve(strict=True)  # no download is timed
    for copy in ours, theirs:
        copy.snakemake("webkb")  # compiles
        shutil.rmtree(copy.folder / "results")
    for work in "snakemake webkb", "snakemake webkb, nothing to do":
        yield row(work, 50, ours.snakemake("webkb"), theirs.snakemake("webkb"))


def large(ours: Copy, sizes: Iterable[int]) -> Iterator[Row]:
    """Logged Montgomery–Pickrell counts, through to a report without subsampling."""
    ours.fit(cases.logged_counts(200), "--replications", 0)  # compiles
    for p in sizes:
        seconds, peak = ours.fit(cases.logged_counts(p), "--replications", 0)
        yield {"case": "Montgomery–Pickrell", "p": p, "ours_ms": 1e3 * seconds, "peak_gb": peak}


def row(work: str, p: int, ours: float, theirs: float) -> Row:
    return {
        "ours": work,
        "against": f"release {RELEASE}",
        "p": p,
        "ours_ms": 1e3 * ours,
        "theirs_ms": 1e3 * theirs,
        "times_faster": np.divide(theirs, ours),
    }
