"""Run the speed benchmarks on an otherwise idle machine, and save them in results/benchmarks.

Every ratio is the other side's time over ours, so above 1 we are faster.
"""

import argparse
import contextlib
import io
import re
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import pandas as pd
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import features, fits, releases, scaling, summary
from benchmarks.cases import CASES, Loaded, correlations
from benchmarks.releases import Copy
from benchmarks.timing import Row
from mglasso.files import write_table

PARTS = (
    *("fits", "mglasso", "tuning", "growth"),
    *("first", "solver", "estimator", "commands", "workflow", "large"),  # in other processes
    *("python-features", "command-features", "workflow-features"),
)
_QUICK_PEERS = "^(chain.* 50|WebKB 50|R8 50|TCGA 140|GSE96058 100|breast cancer 30)$"
_QUICK_OTHERS = r" \d{1,3}$"  # under 1,000 variables


def available(pattern: str) -> Iterator[Loaded]:
    for case in CASES:
        try:
            covariances = correlations(case.blocks())
        except FileNotFoundError as missing:
            print(f"Skipping {case.name}: set MGLASSO_MIRROR. {missing}", file=sys.stderr)
            continue
        if re.search(pattern, f"{case.name} {covariances.shape[1]}"):
            yield case, covariances


def plan(options: argparse.Namespace, folder: Path) -> dict[str, Callable[[], Iterator[Row]]]:
    ours = Copy.current(folder / "ours")
    theirs = cache(lambda: Copy.released(folder / "theirs", options.release_python))

    def cases(quick: str) -> Iterator[Loaded]:
        return available(options.cases or (quick if options.quick else ""))

    def sizes(*quick: int, more: tuple[int, ...] = ()) -> tuple[int, ...]:
        return options.sizes or (quick if options.quick else quick + more)

    return {
        "fits": lambda: fits.against_peers(cases(_QUICK_PEERS), options.rscript),
        "mglasso": lambda: fits.against_our_ggl(cases(_QUICK_OTHERS)),
        "tuning": lambda: fits.tuning(sizes(50, 100)),
        "first": lambda: releases.first_fits(ours, theirs()),
        "solver": lambda: releases.solver(ours, theirs(), cases(_QUICK_OTHERS)),
        "estimator": lambda: releases.estimator(ours, theirs(), sizes(500, 1575), sizes(1000)[-1]),
        "commands": lambda: releases.commands(ours, theirs(), sizes(50, 500)),
        "workflow": lambda: releases.workflow(ours, theirs()),
        "python-features": lambda: features.in_python(ours, theirs(), sizes(40, 200)),
        "command-features": lambda: features.as_commands(ours, theirs(), sizes(40, 200)),
        "workflow-features": lambda: features.in_the_workflow(ours, theirs(), sizes(40, 200)),
        "growth": lambda: scaling.growth(sizes(500, 1000, 2000, more=(5000,))),
        "large": lambda: releases.large(ours, sizes(1000, 2000, more=(5000, 10_000))),
    }


def measure(rows: Iterator[Row]) -> pd.DataFrame:
    """Show each row as it comes, and hide what the peers print and warn of."""
    done = []
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        try:
            for row in rows:
                done.append(row)
                cells = (f"{v:.3g}" if isinstance(v, float) else v for v in row.values())
                print(*cells, file=sys.stderr)
        except FileNotFoundError as missing:
            print(f"Skipping the rest: set MGLASSO_MIRROR. {missing}", file=sys.stderr)
    return pd.DataFrame(done)


def report(part: str, table: pd.DataFrame, out: Path) -> None:
    write_table(out / f"{part}.tsv", table)
    if part in ("growth", "large"):
        print("Time grows as p to the power", summary.exponents(table).round(2).to_dict())
    elif part in ("fits", "mglasso", "solver"):
        print(summary.by_peer(table).round(2).to_string())
    if part == "fits":
        summary.write_plot(out / "speed.png", table)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--quick", action="store_true", help="leave out the slowest cases")
    parser.add_argument("--cases", help="a pattern on name and p, such as 'R8 300'")
    parser.add_argument("--sizes", nargs="+", type=int, help="numbers of variables")
    parser.add_argument("--rscript", default="Rscript", help="of an R that has glassoFast")
    parser.add_argument("--release-python", default=sys.executable, help="with its dependencies")
    parser.add_argument("--out", type=Path, default=Path("results/benchmarks"))
    options = parser.parse_args()
    print("BLAS kernels:", {library.get("architecture") for library in threadpool_info()} - {None})
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        parts = plan(options, Path(folder))
        for part in options.parts:
            if len(table := measure(parts[part]())):
                report(part, table, options.out)


main()
