"""The step that sets our subsampling results beside those that the paper prints."""

from pathlib import Path

import pandas as pd

from mglasso.errors import InputError
from mglasso.files import load_frame, write_table
from mglasso.network import Network
from mglasso.pipeline.convergence import warning_column


def read_reference(path: str | Path) -> pd.DataFrame:
    """The paper's values: a row per subsample size, with columns named as in subsampling.tsv."""
    reference = pd.read_csv(path, sep="\t", comment="#", dtype={"subsample": str})
    if "subsample" not in reference:
        raise InputError(f"{path} has no column `subsample`. Lay it out like subsampling.tsv.")
    return reference


def compare(*, network: Path, recovery: Path, reference: Path, table: Path) -> None:
    """Write the paper's layout, a column per subsample size, with its rows under ours."""
    fitted = Network.load(network)
    ours = load_frame(recovery)[0].set_index("subsample")
    printed = read_reference(reference).set_index("subsample").reindex(ours.index)
    measures = {"correct_signs_pct": "Correctly signed estimated edges (%)"} | {
        f"supnorm_{group}": f"Average supnorm distance ({group})" for group in fitted.groups
    }
    rows = {}
    for column, measure in measures.items():
        rows[measure, "ours"] = ours[column].round(3)
        rows[measure, "our standard error"] = ours[f"{column}_se"].round(3)
        if column in printed:
            rows[measure, "paper"] = printed[column]
    rows["Fits that did not converge", "ours"] = ours["unconverged"]
    beside = pd.DataFrame(rows).T.rename_axis(["measure", "source"]).reset_index()
    write_table(table, beside.assign(**warning_column(fitted)))
