"""Groups, genes, transforms and the cleaning rules, which every source shares."""

from statistics import NormalDist

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from mglasso.errors import InputError
from tests.sources.examples import PROBES, SAMPLES, STATUS, VALUES, changes, frame, platform_table

TUMOUR = np.array(STATUS) == "tumour"


def labels(dataset):
    return [dataset.groups[index] for index in dataset.group_index]


def test_groups_keep_the_configs_order_and_merge_spellings(load_table):
    table = frame(status=["tumor", "healthy", "other", *STATUS[3:]])
    dataset = load_table(table, groups={"T": ["tumour", "tumor"], "N": ["Normal", "healthy"]})
    assert (dataset.groups, list(dataset.sample_sizes)) == (["T", "N"], [9, 10])
    assert changes(dataset)["GSM103"] == "status is other"


@pytest.mark.parametrize(
    ("cells", "groups", "names"),
    [
        (["Yes", "No"], [True, False], ["Yes", "No"]),
        (["1.0", "0.0"], [1, 0], ["1", "0"]),
        (["AA", "Aa"], ["AA", "Aa"], ["AA", "Aa"]),
        (["NA", "EU"], ["NA", "EU"], ["NA", "EU"]),
        (["none", "-"], None, ["none", "-"]),
    ],
)
def test_labels_that_yaml_or_a_reader_would_mangle(load_table, cells, groups, names):
    assert labels(load_table(frame(status=cells * 10), groups=groups)) == names * 10


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"groups": ["tumor", "normal"]}, "Did you mean 'tumour'. It has: normal, tumour"),
        ({"groups": ["tumour"]}, "Two or more groups"),
        ({"groups": {"a": "tumour", "b": ["normal", "tumour"]}}, "in two groups"),
        ({"group_by": None}, "which column holds the groups: .*status"),
        ({"group_by": {"field": "status", "pattern": "("}}, "not a regular expression"),
        ({"group_by": {"field": "status", "pattern": "x"}}, "matches 'x'. The field holds: tum"),
        ({"keep": {"status": "tumor"}}, "no value 'tumor'"),
        ({"exclude": {"sample": SAMPLES[:6:2]}}, r"at least 8 .* tumour \(7\)"),
        ({"covariates": "sample"}, "degrees of freedom"),
        ({"genes": {"list": [7157, 2099]}}, "go by 7157, 2099, and the data by p1"),
        ({"genes": {"sets": "a"}}, "genes.gmt"),
        ({"counts": True, "log2": True}, "Remove log2"),
    ],
)
def test_a_slip_in_the_entry_says_what_exists(load_table, entry, cause):
    with pytest.raises(InputError, match=cause):
        load_table(frame(), **entry)


def test_filters_name_the_samples_that_they_drop(load_table):
    table = frame(site=["Oslo", "Rome", *["Bern"] * 18], ok=[1] * 19 + [0])
    dataset = load_table(table, keep={"site": ["bern", "Oslo"]}, exclude={"ok": 0})
    assert dataset.variables == PROBES
    assert dataset.samples == [SAMPLES[0], *SAMPLES[2:19]]
    assert changes(dataset)["GSM102"] == "site is not Bern or Oslo"


def test_subjects_from_a_column_or_a_pattern(load_table):
    table = frame(who=["", "", *(f"P{index // 2}-{index % 2}" for index in range(2, 20))])
    subjects = load_table(table, subject={"field": "who", "pattern": r"P\d+"}).subjects
    assert subjects[2:6] == ["P1", "P1", "P2", "P2"]
    assert subjects[0] != subjects[1]
    assert load_table(frame(pair=np.arange(20) // 2), subject="pair").subjects[:3] == list("001")


def test_covariates_are_regressed_out_beside_the_group_means(load_table):
    batch, age = np.arange(20) % 3 + 1, np.random.default_rng(1).uniform(20, 80, 20).round(1)
    table = frame(batch=batch, age=age, explained=5 + 2 * age - (batch == 2))
    dataset = load_table(table, covariates=["batch", "age"])
    design = np.column_stack([TUMOUR, ~TUMOUR, batch == 2, batch == 3, age])
    expected = VALUES.T - design @ np.linalg.lstsq(design, VALUES.T)[0]
    for group in (TUMOUR, ~TUMOUR):
        assert_allclose(dataset.values[group], expected[group] + VALUES.T[group].mean(axis=0))
    assert "batch (3 levels), age (linear)" in dataset.notes[-1]
    assert "explained by the covariates" in changes(dataset)["explained"]


def test_a_sample_without_its_covariate_is_dropped(load_table):
    dataset = load_table(frame(site=["NA", *"ab" * 4, *"b" * 11]), covariates="site")
    assert changes(dataset)["GSM101"] == "has no site"


def test_normal_scores_within_each_group(load_table):
    dataset = load_table(frame(p1=np.exp(VALUES[0])), normal_scores=True)
    ranks = pd.DataFrame(VALUES.T).groupby(STATUS).rank()
    assert_allclose(dataset.values, (ranks / 11).map(NormalDist().inv_cdf))


def test_missing_values_are_filled_or_drop_their_variable_or_sample(load_table):
    table = frame(empty=np.nan)
    table.loc[0, "p1"] = table.loc[[2, 4, 6], "p2"] = table.loc[1, PROBES[:3]] = np.nan
    dataset = load_table(table)
    assert dataset.variables == ["p1", "p3", "p4", "p5"]
    assert np.isfinite(dataset.values).all() and dataset.filled == 1
    report = {c.name: (c.action, c.reason) for c in dataset.changes}
    assert report["p1"][0] == "filled" and "GSM101" in report["p1"][1]
    assert report["p2"] == ("dropped", "30% missing in tumour")
    assert report["empty"][0] == report["GSM102"][0] == "dropped"


def test_constant_and_duplicated_variables_are_dropped(load_table):
    flat = np.where(TUMOUR, 0.1, VALUES[0])
    dataset = load_table(frame(flat=flat, copy=VALUES[1], scaled=3 - 1e-3 * VALUES[2]))
    assert dataset.variables == PROBES
    assert changes(dataset).items() >= {
        ("flat", "constant in tumour"),
        ("copy", "duplicates p2"),
        ("scaled", "duplicates p3"),
    }
    with pytest.raises(InputError, match=r"0 can be used.*p1 \(constant"):
        load_table(frame(**dict.fromkeys(PROBES, 1.5)))


def test_most_variable_ignores_group_means_and_skips_the_unusable(load_table):
    wide = {"p2": VALUES[1] * 9, "p4": VALUES[3] * 5, "copy": VALUES[1] * 9}
    dataset = load_table(frame(p1=VALUES[0] + 100 * TUMOUR, **wide), genes={"most_variable": 2})
    assert dataset.variables == ["p2", "p4"]
    assert load_table(frame(p2=1.5), genes={"first": 2}).variables == ["p1", "p3"]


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


@pytest.mark.parametrize("lowest", [[0], [0, -3], [0] * 12], ids=["one", "negative", "most"])
def test_values_with_no_logarithm_stay_lowest(load_table, lowest):
    above = np.arange(20 - len(lowest)) + 2
    table = frame(x=[*lowest, *2**above], silent=0)
    table.loc[19, "x"] = np.nan
    dataset = load_table(table, log2=True, id_column="sample")
    assert dataset.variables == [*PROBES, "x"]
    assert_allclose(dataset.values[:19, -1], [*[1] * len(lowest), *above[:-1]])
    assert_allclose(dataset.values[:, :-1], np.log2(VALUES.T))
    assert "smallest positive value. They are in x, silent" in " ".join(dataset.notes)
    assert changes(dataset)["silent"].startswith("constant")
    assert changes(dataset)["x"].endswith("missing values in GSM120")


def test_zeros_for_the_lowest_expression_keep_a_correlation(load_table):
    logs = np.random.default_rng(0).multivariate_normal([3, 3], [[4, 3.2], [3.2, 4]], 2000)
    fpkm = np.where(logs > 1, 2**logs, 0)  # the lowest sixth goes undetected
    table = pd.DataFrame(fpkm, columns=["x", "y"]).assign(status=STATUS * 100)
    assert np.corrcoef(load_table(table, log2=True).values.T)[0, 1] == pytest.approx(0.8, abs=0.03)


DOSES = np.array([850, 1200, 990, 15_000, 3400, 720, 2100, 640, 12_500, 4800] * 2) + np.arange(20)


@pytest.mark.parametrize(
    ("cells", "delimiter", "mark"),
    [
        ([f"{dose:,}" for dose in DOSES], ",", "."),
        ([f"{dose:,}".replace(",", ".") for dose in DOSES], ";", ","),
        ([f"{dose + 0.5:,}" for dose in DOSES], "\t", "."),
        ([f"{dose:,}".replace(",", "\xa0") for dose in DOSES], ";", ","),
        ([f"{dose / 200}%" for dose in DOSES], ",", "."),
        ([f"{dose - 2000}".replace("-", "−") for dose in DOSES], ",", "."),
    ],
)
def test_a_covariates_numbers_are_read_like_any_others(load_table, cells, delimiter, mark):
    text = frame(dose=cells).to_csv(index=False, sep=delimiter, decimal=mark)
    values = load_table(text, covariates="dose").values
    for group in (TUMOUR, ~TUMOUR):
        slopes = np.polyfit(DOSES[group], VALUES.T[group], 1)[0]
        effects = np.outer(DOSES[group] - DOSES[group].mean(), slopes)
        assert_allclose(values[group], VALUES.T[group] - effects, atol=1e-9)


def test_a_covariate_whose_mark_could_be_either_must_be_settled(load_table, write):
    sheet = frame(dose=[f"{dose:,}" for dose in DOSES])[["sample", "dose"]].to_csv(index=False)
    entry = {"sample_sheet": write("s.csv", sheet), "covariates": "dose"}
    with pytest.raises(InputError, match=r"dose holds '1,201'.*key decimal"):
        load_table(frame(), **entry)
    expected = load_table(frame(dose=DOSES), covariates="dose").values
    assert_allclose(load_table(frame(), decimal=".", **entry).values, expected)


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
