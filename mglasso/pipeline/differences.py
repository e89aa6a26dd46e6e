"""The step that tests whether the groups differ."""

from pathlib import Path

from mglasso.dataset import Dataset
from mglasso.files import save_frame
from mglasso.inference.differences import assess_differences
from mglasso.network import Network


def assess(*, dataset: Path, network: Path, differences: Path, seed: int) -> None:
    by_edge, network_test = assess_differences(Dataset.load(dataset), Network.load(network), seed)
    methods = [f"Permutations were drawn with seed {seed}."]
    save_frame(differences, by_edge, network_test=network_test, methods=methods)
