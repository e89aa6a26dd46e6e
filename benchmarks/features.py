"""Every feature through every interface, on small and large inputs that no speed was tuned on.

The first release is timed too, where it has the feature.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import yaml

from benchmarks import cases, cohorts
from benchmarks.releases import Call, Copy, row
from benchmarks.timing import Row
from mglasso.estimation.fitting import known_weights

_TCGA = "TCGA_BRCA_Agilent_1575.tsv.gz --group er_status"
_SETS = "cohort_pathways.gmt"
# Each command's words, in which a mirrored file stands by its name, and whether the release has it.
_COMMANDS = {
    "the default": (f"fit {_TCGA} --test-differences", True),
    "cv": (f"fit {_TCGA} --tuning cv --replications 0", True),
    "the fused penalty": (f"fit {_TCGA} --penalty fused", False),
    "known interactions": (
        f"fit {_TCGA} --known-interactions known_interactions.tsv --known-weight 0.5",
        False,
    ),
    "hidden factors": (f"fit {_TCGA} --hidden-factors 5 --normal-scores --test-differences", False),
    "RNA-seq counts": (
        "fit montgomery_pickrell_counts.tsv.gz --sample-sheet montgomery_pickrell_samples.tsv "
        "--group population --counts --covariates gender --test-differences",
        True,
    ),
    "16S counts": (
        "fit hmp_16s_counts.csv.gz --group site --subject subject --compositional "
        "--groups Antecubital_fossa Stool --test-differences",
        False,
    ),
    "MaxQuant": (
        "fit maxquant_proteinGroups.txt.gz --sample-sheet maxquant_samples.csv --group disease "
        "--test-differences",
        False,
    ),
}


def in_python(ours: Copy, theirs: Copy, sizes: Iterable[int]) -> Iterator[Row]:
    for p in sizes:
        released, new = _calls(p)
        calls = released | new
        times = theirs.time(list(released.values())) + [np.nan] * len(new)
        for work, *seconds in zip(calls, ours.time(list(calls.values())), times, strict=True):
            yield row(work, p, *seconds)


def _calls(p: int) -> tuple[dict[str, Call], dict[str, Call]]:
    """On TCGA's most variable genes: the calls that the release has too, and the others."""
    genes = cohorts.most_variable("TCGA", p)
    blocks = cohorts.blocks("TCGA", genes)
    samples, covariances = cases.stacked(blocks), cases.correlations(blocks)
    pairs = np.loadtxt(cohorts.path_of("known_interactions.tsv"), str, usecols=(0, 1))
    known = {"penalty_weights": known_weights(genes, pairs, 0.5)}
    sets = {str(k): range(k, k + 20) for k in range(0, p - 19, 10)}

    def estimator(name: str = "Multiplicative", **options: Any) -> Call:
        return f"{name}GraphicalLasso", samples, options

    released = {
        "Function, Mglasso": ("multiplicative_graphical_lasso", (covariances, 0.3, 0.1), {}),
        "Function, group": ("group_graphical_lasso", (covariances, 0.1, 0.15), {}),
        "Function, compare_groups": ("compare_groups", samples, {}),
        "Estimator, default": estimator(),
        "Estimator, group": estimator("Group"),
        "Estimator, fixed": estimator(c1=1.5, c2=1),
        "Estimator, ebic": estimator(tuning="ebic"),
        "Estimator, cv": estimator(tuning="cv"),
    }
    return released, {
        "Function, fused": ("fused_graphical_lasso", (covariances, 0.15, 0.05), {}),
        "Function, weights": ("multiplicative_graphical_lasso", (covariances, 0.3, 0.1), known),
        "Function, scan_gene_sets": ("scan_gene_sets", (*samples, sets), {}),
        "Estimator, fused": estimator("Fused"),
        "Estimator, weights": estimator(**known),
    }


def as_commands(ours: Copy, theirs: Copy, sizes: Iterable[int]) -> Iterator[Row]:
    def run(copy: Copy, command: str) -> float:
        words = (_mirrored(word) for word in command.split())
        return copy.run("-m", "mglasso", *words)[0]

    for p in 10, *sizes:  # the first round compiles
        for k, (work, (command, released)) in enumerate(_COMMANDS.items()):
            whole = f"{command} --most-variable {p} --cores 2 --out feature{k}-{p}"
            seconds = run(ours, whole), run(theirs, whole) if released else np.nan
            yield from [row(f"Command, {work}", p, *seconds)] * (p > 10)
    second = "GSE96058_1575.tsv.gz --group er_status --ignore pam50 --replications 0"
    run(ours, f"fit {second} --out second")
    for work, command in (
        ("scan", f"scan {_TCGA} --gmt {_SETS} --top 2 --cores 2 --out scan"),
        ("validate", f"validate feature0-{p} second"),
        ("inspect", "inspect GSE14520-GPL571_series_matrix.txt.gz"),
    ):
        yield row(f"Command, {work}", p if work == "validate" else 0, run(ours, command), np.nan)


def in_the_workflow(ours: Copy, theirs: Copy, sizes: Iterable[int]) -> Iterator[Row]:
    def table(name: str, **more: Any) -> dict[str, Any]:
        return {"table": _mirrored(cohorts.FILES[name]), "group_by": "er_status", **more}

    def run(copy: Copy, name: str, **datasets: dict[str, Any]) -> float:
        (config := copy.folder / f"{name}.yaml").write_text(yaml.dump({"datasets": datasets}))
        return copy.snakemake(name, "--configfile", config)

    for p in sizes:
        name, entry = f"tcga{p}", table("TCGA", genes={"most_variable": p})
        seconds = (run(copy, name, **{name: entry}) for copy in (ours, theirs))
        yield row("Workflow, the default", p, *seconds)
    first = table("TCGA", scan={"gmt": _mirrored(_SETS), "top": 2}, validate_in="cohort")
    seconds = run(ours, "sets", sets=first, cohort=table("GSE96058", ignore=["pam50"]))
    yield row("Workflow, a scan with validation", 0, seconds, np.nan)


def _mirrored(word: str) -> str:
    return str(path.resolve()) if (path := cases.MIRROR / word).is_file() else word
