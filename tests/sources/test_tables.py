import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mglasso.errors import InputError
from mglasso.limits import MAX_VARIABLES
from tests.sources.examples import PROBES, SAMPLES, STATUS, VALUES, changes, frame, matrix

CLEAN = frame().to_csv(index=False)
WIDE = pd.DataFrame(VALUES, pd.Index(PROBES, name="gene"), SAMPLES)
SHEET = frame()[["status", "sample"]][::-1].to_csv(index=False)
UNTIDY_LABELS = [" TUMOUR", "Normal\xa0", "ｔｕｍｏｕｒ", *STATUS[3:]]


def assert_clean(dataset):
    assert dataset.variables == PROBES
    assert [dataset.groups[index] for index in dataset.group_index] == STATUS
    assert_array_equal(dataset.values, VALUES.T)


SAVED = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": frame().to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": frame().to_csv(index=False, decimal=","),
    "byte-order mark": "\ufeff" + frame().iloc[:, 1:].to_csv(index=False),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,,\n"),
    "title": "Study 4, exported on 2 May\n\n" + CLEAN,
    "padded title": "Study 4,,,,,,\n" + CLEAN,
    "comments": "# a, b\n# c\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "footnote": CLEAN + "Source: our lab\n",
    "header again": CLEAN.replace("GSM111", CLEAN.splitlines()[0] + "\nGSM111"),
    "spaces": CLEAN.replace(",", " , "),
    "header case": CLEAN.replace("status", "Status "),
    "untidy labels": frame(status=UNTIDY_LABELS),
    "delimiter ends rows": CLEAN.replace("\n", ",\n"),
    "delimiter ends body rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "R's short header": frame().to_csv(index=False, sep="\t").removeprefix("sample\t"),
    "R's write.table": frame().to_csv(sep=" ", quoting=2, index_label=False),
    "pandas' index": frame().to_csv(),
    "notes": frame(notes=["fine, really", ""] * 10),
    "jottings beside the table": frame(**{"": ["check", "3.2", *[""] * 18]}),
    "rows pasted twice": pd.concat([frame(), frame()[:3]]),
    "nameless rows pasted twice": pd.concat([frame(), frame()[:3]]).drop(columns="sample"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(load_table, way):
    assert_clean(load_table(SAVED[way]))


def test_workbooks_and_parquet(load, tmp_path):
    frame().to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    frame().set_index("sample").to_parquet(tmp_path / "t.parquet")
    for name in ("t.xlsx", "t.parquet"):
        assert_clean(dataset := load(table=tmp_path / name, group_by="status"))
        assert dataset.samples == SAMPLES


def test_a_label_merged_down_a_column_holds_for_each_row(load, tmp_path):
    frame().set_index(["status", "sample"]).sort_index().to_excel(path := tmp_path / "t.xlsx")
    assert list(load(table=path, group_by="status").sample_sizes) == [10, 10]


def test_a_stray_cell_far_from_the_table_is_refused_before_it_fills_memory(load, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx", engine="openpyxl") as book:
        frame().to_excel(book, sheet_name="data")
        book.sheets["data"]["XFD1048576"].number_format = "0.0"
    assert_clean(load(table=path, group_by="status"))
    with pd.ExcelWriter(path, engine="openpyxl", mode="a") as book:
        book.sheets["data"]["XFD1048576"] = 1
    with pytest.raises(InputError, match=r"column XFD and row 1,048,576.*687.2 GB"):
        load(table=path, group_by="status")


def test_one_of_several_worksheets_must_be_named(load, tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        frame(p1=0).to_excel(book, sheet_name="old")
        frame().to_excel(book, sheet_name="new")
    with pytest.raises(InputError, match=r"worksheet.*old, new"):
        load(table=path, group_by="status")
    assert_clean(load(table=path, group_by="status", worksheet="New"))


SCATTERED = np.random.default_rng(0).choice(10**6, 20, replace=False)
COUNTS = frame(**dict(zip(PROBES, (VALUES * 4).round().astype(int), strict=True))).iloc[:, 1:]


@pytest.mark.parametrize("position", [0, 3, 7])
@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("PatientID", np.repeat(SCATTERED[:10], 2)),
        ("subject_no", SCATTERED),
        ("plate id", SCATTERED / 10),
        ("accession", SCATTERED),
        ("No.", SCATTERED),
        ("X", np.arange(20) + 1),
    ],
)
def test_an_id_column_is_no_variable_wherever_it_stands(load_table, name, position, numbers):
    table = frame()
    table.insert(position, name, numbers)
    assert_clean(dataset := load_table(table))
    assert changes(dataset)[name] == "identifies samples" and dataset.samples == SAMPLES


@pytest.mark.parametrize("position", [0, 3])
@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("platelets", SCATTERED % 300 + 150),
        ("platelets", np.sort(SCATTERED)),
        ("Id-1", VALUES[0] ** 2),
        ("NO", VALUES[0] ** 2),
    ],
)
def test_a_measurement_is_a_variable_wherever_it_stands(load_table, name, position, numbers):
    for table in (frame().iloc[:, 1:], COUNTS.copy()):
        table.insert(position, name, numbers)
        assert set(load_table(table, counts=False, screen_samples=False).variables) == {
            name,
            *PROBES,
        }


def test_ids_under_another_heading_are_named_by_a_key(load_table):
    assert_clean(load_table(frame(Kennung=SCATTERED), ignore="Kennung"))
    assert_clean(dataset := load_table(frame(Kennung=SCATTERED), id_column="Kennung"))
    assert dataset.samples == list(map(str, SCATTERED))


def test_equal_rows_of_a_few_whole_numbers_are_different_samples(load_table):
    table = frame()[["status"]].assign(x=np.arange(20) % 3, y=np.arange(20) % 5 // 2)
    assert len(load_table(table).samples) == 20


def test_measurements_that_resemble_ids_are_kept(load_table):
    columns = {"BID": SCATTERED, "ID1": SCATTERED % 97, "patient_age": SCATTERED % 89}
    assert load_table(frame(**columns)).variables == [*PROBES, *columns]
    counted = frame(day=range(20))
    assert load_table(counted, id_column="sample", ignore="p1").variables == [*PROBES[1:], "day"]


@pytest.mark.parametrize(
    ("cell", "delimiter", "mark", "value"),
    [
        ("1,234.5", ",", ".", 1234.5),
        ("12,345", "\t", ".", 12345),
        ("1.234", ";", ",", 1234),
        ("1\xa0234,5", ";", ",", 1234.5),
        ("−1.5e-2", ",", ".", -0.015),
        ("12%", ",", ".", 0.12),
    ],
)
def test_numbers_as_people_write_them(load_table, cell, delimiter, mark, value):
    text = frame(x=[cell, *[1, 2, 3] * 6, 4]).to_csv(index=False, sep=delimiter, decimal=mark)
    assert load_table(text).values[0, -1] == pytest.approx(value)


def test_a_mark_that_could_be_either_must_be_settled(load_table):
    table = frame()[["status"]].assign(x=["1,234", *SCATTERED[1:] % 991], y=SCATTERED % 997)
    with pytest.raises(InputError, match=r"row 2 of 'x' holds '1,234'.*key decimal"):
        load_table(table)
    assert load_table(table, decimal=".").values[0, 0] == 1234
    assert load_table(table, decimal=",").values[0, 0] == 1.234


def test_a_workbooks_numbers_typed_as_text_follow_their_own_mark(load, tmp_path):
    frame(x=["1.234", "2,5", *SCATTERED[2:]]).to_excel(path := tmp_path / "t.xlsx")
    with pytest.raises(InputError, match="key decimal"):
        load(table=path, group_by="status")
    dataset = load(table=path, group_by="status", decimal=",")
    assert_array_equal(dataset.values[:, :-1], VALUES.T)
    assert list(dataset.values[:2, -1]) == [1234, 2.5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (CLEAN.splitlines()[0], "at least one row"),
        (CLEAN[:-20], "Row 21 .* cells, but its header has 7"),
        (CLEAN.replace("GSM105,", "GSM105,x,"), "Row 6 .* 8 cells"),
        (CLEAN.replace("GSM105", '"GSM105'), "Row 6 .* quotation mark"),
        (frame(p2=["<0.1", *VALUES[1, 1:]]), "row 2 of 'p2' holds '<0.1'"),
        (frame(p2=[-np.inf, *VALUES[1, 1:]]), "holds '-inf'"),
        (CLEAN.replace("p2", "p1"), "two different columns named 'p1'"),
        (CLEAN.replace("status", "state"), "no column 'status'. Did you mean 'state'"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        (b"PK\x03\x04 no workbook", "cannot be read as a workbook"),
        (b"PAR1 no table", "cannot be read as Parquet"),
        (WIDE.to_csv(), "sample_sheet"),
        (matrix(), "key geo"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_what_cannot_be_read_names_its_cause(load_table, content, cause):
    with pytest.raises(InputError, match=cause):
        load_table(content)


def test_a_missing_file_and_keys_of_no_use_are_named(load, load_table):
    with pytest.raises(InputError, match=r"Cannot read absent.csv"):
        load(table="absent.csv", group_by="status")
    with pytest.raises(InputError, match="Remove terms"):
        load_table(CLEAN, terms=5)
    with pytest.raises(InputError, match="exactly one"):
        load_table(CLEAN, corpus="c.txt")


@pytest.mark.parametrize(
    "text",
    [
        WIDE.to_csv(),
        WIDE.to_csv(sep="\t", index_label=False),
        WIDE.reset_index().to_csv(),
        WIDE.assign(description="a gene").rename(columns=str.lower).to_csv(sep=";", decimal=","),
        pd.concat([WIDE, WIDE.sum().to_frame("Total").T]).to_csv(),
        frame().drop(columns="status").to_csv(index=False),
    ],
    ids=["wide", "R's", "numbered", "described", "totalled", "samples in rows"],
)
def test_a_sample_sheet_is_matched_by_name_in_either_layout(load_table, write, text):
    assert_clean(load_table(text, sample_sheet=write("sheet.csv", SHEET)))


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_numbered_samples_are_not_matched_by_row_numbers(load_table, write, layout):
    numbered = frame(sample=np.random.default_rng(0).permutation(20))
    values = numbered.drop(columns="status")
    text = (values if layout == "rows" else values.set_index("sample").T).to_csv()
    sheet = numbered[["sample", "status"]].sample(frac=1, random_state=1, ignore_index=True)
    assert_clean(load_table(text, sample_sheet=write("s.csv", sheet.to_csv())))
    unclear = write("s.csv", sheet.rename(columns={"sample": "tube"}).to_csv())
    with pytest.raises(InputError, match=r"could name the samples.*column 1, tube"):
        load_table(text, sample_sheet=unclear)


def test_entrez_ids_in_the_header_are_not_taken_for_samples(load_table, write):
    table = frame().drop(columns="status").assign(**{str(30 + k): VALUES[0] ** k for k in range(9)})
    sheet = frame(age=[30, 31, *range(50, 68)])[["sample", "status", "age"]].to_csv(index=False)
    assert load_table(table, sample_sheet=write("s.csv", sheet)).samples == SAMPLES


@pytest.mark.parametrize("name", ["NA", "---", "1-Mar", "Mar-01", "44986", "3/1/2023", "#NAME?"])
def test_rows_that_share_a_placeholder_or_a_date_are_not_averaged(load_table, write, name):
    text = WIDE.rename({"p1": name, "p2": name}).to_csv()
    dataset = load_table(text, sample_sheet=write("s.csv", SHEET))
    assert dataset.variables[:2] == [f"{name} (row 2)", f"{name} (row 3)"]
    assert_array_equal(dataset.values, VALUES.T)


def test_a_listed_gene_is_the_column_spelt_exactly_so(load_table):
    dataset = load_table(frame(P1=VALUES[0] ** 2), genes={"list": ["p1", "p2"]})
    assert dataset.variables == ["p1", "p2"]


def test_placeholders_name_no_subject_and_a_group_is_none(load_table):
    table = frame(patient=["-"] * 10 + list("aabbccddee"))
    assert len(set(load_table(table, subject="patient").subjects)) == 15
    with pytest.raises(InputError, match="all samples of tumour come from one subject"):
        load_table(table, subject="status")


def test_a_cut_is_reported_only_if_it_was_made(load_table):
    assert "The 3 variables" in load_table(CLEAN, genes={"most_variable": 3}).notes[-1]
    assert load_table(CLEAN, genes={"most_variable": 9}).notes == load_table(CLEAN).notes


def test_names_left_over_on_both_sides_stop_the_run(load_table, write):
    sheet = write("sheet.csv", SHEET.replace("GSM101", "GSM999"))
    with pytest.raises(InputError, match=r"t.csv: GSM101\. .*sheet.csv: GSM999\. .*drop_unmatched"):
        load_table(WIDE.to_csv(), sample_sheet=sheet)
    dataset = load_table(WIDE.to_csv(), sample_sheet=sheet, drop_unmatched=True)
    assert set(changes(dataset)) == {"GSM101", "GSM999"}
    with pytest.raises(InputError, match=r"No column of other.csv holds the names"):
        load_table(WIDE.to_csv(), sample_sheet=write("other.csv", SHEET.replace("GSM", "S")))


def test_rows_of_one_name_are_averaged(load_table, write):
    dataset = load_table(WIDE.rename({"p2": "p1"}).to_csv(), sample_sheet=write("s.csv", SHEET))
    assert_allclose(dataset.values[:, 0], VALUES[:2].mean(axis=0))
    assert "averaged: p1" in dataset.notes[-1]


def test_too_many_variables_are_refused_with_the_memory_unless_some_are_chosen(load_table, write):
    values = np.random.default_rng(0).normal(size=(MAX_VARIABLES + 1, 20)).round(2)
    many = pd.DataFrame(values, columns=SAMPLES)
    text, sheet = many.rename("g{}".format).to_csv(), write("s.csv", SHEET)
    with pytest.raises(InputError, match=f"{len(many):,} variables .* GB"):
        load_table(text, sample_sheet=sheet)
    assert len(load_table(text, sample_sheet=sheet, genes={"most_variable": 7}).variables) == 7


def test_values_that_are_logged_and_centred_are_not_logged_again(load_table):
    with pytest.raises(InputError, match="logarithms already"):
        load_table(frame(**dict(zip(PROBES, VALUES - 8, strict=True))), log2=True)


def test_a_sample_that_a_pattern_misses_is_dropped_for_that_reason(load_table):
    group_by = {"field": "status", "pattern": "tumour|normal"}
    dataset = load_table(frame(status=["other", *STATUS[1:]]), group_by=group_by)
    assert changes(dataset)["GSM101"] == "has no status that matches 'tumour|normal'"


def test_a_column_of_names_is_not_reported_as_a_dropped_variable(load_table):
    assert changes(load_table(frame())) == {}
