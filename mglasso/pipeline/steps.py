"""The steps of a data set's analysis. They hold no statistics.

Each is called with the archives that it may read (`saved`), the paths that it writes to (`out`),
and its settings from `plan`. Each imports only what it needs, since every job is a new process.
"""

import csv
import logging
import os
import platform
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mglasso import __version__
from mglasso.dataset import Dataset
from mglasso.errors import InputError, listing
from mglasso.files import (
    as_text,
    load_archive,
    load_frame,
    save_archive,
    save_frame,
    write_json,
    write_table,
    write_text,
)
from mglasso.network import Network
from mglasso.pipeline.paths import DemoPaths, ResultPaths
from mglasso.pipeline.plan import Entry, top_sets
from mglasso.sources.download import checksum, without_credentials

if TYPE_CHECKING:
    import pandas as pd

logger = logging.getLogger(__name__)

_MOST_REASONS = 10
_MOST_MATRIX_VARIABLES = 2000
_NO_MATRICES = f"""\
The matrices were left out, as they are by default above {_MOST_MATRIX_VARIABLES:,} variables.
To get them, set `matrices: true`, or pass --matrices. edges.tsv holds the values of every edge.
"""
_LIBRARIES = ("numpy", "scipy", "numba", "pandas", "GEOparse", "matplotlib")


class Saved:
    """The archives that a job was given. Those of steps that were switched off read as None.

    Parameters
    ----------
    files : iterable of Path
        The archives, each known by its stem.
    """

    def __init__(self, files: Iterable[Path]) -> None:
        self.files = list(files)
        self.path = {file.stem: file for file in self.files}

    @cached_property
    def dataset(self) -> Dataset:
        """Once there are communities, they stand in for modules that the user did not give."""
        data = Dataset.load(self.path["dataset"])
        return replace(data, modules=self.header("modules").get("modules", data.modules))

    @cached_property
    def network(self) -> Network:
        return Network.load(self.path["network"])

    @cached_property
    def differences(self) -> Any:
        if "differences" not in self.path:
            return None
        from mglasso.inference.differences import Differences

        return Differences.load(self.path["differences"])

    @cached_property
    def validation(self) -> Any:
        if "validation" not in self.path:
            return None
        from mglasso.inference.validation import Validation

        return Validation.load(self.path["validation"])

    @cached_property
    def layout(self) -> Any:
        from mglasso.presentation.layout import Layout

        return Layout.load(self.path["layout"])

    def frame(self, name: str) -> Any:
        return load_frame(self.path[name])[0] if name in self.path else None

    def header(self, name: str) -> dict[str, Any]:
        return load_archive(self.path[name])[0] if name in self.path else {}

    def stacked(self, pattern: str) -> "pd.DataFrame":
        """The tables of the archives whose paths match, one below the other."""
        import pandas as pd

        tables = [load_frame(file)[0] for file in self.files if file.match(pattern)]
        return pd.concat(tables, ignore_index=True)


def fetch_inputs(saved: Saved, out: ResultPaths, source: Entry, downloads: str) -> None:
    """Bring a data set's public files to the downloads folder, and list them."""
    from mglasso.sources import fetching

    # The mirror is no setting of the job, since the same files come from anywhere.
    files = fetching.fetch_inputs(source, Path(downloads), os.environ.get("MGLASSO_MIRROR") or None)
    write_json(out.downloads, {str(file): checksum(file) for file in files})


def load_dataset(saved: Saved, out: ResultPaths, source: Entry, downloads: str) -> None:
    """Turn a data set's files into the one labelled table."""
    from mglasso.presentation.wording import counted

    data = _load(saved, source, downloads)
    sizes = ", ".join(f"{n} {g}" for n, g in zip(data.sample_sizes, data.groups, strict=True))
    logger.info("%d variables; samples: %s.", len(data.variables), sizes)
    for note in data.notes:
        logger.info(note)
    changed = defaultdict(list)
    for change in data.changes:
        changed[change.action, change.kind, change.reason].append(change.name)
    for (action, kind, reason), names in list(changed.items())[:_MOST_REASONS]:
        what = f"{action.capitalize()} {counted(len(names), kind)}"
        logger.warning("%s (%s): %s.", what, reason, listing(names, most=5))
    if len(changed) > _MOST_REASONS:
        logger.warning("provenance.json lists the rest of what was dropped or filled.")
    data.save(out.dataset)


def load_cohort(
    saved: Saved, out: ResultPaths, source: Entry, top: int | None, downloads: str
) -> None:
    """Read a second cohort for the first one's genes, whichever its own entry chooses."""
    data = saved.dataset
    genes = data.variables
    if top is not None:
        sets = top_sets(saved.path["gene_sets"], top).values()
        genes = [gene for name in sets for gene in data.gene_sets[name]] or genes
    if "corpus" not in source:
        names = [name for gene in genes for name in [gene, *data.aliases.get(gene, [])]]
        source = source | {"scan": None, "genes": {"list": list(dict.fromkeys(names))}}
    _load(saved, source, downloads).save(out.archive("cohort"))


def _load(saved: Saved, source: Entry, downloads: str) -> Dataset:
    from mglasso.sources import load

    try:
        return load.load_dataset(source, Path(downloads))
    except InputError:
        if "downloads" in saved.path:  # an optional one may have failed, so the next run asks again
            saved.path["downloads"].unlink(missing_ok=True)
        raise


def scan_gene_sets(saved: Saved, out: ResultPaths, seed: int) -> None:
    """Test every gene set, and rank them."""
    from mglasso.inference.scan import describe_scan, scan_dataset

    ranking = scan_dataset(saved.dataset, saved.dataset.gene_sets, seed)
    logger.info("%d gene sets; %d differ.", len(ranking), (ranking["q_value"] <= 0.05).sum())
    write_table(out.table("gene_sets"), ranking)
    save_frame(out.archive("gene_sets"), ranking, methods=describe_scan(saved.dataset))


def select_gene_set(saved: Saved, out: ResultPaths, rank: int) -> None:
    """Cut one of a scan's top sets out of its data."""
    *_, name = top_sets(saved.path["gene_sets"], rank).values()
    data = saved.dataset.subset(saved.dataset.gene_sets[name])
    chosen = (
        f"The {len(data.variables)} genes of the set {name} were analysed. It ranked number {rank} "
        f"of {len(saved.dataset.gene_sets)} sets in a scan of these same samples, so the "
        "differences within it are likely to be overstated."
    )
    replace(data, notes=[*data.notes, chosen], methods=f"{data.methods} {chosen}").save(out.dataset)
    save_archive(out.archive("gene_set"), {"name": name, "notes": [chosen]})


def fit_network(
    saved: Saved,
    out: ResultPaths,
    fit: Entry,
    sizes: list[Any] | None,
    listed: bool,
    known_interactions: str | None = None,
    known_weight: float = 1,
) -> None:
    """Fit the network to all samples, and find its communities unless modules were given."""
    from mglasso.estimation import checks, fitting
    from mglasso.estimation.settings import FitSettings
    from mglasso.inference import subsampling
    from mglasso.inference.communities import COMMUNITY_METHODS, find_communities

    data, settings, weights = saved.dataset, FitSettings(**fit), None
    if not listed:
        checks.check_unlisted_order(data.groups, settings)
    # What a later step would refuse is refused before the work.
    subsampling.plan(data, sizes)
    pairs = _interactions(known_interactions, data) if known_interactions else []
    if known_weight != 1:
        weights = fitting.known_weights(data.variables, pairs, known_weight)
    network = fitting.fit_dataset(data, settings, penalty_weights=weights)
    logger.info("Edges: %d. KKT residual: %.1e.", len(network.pairs[0]), network.kkt_residual)
    for note in [*_warning(network).values(), *network.notes]:
        logger.warning(note)
    network.save(out.network)
    del network  # the communities take a fit of their own
    if not data.modules:
        logger.info("Finding the communities.")
    modules = data.modules or find_communities(data)
    methods = [COMMUNITY_METHODS] if modules and not data.modules else []
    save_archive(out.archive("modules"), {"modules": modules, "methods": methods})


def test_differences(saved: Saved, out: ResultPaths, seed: int) -> None:
    """Test the network, its modules, variables, pairs and edges for differences."""
    from mglasso.inference.communities import assess_modules
    from mglasso.inference.differences import find_differences

    data, network = saved.dataset, saved.network
    differences = find_differences(data, network, seed)
    modules = assess_modules(data, data.modules, seed)
    counts = ", ".join(
        f"{differences.summary['differing'][k]} {k}" for k in ("variables", "pairs", "edges")
    )
    logger.info("Whole network: p = %.2g. Differing: %s.", differences.p_value, counts)
    differences.save(out.archive("differences"))
    save_frame(out.archive("module_tests"), modules)
    _write(out.table("pairs"), differences.pairs, network)
    _write(out.table("contrasts"), differences.contrasts, network)
    _write(out.table("modules"), modules, network)


def refit_subsamples(saved: Saved, out: ResultPaths, start: int, stop: int, **draws: Any) -> None:
    """Fit one batch of subsamples."""
    from mglasso.inference.subsampling import replicate

    fits = replicate(saved.dataset, saved.network, replications=range(start, stop), **draws)
    save_frame(out.batch(f"{start}-{stop}"), fits)


def gather_subsamples(
    saved: Saved, out: ResultPaths, sizes: list[Any] | None, seed: int, thinned: bool
) -> None:
    """Summarise the batches."""
    from mglasso.inference import subsampling

    data, network = saved.dataset, saved.network
    fits = saved.stacked("batches/*").sort_values("replication", kind="stable", ignore_index=True)
    means = subsampling.summarise(fits)
    _write(out.table("subsampling"), means, network)
    _write(out.table("replications"), fits.drop(columns="selected"), network)
    methods = subsampling.describe(data, sizes, fits["replication"].nunique(), thinned)
    save_frame(out.archive("recovery"), means, methods=methods)
    save_frame(out.archive("frequencies"), subsampling.selection_frequencies(fits, network))
    subsampling.example(data, network, sizes, seed).save(out.archive("example"))


def validate_findings(saved: Saved, out: ResultPaths, validate_groups: Entry | None = None) -> None:
    """Estimate and test each edge, differing pair and differing variable in a second cohort."""
    from mglasso.inference import validation

    tests = saved.differences
    groups = {ours: str(theirs) for ours, theirs in (validate_groups or {}).items()}
    checked = validation.validate_findings(
        saved.dataset,
        saved.network,
        Dataset.load(saved.path["cohort"]),
        pairs=tests.pairs if tests and len(tests.pairs) else None,
        nodes=tests.nodes if tests and len(tests.nodes) else None,
        groups=groups or None,
    )
    logger.info(checked.summary.round(3).to_string(index=False))
    checked.save(out.archive("validation"))
    _write(out.table("validation"), checked.summary, saved.network)
    for name in ("edges", "pairs", "nodes"):
        _write(out.table(f"validation_{name}"), getattr(checked, name), saved.network)


def write_tables(
    saved: Saved,
    out: ResultPaths,
    known_interactions: str | None = None,
    known_weight: float = 1,
    matrices: bool | None = None,
) -> None:
    """Write the edges and the variables with all their evidence, and the matrices."""
    import pandas as pd

    from mglasso.inference.differences import confidence_intervals

    data, network, tests = saved.dataset, saved.network, saved.differences
    evidence = tests.edges if tests else confidence_intervals(data, network)
    edges = pd.concat([network.edges(), evidence, saved.frame("frequencies")], axis=1)
    summary = {
        "generated_data": data.generated,
        "groups": network.groups,
        "sample_sizes": network.sample_sizes,
        "variables": len(network.variables),
        "edges": len(edges),
        "converged": network.converged,
        **(tests.summary if tests else {}),
        "notes": [*network.notes, *(tests.notes if tests else [])],
    }
    if known_interactions:
        from mglasso.inference.communities import known_edges

        enrichment = known_edges(network, _interactions(known_interactions, data))
        edges["known"] = enrichment.known
        # Edges that were favoured for being known cannot also be evidence of agreement.
        untested = {} if known_weight == 1 else {"p_value": None}
        summary["known_interactions"] = enrichment.summary | {"weight": known_weight} | untested
    _write(out.table("edges"), edges, network)
    _write(out.table("nodes"), _nodes(saved), network)
    save_frame(out.archive("findings"), edges, summary=summary)
    if matrices or (matrices is None and len(network.variables) <= _MOST_MATRIX_VARIABLES):
        _write_matrices(out.matrices, network)
    else:  # the folder is an output of the rule, whatever the size of the data
        write_text(out.matrices / "README.txt", _NO_MATRICES)


def compare_with_paper(saved: Saved, out: ResultPaths, paper: str) -> None:
    """Write the paper's layout, a column per subsample size, with its rows under ours."""
    import pandas as pd

    ours = saved.frame("recovery").set_index("subsample")
    printed = _reference(paper).set_index("subsample").reindex(ours.index)
    measures = {"correct_signs_pct": "Correctly signed estimated edges (%)"} | {
        f"supnorm_{group}": f"Average supnorm distance ({group})" for group in saved.network.groups
    }
    rows = {}
    for column, measure in measures.items():
        rows[measure, "ours"] = ours[column].round(3)
        rows[measure, "our standard error"] = ours[f"{column}_se"].round(3)
        if column in printed:
            rows[measure, "paper"] = printed[column]
    rows["Fits that did not converge", "ours"] = ours["unconverged"]
    beside = pd.DataFrame(rows).T.rename_axis(["measure", "source"]).reset_index()
    _write(out.table("paper_table"), beside, saved.network)


def draw_networks(saved: Saved, out: ResultPaths, seed: int) -> None:
    """Lay the network out, and draw it for all groups and for each."""
    from mglasso.presentation import curves, network_figures
    from mglasso.presentation.layout import arrange

    data, network, findings = saved.dataset, saved.network, _findings(saved)
    layout = arrange(network, seed)
    layout.save(out.archive("layout"))
    figure = out.figure("shared_network")
    network_figures.write_shared_figure(figure, data, network, layout, findings)
    network_figures.write_group_figures(out.group_figures, data, network, layout, findings=findings)
    curves.write_tuning_figure(out.figure("tuning"), data, network)


def draw_recovery(saved: Saved, out: ResultPaths, paper: str | None = None) -> None:
    """Draw what the subsamples recover."""
    from mglasso.presentation.curves import write_recovery_figure
    from mglasso.presentation.network_figures import write_subsample_figure

    data, findings = saved.dataset, _findings(saved, paper)
    example = Network.load(saved.path["example"])
    figure = out.figure("subsample_network")
    write_subsample_figure(figure, data, saved.network, example, saved.layout, findings)
    write_recovery_figure(out.figure("recovery"), data, findings.recovery, findings.reference)


def write_report(
    saved: Saved, out: ResultPaths, title: str, entry: Entry, paper: str | None = None
) -> None:
    """Write the page, the GraphML file, the summary and the provenance."""
    from mglasso.presentation import graphml, report

    data, network = saved.dataset, saved.network
    findings = _findings(saved, paper, entry.get("validate_in", ""))
    if gene_set := saved.header("gene_set"):
        title = f"{title}: {gene_set['name']}"
    report.write_report(out.report, title, data, network, saved.layout, findings)
    graphml.write_graphml(out.graphml, data, network, saved.layout, findings)
    summary = saved.header("findings")["summary"]
    if checked := saved.validation:
        shares = checked.summary.astype(object).where(checked.summary.notna(), None)
        summary["validation"] = {
            "data_set": entry["validate_in"],
            "findings": shares.to_dict("records"),
        }
    write_json(out.summary, summary)
    fit = {
        "settings": network.settings,
        "edges": len(network.pairs[0]),
        "converged": network.converged,
        "kkt_residual": network.kkt_residual,
        "notes": network.notes,
    }
    write_json(out.provenance, _provenance(data, entry) | {"fit": fit})


def write_scan_report(saved: Saved, out: ResultPaths, title: str, entry: Entry) -> None:
    """Write the page that ranks the gene sets and links to the top ones' reports."""
    from mglasso.presentation import report

    sets = top_sets(saved.path["gene_sets"], entry["scan"]["top"])
    pages = {name: ResultPaths(out.folder / folder).report for folder, name in sets.items()}
    ranking, about = load_frame(saved.path["gene_sets"])
    report.write_scan_report(out.report, title, saved.dataset, ranking, pages, about["methods"])
    write_json(out.provenance, _provenance(saved.dataset, entry))


def generate_demo_inputs(saved: Saved, out: ResultPaths) -> None:
    """Write the demo's input files."""
    from mglasso.sources.demo import write_demo_inputs

    write_demo_inputs(DemoPaths(out.folder).inputs[0].parent)


def score_demo(saved: Saved, out: ResultPaths) -> None:
    """Compare the fits to the demo's generated data with their true networks."""
    import pandas as pd

    def pairs(edges: pd.DataFrame) -> set[frozenset[str]]:
        return set(map(frozenset, zip(edges["source"], edges["target"], strict=True)))

    rows = []
    for file in (file for file in saved.files if file.stem == "network"):
        name, network = file.parents[1].name, Network.load(file)
        truth = saved.path[f"generated_{name.removeprefix('demo_')}_edges"]
        found, true = pairs(network.edges()), pairs(pd.read_csv(truth, sep="\t", dtype=str))
        counts = {"found": found & true, "missed": true - found, "false": found - true}
        rows.append(
            {"generated_data_set": name, "true_edges": len(true)}
            | {kind: len(edges) for kind, edges in counts.items()}
            | {"converged": network.converged}
        )
    write_table(DemoPaths(out.folder).scores, pd.DataFrame(rows))


def _findings(saved: Saved, paper: str | None = None, validated_in: str = "") -> Any:
    """All the evidence that this job was given."""
    import pandas as pd

    from mglasso.inference.differences import INTERVAL_METHODS
    from mglasso.presentation.findings import Findings

    tests, checked, edges = saved.differences, saved.validation, saved.frame("findings")
    summary = saved.header("findings").get("summary", {})
    if edges is None:
        edges = pd.concat([saved.network.edges(), tests and tests.edges], axis=1)
    return Findings(
        edges=edges,
        nodes=_nodes(saved),
        pairs=tests and tests.pairs,
        contrasts=tests and tests.contrasts,
        network_test=tests and tests.summary,
        recovery=saved.frame("recovery"),
        reference=_reference(paper) if paper else None,
        communities=saved.frame("module_tests"),
        enrichment=summary.get("known_interactions"),
        validation=checked,
        validated_in=validated_in,
        notes=[*saved.header("gene_set").get("notes", []), *(tests.notes if tests else [])],
        methods=[
            *saved.header("recovery").get("methods", []),
            *(tests.methods if tests else [INTERVAL_METHODS]),
            *saved.header("modules").get("methods", []),
        ],
    )


def _nodes(saved: Saved) -> "pd.DataFrame":
    from mglasso.inference.differences import describe_nodes

    tests = saved.differences
    return tests.nodes if tests else describe_nodes(saved.network, saved.dataset.modules)


def _interactions(path: str, data: Dataset) -> Any:
    from mglasso.sources.gene_sets import read_interactions

    return read_interactions(Path(path).expanduser(), data.variables, data.aliases)


def _reference(path: str) -> "pd.DataFrame":
    """The paper's values: a row per subsample size, with columns named as in subsampling.tsv."""
    import pandas as pd

    reference = pd.read_csv(path, sep="\t", comment="#", dtype={"subsample": str})
    if "subsample" not in reference:
        raise InputError(f"{path} has no column `subsample`. Lay it out like subsampling.tsv.")
    return reference


def _provenance(data: Dataset, entry: Entry) -> dict[str, Any]:
    versions = {"mglasso": __version__, "python": platform.python_version()}
    return {
        "generated_data": data.generated,
        "input_sha256": data.checksums,
        "versions": versions | {library: version(library) for library in _LIBRARIES},
        "settings": without_credentials(entry),
        "samples": dict(zip(data.groups, data.sample_sizes.tolist(), strict=True)),
        "variables": data.variables,
        "preparation": data.notes,
        "dropped_or_filled": [asdict(change) for change in data.changes],
    }


def _warning(network: Network) -> dict[str, str]:
    """The last column of every table that rests on a fit that did not converge."""
    if network.converged:
        return {}
    residual = f"KKT residual {network.kkt_residual:.1e}"
    return {"warning": f"The fit to all samples did not converge ({residual})."}


def _write(path: Path, table: "pd.DataFrame", network: Network) -> None:
    write_table(path, table.assign(**_warning(network)))


def _write_matrices(folder: Path, network: Network) -> None:
    """Format only the nonzero entries: pandas would spend nearly all its time on the zeros."""
    from mglasso.presentation.wording import group_stem

    matrices = {"theta": network.theta}
    for l, (gamma, omega) in enumerate(zip(network.gamma, network.precision, strict=True)):
        stem = group_stem(l, network.groups[l])
        matrices |= {f"gamma_{stem}": gamma, f"omega_{stem}": omega}
    labels, warning = list(map(as_text, network.variables)), _warning(network)
    folder.mkdir(parents=True)
    for name, matrix in matrices.items():
        with (folder / f"{name}.tsv").open("w", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, delimiter="\t", lineterminator="\n")
            writer.writerow(["variable", *labels, *warning])
            for label, row in zip(labels, matrix, strict=True):
                cells = ["0"] * len(row)
                for j in np.flatnonzero(row):
                    cells[j] = f"{row[j]:.10g}"
                writer.writerow([label, *cells, *warning.values()])
