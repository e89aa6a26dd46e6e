"""Where one data set's results go, for the workflow and `mglasso fit` alike."""

from pathlib import Path


class ResultPaths:
    def __init__(self, folder: Path) -> None:
        self.report = folder / "report.html"
        self.edges = folder / "edges.tsv"
        self.graphml = folder / "network.graphml"
        self.matrices = folder / "matrices"
        self.subsampling = folder / "subsampling.tsv"
        self.replications = folder / "replications.tsv"
        self.paper_table = folder / "paper_table.tsv"
        self.provenance = folder / "provenance.json"

        self.figures = folder / "figures"
        self.group_figures = self.figures / "groups"
        self.shared_figure = self._figure("shared_network")
        self.tuning_figure = self._figure("tuning")
        self.subsample_figure = self._figure("subsample_network")
        self.recovery_figure = self._figure("recovery")

        self.archives = folder / "archives"  # what the steps hand each other
        self.receipt = self.archives / "downloads.json"
        self.dataset = self.archives / "dataset.npz"
        self.network = self.archives / "network.npz"
        self.recovery = self.archives / "recovery.npz"
        self.frequencies = self.archives / "frequencies.npz"
        self.example = self.archives / "example.npz"
        self.differences = self.archives / "differences.npz"
        self.findings = self.archives / "findings.npz"
        self.layout = self.archives / "layout.npz"

    def batch(self, start: int | str, stop: int | str) -> Path:
        return self.archives / f"batches/{start}-{stop}.npz"

    def _figure(self, name: str) -> list[Path]:
        return [self.figures / f"{name}.{suffix}" for suffix in ("png", "pdf")]
