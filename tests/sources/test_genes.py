"""Genes by any usual name. The gene table is made up, in the layout of NCBI's."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mglasso.errors import InputError
from mglasso.sources.fetching import fetch_inputs
from mglasso.sources.gene_sets import match_sets, read_interactions
from mglasso.sources.genes import match_genes
from mglasso.sources.inputs import download_settings
from tests.sources.examples import (
    PROBES,
    STATUS,
    VALUES,
    changes,
    family,
    frame,
    matrix,
    platform_table,
    tabbed,
)

SYMBOLS = ["AAA", "BBB", "CCC", "DDD", "EEE"]
ENTREZ = ["11", "22", "33", "44", "55"]
ENSEMBL = [f"ENSG{int(number):011}" for number in ENTREZ]
NAMINGS = {
    "symbols": SYMBOLS,
    "old symbols": [f"OLD{letter}" for letter in "ABCDE"],
    "Entrez": ENTREZ,
    "Ensembl": ENSEMBL,
    "versioned": [f"{name}.12" for name in ENSEMBL],
}
SYNONYMS = ["OLDA|TWICE", "OLDB|TWICE", "OLDC|AAA", "OLDD", "OLDE"]
GENE_INFO = [
    *zip(ENTREZ, SYMBOLS, SYNONYMS, (f"MIM:1|Ensembl:{name}" for name in ENSEMBL), strict=True),
    *((entrez, symbol, "-", "-") for entrez, symbol in [(66, "FFF"), (77, "MIR77")]),
]


@pytest.fixture
def ncbi(write):
    """A mirror with the gene table, and a pathway of AAA, CCC, DDD and FFF."""
    rows = [(9606, entrez, symbol, "-", *rest, "1") for entrez, symbol, *rest in GENE_INFO]
    write("m/hsa00001.txt", tabbed(("path:hsa00001", f"hsa:{i}") for i in (11, 33, 44, 66)))
    content = gzip.compress(tabbed([["#tax_id", "GeneID"], *rows]).encode())
    return write("m/Homo_sapiens.gene_info.gz", content).parent


def named(names):
    return frame().rename(columns=dict(zip(PROBES, names, strict=True)))


def left_out(dataset):
    return {name: why for name, why in changes(dataset).items() if name != "sample"}


@pytest.mark.parametrize("asked", NAMINGS)
@pytest.mark.parametrize("held", NAMINGS)
def test_any_kind_of_name_finds_any_other(load_table, ncbi, held, asked):
    dataset = load_table(named(NAMINGS[held]), mirror=ncbi, genes={"list": NAMINGS[asked][:4:2]})
    assert_array_equal(dataset.values, VALUES[[0, 2]].T)


@pytest.mark.parametrize("held", NAMINGS)
def test_a_pathway_needs_no_annotation_and_what_it_lacks_goes_by_symbol(load_table, ncbi, held):
    dataset = load_table(named(NAMINGS[held]), mirror=ncbi, genes={"kegg": "hsa00001"})
    labels = NAMINGS[held] if "old" in held else SYMBOLS
    assert dataset.variables == [labels[0], *labels[2:4]]
    assert_array_equal(dataset.values, VALUES[[0, 2, 3]].T)
    assert left_out(dataset) == {"FFF": "not in the data"}


def test_an_old_symbol_never_takes_another_genes_place(load_table, ncbi):
    table = named(["AAA", "TWICE", "OLDD", "DDD", "EEE"])
    dataset = load_table(table, mirror=ncbi, genes={"list": [11, 22, 33, 44]})
    assert dataset.variables == ["AAA", "DDD"]
    assert set(left_out(dataset)) == {"BBB", "CCC"}
    dataset = load_table(named(ENTREZ), mirror=ncbi, genes={"list": ["TWICE", "CCC", "DDD"]})
    assert left_out(dataset) == {"TWICE": "an old symbol of several genes (AAA, BBB): name one"}


def test_the_gene_table_is_fetched_only_if_a_listed_gene_is_not_found(write, ncbi, tmp_path):
    entry = {"table": write("t.csv", named(SYMBOLS).to_csv(index=False)), "group_by": "status"}
    for genes, count in [(None, 0), (["AAA", "bbb"], 0), (["AAA", "OLDB"], 1)]:
        settings = download_settings(entry | {"genes": {"list": genes}})
        assert len(fetch_inputs(settings, tmp_path / "downloads", ncbi)) == count


def test_numbered_variables_are_not_renamed_unless_they_are_said_to_be_genes(load_table, ncbi):
    entry = {"mirror": ncbi, "genes": {"list": [11, 22, 99]}}
    assert load_table(named(ENTREZ), **entry).variables == ["11", "22"]
    assert load_table(named(ENTREZ), **entry, organism="Homo sapiens").variables == ["AAA", "BBB"]


def test_without_the_gene_table_the_message_names_the_key(load_table, ncbi):
    (ncbi / "Homo_sapiens.gene_info.gz").unlink()
    for entry, cause in [
        ({"genes": {"kegg": "hsa00001"}}, "organism: human"),
        ({"organism": "human"}, r"Homo_sapiens\.gene_info\.gz"),
        ({"organism": "humen"}, "Did you mean 'human'"),
    ]:
        with pytest.raises(InputError, match=cause):
            load_table(named(SYMBOLS), mirror=ncbi, **entry)


def test_shared_probes_give_the_true_reason_unless_the_other_gene_is_minor(load, write, ncbi):
    genes = ["11 /// 77", "22 /// 66", "33 /// 999", "44", "55"]
    dataset = load(
        ncbi,
        geo=write("m.txt", matrix()),
        annotation=write("map.tsv", tabbed([("ID", "entrez"), *zip(PROBES, genes, strict=True)])),
        group_by="status",
        organism="human",
        genes={"list": [11, 22, 33]},
    )
    assert dataset.variables == ["AAA", "CCC"]
    assert left_out(dataset) == {"BBB": "measured only on probes of several genes (BBB, FFF)"}


def test_a_platforms_own_symbols_tell_minor_genes_in_any_order(load, write):
    rows = [
        ("p1", "AAA /// LOC99", "99 /// 11"),
        ("p2", "MIR7 /// BBB", "22 /// 77"),
        ("p3", "BBB", "22"),
        ("p4", "CCC /// DDD", "33 /// 44"),
    ]
    annotation = write("a.annot", platform_table(rows=rows))
    entry = {"geo": write("m.txt", matrix()), "annotation": annotation, "group_by": "status"}
    dataset = load(**entry, genes={"list": [11, 22, "DDD"]})
    assert dataset.variables == ["AAA", "BBB"] and "several genes" in left_out(dataset)["DDD"]
    assert_allclose(dataset.values.T, [VALUES[0], VALUES[1:3].mean(axis=0)])


def test_a_gene_under_the_count_filter_goes_by_symbol_with_that_reason(load_table, ncbi):
    counts = np.random.default_rng(0).poisson(1e6, (5, 20)) * np.array([[1, 1, 1, 0, 1]]).T
    table = frame().iloc[:, :2].assign(**dict(zip(ENSEMBL, counts, strict=True)))
    dataset = load_table(table, mirror=ncbi, counts=True, genes={"kegg": "hsa00001"})
    assert left_out(dataset) == {"DDD": "too few reads", "FFF": "not in the data"}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (("ID", "Gene Symbol", "Entrez Gene"), lambda p, s, e: (p, s, e or 0)),
        (("ID", "GENE_SYM", "GENE_NAME"), lambda p, s, e: (p, s, "a protein, subunit B")),
        (("ID", "UCSC_RefGene_Name"), lambda p, s, e: (p, f"{s};{s}")),
        (("ID", "Gene name", "NCBI gene ID"), lambda *row: row),
    ],
)
def test_more_layouts_of_annotation(load, write, header, row):
    rows = map(row, PROBES, [*SYMBOLS[:3], "", ""], [*ENTREZ[:3], "", ""])
    annotation = write("a.txt", platform_table(header, list(rows)))
    dataset = load(geo=write("m.txt", matrix()), annotation=annotation, group_by="status")
    assert dataset.variables == SYMBOLS[:3]


@pytest.mark.parametrize("order", [[0, 1, 2], [1, 2, 0], [1, 0]])
def test_biomarts_map_in_any_order_of_columns(load_table, write, order):
    columns = {"ensembl_gene_id": ENSEMBL, "external_gene_name": SYMBOLS, "entrezgene_id": ENTREZ}
    path = write("map.csv", pd.DataFrame(columns).iloc[:, order].to_csv(index=False))
    dataset = load_table(named(NAMINGS["versioned"]), annotation=path, genes={"list": SYMBOLS[:2]})
    assert dataset.variables == SYMBOLS[:2]


def test_rows_of_one_id_in_a_series_are_averaged(load, write):
    probes, entry = ["p1", "p2", "p1", "p4", "p5"], {"group_by": "status", "annotation": False}
    for text in (matrix(probes=probes), family(probes)):
        dataset = load(geo=write("series.txt", text), **entry)
        assert dataset.variables == ["p1", "p2", "p4", "p5"]
        assert_allclose(dataset.values[:, 0], VALUES[[0, 2]].mean(axis=0))


def test_sets_interactions_and_cohorts_are_matched_by_any_name(load_table, ncbi, write):
    old, new = (
        load_table(named(NAMINGS[kind]), mirror=ncbi, organism="human")
        for kind in ("old symbols", "versioned")
    )
    found = match_genes(old.variables, new.variables, new.aliases, old.aliases)
    assert found == dict(zip(NAMINGS["old symbols"], SYMBOLS, strict=True))
    sets = {"one": ["11", ENSEMBL[0], "oldb", "FFF"], "two": ["TWICE"]}
    assert match_sets(sets, new.variables, new.aliases) == {"one": ["AAA", "BBB"], "two": []}
    for name, text in [
        ("k.csv", "a,b\n11,OLDB\n33,66\n"),
        ("r.csv", ",a,b\n1,AAA,BBB\n"),
        ("k.sif", "AAA pp BBB\nCCC pp FFF\n"),
    ]:
        assert read_interactions(write(name, text), new.variables, new.aliases) == [("AAA", "BBB")]
    with pytest.raises(InputError, match="organism: human"):
        read_interactions(write("k.csv", "11,22\n"), new.variables, {})


def test_a_scan_loads_the_genes_of_the_sets_of_the_right_size(load_table, ncbi, write):
    gmt = write("s.gmt", tabbed([("a", "", 11, 22), ("b", "", 44, 66), ("c", "", 22, 33)]))
    dataset = load_table(named(SYMBOLS), mirror=ncbi, scan={"gmt": gmt, "min_genes": 2})
    assert dataset.gene_sets == {"a": ["AAA", "BBB"], "c": ["BBB", "CCC"]}
    assert dataset.variables == SYMBOLS[:3]
    assert f"gene sets of {gmt.name}, those with 2 to 500 genes" in dataset.methods
    with pytest.raises(InputError, match=r"from 1 to 2\. Change min_genes"):
        load_table(named(SYMBOLS), mirror=ncbi, scan={"gmt": gmt})


@pytest.mark.parametrize(
    "text",
    [
        "P4\np2\nzz\n",
        "p2, p4, zz",
        "gene_id,symbol\nENSG2,p2\nENSG4,p4\nENSG9,zz",
        "\ufeffGene\r\np2\r\n\r\np4 \r\nzz",
        "# mine\nrank;symbol\n1;p2\n2;p4\n3;zz",
    ],
)
def test_gene_lists_as_people_save_them(load_table, write, text):
    dataset = load_table(frame(), genes={"list": write("genes.txt", text)})
    assert dataset.variables == ["p2", "p4"]
    assert changes(dataset)["zz"] == "not in the data"


def test_entrez_ids_outrank_symbols_and_a_list_gives_labels_and_modules(load_table, write):
    genes = write("g.csv", "entrez,symbol,module\n11,NEW,Wnt\n33,BBB,wnt\n")
    dataset = load_table(
        frame(), annotation=write("a.annot", platform_table()), genes={"list": genes}
    )
    assert dataset.modules == {"NEW": "Wnt", "BBB": "Wnt"}
    assert_allclose(dataset.values, VALUES[[0, 3]].T)


def test_an_annotation_links_a_tables_symbols_to_entrez_ids(load_table, write):
    table = frame().rename(columns={"p1": "aaa", "p2": "BBB", "p3": "CCC", "p4": "x", "p5": "y"})
    annotation = write("a.annot", platform_table())
    dataset = load_table(table, annotation=annotation, genes={"list": [11, 33]})
    assert dataset.variables == ["aaa", "CCC"]


def test_gmt_sets_add_up_and_only_names_genes_outright(load_table, write):
    gmt = write("s.gmt", "Wnt%db%WP1\tabout\tp1\tp2\t\nNotch%db%WP2\t\tp2\tp4\n")
    genes = {"gmt": gmt, "sets": ["wnt", "WP2"]}
    assert load_table(frame(), genes=genes).variables == ["p1", "p2", "p4"]
    dataset = load_table(frame(), genes=genes | {"only": ["p1", "p5"]})
    assert dataset.variables == ["p1", "p5"]
    assert "1 of which are in the set Wnt and the set Notch" in dataset.notes[0]
    for sets, cause in [("Wmt", "It has: Wnt, Notch"), (None, "Choose"), ("db", "several")]:
        with pytest.raises(InputError, match=cause):
            load_table(frame(), genes={"gmt": gmt, "sets": sets})


@pytest.mark.parametrize(
    "ids",
    [
        ["7157", "1e+05", "207"],
        ["7.157E+03", "1.00E+05", "2.07E+02"],
        ["7,157", "100,000", "207"],
        ["7.157", "100.000", "207"],
        ["7\xa0157", "100\xa0000", "207"],
    ],
)
def test_entrez_ids_that_were_saved_as_numbers(load_table, write, ids):
    def saved(name, **columns):
        return write(name, pd.DataFrame(columns).to_csv(index=False))

    clean = ["7157", "100000", "207"]
    for in_map, in_list in ((ids, clean), (clean, ids)):
        annotation = saved("map.csv", probe=PROBES[:3], entrez=in_map)
        genes = {"list": saved("genes.csv", entrez=in_list, module="m")}
        assert load_table(frame(), annotation=annotation, genes=genes).variables == clean


@pytest.mark.parametrize("cell", ["-", "?", "#REF!", "100,207"])
def test_probes_of_no_one_gene_are_not_averaged_into_one(load_table, write, cell):
    probes = pd.DataFrame({"probe": PROBES, "entrez": [7157, 2099, 1956, cell, cell]})
    dataset = load_table(frame(), annotation=write("map.csv", probes.to_csv(index=False)))
    assert dataset.variables == ["7157", "2099", "1956"]


def test_a_failed_lookup_in_a_gene_list_is_no_comment(load_table, write):
    genes = write("g.csv", "entrez,symbol\n#N/A,p1\n#REF!,p2\n# 5,p3\n44,p4\n")
    assert load_table(frame(), genes={"list": genes}).variables == ["p1", "p2", "p4"]


def test_quotes_in_a_gmt_file_or_a_corpus_are_no_part_of_a_name(load, load_table, write):
    gmt = write("s.gmt", '"Wnt, canonical"\t"about"\t"p1"\t"p2"\n')
    dataset = load_table(frame(), genes={"gmt": gmt, "sets": "Wnt, canonical"})
    assert dataset.variables == ["p1", "p2"]
    lines = (f'"{label}"\t"{"a " * (k % 3)}{"b " * (k % 5)}"\n' for k, label in enumerate(STATUS))
    assert load(corpus=write("c.txt", "".join(lines))).groups == ["normal", "tumour"]


def test_a_clinical_column_is_no_gene_of_that_old_name(load_table, ncbi):
    table = named(["olda", "BBB", "OLDC", "DDD", "EEE"])
    dataset = load_table(table, mirror=ncbi, genes={"kegg": "hsa00001"})
    assert dataset.variables == ["OLDC", "DDD"] and "OLDC is now CCC" in " ".join(dataset.notes)
