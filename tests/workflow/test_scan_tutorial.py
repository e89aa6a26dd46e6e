"""The scan's tutorial, as written, on generated tables that have its files' names."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.testing import assert_frame_equal

from mglasso import scan_gene_sets
from tests.workflow.projects import read_table, run
from tests.workflow.test_studies import examples

GENES = [f"G{i}" for i in range(30)]
SETS = {"first": GENES[:10], "Hedgehog signaling pathway": GENES[10:20], "last": GENES[20:]}


def cohort(seed):
    """Each set's genes share a factor, which the second set loses in one group."""
    rng = np.random.default_rng(seed)
    factors = np.repeat(rng.normal(size=(200, 3)), 10, axis=1)
    factors[100:, 10:20] = 0
    table = pd.DataFrame(factors + rng.normal(size=(200, 30)), columns=GENES).round(3)
    return table.assign(er_status=np.repeat(["positive", "negative"], 100))


def test_the_tutorial_reaches_a_validated_finding(tmp_path):
    data, first = tmp_path / "data", cohort(0)
    data.mkdir()
    first.to_csv(data / "TCGA_BRCA_Agilent_1575.tsv.gz", sep="\t", index=False)
    cohort(1).assign(pam50="LumA").to_csv(data / "GSE96058_1575.tsv.gz", sep="\t", index=False)
    lines = ("\t".join([name, "", *genes]) + "\n" for name, genes in SETS.items())
    (data / "cohort_pathways.gmt").write_text("".join(lines))
    script = [
        f"mv ../data .; cat > config/config.yaml <<'END'\n{text}END" if kind == "yaml" else text
        for kind, text in examples("docs/tutorial-scan.md")
    ]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    run(["bash", "-euc", "\n".join(script)], cwd=tmp_path, env={"PATH": path})

    in_python = scan_gene_sets(first[GENES], first.er_status, SETS)
    for folder in (tmp_path / "study/results/tcga", tmp_path / "study/first"):
        assert_frame_equal(read_table(folder / "gene_sets.tsv"), in_python, rtol=1e-3)
        top = folder / "sets/1-Hedgehog_signaling_pathway"
        assert read_table(top / "validation_pairs.tsv").confirmed.mean() > 0.8
