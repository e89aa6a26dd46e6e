"""`mglasso fit`: the workflow's steps for one table, run in order without Snakemake."""

import math
import sys
from pathlib import Path

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from mglasso.pipeline import (
    costs,
    differences,
    edges,
    figures,
    fitting,
    matrices,
    planning,
    provenance,
    reporting,
    subsampling,
)
from mglasso.pipeline.config import Entry, draws_of
from mglasso.pipeline.paths import ResultPaths

_PROGRESS_STEPS = 50


def analyse(entry: Entry, paths: ResultPaths, cores: int | None) -> None:
    """Run every step that follows the loading of the data set, by default on all cores."""
    cores = cores or cpu_count()
    fit = {"dataset": paths.dataset, "network": paths.network}
    with threadpool_limits(min(costs.threads_for(paths.dataset), cores)):
        _announce("Fitting the network")
        fitting.fit(**fit, settings=entry["fit"])
        if entry["differences"]:
            _announce("Testing for differences")
            seed = entry["differences"]["seed"]
            differences.assess(**fit, differences=paths.differences, seed=seed)
    if entry["subsampling"]:
        _announce("Refitting subsamples (--replications 0 skips this)")
        _subsample(entry, paths, cores)
    _announce("Writing the tables, figures and report")
    with threadpool_limits(1):
        _tabulate(entry, paths)
        _present(entry, paths)


def _announce(stage: str) -> None:
    print(stage, file=sys.stderr)


def _subsample(entry: Entry, paths: ResultPaths, cores: int) -> None:
    total, draws = entry["subsampling"]["replications"], draws_of(entry)
    batches = {
        paths.batch(batch.start, batch.stop): batch
        for batch in planning.batches(total, math.ceil(total / _PROGRESS_STEPS))
    }
    fit = {"dataset": paths.dataset, "network": paths.network}
    finished = Parallel(min(cores, len(batches)), return_as="generator")(
        delayed(subsampling.replicate)(**fit, batch=file, draws=draws, start=b.start, stop=b.stop)
        for file, b in batches.items()
    )
    list(tqdm(finished, total=len(batches), unit="batch", delay=1, mininterval=1, leave=False))
    subsampling.gather(
        **fit,
        batches=list(batches),
        summary=paths.subsampling,
        replications=paths.replications,
        recovery=paths.recovery,
        frequencies=paths.frequencies,
        example=paths.example,
        draws=draws,
    )
    for file in batches:
        file.unlink()


def _tabulate(entry: Entry, paths: ResultPaths) -> None:
    matrices.write_matrices(network=paths.network, matrices=paths.matrices)
    edges.write_edges(
        dataset=paths.dataset,
        network=paths.network,
        edges=paths.edges,
        findings=paths.findings,
        frequencies=paths.frequencies if entry["subsampling"] else None,
        differences=paths.differences if entry["differences"] else None,
    )
    provenance.record(
        dataset=paths.dataset, network=paths.network, provenance=paths.provenance, entry=entry
    )


def _present(entry: Entry, paths: ResultPaths) -> None:
    drawn = {"dataset": paths.dataset, "network": paths.network, "layout": paths.layout}
    figures.draw_networks(
        **drawn,
        shared=paths.shared_figure,
        groups=paths.group_figures,
        tuning=paths.tuning_figure,
        seed=entry["figures"]["seed"],
    )
    if entry["subsampling"]:
        figures.draw_recovery(
            **drawn,
            example=paths.example,
            recovery=paths.recovery,
            subsample_figure=paths.subsample_figure,
            recovery_figure=paths.recovery_figure,
        )
    reporting.publish(
        **drawn,
        findings=paths.findings,
        page=paths.report,
        graphml=paths.graphml,
        name=Path(entry["table"]).stem,
        recovery=paths.recovery if entry["subsampling"] else None,
    )
