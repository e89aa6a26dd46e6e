"""The steps of the simulation study. Each imports what only it needs: the solver, or matplotlib."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from mglasso.files import load_frame, save_frame, write_table
from mglasso.simulation import designs, summary


def replicate(
    *, batch: Path, family: str, p: int, sample_sizes: list[int], seed: int, start: int, stop: int
) -> None:
    from mglasso.simulation import replication

    case = replication.Case(family, p, seed)
    save_frame(batch, replication.replicate(case, sample_sizes, range(start, stop)))


def compare_solvers(*, archive: Path, family: str, p: int, seed: int, plan: dict[str, Any]) -> None:
    from mglasso.simulation import replication, solvers

    save_frame(archive, solvers.compare_solvers(replication.Case(family, p, seed), **plan))


def gather(
    *,
    batches: list[Path],
    reference: Path,
    archive: Path,
    replications: Path,
    means: Path,
    comparison: Path,
    rates: Path,
    paper_tables: list[Path],
) -> None:
    scores = summary.in_order(_concatenated(batches))
    table = summary.summarise(scores)
    save_frame(archive, table)
    write_table(replications, scores)
    write_table(means, table)
    write_table(comparison, summary.compare(scores))
    write_table(rates, summary.rates(table))
    beside = _beside_paper(table, reference).groupby("table")
    for path, (_, part) in zip(paper_tables, beside, strict=True):
        write_table(path, part.drop(columns="table"))


def gather_solvers(*, archives: list[Path], solvers: Path, lagrangians: Path) -> None:
    comparison = _concatenated(archives)
    write_table(solvers, comparison.drop(columns="lagrangian"))
    write_table(lagrangians, summary.lagrangians(comparison))


def tabulate_theory(*, table: Path, cases: list[tuple[str, int]], seed: int) -> None:
    from mglasso.simulation.theory import theory_constants

    parts = []
    for family, p in cases:
        truth = designs.by_name(family, p, seed)
        names = {"family": family, "p": p, "group": range(1, len(truth) + 1)}
        parts.append(pd.DataFrame(names | asdict(theory_constants(truth))))
    write_table(table, pd.concat(parts))


def draw_family(
    *, archive: Path, solvers: Path, family: str, p: int, seed: int, **figures: list[Path]
) -> None:
    from mglasso.presentation import simulation_figures as draw
    from mglasso.presentation.simulation_truth import write_truth_figure

    table, steps = load_frame(archive)[0], summary.lagrangians(load_frame(solvers)[0])
    write_truth_figure(figures["truth"], designs.by_name(family, p, seed), family)
    draw.write_supnorm_figure(figures["supnorm"], table, family)
    draw.write_edges_figure(figures["edges"], table, family)
    draw.write_recovery_comparison(figures["recovery_vs_ggl"], table, family)
    draw.write_supnorm_comparison(figures["supnorm_vs_ggl"], table, family)
    draw.write_convergence_figure(figures["admm"], steps, family)


def draw_study(*, archive: Path, reference: Path, **figures: list[Path]) -> None:
    from mglasso.presentation import simulation_figures as draw
    from mglasso.presentation.simulation_truth import write_truth_figure

    table = load_frame(archive)[0]
    draw.write_recovery_figure(figures["recovery"], table)
    draw.write_rate_figure(figures["rate"], table, summary.rates(table))
    write_truth_figure(figures["heterogeneous_truth"], designs.heterogeneous(), "heterogeneous")
    draw.write_heterogeneous_supnorm(figures["heterogeneous_supnorm"], table)
    tables = _beside_paper(table, reference)
    draw.write_heterogeneous_edges(figures["heterogeneous_edges"], table, tables)


def _concatenated(archives: list[Path]) -> pd.DataFrame:
    return pd.concat([load_frame(archive)[0] for archive in archives], ignore_index=True)


def _beside_paper(table: pd.DataFrame, reference: Path) -> pd.DataFrame:
    return summary.beside_paper(table, pd.read_csv(reference, sep="\t", comment="#"))
