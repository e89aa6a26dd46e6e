"""Wall time of what users type, start-up included, on usual inputs and on ten times as much."""

import json
import os
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cases import MIRROR
from benchmarks.timing import Row
from mglasso.estimation.fitting import compile_tuning
from mglasso.simulation import designs

_BIN = Path(sys.executable).parent
_SNAKEFILE = Path(__file__).resolve().parents[1] / "Snakefile"
_ONE_FIT = (
    "import mglasso; mglasso.multiplicative_graphical_lasso([[[2, 1], [1, 2]]] * 2, 0.1, 0.1)"
)


def commands() -> Iterator[Row]:
    compile_tuning()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def timed(label: str, program: str, *arguments: object, **variables: str) -> Row:
            environment = os.environ | {"MGLASSO_MIRROR": str(MIRROR.resolve())} | variables
            command = [_BIN / program, *map(str, arguments)]
            begun = timeit.default_timer()
            subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
            return {"command": label, "seconds": timeit.default_timer() - begun}

        yield timed("import mglasso", "python", "-c", "import mglasso")
        yield timed("mglasso --help", "mglasso", "--help")
        empty = str(folder / "cache")
        yield timed("a first fit, compiling", "python", "-c", _ONE_FIT, NUMBA_CACHE_DIR=empty)
        yield timed("a later process's fit", "python", "-c", _ONE_FIT, NUMBA_CACHE_DIR=empty)
        for n, p in (250, 50), (2500, 50), (250, 500):
            _write_table(folder / "table.tsv", n, p)
            options = ["--group", "group", "--out", f"{n}x{p}", "--test-differences"]
            yield timed(f"mglasso fit, 2 × {n} × {p}", "mglasso", "fit", "table.tsv", *options)
        if not (MIRROR / "webkb-test-stemmed.txt").exists():
            return
        workflow = ["snakemake", "--snakefile", _SNAKEFILE, "--cores"]
        yield timed("snakemake -c2 webkb", *workflow, 2, "webkb")
        yield timed("snakemake -c2 webkb, nothing to do", *workflow, 2, "webkb")
        more = {"datasets": {"webkb": {"subsampling": {"replications": 1000}}}}
        (folder / "more.json").write_text(json.dumps(more))
        target = [
            "results/webkb/subsampling.tsv",
            "--configfile",
            "more.json",
            "-R",
            "refit_subsamples",
        ]
        for cores in 1, 2:
            yield timed(f"1,000 WebKB replications, -c{cores}", *workflow, cores, *target)


def _write_table(path: Path, n: int, p: int) -> None:
    table = pd.DataFrame(np.vstack(designs.draw(designs.scale_free(p, 1), n, 1))).add_prefix("x")
    table.assign(group=np.repeat(["a", "b"], n)).to_csv(path, sep="\t", index=False)
