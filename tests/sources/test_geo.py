import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mglasso.errors import InputError
from mglasso.sources.annotation import read_annotation
from mglasso.sources.geo import read_series
from mglasso.sources.transforms import needs_log2
from tests.sources import examples
from tests.sources.examples import (
    BY_GENE,
    GENES,
    PROBES,
    SAMPLES,
    STATUS,
    VALUES,
    changes,
    family,
    matrix,
    platform_table,
    tabbed,
)

STATUS_ROW = [f"status: {status}" for status in STATUS]


@pytest.fixture
def load_matrix(load, write):
    def load_text(text, **entry):
        return load(
            **{"geo": write("m.txt", text), "group_by": "status", "annotation": False} | entry
        )

    return load_text


def test_cells_are_read_by_their_own_key_when_rows_shift(load_matrix):
    rows = [["age: 50"] * 20, list(STATUS_ROW)]
    rows[0][3], rows[1][3] = rows[1][3], ""
    dataset = load_matrix(matrix(rows))
    assert [dataset.groups[index] for index in dataset.group_index] == STATUS


def test_spacing_empty_cells_keyless_cells_and_colons(write):
    cells = ["Gender:F", "Gender: F", "gender :  F ", "", "biopsy", "time: 10:30"]
    samples = read_series(write("m.txt", matrix([cells + [""] * 14]))).samples
    assert samples.values("gender") == {name: ["F"] for name in SAMPLES[:3]}
    assert samples.values("characteristics") == {"GSM105": ["biopsy"]}
    assert samples.values("time") == {"GSM106": ["10:30"]}


def test_a_key_never_matches_by_prefix_and_dropped_samples_are_named(load_matrix):
    text = matrix([["status_later: x"] * 20, ["status: NA", "", *STATUS_ROW[2:]]])
    dataset = load_matrix(text)
    assert changes(dataset) == {"GSM101": "status is NA", "GSM102": "has no status"}
    assert "normal (9); tumour (9)" in dataset.notes[0]
    with pytest.raises(InputError, match=r"no sample field 'stat'.*status_later, status"):
        load_matrix(text, group_by="stat")


def test_a_repeated_key_stops_only_a_grouping_that_conflicts(load_matrix, write):
    text = matrix([STATUS_ROW, STATUS_ROW, ["drug: a"] * 20, ["drug: b"] * 20])
    assert read_series(write("m.txt", text)).samples.values("drug")["GSM101"] == ["a", "b"]
    assert list(load_matrix(text).sample_sizes) == [10, 10]
    with pytest.raises(InputError, match="GSM101 has conflicting values of 'drug': a, b"):
        load_matrix(text, group_by="drug")


@pytest.mark.parametrize("inside", ["\r", "\n", "\t", "\x0c", '" said "', "\udcb5"])
def test_odd_characters_in_quoted_metadata_move_no_cell(load_matrix, inside):
    text = matrix([[f"note: a{inside}b"] * 20, STATUS_ROW]).encode(errors="surrogateescape")
    dataset = load_matrix(text)
    assert [dataset.groups[index] for index in dataset.group_index] == STATUS


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", " \n"),
        lambda text: text.replace('"', ""),
        lambda text: text.rstrip(),
        lambda text: gzip.compress(text.encode()),
    ],
)
def test_a_matrix_saved_another_way_is_the_same(load_matrix, save):
    assert_array_equal(load_matrix(save(matrix())).values, VALUES.T)


def test_probe_ids_stay_text(write):
    probes = ["007", "NA", *map(str, range(53_000)), "AFFX-1"]
    text = matrix([["a: b"]], probes, np.ones((len(probes), 1)), samples=["GSM1"])
    assert read_series(write("m.txt", text)).read_values().variables == probes
    soft = write("f.soft", family(["007", "NA", "7", "1e3", "x"]))
    assert set(read_series(soft).read_values().variables) == {"007", "NA", "7", "1e3", "x"}


@pytest.mark.parametrize("token", ["", "NA", "null", "NULL", "NaN", "-Inf"])
def test_missing_values(write, token):
    cells = VALUES.astype(object)
    cells[1, [0, 1, 19]] = token
    values = read_series(write("m.txt", matrix(values=cells))).read_values().values
    assert_array_equal(values, np.where(cells == token, np.nan, VALUES))


def test_an_annotation_of_another_platform_stops_with_the_match_rate(load_matrix, write):
    rows = [GENES[0], *((f"q{index}", "X", index) for index in range(9))]
    with pytest.raises(InputError, match=r"only 1 of the data's 5 IDs \(20.0%\)"):
        load_matrix(matrix(), annotation=write("a.annot", platform_table(rows=rows)))


def test_log2_is_taken_by_rule_with_its_evidence_unless_overridden(load_matrix):
    raw = matrix(values=2**VALUES)
    assert_allclose((dataset := load_matrix(raw)).values, VALUES.T)
    assert any("Log2 was taken" in note and "above 100" in note for note in dataset.notes)
    assert_allclose(load_matrix(raw, log2=False).values, 2**VALUES.T)
    assert_allclose(load_matrix(matrix(), log2=True).values, np.log2(VALUES.T))


def test_logged_data_with_negative_values_is_not_logged_again(load_matrix):
    ratios = (VALUES - 8) * 15
    assert np.ptp(ratios) > 50
    assert_allclose(load_matrix(matrix(values=ratios)).values, ratios.T)


def test_the_log2_rule_agrees_with_its_statement_in_percentiles():
    rng, decisions = np.random.default_rng(0), []
    for _ in range(200):
        values = rng.normal(rng.uniform(-10, 40), rng.uniform(1, 50), (200, 50))
        low, quartile, top, high = np.quantile(values, [0, 0.25, 0.99, 1])
        decisions.append(top > 100 or (high - low > 50 and quartile > 0))
        assert needs_log2(values)[0] == decisions[-1]
    assert 40 < sum(decisions) < 160


def test_groups_from_a_pattern_on_titles(load_matrix):
    by_title = {"field": "title", "pattern": r"^(\w+) of"}
    dataset = load_matrix(matrix([["organ: liver"] * 20]), group_by=by_title)
    assert [dataset.groups[index] for index in dataset.group_index] == STATUS


@pytest.mark.parametrize(
    "key", [lambda i: SAMPLES[i], lambda i: f"{STATUS[i]} of patient {i // 2}"]
)
def test_a_sample_sheet_is_matched_by_accession_or_title_and_overrides(load_matrix, write, key):
    sheet = tabbed([("name", "Status"), *((key(i), "ab"[i >= 10]) for i in range(19, 0, -1))])
    dataset = load_matrix(matrix(), sample_sheet=write("sheet.tsv", sheet))
    assert list(dataset.group_index) == [0] * 9 + [1] * 10
    assert changes(dataset) == {"GSM101": "has no status"}


def assignment(probe, symbol, entrez):
    pairs = zip(symbol.split("///"), entrez.split("///"), strict=True)
    transcripts = [f"NM_{n} // {s} // a gene // 1p1 // {e}" for s, e in pairs for n in (1, 2)]
    return probe, " /// ".join([*transcripts, "ENST1 // --- // --- // --- // ---"])


@pytest.mark.parametrize(
    ("header", "row"),
    [
        (("ID", "Gene symbol", "Gene ID"), lambda *row: row),
        (
            ("ID", "Gene Symbol", "ENTREZ_GENE_ID"),
            lambda *r: [c.replace("///", " /// ") for c in r],
        ),
        (("ID", "ILMN_Gene", "Entrez_Gene_ID", "Symbol"), lambda p, s, e: (p, "old", e, s)),
        (("ID", "GENE", "GENE_SYMBOL", "GENE_NAME"), lambda p, s, e: (p, e, s, "a gene")),
        (("ID", "GeneSymbol", "LOCUSLINK_ID"), lambda *row: row),
        (("ID", "GeneSymbol", "EntrezGeneID"), lambda *row: row),
        (("ID", "gene_assignment"), assignment),
        (("ID", "Gene"), lambda p, s, e: (p, s)),
    ],
)
def test_annotation_layouts_average_probes_and_drop_shared_ones(load_matrix, write, header, row):
    rows = [row(*gene) for gene in [*GENES, examples.SHARED_PROBE]]
    path = write("GPL7.txt", platform_table(header, rows, "^PLATFORM = GPL7"))
    dataset = load_matrix(matrix(), annotation=path)
    assert dataset.variables == ["AAA", "BBB", "CCC"]
    assert_allclose(dataset.values, BY_GENE)


def test_a_probe_map_may_give_a_row_per_gene_and_ids_as_floats(write):
    path = write("map.csv", "entrez,probe\n2099.0,007\n11.0,p5\n33.0,p5\n,p6\n")
    genes = {probe: names.all() for probe, names in read_annotation(path).genes.items()}
    assert genes == {"007": ["2099"], "p5": ["11", "33"], "p6": []}


def test_a_probe_map_with_no_genes_is_refused(load_matrix, write):
    with pytest.raises(InputError, match="no column of Entrez IDs"):
        load_matrix(matrix(), annotation=write("map.csv", "probe,target\np1,a\np2,b\n"))


def test_genes_that_share_a_symbol_stay_apart(load_matrix, write):
    path = write("a.annot", platform_table(rows=[("p1", "AAA", "11"), ("p2", "AAA", "22")]))
    assert load_matrix(matrix(), annotation=path).variables == ["AAA (11)", "AAA (22)"]


def test_a_missing_probe_does_not_shift_its_genes_level(load_matrix, write):
    cells = np.array([VALUES[0], VALUES[1], VALUES[1] + 4], object)
    cells[2, 0] = "null"
    text = matrix(probes=PROBES[:3], values=cells)
    dataset = load_matrix(text, annotation=write("a.annot", platform_table()))
    assert_allclose(dataset.values[:, 1], VALUES[1] + 2, atol=0.1)


def test_a_family_file_is_joined_by_probe_and_brings_its_own_annotation(load, write):
    supplement = "!series_table_begin = Clinical\na\tb\n!series_table_end\n^PLATFORM"
    dataset = load(
        geo=write("f.soft", family().replace("^PLATFORM", supplement)), group_by="status"
    )
    assert dataset.variables == ["AAA", "BBB", "CCC"]
    assert_allclose(dataset.values, BY_GENE)


def test_one_of_several_platforms_is_never_taken_unasked(load, write):
    path = write("f.soft", family(platforms=["GPL8"] * 2 + ["GPL7"] * 18))
    with pytest.raises(InputError, match="platform: GPL7, GPL8"):
        load(geo=path, group_by="status")
    with pytest.raises(InputError, match="no samples on GPL9"):
        load(geo=path, group_by="status", platform="GPL9")
    assert load(geo=path, group_by="status", platform="GPL7").samples == SAMPLES[2:]


@pytest.mark.parametrize(
    ("content", "cause"),
    [("", "empty"), ("<html>Sign in</html>", "<html>"), (platform_table(), "key annotation")],
)
def test_what_is_not_a_series_is_refused(load_matrix, content, cause):
    with pytest.raises(InputError, match=cause):
        load_matrix(content)


COUNTS = np.vstack([np.random.default_rng(1).poisson(1e6, (3, 20)), np.eye(1, 20, dtype=int)])
COUNT_ROWS = [[gene, *row] for gene, row in zip([11, 22, 33, 44], COUNTS, strict=True)]


def assert_log_counts(values, counts):
    """However samples are scaled, the ratios of their genes are those of the counts."""
    assert_allclose(np.diff(values), np.diff(np.log2(counts[:3].T)), atol=1e-7)


def test_rnaseq_uses_ncbis_counts_filtered_and_labelled(load, write, tmp_path):
    write("m/GSE1234_series_matrix.txt.gz", matrix(probes=[]))
    entry = {"geo": "GSE1234", "group_by": "status", "genes": {"list": [11, 22, 33, 44]}}
    with pytest.raises(InputError, match=r"GSE1234 has no values.*key counts"):
        load(tmp_path / "m", **entry)
    write(
        "m/GSE1234_raw_counts_GRCh38.p13_NCBI.tsv.gz", tabbed([["GeneID", *SAMPLES], *COUNT_ROWS])
    )
    assert load(tmp_path / "m", **entry).variables == ["11", "22", "33"]
    genes = [("GeneID", "Symbol"), (11, "AAA"), (22, "BBB"), (33, "CCC"), (44, "DDD")]
    write("m/Human.GRCh38.p13.annot.tsv.gz", tabbed(genes))
    dataset = load(tmp_path / "m", **entry)
    assert dataset.variables == ["AAA", "BBB", "CCC"]
    assert_log_counts(dataset.values, COUNTS)
    assert changes(dataset) == {"DDD": "too few reads"}
    assert changes(load(tmp_path / "m", **entry | {"genes": {"list": ["AAA", "BBB", "DDD"]}})) == {
        "DDD": "too few reads"
    }


def test_the_submitters_counts_are_matched_by_title(load, write):
    titles = [f"{STATUS[i]} of patient {i // 2}" for i in range(20)]
    rows = [["gene", *titles], *COUNT_ROWS, ["__no_feature", *[999] * 20]]
    counts = write("counts.tsv", tabbed([row[0], *row[:1:-1]] for row in rows))
    dataset = load(geo=write("m.txt", matrix(probes=[])), counts=counts, group_by="status")
    assert_log_counts(dataset.values, COUNTS[:, 1:])
    assert changes(dataset) == {"GSM101": "has no values", "__no_feature": "sums up other rows"}
