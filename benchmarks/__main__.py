"""Run the speed benchmarks on an otherwise idle machine, and save them in results/benchmarks."""

import argparse
import contextlib
import io
import re
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import fits, interfaces, scaling, summary
from benchmarks.cases import CASES, Case, correlations
from benchmarks.timing import Row
from mglasso.files import write_table
from mglasso.solver.problem import compile_kernels

OUT = Path("results/benchmarks")


def available(pattern: str) -> Iterator[tuple[Case, np.ndarray]]:
    for case in CASES:
        try:
            covariances = correlations(case.blocks())
        except FileNotFoundError as missing:
            print(f"Skipping {case.name}: set MGLASSO_MIRROR. {missing}", file=sys.stderr)
            continue
        if re.search(pattern, f"{case.name} {covariances.shape[1]}"):
            yield case, covariances


def single_fits(pattern: str) -> Iterator[Row]:
    for case, covariances in available(pattern):
        for alpha in case.alphas:
            for row in fits.compare(covariances, alpha):
                yield {"case": case.name, "fresh": case.fresh, "alpha": alpha} | row


def two_threads(pattern: str) -> Iterator[Row]:
    for case, covariances in available(pattern):
        if covariances.shape[1] >= 1000:
            yield from scaling.threads(case.name, covariances)


PARTS = {
    "fits": single_fits,
    "tuning": lambda _: fits.self_tuning(),
    "growth": lambda _: scaling.growth(),
    "threads": two_threads,
    "commands": lambda _: interfaces.commands(),
}


def measure(rows: Iterator[Row]) -> pd.DataFrame:
    """Show each row as it comes, and hide what the peers print and warn of."""
    done = []
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        fits.warm_up()
        for row in rows:
            done.append(row)
            print(
                *(f"{v:.3g}" if isinstance(v, float) else v for v in row.values()), file=sys.stderr
            )
    return pd.DataFrame(done)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--cases", default="", help="a pattern on name and p, such as 'R8 300'")
    options = parser.parse_args()
    print("BLAS kernels:", {library.get("architecture") for library in threadpool_info()} - {None})
    compile_kernels()
    for part in options.parts:
        with threadpool_limits(1):
            table = measure(PARTS[part](options.cases))
        write_table(OUT / f"{part}.tsv", table)
        if part == "fits":
            print(summary.by_peer(table).round(2).to_string())
            summary.write_plot(OUT / "speed.png", table)
        elif part == "growth":
            print("Time grows as p to the power", summary.exponents(table).round(2).to_dict())


main()
