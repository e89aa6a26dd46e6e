"""Files as their tools write them, all holding the same generated values."""

import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mglasso.errors import InputError
from mglasso.sources import table_files
from mglasso.sources.formats.anndata import from_anndata
from mglasso.sources.inspection import describe
from mglasso.sources.samples import match_names
from tests.sources.examples import SAMPLES, STATUS, VALUES, changes, family, frame, tabbed
from tests.sources.test_tables import SAVED

GENES = ["AAA", "BBB", "CCC", "DDD", "EEE"]
ENSEMBL = [f"ENSG{number:011}.3" for number in range(5)]
WIDE = pd.DataFrame(VALUES, columns=SAMPLES)
SHEET = frame()[["sample", "status"]]


def with_columns(table=WIDE, **columns):
    return pd.concat([pd.DataFrame(columns), table], axis=1).to_csv(sep="\t", index=False)


def assert_read(dataset, variables=GENES):
    assert dataset.variables == variables
    assert [dataset.groups[index] for index in dataset.group_index] == STATUS
    assert_allclose(dataset.values, VALUES.T[:, : len(variables)])


@pytest.fixture
def load_wide(load_table, write):
    def load_text(text, sheet=SHEET, **entry):
        sheet = sheet if isinstance(sheet, str) else sheet.to_csv(index=False)
        return load_table(text, sample_sheet=write("sheet.csv", sheet), **entry)

    return load_text


LOCI = {"Chr": "1;1", "Start": 1, "End": 900, "Strand": "+;+", "Length": 900}
BAMS = WIDE.rename(columns="bam/{}.sorted.bam".format)
ABOUT_GENES = {
    "featureCounts": "# Program:featureCounts v2\n" + with_columns(BAMS, Geneid=GENES, **LOCI),
    "reordered": pd.concat([WIDE, pd.DataFrame({**LOCI, "Geneid": GENES})], axis=1),
    "nf-core": with_columns(gene_id=ENSEMBL, gene_name=GENES),
    "cBioPortal": with_columns(Hugo_Symbol=GENES, Entrez_Gene_Id=range(1, 6)),
    "MetaPhlAn": with_columns(ID=GENES).replace("\n", "\n#SampleID" + "\tProfile" * 20 + "\n", 1),
    "QIIME": "# Constructed from biom file\n" + with_columns(**{"#OTU ID": GENES}),
    "GCT 1.2": "#1.2\n5\t20\n" + with_columns(Name=ENSEMBL, Description=GENES),
}


@pytest.mark.parametrize("tool", ABOUT_GENES)
def test_columns_about_genes_are_neither_samples_nor_lost(load_wide, tool):
    assert_read(dataset := load_wide(ABOUT_GENES[tool]))
    assert not dataset.changes


def test_a_tables_own_columns_link_its_genes_names(load_wide):
    assert_read(load_wide(ABOUT_GENES["cBioPortal"], genes={"list": [1, 2]}), GENES[:2])
    listed = [ENSEMBL[0][:-2], "bbb"]
    assert_read(load_wide(ABOUT_GENES["nf-core"], genes={"list": listed}), GENES[:2])
    assert_read(load_wide(ABOUT_GENES["nf-core"], id_column="gene_id"), ENSEMBL)
    twins = with_columns(gene_id=ENSEMBL, gene_name=["Y", "Y", *GENES[2:]])
    assert_read(load_wide(twins), [f"Y ({ENSEMBL[0]})", f"Y ({ENSEMBL[1]})", *GENES[2:]])


def test_a_comma_in_a_variables_name_does_not_split_it(load_wide):
    names = ["2,3-BPG", "k__A;p__B", *GENES[2:]]
    assert_read(load_wide(with_columns(feature_name=names)), names)


def test_only_ids_of_subjects_tie_rows_together(load_table):
    pairs = [f"r{k // 2}" for k in range(20)]
    assert load_table(frame(rat=pairs).drop(columns="sample")).subjects == pairs
    assert load_table(frame(Tier=pairs), id_column="Tier").subjects == pairs
    assert load_table(frame(plate_id=pairs, patient=[0, 1] * 10)).subjects is None
    three = pd.concat([frame(sample=name, p1=VALUES[k] ** 2) for k, name in enumerate("abc")])
    assert load_table(three, group_by="sample", screen_samples=False).subjects is None


@pytest.mark.parametrize("name", ["__no_feature", "_ambiguous", "_empty", "N_unmapped"])
def test_summary_rows_are_no_genes(load_wide, name):
    dataset = load_wide(with_columns(gene=[*GENES[:4], name]))
    assert_read(dataset, GENES[:4])
    assert changes(dataset) == {name: "sums up other rows"}


def test_a_folder_of_htseqs_files(load, write):
    sheet = write("counts/sheet.csv", SHEET.to_csv(index=False))
    for sample in SAMPLES:
        rows = [*zip(GENES, WIDE[sample], strict=True), ("__no_feature", 9)]
        write(f"counts/{sample}.htseq.txt", tabbed(rows))
    entry = {"table": sheet.parent, "sample_sheet": sheet, "group_by": "status"}
    assert_read(load(**entry))
    write("counts/GSM105.htseq.txt", tabbed(rows[1:]))
    with pytest.raises(InputError, match=r"same genes.*GSM105"):
        load(**entry)


@pytest.mark.parametrize(("title", "end"), [("", "\n"), ("Our study\n\n", ",\n")])
def test_cbioportals_sheet_under_its_four_lines_with_tcgas_placeholders(load_wide, title, end):
    about = "#Patient,Sample,State\n#A patient,A sample,Its state\n#STRING,STRING,STRING\n#1,1,1\n"
    sheet = SHEET.assign(status=["[Not Available]", *STATUS[1:]]).rename_axis("PATIENT_ID")
    table = WIDE.astype(object)
    table.iloc[0, 0] = "[Not Evaluated]"
    dataset = load_wide(
        with_columns(table, Hugo_Symbol=GENES), (title + about + sheet.to_csv()).replace("\n", end)
    )
    assert (dataset.groups, dataset.samples) == (["normal", "tumour"], SAMPLES[1:])


GCT = "#1.3\n5\t20\t1\t2\n" + with_columns(id=range(5), pr_gene_symbol=GENES).replace(
    "\n", "\n" + tabbed([["status", "na", *STATUS], ["dose", "na", -666, *range(19)]]), 1
)


def test_gct_13_describes_its_own_samples(load_table, write, tmp_path):
    assert_read(load_table(GCT))
    assert changes(load_table(GCT, covariates="dose"))["GSM101"] == "has no dose"
    assert "group_by: status" in describe(str(write("t.gct", GCT)), tmp_path)
    with pytest.raises(InputError, match="declares 5 rows and 20 samples, but has 4"):
        load_table("".join(GCT.splitlines(keepends=True)[:-1]))


def protein_groups():
    intensities = pd.concat([2**WIDE, WIDE[:3], WIDE[:1] * 0], ignore_index=True)
    about = {
        "Protein IDs": [*(f"P{k};Q{k}" for k in range(5)), "REV__P5", "P6", "P7", "P8"],
        "Gene names": ["AAA;ZZZ", *GENES[1:], "", "KRT1", "SITE", "ABSENT"],
    }
    flags = {
        "Potential contaminant": [""] * 6 + ["+", "", ""],
        "Only identified by site": [""] * 7 + ["+", ""],
        "id": range(9),
        "Oxidation (M) site IDs": ["3", *[""] * 8],
    }
    columns = [(3 * intensities).add_prefix("Intensity "), intensities.add_prefix("LFQ intensity ")]
    return with_columns(pd.concat([*columns, pd.DataFrame(flags)], axis=1), **about)


@pytest.mark.parametrize("prefix", ["", "LFQ intensity "])
@pytest.mark.parametrize("end", ["\t\n", "\n"], ids=["whole", "trimmed"])
def test_maxquant_without_decoys_and_with_zeros_as_gaps(load_wide, prefix, end):
    sheet = SHEET.assign(sample=[prefix + name for name in SAMPLES])
    assert_read(dataset := load_wide(protein_groups().replace("\t\n", end), sheet))
    assert set(changes(dataset)) == {"REV__P5", "P6", "P7", "ABSENT"}
    assert "100% missing" in changes(dataset)["ABSENT"]


def test_a_gene_that_the_file_holds_is_never_said_to_be_absent(load_wide, load_table):
    dataset = load_wide(protein_groups(), genes={"list": ["ZZZ", "BBB", "KRT1"]})
    assert dataset.variables == GENES[:2] and changes(dataset)["KRT1"] == "a likely contaminant"
    dataset = load_table(frame(p3="low"), ignore="p4", genes={"list": ["p1", "p2", "p3", "p4"]})
    reasons = [change.reason for change in dataset.changes if change.name in ("p3", "p4")]
    assert sorted(reasons) == ["holds text, not numbers", "listed under ignore"]


def test_a_sheet_may_name_another_of_maxquants_quantities(load_wide):
    sheet = SHEET.assign(sample=[f"Intensity {name}" for name in SAMPLES])
    assert_allclose(load_wide(protein_groups(), sheet).values, VALUES.T + np.log2(3))


@pytest.mark.parametrize(
    ("data", "sheet"),
    [
        (["X1.a", "X10.a", "b.2"], ["1-a", "10-a", "b 2"]),
        (["x/S1.sorted.bam", "x/S1_2.sorted.bam", "x/S11.sorted.bam"], ["S1", "S1_2", "S11"]),
        (["X.data.S.1.bam", "X.data.S.2.bam"], ["S-1", "S-2"]),
        (["aAligned.sortedByCoord.out.bam", "b/Aligned.out.bam"], ["A", "B"]),
        (["7", "70"], ["007", "070"]),
        (["A+", "A-", "aa", "AA"], ["a+", "a-", "aa", "AA"]),
    ],
)
def test_samples_names_match_across_tools(data, sheet):
    assert match_names(data, sheet) == dict(zip(sheet, data, strict=True))
    assert match_names(sheet, data) == dict(zip(data, sheet, strict=True))


@pytest.mark.parametrize(
    ("data", "sheet"),
    [(["A."], ["A+", "A-"]), (["S1_L1.bam", "S1_L2.bam"], ["S1"]), (["S1_2", "S11.bam"], ["S1"])],
)
def test_a_name_in_doubt_matches_nothing(data, sheet):
    assert match_names(data, sheet) == {}


def test_a_misspelt_sample_stops_a_table_with_samples_in_rows(load_wide):
    with pytest.raises(InputError, match=r"t.csv: GSM101\. Only in sheet.csv: GMS101\."):
        load_wide(frame().drop(columns="status"), SHEET.replace("GSM101", "GMS101"))


def test_thousands_beside_hundreds_are_not_read_as_fractions(load_table):
    counts = np.random.default_rng(0).integers(900, 1100, (20, 3))
    grouped = pd.DataFrame(counts).map(lambda n: f"{n:,}".replace(",", ".")).add_prefix("g")
    table = grouped.assign(status=STATUS)
    with pytest.raises(InputError, match="key decimal"):
        load_table(table)
    assert_array_equal(load_table(table, decimal=",", counts=False).values, counts)
    assert_array_equal(load_table(frame().to_csv(float_format="%.3f")).values, VALUES.T)


def test_a_family_file_with_empty_tables_has_no_values(load, write, tmp_path):
    lines = family().replace("count = 5\n!sample", "count = 0\n!sample").splitlines(keepends=True)
    path = write("f.soft", "".join(line for line in lines if "\tP\t" not in line))
    with pytest.raises(InputError, match="GSE1234 has no values"):
        load(tmp_path, geo=path, group_by="status")


def test_typed_files_keep_every_digit_and_their_gaps(load, tmp_path):
    table = frame(sample=np.arange(20) + 10**9, status=[1, 0] * 10, p1=VALUES[0] / 7)
    table.loc[3, "p2"] = np.nan
    table.to_parquet(tmp_path / "t.parquet")
    table.to_excel(tmp_path / "t.xlsx", index=False)
    for name in ("t.parquet", "t.xlsx"):
        dataset = load(table=tmp_path / name, group_by="status")
        assert (dataset.groups, dataset.samples[1], dataset.filled) == (["0", "1"], "1000000001", 1)
        assert_allclose(dataset.values[:, 0], VALUES[0] / 7, rtol=1e-15)


LARGE = SAVED | {
    "padded numbers": frame(sample=[f"{k:03}" for k in range(20)], batch=["1.1", "1.10"] * 10),
    "gaps": frame(p1=["NA", "", "-", *VALUES[0, 3:]], p2=["NA", "", *VALUES[1, 2:]]),
    "thousands": frame().iloc[:, :2].assign(x=["1.002", "987"] * 10),
}


@pytest.mark.parametrize("way", LARGE)
def test_the_route_for_large_files_reads_the_same(write, monkeypatch, way):
    def contents():
        table = table_files.read_table(path)
        columns = range(len(table.header))
        found = [table.header, list(table.row_numbers), list(map(table.text, columns))]
        for decimal in (None, ".", ","):
            try:
                found.append(table.numbers(columns, decimal))
            except InputError as error:
                found.append(str(error))
        return found

    text = LARGE[way]
    path = write("t.csv", text if isinstance(text, str | bytes) else text.to_csv(index=False))
    expected = contents()
    monkeypatch.setattr(table_files, "_LARGE_FILE", 0)
    np.testing.assert_equal(contents(), expected)
    assert way not in ("clean", "gaps", "title") or table_files.read_table(path).spelt


@pytest.fixture
def adata():
    anndata = pytest.importorskip("anndata")
    from scipy.sparse import csr_matrix

    # The only anndata for both Python 3.11 and pandas 3 cannot write pandas' own type of text.
    obs = pd.DataFrame({"status": STATUS}, pd.Index(SAMPLES, object), dtype=object)
    var = pd.DataFrame({"gene_symbols": GENES}, pd.Index(ENSEMBL, object), dtype=object)
    layers = {"twice": csr_matrix(2 * VALUES.T)}
    made = anndata.AnnData(
        VALUES.T.copy(), obs.assign(age=np.arange(20) + 40.5), var, layers=layers
    )
    made.obs.index, made.var.index = obs.index, var.index
    return made


def test_an_h5ad_file_and_its_layers(load, adata, tmp_path):
    adata.write_h5ad(path := tmp_path / "t.h5ad", convert_strings_to_categoricals=False)
    assert_read(load(table=path, group_by="status"))
    assert_array_equal(load(table=path, group_by="status", layer="twice").values, 2 * VALUES.T)
    assert "group_by: status" in describe(str(path), tmp_path)
    with pytest.raises(InputError, match=r"no layer 'counts'\. It has: twice, X"):
        load(table=path, group_by="status", layer="counts")
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(InputError, match="cannot be read as AnnData"):
        load(table=path, group_by="status")


def test_an_h5ad_file_without_the_library_names_the_extra(load_table, monkeypatch):
    monkeypatch.setitem(sys.modules, "anndata", None)
    with pytest.raises(InputError, match=r"mglasso\[anndata\]"):
        load_table(b"\x89HDF\r\n\x1a\n")


def test_an_anndata_object_gives_x_and_y(adata):
    adata.obs["status"] = pd.Categorical([None, *STATUS[1:]])
    with pytest.warns(UserWarning, match="not in the data: ZZZ"):
        X, y = from_anndata(adata, "status", genes=["AAA", ENSEMBL[1], "ZZZ"], layer="twice")
    assert (list(X), list(X.index), list(y)) == (GENES[:2], SAMPLES[1:], STATUS[1:])
    assert_array_equal(X, 2 * VALUES[:2, 1:].T)
