"""The steps that make the demo's inputs and compare its fits with the true networks."""

import logging
from pathlib import Path

import pandas as pd

from mglasso.files import write_table
from mglasso.network import Network

logger = logging.getLogger(__name__)


def generate(*, files: list[Path]) -> None:
    from mglasso.sources.demo import write_demo_inputs

    write_demo_inputs(files[0].parent)


def score(*, networks: list[Path], truths: list[Path], table: Path, names: list[str]) -> None:
    rows = []
    for name, network, truth in zip(names, networks, truths, strict=True):
        fitted = Network.load(network)
        found, true = _pairs(fitted.edges()), _pairs(pd.read_csv(truth, sep="\t", dtype=str))
        rows.append(
            {
                "generated_data_set": name,
                "true_edges": len(true),
                "found": len(found & true),
                "missed": len(true - found),
                "false": len(found - true),
                "converged": fitted.converged,
            }
        )
    scores = pd.DataFrame(rows)
    write_table(table, scores)
    logger.info(scores.to_string(index=False))


def _pairs(edges: pd.DataFrame) -> set[frozenset[str]]:
    return set(map(frozenset, zip(edges["source"], edges["target"], strict=True)))
