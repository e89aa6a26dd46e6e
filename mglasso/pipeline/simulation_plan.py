"""Which files and jobs the simulation study needs. Snakemake imports this, so it is light."""

from itertools import product
from typing import Any

from mglasso.pipeline.planning import batches

Study = dict[str, Any]  # the config's `simulations`

FOLDER = "<results>/{study}"
BATCH = FOLDER + "/archives/batches/{family}-{p}-{start}-{stop}.npz"
SOLVERS = FOLDER + "/archives/solvers-{family}.npz"
SUMMARY = FOLDER + "/archives/summary.npz"

PAPER_TABLES = [f"table{number}" for number in range(4, 9)]
TABLES = ["summary", "replications", "comparison", "rates", "theory", "solvers", "lagrangians"]
FAMILY_FIGURES = ["truth", "supnorm", "edges", "recovery_vs_ggl", "supnorm_vs_ggl", "admm"]
STUDY_FIGURES = [
    *("recovery", "rate"),
    *("heterogeneous_truth", "heterogeneous_supnorm", "heterogeneous_edges"),
]


def table(name: str) -> str:
    return f"{FOLDER}/{name}.tsv"


def figure(name: str) -> list[str]:
    return [f"{FOLDER}/figures/{name}.{suffix}" for suffix in ("png", "pdf")]


def cases(study: Study) -> list[tuple[str, int]]:
    """Each true network, as its family and its number of variables."""
    return [*product(study["families"], study["variables"]), ("heterogeneous", 25)]


def sample_sizes(study: Study, family: str) -> list[int]:
    return sorted(study["heterogeneous_sizes" if family == "heterogeneous" else "sample_sizes"])


def batch_files(name: str, study: Study, batch_size: int | None) -> list[str]:
    return [
        BATCH.format(study=name, family=family, p=p, start=batch.start, stop=batch.stop)
        for family, p in cases(study)
        for batch in batches(study["replications"], batch_size)
    ]


def batch_minutes(study: Study, family: str, p: int, replications: int) -> float:
    """A generous bound: a second for the four fits to one data set at p = 100."""
    return replications * len(sample_sizes(study, family)) * max(1, p / 100) ** 2.5 / 60


def results_of(name: str, study: Study) -> list[str]:
    """Everything that a user gets from the study."""
    figures = [f"{family}_{kind}" for family in study["families"] for kind in FAMILY_FIGURES]
    files = [table(stem) for stem in TABLES + PAPER_TABLES]
    files += [file for stem in figures + STUDY_FIGURES for file in figure(stem)]
    return [file.format(study=name) for file in files]
