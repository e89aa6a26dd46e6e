"""The steps of the simulation study, which are called like those of `steps`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from mglasso.files import save_frame, write_table
from mglasso.pipeline.paths import PAPER_TABLES, Folder
from mglasso.pipeline.steps import Saved

if TYPE_CHECKING:
    import pandas as pd


def simulate(
    saved: Saved,
    out: Folder,
    family: str,
    p: int,
    sample_sizes: list[int],
    seed: int,
    start: int,
    stop: int,
) -> None:
    """Fit one batch of draws from one true network."""
    from mglasso.simulation import replication

    scores = replication.replicate(
        replication.Case(family, p, seed), sample_sizes, range(start, stop)
    )
    save_frame(out.batch(f"{family}-{p}-{start}-{stop}"), scores)


def gather_simulations(saved: Saved, out: Folder, paper: str) -> None:
    """Summarise the batches, and set them beside the paper's tables."""
    from mglasso.simulation import summary

    scores = summary.in_order(saved.stacked("batches/*"))
    table = summary.summarise(scores)
    save_frame(out.archive("summary"), table)
    write_table(out.table("replications"), scores)
    write_table(out.table("summary"), table)
    write_table(out.table("comparison"), summary.compare(scores))
    write_table(out.table("rates"), summary.rates(table))
    beside = _beside_paper(table, paper).groupby("table")
    for name, (_, part) in zip(PAPER_TABLES, beside, strict=True):
        write_table(out.table(name), part.drop(columns="table"))


def compare_solvers(
    saved: Saved, out: Folder, family: str, p: int, seed: int, plan: dict[str, Any]
) -> None:
    """Run the paper's algorithm beside ours."""
    from mglasso.simulation import replication

    runs = replication.compare_solvers(replication.Case(family, p, seed), **plan)
    save_frame(out.archive(f"solvers-{family}"), runs)


def gather_solvers(saved: Saved, out: Folder) -> None:
    """Tabulate those runs."""
    from mglasso.simulation import summary

    runs = saved.stacked("solvers-*")
    write_table(out.table("solvers"), runs.drop(columns="lagrangian"))
    write_table(out.table("lagrangians"), summary.lagrangians(runs))


def tabulate_theory(saved: Saved, out: Folder, cases: list[tuple[str, int]], seed: int) -> None:
    """Tabulate the constants of the paper's theorem for each true network."""
    import pandas as pd

    from mglasso.simulation import designs
    from mglasso.simulation.theory import theory_constants

    parts = []
    for family, p in cases:
        truth = designs.by_name(family, p, seed)
        names = {"family": family, "p": p, "group": range(1, len(truth) + 1)}
        parts.append(pd.DataFrame(names | asdict(theory_constants(truth))))
    write_table(out.table("theory"), pd.concat(parts))


def draw_family(saved: Saved, out: Folder, family: str, p: int, seed: int) -> None:
    """Draw the figures of one family of graphs."""
    from mglasso.presentation import simulation_figures as draw
    from mglasso.simulation import designs, summary

    table, steps = saved.frame("summary"), summary.lagrangians(saved.stacked("solvers-*"))
    draw.write_truth_figure(out.figure(f"{family}_truth"), designs.by_name(family, p, seed), family)
    draw.write_supnorm_figure(out.figure(f"{family}_supnorm"), table, family)
    draw.write_edges_figure(out.figure(f"{family}_edges"), table, family)
    draw.write_recovery_comparison(out.figure(f"{family}_recovery_vs_ggl"), table, family)
    draw.write_supnorm_comparison(out.figure(f"{family}_supnorm_vs_ggl"), table, family)
    draw.write_convergence_figure(out.figure(f"{family}_admm"), steps, family)


def draw_study(saved: Saved, out: Folder, paper: str) -> None:
    """Draw the figures that span the families, and those of the heterogeneous design."""
    from mglasso.presentation import simulation_figures as draw
    from mglasso.simulation import designs, summary

    table, truth = saved.frame("summary"), designs.heterogeneous()
    draw.write_recovery_figure(out.figure("recovery"), table)
    draw.write_rate_figure(out.figure("rate"), table, summary.rates(table))
    draw.write_truth_figure(out.figure("heterogeneous_truth"), truth, "heterogeneous")
    draw.write_heterogeneous_supnorm(out.figure("heterogeneous_supnorm"), table)
    printed = _beside_paper(table, paper)
    draw.write_heterogeneous_edges(out.figure("heterogeneous_edges"), table, printed)


def _beside_paper(table: "pd.DataFrame", paper: str) -> "pd.DataFrame":
    import pandas as pd

    from mglasso.simulation import summary

    return summary.beside_paper(table, pd.read_csv(paper, sep="\t", comment="#"))
