from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mglasso.errors import InputError
from mglasso.sources.geo import read_series
from mglasso.sources.inspection import describe
from tests.sources.examples import changes
from tests.sources.gse25066 import write_gse25066
from tests.sources.servers import serve_upstream

TABLE3 = Path(__file__).parents[2] / "resources/table3_genes.tsv"
GMT = "wikipathways-20220310-gmt-Homo_sapiens.gmt"


def by_title(pattern):
    return {"field": "title", "pattern": pattern}


def test_gse25066_at_full_size_through_geos_and_keggs_layout(mirror, load, tmp_path, monkeypatch):
    values = write_gse25066(mirror, tmp_path / "up")
    entry = {"geo": "GSE25066", "group_by": "er_status_ihc", "groups": ["P", "N"]}
    with serve_upstream(tmp_path / "up") as server:
        for name, base in server.env.items():
            monkeypatch.setenv(name, base)
        dataset = load(**entry, genes={"kegg": "hsa05224", "only": TABLE3})
    assert list(dataset.sample_sizes) == [297, 205] and dataset.generated
    assert sorted(reason[-2:] for reason in changes(dataset).values()) == [" I"] * 4 + ["NA"] * 2
    order = pd.read_csv(mirror / "hsa05224_GPL96_probe_order.tsv", sep="\t")[:50]
    assert dataset.variables == list(order.symbol) == list(dataset.modules)
    probes = pd.read_csv(mirror / "gpl96entrez.csv").ID
    samples = pd.read_csv(mirror / "GSE25066_samples.tsv", sep="\t").gsm
    table = pd.DataFrame(values, probes, samples)[dataset.samples]
    assert_allclose(dataset.values.T, [table.loc[ids.split(",")].mean() for ids in order.probes])
    first = load(**entry, genes={"kegg": "hsa05224", "first": 50})
    assert first.variables == list(order.entrez.astype(str))


def test_webkb(mirror, load):
    dataset = load(corpus=mirror / "webkb-test-stemmed.txt", groups=["student", "faculty"])
    assert list(dataset.sample_sizes) == [544, 374]
    assert dataset.variables[:3] + dataset.variables[49:] == [
        "scienc",
        "comput",
        "univers",
        "algorithm",
    ]
    smallest = [column[column > 0].min() / np.log(2) for column in dataset.values.T[[0, 1, 2, 49]]]
    assert_allclose(smallest, [0.086202, 0.086240, 0.101958, 0.285624], atol=5e-7)


@pytest.mark.parametrize("groups", [["earn", "acq", "crude"], ["earn", "grain"]])
def test_r8_keeps_fifty_terms_that_vary_in_every_group(mirror, load, groups):
    dataset = load(corpus=mirror / "r8-test-stemmed.txt", groups=groups)
    assert len(dataset.variables) == 50
    assert all(block.std(axis=0).min() > 0 for block in dataset.blocks())


def test_tcga_lists_the_genes_that_it_lacks(mirror, load):
    path = mirror / "TCGA_BRCA_Agilent_hsa05224.tsv"
    dataset = load(table=path, group_by="er_status_ihc", groups=["P", "N"], genes={"list": TABLE3})
    assert list(dataset.sample_sizes) == [359, 110] and len(dataset.variables) == 48
    assert changes(dataset)["MTOR"] == changes(dataset)["BAK1"] == "not in the data"
    assert_allclose(dataset.values, pd.read_csv(path, sep="\t")[dataset.variables])


def test_gse55457_is_logged_and_annotated_by_the_submitters_table(mirror, load):
    dataset = load(mirror, geo="GSE55457", group_by="clinical status", genes={"list": TABLE3})
    assert list(dataset.sample_sizes) == [10, 10, 13]
    assert len(dataset.variables) == 50 and {"DVL1", "MTOR"} <= set(dataset.variables)
    raw = pd.read_csv(mirror / "GSE55457_series_matrix.txt.gz", sep="\t", comment="!", index_col=0)
    assert_allclose(dataset.values[:, 0], np.log2(raw.loc["201244_s_at"]))


def test_gse14520_is_paired_and_takes_another_platforms_probe_map(mirror, load):
    dataset = load(
        mirror,
        geo="GSE14520",
        platform="GPL571",
        annotation=mirror / "gpl96entrez.csv",
        group_by=by_title("(Non-)?Tumor Tissue"),
        subject=by_title(r"LCS-\d+"),
        genes={"gmt": mirror / GMT, "sets": "Melanoma"},
    )
    assert sorted(dataset.sample_sizes) == [19, 22] and len(set(dataset.subjects)) == 22
    assert "TP53" in dataset.variables and dataset.values.max() > 10


def test_gse164073s_counts_with_symbols_from_a_platform(mirror, load):
    dataset = load(
        mirror,
        geo="GSE164073",
        group_by="infection",
        annotation="GPL96",
        genes={"list": ["ACTB", "TP53"]},
    )
    assert list(dataset.sample_sizes) == [9, 9]
    counts = pd.read_csv(next(mirror.glob("GSE164073_raw*")), sep="\t", index_col=0)
    values = pd.DataFrame(dataset.values, dataset.samples, dataset.variables)
    assert_allclose(
        values.TP53 - values.ACTB, np.log2(counts.loc[7157] / counts.loc[60]), atol=0.01
    )


def test_gds507_with_its_annot_file_and_only_that(mirror, load):
    entry = {"geo": "GDS507", "group_by": "disease state", "subject": "individual"}
    dataset = load(mirror, **entry)
    assert (dataset.groups, list(dataset.sample_sizes)) == (["normal", "RCC"], [8, 9])
    assert len(dataset.variables) == 50
    with pytest.raises(InputError, match=r"matches only 168 .*\(0.7%\)"):
        load(mirror, **entry, annotation="GPL96")


def test_gse5919s_log_ratios_with_gaps_and_keyless_characteristics(mirror, load):
    dataset = load(
        geo=mirror / "GSE5919_series_matrix.txt",
        annotation=False,
        group_by=by_title(r"\d+min"),
        groups={"early": ["0min", "20min", "40min"], "late": ["60min", "120min"]},
    )
    assert dataset.values.min() < 0 and np.isfinite(dataset.values).all()


def test_the_matrix_and_soft_readers_agree(mirror):
    matrix, soft = (
        read_series(mirror / f"GSE83521_{n}") for n in ("series_matrix.txt.gz", "family.soft")
    )
    assert matrix.characteristics == soft.characteristics
    for field in [*matrix.characteristics, "title", "source_name"]:
        assert matrix.samples.values(field) == soft.samples.values(field)
    left, right = matrix.read_values(), soft.read_values()
    assert (left.variables, left.samples) == (right.variables, right.samples)
    assert_array_equal(left.values, right.values)


@pytest.mark.parametrize(
    ("name", "group_by", "shape", "cause"),
    [
        ("GSE42872_series_matrix.txt.gz", by_title("Control|Vem"), (33297, 6), r"Control \(3\)"),
        ("GSE83521_series_matrix.txt.gz", "tissue", (3071, 12), r"cancer \(6\)"),
        ("GSE83521_family.soft", "tissue", (3071, 12), r"cancer \(6\)"),
        ("GSE1623_family.soft.txt.gz", by_title("scid|NOD\\d?$"), (12488, 8), "at least 8"),
        ("GSE52778_series_matrix.txt", "treatment", (0, 16), "no values.*RNA-seq"),
    ],
)
def test_the_other_series_are_read_and_refused_for_their_true_cause(
    mirror, load, tmp_path, name, group_by, shape, cause
):
    assert read_series(mirror / name).read_values().values.shape == shape
    assert f"{shape[1]} samples on GPL" in describe(str(mirror / name), tmp_path)
    with pytest.raises(InputError, match=cause):
        load(mirror, geo=mirror / name, group_by=group_by, annotation=False)
