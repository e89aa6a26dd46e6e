"""The names of the results, for the workflow and the command line alike."""

from pathlib import Path

ARCHIVES = "archives"  # what the steps hand each other
SETS = "sets"  # the folders of a scan's top gene sets

STUDY_TABLES = ["summary", "replications", "comparison", "rates"]
PAPER_TABLES = [f"table{number}" for number in range(4, 9)]
FAMILY_FIGURES = ["truth", "supnorm", "edges", "recovery_vs_ggl", "supnorm_vs_ggl", "admm"]
STUDY_FIGURES = [
    *("recovery", "rate"),
    *("heterogeneous_truth", "heterogeneous_supnorm", "heterogeneous_edges"),
]
_DEMO_INPUTS = [
    *("generated_series_matrix.txt.gz", "generated.annot.gz", "generated.gmt"),
    *("generated_series_edges.tsv", "generated_corpus.txt", "generated_corpus_edges.tsv"),
    "breast_cancer.tsv",
]


class Folder:
    """A folder of results.

    Parameters
    ----------
    folder : str or Path
        Where it is. It may hold Snakemake's wildcards and path variables.
    """

    def __init__(self, folder: str | Path = "") -> None:
        self.folder = Path(folder)

    def table(self, name: str) -> Path:
        return self.folder / f"{name}.tsv"

    def figure(self, name: str) -> list[Path]:
        return [self.folder / f"figures/{name}.{suffix}" for suffix in ("png", "pdf")]

    def archive(self, name: str) -> Path:
        return self.folder / ARCHIVES / f"{name}.npz"

    def batch(self, part: str) -> Path:
        return self.archive(f"batches/{part}")


class ResultPaths(Folder):
    """The results of a data set, or of one gene set of a scan."""

    def __init__(self, folder: str | Path = "") -> None:
        super().__init__(folder)
        self.report = self.folder / "report.html"
        self.graphml = self.folder / "network.graphml"
        self.summary = self.folder / "summary.json"
        self.provenance = self.folder / "provenance.json"
        self.matrices = self.folder / "matrices"
        self.group_figures = self.folder / "figures/groups"
        self.downloads = self.folder / ARCHIVES / "downloads.json"
        self.dataset = self.archive("dataset")
        self.network = self.archive("network")


class DemoPaths(Folder):
    """The demo's inputs, and its comparison with their true networks."""

    def __init__(self, folder: str | Path = "") -> None:
        super().__init__(folder)
        self.inputs = [self.folder / "inputs" / name for name in _DEMO_INPUTS]
        self.truths = [file for file in self.inputs if file.name.endswith("_edges.tsv")]
        self.scores = self.table("true_networks")
