"""The study's steps, from draws to tables."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mglasso.pipeline import simulations
from mglasso.pipeline.paths import Folder
from mglasso.pipeline.steps import Saved
from mglasso.simulation import replication, summary
from mglasso.simulation.replication import Case

REFERENCE = Path(__file__).parents[2] / "resources/tables4to8_paper.tsv"


def run_study(folder, batches):
    out, files = Folder(folder), []
    for family, p in ("chain", 8), ("heterogeneous", 25):
        for start, stop in batches:
            simulations.simulate(Saved([]), out, family, p, [100, 600], 0, start, stop)
            files.append(out.batch(f"{family}-{p}-{start}-{stop}"))
    simulations.gather_simulations(Saved(files), out, REFERENCE)
    return {path.stem: path for path in folder.glob("*.tsv")}


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("study"), [(0, 3)])


def test_batches_and_their_order_change_no_byte(tables, tmp_path):
    split = run_study(tmp_path, [(2, 3), (0, 2)])
    assert len(split) == 9
    for name, path in split.items():
        assert path.read_bytes() == tables[name].read_bytes()


def test_every_printed_value_gets_its_counterpart(tables):
    for number, lines in {4: 1, 5: 9, 6: 14, 7: 1, 8: 1}.items():
        table = pd.read_csv(tables[f"table{number}"], sep="\t")
        assert table["n"].tolist() == [100, 600] * lines
        assert table.notna().all(axis=None)
    assert table["paper"].tolist() == [0.16, 5.16]


def test_the_printed_tables_agree_with_each_other():
    paper = pd.read_csv(REFERENCE, sep="\t", comment="#", index_col="table")
    each_edge = paper.loc[6].drop_duplicates("edge").loc[:, "100":]
    total = paper.loc[7, "100":].astype(float)
    np.testing.assert_allclose(each_edge.sum() / 100, total, atol=0.0101)


def test_each_part_of_the_key_gives_another_draw():
    first = Case("chain", 25, 0).draw(50, 0)[0][0, 0]
    assert first == Case("chain", 25, 0).draw(50, 0)[0][0, 0]
    others = [(Case("chain", 25, 1), 50, 0), (Case("chain", 25, 0), 60, 0)]
    others += [(Case("chain", 25, 0), 50, 1), (Case("chain", 30, 0), 50, 0)]
    for case, n, k in others:
        assert case.draw(n, k)[0][0, 0] != pytest.approx(first)


@pytest.mark.parametrize(("family", "p"), [("star", 25), ("scale_free", 8)])
def test_with_ample_data_every_fit_nears_the_truth_in_the_datas_units(family, p):
    scores = replication.replicate(Case(family, p, 0), [50_000], range(1))
    edges = np.count_nonzero(np.triu(Case(family, p, 0).truth[0], k=1))
    assert scores["converged"].all()
    assert scores.query("measure == 'true_positives'")["value"].tolist() == [edges] * 8
    assert scores.query("measure == 'supnorm'")["value"].max() < 0.15
    assert scores.query("measure == 'exact_recovery' and tuning == 'default'")["value"].all()


def test_the_solver_comparison_keeps_each_trace_with_its_problem():
    plan = {"sample_sizes": [50, 500], "c1": 1, "c2": [1], "replications": 2, "max_iter": 500}
    table = replication.compare_solvers(Case("chain", 10, 0), **plan)
    ends = summary.lagrangians(table).groupby("n").last()
    first = table[table["replication"] == 0]
    assert ends["step"].tolist() == first["admm_iterations"].tolist()
    np.testing.assert_allclose(ends["lagrangian"], first["admm_objective"], atol=1e-4)
    assert (table["newton_from_admm_objective"] <= table["admm_objective"] + 1e-12).all()
